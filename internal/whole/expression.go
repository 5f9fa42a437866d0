package whole

import (
	"slices"

	"github.com/weir-streams/weir/internal/jq/builtin"
	"github.com/weir-streams/weir/internal/jq/syntax"
)

// This file has what it takes to turn the parts of an update into filters of their own.

// replaceAll returns n with each part replaced for which by gives a node.
func replaceAll(n node, by func(node) node) node {
	if replaced := by(n); replaced != nil {
		return replaced
	}
	return replaceIn(n, len(n.Args), func(arg node) node { return replaceAll(arg, by) })
}

// replaceOnInput is replaceAll for the parts that plainly get the same input as n, and give values.
func replaceOnInput(n node, by func(node) node) node {
	if replaced := by(n); replaced != nil {
		return replaced
	}
	count := 0
	switch n.Op {
	case syntax.Index, syntax.Iterate, syntax.SliceKey, syntax.Binary, syntax.And, syntax.Or, syntax.Alternative, syntax.Negate,
		syntax.If, syntax.Array, syntax.Object, syntax.Interpolate, syntax.Comma, syntax.Lookup:
		count = len(n.Args)
	case syntax.Pipe, syntax.Try:
		count = 1
		if n.Op == syntax.Pipe && n.Args[0].Op == syntax.Store {
			count = 2
		}
	case syntax.Scope, syntax.Store:
		count = 1
	case syntax.Call:
		if isFunctionOfValues(n) {
			count = len(n.Args)
		}
	}
	return replaceIn(n, count, func(arg node) node { return replaceOnInput(arg, by) })
}

// replaceIn returns n with its first arguments replaced, or n itself if none changes.
func replaceIn(n node, count int, replace func(node) node) node {
	args := slices.Clone(n.Args)
	for i := range count {
		args[i] = replace(args[i])
	}
	if slices.Equal(args, n.Args) {
		return n
	}
	return withArgs(n, args...)
}

// matching returns what replaces each part that is written as old is.
func matching(old, replacement node) func(node) node {
	return func(part node) node {
		if sameNode(part, old) {
			return replacement
		}
		return nil
	}
}

func isFunctionOfValues(n node) bool {
	return signature(n) != "" && builtin.Lookup(n.Name, len(n.Args)) != nil
}

// onElement returns n, which ignores its input, as a filter whose input is what the variable was.
func onElement(n node, element *syntax.Symbol) node {
	direct := replaceOnInput(n, matching(variable(element), self()))
	if !contains(direct, func(part node) bool { return part.Op == syntax.Var && part.Symbol == element }) {
		return direct
	}
	return scoped(syntax.Chain(bind(element, self()), n), element)
}

// hasOneValue reports whether n plainly gives exactly one output, unless it fails.
func hasOneValue(n node) bool {
	all := func(nodes []node) bool {
		return !slices.ContainsFunc(nodes, func(arg node) bool { return !hasOneValue(arg) })
	}
	switch n.Op {
	case syntax.Identity, syntax.Const, syntax.Var, syntax.Array:
		return true
	case syntax.Index, syntax.Pipe, syntax.SliceKey, syntax.Binary, syntax.And, syntax.Or, syntax.Negate, syntax.If,
		syntax.Object, syntax.Interpolate, syntax.Scope, syntax.Store, syntax.Lookup:
		return !n.Optional && all(n.Args)
	case syntax.Alternative:
		return hasAtMostOneValue(n.Args[0]) && hasOneValue(n.Args[1])
	case syntax.Try:
		return len(n.Args) == 2 && all(n.Args)
	case syntax.Assign:
		return n.Name == "|=" || hasOneValue(n.Args[1])
	case syntax.Reduce:
		return hasOneValue(n.Args[1])
	}
	switch signature(n) {
	case "first/0", "last/0", "map/1", "map_values/1", "with_entries/1", "add/1", "any/1", "all/1", "any/2", "all/2", "IN/1", "IN/2",
		"isempty/1", "del/1", "pick/1", "sort_by/1", "group_by/1", "unique_by/1", "min_by/1", "max_by/1", "input_filename/0", "env/0",
		"INDEX/1", "INDEX/2":
		return true
	case "getpath/1", "setpath/2", "nth/1", "error/0", "error/1", "sub/2", "sub/3", "gsub/2", "gsub/3":
		return all(n.Args)
	}
	return isFunctionOfValues(n) && all(n.Args)
}

func hasAtMostOneValue(n node) bool {
	switch n.Op {
	case syntax.Index, syntax.Pipe, syntax.Try, syntax.Alternative, syntax.Lookup:
		return !slices.ContainsFunc(n.Args, func(arg node) bool { return !hasAtMostOneValue(arg) })
	}
	return signature(n) == "first/1" || hasOneValue(n)
}

// pipeStages returns the stages of n as it is written.
func pipeStages(n node) []node {
	if n.Op != syntax.Pipe {
		return []node{n}
	}
	return append(pipeStages(n.Args[0]), pipeStages(n.Args[1])...)
}

// keysOf returns the keys of a path such as .[$k].a, if n is one.
func keysOf(n node) (keys []node, isPath bool) {
	for ; n.Op == syntax.Index && !n.Optional; n = n.Args[0] {
		keys = append(keys, n.Args[1])
	}
	slices.Reverse(keys)
	return keys, n.Op == syntax.Identity
}
