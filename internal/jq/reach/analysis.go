package reach

import (
	"fmt"
	"slices"

	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// Needs is what an expression can look at.
type Needs struct {
	Input  *Set // of its input; under -s, Input.Items() is what it needs of each record
	Inputs *Set // of each record that it takes with input or inputs

	vars   map[*syntax.Symbol]*Set
	looked map[fmt.Stringer]*Set
	lost   bool // the analysis gave up
}

// Var returns what is needed of a variable that is bound outside the expression.
func (n Needs) Var(s *syntax.Symbol) *Set {
	if n.lost {
		return everything
	}
	return n.vars[s]
}

// Looked returns what is needed of the outputs of the nodes of kind [syntax.Lookup] that have this Operation.
func (n Needs) Looked(operation fmt.Stringer) *Set {
	if n.lost {
		return everything
	}
	return n.looked[operation]
}

// Of returns what an expression needs in order to give the part of each output that wanted asks
// for, and as many outputs, with the same errors. It may be any part of a program that is not
// inside a path expression. A filter parameter that is bound outside it is taken to need all of
// its input; what the filter itself needs of variables and inputs is the caller's to add.
func Of(n *syntax.Node, wanted *Set) Needs {
	a := &analysis{vars: map[*syntax.Symbol]*Set{}}
	input := a.need(n, wanted, setting{})
	if a.steps > maxSteps {
		return Needs{Input: everything, Inputs: everything, lost: true}
	}
	return Needs{Input: input, Inputs: a.inputs, vars: a.vars, looked: a.looked}
}

// maxSteps bounds the analysis, which looks at a function anew for each call.
const maxSteps = 20_000

// An analysis runs backwards, from what is wanted of an expression's outputs to what it needs of
// its input. It therefore meets every use of a variable before the Store that fills it.
type analysis struct {
	vars   map[*syntax.Symbol]*Set
	looked map[fmt.Stringer]*Set
	inputs *Set
	steps  int
}

// A setting is what the analysis must know of an expression's surroundings.
type setting struct {
	calls *binding
	// paths says that this is a path expression. Its errors quote any value that flows through it.
	paths bool
}

// operand returns the setting of a subexpression that gives values even in a path expression.
func (s setting) operand() setting { return setting{calls: s.calls} }

// need returns what n needs of its input, if out is wanted of its outputs.
func (a *analysis) need(n *syntax.Node, out *Set, s setting) *Set {
	a.steps++
	if a.steps > maxSteps {
		return everything
	}
	if s.paths {
		out = everything
	}
	args := n.Args
	switch n.Op {
	case syntax.Identity:
		return out
	case syntax.Const, syntax.Break:
		return nil
	case syntax.Var:
		a.vars[n.Symbol] = Union(a.vars[n.Symbol], out)
		return nil
	case syntax.Call:
		if n.Symbol == nil {
			return a.builtin(n, out, s)
		}
		return a.call(n, out, s)
	case syntax.Pipe:
		return a.need(args[0], a.need(args[1], out, s), s)
	case syntax.Comma, syntax.FirstPattern, syntax.Label, syntax.Define:
		return a.needEach(args, out, s)
	case syntax.Index:
		return Union(a.need(args[0], indexed(args[1], out), s), a.whole(args[1:], s))
	case syntax.Iterate:
		return a.need(args[0], children(out), s)
	case syntax.Binary:
		return a.binary(n, s)
	case syntax.And, syntax.Or:
		return a.needEach(args, surface, s.operand())
	case syntax.Alternative:
		return a.needEach(args, Union(out, surface), s)
	case syntax.SliceKey, syntax.Negate, syntax.Interpolate:
		return a.whole(args, s)
	case syntax.If:
		return Union(a.needEach(args[1:], out, s), a.need(args[0], surface, s.operand()))
	case syntax.Try:
		a.needEach(args[1:], out, s) // the handler's input is an error, which is always whole
		return a.need(args[0], out, s)
	case syntax.Array:
		return a.need(args[0], out.Items(), s.operand())
	case syntax.Object:
		return a.object(n, out, s)
	case syntax.Assign:
		return a.assign(n, out, s)
	case syntax.Scope:
		return a.scope(n, out, s)
	case syntax.Store:
		return Union(out, a.need(args[0], a.vars[n.Symbol], s.operand()))
	case syntax.Lookup:
		if a.looked == nil {
			a.looked = map[fmt.Stringer]*Set{}
		}
		if n.Name != "has" && n.Name != "check" { // which give nothing of a record
			a.looked[n.Operation] = Union(a.looked[n.Operation], out)
		}
		return a.whole(args, s)
	case syntax.Foreign:
		return a.foreign(n, out, s)
	case syntax.Reduce:
		return a.fold(n, out, s)
	case syntax.Foreach:
		return a.fold(n, a.need(args[3], out, s), s)
	}
	return a.unknown(n, s)
}

// needEach is need for several expressions on one input.
func (a *analysis) needEach(nodes []*syntax.Node, out *Set, s setting) *Set {
	var needs []*Set
	for _, n := range slices.Backward(nodes) {
		needs = append(needs, a.need(n, out, s))
	}
	return Union(needs...)
}

// whole is need for operands whose values are used in full, or may be quoted by an error.
func (a *analysis) whole(nodes []*syntax.Node, s setting) *Set {
	return a.needEach(nodes, everything, s.operand())
}

// unknown assumes the worst of n: that it reads all of its input and takes path expressions.
func (a *analysis) unknown(n *syntax.Node, s setting) *Set {
	a.needEach(n.Args, everything, setting{calls: s.calls, paths: true})
	return everything
}

// text returns the string that n is, if it is a constant one.
func text(n *syntax.Node) (string, bool) {
	if n.Op != syntax.Const || n.Value.Kind() != value.KindString {
		return "", false
	}
	return string(n.Value.AppendText(nil)), true
}

// indexed returns what is needed of a value, if out is wanted of what key finds in it.
func indexed(key *syntax.Node, out *Set) *Set {
	name, isText := text(key)
	switch {
	case isText:
		return Member(name, out)
	case key.Op == syntax.Const && key.Value.Kind() == value.KindNumber:
		return Elements(out)
	case key.Op == syntax.SliceKey || key.Op == syntax.Const && key.Value.Kind() == value.KindObject:
		return Elements(out.Items())
	}
	return Union(members(out), Elements(everything)) // an array as a key is searched for
}

func (a *analysis) binary(n *syntax.Node, s setting) *Set {
	isScalar := func(n *syntax.Node) bool { return n.Op == syntax.Const && n.Value.Kind() < value.KindArray }
	switch n.Name {
	case "==", "!=", "<", "<=", ">", ">=":
		if slices.ContainsFunc(n.Args, isScalar) {
			return a.needEach(n.Args, surface, s.operand())
		}
	}
	return a.whole(n.Args, s)
}

func (a *analysis) object(n *syntax.Node, out *Set, s setting) *Set {
	var needs []*Set
	for i := len(n.Args) - 2; i >= 0; i -= 2 {
		name, fixed := text(n.Args[i])
		wanted := out.Field(name)
		if !fixed {
			wanted = out.AnyField()
		}
		needs = append(needs, a.need(n.Args[i+1], wanted, s.operand()), a.whole(n.Args[i:i+1], s))
	}
	return Union(needs...)
}

// scope gives each call of a function variables of its own.
func (a *analysis) scope(n *syntax.Node, out *Set, s setting) *Set {
	outer := make([]*Set, len(n.Vars))
	for i, v := range n.Vars {
		outer[i], a.vars[v] = a.vars[v], nil
	}
	in := a.need(n.Args[0], out, s)
	for i, v := range n.Vars {
		a.vars[v] = outer[i]
	}
	return in
}

// fold is reduce and foreach. What the update needs of the state is also wanted of the update
// before it, so that grows until it settles.
func (a *analysis) fold(n *syntax.Node, state *Set, s setting) *Set {
	const maxRounds = 4
	for round := 1; ; round++ {
		before := a.need(n.Args[2], state, s)
		if state.covers(before) {
			break
		}
		state = Union(state, before)
		if round == maxRounds {
			state = everything
		}
	}
	return Union(a.need(n.Args[1], state, s), a.need(n.Args[0], nil, s))
}

// A binding is the innermost of a chain that holds the calls being looked at: a recursive
// function, or a parameter with its argument.
type binding struct {
	outer    *binding
	symbol   *syntax.Symbol
	argument *syntax.Node
	caller   *binding // the chain in which argument stands
}

func (b *binding) find(s *syntax.Symbol) *binding {
	for b != nil && b.symbol != s {
		b = b.outer
	}
	return b
}

func (a *analysis) call(n *syntax.Node, out *Set, s setting) *Set {
	f, bound := n.Symbol, s.calls.find(n.Symbol)
	switch {
	case f.Body == nil && bound != nil && bound.argument != nil:
		return a.need(bound.argument, out, setting{calls: bound.caller, paths: s.paths})
	case f.Body == nil:
		return everything
	case f.Recursive:
		if bound == nil {
			a.recursion(f, s)
		}
		return a.unknown(n, s)
	case f.ByValue:
		return a.scope(bindValues(n), out, s)
	}
	inner := s
	for i, param := range f.Params {
		inner.calls = &binding{outer: inner.calls, symbol: param, argument: n.Args[i], caller: s.calls}
	}
	return a.need(f.Body, out, inner)
}

// recursion notes the variables and inputs that a recursive function reads. Its arguments are
// looked at where it is called.
func (a *analysis) recursion(f *syntax.Symbol, s setting) {
	calls := &binding{outer: s.calls, symbol: f}
	for _, param := range f.Params {
		calls = &binding{outer: calls, symbol: param}
	}
	a.need(f.Body, everything, setting{calls: calls, paths: true})
}

// bindValues spells out a call whose parameters are variables.
func bindValues(call *syntax.Node) *syntax.Node {
	var stages []*syntax.Node
	for i, param := range call.Symbol.Params {
		stages = append(stages, &syntax.Node{Op: syntax.Store, Symbol: param, Args: call.Args[i : i+1]})
	}
	body := syntax.Chain(append(stages, call.Symbol.Body)...)
	return &syntax.Node{Op: syntax.Scope, Vars: call.Symbol.Params, Args: []*syntax.Node{body}}
}
