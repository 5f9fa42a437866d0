package job_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/job"
)

// longRuns returns enough records for Parquet files to be encoded as they come. Their days come in long
// runs, with a straggler now and then, and with lateKey one has a key that the others lack.
func longRuns(lateKey bool) string {
	const count = 15_000
	var all strings.Builder
	for i := range count {
		day, late := i*3/count, ""
		if i%2000 == 1999 {
			day = 0
		}
		if lateKey && i == count-100 {
			late = `,"late":0.5`
		}
		fmt.Fprintf(&all, `{"id":%d,"in":{"pad":"%0700d"%s},"day":%d}`+"\n", i, i, late, day)
	}
	return all.String()
}

// A dataset whose files are small keeps all its rows until the end, and so is the plain twin of one with drafts.
func TestDraftsChangeNothing(t *testing.T) {
	for _, c := range []struct {
		lateKey                   bool
		input, program, partition string
	}{
		{false, "in.ndjson", `., (select(.id % 1000 == 7) | error("taken back"))`, "{day}"},
		{true, "in.ndjson", ".", "{day}"},
		{false, "in.parquet", "select(.id != 9000)", ""},
	} {
		t.Chdir(t.TempDir())
		d := job.Definition{Inputs: []string{tableFile(t, c.input, longRuns(c.lateKey))}, Program: c.program, To: "parquet", PartitionBy: c.partition, Rejects: "rejects"}
		d.Output = "drafted/"
		result := must(run(t.Context(), d, unsynced()))
		d.Output, d.FileSize = "held/", 16<<20
		must(run(t.Context(), d, unsynced()))
		if got := rowsOf(t, "drafted/"); got != rowsOf(t, "held/") || strings.Count(got, "\n") < 14_900 {
			t.Errorf("%+v: the rows differ, or are too few: %d", c, strings.Count(got, "\n"))
		}
		if files := result.Output.Files; c.partition != "" && len(files) != 3 {
			t.Errorf("%+v: the files are %v", c, files)
		}
	}
}

func TestParquetDoesNotDependOnWhichRowsWereGathered(t *testing.T) {
	t.Chdir(t.TempDir())
	want := string(must(os.ReadFile(tableFile(t, "in.parquet", longRuns(false)))))
	for _, d := range []job.Definition{{Program: "."}, {Program: "{id, in, day}", Workers: 5}, {Program: ".", Resume: true}} {
		d.Inputs, d.Output = []string{"in.parquet"}, "out.parquet"
		must(run(t.Context(), d, unsynced()))
		if string(must(os.ReadFile("out.parquet"))) != want {
			t.Errorf("%+v gives other bytes", d)
		}
	}
}
