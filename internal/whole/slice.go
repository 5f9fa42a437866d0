package whole

import (
	"encoding/binary"

	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// A slice of an array that is in a table costs nothing to make. Its handle has the number of the store
// and the four numbers of a span, and serves only what reads a table's list.

func appendSliceHandle(dst []byte, st *store, s span) []byte {
	for _, n := range [...]int64{int64(st.number), s.first, s.count, s.before, s.after} {
		dst = binary.AppendUvarint(dst, uint64(n))
	}
	return dst
}

func spanOfSlice(handle []byte, t *table) span {
	var numbers [5]int64
	for i := range numbers {
		n, size := binary.Uvarint(handle)
		numbers[i], handle = int64(n), handle[size:]
	}
	return span{t, numbers[1], numbers[2], numbers[3], numbers[4]}
}

// sliceOp gives the handle of a slice of a table's array.
func sliceOp(u *use, key node) node {
	cut := func(r *reader, handle value.Value, args []value.Value) (value.Value, error) {
		s, err := r.span(handle, u)
		if err != nil {
			return handle, err
		}
		from, to, err := r.arena.Bounds(args[0], int(s.count))
		s = span{s.table, s.first + int64(from), int64(to - from), s.before + int64(from), s.after + s.count - int64(to)}
		return value.String(r.arena.Take(appendSliceHandle(r.arena.Buffer(), r.state.storeOf(r.handle(handle)), s))), err
	}
	return (&operation{name: "slice", table: u, open: one(cut)}).node(key)
}

// fewElements is how many are better made a real array, however long they are, than read from a table.
const fewElements = 16

// slice plans a slice that may be long, followed by rest.
func (p *planner) slice(key node, rest []node, in array, s setting) (node, array) {
	list := in.list()
	planned := sliceOp(list, p.operand(key, in))
	if list.kind != tableSlice {
		if list.slices == nil {
			list.slices = &use{request: request{kind: tableSlice}, flow: list.flow, table: list.table, sliced: list}
		}
		list = list.slices
	}
	if keep, _ := reachOfKey(key); keep > 0 && keep <= fewElements && !in.element().isHandle() {
		return p.then(pipe(planned, holdOp(list)), array{}, rest, s)
	}
	return p.then(planned, array{flow: in.flow, grouping: list}, rest, s)
}

// pickSlice plans n, which is a constant slice of the elements that u keeps, followed by rest.
func (p *planner) pickSlice(n node, u *use, fromEnd bool, rest []node, element array, s setting) (node, array) {
	key := n.Args[1].Value
	switch {
	case len(rest) > 0 && isEach(rest[0]):
		return p.then(eachPickedOp(u, key, fromEnd), element, rest[1:], s)
	case element.isHandle(), u.atTop() && u.keep > fewElements:
		return p.feed(sketch(n), eachPickedOp(u, key, fromEnd), element, rest, s)
	}
	return p.then(pickOp(u, key, fromEnd), element, rest, s)
}

// firstOf returns the key that stands for [:count].
func firstOf(count int) value.Value {
	return syntax.Constant(new(value.Arena).SliceKey(value.Value{}, value.Int(int64(count)))).Value
}

// spellHas returns has(key) on an array in terms of its length.
func spellHas(key node) node {
	call, operate := syntax.Builtin, syntax.Operator
	return syntax.Let(key, func(key node) node {
		whole := syntax.Chain(key, call("trunc"))
		inRange := syntax.New(syntax.And, operate(syntax.Binary, ">=", whole, number(0)), operate(syntax.Binary, "<", whole, call("length")))
		isNumber := operate(syntax.Binary, "==", syntax.Chain(key, call("type")), syntax.Text("number"))
		return syntax.New(syntax.If, isNumber, inRange, syntax.Chain(syntax.Constant(value.ArrayOf(nil)), call("has", key)))
	})
}

// spellGetpath returns getpath(path) as one index after another, or nil unless the path is a plain list of keys.
func spellGetpath(path node) node {
	var keys []node
	switch {
	case path.Op == syntax.Const && path.Value.Kind() == value.KindArray:
		for c := path.Value.Children(); c.Next(); {
			keys = append(keys, syntax.Constant(c.Value()))
		}
	case path.Op == syntax.Array && path.Args[0].Op == syntax.Comma:
		keys = path.Args[0].Args
	case path.Op == syntax.Array:
		keys = path.Args
	default:
		return nil
	}
	var vars []*syntax.Symbol
	var bindings, steps []node
	for _, key := range keys {
		if !hasOneValue(key) {
			return nil
		}
		if key.Op != syntax.Const {
			v := new(syntax.Symbol)
			vars, bindings, key = append(vars, v), append(bindings, bind(v, key)), variable(v)
		}
		steps = append(steps, index(key))
	}
	return scoped(syntax.Chain(append(bindings, steps...)...), vars...)
}
