package whole

import (
	"math"
	"slices"

	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// call plans a call of a builtin or a recursive function, followed by rest.
func (p *planner) call(n node, rest []node, in array, s setting) (node, array) {
	if spelling := spellOut(n, in); spelling != nil {
		return p.respelled(spelling, rest, in, s)
	}
	args := n.Args
	switch signature(n) {
	case "select/1":
		return p.then(withArgs(n, p.condition(args[0], in)), in, rest, s)
	case "debug/1":
		return p.then(p.withOperands(n, in), in, rest, s)
	case "isempty/1":
		outputs, _ := p.pipeline(stagesOf(args[0]), in, setting{demand: 1})
		return p.then(withArgs(n, outputs), array{}, rest, s)
	case "first/1":
		outputs, out := p.pipeline(stagesOf(args[0]), in, setting{demand: 1})
		return p.then(withArgs(n, outputs), out, rest, s)
	case "limit/2", "skip/2":
		own := setting{copied: s.copied}
		if count := p.fold(args[0]); n.Name == "limit" && count.Op == syntax.Const && isNumber(count) && count.Value.Float() <= maxKept {
			own.demand = int(max(1, math.Ceil(count.Value.Float())))
		}
		count := p.operand(args[0], in)
		outputs, out := p.pipeline(stagesOf(args[1]), in, own)
		return p.then(withArgs(n, count, outputs), out, rest, s)
	case "add/1":
		if planned := p.addOutputs(stagesOf(args[0]), in); planned != nil {
			return p.then(planned, array{}, rest, s)
		}
		return p.then(p.withOperands(n, in), array{}, rest, s)
	case "range/1", "range/2", "range/3", "error/1", "pow/2", "last/1", "nth/2", "IN/2":
		return p.then(p.withOperands(n, in), array{}, rest, s)
	case "INDEX/2":
		return p.then(withArgs(n, p.operand(args[0], in), p.operand(args[1], array{})), array{}, rest, s)
	}
	switch name := signature(n); {
	case in.isHandle():
		return p.callOnHandle(n, rest, in, s)
	case name == "", name == "path/1", name == "del/1", name == "pick/1": // these may take paths
		return p.then(p.opaque(n), in, rest, s)
	}
	return p.then(p.withOperands(n, in), in, rest, s)
}

// spellOut returns a builtin in terms of those that the planner knows, or nil.
func spellOut(n node, in array) node {
	call, args := syntax.Builtin, n.Args
	switch signature(n) {
	case "any/2":
		return syntax.Chain(call("isempty", syntax.Chain(args[0], args[1], call("select", self()))), call("not"))
	case "all/2":
		return call("isempty", syntax.Chain(args[0], args[1], call("select", call("not"))))
	case "last/1":
		if stages := stagesOf(args[0]); in.isHandle() && len(stages) > 0 && isEach(stages[0]) {
			last := syntax.Constant(new(value.Arena).SliceKey(value.Int(-1), value.Value{}))
			return syntax.Chain(collect(args[0]), index(last), each())
		}
	}
	if !in.isHandle() {
		return nil
	}
	switch signature(n) {
	case "map/1":
		return collect(each(), args[0])
	case "map_values/1":
		return collect(each(), call("first", args[0]))
	case "flatten/0", "flatten/1":
		return spellFlatten(n, in.element())
	case "first/0":
		return index(number(0))
	case "last/0":
		return index(number(-1))
	case "nth/1":
		return index(args[0])
	case "has/1":
		return spellHas(args[0])
	case "getpath/1":
		return spellGetpath(args[0])
	case "any/0", "all/0":
		return call(n.Name, each(), self())
	case "any/1", "all/1", "INDEX/1":
		return call(n.Name, each(), args[0])
	case "type/0":
		return syntax.Text("array")
	case "not/0":
		return syntax.Constant(value.Bool(false))
	case "values/0", "arrays/0", "iterables/0":
		return self()
	case "nulls/0", "booleans/0", "numbers/0", "strings/0", "objects/0", "scalars/0":
		return call("empty")
	}
	return nil
}

// spellFlatten returns flatten as a step for each element, or nil.
func spellFlatten(n node, element array) node {
	depth := math.Inf(1)
	if len(n.Args) > 0 {
		if n.Args[0].Op != syntax.Const || !isNumber(n.Args[0]) {
			return nil
		}
		depth = n.Args[0].Value.Float()
	}
	switch {
	case element.flow != nil && len(n.Args) == 0:
		return collect(each(), n, each())
	case element.flow != nil && depth >= 1 && depth == math.Trunc(depth):
		return collect(each(), withArgs(n, syntax.Constant(value.Float(depth-1))), each())
	case depth >= 0:
		return collect(each(), collect(self()), n, each())
	}
	return nil
}

// callOnHandle plans the reducers and the reorderings, and whatever else looks at the array.
func (p *planner) callOnHandle(n node, rest []node, in array, s setting) (node, array) {
	stages := append([]node{n}, rest...)
	switch signature(n) {
	case "length/0":
		if in.grouping != nil {
			return p.then(lengthOp(in.grouping), array{}, rest, s)
		}
		return p.then(countOp(in.flow.use(request{kind: reduceCount})), array{}, rest, s)
	case "reverse/0":
		if in.grouping != nil {
			return p.afresh(stages, in, s)
		}
		in.reversed = !in.reversed
		return p.pipeline(rest, in, s)
	case "add/0":
		return p.add(n, rest, in, s)
	case "sort/0", "unique/0", "min/0", "max/0":
		return p.reorder(n, self(), rest, in, s)
	case "sort_by/1", "unique_by/1", "group_by/1", "min_by/1", "max_by/1":
		return p.reorder(n, n.Args[0], rest, in, s)
	}
	return p.onRealArray(n, rest, in, s)
}

// add plans n, which is add, followed by rest.
func (p *planner) add(n node, rest []node, in array, s setting) (node, array) {
	switch {
	case in.element().object != nil:
		return p.onRealArray(n, rest, in, s)
	case in.element().isHandle(): // the groups, one after another
		return p.concatenate(rest, in, s)
	case !in.inOrder():
		return p.afresh(append([]node{n}, rest...), in, s)
	case len(rest) > 0 && takesOnlyArrays(rest[0]):
		return p.addArrays(rest, in, s)
	}
	return p.then(sumOp(in.flow.use(request{kind: reduceSum})), array{}, rest, s)
}

func takesOnlyArrays(n node) bool {
	return slices.Contains([]string{"sort/0", "unique/0", "min/0", "max/0", "sort_by/1", "unique_by/1", "group_by/1", "min_by/1", "max_by/1"}, signature(n))
}

// addArrays plans add where the sum must be an array, as in map(keys) | add | unique. That is then
// the elements of the elements. Any other sum leads to an error, for whose words they are spooled.
func (p *planner) addArrays(rest []node, in array, s setting) (node, array) {
	call := syntax.Builtin
	some := call("any", each(), syntax.Operator(syntax.Binary, "==", call("type"), syntax.Text("array")))
	noOther := call("isempty", syntax.Chain(each(), call("values"), call("select", syntax.Operator(syntax.Binary, "!=", call("type"), syntax.Text("array")))))
	test := p.condition(syntax.New(syntax.And, some, noOther), in)
	w := p.ways([]node{collect(each(), call("arrays"), each())}, in, s)
	w.nodes, w.outs = append(w.nodes, sumOfListOp(in.list())), append(w.outs, array{})
	planned, out := p.join(w, rest, s)
	return pipe(syntax.New(syntax.If, test, w.nodes[0], w.nodes[1]), planned), out
}

// concatenate plans add on an array of arrays, which gives null if there are none.
func (p *planner) concatenate(rest []node, in array, s setting) (node, array) {
	isEmpty := syntax.Operator(syntax.Binary, "==", syntax.Builtin("length"), number(0))
	return p.respelled(syntax.New(syntax.If, isEmpty, null(), collect(each(), each())), rest, in, s)
}

// addOutputs plans add(f), if f can run on the workers, and else returns nil.
func (p *planner) addOutputs(stages []node, in array) node {
	if !in.inOrder() || in.element().isHandle() || len(stages) == 0 || !isEach(stages[0]) || !movable(syntax.Chain(stages...)) {
		return nil
	}
	addends, _ := moveToWorkers(in, stages[1:])
	return sumOp(addends.flow.use(request{kind: reduceSum}))
}

// reorder plans n, which is a builtin that compares the elements by a key, followed by rest.
func (p *planner) reorder(n, written node, rest []node, in array, s setting) (node, array) {
	if !movable(written) {
		return p.respelled(withKeysBeside(n, written), rest, in, s)
	}
	if !in.inOrder() {
		return p.afresh(append([]node{n}, rest...), in, s)
	}
	isMin, isMax := n.Name == "min" || n.Name == "min_by", n.Name == "max" || n.Name == "max_by"
	key := p.sortKey(in.flow, written, isMin || isMax)
	check := self()
	if written.Op != syntax.Identity {
		check = checkOp(in.flow, key)
	}
	in.key = key
	switch {
	case isMin, isMax:
		return p.perhapsNull(pipe(check, pickOp(in.least(1, isMax), value.Int(0), false)), in.element(), rest, s)
	case n.Name == "group_by":
		in.grouping = in.flow.use(request{kind: tableGroups, key: key})
	case n.Name == "unique" || n.Name == "unique_by":
		in.grouping = in.flow.use(request{kind: tableDistinct, key: key})
	}
	return p.then(check, in, rest, s)
}

// withKeysBeside spells n, whose key cannot be moved, as steps that first put each element's key beside it.
func withKeysBeside(n, key node) node {
	paired := collect(each(), syntax.New(syntax.Object, syntax.Text("key"), collect(key), syntax.Text("element"), self()))
	unpair := index(syntax.Text("element"))
	switch n.Name {
	case "group_by":
		unpair = collect(each(), collect(each(), unpair))
	case "sort_by", "unique_by":
		unpair = collect(each(), unpair)
	}
	return syntax.Chain(paired, withArgs(n, index(syntax.Text("key"))), unpair)
}
