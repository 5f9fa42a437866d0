package delta

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/weir-streams/weir/internal/jq/filter"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/view"
)

// A sieve rules out files in which a program can find nothing, by their partitions and their
// statistics. It serves one goroutine.
type sieve struct {
	test    *filter.Test
	columns []view.Column
	// usesStats says that the test looks at more than the partition columns.
	usesStats bool
	admitted  map[*partition]bool
	arena     value.Arena
}

func (s *schema) newSieve(test *filter.Test) *sieve {
	v := &sieve{test: test, columns: s.view.Columns, admitted: map[*partition]bool{}}
	test.Admits(func(path []string) (filter.Range, bool) {
		isKey := len(path) > 0 && slices.ContainsFunc(s.keys, func(key view.Column) bool { return key.Name == path[0] })
		v.usesStats = v.usesStats || !isKey
		return filter.Range{}, false
	})
	return v
}

func (v *sieve) admits(f *fileAction, p *partition) bool {
	admitted, known := v.admitted[p]
	if !known {
		admitted = v.test.Admits(view.Ranges(p.fields))
		v.admitted[p] = admitted
	}
	if !admitted || !v.usesStats {
		return admitted
	}
	v.arena.Reset()
	stats, err := v.arena.Parse(f.Stats)
	return err != nil || v.test.Admits(func(path []string) (filter.Range, bool) {
		if r, isKey := view.Ranges(p.fields)(path); isKey {
			return r, true
		}
		return v.rangeOf(stats, path)
	})
}

// rangeOf returns what the statistics of a file say of the values at a path.
func (v *sieve) rangeOf(stats value.Value, path []string) (r filter.Range, known bool) {
	column, stored := view.Column{Type: view.Struct, Children: v.columns}, []string{""}
	for _, name := range path {
		i := slices.IndexFunc(column.Children, func(c view.Column) bool { return c.Name == name })
		if column.Type != view.Struct || i < 0 {
			return r, false
		}
		column = column.Children[i]
		stored = append(stored, column.Stored)
	}
	if column.Children != nil || column.Type == view.JSON {
		return r, false
	}
	stat := func(name string) value.Value {
		stored[0] = name
		return lookUp(&v.arena, stats, stored...)
	}
	nulls, rows := stat("nullCount"), lookUp(&v.arena, stats, "numRecords")
	counted := nulls.Kind() == value.KindNumber
	r.Nulls = !counted || nulls.Float() != 0
	r.Values = !counted || rows.Kind() != value.KindNumber || nulls.Float() != rows.Float()
	r.NaN = column.Type == view.Float || column.Type == view.Double // writers leave it out of the bounds
	r.Min, r.Max, r.Bounded = v.bounds(column.Type, stat("minValues"), stat("maxValues"))
	return r, true
}

// bounds returns values that surely enclose those of a column, as a program sees them. Writers round and
// cut their statistics, and not always outward.
func (v *sieve) bounds(t view.Type, least, greatest value.Value) (_, _ value.Value, ok bool) {
	both := func(kind value.Kind) bool { return least.Kind() == kind && greatest.Kind() == kind }
	switch t {
	case view.Byte, view.Short, view.Integer, view.Long:
		return least, greatest, both(value.KindNumber)
	case view.Boolean:
		return least, greatest, both(value.KindBool)
	case view.Float, view.Double, view.Decimal:
		if both(value.KindNumber) {
			const slack = 1e-6 // more than the rounding of a float
			low, high := least.Float(), greatest.Float()
			if t == view.Decimal && max(-low, high) == 1<<63 { // delta-rs clamps whole decimals to 64 bits
				return least, greatest, false
			}
			low, high = low-math.Abs(low)*slack, high+math.Abs(high)*slack
			return value.Float(low), value.Float(high), low <= high
		}
	case view.String:
		if both(value.KindString) {
			const marksOfACut, highest = "\x7f\ufffd\U0010ffff", "\U0010ffff\U0010ffff"
			return least, value.String(strings.TrimRight(v.arena.Str(greatest), marksOfACut) + highest), true
		}
	case view.Date, view.Timestamp, view.TimestampNTZ:
		if both(value.KindString) {
			first, firstOK := parseTime(v.arena.Str(least))
			last, lastOK := parseTime(v.arena.Str(greatest))
			first, last = first.Add(-time.Millisecond), last.Add(time.Millisecond)
			if t == view.Date {
				first = first.Add(time.Millisecond)
			}
			return value.String(first.Format(timeLayout(t))), value.String(last.Format(timeLayout(t))), firstOK && lastOK && first.Year() > 0 && last.Year() <= 9999
		}
	}
	return least, greatest, false
}
