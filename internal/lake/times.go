package lake

import (
	"slices"

	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/column/cell"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/vector"
)

// A timeColumn is a column of timestamps that a Rule reads. It takes a time in any zone and with any number
// of digits, but gives it back in one spelling, so a Rule has to judge results in that spelling too.
type timeColumn struct {
	path []string
	of   *column.Type
}

// timeColumns returns those among what is read of a value of type t, which lies at a path.
func timeColumns(t *column.Type, reads *reach.Set, path []string) (columns []timeColumn) {
	switch {
	case reads == nil:
		return nil
	case t.Kind == column.Timestamp || t.Kind == column.Int96:
		return []timeColumn{{slices.Clone(path), t}}
	}
	for _, f := range t.Fields {
		columns = append(columns, timeColumns(f.Type, reads.Field(f.Name), append(path, f.Name))...)
	}
	return columns
}

// spell returns a time as the column gives it back, and any other value as it is.
func (c timeColumn) spell(a *value.Arena, v value.Value) value.Value {
	if v.Kind() != value.KindString {
		return v
	}
	var buffer [12]byte
	stored, fit := cell.Append(buffer[:0], a, c.of, v)
	switch {
	case fit == cell.Misfit:
		return v
	case c.of.Kind == column.Int96:
		return vector.Type{Form: vector.Int96, Width: len(stored), Scale: column.Nanos, Zoned: true}.Value(a, stored)
	}
	return vector.Type{Form: vector.Timestamp, Width: len(stored), Scale: c.of.Unit, Zoned: c.of.UTC}.Value(a, stored)
}

// respell returns v with the time at the rest of the column's path as the column gives it back.
func (c timeColumn) respell(a *value.Arena, v value.Value, rest []string) value.Value {
	if len(rest) == 0 {
		return c.spell(a, v)
	}
	if v.Kind() != value.KindObject {
		return v
	}
	member, found := a.Get(v, rest[0])
	if !found {
		return v
	}
	return a.Set(v, rest[0], c.respell(a, value.Share(member), rest[1:]))
}
