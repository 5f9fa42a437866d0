package whole

import (
	"cmp"
	"slices"

	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// This file finds out what the update of a reduce does to the state. reduce.go makes uses of that.

// An update is that of reduce SOURCE as $element (START; UPDATE), taken apart. It touches nothing but
// the state's entry at a key from the element, or it is made of tallies alone, or both.
type update struct {
	source  node
	element *syntax.Symbol
	start   value.Value
	whole   node // all that is done for one element, with the variable element free

	// These ignore their input, and read the variable element.
	guard   node    // has no output if the element leaves the state as it is; nil if there is no such case
	key     node    // nil if there is none
	tallies []tally // all that happens in the entry, or with no key in the state; nil if more does

	remade [][]value.Value // the paths of objects that are made anew from tallies
}

// parseUpdate returns the update of n, which is a Reduce, or nil if it cannot be taken apart.
func parseUpdate(n node) *update {
	binder := pipeStages(n.Args[0])
	isOther := func(stage node) bool { return stage.Op != syntax.Store }
	if n.Args[1].Op != syntax.Const || slices.ContainsFunc(binder, isOther) {
		return nil
	}
	u := &update{source: binder[0].Args[0], element: binder[0].Symbol, start: n.Args[1].Value}
	var patternVars []*syntax.Symbol
	for _, stage := range binder[1:] {
		patternVars = append(patternVars, stage.Symbol)
	}
	u.whole = scoped(syntax.Chain(append(binder[1:], n.Args[2])...), patternVars...)
	if !hasOneValue(u.whole) {
		return nil
	}
	body := u.cutGuard(u.whole)
	u.key = findKey(body)
	if u.key != nil && (u.start.Kind() != value.KindObject || new(value.Arena).Len(u.start) > 0 || !u.touchesOnlyEntry(body)) {
		return nil
	}
	u.findTallies(body)
	if u.key == nil && u.tallies == nil {
		return nil
	}
	return u
}

// cutGuard takes the variables and conditions that depend on the element alone from the start of n. It
// returns the rest, in which each of those variables is replaced by what it was set to.
func (u *update) cutGuard(n node) node {
	var checks []node
	for {
		stages := pipeStages(n)
		switch head := stages[0]; {
		case n.Op == syntax.Scope && (len(n.Vars) == 0 || setsAllFirst(n)):
			n = n.Args[0]
		case head.Op == syntax.Store && len(stages) > 1 && ignoresInput(head.Args[0]):
			checks = append(checks, bind(new(syntax.Symbol), head.Args[0]))
			n = replaceAll(syntax.Chain(stages[1:]...), matching(variable(head.Symbol), head.Args[0]))
		case n.Op == syntax.If && ignoresInput(n.Args[0]) && n.Args[2].Op == syntax.Identity:
			checks, n = append(checks, syntax.Builtin("select", n.Args[0])), n.Args[1]
		case n.Op == syntax.If && ignoresInput(n.Args[0]) && n.Args[1].Op == syntax.Identity:
			checks, n = append(checks, syntax.Builtin("select", syntax.Chain(n.Args[0], syntax.Builtin("not")))), n.Args[2]
		default:
			for _, check := range slices.Backward(checks) {
				u.guard = pipe(check, cmp.Or(u.guard, self()))
				if check.Op == syntax.Store {
					u.guard = scoped(u.guard, check.Symbol)
				}
			}
			return n
		}
	}
}

// setsAllFirst reports whether a Scope begins by setting all its variables, and not from its input.
func setsAllFirst(n node) bool {
	stages := pipeStages(n.Args[0])
	return len(stages) > len(n.Vars) && !slices.ContainsFunc(stages[:len(n.Vars)], func(stage node) bool {
		return stage.Op != syntax.Store || !ignoresInput(stage.Args[0])
	})
}

// findKey returns the first key that is no constant and at which the state is changed, or nil.
func findKey(n node) node {
	var found node
	switch n.Op {
	case syntax.Pipe, syntax.Scope:
		for _, arg := range n.Args {
			found = cmp.Or(found, findKey(arg))
		}
	case syntax.If:
		found = cmp.Or(findKey(n.Args[1]), findKey(n.Args[2]))
	case syntax.Assign:
		found = firstKey(n.Args[0])
	case syntax.Binary:
		if assignment := asAssignment(n); assignment != nil {
			found = findKey(assignment)
		}
	}
	if found == nil || found.Op == syntax.Const || !ignoresInput(found) || !hasOneValue(found) {
		return nil
	}
	return found
}

// firstKey returns k, if a path expression begins with .[k] and so stays within what that finds.
func firstKey(path node) node {
	switch {
	case path.Op == syntax.Index && path.Args[0].Op == syntax.Identity && !path.Optional:
		return path.Args[1]
	case path.Op == syntax.Index && ignoresInput(path.Args[1]), path.Op == syntax.Iterate:
		return firstKey(path.Args[0])
	}
	return nil
}

// asAssignment returns . + {(k): v} as .[k] = v, which does the same to an object unless k fails. For anything else it returns nil.
func asAssignment(n node) node {
	if n.Op != syntax.Binary || n.Name != "+" || n.Args[0].Op != syntax.Identity || n.Args[1].Op != syntax.Object || len(n.Args[1].Args) != 2 {
		return nil
	}
	return syntax.Operator(syntax.Assign, "=", index(n.Args[1].Args[0]), n.Args[1].Args[1])
}

// touchesOnlyEntry reports whether n, given an object, neither reads nor changes any entry but that at the key.
func (u *update) touchesOnlyEntry(n node) bool {
	isAtKey := func(path node) bool { key := firstKey(path); return key != nil && sameNode(key, u.key) }
	switch n.Op {
	case syntax.Identity:
		return true
	case syntax.Pipe, syntax.Scope:
		return !slices.ContainsFunc(n.Args, func(arg node) bool { return !u.touchesOnlyEntry(arg) })
	case syntax.Store:
		return u.readsOnlyEntry(n.Args[0])
	case syntax.If:
		return u.readsOnlyEntry(n.Args[0]) && u.touchesOnlyEntry(n.Args[1]) && u.touchesOnlyEntry(n.Args[2])
	case syntax.Assign:
		return isAtKey(n.Args[0]) && (n.Name == "|=" || u.readsOnlyEntry(n.Args[1]))
	}
	if assignment := asAssignment(n); assignment != nil {
		return u.touchesOnlyEntry(assignment)
	}
	return signature(n) == "del/1" && isAtKey(n.Args[0])
}

func (u *update) readsOnlyEntry(n node) bool {
	n = replaceOnInput(n, matching(index(u.key), null()))
	return ignoresInput(replaceOnInput(n, matching(syntax.Builtin("has", u.key), null())))
}
