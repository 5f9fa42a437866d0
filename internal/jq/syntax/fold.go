package syntax

import (
	"slices"

	"github.com/weir-streams/weir/internal/jq/value"
)

// These constructors give a Const where all the parts are constant.

func allConstant(nodes []*Node) bool {
	return !slices.ContainsFunc(nodes, func(n *Node) bool { return n.Op != Const })
}

// array returns [body], or [] for nil.
func array(body *Node) *Node {
	var parts []*Node
	if body != nil {
		parts = []*Node{body}
		if body.Op == Comma {
			parts = body.Args
		}
	}
	if !allConstant(parts) {
		return New(Array, body)
	}
	items := make([]value.Value, len(parts))
	for i, part := range parts {
		items[i] = part.Value
	}
	return Constant(value.ArrayOf(items))
}

func object(args []*Node) *Node {
	var members []value.Member
	var vars []*Symbol
	for pair := range slices.Chunk(args, 2) {
		if key := pair[0]; key.Op == Pipe && key.Args[0].Op == Store {
			vars = append(vars, key.Args[0].Symbol)
		} else if allConstant(pair) && key.Value.Kind() == value.KindString {
			members = append(members, value.Member{Key: string(key.Value.AppendText(nil)), Value: pair[1].Value})
		}
	}
	if 2*len(members) < len(args) {
		return scoped(vars, New(Object, args...))
	}
	return Constant(value.ObjectOf(members...))
}

func (c *converter) checkKey(key *Node) *Node {
	if key.Op == Const && key.Value.Kind() != value.KindString {
		return c.failAt("", "Cannot use %s as object key", value.Describe(key.Value))
	}
	return key
}

func negate(n *Node) *Node {
	if n.Op == Const {
		if v, err := new(value.Arena).Negate(n.Value); err == nil {
			return Constant(v)
		}
	}
	return New(Negate, n)
}

func sliceKey(from, to *Node) *Node {
	if from.Op == Const && to.Op == Const {
		return Constant(new(value.Arena).SliceKey(from.Value, to.Value))
	}
	return New(SliceKey, from, to)
}
