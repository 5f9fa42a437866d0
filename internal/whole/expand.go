package whole

import (
	"context"
	"slices"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// A meaning is the innermost of a chain that says what each symbol stands for in the expanded program.
type meaning struct {
	outer  *meaning
	symbol *syntax.Symbol

	renamed  *syntax.Symbol // a variable, a label, a recursive function or one of its parameters
	constant node           // the value of a variable, if that is known
	argument node           // of a parameter
	caller   *meaning       // the chain in which argument stands
}

func (m *meaning) with(inner meaning) *meaning {
	inner.outer = m
	return &inner
}

func (m *meaning) renaming(s *syntax.Symbol) *meaning {
	return m.with(meaning{symbol: s, renamed: &syntax.Symbol{Name: s.Name}})
}

func (m *meaning) find(s *syntax.Symbol) *meaning {
	for m.symbol != s {
		m = m.outer
	}
	return m
}

// expand returns a program that does as n does, in which only recursive functions are left, no symbol
// is declared twice, and each variable or index that is known beforehand is a constant.
func (p *planner) expand(n node) node { return p.expandIn(n, nil) }

func (p *planner) expandIn(n node, names *meaning) node {
	if p.exhausted() {
		return self()
	}
	expanded := *n
	switch n.Op {
	case syntax.Var:
		if known := names.find(n.Symbol).constant; known != nil {
			return known
		}
	case syntax.Scope:
		for _, v := range n.Vars {
			names = names.renaming(v)
		}
	case syntax.Label:
		names = names.renaming(n.Symbol)
	case syntax.Define:
		if !n.Symbol.Recursive {
			return p.expandIn(n.Args[0], names.with(meaning{symbol: n.Symbol}))
		}
		names = p.expandRecursive(n.Symbol, names)
	case syntax.Call:
		if n.Symbol != nil {
			return p.expandCall(n, names)
		}
	}
	if n.Symbol != nil {
		expanded.Symbol = names.find(n.Symbol).renamed
	}
	expanded.Vars, expanded.Args = slices.Clone(n.Vars), slices.Clone(n.Args)
	for i, arg := range n.Args {
		expanded.Args[i] = p.expandIn(arg, names)
	}
	for i, v := range n.Vars {
		expanded.Vars[i] = names.find(v).renamed
		names.find(v).constant = nil // which pattern fills it is not known
	}
	switch n.Op {
	case syntax.Store:
		expanded.Args[0] = p.fold(expanded.Args[0])
		stored := names.find(n.Symbol)
		stored.constant = nil
		if expanded.Args[0].Op == syntax.Const {
			stored.constant = expanded.Args[0]
		}
	case syntax.Index:
		expanded.Args[1] = p.fold(expanded.Args[1])
	}
	return &expanded
}

func (p *planner) expandRecursive(f *syntax.Symbol, names *meaning) *meaning {
	names = names.renaming(f)
	renamed, inside := names.renamed, names
	renamed.ByValue, renamed.Recursive = f.ByValue, true
	for _, param := range f.Params {
		inside = inside.renaming(param)
		renamed.Params = append(renamed.Params, inside.renamed)
	}
	renamed.Body = p.expandIn(f.Body, inside)
	return names
}

func (p *planner) expandCall(n node, names *meaning) node {
	f, called := n.Symbol, names.find(n.Symbol)
	if called.argument != nil {
		return p.expandIn(called.argument, called.caller)
	}
	if called.renamed != nil {
		call := &syntax.Node{Op: syntax.Call, Name: n.Name, Symbol: called.renamed}
		for _, arg := range n.Args {
			if f.ByValue {
				call.Args = append(call.Args, variable(names.find(arg.Symbol).renamed))
			} else {
				call.Args = append(call.Args, p.expandIn(arg, names))
			}
		}
		return call
	}
	inside := called
	for i, param := range f.Params {
		passed := meaning{argument: n.Args[i], caller: names}
		if f.ByValue {
			passed = *names.find(n.Args[i].Symbol)
		}
		passed.symbol = param
		inside = inside.with(passed)
	}
	return p.expandIn(f.Body, inside)
}

// fold returns n as a constant if it has one output, which depends on nothing, and else as it is.
func (p *planner) fold(n node) node {
	if n.Op == syntax.Const || !movable(n) || !ignoresInput(n) {
		return n
	}
	var outputs []value.Value
	evaluator := p.plan.program.NewEvaluator(context.Background(), jq.Host{})
	firstTwo := evaluator.Compile(syntax.Builtin("limit", number(2), n), func(v value.Value) error {
		outputs = append(outputs, value.Freeze(v))
		return nil
	})
	if err := evaluator.Run(firstTwo, value.Value{}); err != nil || len(outputs) != 1 {
		return n
	}
	return syntax.Constant(outputs[0])
}
