package lake

import (
	"hash"
	"io"
	"sync"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/format/table"
)

// A tableFile is a table.File, or the draft of one.
type tableFile interface {
	Write(rows []byte) error
	Flush() error
}

// A file takes rows through its format, compression, encryption and the hash to a Stage.
type file struct {
	name    string // its path in the dataset
	records int64
	text    int64 // bytes of rows taken

	table       tableFile     // nil if the file is just its rows
	draft       *table.Draft  // the same as table, if that is one
	tablePacker *codec.Writer // compresses what table writes
	state       codec.State   // of the compression of text, which any packer can continue
	packer      *packer       // the last that did

	packed    counter // what compression gives
	encrypter *codec.Encrypter
	stored    counter
	hash      hash.Hash
	staged    stagedFile
}

// A counter counts what passes through it.
type counter struct {
	w    io.Writer
	size int64
}

func (c *counter) Write(p []byte) (int, error) {
	n, err := c.w.Write(p)
	c.size += int64(n)
	return n, err
}

// A meter is told the size of each write.
type meter func(bytes int64)

func (m meter) Write(p []byte) (int, error) {
	if m != nil {
		m(int64(len(p)))
	}
	return len(p), nil
}

// A packer compresses for one file after another, so that memory does not grow with the files.
type packer struct {
	text *codec.Writer
	file *file // whose text it last took, and can still refer to
}

// packers bounds how many goroutines compress or encode at once.
type packers struct {
	compression codec.Compression
	turns       chan struct{}

	mu   sync.Mutex
	idle []*packer // the last one in is the first out, so that a lone file keeps its packer
}

// with waits for a turn, and calls use with a Writer that continues the text of f.
func (ps *packers) with(f *file, use func(*codec.Writer) error) error {
	ps.turns <- struct{}{}
	defer func() { <-ps.turns }()
	p := ps.take()
	if p.file != f || f.packer != p {
		p.text.Reset(&f.packed, f.state)
		p.file, f.packer = f, p
	}
	err := use(p.text)
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.idle = append(ps.idle, p)
	return err
}

func (ps *packers) take() *packer {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	last := len(ps.idle) - 1
	if last < 0 {
		return &packer{text: ps.compression.NewWriter(nil, codec.State{})}
	}
	p := ps.idle[last]
	ps.idle = ps.idle[:last]
	return p
}

// Endings returns all those of a file whose format has this ending.
func Endings(ending string, c codec.Compression, encrypted bool) string {
	ending += c.Format.Ending()
	if encrypted {
		ending += ".age"
	}
	return ending
}

// size returns how many bytes f has, before encryption.
func (f *file) size() int64 {
	if f.draft != nil {
		return f.draft.Size()
	}
	return f.packed.size
}
