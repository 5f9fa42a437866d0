package view

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-streams/weir/internal/jq/filter"
	"github.com/weir-streams/weir/internal/jq/value"
)

// A Key is what the name of a folder such as day=2026-01-02 says.
type Key struct {
	Name  string
	Value string
	Null  bool
}

// ParseKey reads the name of one folder, and undoes Hive's escapes.
func ParseKey(folder string) (_ Key, ok bool) {
	name, text, found := strings.Cut(folder, "=")
	if !found || name == "" {
		return Key{}, false
	}
	if text == "__HIVE_DEFAULT_PARTITION__" || text == "NULL" { // as Hive and DuckDB spell it
		return Key{Name: unescape(name), Null: true}, true
	}
	return Key{Name: unescape(name), Value: unescape(text)}, true
}

// unescape leaves a text as it is if a percent sign in it begins no escape.
func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		text = plain
	}
	return strings.ToValidUTF8(text, "\ufffd")
}

// KeysOf returns the keys of the folders in a path with slashes, outermost first. Where two folders
// have the same key, the inner one gives its value.
func KeysOf(path string) (keys []Key) {
	for folder := range strings.SplitSeq(path[:strings.LastIndexByte(path, '/')+1], "/") {
		key, ok := ParseKey(folder)
		if !ok {
			continue
		}
		if i := slices.IndexFunc(keys, func(k Key) bool { return k.Name == key.Name }); i >= 0 {
			keys[i] = key
		} else {
			keys = append(keys, key)
		}
	}
	return keys
}

// IsInteger reports whether the value is a whole number of 64 bits with no plus and no leading zero.
func (k Key) IsInteger() bool {
	n, err := strconv.ParseInt(k.Value, 10, 64)
	return err == nil && strconv.FormatInt(n, 10) == k.Value
}

// Field returns k as a field, whose value is a number if asNumber is set and it is an integer.
func (k Key) Field(asNumber bool) Field {
	switch {
	case k.Null:
		return Field{k.Name, "null"}
	case asNumber && k.IsInteger():
		return Field{k.Name, k.Value}
	}
	return StringField(k.Name, k.Value)
}

// StringField returns the field whose value is text.
func StringField(name, text string) Field {
	return Field{name, string(value.AppendJSON(nil, value.String(text)))}
}

// Ranges returns what a filter.Test may know of records that have these fields.
func Ranges(fields []Field) func(path []string) (filter.Range, bool) {
	return func(path []string) (filter.Range, bool) {
		i := slices.IndexFunc(fields, func(f Field) bool { return len(path) == 1 && f.Name == path[0] })
		if i < 0 {
			return filter.Range{}, false
		}
		v, err := value.Parse([]byte(fields[i].JSON))
		return filter.Exactly(v), err == nil
	}
}
