package job_test

import (
	"bytes"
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
		files                     int
	}{
		{false, "in.ndjson", `., (select(.id % 1000 == 7) | error("taken back"))`, "{day}", 3},
		{true, "in.ndjson", ".", "{day, odd: (.id % 2 == 1)}", 6},
		{false, "in.ndjson", `if .id % 4000 == 3999 then .k = .id % 2 end`, "{k: (.id % 7)}", 7},
		{false, "in.parquet", "select(.id != 9000)", "", 1},
		{false, "in.parquet", `{id, pad: .in.pad, k: (.id % 6), late: (if .id > 14000 then 0.5 else 1 end)}`, "{k}", 6},
		{false, "in.parquet", `.k = (if .id == 12000 then 1 else .day end)`, "{k: .day}", 3},
	} {
		t.Chdir(t.TempDir())
		d := job.Definition{Inputs: []string{tableFile(t, c.input, longRuns(c.lateKey))}, Program: c.program, To: "parquet", PartitionBy: c.partition, Rejects: "rejects"}
		d.Output = "drafted/"
		result := must(run(t.Context(), d, unsynced()))
		d.Output, d.FileSize, d.Rejects = "held/", 16<<20, "others"
		if c.partition != "" {
			d.PartitionBy += ", empty" // which is not known to have fixed keys
		}
		must(run(t.Context(), d, unsynced()))
		if got := rowsOf(t, "drafted/"); got != rowsOf(t, "held/") || strings.Count(got, "\n") < 14_900 {
			t.Errorf("%+v: the rows differ, or are too few: %d", c, strings.Count(got, "\n"))
		}
		if files := result.Output.Files; len(files) != c.files || !bytes.Equal(must(os.ReadFile("rejects")), must(os.ReadFile("others"))) {
			t.Errorf("%+v: the rejects differ, or the files are %v", c, files)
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
