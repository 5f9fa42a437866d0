package lake

import (
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"math"
	"path"
	"sync"

	"github.com/weir-streams/weir/internal/catalog"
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

// connect makes the way from compression to staged.
func (w *Writer) connect(f *file, staged stagedFile) (err error) {
	f.staged, f.hash = staged, sha256.New()
	f.stored.w = io.MultiWriter(staged, f.hash, meter(w.options.Stored))
	f.packed.w = &f.stored
	if len(w.options.Recipients) > 0 {
		f.encrypter, err = codec.Encrypt(&f.stored, w.options.Recipients)
		f.packed.w = f.encrypter
	}
	return err
}

// A meter is told the size of each write.
type meter func(bytes int64)

func (m meter) Write(p []byte) (int, error) {
	if m != nil {
		m(int64(len(p)))
	}
	return len(p), nil
}

// startFile gives p its next file.
func (w *Writer) startFile(p *partition) (err error) {
	if w.drafting() {
		w.startDraft(p)
		return nil
	}
	p.file = new(file)
	if err := w.stageFile(p); err != nil || w.options.Table == nil {
		return err
	}
	p.file.table, err = w.options.Table.NewFile(p.file.tablePacker)
	return err
}

// stageFile gives the file of p its name, and a place for its bytes.
func (w *Writer) stageFile(p *partition) error {
	f := p.file
	folders, _ := path.Split(p.id)
	f.name = folders + w.stage.nextName() + w.endings
	staged, err := w.stage.create(w.ctx, f.name)
	if err != nil {
		return err
	}
	if w.options.Table != nil {
		f.tablePacker = w.options.Compression.NewWriter(&f.packed, codec.State{})
	}
	return w.connect(f, staged)
}

// finishFile ends the file of p, if it has one.
func (w *Writer) finishFile(p *partition) error {
	f := p.file
	switch {
	case f == nil:
		return nil
	case f.draft != nil && w.drafting():
		return w.setDraftAside(p)
	case f.draft != nil:
		if err := w.stageFile(p); err != nil {
			return err
		}
	}
	if err := w.seal(f); err != nil {
		return err
	}
	p.file = nil
	ticket, err := f.staged.finish()
	if err != nil {
		return err
	}
	_, kinds := path.Split(p.id)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.finished = append(w.finished, catalog.Staged{Ticket: ticket, File: catalog.File{
		Name: f.name, Size: f.stored.size, Records: f.records, Kinds: kinds,
		SHA256: hex.EncodeToString(f.hash.Sum(nil)), Unlined: w.options.Unlined || f.table != nil,
	}})
	return nil
}

// seal writes the end of each layer of f.
func (w *Writer) seal(f *file) error {
	err := w.packers.with(f, func(text *codec.Writer) error {
		if f.table == nil {
			return text.Finish()
		}
		if err := f.table.Finish(); err != nil {
			return err
		}
		return f.tablePacker.Finish()
	})
	if err != nil || f.encrypter == nil {
		return err
	}
	return f.encrypter.Finish()
}

// full reports whether f should take no further record.
func (w *Writer) full(f *file) bool {
	return f.records >= w.options.FileRecords || f.size() >= w.nearlyFull()
}

// nearlyFull is the size at which a file ends. Filling the rest would take many short writes, since
// what rows will be stored in is known only once they are.
func (w *Writer) nearlyFull() int64 { return w.options.FileSize - w.options.FileSize/32 }

// fill writes r to the files of p. block is r compressed, or nil. Before each new file it asks
// mayStart, if that is set, and otherwise returns the rows that are left.
func (w *Writer) fill(p *partition, r rows, block *codec.Block, mayStart func(left rows) bool) (left rows, _ error) {
	for r.count > 0 {
		if p.file != nil && w.full(p.file) && !r.joined() {
			if err := w.finishFile(p); err != nil {
				return r, err
			}
		}
		if p.file == nil && mayStart != nil && !mayStart(r) {
			return r, nil
		}
		if p.file == nil {
			if err := w.startFile(p); err != nil {
				return r, err
			}
		}
		head, rest := r.cut(w.room(p), w.options.FileRecords-p.file.records)
		if rest.count > 0 {
			block = nil
		}
		if err := w.add(p, head, block); err != nil {
			return r, err
		}
		r = rest
	}
	if p.file == nil || p.file.draft != nil {
		return r, nil
	}
	return r, p.file.staged.rest()
}

// room returns about how many bytes of rows the file of p still takes.
func (w *Writer) room(p *partition) int64 {
	f := p.file
	if w.full(f) {
		return 0
	}
	room := float64(w.options.FileSize)*p.ratio - float64(f.text)
	return int64(min(max(room, 1), math.MaxInt64/2))
}

// add writes r, all of it, to the file of p.
func (w *Writer) add(p *partition, r rows, block *codec.Block) error {
	f := p.file
	f.records, f.text = f.records+r.count, f.text+int64(len(r.text))
	return w.packers.with(f, func(text *codec.Writer) (err error) {
		switch {
		case f.table != nil:
			if err := f.table.Write(r.text); err != nil {
				return err
			}
			return w.measureTable(p)
		case block != nil:
			err = text.WriteBlock(block)
		default:
			_, err = text.Write(r.text)
		}
		if err == nil {
			f.state, err = text.Pause()
			p.measure()
		}
		return err
	})
}

// measure learns from the file of p, all of whose rows have been written, how well they compress.
func (p *partition) measure() {
	if size := p.file.size(); size > 0 {
		p.ratio = float64(p.file.text) / float64(size)
	}
}

// measureTable flushes only when the file of p may be full, since each flush ends a group of rows.
func (w *Writer) measureTable(p *partition) error {
	f := p.file
	if float64(f.text)/p.ratio < float64(w.nearlyFull()) {
		return nil
	}
	err := f.table.Flush()
	if err == nil && f.draft == nil {
		err = f.tablePacker.Flush()
	}
	p.measure()
	return err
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
