package schema

import (
	"cmp"
	"slices"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/internal/shape"
)

// Columns returns the shape of the rows that s describes: its properties, in their order, with their
// types. It returns nil if s lists none.
func (s *Schema) Columns() *shape.Shape {
	o := (&outliner{inside: map[*node]bool{}}).outline(s.root, 0)
	if len(o.fields) == 0 || o.types&shape.Object == 0 {
		return nil
	}
	o.types, o.open = shape.Object, false
	columns := new(shape.Shape)
	o.fill(columns, &columns.Root)
	return columns
}

// An outline is what a schema says of the shape of its values.
type outline struct {
	types  shape.Types
	format string
	fields []field
	open   bool     // objects are meant to have further keys
	items  *outline // nil: anything
}

type field struct {
	key string
	*outline
}

// An outliner bounds the outline of a schema that refers to itself, or to one part again and again.
type outliner struct {
	inside map[*node]bool
	made   int
}

func (m *outliner) outline(n *node, depth int) *outline {
	if n == nil || m.inside[n] || depth >= shape.MaxDepth || m.made > shape.MaxPlaces {
		return &outline{types: anyType}
	}
	m.made++
	m.inside[n] = true
	defer delete(m.inside, n)

	o := &outline{types: n.types, open: n.patterns != nil || n.additional != nil && n.additional.types != 0}
	if n.format == "date" || n.format == "date-time" {
		o.format = n.format
	}
	for _, c := range n.choices {
		o.types &= c.types()
	}
	for _, p := range n.properties {
		if p.schema == nil || p.schema.types != 0 {
			o.fields = append(o.fields, field{p.key, m.outline(p.schema, depth+1)})
		}
	}
	if n.items != nil || n.prefix != nil {
		o.items = m.either(append(slices.Clip(n.prefix), n.items), depth+1)
	}
	for _, part := range n.allOf {
		o.narrow(m.outline(part, depth), true)
	}
	for _, alternatives := range [][]*node{n.anyOf, n.oneOf, {n.then, n.els}} {
		if len(alternatives) > 0 {
			o.narrow(m.either(alternatives, depth), false)
		}
	}
	return o
}

// either returns the outline of the values that fit any of the nodes.
func (m *outliner) either(nodes []*node, depth int) *outline {
	o := new(outline)
	for _, n := range nodes {
		o.widen(m.outline(n, depth))
	}
	return o
}

func (c *choice) types() (types shape.Types) {
	if len(c.strings) > 0 {
		types = shape.String
	}
	for _, v := range c.others {
		types |= [...]shape.Types{
			value.KindNull: shape.Null, value.KindBool: shape.Bool, value.KindNumber: shape.Integer,
			value.KindArray: shape.Array, value.KindObject: shape.Object,
		}[v.Kind()]
		if v.Kind() == value.KindNumber && !isInteger(value.AppendJSON(nil, v)) {
			types |= shape.Fraction
		}
	}
	return types
}

func (o *outline) field(key string) *outline {
	if i := slices.IndexFunc(o.fields, func(f field) bool { return f.key == key }); i >= 0 {
		return o.fields[i].outline
	}
	return nil
}

// narrow makes o the outline of the values that fit other too. Unless other is certain, as alternatives
// are not, it says nothing of a field that o has given a type.
func (o *outline) narrow(other *outline, certain bool) {
	o.types, o.format, o.open = o.types&other.types, cmp.Or(o.format, other.format), o.open || other.open
	for _, f := range other.fields {
		if known := o.field(f.key); known == nil {
			o.fields = append(o.fields, f)
		} else if certain || known.types == anyType {
			known.narrow(f.outline, certain)
		}
	}
	if o.items == nil {
		o.items = other.items
	} else if other.items != nil {
		o.items.narrow(other.items, certain)
	}
}

// widen makes o the outline of the values that fit other instead, too.
func (o *outline) widen(other *outline) {
	switch {
	case other.types&shape.String == 0:
	case o.types&shape.String == 0:
		o.format = other.format
	case o.format != other.format:
		o.format = ""
	}
	switch {
	case other.types&shape.Array == 0:
	case o.types&shape.Array == 0 || other.items == nil:
		o.items = other.items
	case o.items != nil:
		o.items.widen(other.items)
	}
	for _, f := range other.fields {
		if known := o.field(f.key); known != nil {
			known.widen(f.outline)
		} else {
			o.fields = append(o.fields, f)
		}
	}
	o.types, o.open = o.types|other.types, o.open || other.open
}

// fill makes n, a node of s, say what o does.
func (o *outline) fill(s *shape.Shape, n *shape.Node) {
	n.Types, n.Format = o.types, o.format
	if o.types&shape.Object != 0 && o.open {
		n.Wide = true
	} else if o.types&shape.Object != 0 {
		for _, f := range o.fields {
			f.fill(s, s.Field(n, f.key))
		}
	}
	if o.types&^shape.Null == shape.Array {
		cmp.Or(o.items, &outline{types: anyType}).fill(s, s.Elem(n))
	}
}

// fitsColumn reports whether a typed column of n's shape can hold the value at a place on the tape.
// Keys that have no column are left for the table to refuse.
func (c *Checker) fitsColumn(n *shape.Node, at uint32) bool {
	e, types := &c.doc.Tape[at], n.Types&^shape.Null
	isNumbers := types != 0 && types&^(shape.Integer|shape.Fraction) == 0
	isMixed := types&(types-1) != 0 && !isNumbers
	wants := ""
	switch {
	case e.Kind == scan.Null || isMixed:
	case kindTypes[e.Kind&7]&types == 0:
		wants = cmp.Or(nameTypes(types), "null")
	case e.Kind == scan.Number:
		wants = numberWanted(types, c.text(e))
	case e.Kind == scan.String && n.Format != "":
		if _, ok := shape.ParseTime(n.Format, c.stringOf(e)); !ok {
			wants = "the format " + n.Format + " of RFC 3339"
		}
	case e.Kind >= scan.Array:
		return c.childrenFitColumns(n, at)
	}
	if wants != "" {
		c.broken = rule{at: at, column: wants}
	}
	return wants == ""
}

// numberWanted returns what a column of these types wants, or "" if it can hold the number.
func numberWanted(types shape.Types, text []byte) string {
	if types != shape.Integer {
		if shape.NumberTypes(text)&shape.NotDouble != 0 {
			return "a number that a DOUBLE holds exactly"
		}
	} else if _, ok := number(text).Int(); !ok {
		return "an integer of 64 bits"
	}
	return ""
}

func (c *Checker) childrenFitColumns(n *shape.Node, at uint32) bool {
	tape, next := c.doc.Tape, 0
	for i, end := at+1, at+tape[at].Span; i < end; i += tape[i].Span {
		child := n.Elem
		if tape[at].Kind == scan.Object {
			next = n.Find(&c.doc, &tape[i], next) + 1
			if next == 0 {
				continue
			}
			child = n.Fields[next-1]
		}
		if !c.fitsColumn(child, i) {
			return false
		}
	}
	return true
}
