package whole

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

type node = *syntax.Node

func self() node                  { return syntax.New(syntax.Identity) }
func null() node                  { return syntax.Constant(value.Value{}) }
func number(i int64) node         { return syntax.Constant(value.Int(i)) }
func each() node                  { return syntax.New(syntax.Iterate, self()) }
func index(key node) node         { return syntax.New(syntax.Index, self(), key) }
func collect(stages ...node) node { return syntax.New(syntax.Array, syntax.Chain(stages...)) }

func variable(s *syntax.Symbol) node { return &syntax.Node{Op: syntax.Var, Symbol: s} }

func bind(s *syntax.Symbol, source node) node {
	return &syntax.Node{Op: syntax.Store, Symbol: s, Args: []node{source}}
}

func scoped(body node, vars ...*syntax.Symbol) node {
	return &syntax.Node{Op: syntax.Scope, Vars: vars, Args: []node{body}}
}

// withArgs returns a copy of n that has other arguments.
func withArgs(n node, args ...node) node {
	changed := *n
	changed.Args, changed.Invariant = args, nil
	return &changed
}

// signature returns the name and arity of the builtin that n calls, as in "map/1", or else "".
func signature(n node) string {
	if n.Op != syntax.Call || n.Symbol != nil {
		return ""
	}
	return n.Name + "/" + strconv.Itoa(len(n.Args))
}

func isEach(n node) bool { return n.Op == syntax.Iterate && n.Args[0].Op == syntax.Identity }

// stagesOf returns n as a pipeline in which nothing is indexed or iterated over but the input.
func stagesOf(n node) []node {
	switch {
	case n.Invariant != nil:
	case n.Op == syntax.Identity:
		return nil
	case n.Op == syntax.Pipe:
		return append(stagesOf(n.Args[0]), stagesOf(n.Args[1])...)
	case n.Op == syntax.Iterate:
		return append(stagesOf(n.Args[0]), withArgs(n, self()))
	case n.Op == syntax.Index && n.Args[1].Op == syntax.Const:
		return append(stagesOf(n.Args[0]), withArgs(n, self(), n.Args[1]))
	case n.Op == syntax.Scope:
		return stagesOfScope(n)
	}
	return []node{n}
}

// stagesOfScope spells .[] as $x | f as .[] | . as $x | f, if f does not look at its input.
func stagesOfScope(n node) []node {
	body := stagesOf(n.Args[0])
	if len(n.Vars) == 0 {
		return body
	}
	if len(body) < 2 || body[0].Op != syntax.Store {
		return []node{n}
	}
	source := stagesOf(body[0].Args[0])
	if !slices.ContainsFunc(source, isEach) || !ignoresInput(syntax.Chain(body[1:]...)) {
		return []node{n}
	}
	body[0] = withArgs(body[0], self())
	return append(source, withArgs(n, syntax.Chain(body...)))
}

func ignoresInput(n node) bool { return reach.Of(n, reach.All()).Input == nil }

// contains reports whether n, or anything in it or in a function that it calls, matches.
func contains(n node, matches func(node) bool) (found bool) {
	n.Inspect(func(part node) bool {
		found = found || matches(part)
		return !found
	})
	return found
}

// movable reports whether n can run on the workers: ahead of time, and apart from its surroundings.
func movable(n node) bool { return selfContained(n, jq.MayRunAhead) }

// selfContained reports whether n declares each variable and label that it uses, and has only
// parts that are allowed.
func selfContained(n node, allowed func(node) bool) bool {
	declared := map[*syntax.Symbol]bool{}
	return !contains(n, func(part node) bool {
		switch part.Op {
		case syntax.Scope:
			for _, v := range part.Vars {
				declared[v] = true
			}
		case syntax.Label:
			declared[part.Symbol] = true
		case syntax.Var, syntax.Store, syntax.Break:
			return !declared[part.Symbol]
		case syntax.Foreign:
			op, ok := part.Operation.(*operation)
			return !ok || !op.handleOnly
		}
		return part.Op == syntax.Call && part.Symbol != nil || !allowed(part)
	})
}

// sameNode reports whether a and b are written alike.
func sameNode(a, b node) bool {
	if a.Op != b.Op || a.Optional != b.Optional || a.Name != b.Name || a.Symbol != b.Symbol || !slices.Equal(a.Vars, b.Vars) {
		return false
	}
	var arena value.Arena
	sameValue := a.Value == b.Value || bytes.Equal(arena.Pack(nil, a.Value), arena.Pack(nil, b.Value))
	return sameValue && slices.EqualFunc(a.Args, b.Args, sameNode)
}
