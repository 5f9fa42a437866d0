// Package column describes the types of a typed table's columns, apart from any file format.
package column

import (
	"slices"
	"strings"
)

// A Kind is a type without its parameters.
type Kind uint8

// The kinds of column. Any of them may hold nulls. Their values are part of a [Mark], which is stored.
const (
	Null Kind = iota // holds nothing but nulls
	Boolean
	Int8
	Int16
	Int32
	Int64
	Uint8
	Uint16
	Uint32
	Uint64
	Float16
	Float
	Double
	Decimal
	String
	Enum // text, of which there are few different values
	Date
	Time
	Timestamp
	Int96 // the old form of timestamp: nanoseconds in UTC, over a range of millions of years
	UUID
	Binary // of any length, unless Length is set
	BSON
	Geometry
	Geography
	Interval // months, days and milliseconds
	JSON     // holds any value, as its text
	List
	Map
	Struct
)

// IsInteger reports whether k is one of the kinds from Int8 to Uint64.
func (k Kind) IsInteger() bool { return k >= Int8 && k <= Uint64 }

// IsUnsigned reports whether k is one of the kinds from Uint8 to Uint64.
func (k Kind) IsUnsigned() bool { return k >= Uint8 && k <= Uint64 }

// IsFloat reports whether k is Float16, Float or Double.
func (k Kind) IsFloat() bool { return k >= Float16 && k <= Double }

// IsNumber reports whether a program sees the values of such a column as numbers.
func (k Kind) IsNumber() bool { return k >= Int8 && k <= Decimal }

// IsText reports whether a program sees the values of such a column as strings.
func (k Kind) IsText() bool { return k >= String && k <= Geography }

// IsTimestamp reports whether k is Timestamp or Int96.
func (k Kind) IsTimestamp() bool { return k == Timestamp || k == Int96 }

// IsLeaf reports whether such a column has no columns inside it.
func (k Kind) IsLeaf() bool { return k < List }

// Bits returns the width of an integer kind.
func (k Kind) Bits() int { return 8 << ((k - Int8) % 4) }

// The units of a Time or a Timestamp, as the digits of a second.
const (
	Millis = 3
	Micros = 6
	Nanos  = 9
)

// A Type is the type of a column or, as a Struct, that of a row. It does not change once it is
// shared. Its JSON is a stored format.
type Type struct {
	Kind Kind `json:"kind"`

	Precision int    `json:"precision,omitempty"` // the digits of a Decimal
	Scale     int    `json:"scale,omitempty"`     // those of them after the point
	Unit      int    `json:"unit,omitempty"`      // of a Time or Timestamp
	UTC       bool   `json:"utc,omitempty"`       // says that a Time or Timestamp has a zone
	Length    int    `json:"length,omitempty"`    // in bytes, of a Binary whose values all have the same
	CRS       string `json:"crs,omitempty"`       // the reference system of a Geometry or Geography
	Edges     int    `json:"edges,omitempty"`     // Parquet's number for how a Geography's edges run

	Fields []Field `json:"fields,omitempty"` // of a Struct
	Key    *Type   `json:"key,omitempty"`    // of a Map
	Elem   *Type   `json:"elem,omitempty"`   // the elements of a List, or the values of a Map

	// Required says that the table allows no null here.
	Required bool `json:"required,omitempty"`
	// Geo is what GeoParquet's metadata says of the column, or nil.
	Geo *Geo `json:"geo,omitempty"`
}

// A Field is a member of a Struct.
type Field struct {
	Name string `json:"name"`
	Type *Type  `json:"type"`
}

// Of returns the type of a kind that has no parameters.
func Of(k Kind) *Type { return &Type{Kind: k} }

// Field returns the type of the member of a Struct that has this name, or nil.
func (t *Type) Field(name string) *Type {
	if i := slices.IndexFunc(t.Fields, func(f Field) bool { return f.Name == name }); i >= 0 {
		return t.Fields[i].Type
	}
	return nil
}

// Valid reports whether t, which may have been read from anywhere, has what its kind needs.
func (t *Type) Valid() bool {
	if t == nil || t.Length < 0 {
		return false
	}
	switch t.Kind {
	case Decimal:
		return t.Scale >= 0 && t.Precision >= max(t.Scale, 1) && t.Precision <= fieldMask
	case Time, Timestamp:
		return t.Unit == Millis || t.Unit == Micros || t.Unit == Nanos
	case List:
		return t.Elem.Valid()
	case Map:
		return t.Key.Valid() && t.Key.Kind.IsLeaf() && t.Elem.Valid()
	default:
		return !slices.ContainsFunc(t.Fields, func(f Field) bool { return !f.Type.Valid() })
	}
}

// Equal reports whether t and other, either of which may be nil, are the same in every way.
func (t *Type) Equal(other *Type) bool { return t.matches(other, true) }

// StoredAlike reports whether files store t and other in the same way, which Required and Geo do not affect.
func (t *Type) StoredAlike(other *Type) bool { return t.matches(other, false) }

func (t *Type) matches(other *Type, wholly bool) bool {
	if t == other || t == nil || other == nil {
		return t == other
	}
	if wholly && (t.Required != other.Required || !t.Geo.equal(other.Geo)) {
		return false
	}
	sameField := func(a, b Field) bool { return a.Name == b.Name && a.Type.matches(b.Type, wholly) }
	return t.Kind == other.Kind && t.Precision == other.Precision && t.Scale == other.Scale && t.Unit == other.Unit &&
		t.UTC == other.UTC && t.Length == other.Length && t.CRS == other.CRS && t.Edges == other.Edges &&
		t.Key.matches(other.Key, wholly) && t.Elem.matches(other.Elem, wholly) && slices.EqualFunc(t.Fields, other.Fields, sameField)
}

// Extends reports whether t is stored as older is, except that its structs may have further fields.
func (t *Type) Extends(older *Type) bool {
	switch {
	case t.Kind != older.Kind || t.Kind.IsLeaf():
		return t.StoredAlike(older)
	case t.Kind != Struct:
		return t.Key.StoredAlike(older.Key) && t.Elem.Extends(older.Elem)
	}
	for i, f := range older.Fields {
		if i >= len(t.Fields) || t.Fields[i].Name != f.Name || !t.Fields[i].Type.Extends(f.Type) {
			return false
		}
	}
	return true
}

// WithLeaves returns a copy of t in which each leaf, the keys of maps among them, is what change makes of it.
func (t *Type) WithLeaves(change func(*Type) *Type) *Type {
	if t == nil {
		return nil
	}
	if t.Kind.IsLeaf() {
		return change(t)
	}
	changed := *t
	changed.Key, changed.Elem, changed.Fields = t.Key.WithLeaves(change), t.Elem.WithLeaves(change), slices.Clone(t.Fields)
	for i, f := range t.Fields {
		changed.Fields[i].Type = f.Type.WithLeaves(change)
	}
	return &changed
}

// IsDeltaName reports whether Spark can read a column with this name in a Delta table that has no column mapping.
func IsDeltaName(name string) bool { return name != "" && !strings.ContainsAny(name, " \t\n,;{}()=") }

// ForDelta returns the nearest type to a leaf that a Delta table can have.
func ForDelta(leaf *Type) *Type {
	t := &Type{Kind: leaf.Kind, Required: leaf.Required}
	switch leaf.Kind {
	case Uint8, Uint16, Uint32:
		t.Kind = leaf.Kind - Uint8 + Int16
	case Uint64:
		t.Kind, t.Precision = Decimal, integerDigits(Uint64)
	case Float16:
		t.Kind = Float
	case Decimal:
		t.Precision, t.Scale = leaf.Precision, leaf.Scale
		if t.Precision > MaxPrecision {
			return &Type{Kind: JSON, Required: leaf.Required}
		}
	case Enum, Time, UUID:
		t.Kind = String
	case Timestamp, Int96:
		t.Kind, t.Unit, t.UTC = Timestamp, Micros, leaf.UTC || leaf.Kind == Int96
	case BSON, Geometry, Geography:
		t.Kind = Binary
	case Interval:
		t.Kind = JSON
	default:
	}
	return t
}
