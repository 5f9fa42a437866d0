package whole

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/spool"
)

// This file makes the result of a reduction from the states of its uses. With a key, that is an object
// whose entries are in the order in which they were added. They become the rows of the grouping's
// table, as to_entries would give them, and the object is made only if the program needs it whole.

// A failure is an error of a reduce, with the position of the element at which it was raised.
type failure struct{ place, message []byte }

// note keeps the earlier of f and another.
func (f *failure) note(place, message []byte) {
	if message != nil && (f.message == nil || bytes.Compare(place, f.place) < 0) {
		f.place, f.message = bytes.Clone(place), bytes.Clone(message)
	}
}

// noteKept is note for what some reducers of failures have kept.
func (f *failure) noteKept(states []byte, uses []*use) {
	for _, u := range uses {
		if state := stateAmong(states, u); len(state) > 0 {
			place, payload, _ := spool.CutRow(state)
			f.note(place, payload[1:])
		}
	}
}

// raised returns f as an error of the program, or nil if there has been none.
func (f *failure) raised() error {
	if f.message == nil {
		return nil
	}
	message, _ := new(value.Arena).Unpack(f.message)
	return &value.Error{Value: value.Keep(message)}
}

// A finisher turns states into values, on one goroutine.
type finisher struct {
	reduction *reduction
	arena     *value.Arena
	merger    merger
	failure   failure
	row       []byte
}

// unpackCopy returns the value of a payload that is not valid for long.
func (f *finisher) unpackCopy(payload []byte) value.Value {
	v, _ := f.arena.Unpack(value.Bytes(f.arena.Take(append(f.arena.Buffer(), payload...))))
	return v
}

// runFold returns the value of a fold's state and its place. If the fold has failed it notes that.
func (f *finisher) runFold(of *fold, state []byte) (v value.Value, place []byte) {
	kind, place, payload, _ := cutFoldRow(f.merger.runFold(of, state))
	if kind == foldFailure {
		f.failure.note(place, payload)
		return of.start, nil
	}
	return f.unpackCopy(payload), place
}

// tally returns the value of a tally that has had an element.
func (f *finisher) tally(t tally, u *use, state []byte) (v value.Value) {
	switch u.kind {
	case reduceCount:
		base, step, _ := t.counts()
		return value.Int(base + step*int64(countOf(state)))
	case reduceFold:
		v, _ = f.runFold(u.fold, state)
		return v
	default:
	}
	_, payload, _ := spool.CutRow(state)
	if payload[0] == raisedMark { // the last element has failed, which another reducer has kept
		return v
	} else if t.kind == tallyLast {
		return f.unpackCopy(payload)
	}
	f.row = appendFoldRow(f.row[:0], foldElement, nil, payload) // the extreme has yet to meet the start
	v, _ = f.runFold(t.fold, f.row)
	return v
}

// withTallies returns v with the value of each tally in its place.
func (f *finisher) withTallies(v value.Value, states []byte) value.Value {
	f.failure.noteKept(states, f.reduction.innerFailures)
	for i, t := range f.reduction.tallies {
		u := f.reduction.uses[i]
		state := stateAmong(states, u)
		if len(state) == 0 {
			continue
		}
		total := f.tally(t, u, state)
		if len(t.path) == 0 {
			return total
		}
		v, _ = f.arena.Update(v, t.path, func(value.Value) (value.Value, error) { return total, nil }) // the path has only objects and null
	}
	return v
}

// entry returns the value of a group's entry and its place, which is nil if the object has no such entry.
func (f *finisher) entry(states []byte) (v value.Value, place []byte) {
	r := f.reduction
	if r.place != nil {
		place, _, _ = spool.CutRow(stateAmong(states, r.place))
		return f.withTallies(value.Value{}, states), place
	}
	state := stateAmong(states, r.uses[0])
	if len(state) == 0 {
		return v, nil
	}
	v, place = f.runFold(r.uses[0].fold, state)
	if c := v.Children(); c.Next() {
		return c.Value(), place
	}
	return v, nil
}

// stateOp gives the result of a reduction that has no key.
func stateOp(of *reduction) node {
	return (&operation{name: "reduce", handleOnly: true, open: func(r *reader) jq.Foreign {
		f := &finisher{reduction: of, arena: r.arena, merger: r.state.newMerger()}
		return jq.Foreign{One: func(handle value.Value, _ []value.Value) (value.Value, error) {
			states := statesIn(r.handle(handle))
			f.failure = failure{}
			f.failure.noteKept(states, of.failures)
			v := f.withTallies(of.start, states)
			return v, f.failure.raised()
		}}
	}}).node()
}

// entriesOp makes the entries of a reduction, raises its first error, and else passes the handle on.
func entriesOp(of *reduction) node {
	return (&operation{name: "entries", open: one(func(r *reader, handle value.Value, _ []value.Value) (value.Value, error) {
		t := r.state.storeOf(r.handle(handle)).tables[of.entries.table]
		if err := t.makeEntries(r.ctx, r.state); err != nil {
			return handle, err
		}
		first := t.failure
		first.noteKept(statesIn(r.handle(handle)), of.failures)
		return handle, first.raised()
	})}).node()
}

// makeEntries replaces the groups of t with their entries, unless it has done so, and finds their first failure.
func (t *table) makeEntries(ctx context.Context, state *State) error {
	if t.entries != nil {
		return nil
	}
	t.entries = make([]*spool.Sorter, len(t.shards))
	finishers := make([]finisher, len(t.shards))
	for i := range t.shards {
		t.entries[i] = state.options.Spool.NewSorterAmong(len(t.shards))
		finishers[i] = finisher{reduction: t.use.reduction, arena: new(value.Arena), merger: state.newMerger()}
	}
	err := t.eachShard(func(i int) error {
		f, entries := &finishers[i], t.entries[i]
		var payload []byte
		err := t.shards[i].eachGroup(ctx, func(key, states []byte) error {
			f.arena.Reset()
			v, place := f.entry(states)
			if place == nil || f.failure.message != nil {
				return nil
			}
			name, _ := value.KeyText(key)
			members := append(f.arena.Fields(2), value.Member{Key: "key", Value: value.View(name)}, value.Member{Key: "value", Value: v})
			payload = f.arena.Pack(payload[:0], f.arena.Object(members))
			return entries.Add(place, payload)
		})
		t.shards[i].empty()
		if err != nil {
			return err
		}
		return entries.Sort(ctx)
	})
	for i := range finishers {
		t.failure.note(finishers[i].failure.place, finishers[i].failure.message)
	}
	return err
}

// eachEntry gives visit the name and the value of each entry, which are valid during the call.
func (r *reader) eachEntry(handle value.Value, u *use, visit func(name string, v value.Value, size int) error) error {
	var arena value.Arena
	return r.eachPayload(r.ctx, r.handle(handle), u, func(payload []byte) error {
		arena.Reset()
		entry, _ := arena.Unpack(payload)
		members := arena.Members(entry)
		return visit(arena.Str(members[0].Value), members[1].Value, len(payload))
	})
}

// object returns the real object of the entries.
func (r *reader) object(handle value.Value, u *use) (value.Value, error) {
	const countEvery = 64 << 10
	h := &r.state.storeOf(r.handle(handle)).tables[u.table].held
	if h.array.Kind() == value.KindObject {
		return h.array, nil
	}
	var members []value.Member
	var uncounted int64
	err := r.eachEntry(handle, u, func(name string, v value.Value, size int) error {
		members = append(members, value.Member{Key: strings.Clone(name), Value: value.Keep(v)})
		uncounted += memoryOf(int64(size), 1)
		if uncounted >= countEvery {
			r.state.hold(uncounted, objectOfReduce)
			h.size, uncounted = h.size+uncounted, 0
		}
		return nil
	})
	if err != nil {
		return handle, err
	}
	h.array = value.Share(new(value.Arena).Object(slices.Clip(members)))
	return h.array, nil
}

// objectOp gives the real object of a reduction's entries.
func objectOp(u *use) node {
	object := func(r *reader, handle value.Value, _ []value.Value) (value.Value, error) { return r.object(handle, u) }
	return (&operation{name: "object", table: u, open: one(object)}).node()
}

// printEntriesOp prints that object, entry by entry if it can.
func printEntriesOp(u *use) node {
	each := func(r *reader, handle value.Value, _ []value.Value, _ sink) error {
		if t := r.state.storeOf(r.handle(handle)).tables[u.table]; r.out.SortsKeys() || !t.listed && t.length() == 0 {
			object, err := r.object(handle, u)
			if err != nil {
				return err
			}
			return r.out.Value(object)
		}
		if err := r.out.Open(); err != nil {
			return err
		}
		err := r.eachEntry(handle, u, func(name string, v value.Value, _ int) error {
			r.out.Member(name)
			return r.out.Value(v)
		})
		if err != nil {
			return err
		}
		return r.out.CloseObject()
	}
	return (&operation{name: "print object", table: u, open: many(each)}).node()
}
