package whole

import (
	"cmp"
	"context"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// A reader gives the operations in one Evaluator their access to the State.
type reader struct {
	ctx       context.Context
	state     *State
	evaluator *jq.Evaluator
	arena     *value.Arena
	out       Output

	marked  bool // the arena's one Mark is in use
	reads   int
	scratch value.Arena
}

func (s *State) newReader(ctx context.Context, host jq.Host, out Output) *reader {
	r := &reader{ctx: ctx, state: s, out: out}
	host.Foreign = func(n *syntax.Node) jq.Foreign { return n.Operation.(*operation).open(r) }
	r.evaluator = s.plan.program.NewEvaluator(ctx, host)
	r.arena = r.evaluator.Arena()
	return r
}

func (r *reader) handle(v value.Value) []byte { return value.Bytes(r.arena.Str(v)) }

func (r *reader) span(handle value.Value, u *use) (span, error) {
	return r.state.spanIn(r.ctx, r.handle(handle), u)
}

// unpackCopy returns the value or the error of a payload that is not valid for long.
func (r *reader) unpackCopy(payload []byte) (value.Value, error) {
	v, _, err := unpack(r.arena, value.Bytes(r.arena.Take(append(r.arena.Buffer(), payload...))))
	return v, err
}

func (r *reader) payloadAt(s span, i int64) ([]byte, error) {
	if err := r.countRead(); err != nil {
		return nil, err
	}
	return s.table.list.at(s.first + i)
}

// countRead is called for each element that is read, and now and then looks at the context and the heap.
func (r *reader) countRead() error {
	r.reads++
	if r.reads%watchEvery != 0 {
		return nil
	}
	r.state.options.Monitor.ReadBack.Add(watchEvery)
	r.state.notice.Builds()
	return r.ctx.Err()
}

// eachPayload calls visit for each element of the array that u has for a handle.
func (r *reader) eachPayload(ctx context.Context, handle []byte, u *use, visit func(payload []byte) error) error {
	st := r.state.storeOf(handle)
	t := st.tables[u.table]
	// A first pass needs no list, unless there are arrays to be listed in the elements.
	if u.atTop() && !t.listed && t.streams == 0 && (u.group == nil || len(u.group.tables) == 0) {
		return r.stream(ctx, rowReader{store: st, table: t}, visit)
	}
	s, err := r.state.spanIn(ctx, handle, u)
	for i := int64(0); i < s.count && err == nil; i++ {
		var payload []byte
		payload, err = r.payloadAt(s, i)
		if err == nil {
			err = visit(payload)
		}
	}
	return err
}

func (r *reader) stream(ctx context.Context, from rowReader, visit func(payload []byte) error) error {
	t := from.table
	t.streams++
	t.reading++
	defer func() { t.reading-- }()
	rows, err := t.rows(ctx, r.state.options.Monitor)
	if err != nil {
		return err
	}
	for rows.Next() {
		if err := r.countRead(); err != nil {
			return err
		}
		key, row := rows.Row()
		payload, err := from.payloadOf(ctx, key, row)
		if err == nil {
			err = visit(payload)
		}
		if err != nil {
			return err
		}
	}
	return rows.Err()
}

// each gives emit each element of the array that u has for a handle.
func (r *reader) each(handle value.Value, u *use, emit sink) error {
	if t := r.state.storeOf(r.handle(handle)).tables[u.table]; !t.listed {
		return r.eachPayload(r.ctx, r.handle(handle), u, func(payload []byte) error {
			v, err := r.unpackCopy(payload)
			if err != nil {
				return err
			}
			return emit(v)
		})
	}
	s, err := r.span(handle, u)
	if err != nil {
		return err
	}
	return r.eachIn(s, 0, s.count, emit)
}

func (r *reader) eachIn(s span, from, to int64, emit sink) error {
	for i := from; i < to; i++ {
		v, err := r.at(s, i)
		if err == nil {
			err = emit(v)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// lending runs a loop whose outputs, and all that is computed from each, last only until emit returns.
// Marks do not nest, so within another such loop they last as long as that one's.
func (r *reader) lending(emit sink, loop func(emit sink) error) error {
	if r.marked {
		return loop(emit)
	}
	r.marked = true
	defer func() { r.marked = false }()
	mark := r.arena.Mark()
	return loop(func(v value.Value) error {
		err := emit(v)
		if raised, ok := err.(*value.Error); ok { //nolint:errorlint // the evaluator never wraps an error
			err = &value.Error{Value: value.Keep(raised.Value)}
		}
		r.arena.Release(&mark)
		return err
	})
}

// held is the real array of the span of a table that was read last, if it has been made.
type held struct {
	span  span
	reads int64 // of its elements
	items []value.Value
	array value.Value
	deep  value.Value // array, with real arrays for the handles in it; null until that has been made
	size  int64       // counted by State.hold
}

// memoryOf estimates the memory that values take, from the size of their payloads.
func memoryOf(payloads, count int64) int64 { return 3*payloads + 32*count }

func (s *State) letGo(h *held) {
	if h.size != 0 {
		s.hold(-h.size, "")
	}
	*h = held{}
}

func (r *reader) heldOf(s span) *held {
	h := &s.table.held
	if h.span != s {
		r.state.letGo(h)
		h.span = s
	}
	return h
}

// at returns an element. An array that is read over and over is made real, if the budget has room.
func (r *reader) at(s span, i int64) (value.Value, error) {
	const passes = 3
	s, i = s.uncut(), s.before+i
	h, list := r.heldOf(s), &s.table.list
	h.reads++
	if h.reads == passes*s.count && memoryOf(list.size()/list.count*s.count, s.count) < r.state.options.Spool.Limit()/4 {
		_, _ = r.hold(s) // an error is met again in its turn
	}
	if h.items != nil {
		return h.items[i], r.countRead()
	}
	payload, err := r.payloadAt(s, i)
	if err != nil {
		return value.Value{}, err
	}
	return r.unpackCopy(payload)
}

// hold returns the real array of a span.
func (r *reader) hold(s span) (value.Value, error) {
	const countEvery = 64 << 10
	h := r.heldOf(s)
	if h.items != nil {
		return h.array, nil
	}
	items := make([]value.Value, s.count)
	var uncounted int64
	for i := range items {
		payload, err := r.payloadAt(s, int64(i))
		if err != nil {
			return value.Value{}, err
		}
		r.scratch.Reset()
		item, _, err := unpack(&r.scratch, payload)
		if err != nil {
			return value.Value{}, err
		}
		items[i] = value.Keep(item)
		uncounted += memoryOf(int64(len(payload)), 1)
		if uncounted >= countEvery {
			r.state.hold(uncounted, cmp.Or(s.table.use.heldBy, asValue))
			h.size, uncounted = h.size+uncounted, 0
		}
	}
	h.items, h.array = items, value.Share(value.ArrayOf(items))
	return h.array, nil
}

// realArray returns the array that u has for a handle. That of a small group or a short slice is not worth keeping.
func (r *reader) realArray(handle value.Value, u *use) (value.Value, error) {
	const small = 64
	s, err := r.span(handle, u)
	if err != nil {
		return value.Value{}, err
	}
	if all := s.uncut(); u.atTop() || s.count > small && s.count > all.count/2 {
		array, err := r.hold(all)
		if err != nil || all == s {
			return array, err
		}
		return r.arena.Index(array, r.arena.SliceKey(value.Int(s.before), value.Int(s.before+s.count)))
	}
	items := r.arena.Values(int(s.count))
	err = r.eachIn(s, 0, s.count, func(v value.Value) error {
		items = append(items, v)
		return nil
	})
	return r.arena.Array(items), err
}
