package shred_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/format/parquet/shred"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/shape"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func each(t testing.TB, rows string, visit func(value.Value)) {
	t.Helper()
	if err := new(shred.RowReader).Each([]byte(rows), func(v value.Value) error { visit(v); return nil }); err != nil {
		t.Fatal(err)
	}
}

// planOf returns the plan of a table that has had these rows.
func planOf(t testing.TB, rows string) *shred.Plan {
	typer := shape.NewRules(new(shape.Shape), nil, nil).NewTyper()
	each(t, rows, typer.Observe)
	seen := typer.Changes()
	row, _ := seen.RowType()
	return &shred.Plan{Layout: shred.NewLayout(row), Seen: seen, Provisional: true}
}

// describe spells out the entries of a fragment, however they are grouped in runs.
func describe(f *shred.Fragment) string {
	text := fmt.Sprintln(f.Rows(), f.Weight())
	for i, c := range f.Columns {
		text += strings.Join(f.Layout.Leaves[i].Path, ".")
		for _, run := range c.Runs {
			text += strings.Repeat(fmt.Sprintf(" %d/%d", run.Repetition, run.Definition), int(run.Count))
		}
		text += fmt.Sprintf(" %x\n", c.Values)
	}
	return text
}

func TestLevels(t *testing.T) {
	const rows = `{"a":[{"b":true},null,{}]} {"a":[]} {} {"a":[{"b":false}]}`
	s := planOf(t, rows).NewShredder()
	each(t, rows, func(v value.Value) { _ = s.Add(v) })
	if _, got, _ := strings.Cut(describe(s.Take()), "\n"); got != "a.list.element.b 0/4 1/2 1/3 0/1 0/0 0/4 0100\n" {
		t.Errorf("got %s", got)
	}
}

const usualRow = `{"s":"text","i":12,"d":0.5,"b":true,"l":["a"],"o":{"sixteen letters..":1,"q\"":"","":2.5},"j":{}}` + "\n"

// oddRow returns a row that is like usualRow, but now and then in a way that is not.
func oddRow(r *rand.Rand) string {
	pick := func(usual string, others ...string) string {
		if r.IntN(4) > 0 {
			return usual
		}
		return append(others, "null")[r.IntN(len(others)+1)]
	}
	integer := fmt.Sprint(r.Int64N(1<<r.IntN(54)) * (1 - 2*r.Int64N(2)))
	members := []string{
		[]string{`"s":`, `"\u0073":`}[r.IntN(8)/7] + pick(`"`+strings.Repeat("x", r.IntN(60))+`"`, `"a\nb"`, `"é"`, `1`),
		`"i":` + pick(integer, "-0", "1.0", "1e2", "9007199254740993", "12345678901234567"),
		`"d":` + pick(integer+".25", "3", "1e-7", "NaN", "0.12345678901234567890123", "-0.0"),
		`"b":` + pick("false", "true"), `"l":` + pick(`["a","b"]`, `[]`, `[null,"\t"]`, `[1]`), `"j":` + pick("{}", `{"a":1}`),
		`"o":` + pick(`{"sixteen letters..":1,"q\"":"a","":1}`, `{"":1,"q\u0022":"b"}`, `{}`, `{"sixteen letters.!":1}`),
	}
	if r.IntN(4) == 0 {
		r.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
		members = members[:r.IntN(len(members))]
	}
	return "{" + strings.Join(members, []string{",", ", "}[r.IntN(2)]) + "}\n"
}

// checkTape holds the way from the tape to the general one: in what they refuse, and in what they make of the rest.
func checkTape(t *testing.T, rows string) {
	plan := planOf(t, usualRow)
	quick, plain := plan.NewTrialShredder(), plan.NewTrialShredder()
	plain.Plain = true
	compare := func() {
		got, want := quick.Take(), plain.Take()
		if describe(got) != describe(want) || len(got.Exact) != len(want.Exact) {
			t.Fatalf("got\n%swant\n%s", describe(got), describe(want))
		}
	}
	_ = new(shred.RowReader).Each([]byte(rows), func(v value.Value) error { // up to the first that is no row
		got, want := quick.Add(v), plain.Add(v)
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("%s: got %v, want %v", value.AppendJSON(nil, v), got, want)
		} else if got != nil {
			compare()
		}
		return nil
	})
	compare()
}

func FuzzTapeAgreesWithValues(f *testing.F) {
	for seed := range uint64(20) {
		r, rows := rand.New(rand.NewPCG(seed, 1)), ""
		for range 100 {
			rows += oddRow(r)
		}
		f.Add(rows)
	}
	f.Fuzz(func(t *testing.T, rows string) {
		if !strings.Contains(rows, "\x01") { // which begins a packed row
			checkTape(t, rows)
		}
	})
}

func TestCuttingAndJoiningFragments(t *testing.T) {
	r, lines := rand.New(rand.NewPCG(1, 2)), make([]string, 40)
	for i := range lines {
		lines[i] = oddRow(r)
	}
	s := planOf(t, strings.Join(lines, "")).NewShredder()
	fragment := func(lines []string) *shred.Fragment {
		each(t, strings.Join(lines, ""), func(v value.Value) { _ = s.Add(v) })
		return s.Take()
	}
	for n := range len(lines) + 1 {
		short, head := fragment(lines), fragment(lines)
		short.Truncate(n)
		rest := head.Split(n)
		if want := describe(fragment(lines[:n])); describe(short) != want || describe(head) != want || describe(rest) != describe(fragment(lines[n:])) {
			t.Fatalf("the parts around row %d are wrong", n)
		}
		head.Absorb(rest)
		if describe(head) != describe(fragment(lines)) {
			t.Fatalf("the parts around row %d do not join", n)
		}
	}
}

// The plain twin of a bundle is a fragment that was given only its rows.
func TestBundlesHaveTheirRows(t *testing.T) {
	var sorter shred.Sorter
	for seed := range uint64(30) {
		r, count := rand.New(rand.NewPCG(seed, 5)), 1+int(seed%4)
		all, own, owners := "", make([]string, count), make([]int32, 1+r.IntN(60))
		for i := range owners {
			row := oddRow(r)
			owners[i] = r.Int32N(int32(count))
			all, own[owners[i]] = all+row, own[owners[i]]+row
		}
		s := planOf(t, all).NewShredder()
		add := func(rows string) { each(t, rows, func(v value.Value) { _ = s.Add(v) }) }
		add(all)
		for i, bundle := range sorter.Bundles(s.Take(), 7, owners, count) {
			first, _, _ := strings.Cut(all, "\n")
			reader := shred.RowReader{Bundle: func(b shred.Bundle) error { s.AddBundle(b); return nil }}
			text := slices.Concat([]byte(first+"\n"), bundle, []byte(first+"\n"))
			if err := reader.Each(text, func(v value.Value) error { _ = s.Add(v); return nil }); err != nil {
				t.Fatal(err)
			}
			got := s.Take()
			add(first + own[i] + first)
			if want := s.Take(); own[i] != "" && (describe(got) != describe(want) || fmt.Sprint(got.Exact) != fmt.Sprint(want.Exact)) {
				t.Fatalf("seed %d: got\n%swant\n%s", seed, describe(got), describe(want))
			}
		}
	}
}

func TestRowsComeBackAsTheyWere(t *testing.T) {
	var a value.Arena
	date := column.Of(column.Date).Mark()
	spread, _ := a.Parse("{\"a\":\n1}")
	given := []value.Value{spread, value.ObjectOf(value.Member{Key: "a", Value: value.String("\n\x01").Marked(date)})}
	each(t, `{"a":1} {"a": NaN}`, func(v value.Value) { given = append(given, value.Keep(v)) })
	given = slices.Concat(given, given)
	var text []byte
	var ends []int
	for _, v := range given {
		text = shred.AppendRow(text, &a, v)
		ends = append(ends, len(text))
	}
	each(t, string(text), func(v value.Value) {
		got, _ := a.Get(v, "a")
		want, _ := a.Get(given[0], "a")
		if !bytes.Equal(a.Pack(nil, got), a.Pack(nil, want)) {
			t.Errorf("got %s, want %s", value.Describe(got), value.Describe(want))
		}
		given = given[1:]
	})
	for n := 1; n <= len(text); n++ {
		next, whole := slices.BinarySearch(ends, n)
		before := append([]int{0}, ends...)[next]
		if whole {
			before = n
		}
		if shred.CutRows(text, n) != ends[next] || shred.CutRows(text[:n], n) != before || len(given) > 0 {
			t.Fatalf("the rows are cut wrongly at %d", n)
		}
	}
}

func BenchmarkShred(b *testing.B) {
	rows := strings.Repeat(`{"ts":"2026-01-01T00:00:00Z","req":{"method":"GET","path":"/a/1"},"status":204,"ms":45.197,"tags":["a","b"]}`+"\n", 1000)
	for _, plain := range []bool{false, true} {
		b.Run(fmt.Sprint("plain=", plain), func(b *testing.B) {
			s, text, reader := planOf(b, rows).NewTrialShredder(), []byte(rows), new(shred.RowReader)
			s.Plain = plain
			b.SetBytes(int64(len(rows)))
			for b.Loop() {
				_ = reader.Each(text, func(v value.Value) error { _ = s.Add(v); return nil })
				s.Take().Release()
			}
		})
	}
}
