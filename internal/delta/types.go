package delta

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/view"
)

// This file turns the types of a table into those of weir's Parquet writer, and back.

// untypedMark is the key, in the metadata of a field, that says that its innermost strings stand in for a
// type that is not known yet, since it has had only nulls.
const untypedMark = "weir.untyped"

// rowType returns the type of the rows that the table's files store, which is without the partition columns.
func (s *schema) rowType() *column.Type {
	row := view.Column{Type: view.Struct, Children: s.view.Columns}.ColumnType(true)
	row.Fields = slices.DeleteFunc(row.Fields, func(f column.Field) bool { return slices.Contains(s.keyNames(), f.Name) })
	return row
}

func (s *schema) keyNames() []string {
	names := []string{}
	for _, key := range s.keys {
		names = append(names, key.Name)
	}
	return names
}

// dataTypeOf returns the type in the log for one that files store, and the mark that its field needs, if any.
func dataTypeOf(t *column.Type) (_ *dataType, mark string, err error) {
	nullable := func(t *column.Type) *bool { return new(!t.Required) }
	switch t.Kind {
	case column.Struct:
		typ := &dataType{Name: string(view.Struct), Fields: make([]field, len(t.Fields))}
		for i := 0; i < len(t.Fields) && err == nil; i++ {
			typ.Fields[i], err = fieldOf(t.Fields[i])
		}
		return typ, "", err
	case column.List:
		element, mark, err := dataTypeOf(t.Elem)
		return &dataType{Name: string(view.Array), ElementType: element, ContainsNull: nullable(t.Elem)}, mark, err
	case column.Map:
		key, _, keyErr := dataTypeOf(t.Key)
		element, mark, err := dataTypeOf(t.Elem)
		return &dataType{Name: string(view.Map), KeyType: key, ValueType: element, ValueContainsNull: nullable(t.Elem)}, mark, errors.Join(keyErr, err)
	case column.JSON:
		return &dataType{Name: string(view.String)}, jsonMark, nil
	case column.Null:
		return &dataType{Name: string(view.String)}, untypedMark, nil
	case column.Decimal:
		return &dataType{Name: fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)}, "", nil
	case column.Timestamp:
		if t.UTC {
			return &dataType{Name: string(view.Timestamp)}, "", nil
		}
		return &dataType{Name: string(view.TimestampNTZ)}, "", nil
	}
	for _, plain := range view.PlainKinds {
		if plain.Kind == t.Kind {
			return &dataType{Name: string(plain.Type)}, "", nil
		}
	}
	return nil, "", fault.Usagef("a Delta table cannot have a column of the type %s", t)
}

func fieldOf(f column.Field) (field, error) {
	typ, mark, err := dataTypeOf(f.Type)
	made := field{Name: f.Name, Type: typ, Nullable: !f.Type.Required, Metadata: map[string]json.RawMessage{}}
	if mark != "" {
		made.Metadata[mark] = json.RawMessage("true")
	}
	return made, err
}

func (t *dataType) equal(other *dataType) bool { return reflect.DeepEqual(t, other) }

// has reports whether a type of this name is within t.
func (t *dataType) has(name view.Type) bool {
	return t != nil && (t.Name == string(name) || t.ElementType.has(name) || t.KeyType.has(name) || t.ValueType.has(name) ||
		slices.ContainsFunc(t.Fields, func(f field) bool { return f.Type.has(name) }))
}
