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

// leastDraftedSize is the least FileSize at which files begin as drafts, which know their size only roughly.
const leastDraftedSize = 32 << 20

// WriterOptions say what files a Writer makes, and what it may use for that.
type WriterOptions struct {
	Ending      string      // of the format, such as ".ndjson"; those of compression and encryption follow
	Unlined     bool        // rows are not one a line
	Table       table.Table // nil if a file is just its rows; the Sink closes it
	Compression codec.Compression
	Recipients  []string

	FileSize      int64 // as stored; 0 is DefaultFileSize
	FileRecords   int64 // 0 is no limit
	MaxPartitions int   // 0 is DefaultMaxPartitions

	// Checkpoints says that Checkpoint will be called. A Table that waits must then be local, and not encrypted.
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
	parquet *table.Parquet // options.Table, if it is one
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
	w.parquet, _ = o.Table.(*table.Parquet)

	waits, readable := o.Table != nil && o.Table.Waits() && !stage.settled, stage.local() && len(o.Recipients) == 0
	switch {
	case o.Table != nil && o.Checkpoints && readable:
		w.slots.most = noFiles
		return w, w.nameHold(stage.createLocal())
	case waits && w.parquet != nil && o.FileSize >= leastDraftedSize:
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
		return nil, fault.Usagef("%s would be partition %d; partition by something coarser, or raise %v", folders, len(w.order)+1, option.MaxPartitions)
	}
	p := &partition{id: id, ratio: 1, lastRecord: -1}
	w.partitions[id], w.order = p, append(w.order, p)
	return p, nil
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

// How many partitions may have a file while rows still arrive. The others' rows wait.
const (
	noFiles   = 0
	fewFiles  = 4  // an upload or a table's file holds many MiB
	manyFiles = 64 // an encrypted file holds 64 KiB
	anyFiles  = math.MaxInt
)

// slots says which partitions may have a file.
type slots struct {
	most    int
	holders []*partition
	// boundary is Writer.seen at the last place known to be between records.
	boundary int64
}

type slotState uint8

const (
	wantsSlot slotState = iota
	hasSlot
	gaveUpSlot // and gets none again, so that idling costs a partition one small file at most
)

// nameHold makes the rows wait in a staged file, which outlives the process.
func (w *Writer) nameHold(f *localFile, err error) error {
	if err != nil {
		return err
	}
	w.named, w.hold.file = f, f
	return f.open(false)
}
