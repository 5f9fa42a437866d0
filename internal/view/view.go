// Package view says how the records that a file stores become the records of the folder or table
// that holds it: which fields its path adds, which of its columns count, and which rows are deleted.
package view

import "github.com/weir-streams/weir/internal/column"

// A View is all that a reader must know of a file beyond its bytes. The zero View changes nothing.
// Cluster plans store it.
type View struct {
	// Fields are given to each record that is an object, at its end, unless it has a field of that name.
	Fields []Field `json:"fields,omitempty"`
	// ParquetOnly says that the file was named by itself, and so has its Fields only if it is Parquet.
	// JSON and CSV files then read as in jq.
	ParquetOnly bool `json:"parquet_only,omitempty"`
	// InManifest says that a manifest lists the file, so that weir wrote it.
	InManifest bool `json:"in_manifest,omitempty"`
	// Schema, if set, replaces the columns of a Parquet file. The files of a table share one.
	Schema *Schema `json:"schema,omitempty"`
	// Deletions, if set, locate the rows of a Parquet file that are to be passed over.
	Deletions *Deletions `json:"deletions,omitempty"`
}

// A Field has one value for all the records of a file. It is the key of a partition.
type Field struct {
	Name string `json:"name"`
	// JSON is the value: null, a boolean, a number or a string, spelled as jq prints it.
	JSON string `json:"json"`
}

// A Schema is the columns of a table, which its files may store under other names and with narrower
// types, or not at all.
//
// A row has exactly these columns, in this order. A column that is among the View's Fields has that
// value, whatever the file stores. Any other that the file lacks is null.
type Schema struct {
	Columns []Column `json:"columns"`
	// ByID says that a column is found in a file by its Parquet field ID, and not by its Stored name.
	ByID bool `json:"by_id,omitempty"`
}

// A Column is a column of a table, or a part of one.
type Column struct {
	Name   string `json:"name,omitempty"`   // as a program sees it
	Stored string `json:"stored,omitempty"` // as the files spell it, in any case
	ID     int32  `json:"id,omitempty"`
	Type   Type   `json:"type"`
	// Required says that the table allows no null here.
	Required bool `json:"required,omitempty"`
	// Precision and Scale are those of a Decimal.
	Precision int `json:"precision,omitempty"`
	Scale     int `json:"scale,omitempty"`
	// Children are the fields of a Struct, the element of an Array, or the key and the value of a Map.
	// Only the fields have names.
	Children []Column `json:"children,omitempty"`
}

// A Type is the type of a column, in the words of the Delta protocol.
type Type string

// The types of a column.
const (
	Void         Type = "void" // it has only nulls
	Boolean      Type = "boolean"
	Byte         Type = "byte"
	Short        Type = "short"
	Integer      Type = "integer"
	Long         Type = "long"
	Float        Type = "float"
	Double       Type = "double"
	Decimal      Type = "decimal"
	String       Type = "string"
	JSON         Type = "json" // a string to other readers, whose text weir reads as a value
	Binary       Type = "binary"
	Date         Type = "date"
	Timestamp    Type = "timestamp"     // microseconds in UTC, whatever unit a file stores
	TimestampNTZ Type = "timestamp_ntz" // microseconds in no zone
	Struct       Type = "struct"
	Array        Type = "array"
	Map          Type = "map"
)

// PlainKinds pairs the types that need no more than a name with the kinds of package column.
var PlainKinds = [...]struct {
	Type Type
	Kind column.Kind
}{
	{Boolean, column.Boolean}, {Byte, column.Int8}, {Short, column.Int16}, {Integer, column.Int32}, {Long, column.Int64},
	{Float, column.Float}, {Double, column.Double}, {String, column.String}, {JSON, column.JSON}, {Binary, column.Binary},
	{Date, column.Date}, {Void, column.Null},
}

// ColumnType returns the type of c for a writer of Parquet. It says which columns allow no null only if rules is set.
func (c Column) ColumnType(rules bool) *column.Type {
	t := &column.Type{Required: rules && c.Required}
	switch c.Type {
	case Struct:
		t.Kind = column.Struct
		for _, child := range c.Children {
			t.Fields = append(t.Fields, column.Field{Name: child.Name, Type: child.ColumnType(rules)})
		}
	case Array:
		t.Kind, t.Elem = column.List, c.Children[0].ColumnType(rules)
	case Map:
		t.Kind, t.Key, t.Elem = column.Map, c.Children[0].ColumnType(false), c.Children[1].ColumnType(rules)
	case Decimal:
		t.Kind, t.Precision, t.Scale = column.Decimal, c.Precision, c.Scale
	case Timestamp, TimestampNTZ:
		t.Kind, t.Unit, t.UTC = column.Timestamp, column.Micros, c.Type == Timestamp
	default:
		for _, plain := range PlainKinds {
			if plain.Type == c.Type {
				t.Kind = plain.Kind
			}
		}
	}
	return t
}
