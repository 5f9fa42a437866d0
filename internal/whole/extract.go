package whole

import (
	"context"
	"encoding/binary"
	"math/bits"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/spool"
)

// A Part is what an Extractor has taken from some records. The zero Part is empty.
type Part struct {
	rows [][]byte // for each table
}

// Empty makes p empty, and keeps its memory.
func (p *Part) Empty() {
	for i := range p.rows {
		p.rows[i] = p.rows[i][:0]
	}
}

// resize gives the empty p so many tables.
func (p *Part) resize(tables int) {
	for len(p.rows) < tables {
		p.rows = append(p.rows, nil)
	}
	p.rows = p.rows[:tables]
}

// Work says where an Extractor works.
type Work struct {
	// Piece orders the extractors' records among those of other States, whose partial states are to be merged.
	Piece int
	// Full is called when the Extractor holds PartSize bytes, and must Take them.
	Full     func() error
	PartSize int
	// Filename and Line are those of a jq.Host.
	Filename func() value.Value
	Line     func() int
}

// An Extractor sends records through the uses of a Plan, on one goroutine. It reduces what it can by
// itself, so that little is left to do for the State, which sees everything in order.
type Extractor struct {
	work      Work
	evaluator *jq.Evaluator
	arena     *value.Arena
	add       sink
	merger    merger

	rows   [][]byte // of each table
	groups []*group // of each table that is a grouping
	top    *group
	size   int // roughly, of what it holds

	// The position of an element is the block, and how many positions have been taken.
	block   []byte
	counter uint64

	key, payload []byte // scratch
}

type sink = func(value.Value) error

// NewExtractor returns an Extractor for the records.
func (p *Plan) NewExtractor(ctx context.Context, w Work) *Extractor {
	x := newExtractor(p.program.NewEvaluator(ctx, jq.Host{Filename: w.Filename, Line: w.Line}), p.sources[0], w)
	if p.first != nil {
		x.add = x.evaluator.Compile(p.first, x.add)
	}
	return x
}

func newExtractor(evaluator *jq.Evaluator, from *source, w Work) *Extractor {
	x := &Extractor{
		work: w, evaluator: evaluator, arena: evaluator.Arena(),
		rows: make([][]byte, len(from.tables)), groups: make([]*group, len(from.tables)),
	}
	x.top = x.newGroup(from.tables[0])
	put := x.flow(from.top.elements, x.top)
	x.add = func(v value.Value) error {
		if x.top.entry == 0 {
			x.top.entry = x.top.hash.find(nil)
		}
		if err := put(v); err != nil || x.size < w.PartSize {
			return err
		}
		return w.Full()
	}
	return x
}

// Begin says that the records from now on are those of a block. Blocks are numbered in input order.
func (x *Extractor) Begin(block int64) {
	x.block = appendOrdinal(appendOrdinal(x.block[:0], uint64(x.work.Piece)), uint64(block))
}

// Add takes in a record. Its error is a *[jq.Error] that ends the program there, or that of Full or the context.
func (x *Extractor) Add(record value.Value) error {
	x.arena.Reset()
	return x.evaluator.Run(x.add, x.arena.Borrow(record))
}

// Take moves what x holds to the empty p.
func (x *Extractor) Take(p *Part) {
	p.resize(len(x.rows))
	for i, g := range x.groups {
		p.rows[i], x.rows[i] = x.rows[i], p.rows[i]
		if g == nil {
			continue
		}
		g.review()
		for e := g.hash.first; e != 0; e = g.hash.next(e) {
			x.payload = g.hash.appendStates(x.payload[:0], e)
			p.rows[i] = spool.AppendRow(p.rows[i], g.hash.key(e), x.payload)
		}
		g.hash.empty(8 * x.work.PartSize)
	}
	x.top.entry, x.size = 0, 0
}

// appendOrdinal appends n so that bytes compare as numbers do, and none begins another.
func appendOrdinal(dst []byte, n uint64) []byte {
	size := (bits.Len64(n) + 7) / 8
	dst = binary.BigEndian.AppendUint64(append(dst, byte(size)), n<<(64-8*size))
	return dst[:len(dst)-8+size]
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
