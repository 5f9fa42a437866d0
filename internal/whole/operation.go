package whole

import (
	"math"
	"slices"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// An operation is a step of the remainder that reads the State. Its input is a handle, unless it says otherwise.
type operation struct {
	name string
	// wants is told what is wanted of the outputs, and returns what is wanted of the arguments. It may be nil.
	wants func(out *reach.Set) *reach.Set
	open  func(*reader) jq.Foreign

	handleOnly bool // it finds all that it needs in the handle, and so can run on any goroutine
	each       *use // if not nil, it gives each element of this table's array

	table *use    // if not nil, it reads the elements of this table's array
	feeds *source // if not nil, it gives the handle of this source
}

func (o *operation) String() string { return o.name }

// Wants implements reach.Operation.
func (o *operation) Wants(out *reach.Set) *reach.Set {
	if o.wants == nil {
		return reach.All()
	}
	return o.wants(out)
}

func (o *operation) node(args ...node) node {
	return &syntax.Node{Op: syntax.Foreign, Operation: o, Args: args}
}

// wanting returns the wants of an operation whose outputs hold u's elements, where part finds them.
func wanting(u *use, part func(out *reach.Set) *reach.Set) func(*reach.Set) *reach.Set {
	return func(out *reach.Set) *reach.Set {
		u.want(part(out))
		return reach.All()
	}
}

func itself(s *reach.Set) *reach.Set  { return s }
func allOf(*reach.Set) *reach.Set     { return reach.All() }
func itemsOf(s *reach.Set) *reach.Set { return s.Items() }

// one returns the open of an operation that has one output.
func one(f func(r *reader, handle value.Value, args []value.Value) (value.Value, error)) func(*reader) jq.Foreign {
	return func(r *reader) jq.Foreign {
		return jq.Foreign{One: func(handle value.Value, args []value.Value) (value.Value, error) { return f(r, handle, args) }}
	}
}

// many returns the open of an operation that has any number.
func many(f func(r *reader, handle value.Value, args []value.Value, emit sink) error) func(*reader) jq.Foreign {
	return func(r *reader) jq.Foreign {
		return jq.Foreign{Many: func(handle value.Value, args []value.Value, emit sink) error { return f(r, handle, args, emit) }}
	}
}

// checkOp raises the first error of f's filter, or if key is not nil of that key, and else passes the handle on.
func checkOp(f *flow, key *sortKey) node {
	u := f.use(request{kind: reduceFailure, key: key, keep: 1})
	return (&operation{name: "check", handleOnly: true, open: one(func(r *reader, handle value.Value, _ []value.Value) (value.Value, error) {
		state := stateIn(r.handle(handle), u)
		if len(state) == 0 {
			return handle, nil
		}
		_, _, err := unpack(r.arena, appendLeast(nil, state, 1)[0].payload)
		return handle, err
	})}).node()
}

func countOp(u *use) node {
	return (&operation{name: "length", handleOnly: true, open: one(func(r *reader, handle value.Value, _ []value.Value) (value.Value, error) {
		return value.Int(int64(countOf(stateIn(r.handle(handle), u)))), nil
	})}).node()
}

// lengthOp gives the number of a grouping's keys.
func lengthOp(u *use) node {
	return (&operation{name: "length", open: one(func(r *reader, handle value.Value, _ []value.Value) (value.Value, error) {
		if t := r.state.storeOf(r.handle(handle)).tables[u.table]; u.atTop() && !t.listed && !t.hasBeenEmptied() {
			return value.Int(t.length()), nil // with no need to sort them
		}
		s, err := r.span(handle, u)
		return value.Int(s.count), err
	})}).node()
}

func sumOp(u *use) node {
	return (&operation{name: "add", handleOnly: true, open: one(func(r *reader, handle value.Value, _ []value.Value) (value.Value, error) {
		state := stateIn(r.handle(handle), u)
		if len(state) > longState {
			size := memoryOf(int64(len(state)), 0)
			r.state.hold(size, "the sum of add")
			defer r.state.hold(-size, "")
		}
		return addUp(r.arena, state)
	})}).node()
}

// sumOfListOp gives what add does for a table's array.
func sumOfListOp(u *use) node {
	sum := func(r *reader, handle value.Value, _ []value.Value) (sum value.Value, _ error) {
		err := r.each(handle, u, func(v value.Value) (err error) {
			sum, err = r.arena.Extend(sum, v)
			return err
		})
		return sum, err
	}
	return (&operation{name: "add", table: u, wants: wanting(u, allOf), open: one(sum)}).node()
}

// picked returns, in the order of the array, the elements that u keeps.
func (r *reader) picked(dst []candidate, handle value.Value, u *use, fromEnd bool) []candidate {
	dst = appendLeast(dst, stateIn(r.handle(handle), u), u.keep)
	if fromEnd {
		slices.Reverse(dst)
	}
	return dst
}

// pickOp gives what a constant key finds among the elements that u keeps.
func pickOp(u *use, key value.Value, fromEnd bool) node {
	part := itself
	if key.Kind() == value.KindObject {
		part = itemsOf
	}
	return (&operation{name: "pick", handleOnly: true, wants: wanting(u, part), open: func(r *reader) jq.Foreign {
		var rows []candidate
		if key.Kind() == value.KindNumber {
			place := int(key.Float())
			return jq.Foreign{One: func(handle value.Value, _ []value.Value) (value.Value, error) {
				rows = r.picked(rows[:0], handle, u, fromEnd)
				i := place
				if i < 0 {
					i += len(rows)
				}
				if i < 0 || i >= len(rows) {
					return value.Value{}, nil
				}
				return r.unpackCandidate(rows[i].payload)
			}}
		}
		return jq.Foreign{One: func(handle value.Value, _ []value.Value) (value.Value, error) {
			rows = r.picked(rows[:0], handle, u, fromEnd)
			items := r.arena.Values(len(rows))
			err := r.eachPicked(rows, key, func(v value.Value) error {
				items = append(items, v)
				return nil
			})
			return r.arena.Array(items), err
		}}
	}}).node()
}

func (r *reader) eachPicked(rows []candidate, slice value.Value, emit sink) error {
	from, to, err := r.arena.Bounds(slice, len(rows))
	for i := from; i < to && err == nil; i++ {
		var v value.Value
		v, err = r.unpackCandidate(rows[i].payload)
		if err == nil {
			err = emit(v)
		}
	}
	return err
}

// eachPickedOp gives each element of what pickOp gives for a slice.
func eachPickedOp(u *use, slice value.Value, fromEnd bool) node {
	each := func(r *reader, handle value.Value, _ []value.Value, emit sink) error {
		return r.eachPicked(r.picked(nil, handle, u, fromEnd), slice, emit)
	}
	return (&operation{name: ".[]", handleOnly: true, wants: wanting(u, itself), open: many(each)}).node()
}

// eachOp gives each element of a table's array. It may lend them if what follows keeps only copies.
func eachOp(u *use, lend bool) node {
	each := func(r *reader, handle value.Value, _ []value.Value, emit sink) error {
		if !lend {
			return r.each(handle, u, emit)
		}
		return r.lending(emit, func(emit sink) error { return r.each(handle, u, emit) })
	}
	return (&operation{name: ".[]", each: u, table: u, wants: wanting(u, itself), open: many(each)}).node()
}

// placeOp gives what a key finds in a table's array. Unless isNumber, the key may be anything.
func placeOp(u *use, key node, isNumber bool) node {
	part := itself
	if !isNumber {
		part = allOf // an array as a key is searched for
	}
	find := func(r *reader, handle value.Value, args []value.Value) (value.Value, error) {
		s, err := r.span(handle, u)
		switch key := args[0]; {
		case err != nil || key.IsNaN():
			return value.Value{}, err
		case key.Kind() >= value.KindArray:
			all, err := r.hold(s)
			if err != nil {
				return all, err
			}
			return r.arena.Index(all, key)
		case key.Kind() != value.KindNumber:
			return r.arena.Index(r.arena.Array(nil), key)
		}
		i := math.Trunc(args[0].Float())
		if i < 0 {
			i += float64(s.count)
		}
		if i < 0 || i >= float64(s.count) {
			return value.Value{}, nil
		}
		return r.at(s, int64(i))
	}
	return (&operation{name: "place", table: u, wants: wanting(u, part), open: one(find)}).node(key)
}

// holdOp gives a table's array as a real one.
func holdOp(u *use) node {
	hold := func(r *reader, handle value.Value, _ []value.Value) (value.Value, error) {
		return r.realArray(handle, u)
	}
	return (&operation{name: "hold", table: u, wants: wanting(u, itemsOf), open: one(hold)}).node()
}

// rememberOp gives the output of made, which is what holdOp gives with real arrays for the handles in it.
func rememberOp(u *use, made node) node {
	remember := func(r *reader, handle value.Value, args []value.Value) (value.Value, error) {
		h := &r.state.storeOf(r.handle(handle)).tables[u.table].held
		h.deep = value.Share(value.Keep(args[0]))
		return h.deep, nil
	}
	return (&operation{name: "remember", wants: itself, open: one(remember)}).node(made)
}

// recallOp gives what rememberOp has given, or null.
func recallOp(u *use) node {
	return (&operation{name: "recall", open: one(func(r *reader, handle value.Value, _ []value.Value) (value.Value, error) {
		return r.state.storeOf(r.handle(handle)).tables[u.table].held.deep, nil
	})}).node()
}
