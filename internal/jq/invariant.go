package jq

import (
	"slices"

	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// An invariant is an expression whose result is the same throughout a run, such as
// INDEX($users[]; .id). The first Machine that needs it evaluates it, and all share the result.
// One that may have several outputs is left as it is, since they may never end.

// An invariantFinder marks the invariants of a program that are worth sharing.
type invariantFinder struct {
	traitFinder
	sources map[*syntax.Symbol][]*syntax.Node // what each variable is set to, and each parameter is given
	fixed   map[*syntax.Symbol]bool           // variables and parameters whose value is invariant
	visited map[*syntax.Symbol]bool           // functions
}

// A site is what the invariantFinder knows of where an expression stands.
type site struct {
	fixedInput bool // its input is invariant
	repeated   bool // it may run more than once
}

func markInvariants(root *syntax.Node, repeated bool) {
	f := &invariantFinder{
		traitFinder: newTraitFinder(),
		sources:     map[*syntax.Symbol][]*syntax.Node{}, fixed: map[*syntax.Symbol]bool{}, visited: map[*syntax.Symbol]bool{},
	}
	root.Inspect(f.noteSources)
	f.mark(root, site{repeated: repeated})
}

func (f *invariantFinder) noteSources(n *syntax.Node) bool {
	switch {
	case n.Op == syntax.Store:
		f.sources[n.Symbol] = append(f.sources[n.Symbol], n.Args[0])
	case n.Op == syntax.FirstPattern:
		for _, v := range n.Vars {
			f.sources[v] = append(f.sources[v], null())
		}
	case n.Op == syntax.Call && n.Symbol != nil:
		for i, param := range n.Symbol.Params {
			arg := n.Args[i]
			if n.Symbol.ByValue {
				arg = f.sources[arg.Symbol][0] // the call stands right after its own Stores
			}
			f.sources[param] = append(f.sources[param], arg)
		}
	}
	return true
}

// isFixedParameter reports whether every call gives the same argument, which ignores its input and is fixed.
func (f *invariantFinder) isFixedParameter(param *syntax.Symbol) bool {
	args := f.sources[param]
	differs := func(arg *syntax.Node) bool { return !arg.Same(args[0]) }
	return !slices.ContainsFunc(args, differs) && f.isFixed(args[0], site{})
}

func (f *invariantFinder) isInvariant(n *syntax.Node, at site) bool {
	t := f.of(n)
	needsInput := t.usesInput || t.passesInput // a fixed parameter ignores what it is given
	return !t.timeSensitive && (at.fixedInput || !needsInput) &&
		!slices.ContainsFunc(t.free, func(s *syntax.Symbol) bool { return !f.fixed[s] })
}

// isFixed reports whether n gives the same one value wherever it gives any.
func (f *invariantFinder) isFixed(n *syntax.Node, at site) bool {
	return f.isInvariant(n, at) && !f.of(n).several
}

// isTrivial reports whether n computes nothing that could be saved.
func isTrivial(n *syntax.Node) bool {
	switch n.Op {
	case syntax.Identity, syntax.Const, syntax.Var:
		return true
	case syntax.Lookup:
		return len(n.Args) == 0
	case syntax.Index:
		return isTrivial(n.Args[0]) && isTrivial(n.Args[1])
	}
	return callsBuiltin(n, "env", "empty")
}

func (f *invariantFinder) mark(n *syntax.Node, at site) {
	if at.repeated && !isTrivial(n) && !f.of(n).passesInput && f.isInvariant(n, at) {
		n.Invariant = syntax.NewInvariant()
		at.repeated = f.of(n).several // otherwise its parts run once
	}
	inLoop := site{repeated: true}
	switch n.Op {
	case syntax.Pipe:
		left := f.of(n.Args[0])
		f.mark(n.Args[0], at)
		if !left.passesInput {
			at.fixedInput = f.isFixed(n.Args[0], at)
		}
		at.repeated = at.repeated || left.several
		f.mark(n.Args[1], at)
	case syntax.Store:
		f.mark(n.Args[0], at)
		f.fixed[n.Symbol] = len(f.sources[n.Symbol]) <= 1 && f.isFixed(n.Args[0], at)
	case syntax.Reduce, syntax.Foreach:
		f.mark(n.Args[1], at)
		at.repeated = at.repeated || f.of(n.Args[1]).several
		f.mark(n.Args[0], at)
		f.markAll(n.Args[2:], inLoop)
	case syntax.Try:
		f.mark(n.Args[0], at)
		f.markAll(n.Args[1:], site{repeated: at.repeated})
	case syntax.Call:
		f.markCall(n, at)
	case syntax.Assign:
		f.markAll(n.Args, inLoop)
	case syntax.Scope, syntax.Define, syntax.Label, syntax.Array, syntax.Iterate, syntax.Comma:
		f.markAll(n.Args, at)
	default: // each operand may run for each output of another
		at.repeated = at.repeated || f.of(n).several
		f.markAll(n.Args, at)
	}
}

func (f *invariantFinder) markCall(n *syntax.Node, at site) {
	if expansion := f.expansion(n); expansion != nil {
		f.mark(expansion, at) // which holds the very nodes of the arguments
		return
	}
	inLoop := site{repeated: true}
	f.markAll(n.Args, inLoop)
	if function := n.Symbol; function != nil && function.Body != nil && !f.visited[function] {
		f.visited[function] = true
		for _, param := range function.Params {
			f.fixed[param] = f.isFixedParameter(param)
		}
		f.mark(function.Body, inLoop)
	}
}

func (f *invariantFinder) markAll(nodes []*syntax.Node, at site) {
	for _, n := range nodes {
		f.mark(n, at)
	}
}

// sharing returns code that gives the shared result of an invariant, and runs evaluate if there is none yet.
func (m *Machine) sharing(invariant *syntax.Invariant, evaluate eval) code {
	var result *syntax.Result
	return code{fresh: true, one: func(in value.Value) (value.Value, error) {
		if result == nil {
			var err error
			result, err = invariant.Result(m.ctx, func() (*syntax.Result, error) { return shareable(evaluate(in)) })
			if err != nil {
				return in, err
			}
		}
		return result.Value, result.Err
	}}
}

// shareable makes the outcome of an eval fit to be shared. An error that says more about the run than
// about the expression, such as a cancellation, is returned instead.
func shareable(v value.Value, err error) (*syntax.Result, error) {
	switch e := err.(type) { //nolint:errorlint // the evaluator never wraps an error
	case nil:
		return &syntax.Result{Value: value.Freeze(v)}, nil
	case empty:
		return &syntax.Result{Err: err}, nil
	case *value.Error:
		return &syntax.Result{Err: &value.Error{Value: value.Freeze(e.Value)}}, nil
	}
	return nil, err
}
