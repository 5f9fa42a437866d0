package plan

import (
	"reflect"
	"slices"
	"strings"
	"unicode"
)

// A field is a member of a struct as JSON sees it.
type field struct {
	name     string
	path     []int // through embedded structs, as for reflect.Value.FieldByIndex
	typ      reflect.Type
	options  []string // of its tag
	tagged   bool     // the name is from the tag
	exported bool
}

func (f *field) option(name string) bool { return slices.Contains(f.options, name) }

// fieldsOf returns the fields of a struct in their order, with those of embedded
// structs. Of the fields that share a name, the least deeply embedded count; if
// there are several, only a single tagged one does.
func fieldsOf(t reflect.Type) []field {
	var fields []field
	taken := map[string]bool{}
	explored := map[reflect.Type]bool{}
	for level := []field{{typ: t}}; len(level) > 0; {
		level = slices.DeleteFunc(level, func(s field) bool { return explored[s.typ] })
		rivals := map[string][]field{}
		var deeper []field
		for _, s := range level {
			named, embedded := ownFields(s.typ, s.path)
			for _, f := range named {
				rivals[f.name] = append(rivals[f.name], f)
			}
			// A struct that is embedded twice cancels its own fields, but not deeper ones.
			if !explored[s.typ] {
				explored[s.typ] = true
				deeper = append(deeper, embedded...)
			}
		}
		for name, same := range rivals {
			if len(same) > 1 {
				same = slices.DeleteFunc(same, func(f field) bool { return !f.tagged })
			}
			if len(same) == 1 && !taken[name] {
				fields = append(fields, same[0])
			}
			taken[name] = true
		}
		level = deeper
	}
	slices.SortFunc(fields, func(a, b field) int { return slices.Compare(a.path, b.path) })
	return fields
}

// ownFields returns the fields that t declares: those with a name, and the embedded
// structs whose fields count as t's own.
func ownFields(t reflect.Type, path []int) (named, embedded []field) {
	for sf := range t.Fields() {
		target := sf.Type
		if sf.Anonymous && target.Kind() == reflect.Pointer {
			target = target.Elem()
		}
		embedsStruct := sf.Anonymous && target.Kind() == reflect.Struct
		tag := sf.Tag.Get("json")
		if tag == "-" || !sf.IsExported() && !embedsStruct {
			continue
		}
		parts := strings.Split(tag, ",")
		f := field{name: sf.Name, path: slices.Concat(path, sf.Index), typ: sf.Type, options: parts[1:], exported: sf.IsExported()}
		if parts[0] != "" && !strings.ContainsFunc(parts[0], barredFromTags) {
			f.name, f.tagged = parts[0], true
		}
		if embedsStruct && !f.tagged {
			embedded = append(embedded, field{path: f.path, typ: target})
		} else {
			named = append(named, f)
		}
	}
	return named, embedded
}

// barredFromTags reports whether r makes encoding/json ignore the name in a tag.
func barredFromTags(r rune) bool {
	if r < ' ' || r > '~' {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}
	return strings.ContainsRune("\"'`\\", r)
}

// plainInteger reports whether t is an integer with no methods to change its JSON.
func plainInteger(t reflect.Type) bool {
	return reflect.Int <= t.Kind() && t.Kind() <= reflect.Uintptr && reflect.PointerTo(t).NumMethod() == 0
}
