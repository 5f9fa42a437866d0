package parquet

import (
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/weir-streams/weir/internal/jq/reach"
)

// maxDepth bounds the nesting of a schema, so that a level fits in a byte.
const maxDepth = 250

type nodeKind uint8

const (
	leafNode nodeKind = iota
	structNode
	listNode // its one child is the element
	mapNode  // its children are the key and the value
)

// A node is a place in a file's rows, as JSON sees it.
//
// Parquet stores only leaves, each value with two levels. The definition level counts the optional
// or repeated fields above it that are present. The repetition level says which of the lists above
// it the value continues; 0 starts a row.
type node struct {
	kind     nodeKind
	name     string
	path     string // for messages
	children []*node
	refused  error // why it cannot be read

	optional bool
	defined  uint8 // the definition level from which it is not null; a list has elements above it
	repeated uint8 // the repetition level of a further element of a list or map; a leaf's highest

	// For a leaf:
	index    int // among the file's columns
	physical format.Type
	width    int // of a value in bytes, or 0 if that varies
	print    printer
}

// A field is an element of the schema with its children.
type field struct {
	*format.SchemaElement
	children []field
	index    int // of a leaf
}

func (f field) is(repetition format.FieldRepetitionType) bool {
	return f.RepetitionType.V == repetition
}

func (f field) isLeaf() bool { return f.Type.Valid && len(f.children) == 0 }

// readSchema returns the tree for a schema, which is listed depth first, and its number of leaves.
func readSchema(elements []format.SchemaElement) (root *node, leaves int, err error) {
	var read func(depth int) (field, error)
	read = func(depth int) (field, error) {
		if len(elements) == 0 {
			return field{}, damaged("its schema is incomplete")
		}
		if depth > maxDepth {
			return field{}, unsupported("over %d levels of nesting", maxDepth)
		}
		f := field{SchemaElement: &elements[0], index: leaves}
		elements = elements[1:]
		for range f.NumChildren.V {
			child, err := read(depth + 1)
			if err != nil {
				return f, err
			}
			f.children = append(f.children, child)
		}
		if depth > 0 && f.isLeaf() {
			leaves++
		}
		return f, nil
	}
	top, err := read(0)
	if err != nil {
		return nil, 0, err
	}
	if len(elements) > 0 {
		return nil, 0, damaged("its schema has fields outside the root")
	}
	root = &node{kind: structNode}
	root.addMembers(top)
	return root, leaves, nil
}

// child returns the node for a field inside n, which is a struct.
func (n *node) child(f field) *node {
	c := &node{name: f.Name, path: strings.TrimPrefix(n.path+"."+f.Name, "."), defined: n.defined, repeated: n.repeated}
	switch {
	case f.is(format.Repeated):
		c.kind, c.repeated = listNode, c.repeated+1
		c.children = []*node{c.element().describe(f)}
		return c
	case f.is(format.Optional):
		c.optional, c.defined = true, c.defined+1
	}
	return c.describe(f)
}

// element returns a node for an element of n, which is a list or map, with no type yet.
func (n *node) element() *node {
	return &node{path: n.path, defined: n.defined + 1, repeated: n.repeated}
}

// describe gives n the type of f, whatever its repetition.
func (n *node) describe(f field) *node {
	logical := annotation(f.SchemaElement)
	if f.isLeaf() {
		n.index, n.physical = f.index, f.Type.V
		n.width, n.print, n.refused = leafType(f.SchemaElement, logical)
		return n
	}
	wraps := len(f.children) == 1 && f.children[0].is(format.Repeated)
	_, isList := logical.(*format.ListType)
	_, isMap := logical.(*format.MapType)
	_, isVariant := logical.(*format.VariantType)
	switch {
	case wraps && isMap && len(f.children[0].children) == 2:
		n.kind, n.repeated = mapNode, n.repeated+1
		pair := n.element()
		pair.addMembers(f.children[0])
		n.children = pair.children
	case wraps && (isList || isMap): // a map with no values is a list of its keys
		n.kind, n.repeated = listNode, n.repeated+1
		n.children = []*node{n.listElement(f)}
	default:
		n.kind = structNode
		n.addMembers(f)
	}
	switch {
	case isVariant:
		n.refused = unsupported("the VARIANT type")
	case len(f.children) == 0:
		n.refused = unsupported("a group that has no fields")
	}
	return n
}

// listElement follows the format's rules for old files, in which the repeated field is itself the
// element and does not wrap it.
func (n *node) listElement(list field) *node {
	f := list.children[0]
	if len(f.children) != 1 || f.children[0].is(format.Repeated) || f.Name == "array" || f.Name == list.Name+"_tuple" {
		return n.element().describe(f)
	}
	return n.element().child(f.children[0])
}

// addMembers gives a repeated name a number, so that no column is lost.
func (n *node) addMembers(group field) {
	given, used := map[string]bool{}, map[string]int{}
	for _, f := range group.children {
		given[f.Name] = true
	}
	for _, f := range group.children {
		c := n.child(f)
		base := strings.ToValidUTF8(f.Name, "\ufffd")
		c.name = base
		for used[c.name] > 0 || c.name != f.Name && given[c.name] {
			used[base] = max(used[base], 1) + 1
			c.name = base + "_" + strconv.Itoa(used[base])
		}
		used[c.name] = 1
		n.children = append(n.children, c)
	}
}

// annotation returns a field's logical type, or nil. Older files have only a converted type.
func annotation(e *format.SchemaElement) format.LogicalTypeValue {
	if e.LogicalType.Value != nil || !e.ConvertedType.Valid {
		return e.LogicalType.Value
	}
	millis, micros := format.TimeUnit{Value: new(format.MilliSeconds)}, format.TimeUnit{Value: new(format.MicroSeconds)}
	switch e.ConvertedType.V {
	case deprecated.UTF8, deprecated.Enum:
		return new(format.StringType)
	case deprecated.Json:
		return new(format.JsonType)
	case deprecated.List:
		return new(format.ListType)
	case deprecated.Map, deprecated.MapKeyValue:
		return new(format.MapType)
	case deprecated.Decimal:
		return &format.DecimalType{Scale: e.Scale.V}
	case deprecated.Date:
		return new(format.DateType)
	case deprecated.TimeMillis:
		return &format.TimeType{Unit: millis}
	case deprecated.TimeMicros:
		return &format.TimeType{Unit: micros}
	case deprecated.TimestampMillis:
		return &format.TimestampType{Unit: millis}
	case deprecated.TimestampMicros:
		return &format.TimestampType{Unit: micros}
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		return &format.IntType{IsSigned: false}
	}
	return nil
}

// narrow returns a copy of n with only what is needed. A struct keeps at least one leaf, whose
// levels say where the struct is null; the root need not.
func (n *node) narrow(needs *reach.Set, isRoot bool) (*node, error) {
	if n.refused != nil {
		return nil, inColumn(n.refused, n.path)
	}
	wanted := make([]*reach.Set, len(n.children))
	switch n.kind {
	case listNode:
		wanted[0] = reach.Union(needs.Items(), reach.Surface())
	case mapNode:
		wanted[0], wanted[1] = reach.All(), reach.Union(needs.AnyField(), reach.Surface())
	case structNode:
		for i, c := range n.children {
			wanted[i] = needs.Field(c.name)
		}
		if !isRoot && !slices.ContainsFunc(wanted, func(s *reach.Set) bool { return s != nil }) {
			wanted[0] = reach.Surface()
		}
	}
	kept := *n
	kept.children = nil
	for i, c := range n.children {
		if wanted[i] == nil {
			continue
		}
		narrowed, err := c.narrow(wanted[i], false)
		if err != nil {
			return nil, err
		}
		kept.children = append(kept.children, narrowed)
	}
	return &kept, nil
}

// appendLeaves appends the leaves of n in the order of the file.
func (n *node) appendLeaves(leaves []*node) []*node {
	if n.kind == leafNode {
		return append(leaves, n)
	}
	for _, c := range n.children {
		leaves = c.appendLeaves(leaves)
	}
	return leaves
}
