package shape

import (
	"fmt"
	"strings"
	"sync"

	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/column/cell"
	"github.com/weir-streams/weir/internal/jq/value"
)

// KeepToDelta has r refuse the rows whose new columns a Delta table cannot have, so that one such row is
// a bad record and does not fail its whole commit. It must be called before r is used.
func (r *Rules) KeepToDelta() {
	r.delta = new(deltaNames)
	r.delta.addStored(&r.columns.Root)
}

// deltaNames holds the one spelling of each name in a struct, since Delta ignores case.
type deltaNames struct {
	spellings sync.Map // from a foldedName to a string
}

type foldedName struct {
	of    *Node
	lower string
}

func (d *deltaNames) addStored(n *Node) {
	for _, field := range n.Fields {
		d.spellings.LoadOrStore(foldedName{n, strings.ToLower(field.Key)}, field.Key)
	}
	for child := range n.children {
		d.addStored(child)
	}
}

// claim returns why a struct cannot get a member with this key, or nil. Of keys that differ only in case,
// the first to be claimed is the column. A nil d allows any key.
func (d *deltaNames) claim(of *Node, key string) *MisfitError {
	if d == nil {
		return nil
	}
	if !column.IsDeltaName(key) {
		return &MisfitError{NameFault: "Spark cannot read that name; have the program rename the key"}
	}
	spelling, found := d.spellings.Load(foldedName{of, strings.ToLower(key)})
	if !found {
		own := strings.Clone(key)
		spelling, _ = d.spellings.LoadOrStore(foldedName{of, strings.ToLower(own)}, own)
	}
	if spelling != key {
		return &MisfitError{NameFault: fmt.Sprintf("it and %q differ only in case", spelling)}
	}
	return nil
}

// newValue refuses a value that has a time with more digits than its new column would store.
func (c *Checker) newValue(v value.Value) *MisfitError {
	if _, _, isAsRead := v.OnTape(); c.rules.delta == nil || isAsRead {
		return nil
	}
	if v.Kind() == value.KindString && v.Mark().Kind().IsTimestamp() {
		if t := column.ForDelta(v.Mark().Type()); c.cells.fit(t, v) == cell.Cut {
			return &MisfitError{Column: t, Value: "a time with nanoseconds"}
		}
	}
	if v.Kind() < value.KindArray {
		return nil
	}
	for children := v.Children(); children.Next(); {
		if err := c.newValue(children.Value()); err != nil && v.Kind() == value.KindArray {
			return err.Under(Step{Elements: true})
		} else if err != nil {
			return err.Under(Step{Key: children.Key(&c.cells.arena)})
		}
	}
	return nil
}
