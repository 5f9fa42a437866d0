package lake

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/option"
)

// A keyForm says which values a format does not give back as they were written. The key of a result must
// still equal that of the row which an earlier upsert has made of it.
type keyForm struct {
	cells bool // CSV reads "12" as a number, and keeps the apostrophe that it has put before a formula
	times bool // a column of timestamps respells every time, and in another way once it is given another unit
	nulls bool // a table gives null for each member that an object has lacked
}

// keyFormOf returns the form of keys in a dataset of this format, which has these columns so far.
func keyFormOf(key *Rule, fileFormat string, columns json.RawMessage) (keyForm, error) {
	reads := key.Given.Needs().Input
	if fileFormat == string(format.NameCSV) || fileFormat == string(format.NameTSV) {
		names, _ := reads.Names()
		for _, name := range names {
			if inner := pathsOf(reads.Field(name), rulePath{shown: memberText(name)}); len(inner) > 0 {
				return keyForm{}, fault.Usagef("%v reads %s, and a row of CSV has no fields within fields; give the results a column for it", option.Upsert, inner[0].shown)
			}
		}
		return keyForm{cells: true, nulls: true}, nil
	}
	stored, err := readColumns(columns)
	if err != nil || stored == nil {
		return keyForm{}, err
	}
	row, _ := stored.RowType()
	return keyForm{times: len(timeColumns(row, reads, nil)) > 0, nulls: readsWholeStruct(row, reads)}, nil
}

// readsWholeStruct reports whether all of some struct is among what is read of a value of type t.
func readsWholeStruct(t *column.Type, reads *reach.Set) bool {
	isRead := func(field column.Field) bool { return readsWholeStruct(field.Type, reads.Field(field.Name)) }
	return reads != nil && t.Kind == column.Struct && (reads.IsAll() || slices.ContainsFunc(t.Fields, isRead))
}

// append appends bytes that are the same for keys that are equal in jq, or that are stored alike.
func (f keyForm) append(arena *value.Arena, dst []byte, key value.Value) []byte {
	return arena.AppendKey(dst, f.asStored(arena, key), func(afterNaN []byte) []byte { return afterNaN })
}

func (f keyForm) asStored(arena *value.Arena, v value.Value) value.Value {
	switch {
	case f == keyForm{}:
	case v.Kind() == value.KindArray:
		items := arena.Values(arena.Len(v))[:0]
		for _, item := range arena.Items(v) {
			items = append(items, f.asStored(arena, item))
		}
		return arena.Array(items)
	case v.Kind() == value.KindObject:
		members := arena.Fields(arena.Len(v))[:0]
		for _, member := range arena.Members(v) {
			if stored := f.asStored(arena, member.Value); !f.nulls || stored.Kind() != value.KindNull {
				members = append(members, value.Member{Key: member.Key, Value: stored})
			}
		}
		return arena.Object(members)
	case v.Kind() == value.KindString && f.cells:
		return asCell(arena.Str(v))
	case v.Kind() == value.KindString && f.times:
		return finestTime.spell(arena, v)
	}
	return v
}

// asCell takes a string for a number only if jq prints that number so, since "1.10" and "1.1" may be two keys.
func asCell(text string) value.Value {
	switch {
	case text == "":
		return value.Value{}
	case text == "true" || text == "false":
		return value.Bool(text == "true")
	case len(text) > 1 && text[0] == '\'' && strings.Contains("=+-@\t\r", text[1:2]):
		return value.String(text[1:])
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(n, 10) == text {
		return value.Literal(text)
	}
	if n, isNumber := value.Numeral(text); isNumber && string(value.AppendJSON(nil, value.Float(n.Float()))) == text {
		return n
	}
	return value.String(text)
}
