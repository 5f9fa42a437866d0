package job_test

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/testenv"
)

const readWithArrow = `
import json, sys, pyarrow.dataset as ds
keys = ds.HivePartitioning.discover(infer_dictionary=False)
for row in ds.dataset("lake", format=sys.argv[1], partitioning=keys).to_table().sort_by("n").to_pylist():
    print(json.dumps([row["n"], row["k"], row["odd"]], ensure_ascii=False, separators=(",", ":")))
`

func TestPeersFindEveryRecordAndPartitionValue(t *testing.T) {
	duckdb := testenv.Program(t, "duckdb")
	values := []any{"a", "../up", "x/y", "a=b", "a b", "a+b", "é", nil, "NULL", "%41", "12:30", `"'\#?*[]{}^`, "a\nb"}
	for _, c := range []struct{ to, compress, duckDB, arrow string }{
		{"json", "gzip", "read_ndjson", "json"}, {"parquet", "zstd", "read_parquet", "parquet"}, {"csv", "none", "read_csv", "csv"},
	} {
		t.Run(c.to, func(t *testing.T) {
			t.Chdir(t.TempDir())
			var rows []string
			for n := range 6 * len(values) {
				value := must(json.Marshal(values[n%len(values)]))
				rows = append(rows, fmt.Sprintf("[%d,%s,%q]\n", n, value, []string{"no", "yes"}[n%2]))
			}
			// Two commits, so that there is bookkeeping of both to be passed over.
			for half := range slices.Chunk(rows, len(rows)/2) {
				d := job.Definition{
					Inputs: []string{file(t, strings.Join(half, ""))}, Program: "{n: .[0], v: .[1]}", Output: "lake/", Append: true,
					PartitionBy: `{k: .v, odd: ["no", "yes"][.n % 2]}`, To: format.Name(c.to), Compress: c.compress,
				}
				must(run(t.Context(), d, unsynced()))
			}
			want := strings.Join(rows, "")

			query := fmt.Sprintf("select json_array(n, k, odd) from %s('lake/**/part-*', hive_partitioning = true) order by n", c.duckDB)
			got, err := exec.CommandContext(t.Context(), duckdb, "-noheader", "-list", "-c", query).CombinedOutput()
			if err != nil || string(got) != want {
				t.Errorf("DuckDB read\n%s(%v), want\n%s", got, err, want)
			}
			if got := testenv.Python(t, "-c", readWithArrow, c.arrow); string(got) != want {
				t.Errorf("pyarrow read\n%s, want\n%s", got, want)
			}
		})
	}
}
