package delta

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-streams/weir/internal/view"
)

// jsonMark is the key, in the metadata of a field, that says that its strings are JSON text. For a field
// that is an array or a map, that holds for the innermost elements or values.
const jsonMark = "weir.json"

// A dataType is a type as the log spells it: a name such as "long" or "decimal(9,2)", or an object.
type dataType struct {
	Name string `json:"type"`

	Fields            []field   `json:"fields,omitzero"`
	ElementType       *dataType `json:"elementType,omitempty"`
	ContainsNull      *bool     `json:"containsNull,omitempty"`
	KeyType           *dataType `json:"keyType,omitempty"`
	ValueType         *dataType `json:"valueType,omitempty"`
	ValueContainsNull *bool     `json:"valueContainsNull,omitempty"`
}

type field struct {
	Name     string                     `json:"name"`
	Type     *dataType                  `json:"type"`
	Nullable bool                       `json:"nullable"`
	Metadata map[string]json.RawMessage `json:"metadata"`
}

// nestedType is a dataType without its methods.
type nestedType dataType

func (t *dataType) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		return json.Unmarshal(text, &t.Name)
	}
	return json.Unmarshal(text, (*nestedType)(t))
}

func (t *dataType) MarshalJSON() ([]byte, error) {
	if kind := view.Type(t.Name); kind == view.Struct || kind == view.Array || kind == view.Map {
		return json.Marshal((*nestedType)(t))
	}
	return json.Marshal(t.Name)
}

// allFields gives the fields within t, at any depth.
func (t *dataType) allFields() iter.Seq[field] {
	return func(yield func(field) bool) { t.yieldFields(yield) }
}

func (t *dataType) yieldFields(yield func(field) bool) bool {
	if t == nil {
		return true
	}
	for _, f := range t.Fields {
		if !yield(f) || !f.Type.yieldFields(yield) {
			return false
		}
	}
	return t.ElementType.yieldFields(yield) && t.KeyType.yieldFields(yield) && t.ValueType.yieldFields(yield)
}

// A schema is the columns of a table.
type schema struct {
	root   *dataType
	mapped bool // its files and its statistics have other names for the columns
	view   *view.Schema
	keys   []view.Column // the columns of its partitions, in the order of their folders
}

func newSchema(m *metadata, p *protocol) (*schema, error) {
	if m.Format.Provider != "parquet" {
		return nil, fmt.Errorf("it is a Delta table whose files are %q, and not Parquet", m.Format.Provider)
	}
	mode := strings.ToLower(m.Configuration["delta.columnMapping.mode"])
	s := &schema{root: new(dataType), mapped: p.mapsColumns() && mode != "" && mode != "none"}
	if s.mapped && mode != "name" && mode != "id" {
		return nil, fmt.Errorf("it is a Delta table with the column mapping %q, which weir cannot read", mode)
	}
	err := json.Unmarshal([]byte(m.SchemaString), s.root)
	var root view.Column
	if err == nil {
		root, err = s.column(s.root, view.String)
	}
	if err == nil && root.Type != view.Struct {
		err = errors.New("it is not a struct")
	}
	if err != nil {
		return nil, fmt.Errorf("the schema of its Delta log cannot be read: %w", err)
	}
	s.view = &view.Schema{Columns: root.Children, ByID: s.mapped && mode == "id"}
	for _, name := range m.PartitionColumns {
		i := slices.IndexFunc(root.Children, func(c view.Column) bool { return strings.EqualFold(c.Name, name) })
		if i < 0 {
			return nil, fmt.Errorf("the schema of its Delta log lacks the partition column %q", name)
		}
		s.keys = append(s.keys, root.Children[i])
	}
	return s, nil
}

// column returns a column of this type, with no name. If its innermost values are strings, they stand for text.
func (s *schema) column(t *dataType, text view.Type) (c view.Column, err error) {
	if t == nil {
		return c, errors.New("a type is missing")
	}
	c.Type = view.Type(t.Name)
	switch c.Type {
	case view.Struct:
		c.Children = make([]view.Column, len(t.Fields))
		for i := 0; i < len(t.Fields) && err == nil; i++ {
			c.Children[i], err = s.namedColumn(t.Fields[i])
		}
	case view.Array:
		c.Children = make([]view.Column, 1)
		c.Children[0], err = s.column(t.ElementType, text)
		c.Children[0].Required = t.ContainsNull != nil && !*t.ContainsNull
	case view.Map:
		c.Children = make([]view.Column, 2)
		c.Children[0], err = s.column(t.KeyType, view.String)
		if err == nil {
			c.Children[1], err = s.column(t.ValueType, text)
			c.Children[1].Required = t.ValueContainsNull != nil && !*t.ValueContainsNull
		}
	case view.String:
		c.Type = text
	case view.Void, view.Boolean, view.Byte, view.Short, view.Integer, view.Long, view.Float, view.Double,
		view.Binary, view.Date, view.Timestamp, view.TimestampNTZ:
	case view.Decimal:
		c.Precision = 10 // as in Spark
	default:
		c.Type = view.Decimal
		_, err = fmt.Sscanf(strings.ReplaceAll(t.Name, " ", ""), "decimal(%d,%d)", &c.Precision, &c.Scale)
		if err != nil || c.Scale < 0 || c.Scale > c.Precision || c.Precision > 38 {
			err = fmt.Errorf("weir does not know the type %q", t.Name)
		}
	}
	return c, err
}

func (s *schema) namedColumn(f field) (view.Column, error) {
	text := view.String
	if f.Metadata[jsonMark] != nil {
		text = view.JSON
	} else if f.Metadata[untypedMark] != nil {
		text = view.Void
	}
	c, err := s.column(f.Type, text)
	if err != nil {
		return c, fmt.Errorf("column %q: %w", f.Name, err)
	}
	c.Name, c.Stored, c.Required = f.Name, f.Name, !f.Nullable
	if !s.mapped {
		return c, nil
	}
	id, err := strconv.ParseInt(string(f.Metadata["delta.columnMapping.id"]), 10, 32)
	c.ID = int32(id)
	if err != nil || json.Unmarshal(f.Metadata["delta.columnMapping.physicalName"], &c.Stored) != nil {
		return c, fmt.Errorf("column %q does not say what it is mapped to", f.Name)
	}
	return c, nil
}
