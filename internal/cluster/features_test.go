package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/store"
)

// lines returns the text that format gives for each number below n.
func lines(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format+"\n", i)
	}
	return text.String()
}

// stored describes the dataset out/ by its rows, whatever files they are in, and by the types of its columns.
func stored(t *testing.T) string {
	t.Helper()
	rows := alone(t, job.Definition{Program: "sort[]", Slurp: true, Inputs: []string{"out/"}})
	snapshot, err := lake.Peek(t.Context(), new(store.Store), "out/")
	must(t, err)
	layout := snapshot.State().Layout
	return fmt.Sprintln(rows, layout.Keys, compact(string(layout.Columns)))
}

// Each job runs once by itself and once in pieces, on a dataset that the jobs before have made.
func TestFeaturesWorkInPiecesAsInOneRun(t *testing.T) {
	root := t.TempDir()
	in := func(name, text string) []string { return []string{put(t, filepath.Join(root, name), text)} }
	numbers := in("numbers", lines(60, `{"n":%d,"at":"2026-01-02T03:04:05Z"}`))
	tables := append(in("a.csv", "zip;x\n"+lines(30, "1%d;3,5")), in("b.csv", "zip;x\n"+lines(30, "0%d;n.d."))...)
	container := in("container", lines(20, "2026-01-01T00:00:00Z stdout P a%d\n2026-01-01T00:00:00Z stdout F b\n2026-01-01T00:00:00Z stdout F  at f"))
	typed := filepath.Join(root, "typed") + "/"
	runAlone(t, job.Definition{
		Program: ".", Inputs: numbers, Output: typed, To: "parquet", PartitionBy: `{k: (.n % 3 | tostring)}`, FileRecords: 7,
		OutTypes: map[string]string{".n": "int16", ".at": "timestamp"},
	}, job.Setup{})
	parquet := job.Definition{Program: "{n}", Inputs: numbers, To: "parquet", PartitionBy: "{k: (.n % 3)}"}
	table := parquet
	table.To = "delta"
	versions := filepath.Join(root, "versions") + "/"
	runAlone(t, job.Definition{Program: ".", Inputs: numbers, Output: versions, To: "delta", PartitionBy: "{k: (.n % 3)}"}, job.Setup{})
	runAlone(t, job.Definition{Program: "empty", NullInput: true, Output: versions, ReplaceWhere: ".n < 9"}, job.Setup{})
	plain := job.Definition{Program: "{n}", Inputs: numbers}
	const kept = `select(.n >= 50) | {n, new: true}`

	for name, jobs := range map[string][]job.Definition{
		"CSV types":       {{Program: ".", Inputs: tables, Missing: []string{"n.d."}, To: "parquet"}},
		"CSV flags":       {{Program: ".", Inputs: tables, Decimal: ",", ColumnTypes: map[string]string{"x": "string"}}},
		"Parquet types":   {{Program: "{m: .n, at, k}", Inputs: []string{typed}, To: "parquet"}},
		"skipping":        {{Program: `select(.k == "1" and .n > 20)`, Inputs: []string{typed}}},
		"columns reduced": {{Program: `group_by(.k) | map({k: .[0].k, sum: (map(.n) | add)})[]`, Slurp: true, Inputs: []string{typed}}},
		"keys of folders": {{Program: ".", Inputs: []string{filepath.Dir(filepath.Dir(in("tree/day=1/a", lines(99, `{"n":%d}`))[0]))}}},
		"given types":     {{Program: ".", Inputs: numbers, To: "parquet", OutTypes: map[string]string{".n": "decimal(9,2)", ".at": "timestamp"}}},
		"reduce":          {{Program: "reduce inputs as $r ({}; .[$r.n % 7 | tostring] += $r.n) | tojson", NullInput: true, Inputs: numbers}},
		"join": {{
			Program: "JOIN(INDEX($names[]; .n); .; .n | tostring; add)", Inputs: numbers, Named: []job.Argument{{Name: "names", JSON: `[{"n":7,"name":"seven"}]`}},
		}},
		"container":         {{Program: ".log", From: "container", Multiline: "^a", Inputs: container}},
		"multiline":         {{Program: ".", RawInput: true, Multiline: " P ", Inputs: container}},
		"a wider column":    {parquet, {Program: "{n: (.n + 0.5), k: 1, more: 1}", Inputs: numbers, Append: true, PartitionBy: "{k}"}},
		"a wider partition": {parquet, {Program: "{n: (.n + 0.5), k: 1}", Inputs: numbers, Replace: true, PartitionBy: "{k}"}},
		"rows of Parquet":   {parquet, {Program: kept, Inputs: numbers, ReplaceWhere: ".n >= 45"}},
		"rows of JSON":      {plain, {Program: kept, Inputs: numbers, ReplaceWhere: ".n >= 45"}},
		"a table read":      {{Program: ".", Inputs: []string{versions}}},
		"an earlier table":  {{Program: ".", Inputs: []string{versions}, At: "0"}},
		"a table appended":  {table, {Program: "{n, more: 1}", Inputs: numbers, Append: true, PartitionBy: "{k: 1}", Tees: []job.Tee{{Program: ".", Output: "tee/"}}}},
		"a table widened":   {table, {Program: "{n: (.n + 0.5), k: 1}", Inputs: numbers, Append: true, PartitionBy: "{k}"}},
		"rows of a table":   {table, {Program: kept, Inputs: numbers, ReplaceWhere: ".n >= 45"}},
		"a table put back": {
			table, {Program: "{n: 1}", Inputs: numbers, ReplaceWhere: "true"}, {Program: ".", Inputs: []string{"out/"}, At: "0", ReplaceWhere: "true"},
		},
		"a rewrite": {parquet, {Program: ".n += 3", Inputs: []string{"out/"}, ReplaceWhere: "true"}},
	} {
		t.Run(name, func(t *testing.T) {
			var results []string
			for _, inPieces := range []bool{false, true} {
				t.Chdir(t.TempDir())
				for _, d := range jobs {
					d.Output = "out/"
					if !inPieces {
						runAlone(t, d, job.Setup{})
						continue
					}
					f := plan(t, d, 300)
					shipped, err := decodePlan(f.encode()) // as a worker has it
					must(t, err)
					shipped.listed, f.Plan = f.listed, shipped
					_, err = f.work(t, 1, toTheEnd, Limits{})
					must(t, err)
				}
				results = append(results, stored(t))
			}
			if results[0] != results[1] {
				t.Errorf("got\n%s\nwant\n%s", results[1], results[0])
			}
		})
	}
}

func TestWhatNoPieceCanKnowIsRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	runAlone(t, job.Definition{Program: "{n: 1}", NullInput: true, Output: "out/"}, job.Setup{})
	for want, d := range map[string]job.Definition{
		"the last result with a key wins": {Upsert: ".n", Inputs: []string{put(t, "in", "{}")}},
		"cannot update the rows":          {ReplaceWhere: ".n == 1", Inputs: []string{"out/"}},
	} {
		d.Program, d.Output = ".", "out/"
		_, err := NewPlan(t.Context(), new(store.Store), d, 100, nil)
		wantError(t, err, want)
	}
}

func TestAJobIsNotCompleteOnceItsTeeIsGone(t *testing.T) {
	t.Chdir(t.TempDir())
	f := plan(t, job.Definition{Program: ".", Inputs: []string{put(t, "in", "1\n")}, Output: "out/", Tees: []job.Tee{{Program: ".", Output: "tee/"}}}, 100)
	f.finish(t)
	must(t, os.RemoveAll("tee"))
	_, err := f.claim(t, idle)
	wantError(t, err, "is gone")
}

func TestATableTakesAJobAfterTheCommitsOfOtherWriters(t *testing.T) {
	t.Chdir(t.TempDir())
	other := job.Definition{Program: "{n: 9}", NullInput: true, Output: "out/", To: "delta", Append: true}
	runAlone(t, other, job.Setup{})
	f := plan(t, job.Definition{Program: "{n: .}", Inputs: []string{put(t, "in", "1\n2\n")}, Output: "out/", Append: true}, 2)
	f.prepare(t, Limits{})
	staged, _ := filepath.Glob("out/_job/stage-*")
	runAlone(t, other, job.Setup{})
	commit := f.prepare(t, Limits{})
	if again, _ := filepath.Glob("out/_job/stage-*"); len(staged) < 2 || !slices.Equal(again, staged) {
		t.Errorf("the pieces have staged %v, and then %v", staged, again)
	}
	runAlone(t, other, job.Setup{})
	must(t, commit())
	runAlone(t, other, job.Setup{})
	if complete, err := f.claim(t, idle); !complete {
		t.Errorf("the job would append again: %v", err)
	}
	if got := alone(t, job.Definition{Program: "map(.n) | sort", Slurp: true, Inputs: []string{"out/"}}); got != "[1,2,9,9,9,9]\n" {
		t.Errorf("got %s", got)
	}

	rewrite := job.Definition{Program: ".n += 1", Inputs: []string{"out/"}, Output: "out/", Replace: true}
	stale, commit := plan(t, rewrite, 1<<20), plan(t, rewrite, 1<<20).prepare(t, Limits{})
	runAlone(t, other, job.Setup{})
	wantError(t, commit(), "another run has written")
	_, err := stale.claim(t, idle)
	wantError(t, err, "while it was listed")
	_, err = plan(t, rewrite, 1<<20).work(t, 2, toTheEnd, Limits{})
	must(t, err)
	if complete, err := plan(t, rewrite, 1<<20).claim(t, idle); !complete {
		t.Errorf("the job would run on its own results: %v", err)
	}
}
