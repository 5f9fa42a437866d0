package comparison

import (
	"slices"
	"strconv"

	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// call is follow for a call of a builtin, a function or a parameter.
func (a *analysis) call(n *syntax.Node, in *origin, calls *binding) *origin {
	f := n.Symbol
	switch {
	case f == nil:
		return a.builtin(n, in, calls)
	case f.Recursive:
		a.followBlindly(n.Args, calls)
		return nil
	case f.Body == nil:
		for b := calls; b != nil; b = b.outer {
			if b.param == f {
				return a.follow(b.argument, in, b.caller)
			}
		}
		return nil
	}
	inner := calls
	for i, param := range f.Params {
		if f.ByValue {
			a.vars[param] = a.follow(n.Args[i], in, calls)
		} else {
			inner = &binding{outer: inner, param: param, argument: n.Args[i], caller: calls}
		}
	}
	return a.follow(f.Body, in, inner)
}

// builtin knows the builtins that pass values on as they are, and a few that make the constants of comparisons.
func (a *analysis) builtin(n *syntax.Node, in *origin, calls *binding) *origin {
	arg := func(i int, input *origin) *origin { return a.follow(n.Args[i], input, calls) }
	switch n.Name + "/" + strconv.Itoa(len(n.Args)) {
	case "input/0", "inputs/0":
		return a.inputs
	case "env/0":
		return &origin{texts: true}
	case "tonumber/0", "fromdate/0", "now/0":
		return ofKind(value.KindNumber)
	case "tostring/0", "todate/0":
		return ofKind(value.KindString)
	case "values/0", "scalars/0", "objects/0", "debug/0":
		return in
	case "select/1", "debug/1":
		arg(0, in)
		return in
	case "del/1", "pick/1":
		arg(0, in)
		if !areMembers(n.Args[0]) {
			return nil // the elements of an array may have moved
		}
		return in
	case "first/1", "last/1":
		return arg(0, in)
	case "limit/2", "skip/2", "nth/2":
		return arg(1, in)
	case "isempty/1":
		arg(0, in)
	case "add/0":
		a.noteUse(in.items(), Added)
	case "add/1":
		a.noteUse(arg(0, in), Added)
	case "any/2", "all/2", "INDEX/2":
		arg(1, arg(0, in))
	case "IN/1":
		a.note(in, arg(0, in))
	case "IN/2":
		a.note(arg(0, in), arg(1, in))
	case "map/1":
		return arrayOf(arg(0, in.items()))
	case "any/1", "all/1", "INDEX/1":
		arg(0, in.items())
	case "first/0", "last/0":
		return in.items()
	case "min/0", "max/0":
		a.noteUse(in.items(), Ordered)
		return in.items()
	case "sort/0":
		a.noteUse(in.items(), Ordered)
		return arrayOf(in.items())
	case "unique/0", "reverse/0":
		return arrayOf(in.items())
	case "sort_by/1":
		a.noteUse(arg(0, in.items()), Ordered)
		return arrayOf(in.items())
	case "unique_by/1":
		arg(0, in.items())
		return arrayOf(in.items())
	case "group_by/1":
		arg(0, in.items())
		return arrayOf(arrayOf(in.items()))
	case "min_by/1", "max_by/1":
		a.noteUse(arg(0, in.items()), Ordered)
		return in.items()
	default:
		a.followBlindly(n.Args, calls)
	}
	return nil
}

// areMembers reports whether n is paths such as .name.
func areMembers(n *syntax.Node) bool {
	switch n.Op {
	case syntax.Comma:
		return !slices.ContainsFunc(n.Args, func(path *syntax.Node) bool { return !areMembers(path) })
	case syntax.Index:
		_, named := text(n.Args[1])
		return named
	}
	return false
}
