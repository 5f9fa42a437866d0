package syntax

import (
	"maps"
	"reflect"
	"strings"
	"testing"

	"github.com/itchyny/gojq"
)

// A field that convert.go does not know would be dropped from programs in silence.
func TestTreeHasNoNewFields(t *testing.T) {
	want := map[string]string{
		"Query":             "Meta Imports FuncDefs Term Left Right Patterns Op",
		"Import":            "ImportPath ImportAlias IncludePath Meta",
		"FuncDef":           "Name Args Body",
		"Term":              "Type Index Func Object Array Number Unary Format Str If Try Reduce Foreach Label Break Query SuffixList",
		"Unary":             "Op Term",
		"Pattern":           "Name Array Object",
		"PatternObject":     "Key KeyString KeyQuery Val",
		"Index":             "Name Str Start End IsSlice",
		"Func":              "Name Args",
		"String":            "Format Str Queries",
		"Object":            "KeyVals",
		"ObjectKeyVal":      "Key KeyString KeyQuery Val",
		"Array":             "Query",
		"Suffix":            "Index Iter Optional",
		"If":                "Cond Then Elif Else",
		"IfElif":            "Cond Then",
		"Try":               "Body Catch",
		"Reduce":            "Query Patterns Start Update",
		"Foreach":           "Query Patterns Start Update Extract",
		"Label":             "Ident Body",
		"ConstTerm":         "Object Array Number Str Null True False",
		"ConstObject":       "KeyVals",
		"ConstObjectKeyVal": "Key KeyString Val",
		"ConstArray":        "Elems",
	}
	got := map[string]string{}
	var visit func(reflect.Type)
	visit = func(t reflect.Type) {
		for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
			t = t.Elem()
		}
		if t.Kind() != reflect.Struct || got[t.Name()] != "" {
			return
		}
		for field := range t.Fields() {
			got[t.Name()] = strings.TrimSpace(got[t.Name()] + " " + field.Name)
			visit(field.Type)
		}
	}
	visit(reflect.TypeFor[gojq.Query]())
	if !maps.Equal(got, want) {
		t.Errorf("gojq's tree has changed:\n got %v\nwant %v", got, want)
	}
}
