package shape

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/scan"
)

func observe(t testing.TB, o *Observer, text string) {
	t.Helper()
	var s scan.Scanner
	var b scan.Batch
	s.Reset([]byte(text))
	if err := s.ScanAll(&b); err != nil {
		t.Fatal(err)
	}
	o.Observe(&b)
}

func shapeOf(t testing.TB, text string) *Shape {
	t.Helper()
	var o Observer
	observe(t, &o, text)
	return o.Changes()
}

// listed gives every place with its types, by Order.
func listed(s *Shape) []string {
	lines := make([]string, s.Places())
	var walk func(n *Node, path string)
	walk = func(n *Node, path string) {
		lines[n.Order] = fmt.Sprintf("%s %d %t", path, n.Types, n.Wide)
		for _, field := range n.Fields {
			walk(field, path+"."+field.Key)
		}
		if n.Elem != nil {
			walk(n.Elem, path+"[]")
		}
	}
	walk(&s.Root, "")
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}

func TestColumn(t *testing.T) {
	var many []string
	for i := range MaxKeys + 1 {
		many = append(many, fmt.Sprintf(`{"k%d":1}`, i))
	}
	for want, cases := range map[column.Kind][]string{
		column.Null:    {"null"},
		column.Boolean: {"true null false"},
		column.Int64:   {"1 -20 300 -4000 123456789", "9223372036854775807 -9223372036854775808"},
		column.Double:  {"1 0.5", "1e3", "-1.25", "1.0", "9007199254740992 0.1", "0.10000000000000001", "0.30000000000000004", "5e-324", "0e9"},
		column.String:  {`"a" null`},
		column.List:    {"[]", `[1,"a"]`},
		column.Struct:  {`{} {"a":1}`, strings.Join(many[1:], " ")},
		column.JSON: {
			`1 "a"`, `[] {"a":1}`, "{}", `{"a":1} {"A":1}`, strings.Join(many, " "),
			"9223372036854775808", "9007199254740993 0.5", "0.1234567890123456789", "1e999", "1e-999",
		},
	} {
		for _, values := range cases {
			var text strings.Builder
			for v := range strings.FieldsSeq(values) {
				fmt.Fprintf(&text, `{"v":%s}`, v)
			}
			row, notes := shapeOf(t, text.String()).RowType()
			got := row.Fields[0].Type
			if got.Kind != want || (notes != nil) != strings.Contains(got.String(), "json") {
				t.Errorf("%.60s: column %s %q, want %s", values, got, notes, want)
			}
		}
	}
}

func randomValue(r *rand.Rand, depth int) string {
	kind := r.IntN(8)
	if depth == 0 {
		kind = 0
	}
	var children []string
	switch {
	case depth < 3 && kind < 2:
		for _, key := range r.Perm(12)[:r.IntN(4)] {
			children = append(children, fmt.Sprintf(`"%s%d":%s`, []string{"k", `\u006b`}[r.IntN(2)], key, randomValue(r, depth+1)))
		}
		return "{" + strings.Join(children, ",") + "}"
	case depth < 3 && kind == 2:
		for range r.IntN(3) {
			children = append(children, randomValue(r, depth+1))
		}
		return "[" + strings.Join(children, ",") + "]"
	}
	return []string{"null", "true", "1", "2.5", `"x"`}[r.IntN(5)]
}

func TestWorkersGiveTheShapeOfOne(t *testing.T) {
	for seed := range uint64(50) {
		r := rand.New(rand.NewPCG(seed, 0))
		var alone Observer
		var workers [4]Observer
		var merged Shape
		for range 60 {
			text := randomValue(r, 0) + randomValue(r, 0)
			observe(t, &alone, text)
			worker := &workers[r.IntN(len(workers))]
			observe(t, worker, text)
			merged.Merge(worker.Changes())
		}
		want := listed(&alone.shape)
		if got := listed(&merged); !slices.Equal(got, want) {
			t.Fatalf("seed %d:\n got %q\nwant %q", seed, got, want)
		}
		text, err := json.Marshal(&merged)
		if err != nil {
			t.Fatal(err)
		}
		var read Shape
		if err := json.Unmarshal(text, &read); err != nil || !slices.Equal(listed(&read), want) {
			t.Fatalf("seed %d: %s was read as %q, %v", seed, text, listed(&read), err)
		}
	}
}

func TestSizeIsBounded(t *testing.T) {
	for name, record := range map[string]func(i int) string{
		"root":   func(i int) string { return fmt.Sprintf(`{"k%d":1}`, i) },
		"inner":  func(i int) string { return fmt.Sprintf(`{"m":{"k%d":{"a":1}}}`, i) },
		"square": func(i int) string { return fmt.Sprintf(`{"m":{"k%d":{"k%d":1}}}`, i/900, i%900) },
	} {
		var text strings.Builder
		for i := range 3 * MaxPlaces / 2 {
			text.WriteString(record(i))
		}
		if size := shapeOf(t, text.String()).Root.size(); size > MaxPlaces+1 {
			t.Errorf("%s: %d places", name, size)
		}
	}
	if size := shapeOf(t, strings.Repeat("[", 999)+strings.Repeat("]", 999)).Root.size(); size != MaxDepth+1 {
		t.Errorf("deep arrays: %d places", size)
	}
}

func TestStoredForm(t *testing.T) {
	const first = `{"version":1,"root":{"types":64,"order":0,"fields":[{"key":"a","types":32,"order":1,"elem":{"types":12,"order":3}},{"key":"b","types":65,"order":2,"wide":true}]}}`
	var s Shape
	err := json.Unmarshal([]byte(first), &s)
	want := []string{" 64 false", ".a 32 false", ".b 65 true", ".a[] 12 false"}
	if err != nil || !slices.Equal(listed(&s), want) {
		t.Errorf("got %q, %v", listed(&s), err)
	}
	for _, bad := range []string{`{"version":3}`, `{"version":1,"root":{"fields":[null]}}`} {
		if json.Unmarshal([]byte(bad), &s) == nil {
			t.Errorf("%s was accepted", bad)
		}
	}
}

func FuzzParsePath(f *testing.F) {
	for text, want := range map[string]string{
		"at": ".at", ".a.b[]": ".a.b[]", `.["a.b"]."c\n".[]`: `."a.b"."c\n"[]`, "unit price": `."unit price"`,
		"": "", ".": "", ".[]": "", ".a[0]": "", ".a..b": "", `."open`: "", `.a"b"`: "",
	} {
		if got, _ := ParsePath(text); got.String() != want {
			f.Errorf("%s reads as %s, want %s", text, got, want)
		}
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		path, err := ParsePath(strings.ToValidUTF8(text, ""))
		if again, _ := ParsePath(path.String()); err == nil && again.String() != path.String() {
			t.Errorf("%s reads as %s", path, again)
		}
	})
}
