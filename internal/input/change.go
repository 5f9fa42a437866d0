package input

import (
	"errors"
	"hash/crc32"
	"io"
	"os"

	"github.com/weir-streams/weir/internal/store"
)

// A file that has grown is compared with what it was in this many places of this size, of which the
// first is its start and the last its old end. An edit that moves any byte shows in the last.
const samples, sampleSize = 64, 1 << 10

// A changeGuard tells a local file that was left alone, or only appended to, from one that was
// truncated or written over. A remote file needs none: each request for it names its version.
type changeGuard struct {
	file   *os.File
	opened os.FileInfo
	sum    uint32 // of the samples
}

func newChangeGuard(file *os.File) (*changeGuard, error) {
	opened, err := file.Stat()
	if err != nil {
		return nil, err
	}
	g := &changeGuard{file: file, opened: opened}
	g.sum, err = g.sample()
	return g, err
}

// check returns store.ErrChanged unless the bytes that the file had at first are still there.
func (g *changeGuard) check() error {
	now, err := g.file.Stat()
	switch {
	case err != nil:
		return err
	case untouched(g.opened, now):
		return nil
	case now.Size() <= g.opened.Size():
		return store.ErrChanged
	}
	sum, err := g.sample()
	if err == nil && sum != g.sum {
		return store.ErrChanged
	}
	return err
}

func untouched(before, now os.FileInfo) bool {
	return now.Size() == before.Size() && now.ModTime().Equal(before.ModTime())
}

func (g *changeGuard) sample() (sum uint32, err error) {
	size := g.opened.Size()
	places, length := int64(samples), int64(sampleSize)
	if size <= samples*sampleSize {
		places, length = 1, size
	}
	buf := make([]byte, length)
	for i := range places {
		n, err := g.file.ReadAt(buf, divide(size-length, i, max(places-1, 1)).Start)
		// Files under /sys are shorter than they claim. One that has been cut shows by its size.
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		sum = crc32.Update(sum, crc32.IEEETable, buf[:n])
	}
	return sum, nil
}
