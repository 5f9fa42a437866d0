package parquet

import (
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/weir-streams/weir/internal/vector"
)

// maxDepth bounds the nesting of a schema, so that a level fits in a byte.
const maxDepth = 250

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
func readSchema(elements []format.SchemaElement) (root *vector.Node, leaves int, err error) {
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
			below, err := read(depth + 1)
			if err != nil {
				return f, err
			}
			f.children = append(f.children, below)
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
	root = &vector.Node{Kind: vector.Struct}
	addMembers(root, top)
	return root, leaves, nil
}

// child returns the node for a field inside n, which is a struct.
func child(n *vector.Node, f field) *vector.Node {
	c := &vector.Node{Name: f.Name, Path: strings.TrimPrefix(n.Path+"."+f.Name, "."), Defined: n.Defined, Repeated: n.Repeated}
	switch {
	case f.is(format.Repeated):
		c.Kind, c.Repeated = vector.List, c.Repeated+1
		c.Children = []*vector.Node{describe(element(c), f)}
		return c
	case f.is(format.Optional):
		c.Optional, c.Defined = true, c.Defined+1
	}
	return describe(c, f)
}

// element returns a node for an element of n, which is a list or map, with no type yet.
func element(n *vector.Node) *vector.Node {
	return &vector.Node{Path: n.Path, Defined: n.Defined + 1, Repeated: n.Repeated}
}

// describe gives n the type of f, whatever its repetition.
func describe(n *vector.Node, f field) *vector.Node {
	logical := annotation(f.SchemaElement)
	n.Element = f.SchemaElement
	if f.isLeaf() {
		n.Column = f.index
		n.Type, n.Refused = leafType(f.SchemaElement, logical)
		return n
	}
	wraps := len(f.children) == 1 && f.children[0].is(format.Repeated)
	_, isList := logical.(*format.ListType)
	_, isMap := logical.(*format.MapType)
	_, isVariant := logical.(*format.VariantType)
	switch {
	case wraps && isMap && len(f.children[0].children) == 2:
		n.Kind, n.Repeated = vector.Map, n.Repeated+1
		pair := element(n)
		addMembers(pair, f.children[0])
		n.Children = pair.Children
	case wraps && (isList || isMap): // a map with no values is a list of its keys
		n.Kind, n.Repeated = vector.List, n.Repeated+1
		n.Children = []*vector.Node{listElement(n, f)}
	default:
		n.Kind = vector.Struct
		addMembers(n, f)
	}
	switch {
	case isVariant:
		n.Refused = unsupported("the VARIANT type")
	case len(f.children) == 0:
		n.Refused = unsupported("a group that has no fields")
	}
	return n
}

// listElement follows the format's rules for old files, in which the repeated field is itself the
// element and does not wrap it.
func listElement(n *vector.Node, list field) *vector.Node {
	f := list.children[0]
	if len(f.children) != 1 || f.children[0].is(format.Repeated) || f.Name == "array" || f.Name == list.Name+"_tuple" {
		return describe(element(n), f)
	}
	return child(element(n), f.children[0])
}

// addMembers gives a repeated name a number, so that no column is lost.
func addMembers(n *vector.Node, group field) {
	given, used := map[string]bool{}, map[string]int{}
	for _, f := range group.children {
		given[f.Name] = true
	}
	for _, f := range group.children {
		c := child(n, f)
		base := strings.ToValidUTF8(f.Name, "\ufffd")
		c.Name = base
		for used[c.Name] > 0 || c.Name != f.Name && given[c.Name] {
			used[base] = max(used[base], 1) + 1
			c.Name = base + "_" + strconv.Itoa(used[base])
		}
		used[c.Name] = 1
		n.Children = append(n.Children, c)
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
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: millis}
	case deprecated.TimestampMicros:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: micros}
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		return &format.IntType{IsSigned: false}
	}
	return nil
}

// maxScale bounds a decimal's places, each of which is printed, and maxWidth the values of a fixed length.
const maxScale, maxWidth = 1000, 64 << 20

// leafType returns how jq sees the values of a leaf.
func leafType(e *format.SchemaElement, logical format.LogicalTypeValue) (vector.Type, error) {
	physical := e.Type.V
	t, err := physicalType(physical, int(e.TypeLength.V))
	if err != nil {
		return t, err
	}
	isInt, isFixed, isBytes := t.Form == vector.Int, physical == format.FixedLenByteArray, t.Form == vector.Binary
	fits := true
	switch logical := logical.(type) {
	case *format.StringType, *format.EnumType:
		fits, t.Form = isBytes, vector.String
	case *format.JsonType:
		fits, t.Form = isBytes, vector.JSON
	case *format.UUIDType:
		fits, t.Form = isFixed && t.Width == 16, vector.UUID
	case *format.Float16Type:
		fits, t.Form = isFixed && t.Width == 2, vector.Float
	case *format.IntType:
		fits = isInt
		if !logical.IsSigned {
			t.Form = vector.Unsigned
		}
	case *format.DecimalType:
		t.Form, t.Scale = vector.LongDecimal, int(logical.Scale)
		fits = (isInt || isBytes) && t.Scale >= 0 && t.Scale <= maxScale
		if isInt {
			t.Form = vector.Decimal
		}
	case *format.DateType:
		fits, t.Form = physical == format.Int32, vector.Date
	case *format.TimeType:
		t.Form, t.Scale = vector.Time, digitsOf(logical.Unit)
		fits = isInt && t.Scale > 0
	case *format.TimestampType:
		t.Form, t.Scale, t.Zoned = vector.Timestamp, digitsOf(logical.Unit), logical.IsAdjustedToUTC
		fits = physical == format.Int64 && t.Scale > 0
	case nil:
		if e.ConvertedType.Valid && e.ConvertedType.V == deprecated.Interval && isFixed && t.Width == 12 {
			t.Form = vector.Interval
		}
	}
	if !fits {
		return t, unsupported("this form of %s on %s", annotationName(logical), physical)
	}
	return t, nil
}

func physicalType(physical format.Type, length int) (vector.Type, error) {
	switch physical {
	case format.Boolean:
		return vector.Type{Form: vector.Bool, Width: 1}, nil
	case format.Int32:
		return vector.Type{Form: vector.Int, Width: 4}, nil
	case format.Int64:
		return vector.Type{Form: vector.Int, Width: 8}, nil
	case format.Int96:
		return vector.Type{Form: vector.Int96, Width: 12, Scale: 9, Zoned: true}, nil
	case format.Float:
		return vector.Type{Form: vector.Float, Width: 4}, nil
	case format.Double:
		return vector.Type{Form: vector.Float, Width: 8}, nil
	case format.ByteArray:
		return vector.Type{Form: vector.Binary}, nil
	case format.FixedLenByteArray:
		if length <= 0 || length > maxWidth {
			return vector.Type{}, damaged("values of a fixed length of %d", length)
		}
		return vector.Type{Form: vector.Binary, Width: length}, nil
	}
	return vector.Type{}, unsupported("the physical type %d", physical)
}

// digitsOf returns how many digits of a second a unit has, or 0 if the unit is missing.
func digitsOf(unit format.TimeUnit) int {
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		return 3
	case *format.MicroSeconds:
		return 6
	case *format.NanoSeconds:
		return 9
	}
	return 0
}

// annotationName does not ask a time for its name, since its unit may be missing.
func annotationName(logical format.LogicalTypeValue) string {
	switch logical.(type) {
	case *format.TimeType:
		return "TIME"
	case *format.TimestampType:
		return "TIMESTAMP"
	}
	return logical.String()
}
