package whole

import (
	"cmp"
	"slices"

	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// This file follows handles into objects, as in {status: .[0].status, rows: .}, so that those
// can be filtered, sorted and printed without making their arrays.

// An object is what the planner knows of a real object that has handles in it. Its names all differ.
type object struct{ members []member }

type member struct {
	name  string
	value array
}

func (o *object) find(name string) (value array) {
	if i := slices.IndexFunc(o.members, func(m member) bool { return m.name == name }); i >= 0 {
		value = o.members[i].value
	}
	return value
}

func fixedName(key node) (name string, ok bool) {
	if key.Op != syntax.Const || key.Value.Kind() != value.KindString {
		return "", false
	}
	return string(key.Value.AppendText(nil)), true
}

// construct plans n, which makes an object, and returns what that is.
func (p *planner) construct(n node, in array) (node, array) {
	var names []string
	for pair := range slices.Chunk(n.Args, 2) {
		name, ok := fixedName(pair[0])
		if !ok || slices.Contains(names, name) {
			return p.withOperands(n, in), array{}
		}
		names = append(names, name)
	}
	args, made, out := slices.Clone(n.Args), new(object), array{}
	for i, name := range names {
		m := member{name: name}
		args[2*i+1], m.value = p.pipeline(stagesOf(args[2*i+1]), in, setting{})
		made.members = append(made.members, m)
		if m.value.isHandle() {
			out.object = made
		}
	}
	return withArgs(n, args...), out
}

// onObject plans n, whose input has handles in it, followed by rest.
func (p *planner) onObject(n node, rest []node, in array, s setting) (node, array) {
	if signature(n) == "select/1" {
		return p.then(withArgs(n, p.condition(n.Args[0], in)), in, rest, s)
	}
	if n.Op == syntax.Index && n.Args[0].Op == syntax.Identity {
		if name, ok := fixedName(n.Args[1]); ok {
			return p.then(n, in.object.find(name), rest, s)
		}
	}
	needed := reach.Of(n, reach.All()).Input
	isNeeded := func(m member) bool { return m.value.isHandle() && needed.Field(m.name) != nil }
	switch {
	case !slices.ContainsFunc(in.object.members, isNeeded):
		return p.pipeline(append([]node{n}, rest...), array{}, s)
	case n.Op == syntax.Object:
		planned, out := p.construct(n, in)
		return p.then(planned, out, rest, s)
	case slices.Contains([]syntax.Op{syntax.Binary, syntax.Negate, syntax.Interpolate, syntax.And, syntax.Or}, n.Op):
		return p.then(p.computation(n, in), array{}, rest, s)
	}
	return p.onRealArray(n, rest, in, s)
}

// holdMembers returns what makes real arrays of the handles in an object.
func (p *planner) holdMembers(o *object, step string) node {
	var pairs []node
	for _, m := range o.members {
		found := index(syntax.Text(m.name))
		if m.value.isHandle() {
			found = syntax.Chain(found, p.hold(m.value, step))
		}
		pairs = append(pairs, syntax.Text(m.name), found)
	}
	return syntax.New(syntax.Object, pairs...)
}

// printObject plans the printing of an object member by member.
func (p *planner) printObject(o *object) node {
	printed := map[string]node{}
	for _, m := range o.members {
		printed[m.name] = pipe(index(syntax.Text(m.name)), p.print(m.value))
	}
	inOrder := func(members []member) node {
		steps := []node{openOp()}
		for _, m := range members {
			steps = append(steps, memberOp(m.name), printed[m.name])
		}
		return syntax.New(syntax.Comma, append(steps, closeObjectOp())...)
	}
	sorted := slices.SortedFunc(slices.Values(o.members), func(a, b member) int { return cmp.Compare(a.name, b.name) })
	return syntax.New(syntax.If, sortsKeysOp(), inOrder(sorted), inOrder(o.members))
}
