package format

import (
	"cmp"
	"context"
	"io"
	"sync"
	"sync/atomic"

	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/spool"
	"github.com/weir-streams/weir/stream"
)

// QueuedBlocks is how many blocks may wait between the reader and the workers.
const QueuedBlocks = 2

// Options configure a Reader.
type Options struct {
	Formats   []Format // a file is read by the first that claims it; the last must claim all
	BlockSize int
	MaxRecord int
	Tapes     *TapeBudget // nil: the run has one of its own
	Spool     *spool.Spool
	Warn      func(string)
	NewCheck  func() Check // if set, each worker holds every record to one
	// Needs returns the parts of a record that the run can look at. It is nil if those are all.
	Needs func() *reach.Set
}

// A Reader cuts the files of one run into blocks.
type Reader struct {
	formats  []Format
	newCheck func() Check
	needs    func() *reach.Set
	sizes    Sizes
	room     *room
	issued   atomic.Int64 // blocks
	batches  sync.Pool    // of *Batch, for Loader.Keep
	sawLive  bool

	gathering gathering
}

// NewReader returns a Reader, which must be closed.
func NewReader(o Options) *Reader {
	return &Reader{
		formats:  o.Formats,
		newCheck: o.NewCheck,
		needs:    o.Needs,
		sizes:    Sizes{Block: o.BlockSize, MaxRecord: o.MaxRecord, Slabs: &stream.Pool{Size: o.BlockSize}, Spool: o.Spool, Warn: o.Warn},
		room:     newRoom(o.Tapes),
	}
}

// Close gives back what blocks that were dropped on the way had taken of the budget. No block may be
// in use any more.
func (r *Reader) Close() { r.room.releaseAll() }

// SawLive reports, once the stream has ended, whether a file was a pipe or the like.
func (r *Reader) SawLive() bool { return r.sawLive }

// Blocks reads files on a goroutine of its own. After the blocks of each, or after a block that
// small ones share, comes one with EndFile set.
// Each block is to be opened once by a [Loader], and then marked as Delivered.
func (r *Reader) Blocks(files stream.Stream[*input.File]) stream.Stream[*Block] {
	return r.Feed(func(ctx context.Context, feed Feed) error { return files(ctx, feed.File) })
}

func (r *Reader) readFile(ctx context.Context, f *input.File, emit func(*Block) error) error {
	text, err := f.Open(ctx)
	if err != nil {
		return err
	}
	r.sawLive = r.sawLive || text.Live()
	if !text.Archive() {
		return r.readText(ctx, text, emit)
	}
	err = text.Members(func(member *input.Text) error { return r.readText(ctx, member, emit) })
	if err := cmp.Or(text.Close(0), err); err != nil {
		return err
	}
	return r.gather(ctx, f, nil, emit)
}

// readText emits the blocks of one file, or keeps it to share one, and closes it.
func (r *Reader) readText(ctx context.Context, text *input.Text, emit func(*Block) error) error {
	c := &fileCutter{reader: r, text: text, holding: r.gathering.mayShare(text), emit: emit}
	err := c.run(ctx)
	if err != nil {
		err = cmp.Or(c.stopHolding(ctx), err)
	}
	changed := text.Close(c.reached) // a change explains any damage
	if changed != nil || err != nil {
		return cmp.Or(changed, err)
	}
	return r.gather(ctx, text.File, c.held, emit)
}

// A fileCutter emits the blocks of one file. While the file may prove small, it holds the first back.
type fileCutter struct {
	reader *Reader
	text   *input.Text
	emit   func(*Block) error

	holding bool
	held    *Block
	reached int64 // the stored offset after the last block
}

func (c *fileCutter) run(ctx context.Context) error {
	r, text, f := c.reader, c.text, c.text.File
	if !c.holding {
		if err := c.stopHolding(ctx); err != nil {
			return err
		}
	}
	text.Spread(r.sizes.Slabs)
	format := r.formatOf(text)
	splitter, err := format.Split(ctx, text, r.sizes)
	if err != nil {
		return f.Failure(err)
	}
	if closer, ok := splitter.(io.Closer); ok {
		defer closer.Close() //nolint:errcheck // it has only read
	}
	for {
		b, err := splitter.Next()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
			return nil
		} else if err != nil {
			return f.Failure(err)
		}
		c.reached = b.Stored
		done := max(b.Stored-f.Start(), 0)
		if f.Request.Range != nil {
			done = min(done, f.Share())
		}
		b.File, b.Done, b.format, b.mayIdle = f, f.Before+done, cmp.Or(b.format, format), text.Live()
		if b.InFile {
			b.text = text
			text.Hold()
		}
		if err := c.pass(ctx, &b); err != nil {
			return err
		}
	}
}

func (c *fileCutter) pass(ctx context.Context, b *Block) error {
	if c.holding && c.held == nil && c.reader.small(b) {
		c.held = b
		return nil
	}
	if err := c.stopHolding(ctx); err != nil {
		return err
	}
	return c.reader.send(ctx, b, c.emit)
}

// stopHolding emits all that has been kept back, of this file and of those before it.
func (c *fileCutter) stopHolding(ctx context.Context) error {
	held := c.held
	c.holding, c.held = false, nil
	if err := c.reader.sendGathered(ctx, c.emit); err != nil || held == nil {
		return err
	}
	return c.reader.send(ctx, held, c.emit)
}

func (r *Reader) sendEnd(ctx context.Context, f *input.File, emit func(*Block) error) error {
	return r.send(ctx, &Block{File: f, EndFile: true, Done: f.Before + f.Taken(), mayIdle: !f.Last && !f.Followed}, emit)
}

func (r *Reader) formatOf(text *input.Text) Format {
	for _, format := range r.formats {
		if format.Claims(text) {
			return format
		}
	}
	panic("format: no format claims " + text.File.Label)
}

// send waits until there is room for b, and emits it.
func (r *Reader) send(ctx context.Context, b *Block, emit func(*Block) error) error {
	b.reader, b.serial = r, r.issued.Add(1)
	if b.Slab != nil && (len(b.Slab.Bytes) > 2*r.sizes.Block || b.Swollen > 0) {
		b.entries = mostEntries(b.Slab.Bytes)
	}
	if err := r.room.acquire(ctx, b); err != nil {
		return err
	}
	return emit(b)
}

// Empty is a Splitter with no blocks, for a range that is not the first of a file that cannot be split.
type Empty struct{}

// Next implements Splitter.
func (Empty) Next() (Block, error) { return Block{}, io.EOF }
