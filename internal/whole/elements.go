package whole

import (
	"math"
	"slices"

	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// This file plans the ways to get at the elements of an array, and to collect them again.

// maxKept is the most elements that a reducer keeps. More are read from a list.
const maxKept = 1000

// moveToWorkers returns the array of the outputs of the first stages for each element of a, and
// the stages that cannot be moved.
func moveToWorkers(a array, stages []node) (array, []node) {
	moved := 0
	for a.inOrder() && !a.element().isHandle() && moved < len(stages) && movable(stages[moved]) {
		moved++
	}
	if moved == 0 {
		return a, stages
	}
	return array{flow: a.flow.branch(syntax.Chain(stages[:moved]...))}, stages[moved:]
}

// iterate plans n, which is .[], followed by rest.
func (p *planner) iterate(n node, rest []node, in array, s setting) (node, array) {
	if !in.isHandle() {
		return p.then(n, in, rest, s)
	}
	in, rest = moveToWorkers(in, rest)
	if len(rest) == 0 && s.demand > 0 && s.demand <= maxKept && in.grouping == nil {
		return eachPickedOp(in.least(s.demand, false), firstOf(s.demand), false), in.element()
	}
	if len(rest) == 1 && rest[0] == printStage && !in.element().isHandle() {
		return p.printEach(in.list()), array{}
	}
	p.replays++
	planned, out := p.then(eachOp(in.list(), s.copied), in.element(), rest, s)
	if l, ok := asLoop(planned); ok && len(rest) > 0 && rest[len(rest)-1] == printStage {
		return p.printLoopOp(l), out
	}
	return planned, out
}

// hasOneOutput reports whether n plainly gives one output or fails.
func hasOneOutput(n node) bool {
	switch signature(n) {
	case "map/1", "sort/0", "sort_by/1", "group_by/1", "unique/0", "unique_by/1", "reverse/0", "flatten/0":
		return true
	}
	return n.Op == syntax.Var || n.Op == syntax.Array
}

// collection plans the array of the outputs of a pipeline, followed by rest.
func (p *planner) collection(body, rest []node, in array, s setting) (node, array) {
	if len(body) > 1 && hasOneOutput(body[0]) { // [a | b] is a | [b]
		return p.pipeline(append([]node{body[0], collect(body[1:]...)}, rest...), in, s)
	}
	if in.isHandle() && len(body) > 0 && isEach(body[0]) {
		if mapped, left := moveToWorkers(in, body[1:]); len(left) == 0 && mapped == in {
			return p.pipeline(rest, in, s)
		} else if len(left) == 0 {
			return p.then(checkOp(mapped.flow, nil), mapped, rest, s)
		}
	}
	// If the elements may be many, they are the source of another array that is never made.
	sources, replays := len(p.plan.sources), p.replays
	elements, element := p.pipeline(body, in, setting{copied: true})
	if p.replays == replays {
		return p.then(collect(p.real(elements, element)), array{}, rest, s)
	}
	p.replays = replays
	if element.comesFrom(sources) {
		// Such a handle lasts only until its source is fed again, for the next element.
		elements, element = p.real(elements, element), array{}
	}
	return p.feed(sketch(collect(body...)), elements, element, rest, s)
}

// feed plans the array of the outputs of elements, which is planned, followed by rest.
func (p *planner) feed(name string, elements node, element array, rest []node, s setting) (node, array) {
	from := p.newSource(element)
	from.name = name
	return p.then(p.feedOp(from, elements), array{flow: from.top.elements}, rest, s)
}

// afresh plans stages, whose first needs its input in order, on an array that has been reordered.
func (p *planner) afresh(stages []node, in array, s setting) (node, array) {
	return p.feed("the reordered array", eachOp(in.list(), true), in.element(), stages, s)
}

// index plans n, which is an index or a slice, followed by rest.
func (p *planner) index(n node, rest []node, in array, s setting) (node, array) {
	target, key := n.Args[0], n.Args[1]
	switch {
	case target.Op != syntax.Identity: // the key comes first, and from the same input
		held := new(syntax.Symbol)
		found := withArgs(n, self(), variable(held))
		return p.respelled(scoped(syntax.Chain(bind(held, key), target, found), held), rest, in, s)
	case !in.isHandle():
		return p.then(withArgs(n, target, p.operand(key, in)), in, rest, s)
	case key.Op == syntax.Const && !isNumber(key) && key.Value.Kind() < value.KindArray: // fails alike on any array
		return p.then(syntax.Chain(syntax.Constant(value.ArrayOf(nil)), n), array{}, rest, s)
	}
	kind := p.kindOfKey(key)
	keep, fromEnd := reachOfKey(key)
	if in.grouping != nil {
		keep = 0
	}
	switch element := in.element(); {
	case kind == numberKey && keep > 0:
		return p.perhapsNull(pickOp(in.least(keep, fromEnd), key.Value, fromEnd), element, rest, s)
	case kind == numberKey:
		return p.perhapsNull(placeOp(in.list(), p.operand(key, in), true), element, rest, s)
	case kind == sliceKey && keep > 0:
		return p.pickSlice(n, in.least(keep, fromEnd), fromEnd, rest, element, s)
	case n.Optional:
	case kind == sliceKey:
		return p.slice(key, rest, in, s)
	case !element.isHandle():
		return p.then(placeOp(in.list(), p.operand(key, in), false), element, rest, s)
	}
	return p.onRealArray(n, rest, in, s)
}

// onRealArray plans n, which is of no known kind, followed by rest.
func (p *planner) onRealArray(n node, rest []node, in array, s setting) (node, array) {
	return p.then(p.hold(in, sketch(n)), array{}, append([]node{n}, rest...), s)
}

// perhapsNull plans rest after head, which gives an element, or null if there is none.
func (p *planner) perhapsNull(head node, element array, rest []node, s setting) (node, array) {
	if !element.isHandle() {
		return p.then(head, element, rest, s)
	}
	w := &ways{nodes: []node{self(), self()}, outs: []array{element, {}}}
	_, out := p.join(w, rest, s)
	return syntax.Chain(head, syntax.New(syntax.If, self(), w.nodes[0], w.nodes[1])), out
}

// A keyKind is what is known of all the outputs of an index's key.
type keyKind uint8

const (
	anyKey keyKind = iota
	numberKey
	sliceKey
)

func (p *planner) kindOfKey(key node) keyKind {
	switch {
	case key.Op == syntax.Var:
		return p.keyKinds[key.Symbol]
	case p.isNumber(key):
		return numberKey
	case key.Op == syntax.SliceKey, key.Op == syntax.Const && key.Value.Kind() == value.KindObject:
		return sliceKey
	}
	return anyKey
}

// isNumber reports whether n is a constant number.
func isNumber(n node) bool { return n.Op == syntax.Const && n.Value.Kind() == value.KindNumber }

// isNumber reports whether every output of n is plainly a number.
func (p *planner) isNumber(n node) bool {
	all := func(nodes []node) bool {
		return !slices.ContainsFunc(nodes, func(arg node) bool { return !p.isNumber(arg) })
	}
	switch n.Op {
	case syntax.Const:
		return isNumber(n)
	case syntax.Var:
		return p.keyKinds[n.Symbol] == numberKey
	case syntax.Pipe, syntax.If:
		return all(n.Args[1:])
	case syntax.Comma:
		return all(n.Args)
	case syntax.Negate:
		return true
	case syntax.Binary:
		left, right := p.isNumber(n.Args[0]), p.isNumber(n.Args[1])
		return slices.Contains([]string{"+", "-", "/", "%"}, n.Name) && (left || right) || n.Name == "*" && left && right
	}
	switch signature(n) {
	case "length/0", "floor/0", "ceil/0", "round/0", "trunc/0", "tonumber/0", "range/1", "range/2":
		return true
	case "range/3":
		return p.isNumber(n.Args[0]) && p.isNumber(n.Args[2])
	case "first/1", "last/1", "limit/2", "skip/2":
		return p.isNumber(n.Args[len(n.Args)-1])
	}
	return false
}

// reachOfKey returns how many elements, from the start or from the end, hold all that a constant
// key finds in an array of any length. That is 0 if there is no such number, or it is over maxKept.
func reachOfKey(key node) (keep int, fromEnd bool) {
	var arena value.Arena
	bound := func(name string, otherwise float64) float64 {
		switch v, present := arena.Get(key.Value, name); {
		case v.Kind() == value.KindNumber:
			return v.Float()
		case v.Kind() == value.KindNull && present:
			return otherwise
		}
		return math.NaN()
	}
	from, to := math.NaN(), math.NaN()
	switch {
	case key.Op != syntax.Const:
	case key.Value.Kind() == value.KindNumber:
		from = math.Trunc(key.Value.Float())
		to = from + 1
	case key.Value.Kind() == value.KindObject:
		from, to = bound("start", 0), bound("end", math.Inf(1))
	}
	switch {
	case from >= 0 && to >= 0 && to <= maxKept:
		return max(1, int(math.Ceil(to))), false
	case from < 0 && from >= -maxKept && (to < 0 || math.IsInf(to, 1) || key.Value.Kind() == value.KindNumber):
		return int(math.Ceil(-from)), true
	}
	return 0, false
}
