package whole

import (
	"cmp"
	"slices"

	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// A tally is a place that is changed by one value from each element, and by nothing else.
type tally struct {
	path   []value.Value // names
	kind   tallyKind
	amount node // gives that value
	fold   *fold

	// Of an extreme:
	greatest, newWinsTie, newIsLeft bool
}

type tallyKind uint8

const (
	tallySum tallyKind = iota
	tallyExtreme
	tallyLast
)

// findTallies fills in the tallies, if the body is nothing else.
func (u *update) findTallies(body node) {
	for _, stage := range pipeStages(body) {
		path, change := u.asChange(stage)
		if change == nil || !u.addTallies(path, change) {
			u.tallies = nil
			return
		}
	}
}

// asChange returns the names that lead to the place which n changes, from the entry or with no key
// from the state, and the filter that makes its new value from the old. That is nil if there is none.
func (u *update) asChange(n node) (path []value.Value, change node) {
	if u.key != nil {
		n = cmp.Or(asAssignment(n), n)
	}
	if n.Op != syntax.Assign {
		if u.key != nil {
			return nil, nil
		}
		return nil, n
	}
	keys, isPath := keysOf(n.Args[0])
	if u.key != nil && isPath {
		keys = keys[1:]
	}
	for _, key := range keys {
		_, isName := fixedName(key)
		isPath, path = isPath && isName, append(path, key.Value)
	}
	switch right := n.Args[1]; {
	case !isPath || !hasOneValue(right):
	case n.Name == "|=":
		return path, right
	case n.Name == "+=" && ignoresInput(right):
		return path, syntax.Operator(syntax.Binary, "+", self(), right)
	case n.Name == "=":
		return path, relativeTo(n.Args[0], right)
	}
	return nil, nil
}

// relativeTo returns n as a filter whose input is what a path finds, or nil if n reads anything else.
func relativeTo(path, n node) node {
	if !ignoresInput(replaceOnInput(n, matching(path, null()))) {
		return nil
	}
	return replaceOnInput(n, matching(path, self()))
}

// addTallies adds the tally that a change is, or one for each member of the object that it makes.
func (u *update) addTallies(path []value.Value, change node) (ok bool) {
	var arena value.Arena
	start := u.start
	if u.key != nil {
		start = value.Value{}
	}
	for _, name := range path {
		if start.Kind() != value.KindObject && start.Kind() != value.KindNull {
			return false
		}
		start, _ = arena.Index(start, name)
	}
	overlaps := func(other []value.Value) bool {
		n := min(len(path), len(other))
		return slices.EqualFunc(path[:n], other[:n], arena.Equal)
	}
	if slices.ContainsFunc(u.tallies, func(t tally) bool { return overlaps(t.path) }) || slices.ContainsFunc(u.remade, overlaps) {
		return false
	}
	if t, ok := asTally(change, start); ok {
		t.path = path
		u.tallies = append(u.tallies, t)
		// Without a key nothing is gained by joining texts or arrays elsewhere.
		return u.key != nil || t.kind != tallySum || start.Kind() == value.KindNull || start.Kind() == value.KindNumber
	}
	return change.Op == syntax.Object && len(change.Args) > 0 && u.addMemberTallies(path, change, start)
}

// addMemberTallies is addTallies for a change such as {n: (.n + 1), sum: (.sum + $r.x)}. As that drops
// any other member, the start must have none, and no other tally may lie in it.
func (u *update) addMemberTallies(path []value.Value, change node, start value.Value) bool {
	var arena value.Arena
	var known []value.Member
	if start.Kind() == value.KindObject {
		known = arena.Members(start)
	}
	for i := 0; i < len(change.Args); i += 2 {
		key := change.Args[i]
		name, isName := fixedName(key)
		member := relativeTo(index(key), change.Args[i+1])
		if !isName || member == nil || i/2 < len(known) && known[i/2].Key != name || !u.addTallies(append(slices.Clip(path), key.Value), member) {
			return false
		}
	}
	u.remade = append(u.remade, path)
	return len(known) <= len(change.Args)/2
}

// asTally returns the tally that a change is, in a place that has start at first.
func asTally(change node, start value.Value) (t tally, ok bool) {
	var left, right, otherwise node // otherwise stands for null
	switch stages := pipeStages(change); {
	case ignoresInput(change):
		return tally{kind: tallyLast, amount: change}, true
	case change.Op == syntax.Binary && change.Name == "+":
		left, right = change.Args[0], change.Args[1]
	case len(stages) == 2 && (signature(stages[1]) == "max/0" || signature(stages[1]) == "min/0"):
		if stages[0].Op != syntax.Array || stages[0].Args[0].Op != syntax.Comma || len(stages[0].Args[0].Args) != 2 {
			return t, false
		}
		// The later of the two is compared with the earlier. It wins a tie for max, and loses one for min.
		right, left = stages[0].Args[0].Args[0], stages[0].Args[0].Args[1]
		t.kind, t.greatest = tallyExtreme, stages[1].Name == "max"
		t.newIsLeft = ignoresInput(left)
		t.newWinsTie = t.newIsLeft == t.greatest
	case change.Op == syntax.If && change.Args[0].Op == syntax.Binary && slices.Contains([]string{"<", "<=", ">", ">="}, change.Args[0].Name):
		test := change.Args[0]
		left, right = test.Args[0], test.Args[1]
		leftWins := sameNode(change.Args[1], left) && sameNode(change.Args[2], right)
		rightWins := sameNode(change.Args[1], right) && sameNode(change.Args[2], left)
		if !leftWins && !rightWins {
			return t, false
		}
		t.kind, t.greatest, t.newIsLeft = tallyExtreme, leftWins == (test.Name[0] == '>'), ignoresInput(left)
		t.newWinsTie = (len(test.Name) == len(">=")) == (leftWins == t.newIsLeft)
	default:
		return t, false
	}
	old := left
	t.amount = right
	if ignoresInput(left) {
		old, t.amount = right, left
	}
	// A number in place of null does no harm to a sum, or to a maximum, which is never null again.
	if old.Op == syntax.Alternative && old.Args[1].Op == syntax.Const && isNumber(old.Args[1]) && (t.kind == tallySum || t.greatest) {
		old, otherwise = old.Args[0], old.Args[1]
	}
	if old.Op != syntax.Identity || !ignoresInput(t.amount) || !hasOneValue(t.amount) {
		return t, false
	}
	t.fold = &fold{element: new(syntax.Symbol), start: start, adds: t.kind == tallySum, base: start}
	t.fold.update = replaceOnInput(change, func(part node) node {
		switch {
		case part.Op == syntax.Alternative && part.Args[0].Op == syntax.Identity:
			return part // its number may be the same as the amount
		case sameNode(part, t.amount):
			return variable(t.fold.element)
		}
		return nil
	})
	if otherwise != nil && !start.Truthy() {
		t.fold.base = otherwise.Value
	}
	return t, true
}
