package whole

import (
	"cmp"
	"slices"

	"github.com/weir-streams/weir/internal/jq/syntax"
)

// This file follows handles through the forms of the language. Each method is given what the input
// of an expression is. It returns the expression for the remainder, and what its outputs are.

// A setting is what the planner must know of an expression's surroundings.
type setting struct {
	// copied says that nothing keeps an output past the call that it is given to, except as a copy.
	copied bool
	// demand, if not 0, is the most outputs that will be asked for.
	demand int
}

// printStage is the last stage of every program.
var printStage = syntax.New(syntax.Foreign)

// operand plans an expression whose outputs must be real values.
func (p *planner) operand(n node, in array) node {
	return p.real(p.pipeline(stagesOf(n), in, setting{}))
}

// condition plans an expression whose outputs count only as true or false, which a handle does rightly.
func (p *planner) condition(n node, in array) node {
	planned, _ := p.pipeline(stagesOf(n), in, setting{})
	return planned
}

// real returns n, whose outputs are out, with real arrays in place of handles.
func (p *planner) real(n node, out array) node {
	if !out.isHandle() {
		return n
	}
	return pipe(n, p.hold(out, asValue))
}

// asValue is the step for which an array is held, when no other can be named.
const asValue = "an array that is used as a value"

// hold returns what makes the real array of a handle, for the sake of a step.
func (p *planner) hold(a array, step string) node {
	if a.object != nil {
		return p.holdMembers(a.object, step)
	}
	list := a.list()
	if table := cmp.Or(list.sliced, list); table.heldBy == "" {
		table.heldBy = step
	}
	element := a.element()
	if !element.isHandle() {
		return holdOp(list)
	}
	made := syntax.Chain(holdOp(list), collect(each(), p.hold(element, step)))
	if list.atTop() { // a loop may ask for it again and again
		return syntax.New(syntax.Alternative, recallOp(list), rememberOp(list, made))
	}
	return made
}

func pipe(left, right node) node {
	switch {
	case left.Op == syntax.Identity:
		return right
	case right.Op == syntax.Identity:
		return left
	}
	return syntax.Chain(left, right)
}

// then returns head, which is planned and whose outputs are out, followed by the plan of rest.
func (p *planner) then(head node, out array, rest []node, s setting) (node, array) {
	tail, out := p.pipeline(rest, out, s)
	return pipe(head, tail), out
}

// respelled plans n, which means the same as the stage that it replaces, followed by rest.
func (p *planner) respelled(n node, rest []node, in array, s setting) (node, array) {
	return p.pipeline(append(stagesOf(n), rest...), in, s)
}

// usesHandle reports whether n reads a variable that holds a handle.
func (p *planner) usesHandle(n node) bool {
	return contains(n, func(part node) bool { return part.Op == syntax.Var && p.arrays[part.Symbol].isHandle() })
}

func (p *planner) pipeline(stages []node, in array, s setting) (node, array) {
	if len(stages) == 0 || p.exhausted() {
		return self(), in
	}
	n, rest := stages[0], stages[1:]
	own := s // of the parts of n whose outputs are n's
	if len(rest) > 0 {
		own.demand = 0
	}
	switch {
	case n == printStage:
		return p.print(in), array{}
	case in.object != nil:
		return p.onObject(n, rest, in, s)
	case n.Op == syntax.Store:
		source, stored := p.pipeline(stagesOf(n.Args[0]), in, setting{copied: s.copied})
		p.arrays[n.Symbol], p.keyKinds[n.Symbol] = stored, p.kindOfKey(n.Args[0])
		return p.then(withArgs(n, source), in, rest, s)
	case n.Op == syntax.Var:
		return p.then(n, p.arrays[n.Symbol], rest, s)
	case !p.usesHandle(n) && (!in.isHandle() || n.Invariant != nil || ignoresInput(n)):
		return p.then(n, array{}, rest, s)
	}
	switch n.Op {
	case syntax.Scope, syntax.Define: // no symbol is declared twice, so rest may come inside
		p.checkFunction(n)
		body, out := p.respelled(n.Args[0], rest, in, s)
		return withArgs(n, body), out
	case syntax.Label:
		body, out := p.pipeline(stagesOf(n.Args[0]), in, own)
		return p.then(withArgs(n, body), out, rest, s)
	case syntax.Comma:
		ways := p.ways(n.Args, in, own)
		planned, out := p.join(ways, rest, s)
		return pipe(withArgs(n, ways.nodes...), planned), out
	case syntax.If:
		test, ways := p.condition(n.Args[0], in), p.ways(n.Args[1:], in, own)
		planned, out := p.join(ways, rest, s)
		return pipe(withArgs(n, test, ways.nodes[0], ways.nodes[1]), planned), out
	case syntax.Try:
		body, out := p.pipeline(stagesOf(n.Args[0]), in, own)
		if len(n.Args) == 1 {
			return p.then(withArgs(n, body), out, rest, s)
		}
		return p.then(withArgs(n, p.real(body, out), p.operand(n.Args[1], array{})), array{}, rest, s)
	case syntax.Alternative:
		return p.alternative(n, rest, in, s)
	case syntax.Array:
		return p.collection(stagesOf(n.Args[0]), rest, in, s)
	case syntax.Object:
		planned, out := p.construct(n, in)
		return p.then(planned, out, rest, s)
	case syntax.Iterate:
		return p.iterate(n, rest, in, s)
	case syntax.Index:
		return p.index(n, rest, in, s)
	case syntax.Call:
		return p.call(n, rest, in, s)
	case syntax.Reduce:
		if planned, out := p.reduce(n, rest, in, s); planned != nil {
			return planned, out
		}
	case syntax.FirstPattern:
		return p.then(p.opaque(n), in, rest, s)
	}
	return p.then(p.computation(n, in), array{}, rest, s)
}

// computation plans the forms whose outputs are never handles.
func (p *planner) computation(n node, in array) node {
	args := slices.Clone(n.Args)
	switch n.Op {
	case syntax.And, syntax.Or:
		return withArgs(n, p.condition(args[0], in), p.condition(args[1], in))
	case syntax.Binary, syntax.Negate, syntax.SliceKey, syntax.Interpolate, syntax.Lookup:
		return p.withOperands(n, in)
	case syntax.Reduce, syntax.Foreach:
		args[0], args[1] = p.condition(args[0], in), p.operand(args[1], in)
		for i := 2; i < len(args); i++ {
			args[i] = p.operand(args[i], array{})
		}
		return withArgs(n, args...)
	}
	if in.isHandle() {
		return syntax.Chain(p.hold(in, sketch(n)), p.computation(n, array{}))
	}
	if n.Op == syntax.Assign {
		return withArgs(n, p.opaque(args[0]), p.operand(args[1], in))
	}
	return p.opaque(n)
}

// withOperands plans n, which does not look at its input, and gives it to each of its arguments.
func (p *planner) withOperands(n node, in array) node {
	args := make([]node, len(n.Args))
	for i, arg := range n.Args {
		args[i] = p.operand(arg, in)
	}
	return withArgs(n, args...)
}

// opaque returns n, which is not followed, with real arrays in place of the variables that hold handles.
func (p *planner) opaque(n node) node {
	if n.Op == syntax.Var && p.arrays[n.Symbol].isHandle() {
		return syntax.Chain(n, p.hold(p.arrays[n.Symbol], sketch(n)))
	}
	if !p.usesHandle(n) {
		return n
	}
	if n.Op == syntax.Call && n.Symbol != nil && n.Symbol.ByValue {
		// Its arguments must stay variables.
		var stages []node
		var vars []*syntax.Symbol
		args := make([]node, len(n.Args))
		for i, arg := range n.Args {
			v := new(syntax.Symbol)
			stages, vars, args[i] = append(stages, bind(v, p.opaque(arg))), append(vars, v), variable(v)
		}
		return scoped(syntax.Chain(append(stages, withArgs(n, args...))...), vars...)
	}
	args := make([]node, len(n.Args))
	for i, arg := range n.Args {
		args[i] = p.opaque(arg)
	}
	p.checkFunction(n)
	return withArgs(n, args...)
}

// checkFunction gives up if n defines a recursive function that reads a handle from a variable.
func (p *planner) checkFunction(n node) {
	if n.Op == syntax.Define && p.usesHandle(n.Symbol.Body) {
		p.giveUp()
	}
}

// ways are the planned branches of an expression, and what the outputs of each are.
type ways struct {
	nodes []node
	outs  []array
}

func (p *planner) ways(branches []node, in array, s setting) *ways {
	w := &ways{nodes: make([]node, len(branches)), outs: make([]array, len(branches))}
	for i, branch := range branches {
		w.nodes[i], w.outs[i] = p.pipeline(stagesOf(branch), in, s)
	}
	return w
}

// agree returns what the outputs of all ways are, if that is the same.
func (w *ways) agree() (out array, ok bool) {
	var outs []array
	for i, n := range w.nodes {
		if name := signature(n); name != "empty/0" && name != "error/1" {
			outs = append(outs, w.outs[i])
		}
	}
	outs = slices.Compact(outs)
	if len(outs) == 1 {
		return outs[0], true
	}
	return array{}, len(outs) == 0
}

// join plans rest after some ways, and returns what must follow them. If their outputs differ in
// what they are, each way gets a plan of rest for itself.
func (p *planner) join(w *ways, rest []node, s setting) (node, array) {
	if out, ok := w.agree(); ok {
		return p.pipeline(rest, out, s)
	}
	for i := range w.nodes {
		w.nodes[i], w.outs[i] = p.then(w.nodes[i], w.outs[i], rest, s)
	}
	if out, ok := w.agree(); ok {
		return self(), out
	}
	for i := range w.nodes {
		w.nodes[i] = p.real(w.nodes[i], w.outs[i])
	}
	return self(), array{}
}

// alternative plans left // right. A handle is true, so only the lack of one leads to right.
func (p *planner) alternative(n node, rest []node, in array, s setting) (node, array) {
	w := p.ways(n.Args, in, setting{})
	out, ok := w.agree()
	if !ok {
		w.nodes[0], w.nodes[1] = p.real(w.nodes[0], w.outs[0]), p.real(w.nodes[1], w.outs[1])
	}
	return p.then(withArgs(n, w.nodes...), out, rest, s)
}

// print plans the printing of a result. An array is printed piece by piece.
func (p *planner) print(result array) node {
	if !result.isHandle() {
		return self()
	}
	if result.object != nil {
		return p.printObject(result.object)
	}
	elements := p.printEach(result.list())
	if element := result.element(); element.isHandle() {
		elements = syntax.Chain(eachOp(result.list(), true), p.print(element))
	}
	return syntax.New(syntax.Comma, openOp(), elements, closeOp())
}
