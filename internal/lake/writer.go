package lake

import (
	"cmp"
	"context"
	"errors"
	"math"
	"path"
	"runtime"
	"sync"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format/table"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/spool"
)

// The defaults of WriterOptions.
const (
	DefaultFileSize      = 256 << 20
	DefaultMaxPartitions = 10_000
)

const (
	// directSize is the least of a chunk's rows in one partition that go to their file at once.
	directSize = 64 << 10
	// pieceSize is how many bytes of rows are otherwise gathered first, so that they compress well.
	pieceSize = 256 << 10
)

// WriterOptions say what files a Writer makes, and what it may use for that.
type WriterOptions struct {
	Ending      string         // of the format, such as ".ndjson"; those of compression and encryption follow
	Unlined     bool           // rows are not one a line
	Table       Table          // nil if a file is just its rows
	Parquet     *table.Parquet // the same as Table, if it is one
	Compression codec.Compression
	Recipients  []string

	FileSize      int64 // as stored; 0 is DefaultFileSize
	FileRecords   int64 // 0 is no limit
	MaxPartitions int   // 0 is DefaultMaxPartitions

	// Checkpoints says that Checkpoint will be called.
	Checkpoints bool
	Spool       *spool.Spool
	Workers     int // that compress at once; 0 is one a core
	// Stored, if set, is told of bytes as they are stored, from any goroutine.
	Stored func(bytes int64)
}

// A Writer divides rows among files. Its memory is an eighth of the spool's budget, and a few hundred
// bytes for each partition and finished file. It is not safe for concurrent use, and after an error
// only Close works.
//
// A partition's rows are in its file, then in its backlog on disk, then pending in memory. They move
// to the file when there are enough of them and the partition may have one.
type Writer struct {
	ctx     context.Context
	stage   *Stage
	options WriterOptions
	endings string
	packers packers
	slots   slots

	partitions map[string]*partition
	order      []*partition // by first row
	keys       []string     // of them all
	seen       int64        // bytes of rows so far
	records    int64        // that have ended
	inRecord   bool         // some rows of the next have come

	pending  []*partition // those with rows in memory
	memory   int64        // which those take
	reserved int64        // of the spool's budget, for that
	ripe     []*partition // those whose backlog would fill a file
	hold     hold
	spooled  *spool.Buffer // hold's file, unless checkpoints must keep that
	named    *localFile    // hold's file, if they must

	compactAt    int64 // the size of hold at which to see how much of it is in use
	checkpointed int64 // seen, at the last checkpoint

	shelf  *table.Shelf // of the drafts; nil if there are to be none
	latest *partition   // that was last given rows directly

	finishing bool // all rows have come
	whole     bool // every row is in a finished file

	mu       sync.Mutex
	finished []catalog.Staged
}

type partition struct {
	id      string  // see partitionID
	drafts  []*file // that are full, and come before file
	file    *file
	backlog backlog
	pending rows

	ratio      float64 // of the size of its rows to what they are stored in
	lastRow    int64   // Writer.seen, when that came
	lastRecord int64   // Writer.records, when that came
	slot       slotState
	listed     bool // in Writer.pending
	ripe       bool // in Writer.ripe
}

// NewWriter returns a Writer that stages its files in stage. ctx governs all its calls. It must be closed.
func NewWriter(ctx context.Context, stage *Stage, o WriterOptions) (*Writer, error) {
	o.FileSize, o.FileRecords = cmp.Or(o.FileSize, DefaultFileSize), cmp.Or(o.FileRecords, math.MaxInt64)
	o.MaxPartitions = cmp.Or(o.MaxPartitions, DefaultMaxPartitions)
	w := &Writer{ctx: ctx, stage: stage, options: o, partitions: map[string]*partition{}}
	w.endings = Endings(o.Ending, o.Compression, len(o.Recipients) > 0)
	w.packers.compression = o.Compression
	w.packers.turns = make(chan struct{}, cmp.Or(o.Workers, runtime.GOMAXPROCS(0)))
	w.spooled, w.compactAt = o.Spool.NewBuffer(), o.Spool.Limit()
	w.hold.file = w.spooled

	waits, readable := o.Table != nil && o.Table.Waits(), stage.local() && len(o.Recipients) == 0
	switch {
	case o.Table != nil && o.Checkpoints && readable:
		w.slots.most = noFiles
		return w, w.nameHold(stage.createLocal())
	case waits && o.Checkpoints:
		return nil, fault.Usagef("%v needs %v for a table that is encrypted or on S3, whose rows cannot be kept until its columns are known", option.Resume, option.OutSchema)
	case waits && o.Parquet != nil && o.FileSize >= leastDraftedSize:
		w.slots.most, w.shelf = fewFiles, table.NewShelf(o.Spool)
	case waits:
		w.slots.most = noFiles
	case o.Table != nil || !stage.local():
		w.slots.most = fewFiles
	case !readable:
		w.slots.most = manyFiles
	default:
		w.slots.most = anyFiles
	}
	return w, nil
}

// Write takes the rows of a packed chunk, and keeps no part of it. Chunks must come in order.
func (w *Writer) Write(c *Chunk) error {
	if !w.inRecord {
		if err := w.betweenRecords(); err != nil {
			return err
		}
	}
	if err := w.takeLead(c.lead); err != nil {
		return err
	}
	for i := range c.groups {
		if err := w.take(&c.groups[i]); err != nil {
			return err
		}
	}
	w.records += c.ended
	w.inRecord = c.unended || w.inRecord && c.ended == 0
	budget := max(w.options.Spool.Limit()/8, pieceSize)
	if w.memory > min(budget, 2*pieceSize*int64(len(w.pending))) {
		if err := w.relieve(w.memory > budget); err != nil {
			return err
		}
	}
	w.options.Spool.Overdraw(w.memory - w.reserved)
	w.reserved = w.memory
	return nil
}

func (w *Writer) take(g *group) error {
	p, err := w.partition(g.partition)
	if err != nil {
		return err
	}
	if p.lastRecord == w.records+g.first {
		g.rows.join()
	}
	w.seen += int64(g.size)
	p.lastRow, p.lastRecord = w.seen, w.records+g.last
	direct := g.size >= directSize || !w.gathers(p)
	if direct {
		direct, err = w.mayWrite(p)
		if err != nil {
			return err
		}
	}
	if !direct {
		w.addPending(p, g.rows)
		return nil
	}
	if err := w.drain(p, w.takePending(p)); err != nil {
		return err
	}
	w.latest = p
	_, err = w.fill(p, g.rows, g.packed, nil)
	return err
}

// gathers reports whether a few rows of p gain by waiting for more: they do unless they go, as they
// are, to the only file.
func (w *Writer) gathers(p *partition) bool {
	return p.id != "" || w.options.Table != nil || w.options.Compression.Format.Ending() != ""
}

// partition returns the one with this id, which it adds if need be.
func (w *Writer) partition(id string) (*partition, error) {
	folders, _ := path.Split(id)
	// A checkpoint that has no kinds knows a partition by its folders alone.
	if p := cmp.Or(w.partitions[id], w.partitions[folders]); p != nil {
		return p, nil
	}
	if len(w.order) == 0 {
		w.keys = keysOf(folders)
		if err := w.stage.admit(w.keys); err != nil {
			return nil, err
		}
	}
	if err := checkKeys(folders, w.keys); err != nil {
		return nil, err
	}
	if len(w.order) == w.options.MaxPartitions {
		return nil, TooManyPartitions(w.options.MaxPartitions, folders)
	}
	p := &partition{id: id, ratio: 1, lastRecord: -1}
	w.partitions[id], w.order = p, append(w.order, p)
	return p, nil
}

// TooManyPartitions returns the error for a partition that is one more than most.
func TooManyPartitions(most int, partition string) error {
	return fault.Usagef("%s would be partition %d; partition by something coarser, or raise %v", partition, most+1, option.MaxPartitions)
}

// drain writes the backlog of p, and then last, to its files.
func (w *Writer) drain(p *partition, last rows) error {
	held := p.backlog
	p.backlog = backlog{}
	return w.hold.replay(held, last, func(r rows) error {
		if w.ctx.Err() != nil {
			return context.Cause(w.ctx)
		}
		_, err := w.fill(p, r, nil, nil)
		return err
	})
}

// Finish blocks until every row is in a file that is staged. No Write may follow.
func (w *Writer) Finish() (Batch, error) {
	w.finishing = true
	if err := w.drainAll(w.order, true); err != nil {
		return Batch{}, err
	}
	w.whole = true
	batch := Batch{Files: w.finished, Numbers: w.stage.begun.Load()}
	if w.named != nil {
		batch.scratch = []string{w.named.ticket}
		w.named.unsynced = false // no checkpoint counts on the rest of it
		if err := w.named.close(); err != nil {
			return Batch{}, err
		}
	}
	return batch, w.stage.sync(w.ctx)
}

// Close frees what w holds. What it has staged stays, for the Dataset or the Stage to commit or discard.
func (w *Writer) Close() (err error) {
	for _, p := range w.order {
		if p.file != nil && p.file.staged != nil {
			err = errors.Join(err, p.file.staged.abandon())
		}
	}
	if w.named != nil {
		err = errors.Join(err, w.named.close())
	}
	if w.shelf != nil {
		w.shelf.Close()
	}
	w.spooled.Close()
	w.options.Spool.Release(w.reserved)
	w.order, w.reserved = nil, 0
	return err
}
