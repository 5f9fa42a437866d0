package shape

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/column/cell"
)

// RowType returns the one type that can hold every row of s, as a typed table needs. It also returns
// what the user should hear of it, a sentence each.
func (s *Shape) RowType() (row *column.Type, notes []string) {
	var r resolver
	row = r.structOf(&s.Root, "")
	if a, b, ok := s.Root.keysAlikeButForCase(); ok {
		r.notes = append(r.notes, fmt.Sprintf("the columns %q and %q differ only in case, which DuckDB and Spark ignore", a, b))
	}
	return row, r.notes
}

type resolver struct{ notes []string }

// typeOf returns the type of the place n, which may be nil. The hint serves if n has had no value.
func (r *resolver) typeOf(n *Node, hint *column.Type, path string) *column.Type {
	if !n.HasValues() {
		if n != nil && n.Hinted != nil {
			return n.Hinted
		}
		return cmp.Or(hint, column.Of(column.Null))
	}
	own, reason := n.ownType()
	if reason != "" {
		r.notes = append(r.notes, fmt.Sprintf("%q is a JSON column, because %s", path, reason))
	}
	if own.Kind.IsLeaf() {
		return own
	}
	t := *own
	if hint := cmp.Or(n.Hinted, hint); hint != nil && hint.Kind == t.Kind {
		t.Elem, t.Geo = cmp.Or(t.Elem, hint.Elem), cmp.Or(t.Geo, hint.Geo)
	}
	if t.Kind == column.Struct {
		t.Fields = r.structOf(n, path).Fields
	} else {
		t.Elem = r.typeOf(n.Elem, t.Elem, path+"[]")
	}
	return &t
}

func (r *resolver) structOf(n *Node, path string) *column.Type {
	t := &column.Type{Kind: column.Struct, Fields: make([]column.Field, len(n.Fields))}
	for i, f := range n.Fields {
		t.Fields[i] = column.Field{Name: f.Key, Type: r.typeOf(f, nil, path+"."+f.Key)}
	}
	return t
}

// HasValues reports whether the type of n, which may be nil, rests on more than nulls.
func (n *Node) HasValues() bool {
	return n != nil && (n.Types&^Null != 0 || n.Carried != nil || n.Fixed != nil)
}

// HoldsAnything reports whether n is a JSON column whatever values it is still given.
func (n *Node) HoldsAnything() bool {
	if !n.HasValues() {
		return false
	}
	t, reason := n.ownType()
	return t.Kind == column.JSON && reason != hasNoKeys
}

const (
	hasNoKeys    = "it has no keys"
	severalTypes = "its values are of several types"
	inexact      = "its numbers fit neither INT64 nor DOUBLE exactly"
)

var plainKinds = []column.Kind{column.Boolean, column.Int64, column.Double, column.String, column.List, column.Struct}

// ownType returns the type of a place that has values, apart from the types of its children. For a
// JSON column that no one asked for, it also returns the reason.
func (n *Node) ownType() (t *column.Type, reason string) {
	json := column.Of(column.JSON)
	t = n.Fixed
	if t == nil {
		t, reason = n.joinedType()
	} else if kind := n.Types.Kind(); n.Accepts == cell.Exact && slices.Contains(plainKinds, t.Kind) && kind != column.Null {
		// Rows that were held to Fixed add no types. Those of a checkpoint in the plain version were not.
		t = column.Join(t, column.Of(kind))
	}
	switch {
	case t.Kind.IsLeaf():
		return t, reason
	case n.Wide:
		return json, "it has too many different keys or levels, or a key that cannot name a column"
	case t.Kind == column.Struct && len(n.Fields) == 0:
		return json, hasNoKeys
	}
	if a, b, ok := n.keysAlikeButForCase(); ok && n.Fixed == nil {
		return json, fmt.Sprintf("its keys %q and %q differ only in case", a, b)
	}
	return t, ""
}

// joinedType joins the type of the values that have marks with that of the others.
func (n *Node) joinedType() (t *column.Type, reason string) {
	json, types := column.Of(column.JSON), n.Types&^(Null|NotDouble)
	switch {
	case n.Carried != nil && n.Carried.Kind == column.JSON:
		return json, ""
	case types == 0, types == Object && len(n.Fields) == 0 && n.Carried != nil && n.Carried.Kind == column.Map:
		t = n.Carried
	case types&NotInt64 != 0 && types&(Bool|String|Array|Object) == 0:
		return json, inexact
	default:
		t = column.Join(n.Carried, n.plainType(types))
	}
	switch {
	case t == nil || t.Kind == column.JSON:
		return json, severalTypes
	case t.Kind == column.Double && n.Types&NotDouble != 0:
		return json, inexact
	}
	return t, ""
}

func (n *Node) plainType(types Types) *column.Type {
	switch {
	case types == String && n.Format == "date":
		return column.Of(column.Date)
	case types == String && n.Format == "date-time":
		return &column.Type{Kind: column.Timestamp, Unit: column.Micros, UTC: true}
	}
	return column.Of(types.Kind())
}

// Kind returns the kind of column for values of these types that have no mark.
func (t Types) Kind() column.Kind {
	switch t &^ (Null | NotDouble) {
	case 0:
		return column.Null
	case Bool:
		return column.Boolean
	case Integer:
		return column.Int64
	case Fraction, Integer | Fraction:
		return column.Double
	case String:
		return column.String
	case Array:
		return column.List
	case Object:
		return column.Struct
	}
	return column.JSON
}

// keysAlikeButForCase returns two keys of n that many readers of tables cannot tell apart, if there are any.
func (n *Node) keysAlikeButForCase() (a, b string, found bool) {
	seen := make(map[string]string, len(n.Fields))
	for _, field := range n.Fields {
		lower := strings.ToLower(field.Key)
		if earlier, ok := seen[lower]; ok {
			return earlier, field.Key, true
		}
		seen[lower] = field.Key
	}
	return "", "", false
}

// Torn returns a place at or below n that was stored as integers, and whose later values need it both to stay
// that and to become doubles. Each of those values fits by itself. stored is the type of n, or nil.
func (n *Node) Torn(stored *column.Type) (path Path, found bool) {
	switch {
	case n == nil || stored == nil:
		return nil, false
	case stored.Kind.IsInteger():
		return nil, n.Fixed != nil && n.Fixed.Kind == column.Double && n.Accepts == cell.Exact && n.Types&NotDouble != 0
	}
	for _, f := range stored.Fields {
		if path, found := n.Member(f.Name).Torn(f.Type); found {
			return slices.Insert(path, 0, Step{Key: f.Name}), true
		}
	}
	if path, found := n.Elem.Torn(stored.Elem); found {
		return slices.Insert(path, 0, Step{Elements: true}), true
	}
	return nil, false
}

// Of returns the shape of a table whose rows have this type, in which every column is fixed.
func Of(row *column.Type) *Shape { return Settled(row, new(Shape)) }

// Hinted returns the shape of a row of this type in which each column is null.
func Hinted(row *column.Type) *Shape {
	s := new(Shape)
	for _, f := range row.Fields {
		s.Field(&s.Root, f.Name).Hinted = f.Type
	}
	return s
}

// Settled is Of for a table whose rows so far had the shape seen, of which it remembers the integer
// columns that cannot become doubles.
func Settled(row *column.Type, seen *Shape) *Shape {
	s := new(Shape)
	s.settle(&s.Root, row, &seen.Root)
	return s
}

func (s *Shape) settle(n *Node, t *column.Type, seen *Node) {
	if t.Kind == column.Null {
		return
	}
	fixed := *t
	fixed.Fields, fixed.Elem, fixed.Geo = nil, nil, t.Geo.General()
	n.Fixed = &fixed
	var elements *Node
	if seen != nil {
		n.Types, elements = seen.Types&NotDouble, seen.Elem
	}
	if t.Kind == column.Struct {
		n.Types = Object
	}
	for _, f := range t.Fields {
		s.settle(s.Field(n, f.Name), f.Type, seen.Member(f.Name))
	}
	if t.Elem != nil {
		s.settle(s.Elem(n), t.Elem, elements)
	}
}
