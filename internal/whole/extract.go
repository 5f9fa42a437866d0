package whole

import (
	"cmp"
	"context"
	"encoding/binary"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/value"
)

// Work says where an Extractor works.
type Work struct {
	// Options are those of the State that is to be given the Parts.
	Options Options
	// Full is called when the Extractor holds PartSize bytes, and must Take them.
	Full     func() error
	PartSize int
	// MayStopShort says that the State may be finished without the Parts of all that the Extractor has
	// seen. Each Part then has all that came of its records, and the Extractor keeps nothing.
	MayStopShort bool
	// Place says how many newlines and how many bytes of its block come before the present record.
	Place func() (line, offset int)
	// Filename and Line are those of a jq.Host.
	Filename func() value.Value
	Line     func() int
}

// An Extractor sends records through the uses of a Plan, on one goroutine. What can be reduced in any
// order it keeps from block to block, as long as that is little. The rest leaves in Parts.
//
// The State that has been given its Parts takes what is left in it at the end, so it must be idle by then.
type Extractor struct {
	work        Work
	strict      bool // every error of the program ends the run; see strict.go
	evaluator   *jq.Evaluator
	arena       *value.Arena
	add         sink // takes a record
	put         sink // takes an element; the top group must have been entered
	mapsRecords bool // the elements are not the records themselves
	merger      merger

	shards int      // among which the keys of each grouping are divided
	shares []share  // what will be the next Part
	size   int      // roughly, of shares
	groups []*group // of each table that is a grouping
	top    *group
	held   int // bytes in the hash tables of the groups that are not passing
	room   int // for those

	queues   []*queue // of the groupings at the top
	queueing bool     // elements may wait in them
	record   *int     // the index of the present record in its batch

	keptSums, keptCounts keptBack // of columns; sums leave with their block, and counts with their groups

	sawMark bool // a key has had the type of a column, which its bytes do not tell

	// The position of an element is the block, and how many positions have been taken.
	block   []byte
	counter uint64

	key, payload []byte // scratch
}

type sink = func(value.Value) error

// NewExtractor returns an Extractor for the records.
func (p *Plan) NewExtractor(ctx context.Context, w Work) *Extractor {
	x := newExtractor(p.program.NewEvaluator(ctx, jq.Host{Filename: w.Filename, Line: w.Line}), p.sources[0], w, p.strict != nil)
	if p.first != nil {
		x.add, x.mapsRecords = x.evaluator.Compile(p.first, x.add), true
	}
	return x
}

// mostHeld is enough for an Extractor to hold some tens of thousands of keys. More would not stay in a cache.
const mostHeld = 4 << 20

func newExtractor(evaluator *jq.Evaluator, from *source, w Work, strict bool) *Extractor {
	x := &Extractor{
		work: w, strict: strict, evaluator: evaluator, arena: evaluator.Arena(), shards: w.Options.shards(), room: w.PartSize,
		groups: make([]*group, len(from.tables)), record: new(int),
	}
	x.shares = make([]share, len(from.tables)*x.shards)
	if s := w.Options.Spool; s != nil && !w.MayStopShort {
		x.room = int(min(mostHeld, s.Limit()/int64(8*max(w.Options.Workers, 1))))
	}
	x.top = x.newGroup(from.tables[0])
	x.put = x.flow(from.top.elements, x.top)
	x.add = func(v value.Value) error {
		if x.top.entry == 0 {
			x.top.enter(nil)
		}
		if err := x.put(v); err != nil {
			return err
		}
		return x.settle()
	}
	return x
}

// settle is called between elements, and hands on what x has no room for.
func (x *Extractor) settle() error {
	if x.size < x.work.PartSize && x.held <= x.room {
		return nil
	}
	return x.makeRoom()
}

func (x *Extractor) makeRoom() error {
	if x.held > x.room && !x.work.MayStopShort {
		return x.flush(x.work.Full)
	}
	return x.work.Full()
}

// flush empties the hash tables into Parts, and calls full for each of those.
func (x *Extractor) flush(full func() error) error {
	x.takeKeptBack()
	for _, g := range x.groups {
		if g == nil || g.passing > 0 {
			continue
		}
		for rest := g.hash.entries; len(rest) > 0; {
			rest = g.moveRows(rest, x.work.PartSize)
			if len(rest) == 0 {
				break
			}
			if err := full(); err != nil {
				return err
			}
		}
		g.review()
		g.empty()
	}
	x.held = 0
	return full()
}

// Begin says that the records from now on are those of a block. Blocks are numbered in input order.
func (x *Extractor) Begin(block int64) {
	x.block = appendOrdinal(appendOrdinal(x.block[:0], uint64(x.work.Options.Piece)), uint64(block))
}

// Add takes in a record. Its error is a *[jq.Error] that ends the program there, or that of Full or the context.
func (x *Extractor) Add(record value.Value) error {
	x.arena.Reset()
	return x.evaluator.Run(x.add, x.arena.Borrow(record))
}

// AddBatch is Add for each record of b, at less cost for each. It keeps the index of the present
// record in at, and stops at the first that fails.
func (x *Extractor) AddBatch(b value.Batch, at *int) error {
	x.record, x.queueing = at, true
	defer func() { x.queueing = false }()
	var first int
	add, count := x.put, b.Len()
	if x.mapsRecords {
		add = x.add
	}
	addSome := func(value.Value) error {
		for i := first; i < min(first+rowsAhead, count); i++ {
			*at = i
			if err := add(b.At(i)); err != nil {
				return err
			}
		}
		return nil
	}
	drain := func(value.Value) error { return x.drain() }
	for ; first < count; first += rowsAhead {
		x.arena.Reset()
		if x.top.entry == 0 {
			x.top.enter(nil)
		}
		failure := x.evaluator.Run(addSome, value.Value{})
		// What waits came before the failure, and so would have failed first.
		if err := cmp.Or(x.evaluator.Run(drain, value.Value{}), failure); err != nil {
			return err
		}
		if err := x.settle(); err != nil {
			return err
		}
	}
	return nil
}

// Take moves what x has for the State to the empty p.
func (x *Extractor) Take(p *Part) {
	x.keptSums.take()
	for _, g := range x.groups {
		if g != nil && (g.passing > 0 || x.work.MayStopShort) {
			x.keptCounts.take()
			g.pass()
		}
	}
	if x.work.MayStopShort {
		x.held = 0
	}
	p.from, p.origin.block = x, append(p.origin.block[:0], x.block...)
	p.resize(len(x.shares))
	for i := range x.shares {
		p.shares[i], x.shares[i] = x.shares[i], p.shares[i]
	}
	x.size = 0
}

// discard forgets all that x holds.
func (x *Extractor) discard() {
	x.takeKeptBack()
	for _, g := range x.groups {
		if g != nil {
			g.empty()
		}
	}
	for i := range x.shares {
		x.shares[i].empty()
	}
	x.size, x.held = 0, 0
}

// appendPosition appends bytes that are above those that it appended for any earlier element.
func (x *Extractor) appendPosition(dst []byte) []byte {
	x.counter++
	return appendOrdinal(append(dst, x.block...), x.counter)
}

// invert reverses the order of keys of which none begins another.
func invert(key []byte) {
	for ; len(key) >= 8; key = key[8:] {
		binary.LittleEndian.PutUint64(key, ^binary.LittleEndian.Uint64(key))
	}
	for i := range key {
		key[i] = ^key[i]
	}
}
