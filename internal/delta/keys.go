package delta

import (
	"slices"

	"github.com/weir-streams/weir/internal/view"
)

// StoredKey implements catalog.Snapshot. A key that the table has no type for yet gets one in the commit.
func (b *base) StoredKey(key view.Field) (view.Field, error) {
	typed, found := b.schema.typedKey(key.Name)
	if !found {
		if key.JSON == `""` {
			key.JSON = "null"
		}
		return key, nil
	}
	_, stored, err := partitionValue(typed, key.JSON)
	return stored, err
}

// typedKey returns the partition column of this name, unless it has had only nulls. s may be nil.
func (s *schema) typedKey(name string) (view.Column, bool) {
	if s == nil {
		return view.Column{}, false
	}
	i := slices.IndexFunc(s.keys, func(key view.Column) bool { return key.Name == name })
	untyped := slices.ContainsFunc(s.root.Fields, func(f field) bool { return f.Name == name && f.Metadata[untypedMark] != nil })
	if i < 0 || untyped {
		return view.Column{}, false
	}
	return s.keys[i], true
}

// holdsAll reports whether a partition column can hold each of the values, which are JSON.
func holdsAll(key view.Column, values []string) bool {
	return !slices.ContainsFunc(values, func(written string) bool {
		_, _, err := partitionValue(key, written)
		return err != nil
	})
}
