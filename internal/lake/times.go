package lake

import (
	"slices"

	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/column/cell"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/shape"
	"github.com/weir-streams/weir/internal/vector"
)

// A timeColumn is a column of timestamps that a Rule reads. It takes a time in any zone and with any number
// of digits, but gives it back in one spelling, so a Rule has to judge results in that spelling too.
type timeColumn struct {
	path shape.Path
	of   *column.Type
}

// finestTime spells alike all spellings of a time, whichever column they come from.
var finestTime = timeColumn{of: column.Of(column.Int96)}

// timeColumns returns those among what is read of a value of type t, which lies at a path.
func timeColumns(t *column.Type, reads *reach.Set, path shape.Path) (columns []timeColumn) {
	switch {
	case reads == nil:
		return nil
	case t.Kind.IsTimestamp():
		return []timeColumn{{slices.Clone(path), t}}
	case t.Elem != nil:
		return timeColumns(t.Elem, reach.All(), append(path, shape.Step{Elements: true}))
	}
	for _, f := range t.Fields {
		columns = append(columns, timeColumns(f.Type, reads.Field(f.Name), append(path, shape.Step{Key: f.Name}))...)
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

// respell returns v with the times at the rest of the column's path as the column gives them back.
func (c timeColumn) respell(a *value.Arena, v value.Value, rest shape.Path) value.Value {
	if len(rest) == 0 {
		return c.spell(a, v)
	}
	switch step := rest[0]; {
	case v.Kind() == value.KindArray && step.Elements:
		items := a.Values(a.Len(v))[:0]
		for _, item := range a.Items(v) {
			items = append(items, c.respell(a, value.Share(item), rest[1:]))
		}
		return a.Array(items)
	case v.Kind() == value.KindObject && step.Elements: // a map
		members := a.Fields(a.Len(v))[:0]
		for _, m := range a.Members(v) {
			members = append(members, value.Member{Key: m.Key, Value: c.respell(a, value.Share(m.Value), rest[1:])})
		}
		return a.Object(members)
	case v.Kind() == value.KindObject:
		if member, found := a.Get(v, step.Key); found {
			return a.Set(v, step.Key, c.respell(a, value.Share(member), rest[1:]))
		}
	}
	return v
}
