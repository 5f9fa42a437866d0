package cluster

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/schema"
	"github.com/weir-streams/weir/internal/store"
)

func runAlone(t *testing.T, d job.Definition, setup job.Setup) {
	t.Helper()
	compiled, err := job.Compile(d, job.Access{})
	must(t, err)
	_, err = compiled.Run(t.Context(), setup)
	must(t, err)
}

// records verifies a dataset, and returns each record with the partition that it is in.
func records(t *testing.T, dir string, identities ...age.Identity) string {
	t.Helper()
	snapshot, err := catalog.Open(t.Context(), new(store.Store), dir)
	must(t, err)
	if report, err := (catalog.Verifier{Identities: identities}).Verify(t.Context(), snapshot); err != nil || report.Faults != nil {
		t.Fatalf("verify: %+v, %v", report, err)
	}
	var printed strings.Builder
	runAlone(t, job.Definition{Program: `[(input_filename | split("/")[] | select(contains("="))), .]`, Inputs: []string{dir}},
		job.Setup{Identities: codec.Identities(identities), Writers: map[string]io.Writer{job.Standard: &printed}})
	return printed.String()
}

// varied returns records whose keys and types change along the way, and a few that are bad.
func varied(n int) string {
	var text strings.Builder
	for i := range n {
		switch {
		case i%37 == 36:
			text.WriteString("bad\n")
		case i > n-5:
			fmt.Fprintf(&text, `{"late":{"deep":[%d]},"n":%d.5,"k":null}`+"\n", i, i)
		default:
			fmt.Fprintf(&text, `{"n":%d,"k":"v%d","c%d":true}`+"\n", i, i%3, i/30)
		}
	}
	return text.String()
}

func TestDatasetsEqualTheCommands(t *testing.T) {
	key, err := age.GenerateX25519Identity()
	must(t, err)
	root := t.TempDir()
	in := put(t, filepath.Join(root, "in"), varied(120))
	typed, err := schema.Read(put(t, filepath.Join(root, "schema"), `{"properties":{"n":{"type":"integer"},"k":{"type":"string"}}}`))
	must(t, err)
	for name, d := range map[string]job.Definition{
		"partitions": {Program: "., .", PartitionBy: "{k}", FileRecords: 7, Compress: "gzip"},
		"csv":        {Program: ".", To: "csv", Tees: []job.Tee{{Program: "del(.k)", Output: "tee.parquet/"}}},
		"parquet":    {Program: ".", To: "parquet", PartitionBy: "{k}", Recipients: []string{key.Recipient().String()}},
		"schemas":    {Program: "{k, n}", To: "parquet", Schema: typed, OutSchema: typed},
		"nothing":    {Program: "empty", To: "csv", Tees: []job.Tee{{Program: "{n}", Output: "tee/"}}},
	} {
		t.Run(name, func(t *testing.T) {
			d.Inputs, d.Output, d.Rejects = []string{in}, "out/", "bad/"
			results := map[bool][]string{}
			for _, inPieces := range []bool{false, true} {
				t.Chdir(t.TempDir())
				if inPieces {
					commit := plan(t, d, 1000).prepare(t, Limits{})
					must(t, commit())
					must(t, commit())
					if left, _ := filepath.Glob("*/_job/*"); len(left) != 2 {
						t.Errorf("the job left %v", left)
					}
				} else {
					runAlone(t, d, job.Setup{})
				}
				for _, out := range d.OutputNames() {
					text := records(t, out, key)
					if out == d.Rejects { // a piece knows offsets, and not lines
						text = fmt.Sprint(strings.Count(text, "\n"))
					}
					results[inPieces] = append(results[inPieces], text)
				}
			}
			if !slices.Equal(results[true], results[false]) || results[true][1] == "" {
				t.Errorf("got\n%s\nwant\n%s", results[true], results[false])
			}
		})
	}
}

func visible(t *testing.T, dir string) map[string]int64 {
	files, err := new(store.Store).List(t.Context(), dir)
	must(t, err)
	sizes := map[string]int64{}
	for _, file := range files {
		sizes[filepath.Base(file.Name)] = file.Size
	}
	return sizes
}

func TestAppendingKeepsColumnsAndRejects(t *testing.T) {
	t.Chdir(t.TempDir())
	d := job.Definition{Program: ".", Output: "out/", To: "csv", Append: true, Rejects: "bad/"}
	for _, text := range []string{"{\"a\":1}\nx\n", "y\n{\"b\":2}\n"} {
		d.Inputs = []string{put(t, fmt.Sprint("in", text[0]), text)}
		f := plan(t, d, 100)
		must(t, f.prepare(t, Limits{})())
		if complete, err := f.claim(t, idle); !complete {
			t.Fatalf("the job would append again: %v", err)
		}
	}
	if got := records(t, "out"); got != "[{\"a\":1}]\n[{\"a\":null,\"b\":2}]\n" {
		t.Errorf("got %s", got)
	}
	want := []string{"_manifest.json", "part-000000.csv", "part-000001.csv"}
	if got := slices.Sorted(maps.Keys(visible(t, "out"))); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	if got := records(t, "bad"); strings.Count(got, "\n") != 2 {
		t.Errorf("the rejects are %s", got)
	}

	d.To = "parquet"
	_, err := plan(t, d, 100).claim(t, idle)
	wantError(t, err, "holds .csv files")
	d.Append = false
	_, err = plan(t, d, 100).claim(t, idle)
	wantError(t, err, "already holds a dataset")
	d.To = ""
	_, err = plan(t, d, 100).claim(t, idle)
	wantError(t, err, "already holds a dataset")
}

func TestAFailedCommitLeavesTheDataset(t *testing.T) {
	old := planned(t, job.Definition{Program: "."}, 100, "0\n")
	old.finish(t)
	d := job.Definition{Program: ".", Inputs: []string{put(t, old.Dir+".in", "1\n2\nx\n")}, Output: old.Dir, Replace: true, PartitionBy: "{n: .}", Rejects: old.Dir + ".bad/"}
	f := plan(t, d, 2)
	_, err := f.claim(t, idle)
	must(t, err)
	_, err = f.assign(t, 0).stagePiece(t.Context())
	wantError(t, err, "is not partitioned, and the new files would be")

	d.PartitionBy = ""
	f = plan(t, d, 2)
	before := visible(t, f.Dir)
	wantError(t, f.prepare(t, Limits{MinRecords: 3})(), "--min-records asks for 3")
	wantError(t, f.prepare(t, Limits{MaxRejectsPercent: new(33.0)})(), "1 of 3 records are bad")

	commit := f.prepare(t, Limits{})
	staged, _ := filepath.Glob(f.Dir + "/_job/stage-*")
	for _, name := range staged {
		must(t, os.Remove(name))
	}
	wantError(t, commit(), "the same command makes it again")
	if now := visible(t, f.Dir); !maps.Equal(now, before) || records(t, f.Dir) != "[0]\n" {
		t.Errorf("%v has become %v", before, now)
	}

	commit = f.prepare(t, Limits{})
	runAlone(t, job.Definition{Program: "9", NullInput: true, Output: f.Dir + "/", Append: true}, job.Setup{})
	wantError(t, commit(), "another run has written")
	must(t, f.prepare(t, Limits{MinRecords: 2, MaxRejectsPercent: new(34.0)})())
	if got := records(t, f.Dir); got != "[1]\n[2]\n" {
		t.Errorf("got %s", got)
	}
}

func TestPartitionsAreCountedOverAllPieces(t *testing.T) {
	f := planned(t, job.Definition{Program: ".", PartitionBy: "{n: .}"}, 2, "1\n2\n3\n")
	wantError(t, f.prepare(t, Limits{MaxPartitions: 2})(), "n=3/ would be partition 3")
	must(t, f.prepare(t, Limits{MaxPartitions: 3})())
}

// The same command is how a user finds a job again, so it must not run the program on its own results.
func TestARewriteHappensOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	add := job.Definition{Program: "1", NullInput: true, Output: "lake/", Append: true}
	runAlone(t, add, job.Setup{})
	d := job.Definition{Program: ". * 2", Inputs: []string{"lake/"}, Output: "lake/", Replace: true}
	stale := plan(t, d, 100)
	runAlone(t, add, job.Setup{})
	_, err := stale.claim(t, idle)
	wantError(t, err, "while it was listed")

	must(t, plan(t, d, 2).prepare(t, Limits{})())
	if complete, err := plan(t, d, 2).claim(t, idle); !complete {
		t.Fatalf("the job would run again: %v", err)
	}
	runAlone(t, add, job.Setup{})
	must(t, plan(t, d, 2).prepare(t, Limits{})())
	if got := records(t, "lake"); got != "[4]\n[4]\n[2]\n" {
		t.Errorf("got %s", got)
	}
}

func TestResultsThatChangeTheirColumnsAreRefused(t *testing.T) {
	f := claimed(t, job.Definition{Program: "{(now | tostring): .}", To: "csv"}, 100, "1\n")
	_, err := f.assign(t, 0).surveyPiece(t.Context())
	must(t, err)
	_, err = f.assign(t, 0).settleColumns(t.Context())
	must(t, err)
	_, err = f.assign(t, 0).stagePiece(t.Context())
	wantError(t, err, "--out-schema fixes the columns")
}
