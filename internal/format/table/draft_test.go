package table_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/format/parquet"
	"github.com/weir-streams/weir/internal/format/table"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/value"
)

func newParquet(o table.ParquetOptions) *table.Parquet {
	return table.NewParquet(o, table.Options{Workers: 3})
}

// read returns the rows of a file, a line each.
func read(t *testing.T, file []byte) string {
	t.Helper()
	var text []byte
	must(0, parquet.ReadRows(t.Context(), bytes.NewReader(file), int64(len(file)), reach.All(), func(row value.Value) error {
		text = append(value.AppendJSON(text, row), '\n')
		return nil
	}))
	return string(text)
}

// A maker makes values of one type, but for one in every so many.
type maker struct {
	*rand.Rand
	surprise int // 0 for never
}

func (m maker) valuesOf(depth int) func() string {
	usual, spread := func() string { return "null" }, int64(1)<<m.IntN(50)
	switch m.IntN(5 + 3*min(depth, 1)) {
	case 1:
		usual = func() string { return fmt.Sprint(m.IntN(2) == 0) }
	case 2:
		usual = func() string { return fmt.Sprint(m.Int64N(spread) - spread/2) }
	case 3:
		usual = func() string { return fmt.Sprintf("%d.5", m.Int64N(spread)>>10) }
	case 4:
		prefix := []string{"", `é\n`, strings.Repeat("long ", 12)}[m.IntN(3)]
		usual = func() string { return fmt.Sprintf(`"%s%d"`, prefix, m.Int64N(spread)) }
	case 5:
		element := m.valuesOf(depth - 1)
		usual = func() string {
			items := make([]string, m.IntN(4))
			for i := range items {
				items[i] = element()
			}
			return "[" + strings.Join(items, ",") + "]"
		}
	case 6, 7:
		usual = m.objectsOf(depth)
	}
	return func() string {
		if m.surprise > 0 && m.IntN(m.surprise) == 0 {
			return []string{`0.25`, `9007199254740993`, `"text"`, `{"new":1}`, `[]`, `{}`}[m.IntN(6)]
		} else if m.IntN(10) == 0 {
			return "null"
		}
		return usual()
	}
}

func (m maker) objectsOf(depth int) func() string {
	members := make([]func() string, 1+m.IntN(5))
	for i := range members {
		members[i] = m.valuesOf(depth - 1)
	}
	return func() string {
		var present []string
		for i, member := range members {
			if m.IntN(12) > 0 {
				present = append(present, fmt.Sprintf(`"key%d":%s`, i, member()))
			}
		}
		if m.IntN(20) == 0 {
			m.Shuffle(len(present), func(i, j int) { present[i], present[j] = present[j], present[i] })
		}
		return "{" + strings.Join(present, ",") + "}"
	}
}

// rebuilt returns v as a program would have made it, with nothing on a tape.
func rebuilt(a *value.Arena, v value.Value) value.Value {
	switch v.Kind() {
	case value.KindArray:
		items := a.Items(v)
		for i := range items {
			items[i] = rebuilt(a, items[i])
		}
		return a.Array(items)
	case value.KindObject:
		members := a.Members(v)
		for i := range members {
			members[i].Value = rebuilt(a, members[i].Value)
		}
		return a.Object(members)
	default:
		return v
	}
}

// The plain twin of a file that is encoded as its rows come is one that is begun after the last.
func TestEncodingRowsAsTheyComeChangesNothing(t *testing.T) {
	sameBytes := 0
	for seed := range uint64(60) {
		m := maker{seeded(seed), []int{0, 0, 300, 3000}[seed%4]}
		next, o := m.objectsOf(3), table.ParquetOptions{GroupWeight: 8 << 10 << (seed % 3)}
		var text strings.Builder
		for range 1200 {
			text.WriteString(next() + "\n")
		}
		results := values(text.String())
		for i := range results {
			if m.IntN(3) == 0 {
				results[i] = rebuilt(new(value.Arena), results[i])
			}
		}
		want := must(table.ParquetOf(column.Of(column.Struct), []byte(text.String()), o))
		got := must(write(t, newParquet(o), results, m.Rand)).file
		gotRows, wantRows := strings.Split(read(t, got), "\n"), strings.Split(read(t, want), "\n")
		if len(gotRows) != len(results)+1 {
			t.Fatalf("seed %d: %d rows", seed, len(gotRows)-1)
		}
		for i := range gotRows {
			if gotRows[i] != wantRows[i] {
				t.Fatalf("seed %d: row %d, %s, is\n%s, want\n%s", seed, i, value.AppendJSON(nil, results[i]), gotRows[i], wantRows[i])
			}
		}
		if bytes.Equal(got, want) {
			sameBytes++
		}
	}
	if sameBytes < 25 { // only a late change of type moves the ends of row groups
		t.Errorf("only %d files have the same bytes", sameBytes)
	}
}

func TestAStructThatBecomesJSONIsAsItWas(t *testing.T) {
	text := strings.Repeat(`{"v":{"a":1,"b":2}}`+"\n"+`{"v":{"b":null}}`+"\n"+`{"v":{"b":2,"a":1}}`+"\n", 500) + `{"v":"late"}` + "\n"
	got := must(write(t, newParquet(table.ParquetOptions{GroupWeight: 8 << 10}), values(text), seeded(1)))
	if read(t, got.file) != text || len(got.notes) != 1 {
		t.Errorf("got %.200s, with the notes %q", read(t, got.file), got.notes)
	}
}
