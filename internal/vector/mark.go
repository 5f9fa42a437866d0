package vector

import (
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/weir-streams/weir/internal/column"
)

// MarkTypes has the values that are made of t carry the types of their columns, for an output that
// keeps those. It is called before t is shared.
func (t *Table) MarkTypes() {
	var geo map[string]*column.Geo
	for _, pair := range t.Metadata {
		if pair.Key == "geo" {
			geo = column.ParseGeo(pair.Value)
		}
	}
	t.Root.Stored = column.Of(column.Struct)
	for _, child := range t.Root.Children {
		child.markTypes(geo[child.Name])
		if child.Stored.Valid() {
			t.Root.Stored.Fields = append(t.Root.Stored.Fields, column.Field{Name: child.Name, Type: child.Stored})
		}
	}
}

// markTypes sets the Stored type and the Mark of n and of all below it.
func (n *Node) markTypes(geo *column.Geo) {
	for _, child := range n.Children {
		child.markTypes(nil)
	}
	t := new(column.Type)
	switch n.Kind {
	case Constant:
		if marked := n.Value.Mark().Type(); marked != nil {
			*t = *marked
		}
	case Leaf:
		*t = n.leafType()
	case Struct:
		t.Kind = column.Struct
		for _, child := range n.Children {
			t.Fields = append(t.Fields, column.Field{Name: child.Name, Type: child.Stored})
		}
	case List:
		t.Kind, t.Elem = column.List, n.Children[0].Stored
	case Map:
		t.Kind, t.Key, t.Elem = column.Map, n.Children[0].Stored, n.Children[1].Stored
		if !t.Key.Kind.IsLeaf() || t.Key.Kind == column.Null {
			t.Key = column.Of(column.String) // as which jq sees such a key
		}
	}
	t.Geo = geo
	n.Stored = t
	if t.Valid() && (t.Kind != column.Struct || len(t.Fields) > 0) {
		n.Mark = t.Mark()
	}
}

func (n *Node) leafType() column.Type {
	var e format.SchemaElement
	if n.Element != nil {
		e = *n.Element
	}
	logical, t := e.LogicalType.Value, n.Type
	if _, isNull := logical.(*format.NullType); isNull {
		return column.Type{}
	}
	switch t.Form {
	case Int, Unsigned:
		return column.Type{Kind: integerKind(t, &e)}
	case Float:
		return column.Type{Kind: [...]column.Kind{2: column.Float16, 4: column.Float, 8: column.Double}[t.Width]}
	case Decimal, LongDecimal:
		precision := int(e.Precision.V)
		if d, ok := logical.(*format.DecimalType); ok {
			precision = int(d.Precision)
		}
		return column.Type{Kind: column.Decimal, Precision: precision, Scale: t.Scale}
	case Time:
		zoned, ok := logical.(*format.TimeType)
		return column.Type{Kind: column.Time, Unit: t.Scale, UTC: !ok || zoned.IsAdjustedToUTC}
	case Timestamp:
		return column.Type{Kind: column.Timestamp, Unit: t.Scale, UTC: t.Zoned}
	case String:
		if _, ok := logical.(*format.EnumType); ok || isConverted(&e, deprecated.Enum) {
			return column.Type{Kind: column.Enum}
		}
	case Binary:
		return binaryType(t, &e)
	default:
	}
	return column.Type{Kind: [...]column.Kind{
		Bool: column.Boolean, String: column.String, JSON: column.JSON, UUID: column.UUID, Interval: column.Interval,
		Date: column.Date, Int96: column.Int96,
	}[t.Form]}
}

func isConverted(e *format.SchemaElement, to deprecated.ConvertedType) bool {
	return e.ConvertedType.Valid && e.ConvertedType.V == to
}

func integerKind(t Type, e *format.SchemaElement) column.Kind {
	kind, width := column.Int8, 0
	if t.Form == Unsigned {
		kind = column.Uint8
	}
	if logical, ok := e.LogicalType.Value.(*format.IntType); ok {
		width = int(logical.BitWidth)
	}
	switch {
	case t.Width == 8:
		return kind + 3
	case width == 8 || isConverted(e, deprecated.Int8) || isConverted(e, deprecated.Uint8):
		return kind
	case width == 16 || isConverted(e, deprecated.Int16) || isConverted(e, deprecated.Uint16):
		return kind + 1
	}
	return kind + 2
}

func binaryType(t Type, e *format.SchemaElement) column.Type {
	switch logical := e.LogicalType.Value.(type) {
	case *format.GeometryType:
		return column.Type{Kind: column.Geometry, CRS: logical.CRS}
	case *format.GeographyType:
		return column.Type{Kind: column.Geography, CRS: logical.CRS, Edges: int(logical.Algorithm)}
	case *format.BsonType:
		return column.Type{Kind: column.BSON}
	}
	if isConverted(e, deprecated.Bson) {
		return column.Type{Kind: column.BSON}
	}
	return column.Type{Kind: column.Binary, Length: t.Width}
}
