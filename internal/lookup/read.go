package lookup

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/spool"
	"github.com/weir-streams/weir/stream"
)

// Options say what Read has to work with.
type Options struct {
	Program *jq.Program // any that has the File, for the environment of the filters
	Spool   *spool.Spool
	Workers int
	Indexes int       // of all files, which share half of the budget
	Text    io.Writer // if not nil, is given each record as compact JSON, with a comma before all but the first
}

// Needs returns the parts of each record that Read looks at, unless it has a Text.
func Needs(f *jq.File) *reach.Set {
	needs := reach.Union(reach.Surface(), f.Needs.Items())
	for _, x := range f.Indexes {
		ofRow := reach.Union(x.Needs, reach.Of(x.Key, reach.All()).Input)
		needs = reach.Union(needs, reach.Of(x.Rows, ofRow).Input)
	}
	return needs
}

// mostShards bounds the files that a table spools to.
const mostShards = 16

// A reading is one call of Read.
type reading struct {
	file    *jq.File
	options Options
	tables  []*table
	spare   sync.Pool // of *part

	items      []value.Value
	lines      int64 // of the present input, before the present block
	hasPrinted bool
}

// A part is what a worker has made of some records of one block.
type part struct {
	rows     [][]byte    // for each table, those of each shard
	failures []*jq.Error // for each table
	items    []value.Value
	text     []byte

	ends  *format.Block // if it is the last
	lines int
}

// Read fills in f from the records of blocks. Whatever the error, the caller calls free once no program
// runs any more. A bad record is a *fault.RecordError.
func Read(ctx context.Context, f *jq.File, blocks stream.Stream[*format.Block], o Options) (free func(), err error) {
	r := &reading{file: f, options: o}
	for range f.Indexes {
		r.tables = append(r.tables, newTable(o.Spool, min(o.Workers, mostShards), o.Indexes))
	}
	err = stream.Ordered(blocks, o.Workers, r.newWorker)(ctx, r.take)
	if bad, ok := errors.AsType[*format.BadRecord](err); ok {
		return r.free, bad.Resolve(r.lines)
	} else if err != nil {
		return r.free, err
	}
	f.Array = value.Share(value.Keep(value.ArrayOf(r.items)))
	r.items = nil
	for i, t := range r.tables {
		var finishing errgroup.Group
		for j := range t.shards {
			limit := o.Spool.Limit() / int64(2*o.Indexes*len(t.shards))
			finishing.Go(func() error { return t.shards[j].finish(ctx, o.Spool, limit) })
		}
		if err := finishing.Wait(); err != nil {
			return r.free, err
		}
		f.Indexes[i].Table = t
	}
	return r.free, nil
}

func (r *reading) free() {
	r.file.Array = value.Value{}
	for i, t := range r.tables {
		r.file.Indexes[i].Table, r.file.Indexes[i].Failure = nil, nil
		for j := range t.shards {
			t.shards[j].close(r.options.Spool)
		}
	}
}

// take is given the parts in order.
func (r *reading) take(p *part) error {
	rows := p.rows
	for i, t := range r.tables {
		x := r.file.Indexes[i]
		if x.Failure == nil {
			x.Failure = p.failures[i]
		}
		for j := range t.shards {
			if err := t.shards[j].add(rows[j]); err != nil {
				return err
			}
			rows[j] = rows[j][:0]
		}
		rows = rows[len(t.shards):]
	}
	r.items = append(r.items, p.items...)
	if text := p.text; len(text) > 0 {
		if !r.hasPrinted {
			text, r.hasPrinted = text[len(","):], true
		}
		if _, err := r.options.Text.Write(text); err != nil {
			return err
		}
	}
	if b := p.ends; b != nil {
		if b.EndFile {
			r.lines = 0
		} else if !b.Shared() {
			r.lines += int64(p.lines)
		}
		b.Delivered()
	}
	clear(p.failures)
	*p = part{rows: p.rows, failures: p.failures, items: p.items[:0], text: p.text[:0]}
	r.spare.Put(p)
	return nil
}

func (r *reading) newPart() *part {
	if p, ok := r.spare.Get().(*part); ok {
		return p
	}
	return &part{rows: make([][]byte, len(r.tables)*min(r.options.Workers, mostShards)), failures: make([]*jq.Error, len(r.tables))}
}

// A worker is the format.Visitor that makes parts, on one goroutine.
type worker struct {
	reading   *reading
	evaluator *jq.Evaluator
	indexers  []func(value.Value) error // for each table
	part      *part
	size      int // of part, roughly
	emit      func(*part) error
}

func (r *reading) newWorker() func(context.Context, *format.Block, func(*part) error) error {
	var loader format.Loader
	w := &worker{reading: r}
	return func(ctx context.Context, b *format.Block, emit func(*part) error) error {
		if w.evaluator == nil {
			w.evaluator, loader.Done = r.options.Program.NewEvaluator(ctx, jq.Host{}), ctx.Done()
			for i := range r.tables {
				w.indexers = append(w.indexers, w.newIndexer(i))
			}
		}
		w.part, w.size, w.emit = r.newPart(), 0, emit
		lines, err := loader.Visit(b, w)
		if err != nil {
			return err
		}
		w.part.ends, w.part.lines = b, lines
		return emit(w.part)
	}
}

// newIndexer returns what adds the rows of a record to the part, for one table.
func (w *worker) newIndexer(number int) func(value.Value) error {
	x, t, arena := w.reading.file.Indexes[number], w.reading.tables[number], w.evaluator.Arena()
	var key, packed []byte
	addKey := w.evaluator.Compile(x.Key, func(v value.Value) error {
		key = v.AppendText(append(key[:0], make([]byte, hashSize)...))
		shard, hash := t.hash(arena.Str(value.View(key[hashSize:])))
		binary.BigEndian.PutUint32(key, hash)
		rows := &w.part.rows[number*len(t.shards)+shard]
		*rows = spool.AppendRow(*rows, key, packed)
		w.size += len(key) + len(packed)
		return nil
	})
	prune := x.Needs.Pruner(arena)
	return w.evaluator.Compile(x.Rows, func(row value.Value) error {
		packed = arena.Pack(packed[:0], prune(row))
		return addKey(row)
	})
}

// Records implements format.Visitor.
func (w *worker) Records(b *format.Batch) error {
	const partSize = 1 << 20
	r, arena := w.reading, w.evaluator.Arena()
	items := r.file.Needs.Items()
	if items == nil && len(r.tables) == 0 && r.options.Text == nil {
		return nil // they have been checked
	}
	for i := range b.Len() {
		arena.Reset()
		record, p := arena.Borrow(b.Value(i)), w.part
		if items != nil {
			p.items = append(p.items, value.Keep(items.Prune(arena, record)))
		}
		if r.options.Text != nil {
			p.text = value.AppendJSON(append(p.text, ','), record)
		}
		for j, index := range w.indexers {
			if p.failures[j] != nil {
				continue
			}
			err := w.evaluator.Run(index, record)
			if raised, ok := errors.AsType[*jq.Error](err); ok {
				p.failures[j] = &jq.Error{Value: value.Freeze(raised.Value)}
			} else if err != nil {
				return err
			}
		}
		if w.size+len(p.text) >= partSize {
			w.part, w.size = r.newPart(), 0
			if err := w.emit(p); err != nil {
				return err
			}
		}
	}
	return nil
}

// Bad implements format.Visitor.
func (w *worker) Bad(bad *format.BadRecord) error { return bad }
