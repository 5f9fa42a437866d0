package job_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/schema"
)

// orders returns records whose key "late" comes only near the end, and whose notes span lines.
func orders(count int) string {
	var all strings.Builder
	for i := range count {
		late := ""
		if i == count-2 {
			late = `,"late":true`
		}
		fmt.Fprintf(&all, `{"id":%d,"note":"line\n\"%x\""%s}`+"\n", i, uint64(i)*0x9e3779b97f4a7c15, late)
	}
	return all.String()
}

// tableFile writes records as the table that the name promises.
func tableFile(t *testing.T, name, records string) string {
	t.Helper()
	must(run(t.Context(), job.Definition{Program: ".", Output: name}, from(text("records", records))))
	return name
}

func rowsOf(t *testing.T, name string) string {
	t.Helper()
	rows, _, err := capture(t, job.Definition{Program: ".", Inputs: []string{name}}, job.Setup{})
	return must(rows, err)
}

const failsOnSome = `if .id % 50 == 7 then error("seven") end`

func TestTablesResume(t *testing.T) {
	const uri = "file:///order.json"
	columns := &schema.Source{URI: uri, Texts: map[string]string{
		uri: `{"properties":{"id":{"type":"integer"},"note":{"type":"string"},"late":{"type":["boolean","null"]}}}`,
	}}
	for _, c := range []struct {
		in, out string
		columns *schema.Source
	}{
		{"in.ndjson", "out.csv", nil}, {"in.csv", "out.parquet", nil}, {"in.tsv.gz", "out.csv.gz", nil},
		{"in.parquet", "out.ndjson", nil}, {"in.parquet", "out.csv", columns}, {"in.csv", "out.parquet", columns},
	} {
		t.Chdir(t.TempDir())
		d := job.Definition{Inputs: []string{tableFile(t, c.in, orders(400))}, Program: failsOnSome, Output: c.out, OutSchema: c.columns, Rejects: "rejects"}
		outputs := func() string { return rowsOf(t, c.out) + rowsOf(t, "rejects") }
		must(run(t.Context(), d, job.Setup{}))
		want, files := outputs(), listing(".")

		d.Resume = true
		interrupt(t, d, 200, 5)
		interrupt(t, d, 300, 5)
		result := must(run(t.Context(), d, job.Setup{}))
		if got := outputs(); got != want || !strings.Contains(got, `"late":true`) || result.Records != 400 || result.ResumedAt == 0 || listing(".") != files {
			t.Errorf("%s to %s: got %+v among %s:\n%s\nwant\n%s", c.in, c.out, result, listing("."), got, want)
		}
	}
}

func TestTablesDoNotDependOnHowWorkIsDivided(t *testing.T) {
	t.Chdir(t.TempDir())
	records := orders(3000)
	for _, name := range []string{"out.csv", "out.parquet"} {
		want := string(must(os.ReadFile(tableFile(t, name, records))))
		s := from(text("records", records))
		s.BlockSize = 500
		must(run(t.Context(), job.Definition{Program: ".", Output: name, Workers: 5}, s))
		if string(must(os.ReadFile(name))) != want {
			t.Errorf("%s has other bytes", name)
		}
		var joined string
		for i := range 3 {
			d := job.Definition{Program: ".", Inputs: []string{name}, Shard: input.Shard{Index: i + 1, Count: 3}}
			rows, _, err := capture(t, d, job.Setup{BlockSize: 500})
			joined += must(rows, err)
		}
		if joined != rowsOf(t, name) || strings.Count(joined, "\n") != 3000 {
			t.Errorf("the shards of %s differ from the whole", name)
		}
	}
}

// The readers of tables leave out what a program cannot reach, which must never show.
func TestProgramsSeeTablesAsTheySeeJSON(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"in.csv", "in.parquet"} {
		plain := file(t, rowsOf(t, tableFile(t, name, orders(20))))
		for _, d := range []job.Definition{
			{Program: "{id}"}, {Program: "1"}, {Program: "keys"}, {Program: "length"}, {Program: `has("note")`}, {Program: "del(.id)"},
			{Program: ".[]"}, {Program: "select(.late)"}, {Program: "tojson"}, {Program: ".id, input.note"}, {Program: "try (. + 1) catch ."},
			{Program: "map(.id) | add", Slurp: true}, {Program: "max_by(.note)", Slurp: true}, {Program: "unique | length", Slurp: true},
			{Program: "group_by(.late) | map({n: length, first: .[0].note})", Slurp: true}, {Program: "sort_by(.note)[0]", Slurp: true},
			{Program: "[inputs.id]", NullInput: true}, {Program: "input | map(.id)", NullInput: true, Slurp: true},
			{Program: ".id", Tees: []job.Tee{{Program: ".note", Output: "tee"}}},
			{Program: ".id", Tees: []job.Tee{{Program: "[inputs.note] | max", Output: "tee"}}},
		} {
			results := func(input string) string {
				d.Inputs = []string{input}
				out, _, err := capture(t, d, job.Setup{})
				teed, _ := os.ReadFile("tee")
				return must(out, err) + string(teed)
			}
			if got, want := results(name), results(plain); got != want {
				t.Errorf("%s of %s: got\n%s\nwant\n%s", d.Program, name, got, want)
			}
		}
	}
}

// A countingWriter counts the bytes of a response.
type countingWriter struct {
	http.ResponseWriter
	bytes *atomic.Int64
}

func (w countingWriter) Write(p []byte) (int, error) {
	w.bytes.Add(int64(len(p)))
	return w.ResponseWriter.Write(p)
}

func TestRemoteParquetIsReadByRanges(t *testing.T) {
	t.Chdir(t.TempDir())
	must(run(t.Context(), job.Definition{Program: `range(1000) | {id: ., text: ("\(.) " * 2000)}`, NullInput: true, Output: "in.parquet", Compress: "none"}, job.Setup{}))
	content := string(must(os.ReadFile("in.parquet")))
	var ranged atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"1"`)
		if asked := r.Header.Get("Range"); asked != "" && !strings.HasPrefix(asked, "bytes=0-") {
			w = countingWriter{w, &ranged} // the request for the start is dropped once the format is known
		}
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
	}))
	defer server.Close()
	got, _, err := capture(t, job.Definition{Program: "map(.id) | add", Slurp: true, Inputs: []string{server.URL}}, job.Setup{})
	if n := ranged.Load(); got != "499500\n" || n == 0 || n > int64(len(content))/20 {
		t.Errorf("got %q, %v, from %d of %d bytes", got, err, n, len(content))
	}
}
