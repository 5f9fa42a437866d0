package jq

import (
	"slices"

	"github.com/weir-streams/weir/internal/jq/syntax"
)

// traits are what can be told of an expression without its surroundings. Each errs on the safe side.
type traits struct {
	free          []*syntax.Symbol // variables, labels and parameters that it uses and does not declare
	timeSensitive bool             // see isTimeSensitive
	usesInput     bool
	givesInputTo  []*syntax.Symbol // parameters that it calls on its input, which usesInput leaves out
	passesInput   bool             // it is a binder: each output is its input
	several       bool             // it may have more than one output
}

// A traitFinder works out traits, once for each node.
type traitFinder struct {
	known      map[*syntax.Node]traits
	expansions map[*syntax.Node]*syntax.Node
	entered    map[*syntax.Symbol]bool // functions whose traits are being worked out
}

func newTraitFinder() traitFinder {
	return traitFinder{map[*syntax.Node]traits{}, map[*syntax.Node]*syntax.Node{}, map[*syntax.Symbol]bool{}}
}

func (f *traitFinder) of(n *syntax.Node) traits {
	t, ok := f.known[n]
	if !ok {
		t = f.find(n)
		t.timeSensitive = t.timeSensitive || isTimeSensitive(n)
		f.known[n] = t
	}
	return t
}

// include adds a part that gets some other input than the whole does.
func (t *traits) include(part traits) {
	t.free = union(t.free, part.free)
	t.timeSensitive = t.timeSensitive || part.timeSensitive
	t.several = t.several || part.several
}

// includeOnInput adds a part that gets the same input as the whole.
func (t *traits) includeOnInput(part traits) {
	t.include(part)
	t.usesInput = t.usesInput || part.usesInput
	t.givesInputTo = union(t.givesInputTo, part.givesInputTo)
}

func (t *traits) declare(symbols ...*syntax.Symbol) {
	declared := func(s *syntax.Symbol) bool { return slices.Contains(symbols, s) }
	t.free = slices.DeleteFunc(slices.Clone(t.free), declared)
	t.givesInputTo = slices.DeleteFunc(slices.Clone(t.givesInputTo), declared)
}

func union(a, b []*syntax.Symbol) []*syntax.Symbol {
	a = slices.Clip(a)
	for _, s := range b {
		if !slices.Contains(a, s) {
			a = append(a, s)
		}
	}
	return a
}

// combined returns the traits of n's arguments together, of which the first onInput get n's input.
func (f *traitFinder) combined(n *syntax.Node, onInput int) (t traits) {
	for i, arg := range n.Args {
		if i < onInput {
			t.includeOnInput(f.of(arg))
		} else {
			t.include(f.of(arg))
		}
	}
	return t
}

func (f *traitFinder) find(n *syntax.Node) traits {
	t := f.combined(n, len(n.Args))
	switch n.Op {
	case syntax.Const, syntax.Index, syntax.SliceKey, syntax.Binary, syntax.And, syntax.Or, syntax.Alternative,
		syntax.Negate, syntax.If, syntax.Object, syntax.Interpolate, syntax.Lookup:
	case syntax.Identity, syntax.Assign:
		t.usesInput = true
	case syntax.Comma, syntax.Iterate:
		t.several = true
	case syntax.Array:
		t.several = false
	case syntax.Var, syntax.Break:
		t.free = []*syntax.Symbol{n.Symbol}
	case syntax.Store:
		t.free, t.passesInput = union(t.free, []*syntax.Symbol{n.Symbol}), true
	case syntax.FirstPattern:
		t.passesInput, t.several = true, true
	case syntax.Scope, syntax.Label, syntax.Define:
		t = f.of(n.Args[0])
		t.declare(n.Vars...)
		t.declare(n.Symbol)
	case syntax.Pipe:
		if f.of(n.Args[0]).passesInput {
			t.passesInput = f.of(n.Args[1]).passesInput
		} else {
			t = f.combined(n, 1)
		}
	case syntax.Try:
		t = f.combined(n, 1) // without several outputs, the body gives one or fails
	case syntax.Reduce:
		t = f.combined(n, 2)
		t.several = f.of(n.Args[1]).several
	case syntax.Foreach:
		t = f.combined(n, 2)
	case syntax.Call:
		if n.Symbol == nil {
			return f.ofBuiltin(n, t)
		}
		return f.ofCall(n)
	default:
		t.timeSensitive, t.usesInput, t.several = true, true, true
	}
	// A binder that is a part of anything else may bring out the input.
	if n.Op != syntax.Reduce && n.Op != syntax.Foreach && n.Op != syntax.Pipe && !t.passesInput {
		t.usesInput = t.usesInput || slices.ContainsFunc(n.Args, func(arg *syntax.Node) bool { return f.of(arg).passesInput })
	}
	return t
}

// expansion returns what a call of a builtin stands for, if it is a composition of others.
func (f *traitFinder) expansion(n *syntax.Node) *syntax.Node {
	if n.Op != syntax.Call || n.Symbol != nil {
		return nil
	}
	if composed, ok := findComposition(n.Name, len(n.Args)); ok && f.expansions[n] == nil {
		f.expansions[n] = composed.expand(n.Args)
	}
	return f.expansions[n]
}

// ofBuiltin is given the traits of the arguments.
func (f *traitFinder) ofBuiltin(n *syntax.Node, t traits) traits {
	if expansion := f.expansion(n); expansion != nil {
		return f.of(expansion)
	}
	_, isNative := findNative(n.Name, len(n.Args))
	switch n.Name {
	case "first", "last", "isempty", "empty", "env":
		t.several = false
	case "range", "limit", "skip", "fromstream":
		t.several = true
	case "select", "getpath", "setpath", "delpaths", "error":
		t.usesInput = true
	case "del", "pick":
		t.usesInput, t.several = true, false
	default:
		t.usesInput, t.several = true, t.several || isNative
	}
	return t
}

func (f *traitFinder) ofCall(n *syntax.Node) traits {
	function := n.Symbol
	self := []*syntax.Symbol{function}
	if function.Body == nil { // a parameter, whose argument speaks for it at the call
		return traits{free: self, givesInputTo: self}
	}
	// A recursive call has the function as a free name, and so is never judged apart from its caller.
	t := traits{free: self, usesInput: true, several: true}
	if !f.entered[function] {
		f.entered[function] = true
		t = f.of(function.Body)
		f.entered[function] = false
		t.declare(function)
	}
	givesInputTo := t.givesInputTo
	t.declare(function.Params...)
	for i, arg := range n.Args {
		if slices.Contains(givesInputTo, function.Params[i]) {
			t.includeOnInput(f.of(arg))
		} else {
			t.include(f.of(arg))
		}
	}
	return t
}
