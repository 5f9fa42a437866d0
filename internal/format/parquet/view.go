package parquet

import (
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/vector"
	"github.com/weir-streams/weir/internal/view"
)

// applyView returns the rows of a file as its folder or table presents them. It leaves root as it is.
// With marks, a column of the table that the file does not store still has its type.
func applyView(root *vector.Node, v view.View, marks bool) (*vector.Node, error) {
	seen := *root
	seen.Children = slices.Clip(seen.Children)
	m := mapping{marks: marks}
	if v.Schema != nil {
		m.byID = v.Schema.ByID
		if m.byID && len(root.Children) > 0 && !slices.ContainsFunc(root.Children, hasID) {
			return nil, damaged("its table finds columns by their IDs, and it has none")
		}
		seen.Children = m.members(root, v.Schema.Columns)
	}
	for _, f := range v.Fields {
		i := slices.IndexFunc(seen.Children, func(c *vector.Node) bool { return c.Name == f.Name })
		constant, err := value.Parse([]byte(f.JSON))
		switch {
		case err != nil:
			return nil, err
		case i < 0:
			seen.Children = append(seen.Children, &vector.Node{Kind: vector.Constant, Name: f.Name, Path: f.Name, Value: constant})
		case v.Schema != nil && i < len(v.Schema.Columns):
			seen.Children[i] = m.constant(v.Schema.Columns[i], constant)
		}
	}
	return &seen, nil
}

func hasID(n *vector.Node) bool { return n.Element != nil && n.Element.FieldID != 0 }

// A mapping fits the columns of a file to those of its table.
type mapping struct{ byID, marks bool }

func (m mapping) constant(c view.Column, v value.Value) *vector.Node {
	if m.marks && c.Type != view.Void {
		v = v.Marked(c.ColumnType(false).Mark())
	}
	return &vector.Node{Kind: vector.Constant, Name: c.Name, Path: c.Name, Value: v}
}

// members returns the children that the struct n has in the table.
func (m mapping) members(n *vector.Node, columns []view.Column) (members []*vector.Node) {
	taken := map[*vector.Node]bool{}
	for _, c := range columns {
		if stored := m.find(n, c); stored != nil && !taken[stored] {
			taken[stored], members = true, append(members, m.fit(stored, c))
		} else {
			members = append(members, m.constant(c, value.Value{}))
		}
	}
	return members
}

// find returns the child of n that stores a column, or nil.
func (m mapping) find(n *vector.Node, c view.Column) *vector.Node {
	if exact := n.Child(c.Stored); exact != nil && !m.byID {
		return exact
	}
	for _, child := range n.Children {
		if m.byID && hasID(child) && child.Element.FieldID == c.ID || !m.byID && strings.EqualFold(child.Name, c.Stored) {
			return child
		}
	}
	return nil
}

// fit returns the stored node n as the column c.
func (m mapping) fit(n *vector.Node, c view.Column) *vector.Node {
	fitted := *n
	fitted.Name = c.Name
	isNull := n.Kind == vector.Leaf && isNullType(n.Element)
	switch {
	case n.Refused != nil:
	case c.Type == view.Void && n.Kind == vector.Leaf && !isNull: // it stays a leaf, whose levels a list may need
		element := *n.Element
		element.LogicalType = format.LogicalType{Value: new(format.NullType)}
		fitted.Element = &element
	case c.Type == view.Void, isNull:
	case c.Type == view.Struct && n.Kind == vector.Struct:
		fitted.Children = m.members(n, c.Children)
		if len(fitted.Leaves()) == 0 { // all the fields that it had were dropped
			return m.constant(c, value.Value{})
		}
	case c.Type == view.Array && n.Kind == vector.List, c.Type == view.Map && n.Kind == vector.Map:
		fitted.Children = make([]*vector.Node, len(n.Children))
		for i, child := range n.Children {
			fitted.Children[i] = m.fit(child, c.Children[i])
		}
		if len(fitted.Leaves()) == 0 {
			fitted.Refused = unsupported("a list whose elements have none of the fields that its table gives them")
		}
	case n.Kind != vector.Leaf || !fitLeaf(&fitted, c):
		fitted.Refused = damaged("it stores a column in a way that does not fit the table's type, %s", c.Type)
	}
	return &fitted
}

func isNullType(e *format.SchemaElement) bool {
	_, isNull := e.LogicalType.Value.(*format.NullType)
	return isNull
}

// fitLeaf gives a leaf the type of its column, and reports whether its stored values can have that.
func fitLeaf(n *vector.Node, c view.Column) bool {
	from, element := n.Type, *n.Element
	n.Element, element.LogicalType, element.ConvertedType.Valid = &element, format.LogicalType{}, false
	is := func(forms ...vector.Form) bool { return slices.Contains(forms, from.Form) }
	var fits, widens bool
	switch c.Type {
	case view.Boolean:
		fits = is(vector.Bool)
	case view.Date:
		fits = is(vector.Date)
	case view.String, view.JSON, view.Binary:
		fits = is(vector.Binary, vector.String, vector.JSON, vector.UUID)
		n.Type.Form = map[view.Type]vector.Form{view.String: vector.String, view.JSON: vector.JSON, view.Binary: vector.Binary}[c.Type]
	case view.Byte, view.Short, view.Integer:
		fits = is(vector.Int, vector.Unsigned)
		element.LogicalType.Value = &format.IntType{BitWidth: int8(c.ColumnType(false).Kind.Bits()), IsSigned: true}
	case view.Long:
		fits, widens = is(vector.Int, vector.Unsigned), is(vector.Int) && from.Width == 4
		if widens {
			n.Type.Width = 8
		}
	case view.Float:
		fits = is(vector.Float)
	case view.Double:
		fits, widens = is(vector.Int, vector.Float) && from.Width >= 4, from != vector.Type{Form: vector.Float, Width: 8}
		n.Type = vector.Type{Form: vector.Float, Width: 8}
	case view.Decimal:
		fits, widens = is(vector.Int, vector.Decimal, vector.LongDecimal) && from.Scale <= c.Scale, is(vector.Int) || from.Scale != c.Scale
		element.LogicalType.Value = &format.DecimalType{Precision: int32(c.Precision), Scale: int32(c.Scale)}
		if widens {
			n.Type = vector.Type{Form: vector.LongDecimal, Width: 16, Scale: c.Scale}
		}
	case view.Timestamp, view.TimestampNTZ:
		fits, widens = is(vector.Timestamp, vector.Int96, vector.Date), !is(vector.Timestamp) || from.Scale != 6
		n.Type = vector.Type{Form: vector.Timestamp, Width: 8, Scale: 6, Zoned: c.Type == view.Timestamp}
	}
	if widens {
		n.Narrower = &from
	}
	return fits
}
