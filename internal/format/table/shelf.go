package table

import (
	"errors"
	"io"
	"sort"
	"sync"

	"github.com/weir-streams/weir/internal/spool"
)

// A Shelf keeps what any number of drafts have set aside, in one file of the spool. Several goroutines
// may use it. It must be closed.
type Shelf struct {
	mu     sync.Mutex
	buffer *spool.Buffer
}

// NewShelf returns an empty Shelf.
func NewShelf(s *spool.Spool) *Shelf { return &Shelf{buffer: s.NewBuffer()} }

// Close frees all that is on the shelf.
func (s *Shelf) Close() { s.buffer.Close() }

// A shelved is bytes that lie on a Shelf, in stretches between those of others.
type shelved struct {
	shelf     *Shelf
	stretches []stretch
	size      int64
}

// A stretch has the bytes up to end, each of which lies further on the shelf by shift.
type stretch struct{ end, shift int64 }

func (b *shelved) Write(p []byte) (int, error) {
	b.shelf.mu.Lock()
	defer b.shelf.mu.Unlock()
	shift := b.shelf.buffer.Size() - b.size
	n, err := b.shelf.buffer.Write(p)
	b.size += int64(n)
	if last := len(b.stretches) - 1; last >= 0 && b.stretches[last].shift == shift {
		b.stretches[last].end = b.size
	} else if n > 0 {
		b.stretches = append(b.stretches, stretch{b.size, shift})
	}
	return n, err
}

func (b *shelved) ReadAt(p []byte, offset int64) (n int, err error) {
	b.shelf.mu.Lock()
	defer b.shelf.mu.Unlock()
	i := sort.Search(len(b.stretches), func(i int) bool { return b.stretches[i].end > offset })
	for ; n < len(p) && err == nil; i++ {
		if i == len(b.stretches) {
			return n, io.EOF
		}
		s, at := b.stretches[i], offset+int64(n)
		var read int
		read, err = b.shelf.buffer.ReadAt(p[n:min(int64(len(p)), s.end-offset)], at+s.shift)
		n += read
	}
	return n, err
}

func (b *shelved) reader() *io.SectionReader { return io.NewSectionReader(b, 0, b.size) }

// sections are read as one, end to end.
type sections []*io.SectionReader

func (all sections) size() (size int64) {
	for _, s := range all {
		size += s.Size()
	}
	return size
}

func (all sections) ReadAt(p []byte, offset int64) (n int, _ error) {
	for _, s := range all {
		if offset < s.Size() && n < len(p) {
			read, err := s.ReadAt(p[n:], offset)
			if err != nil && !errors.Is(err, io.EOF) {
				return n + read, err
			}
			n += read
		}
		offset = max(offset-s.Size(), 0)
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}
