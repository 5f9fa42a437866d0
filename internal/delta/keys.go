package delta

import (
	"fmt"
	"slices"
	"sync"

	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/view"
)

// A keyCheck finds the results whose partition the table cannot have, so that they can be bad records and
// need not fail the commit of all the others.
type keyCheck struct {
	schema *schema // nil for a new table
	// firstKinds has, for each key that the table has no type for yet, the kind of the first value that was checked.
	firstKinds sync.Map
}

// NewKeyCheck implements catalog.Snapshot.
func (b *base) NewKeyCheck() func(view.Field) error { return (&keyCheck{schema: b.schema}).check }

func (c *keyCheck) check(key view.Field) error {
	if typed, found := c.schema.typedKey(key.Name); found {
		_, err := partitionValue(typed, key.JSON)
		return err
	}
	kind := kindOfKey([]string{key.JSON})
	switch {
	case kind == column.Null || key.JSON == `""`:
		return nil
	case kind.IsNumber():
		kind = column.Double
	}
	if first, _ := c.firstKinds.LoadOrStore(key.Name, kind); first != kind {
		return fmt.Errorf("the partition column %q has values of another type, and cannot hold %s", key.Name, key.JSON)
	}
	return nil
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
