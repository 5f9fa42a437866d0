package lake

import (
	"context"
	"sync/atomic"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/format/parquet/shred"
	"github.com/weir-streams/weir/internal/format/table"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/view"
)

// encoders has what the workers need to make chunks for one dataset. A commit sets it up when it begins.
type encoders struct {
	options    *SinkOptions
	columns    map[string]bool                      // see encoder.columns
	keys       *keyForm                             // nil unless the commit is an upsert
	times      []timeColumn                         // that the Rule reads
	storedKey  func(view.Field) (view.Field, error) // see admission
	invitation atomic.Pointer[invitation]           // of the commit's Writer
}

func (c *encoders) newEncoder(ctx context.Context) format.Encoder {
	o := c.options
	e := &encoder{rows: &o.Printer, columns: c.columns, dropsKeys: o.Layout.Format == string(format.NameParquet)}
	if o.Files.Table != nil {
		e.rows = o.Files.Table.NewEncoder()
	}
	if o.Stage != nil {
		e.partition = []byte(o.Stage.partition)
	}
	if o.Rule != nil && !o.updates() { // an update may change the very fields that the predicate reads
		e.rule = o.Rule.newRunner(ctx, c.keys, c.times)
	}
	if o.PartitionBy != nil {
		e.partitioner = newPartitioner(ctx, o.PartitionBy, o.Layout.Escapes(), &e.arena)
		e.partitioner.keepsKeys, e.partitioner.admitted.storedKey = e.placesKeys(), c.storedKey
	}
	if parquet, ok := o.Files.Table.(*table.Parquet); ok && o.Mode != Upsert {
		return newGatherer(e, parquet, &c.invitation)
	}
	return e
}

// newPacker leaves alone the results of an upsert, which are packed once it is known which count.
func (c *encoders) newPacker(all sink.Compressors) sink.Packer {
	if c.options.Mode == Upsert {
		return func(*sink.Chunk) error { return nil }
	}
	return c.newRowPacker(all)
}

func (c *encoders) newRowPacker(all sink.Compressors) sink.Packer {
	if c.options.Files.Table != nil {
		return newTablePacker(c.options.Files.Table)
	}
	compressor := all.For(c.options.Files.Compression)
	return func(chunk *sink.Chunk) error {
		unframe(chunk, nil).chunk.Pack(compressor)
		return nil
	}
}

// newTablePacker observes rows before they are sorted by partition, so that columns come in order of
// first appearance.
func newTablePacker(t table.Table) sink.Packer {
	observer := t.NewObserver()
	var inOrder []byte
	var sorter shred.Sorter
	return func(c *sink.Chunk) (err error) {
		p := unframe(c, &sorter)
		inOrder = inOrder[:0]
		for _, row := range p.chunk.added {
			if t.Waits() && !row.isBundle {
				inOrder = append(inOrder, row.text...)
			}
		}
		p.columns, err = observer.Observe(inOrder)
		p.chunk.Pack(nil)
		return err
	}
}
