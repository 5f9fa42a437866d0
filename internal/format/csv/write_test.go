package csv

import (
	std "encoding/csv"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/weir-streams/weir/internal/format/table"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/internal/shape"
)

func write(t testing.TB, records string, o WriteOptions) (string, *Layout) {
	t.Helper()
	var s scan.Scanner
	var b scan.Batch
	s.Reset([]byte(records))
	if err := s.ScanAll(&b); err != nil {
		t.Fatal(err)
	}
	var seen shape.Observer
	seen.Observe(&b)
	l := NewLayout(seen.Changes(), o)
	e := l.NewEncoder()
	if err := e.Add(&b); err != nil {
		t.Fatal(err)
	}
	return string(e.Finish(slices.Clone(l.Header()))), l
}

func TestWrite(t *testing.T) {
	for records, want := range map[string]string{
		`{"a":1.50,"u":{"n":"x,y"},"t":[1,"b"]} {"u":{"n":null},"a":true}`: "a,u.n,t\n1.50,\"x,y\",\"[1,\"\"b\"\"]\"\ntrue,,\n",
		`{"u":{"a":1},"b":2} {"u":{"c":3}}`:                                "u.a,b,u.c\n1,2,\n,,3\n",
		`{"u":null} {"u":{"a":1}} {"u":"x"}`:                               "u,u.a\n\"\",\"\"\n,1\nx,\n",
		`{"a.b":1,"a":{"b":2},"e":{}}`:                                     "a.b,a.b_2,e\n1,2,{}\n",
		`{"a":"","b;c":"two\nlines"} null`:                                 "a,\"b;c\"\n\"\",\"two\nlines\"\n\"\",\"\"\n",
		`{"a":"x;y"}`:                                                      "a\n\"x;y\"\n",
		`[1,"a b",null,{"k":1}] [null] "=as,it \"is\"" 5`:                  "1,a b,,\"{\"\"k\"\":1}\"\n\"\"\n=as,it \"is\"\n5\n",
		`{"@t":"=1,2","b":"-","c":"+1 (555) 01-0.0","d":-5,"e":"-1+2"}`:    "'@t,b,c,d,e\n\"'=1,2\",-,+1 (555) 01-0.0,-5,'-1+2\n",
	} {
		if got, _ := write(t, records, WriteOptions{Separator: ','}); got != want {
			t.Errorf("%s:\n got %q\nwant %q", records, got, want)
		}
	}
}

func TestFormulas(t *testing.T) {
	const records = `{"a":"=1","b":"@x,y"}`
	got, l := write(t, records, WriteOptions{Separator: '\t'})
	if got != "a\tb\n'=1\t'@x,y\n" || len(l.Notes()) != 1 || !strings.HasPrefix(l.Notes()[0], "2 cells") {
		t.Errorf("got %q with notes %q", got, l.Notes())
	}
	got, l = write(t, records, WriteOptions{Separator: '\t', KeepFormulas: true})
	if got != "a\tb\n=1\t@x,y\n" || l.Notes() != nil {
		t.Errorf("kept: got %q with notes %q", got, l.Notes())
	}
}

func TestNumbersAreNoFormulas(t *testing.T) {
	for text, want := range map[string]bool{
		"-8,78": false, "-1,234.50": false, "-5%": false, "+1'000": false, "-1,5e-3": false, "-$5": false, "-5 €": false,
		"-2+3": true, "-A1": true, "+SUM(1,2)": true, "-1e": true, "=5": true,
	} {
		if got := isFormula(text); got != want {
			t.Errorf("%s is a formula: %v", text, got)
		}
	}
}

// TestRowsReadBack has the rows whose header or cells could be taken for something else.
func TestRowsReadBack(t *testing.T) {
	for _, records := range []string{
		`{}`, `{} {} {}`, `{"[1]":1}`, `{"{}":1}`, `{"sep=;":1}`, `{"sep=;":"a;b"} {"sep=;":"c;d"}`, `{"sep=:":"a:b"}`, `{"#a":"x","b":"y"} {"#a":"#","b":"z"}`,
		`{"#fields":"a","b":"c"}`, `{"1":2,"x":"y"} {"1":3,"x":"z"}`, `{"a":"a"} {"a":"b"}`, `{"a":"a","b":"b"}`, `{"a":null} {"a":null}`, `{"a":"x"," b":" y"}`,
	} {
		for _, separator := range []byte(",\t") {
			text, _ := write(t, records, WriteOptions{Separator: separator})
			if got := strings.Join(read(t, strings.NewReader(text), ReadOptions{}, 64), " "); got != records {
				t.Errorf("%s was written as %q and read as %s", records, text, got)
			}
		}
	}
}

func TestFilesOfADatasetReadBack(t *testing.T) {
	for _, records := range []string{
		`{"s":"12","t":"TRUE","u":"1,234","v":" 5","w":"inf","x":"\\N","n":12,"b":true}`, `{}`, `{"k":"a","n":1} {"k":"Total","n":1}`,
		`{"a":"m","b":"s"} {"a":"1","b":"2"}`, `{"#a":"#a","1":2} {"#a":"#b","1":3}`,
	} {
		text, _ := write(t, records, WriteOptions{Separator: ',', Exact: true})
		if got := strings.Join(readExactly(t, text, ReadOptions{}, 64), " "); got != records {
			t.Errorf("%s was written as %q and read as %s", records, text, got)
		}
	}
}

func TestNoValueIsDropped(t *testing.T) {
	_, l := write(t, `{"a":1,"u":{"n":1}}`, WriteOptions{Separator: ','})
	for record, want := range map[string]string{`{"b":1}`: "b", `{"u":{"m":1}}`: "u.m", `{"u":5}`: "u"} {
		v, _ := value.Parse([]byte(record))
		text, err := NewEncoder(l).Append(nil, v)
		if missing, ok := errors.AsType[*table.NoColumnError](err); !ok || missing.Name != want || len(text) > 0 {
			t.Errorf("%s: got %q, %v", record, text, err)
		}
	}
}

// FuzzWrite has any text come back, through this reader and through encoding/csv.
func FuzzWrite(f *testing.F) {
	f.Add("name", "a \"long\", text\r\n", "x")
	f.Add("a;b|c", "", "\t")
	f.Add("0", " ", " ")
	f.Fuzz(func(t *testing.T, key, first, second string) {
		if key == "" || key == "last" || len(key+first+second) > 1000 || !utf8.ValidString(key+" "+first+" "+second) {
			return
		}
		record := string(value.AppendJSON(nil, value.ObjectOf(
			value.Member{Key: key, Value: value.String(first)}, value.Member{Key: "last", Value: value.String(second)})))
		text, _ := write(t, record, WriteOptions{Separator: ',', KeepFormulas: true})
		if got := read(t, strings.NewReader(text), ReadOptions{Strings: true}, 64); !slices.Equal(got, []string{record}) {
			t.Errorf("%s was written as %q and read as %q", record, text, got)
		}
		lf := strings.NewReplacer("\r\n", "\n").Replace
		got, err := std.NewReader(strings.NewReader(text)).ReadAll()
		if want := [][]string{{lf(key), "last"}, {lf(first), lf(second)}}; err != nil || !slices.EqualFunc(got, want, slices.Equal) {
			quoted, _ := json.Marshal(got)
			t.Errorf("encoding/csv reads %q as %s, %v", text, quoted, err)
		}
	})
}

// randomRecord returns an object whose members come in any order, and need any kind of care.
func randomRecord(r *rand.Rand, depth int) string {
	keys := []string{`"a"`, `"b"`, `"c,d"`, `"e"`, `"f\n"`}
	values := []string{`null`, `true`, `1.50`, `""`, `"x"`, `"x,y"`, `"\t\"\\"`, `"=1"`, `"-1"`, `"12"`, `"-\n"`, `[1,"a"]`, `{}`, `"` + strings.Repeat("é", 20) + `"`}
	var members []string
	for _, i := range r.Perm(len(keys))[:r.IntN(len(keys))] {
		v := values[r.IntN(len(values))]
		if depth < 2 && r.IntN(5) == 0 {
			v = randomRecord(r, depth+1)
		}
		members = append(members, keys[i]+":"+v)
	}
	return "{" + strings.Join(members, ",") + "}"
}

func TestRowsFromATapeAgreeWithOthers(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 1))
		records := make([]string, 1+r.IntN(30))
		for i := range records {
			records[i] = randomRecord(r, 0)
		}
		got, l := write(t, strings.Join(records, "\n"), WriteOptions{Separator: ",\t"[seed%2], Exact: seed%3 == 0})
		want, e := slices.Clone(l.Header()), NewEncoder(l)
		for _, record := range records {
			v, err := value.Parse([]byte(record))
			if err == nil {
				want, err = e.Append(want, v)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		if got != string(want) {
			t.Fatalf("seed %d:\n got %q\nwant %q", seed, got, want)
		}
	}
}

func BenchmarkEncode(b *testing.B) {
	records := strings.Repeat(`{"ts":"2026-01-01T00:00:00Z","req":{"path":"/api/v1/70153"},"status":204,"ms":45.197,"msg":"fix the build"}`+"\n", 100)
	_, l := write(b, records, WriteOptions{Separator: ','})
	var rows table.Scanner
	var group []byte
	e, text := NewEncoder(l), []byte(records)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		if err := rows.Each(text, e.Add); err != nil {
			b.Fatal(err)
		}
		group = e.Finish(group[:0])
	}
}
