package jq

import (
	"slices"

	"github.com/weir-streams/weir/internal/jq/syntax"
)

// Purity says how far an expression can be taken out of its program and run by itself.
type Purity struct {
	// Pure says that the expression has no effect, surely ends, and uses no name that is declared
	// outside it. Its outputs and its error then depend on its input alone.
	Pure bool
	// Single says that it has at most one output.
	Single bool
	// Constant says that it never looks at its input.
	Constant bool
}

// PurityOf examines n, and errs on the safe side.
func PurityOf(n *syntax.Node) Purity {
	var used, declared []*syntax.Symbol
	pure := true
	n.Inspect(func(n *syntax.Node) bool {
		pure = pure && MayRunAhead(n) && n.Op != syntax.Foreign
		declared = append(declared, n.Vars...)
		switch {
		case n.Op == syntax.Define || n.Op == syntax.Label:
			declared = append(append(declared, n.Symbol), n.Symbol.Params...)
		case n.Symbol != nil:
			used = append(used, n.Symbol)
		}
		return pure
	})
	if !pure || slices.ContainsFunc(used, func(s *syntax.Symbol) bool { return !slices.Contains(declared, s) }) {
		return Purity{}
	}
	finder := newTraitFinder()
	t := finder.of(n)
	return Purity{Pure: true, Single: !t.several, Constant: !t.usesInput && !t.passesInput}
}
