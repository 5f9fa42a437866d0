package compute

import (
	"context"
	"slices"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/filter"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/vector"
)

// A Projector finds the members that a program only passes on from a row to its result. For the others it
// runs the program, on rows that hold just what those depend on. It serves one goroutine.
type Projector struct {
	node       *syntax.Node
	expression *Expression
	wanted     *reach.Set

	table      *vector.Table
	projection *vector.Projection // for that table, or nil
}

// NewProjector returns a Projector for n, a part of program that [jq.PurityOf] finds pure. wanted is what
// the output itself looks at in a result.
func NewProjector(ctx context.Context, program *jq.Program, n *syntax.Node, wanted *reach.Set) *Projector {
	return &Projector{node: n, expression: NewExpression(ctx, program, n), wanted: wanted}
}

// Of returns the Projection of a table, or nil if the keys of the results cannot be told beforehand. It is
// valid until the call for another table.
func (p *Projector) Of(table *vector.Table) *vector.Projection {
	if p.table == table {
		return p.projection
	}
	p.table, p.projection = table, nil
	row := make(members, len(table.Root.Children))
	for i, child := range table.Root.Children {
		row[i] = vector.Member{Name: child.Name, From: child}
	}
	result, ok := row.after(p.node)
	if !ok {
		return nil
	}
	var computed []*reach.Set
	for i, m := range result {
		if m.From != nil {
			result[i].Stored = m.From.Stored
		}
		if m.From == nil || !isStoredAsRead(m.From) {
			result[i].From, computed = nil, append(computed, reach.Member(m.Name, reach.All()))
		}
	}
	wanted := reach.Union(p.wanted, reach.Union(computed...))
	p.expression.needs, p.expression.table = reach.Of(p.node, reach.Union(wanted, reach.Surface())).Input, nil
	p.projection = &vector.Projection{Members: result, Compute: p.compute}
	if p.node.Op == syntax.Identity && wanted == nil {
		p.projection.Compute = nil
	}
	return p.projection
}

// isStoredAsRead is false of maps and JSON, since reading them drops repeated keys.
func isStoredAsRead(n *vector.Node) bool {
	plain := true
	n.Walk(func(n *vector.Node) { plain = plain && n.Kind != vector.Map && n.Type.Form != vector.JSON })
	return plain
}

func (p *Projector) compute(b *vector.Batch, rows []int32, visit func(int, value.Value) bool) (ok bool, _ error) {
	x := p.expression
	codes, err := x.Codes(b, rows)
	if err != nil {
		return false, err
	}
	ok = true
	take := func(i int, r Result) { ok = ok && r.OK && visit(i, r.Value) }
	if codes == nil {
		err = x.Each(b, rows, take)
	}
	for i, code := range codes {
		take(i, x.Results[code])
	}
	return ok, err
}

// members are those of an object, as far as they are known before the program runs. One that an update
// may delete is among them, since a table takes an absent member for null.
type members []vector.Member

// after returns the members of what n makes of an object with these, and reports whether they are known.
func (in members) after(n *syntax.Node) (out members, ok bool) {
	switch {
	case n.Op == syntax.Identity || n.Op == syntax.Store:
		return slices.Clone(in), true
	case n.Op == syntax.Define || n.Op == syntax.Scope:
		return in.after(n.Args[0])
	case n.Op == syntax.Pipe:
		first, ok := in.after(n.Args[0])
		if !ok {
			return nil, false
		}
		return first.after(n.Args[1])
	case n.Op == syntax.Binary && n.Name == "+":
		left, isLeft := in.after(n.Args[0])
		right, isRight := in.after(n.Args[1])
		for _, m := range right {
			left = left.with(m)
		}
		return left, isLeft && isRight
	case n.Op == syntax.Const && n.Value.Kind() == value.KindObject:
		for _, m := range new(value.Arena).Members(n.Value) {
			out = append(out, vector.Member{Name: m.Key})
		}
		return out, true
	case n.Op == syntax.Object:
		return in.afterObject(n.Args)
	case n.Op == syntax.Assign:
		return in.afterAssign(n)
	case n.Op == syntax.Call && n.Symbol == nil && n.Name == "del" && len(n.Args) == 1:
		return in.afterDel(n.Args[0])
	}
	return nil, false
}

func (in members) afterObject(keysAndValues []*syntax.Node) (out members, ok bool) {
	for pair := range slices.Chunk(keysAndValues, 2) {
		if pair[0].Op != syntax.Const || pair[0].Value.Kind() != value.KindString {
			return nil, false
		}
		out = out.with(vector.Member{Name: string(pair[0].Value.AppendText(nil)), From: in.sourceOf(pair[1])})
	}
	return out, true
}

func (in members) afterAssign(n *syntax.Node) (out members, ok bool) {
	path, ok := filter.PathOf(n.Args[0])
	if !ok || len(path) == 0 {
		return nil, false
	}
	m := vector.Member{Name: path[0]}
	if n.Name == "=" && len(path) == 1 {
		m.From = in.sourceOf(n.Args[1])
	}
	return slices.Clone(in).with(m), true
}

func (in members) afterDel(paths *syntax.Node) (out members, ok bool) {
	each := []*syntax.Node{paths}
	if paths.Op == syntax.Comma {
		each = paths.Args
	}
	out = slices.Clone(in)
	for _, n := range each {
		path, ok := filter.PathOf(n)
		if !ok || len(path) == 0 {
			return nil, false
		}
		switch i := out.index(path[0]); {
		case i < 0:
		case len(path) == 1:
			out = slices.Delete(out, i, i+1)
		default:
			out[i].From = nil
		}
	}
	return out, true
}

// sourceOf returns the node whose values n gives, if n only looks them up and cannot fail. Otherwise it returns nil.
func (in members) sourceOf(n *syntax.Node) *vector.Node {
	path, ok := filter.PathOf(n)
	if !ok || len(path) == 0 {
		return nil
	}
	if i := in.index(path[0]); i >= 0 && in[i].From != nil {
		return in[i].From.At(path[1:])
	}
	return nil
}

func (in members) index(name string) int {
	return slices.IndexFunc(in, func(m vector.Member) bool { return m.Name == name })
}

// with returns the members with m in place of any that has its name. It may overwrite them.
func (in members) with(m vector.Member) members {
	if i := in.index(m.Name); i >= 0 {
		in[i] = m
		return in
	}
	return append(in, m)
}
