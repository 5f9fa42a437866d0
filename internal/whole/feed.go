package whole

import (
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/value"
)

// feedOp sends the outputs of elements, on any input, through the uses of a source, and gives its handle.
func (p *planner) feedOp(from *source, elements node) node {
	if l, ok := asLoop(elements); ok {
		return p.feedLoopOp(from, l)
	}
	wants := func(*reach.Set) *reach.Set { return p.needOfElements(from.top.elements) }
	return (&operation{name: "feed", feeds: from, wants: wants, open: func(r *reader) jq.Foreign {
		f := &feeder{reader: r, source: from}
		return jq.Foreign{Begin: f.begin, Put: f.put, One: f.end}
	}}).node(elements)
}

// A feeder is an Extractor and a store for a source that the remainder feeds.
type feeder struct {
	reader    *reader
	source    *source
	store     *store
	extractor *Extractor
	part      Part
}

func (f *feeder) begin() {
	const partSize = 64 << 10
	r := f.reader
	if f.store == nil {
		f.store = r.state.newStore(f.source, 1)
		keys := r.state.newReader(r.ctx, jq.Host{}, nil) // the keys of groups read their handles
		f.extractor = newExtractor(keys.evaluator, f.source, Work{PartSize: partSize, Full: f.flush}, false)
	}
	f.store.empty()
	f.extractor.discard() // what an error has left
}

// put does not borrow v as Add does, since a key may release a part of the arena while it is in use.
func (f *feeder) put(v value.Value) error {
	x := f.extractor
	x.arena.Reset()
	return x.evaluator.Run(x.add, v)
}

func (f *feeder) flush() error {
	defer f.part.Empty()
	f.extractor.Take(&f.part)
	return f.store.add(&f.part)
}

func (f *feeder) end(in value.Value, _ []value.Value) (value.Value, error) {
	if err := f.flush(); err != nil {
		return in, err
	}
	return f.reader.topHandle(f.store)
}

// topHandle ends the feeding of a store, and returns the handle of all its elements.
func (r *reader) topHandle(st *store) (value.Value, error) {
	handle, err := st.appendTopHandle(r.ctx, r.arena.Buffer())
	return value.String(r.arena.Take(handle)), err
}
