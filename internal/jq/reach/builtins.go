package reach

import (
	"slices"
	"strconv"

	"github.com/weir-streams/weir/internal/jq/builtin"
	"github.com/weir-streams/weir/internal/jq/syntax"
)

// builtin is need for a call of a builtin. A rule must allow for the builtin's errors: most quote
// an input of the wrong type, which must then be whole.
func (a *analysis) builtin(n *syntax.Node, out *Set, s setting) *Set {
	args, operand := n.Args, s.operand()
	switch n.Name + "/" + strconv.Itoa(len(args)) {
	case "input/0", "inputs/0":
		a.inputs = Union(a.inputs, out, surface)
		return nil
	case "empty/0", "halt/0", "env/0", "now/0", "nan/0", "infinite/0", "input_filename/0", "input_line_number/0",
		"error/1", "range/1", "range/2", "range/3", "pow/2", "add/1", "IN/2":
		return a.whole(args, s)
	case "type/0", "not/0":
		return surface
	case "nulls/0", "booleans/0", "numbers/0", "strings/0", "arrays/0", "objects/0", "iterables/0", "scalars/0", "values/0":
		return Union(out, surface)
	case "length/0", "keys/0", "keys_unsorted/0", "any/0", "all/0":
		return children(surface)
	case "has/1":
		if name, ok := text(args[0]); ok {
			return Member(name, surface)
		}
		return Union(children(surface), a.whole(args, s))
	case "select/1":
		return Union(out, a.need(args[0], surface, operand))
	case "debug/1":
		return Union(out, a.whole(args, s))
	case "first/1", "last/1":
		return a.need(args[0], out, s)
	case "limit/2", "skip/2", "nth/2":
		return Union(a.need(args[1], out, s), a.whole(args[:1], s))
	case "isempty/1":
		return a.need(args[0], nil, operand)
	case "any/2", "all/2":
		return a.need(args[0], a.need(args[1], surface, operand), operand)
	case "INDEX/2":
		if !s.paths {
			return a.need(args[0], Union(out.AnyField(), a.whole(args[1:], s)), s)
		}
	case "del/1", "pick/1":
		return a.delOrPick(n, out, s)
	case "sub/2", "sub/3", "gsub/2", "gsub/3", "IN/1", "match/1", "match/2", "capture/1", "capture/2":
		a.whole(args, s)
		return everything
	}
	if in := a.overChildren(n, out, s); in != nil {
		return in
	}
	if builtin.Lookup(n.Name, len(args)) != nil { // a function of values
		a.whole(args, s)
		return everything
	}
	return a.unknown(n, s)
}

// overChildren is builtin for those that work on the children of their input, or else nil.
func (a *analysis) overChildren(n *syntax.Node, out *Set, s setting) *Set {
	// sorted is for builtins that take an array, and quote an object.
	sorted := func(item *Set) *Set { return Union(Elements(Union(item, a.whole(n.Args, s))), members(everything)) }
	switch n.Name + "/" + strconv.Itoa(len(n.Args)) {
	case "first/0", "last/0":
		return Elements(out)
	case "map/1":
		return children(a.need(n.Args[0], out.Items(), s.operand()))
	case "any/1", "all/1":
		return children(a.need(n.Args[0], surface, s.operand()))
	case "sort_by/1", "unique_by/1", "reverse/0":
		return sorted(out.Items())
	case "group_by/1":
		return sorted(out.Items().Items())
	case "min_by/1", "max_by/1":
		return sorted(out)
	}
	return nil
}

// A fieldPath is the names in a path such as .a.b.
type fieldPath []string

func asFieldPath(n *syntax.Node) (path fieldPath, ok bool) {
	for ; n.Op == syntax.Index; n = n.Args[0] {
		name, ok := text(n.Args[1])
		if !ok {
			return nil, false
		}
		path = append(path, name)
	}
	slices.Reverse(path)
	return path, n.Op == syntax.Identity && len(path) > 0
}

// within returns what s needs at the end of the path.
func (p fieldPath) within(s *Set) *Set {
	for _, name := range p {
		s = s.Field(name)
	}
	return s
}

// leadingTo returns the Set that needs s at the end of the path, and to know if it is there.
func (p fieldPath) leadingTo(s *Set) *Set {
	s = Union(s, surface)
	for _, name := range slices.Backward(p) {
		s = Member(name, s)
	}
	return s
}

func (a *analysis) assign(n *syntax.Node, out *Set, s setting) *Set {
	path, ok := asFieldPath(n.Args[0])
	switch {
	case !ok:
		a.need(n.Args[0], everything, setting{calls: s.calls, paths: true})
		a.whole(n.Args[1:], s)
		return everything
	case n.Name == "=":
		return Union(out, path.leadingTo(nil), a.need(n.Args[1], path.within(out), s.operand()))
	case n.Name == "|=":
		return Union(out, path.leadingTo(a.need(n.Args[1], path.within(out), s.operand())))
	}
	return Union(out, path.leadingTo(everything), a.whole(n.Args[1:], s))
}

func (a *analysis) delOrPick(n *syntax.Node, out *Set, s setting) (in *Set) {
	list := n.Args
	if list[0].Op == syntax.Comma {
		list = list[0].Args
	}
	for _, item := range list {
		path, ok := asFieldPath(item)
		switch {
		case !ok:
			return a.unknown(n, s)
		case n.Name == "pick":
			in = Union(in, path.leadingTo(everything))
		default:
			in = Union(in, out, path.leadingTo(nil))
		}
	}
	return in
}
