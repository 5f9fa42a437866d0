package vector

import (
	"bytes"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/value"
)

// A Table describes the rows of one file. It never changes.
type Table struct {
	Root     *Node // a Struct, with only what the run needs
	Metadata []format.KeyValue
}

// A Kind is the sort of a Node.
type Kind uint8

// The kinds of Node.
const (
	Leaf     Kind = iota
	Struct        // at least one leaf lies below it, unless it is the root
	List          // its one child is the element
	Map           // its children are the key and the value
	Constant      // a field that is not stored, and has the same Value in every row
)

// A Node is a place in the rows of a file, as jq sees it.
//
// Only leaves are stored, each value with two levels. The definition level counts the optional or
// repeated fields above it that are present. The repetition level says which of the lists above it
// the value continues; 0 starts a row.
type Node struct {
	Kind     Kind
	Name     string
	Path     string // for messages
	Children []*Node
	Element  *format.SchemaElement // as the file has it; nil for a Constant and the root
	Refused  error                 // why it cannot be read

	Optional bool
	Defined  uint8 // the definition level from which it is not null; a list has elements above it
	Repeated uint8 // the repetition level of a further element of a list or map; a leaf's highest

	Column int  // of a Leaf, among those of the file
	Type   Type // of a Leaf
	// Narrower, if set, is the type that the file stores a Leaf in. Its values are widened as they are decoded.
	Narrower *Type

	Value value.Value // of a Constant

	// Stored is its type as a column, and Mark is what its values carry. [Table.MarkTypes] sets both.
	Stored *column.Type
	Mark   column.Mark
}

// Child returns the field of a Struct that has this name, or nil.
func (n *Node) Child(name string) *Node {
	for _, c := range n.Children {
		if c.Name == name {
			return c
		}
	}
	return nil
}

// Same reports whether n and other make the same values of the same columns of their files.
func (n *Node) Same(other *Node) bool {
	return n.Kind == other.Kind && n.Name == other.Name && n.Path == other.Path && n.Column == other.Column && n.Type == other.Type &&
		n.Optional == other.Optional && n.Defined == other.Defined && n.Repeated == other.Repeated && n.Mark == other.Mark &&
		n.Narrower == nil && other.Narrower == nil && (n.Kind != Leaf || n.Element.Type == other.Element.Type) &&
		(n.Kind != Constant || n.Value.Mark() == other.Value.Mark() && bytes.Equal(value.AppendJSON(nil, n.Value), value.AppendJSON(nil, other.Value))) &&
		slices.EqualFunc(n.Children, other.Children, (*Node).Same)
}

// absent stands for a field that the rows lack.
var absent = &Node{Kind: Constant}

// At returns the node that a lookup of these keys comes to, or nil if it may fail or goes through a map.
func (n *Node) At(path []string) *Node {
	for _, name := range path {
		if n.Kind != Struct {
			return nil
		}
		n = n.Child(name)
		if n == nil {
			return absent
		}
	}
	return n
}

// Scalar is At for a Leaf or Constant that never gives an array or an object. It returns nil for any other.
func (n *Node) Scalar(path []string) *Node {
	n = n.At(path)
	if n != nil && (n.Kind == Constant || n.Kind == Leaf && n.Type.Form != JSON && n.Type.Form != Interval) {
		return n
	}
	return nil
}

// Narrow returns a copy of the root n with only what is needed.
func (n *Node) Narrow(needs *reach.Set) *Node { return n.narrow(needs, true) }

func (n *Node) narrow(needs *reach.Set, isRoot bool) *Node {
	kept := *n
	kept.Children = nil
	switch {
	case n.Refused != nil:
	case n.Kind == List:
		kept.Children = []*Node{n.Children[0].narrow(reach.Union(needs.Items(), reach.Surface()), false)}
	case n.Kind == Map:
		kept.Children = []*Node{n.Children[0], n.Children[1].narrow(reach.Union(needs.AnyField(), reach.Surface()), false)}
	case n.Kind == Struct:
		// The levels of some leaf must say where a struct is null.
		witness := -1
		if !isRoot && !slices.ContainsFunc(n.Children, func(c *Node) bool { return c.Kind != Constant && needs.Field(c.Name) != nil }) {
			witness = slices.IndexFunc(n.Children, func(c *Node) bool { return c.Kind != Constant })
		}
		for i, c := range n.Children {
			if wanted := needs.Field(c.Name); wanted != nil || i == witness {
				kept.Children = append(kept.Children, c.narrow(reach.Union(wanted, reach.Surface()), false))
			}
		}
	}
	return &kept
}

// Leaves returns the leaves of n, in order.
func (n *Node) Leaves() (leaves []*Node) {
	n.Walk(func(n *Node) {
		if n.Kind == Leaf {
			leaves = append(leaves, n)
		}
	})
	return leaves
}

// Walk calls visit for n, and then for all below it, in order.
func (n *Node) Walk(visit func(*Node)) {
	visit(n)
	for _, c := range n.Children {
		c.Walk(visit)
	}
}
