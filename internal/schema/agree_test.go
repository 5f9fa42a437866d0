package schema

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/weir-streams/weir/internal/scan"
)

// A maker makes schemas and values from so few parts that many values fit. Its numbers are exact in
// binary, since the library rounds others to a float64.
type maker struct {
	*rand.Rand
	draft string
}

func (m maker) pick(options ...string) string { return options[m.IntN(len(options))] }

func (m maker) several(most int, one func() string) string {
	parts := make([]string, m.IntN(most+1))
	for i := range parts {
		parts[i] = one()
	}
	return strings.Join(parts, m.pick(",", ", "))
}

func (m maker) key() string {
	return m.pick(`"a"`, `"a"`, `"b"`, `"\u0062"`, `"ab"`, `"a/~%"`, `"é\n"`, `""`)
}

func (m maker) number() string {
	return m.pick("0", "-0", "1", "1.0", "10e-1", "2", "3", "-1", "0.5", "1.5", "25E-2", "1e2", "100", "4503599627370496")
}

func (m maker) value(depth int) string {
	switch m.IntN(4 + 3*min(depth, 1)) {
	case 0:
		return m.pick("null", "true", "false")
	case 1:
		return m.key()
	case 2, 3:
		return m.number()
	case 4:
		return "[" + m.several(3, func() string { return m.value(depth - 1) }) + "]"
	}
	return "{" + m.several(3, func() string { return m.key() + ":" + m.value(depth-1) }) + "}"
}

// object joins members, and leaves out those whose key it has had.
func object(count int, member func() (key, v string)) string {
	var keys, members []string
	for range count {
		key, v := member()
		key = strings.ReplaceAll(key, `\u0062`, "b")
		if !slices.Contains(keys, key) {
			keys, members = append(keys, key), append(members, key+":"+v)
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

func (m maker) schema(depth int) string {
	if depth < 0 || m.IntN(12) == 0 {
		return m.pick("true", "false", "{}", `{"type":"integer"}`, `{"type":"string"}`)
	}
	return object(1+m.IntN(3), func() (string, string) {
		keyword, v := m.keyword(depth - 1)
		return `"` + keyword + `"`, v
	})
}

func (m maker) keyword(depth int) (keyword, v string) {
	schema := func() string { return m.schema(depth) }
	list := func(one func() string) string {
		return "[" + strings.TrimSuffix(one()+","+m.several(2, one), ",") + "]"
	}
	byKey := func(key, one func() string) string {
		return object(1+m.IntN(3), func() (string, string) { return key(), one() })
	}
	switch m.IntN(17) {
	case 0, 1:
		name := func() string { return `"` + typeNames[m.IntN(len(typeNames))].name + `"` }
		return "type", m.pick(name(), list(name), list(name))
	case 2:
		return m.pick("enum", "const"), list(func() string { return m.value(1) })
	case 3:
		return m.pick("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "const"), m.number()
	case 4:
		return "multipleOf", m.pick("1", "2", "0.5", "0.25", "4e0", "1.0")
	case 5:
		return sizeKeywords[m.IntN(3)][m.IntN(2)], m.pick("0", "1", "2", "2.0")
	case 6:
		return "pattern", m.pick(`"^a"`, `"b$"`, `"^.\\n"`, `""`)
	case 7, 8:
		return "properties", byKey(m.key, schema)
	case 9:
		return "patternProperties", byKey(func() string { return m.pick(`"^a"`, `"b"`, `"\\n"`) }, schema)
	case 10:
		return "required", list(m.key)
	case 11:
		return m.pick("allOf", "anyOf", "oneOf", "prefixItems"), list(schema)
	case 12:
		return m.pick("not", "if", "if", "then", "else"), schema()
	case 13:
		return m.pick("items", "additionalItems", "additionalProperties", "additionalProperties"), schema()
	case 14:
		return "$ref", m.pick(`"#"`, `"#/definitions/x"`, `"#/definitions/y~1%25"`, `"#named"`, `"other"`, `"other#/definitions/z"`)
	case 15:
		return m.pick("contains", "propertyNames", "unevaluatedProperties", "unevaluatedItems"), schema()
	}
	switch {
	case m.IntN(2) == 0:
		return "uniqueItems", m.pick("true", "true", "false")
	case m.draft == draft7 && m.IntN(2) == 0:
		return "items", list(schema)
	case m.draft == draft7:
		return "dependencies", byKey(m.key, func() string { return m.pick(schema(), list(m.key)) })
	}
	return "dependentRequired", byKey(m.key, func() string { return list(m.key) })
}

func (m maker) document() string {
	anchor := map[string]string{draft7: `"$id":"#named"`, draft2020: `"$anchor":"named"`}[m.draft]
	return fmt.Sprintf(`{"$schema":%q,"allOf":[%s],"definitions":{"x":%s,"y/%%":%s,"n":{%s,"minimum":1},`+
		`"o":{"$id":"other","items":{"$ref":"#/definitions/z"},"definitions":{"z":{"type":"number"}}}}}`,
		m.draft, m.schema(3), m.schema(1), m.schema(1), anchor)
}

func TestTapeAgreesWithLibrary(t *testing.T) {
	verdicts := map[bool]int{}
	for seed := range uint64(1500) {
		m := maker{rand.New(rand.NewPCG(seed, 15)), []string{draft7, draft2020}[seed%2]}
		text := m.document()
		compiled, err := Compile(sourceOf(text))
		if err != nil && strings.Contains(err.Error(), "leads back") {
			continue
		}
		var parsed jsonschema.Schema
		if err != nil || json.Unmarshal([]byte(text), &parsed) != nil {
			t.Fatalf("%s: %v", text, err)
		}
		library, checker := must(parsed.Resolve(&jsonschema.ResolveOptions{BaseURI: testURI})), compiled.NewChecker(nil)
		var records []byte
		for range 40 {
			records = append(append(records, m.value(3)...), '\n')
		}
		eachRecord(records, func(b *scan.Batch, i int) {
			var v any
			must(0, json.Unmarshal(b.Source(i), &v))
			want := library.Validate(v)
			if got := checker.Record(b, i); (got == nil) != (want == nil) && !strings.Contains(fmt.Sprint(want), "reference cycle") {
				t.Fatalf("seed %d: %s\n%s\nthe tape says %v\nthe library says %v", seed, text, b.Source(i), got, want)
			}
			verdicts[want == nil]++
		})
	}
	if min(verdicts[true], verdicts[false]) < 10_000 {
		t.Errorf("too few of one verdict: %v", verdicts)
	}
}
