package job_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/testenv"
)

// writeByArrow writes the table that a Python expression gives, with some options of pyarrow's write_table.
func writeByArrow(t *testing.T, name, table, options string) {
	t.Helper()
	testenv.Python(t, "-c", fmt.Sprintf("import random, pyarrow as pa, pyarrow.parquet as pq; random.seed(1); pq.write_table(pa.table(%s), %q, %s)", table, name, options))
}

func TestSkippingSavesRequestsAndBytes(t *testing.T) {
	t.Chdir(t.TempDir())
	writeByArrow(t, "in.parquet", `{"id": range(60000), "noise": [random.randbytes(100) for _ in range(60000)]}`,
		"row_group_size=20000, use_dictionary=False, write_page_index=True, data_page_size=8000, write_batch_size=500")
	content := must(os.ReadFile("in.parquet"))
	var requests, sent atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		w.Header().Set("ETag", `"1"`)
		http.ServeContent(countingWriter{w, &sent}, r, "", time.Time{}, bytes.NewReader(content))
	}))
	defer server.Close()
	for _, c := range []struct {
		program, want                      string
		requests, kibibytes, groups, files int64
	}{
		{"length", "60000", 2, 65, 0, 0},
		{"map(select(.id < 0)) | length", "0", 2, 65, 3, 1},
		{"map(select(.id == 30000) | .noise | length)", "[136]", 4, 200, 2, 0},
		{"map(.id) | add", "1799970000", 5, 500, 0, 0},
	} {
		requests.Store(0)
		sent.Store(0)
		got, result, err := capture(t, job.Definition{Program: c.program, Slurp: true, Inputs: []string{server.URL + "/in.parquet"}}, job.Setup{})
		if got != c.want+"\n" || result.RowGroupsSkipped != c.groups || result.FilesSkipped != c.files || result.Records != 60000 {
			t.Errorf("%s: got %q, %v, %+v", c.program, got, err, result)
		}
		if requests.Load() > c.requests || sent.Load() > c.kibibytes<<10 {
			t.Errorf("%s: %d requests brought %d bytes", c.program, requests.Load(), sent.Load())
		}
	}

	var shards string
	for _, r := range []input.Range{{Start: 0, End: 2_000_000}, {Start: 2_000_000, End: int64(len(content))}} {
		got, _, err := capture(t, job.Definition{Program: "select(.id % 19999 == 1 and .id < 30000).id"}, from(input.Request{Name: server.URL + "/in.parquet", Range: &r}))
		shards += must(got, err)
	}
	if shards != "1\n20000\n" {
		t.Errorf("two ranges gave %q", shards)
	}
}

// Polars stores the keys of its folders in the files too, with types that the folders do not show.
func TestKeysThatAreColumnsTooDecideByTheColumn(t *testing.T) {
	t.Chdir(t.TempDir())
	testenv.Python(t, "-c", `import polars as pl, datetime as d
for key, values in dict(ok=[True, False], zip=["10001", "94110"], ratio=[1.5, 2.5], word=["NULL", "x"], at=[d.datetime(2026, 1, 1), d.datetime(2026, 1, 2)]).items():
    pl.DataFrame({"id": [1, 2], key: values}).write_parquet(key, partition_by=key)`)
	for folder, condition := range map[string]string{
		"ok": ".ok == true", "zip": `.zip < "5" and .zip > 5e4`, "ratio": ".ratio < 2", "word": `.word == "NULL"`, "at": `.at[:13] == "2026-01-01T00"`,
	} {
		got, _, err := capture(t, job.Definition{Program: "select(" + condition + ").id", Inputs: []string{folder}}, job.Setup{})
		if got != "1\n" || err != nil {
			t.Errorf("%s: got %q, %v", condition, got, err)
		}
	}
}

func TestKeysThatAreOnlyFoldersSkipFilesUnopened(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, year := range []string{"2023", "2024", "2025"} {
		must(0, os.MkdirAll("in/year="+year, 0o777))
		must(run(t.Context(), job.Definition{Program: "{id: " + year + "}", NullInput: true, Output: "in/year=" + year + "/a.parquet"}, job.Setup{}))
	}
	must(0, os.WriteFile("in/year=2023/a.parquet", []byte("damaged"), 0o666))
	for _, condition := range []string{".year == 2025", ".year > 2024"} {
		got, result, err := capture(t, job.Definition{Program: "select(" + condition + ").id", Inputs: []string{"in"}}, job.Setup{})
		if got != "2025\n" || result.FilesSkipped != 2 || err != nil {
			t.Errorf("%s: got %q, %v, and skipped %d files", condition, got, err, result.FilesSkipped)
		}
	}
}

func TestBoundsThatPolarsGivesLongDecimalsAreNotTrusted(t *testing.T) {
	t.Chdir(t.TempDir())
	testenv.Python(t, "-c", `import polars as pl; from decimal import Decimal as D
pl.DataFrame({"m": [D("-1.5")] * 10 + [D(2)] * 200000}, schema={"m": pl.Decimal(38, 2)}).write_parquet("in.parquet")`)
	got, _, err := capture(t, job.Definition{Program: "map(select(.m < 0)) | length", Slurp: true, Inputs: []string{"in.parquet"}}, job.Setup{})
	if got != "10\n" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestExplainNamesTheTestsThatSkip(t *testing.T) {
	t.Parallel()
	for program, want := range map[string]string{
		`select(.a.b >= 5 and .day[:7] == "2026-01") | .c`: `cannot have .a.b >= 5 and .day[:7] == "2026-01"` + "\n",
		`select(.a | test("x")) | select(.b > 1)`:          "first, and read the rest only of what passes\n",
		`.a = 1 | select(.b > 1)`:                          "",
	} {
		compiled := must(job.Compile(job.Definition{Program: program}, job.Access{}))
		got := compiled.Explain()
		if !strings.Contains(got, want) || strings.Contains(got, "Parquet") != (want != "") {
			t.Errorf("%s: got\n%s", program, got)
		}
	}
}

func TestHugeCellsAreRefusedFromTheirHeaders(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, rows := range []string{"1", "2"} {
		writeByArrow(t, "in.parquet", `dict.fromkeys(map(str, range(20)), pa.array(["x" * 4_000_000] + [""] * (`+rows+` - 1)))`, `compression="zstd"`)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, _, err := capture(t, job.Definition{Program: ".", Inputs: []string{"in.parquet"}, MaxRecord: 8 << 20}, job.Setup{})
		runtime.ReadMemStats(&after)
		if err == nil || !strings.Contains(err.Error(), "8") || after.TotalAlloc-before.TotalAlloc > 20<<20 {
			t.Errorf("%s rows: %v, after %d bytes", rows, err, after.TotalAlloc-before.TotalAlloc)
		}
		if rows == "1" {
			_ = wantError[*fault.RecordError](t, err, "in.parquet")
		}
	}
}
