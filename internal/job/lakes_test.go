package job_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir-streams/weir/internal/disk/disktest"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/store"
)

// joined returns the results of a program on a dataset, joined.
func joined(t *testing.T, dataset, program string) string {
	t.Helper()
	text, _, err := capture(t, job.Definition{Inputs: []string{dataset}, Program: program, JoinOutput: true}, unsynced())
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestLostListsAreMadeAgain(t *testing.T) {
	for _, to := range []format.Name{format.NameJSON, format.NameCSV, format.NameParquet} {
		t.Chdir(t.TempDir())
		d := job.Definition{Program: `range(6) | {n: .}`, NullInput: true, To: to, PartitionBy: `{k: (.n % 2 | tostring)}`, FileRecords: 2, Output: "lake/", Append: true}
		mustRun(t, d, unsynced())
		want := located(t, "lake/")
		must(0, os.Remove(must(filepath.Glob("lake/_weir/list-*"))[0]))
		writeFile(t, "lake/k=0/part-000099.ndjson", "a commit that never came about")

		_, err := run(t.Context(), d, unsynced())
		_ = wantError[*fault.UsageError](t, err, "weir compact")
		must(0, job.Compact(t.Context(), job.Definition{Output: "lake/", FileSize: 1}, unsynced()))
		must(0, os.Remove("lake/k=0/part-000099.ndjson"))
		if got := located(t, "lake/"); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
}

func TestALostRecordOfInputsIsNotTakenForAnEmptyOne(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "a", "1")
	d := job.Definition{Program: ".", Inputs: []string{"a"}, Output: "lake/", Append: true, Resume: true}
	mustRun(t, d, unsynced())
	record := must(filepath.Glob("lake/_weir/taken-*"))[0]
	must(0, os.Remove(record))
	must(0, job.Compact(t.Context(), job.Definition{Output: "lake/"}, unsynced()))
	_, err := run(t.Context(), d, unsynced())
	_ = wantError[*fault.UsageError](t, err, "put an empty file in its place")

	writeFile(t, record, "")
	writeFile(t, "b", "2")
	d.Inputs = []string{"b"}
	mustRun(t, d, unsynced())
	if got := joined(t, "lake/", "."); got != "12" {
		t.Errorf("got %s", got)
	}
}

// The dataset commits before the file does, so a run can end between the two.
func TestARepeatAddsNothingTwiceBesideAFile(t *testing.T) {
	useMemoryDisk(t)
	for step := 1; ; step++ {
		t.Chdir(t.TempDir())
		writeFile(t, "in", "1")
		d := job.Definition{Program: ".", Inputs: []string{"in"}, Output: "out", Tees: []job.Tee{{Program: ".", Output: "tee/"}}, Append: true}
		mustRun(t, d, unsynced())
		fsys := &disktest.FS{FailAt: step, Dead: true}
		_, err := run(t.Context(), d, job.Setup{Store: &store.Store{FS: fsys}})
		if err != nil {
			mustRun(t, d, unsynced())
		}
		if got := joined(t, "tee/", "."); got != "11" {
			t.Fatalf("step %d: got %s after %v", step, got, err)
		}
		if !fsys.Failed() {
			return
		}
	}
}

func TestChangesToAnEncryptedDataset(t *testing.T) {
	for _, to := range []format.Name{format.NameJSON, format.NameParquet} {
		t.Chdir(t.TempDir())
		sealed := job.Definition{Output: "lake/", Recipients: []string{lakeKey.Recipient().String()}}
		change := func(program string, more func(*job.Definition)) {
			d := sealed
			d.Program, d.NullInput = program, true
			more(&d)
			mustRun(t, d, unsynced())
		}
		change("range(5) | {n: ., v: 0}", func(d *job.Definition) { d.To = to })
		change("empty", func(d *job.Definition) { d.ReplaceWhere = ".n == 1" })
		change("{n: (2, 7), v: 1}", func(d *job.Definition) { d.Upsert = ".n" })
		change(".v += 5", func(d *job.Definition) { d.NullInput, d.Inputs, d.ReplaceWhere = false, []string{"lake/"}, ".n == 3" })
		must(0, job.Compact(t.Context(), sealed, unsynced()))
		files := must(filepath.Glob("lake/part-*"))
		if got := joined(t, "lake/", `.n, .v, " "`); got != "21 71 00 40 35 " || len(files) != 1 || !strings.HasSuffix(files[0], ".age") {
			t.Errorf("got %q in %q", got, files)
		}
	}
}

// The results, their keys and the candidates all pass the budget, and the filter is far too small to help.
func TestUpsertPastTheBudget(t *testing.T) {
	t.Chdir(t.TempDir())
	mustRun(t, job.Definition{Program: `range(40000) | {id: "key-\(.)", v: 0}`, NullInput: true, Output: "lake/", FileRecords: 7000}, unsynced())
	d := job.Definition{Program: `{id: "key-\(range(30000) * 2)", v: (1, 2)}`, NullInput: true, Output: "lake/", Upsert: ".id", Memory: 64 << 10}
	if result := must(run(t.Context(), d, unsynced())); result.Spooled == 0 {
		t.Error("nothing was spooled")
	}
	const check = `group_by(.v) | map([.[0].v, length, (map(.id[4:] | tonumber % 2) | unique)])`
	got, _, err := capture(t, job.Definition{Program: check, Slurp: true, Inputs: []string{"lake/"}}, unsynced())
	if want := "[[0,20000,[1]],[2,30000,[0]]]\n"; got != want || err != nil {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestIngestionGoesOnWhenAFileArrivesAfterAKill(t *testing.T) {
	t.Chdir(t.TempDir())
	must(0, os.Mkdir("in", 0o777))
	writeFile(t, "in/a", counted(0, 200))
	d := job.Definition{Program: ".", Inputs: []string{"in"}, Output: "lake/", Append: true, Resume: true}
	interrupt(t, d, 100, 2)
	writeFile(t, "in/b", counted(200, 210))
	mustRun(t, d, unsynced())
	if got := joined(t, "lake/", `tojson, "\n"`); got != counted(0, 210) {
		t.Errorf("got %s", got)
	}
}

// The sample is of two files that 6f1a5e1 appended under --resume, in a dataset whose key is an integer.
func TestIngestionOfVersion2Continues(t *testing.T) {
	sample := must(filepath.Abs("testdata/ingested/v2"))
	t.Chdir(t.TempDir())
	must(0, os.CopyFS(".", os.DirFS(sample)))
	for _, name := range []string{"in/a", "in/b"} {
		must(0, os.Chtimes(name, time.Unix(0, 0), time.Unix(0, 0)))
	}
	d := job.Definition{Program: ".", Inputs: []string{"in"}, Output: "lake/", PartitionBy: "{k: (.n % 2)}", To: "parquet", Append: true, Resume: true}
	mustRun(t, d, unsynced())
	writeFile(t, "in/0", `{"n":3}`)
	mustRun(t, d, unsynced())
	mustRun(t, d, unsynced())
	mustRun(t, job.Definition{Program: "empty", NullInput: true, Output: "lake/", ReplaceWhere: ".k == 1 and .n > 3"}, unsynced())
	if got := joined(t, "lake/", ".n, .k"); got != "203111" {
		t.Errorf("got %s", got)
	}
}

func TestAStoredProgramSeesNothingOfTheRun(t *testing.T) {
	for _, program := range []string{`{k: $ENV.SECRET}`, `{k: $secret}`, `{k: input}`, `{k: $ARGS.named.secret}`, `include "secret"; {k}`} {
		t.Chdir(t.TempDir())
		d := job.Definition{Program: `{k: "own"}`, NullInput: true, PartitionBy: "{k}", Output: "lake/", Append: true, Named: []job.Argument{{Name: "secret", JSON: `"told"`}}}
		mustRun(t, d, unsynced())
		manifest := string(must(os.ReadFile("lake/_manifest.json")))
		writeFile(t, "lake/_manifest.json", strings.Replace(manifest, `"{k}"`, strconv.Quote(program), 1))
		d.PartitionBy = ""
		compiled := must(job.Compile(d, job.Access{Env: []string{"SECRET=told"}, Modules: true}))
		must(compiled.Run(t.Context(), unsynced()))
		if got := listing("lake"); got != "_manifest.json _weir k=own" {
			t.Errorf("%s: the dataset holds %s", program, got)
		}
	}
}
