package whole

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sys/cpu"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/stream"
)

// This file spreads a loop of the remainder over the workers: one that goes through a whole table,
// and prints or feeds what a filter makes of each element.

// A loop is such a table and filter. The filter reads nothing of the State but what is in a handle.
type loop struct {
	table  *use
	filter node
}

// asLoop returns the loop that a planned expression is, if it is one.
func asLoop(n node) (l loop, ok bool) {
	l.filter = self()
	if n.Op == syntax.Pipe {
		n, l.filter = n.Args[0], n.Args[1]
	}
	op, ok := n.Operation.(*operation)
	if !ok || op.each == nil {
		return l, false
	}
	l.table = op.each
	return l, l.table.atTop() && movable(l.filter)
}

// wants returns the wants of an operation that runs l, and needs so much of the filter's outputs.
func (p *planner) wants(l loop, needed func() *reach.Set) func(*reach.Set) *reach.Set {
	return func(*reach.Set) *reach.Set {
		l.table.want(p.need(l.filter, needed()))
		return reach.All()
	}
}

// keysAreMovable reports whether an Extractor for f can run beside others.
func (f *flow) keysAreMovable() bool {
	return !slices.ContainsFunc(f.keys, func(key *sortKey) bool { return !movable(key.filter) }) &&
		!slices.ContainsFunc(f.uses, func(u *use) bool { return u.group != nil && !u.group.elements.keysAreMovable() })
}

// A batch is the payloads of some elements, each after its length. Batches are numbered in order.
type batch struct {
	number   int64
	payloads []byte
}

// A loopWorker fills Parts from batches, and gives each to emit.
type loopWorker = func(ctx context.Context, b batch, emit func(*Part) error) error

// batchSize is small enough that the batches and Parts under way take a small share of the budget.
func (s *State) batchSize() int {
	return int(min(64<<10, s.options.Spool.Limit()/int64(64*s.options.Workers)))
}

func (s *State) newPart() *Part {
	if p, ok := s.spareParts.Get().(*Part); ok {
		return p
	}
	return new(Part)
}

// batches returns the elements of the array that u has for a handle. While it runs, nothing else may use r.
func (r *reader) batches(handle []byte, u *use) stream.Stream[batch] {
	return func(ctx context.Context, emit func(batch) error) error {
		size := r.state.batchSize()
		var b batch
		err := r.eachPayload(ctx, handle, u, func(payload []byte) error {
			if b.payloads == nil {
				b.payloads = r.state.newBatch(size)
			}
			b.payloads = appendState(withRoom(b.payloads, len(payload)), payload)
			if len(b.payloads) < size {
				return nil
			}
			full := b
			b = batch{number: b.number + 1}
			return emit(full)
		})
		if err != nil || b.payloads == nil {
			return err
		}
		return emit(b)
	}
}

func (s *State) newBatch(size int) []byte {
	if spare, ok := s.spareBatches.Get().(*[]byte); ok {
		return (*spare)[:0]
	}
	return make([]byte, 0, size+size/8)
}

// runBatch gives each element of b to run, in the arena of r. That is the end of b.
func (r *reader) runBatch(b batch, run func(payload []byte) error) error {
	defer func() {
		spare := emptied(b.payloads)
		if spare != nil {
			r.state.spareBatches.Put(&spare)
		}
	}()
	for rest := b.payloads; len(rest) > 0; {
		var payload []byte
		payload, rest = cutState(rest)
		r.arena.Reset()
		if err := run(payload); err != nil {
			return err
		}
	}
	return nil
}

// runOn returns f of the value that a payload stands for.
func (r *reader) runOn(payload []byte, f sink) error {
	v, _, err := unpack(r.arena, payload)
	if err != nil {
		return err
	}
	return r.evaluator.Run(f, v)
}

// spread gives take, in order and on this goroutine, what the workers make of a table's elements.
func (r *reader) spread(handle value.Value, u *use, newWorker func() loopWorker, take func(*Part) error) error {
	// Long elements make long batches, so those that are under way are bounded in bytes too.
	most := max(r.state.options.Spool.Limit()/4, 4<<20)
	room := semaphore.NewWeighted(most)
	weight := func(b batch) int64 { return min(int64(len(b.payloads)), most) }
	batches := func(ctx context.Context, emit func(batch) error) error {
		return r.batches(r.handle(handle), u)(ctx, func(b batch) error {
			if err := room.Acquire(ctx, weight(b)); err != nil {
				return err
			}
			return emit(b)
		})
	}
	parts := stream.Ordered(batches, r.state.options.Workers, func() loopWorker {
		work := newWorker()
		return func(ctx context.Context, b batch, emit func(*Part) error) error {
			if err := work(ctx, b, emit); err != nil {
				return err
			}
			return emit(&Part{ends: weight(b)})
		}
	})
	take = r.state.recycling(take)
	return parts(r.ctx, func(p *Part) error {
		if p.ends > 0 {
			room.Release(p.ends)
			return nil
		}
		return take(p)
	})
}

func (s *State) recycling(take func(*Part) error) func(*Part) error {
	return func(p *Part) error {
		defer s.spareParts.Put(p)
		defer p.Empty()
		return take(p)
	}
}

// feedLoopOp is feedOp for the outputs of a loop.
func (p *planner) feedLoopOp(from *source, l loop) node {
	needed := func() *reach.Set { return p.needOfElements(from.top.elements) }
	return (&operation{name: "feed", table: l.table, feeds: from, wants: p.wants(l, needed), open: func(r *reader) jq.Foreign {
		var st *store
		inTurn := r.state.newFeedWorker(from, l.filter)
		shards := r.state.options.shards()
		return jq.Foreign{One: func(handle value.Value, _ []value.Value) (_ value.Value, err error) {
			if st == nil {
				st = r.state.newStore(from, shards)
			}
			st.empty()
			if from.top.elements.keysAreMovable() {
				err = r.spread(handle, l.table, func() loopWorker { return r.state.newFeedWorker(from, l.filter) }, st.add)
			} else {
				err = r.batches(r.handle(handle), l.table)(r.ctx, func(b batch) error {
					return inTurn(r.ctx, b, r.state.recycling(st.add))
				})
			}
			if err != nil {
				return handle, err
			}
			return r.topHandle(st)
		}}
	}}).node()
}

func (s *State) newFeedWorker(from *source, filter node) loopWorker {
	var (
		r    *reader
		x    *Extractor
		add  sink
		emit func(*Part) error
	)
	flush := func() error {
		part := s.newPart()
		x.Take(part)
		return emit(part)
	}
	return func(ctx context.Context, b batch, to func(*Part) error) error {
		if r == nil {
			r = s.newReader(ctx, jq.Host{}, nil)
			x = newExtractor(r.evaluator, from, Work{Options: Options{Spool: s.options.Spool, Workers: s.options.Workers}, PartSize: 2 * s.batchSize(), Full: flush}, false)
			add = r.evaluator.Compile(filter, x.add)
		}
		if b.number == 0 {
			x.discard() // what an error has left
		}
		emit = to
		x.Begin(b.number)
		if err := r.runBatch(b, func(payload []byte) error { return r.runOn(payload, add) }); err != nil {
			r = nil // x holds rows that nobody wants
			return err
		}
		return flush()
	}
}

// printLoopOp prints the outputs of a loop.
func (p *planner) printLoopOp(l loop) node {
	each := func(r *reader, handle value.Value, _ []value.Value, _ sink) error {
		asJSON := r.out.WantsJSON()
		return r.spread(handle, l.table, func() loopWorker { return (&printWorker{state: r.state, filter: l.filter, asJSON: asJSON}).work }, func(p *Part) error {
			for rest := p.shares[0].rows; len(rest) > 0; {
				var payload []byte
				payload, rest = cutState(rest)
				if err := r.print(payload); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return (&operation{name: "print", table: l.table, wants: p.wants(l, reach.All), open: many(each)}).node()
}

// A printWorker makes Parts that have one stretch of payloads, each after its length.
type printWorker struct {
	state  *State
	filter node
	asJSON bool

	reader           *reader // nil before the first batch
	run              sink
	emit             func(*Part) error
	partSize         int
	printed, scratch []byte
	_                cpu.CacheLinePad // the next worker may lie right after it
}

// work is a loopWorker.
func (w *printWorker) work(ctx context.Context, b batch, emit func(*Part) error) error {
	if w.reader == nil {
		w.reader, w.partSize = w.state.newReader(ctx, jq.Host{}, nil), 2*w.state.batchSize()
		w.run = w.reader.evaluator.Compile(w.filter, w.print)
	}
	w.emit = emit
	failure := w.reader.runBatch(b, w.take)
	return cmp.Or(w.flush(), failure)
}

func (w *printWorker) take(payload []byte) error {
	if _, isJSON := packedJSON(payload); isJSON && w.filter.Op == syntax.Identity {
		w.printed = appendState(withRoom(w.printed, len(payload)), payload)
		return nil
	}
	return w.reader.runOn(payload, w.run)
}

func (w *printWorker) print(v value.Value) error {
	if w.asJSON {
		w.scratch = w.reader.arena.PackForPrinting(w.scratch[:0], v)
	} else {
		w.scratch = w.reader.arena.Pack(w.scratch[:0], v)
	}
	w.printed = appendState(withRoom(w.printed, len(w.scratch)), w.scratch)
	if len(w.printed) < w.partSize {
		return nil
	}
	return w.flush()
}

func (w *printWorker) flush() error {
	part := w.state.newPart()
	part.resize(1)
	part.shares[0].rows, w.printed = w.printed, part.shares[0].rows
	return w.emit(part)
}
