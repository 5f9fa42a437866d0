package lake

import (
	"hash"
	"io"
	"sync"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/format/table"
)

// A Table is a format whose files are not just their rows one after another, as CSV and Parquet.
type Table interface {
	// Waits reports whether no file can be begun until every row has been seen. A Writer then keeps
	// all rows aside, or drafts of their files, and calls NewFile only from Finish.
	Waits() bool
	// NewFile begins a file on w. It is called from several goroutines at once.
	NewFile(w *codec.Writer) (TableFile, error)
}

// A TableFile is one file of a Table, used by one goroutine at a time.
type TableFile interface {
	// Write takes whole rows, as they were marked in chunks, and does not keep them.
	Write(rows []byte) error
	// Flush writes the rows that are held back, so that the size of the file is known.
	Flush() error
	// Finish ends the file. To abandon one, drop it.
	Finish() error
}

// A file takes rows through its format, compression, encryption and the hash to a Stage.
type file struct {
	name    string // its path in the dataset
	records int64
	text    int64 // bytes of rows taken

	table       TableFile
	draft       *table.Draft  // behind table, until the file is finished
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

const encryptedEnding = ".age"

// Endings returns all those of a file whose format has this ending.
func Endings(ending string, c codec.Compression, encrypted bool) string {
	ending += c.Format.Ending()
	if encrypted {
		ending += encryptedEnding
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
