package describe

import (
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/shape"
)

// Schema returns a JSON Schema that every record of s, which has tallies, fits.
func Schema(s *shape.Shape) []byte {
	var schema object
	schema.add("$schema", value.String("https://json-schema.org/draft/2020-12/schema"))
	if s.Root.Tally != nil {
		schema = append(schema, keywords(&s.Root)...)
	}
	return append(value.Format{Indent: 2}.Append(nil, schema.value()), '\n')
}

func keywords(n *shape.Node) (schema object) {
	schema.add("type", typeKeyword(n.Types))
	var properties object
	var required []value.Value
	for _, field := range n.Fields {
		described := *field
		if field.Tally.Count() == n.Tally.Kinds[value.KindObject] {
			required = append(required, value.String(field.Key))
		} else {
			described.Types |= shape.Null // which a table has where a key was absent
		}
		properties.add(field.Key, keywords(&described).value())
	}
	if properties != nil {
		schema.add("properties", properties.value())
	}
	if required != nil {
		schema.add("required", value.ArrayOf(required))
	}
	if n.Elem != nil {
		schema.add("items", keywords(n.Elem).value())
	}
	return schema
}

var typeNames = [...]struct {
	types shape.Types
	name  string
}{
	{shape.Object, "object"}, {shape.Array, "array"}, {shape.String, "string"}, {shape.Fraction, "number"},
	{shape.Integer, "integer"}, {shape.Bool, "boolean"}, {shape.Null, "null"},
}

func typeKeyword(types shape.Types) value.Value {
	if types&shape.Fraction != 0 {
		types &^= shape.Integer
	}
	var names []value.Value
	for _, t := range typeNames {
		if types&t.types != 0 {
			names = append(names, value.String(t.name))
		}
	}
	if len(names) == 1 {
		return names[0]
	}
	return value.ArrayOf(names)
}
