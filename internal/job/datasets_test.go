package job_test

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/disk/disktest"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/store"
)

// lakeKey opens every encrypted dataset of the tests.
var lakeKey = must(age.GenerateX25519Identity())

// unsynced returns a Setup that does not wait for the disk, and has lakeKey.
func unsynced() job.Setup {
	return job.Setup{Store: &store.Store{FS: new(disktest.FS)}, Identities: codec.Identities{lakeKey}}
}

// located returns each record of an output after the name of its file, or "" if there is no output.
// A dataset is verified first.
func located(t *testing.T, name string) string {
	t.Helper()
	if _, err := os.Stat(name); err != nil {
		return ""
	}
	if strings.HasSuffix(name, "/") {
		snapshot := must(catalog.Open(t.Context(), new(store.Store), name))
		report, err := catalog.Verifier{Identities: codec.Identities{lakeKey}}.Verify(t.Context(), snapshot)
		if err != nil || report.Faults != nil {
			t.Fatalf("%s: %v, %v", name, report.Faults, err)
		}
	}
	text, _, err := capture(t, job.Definition{Inputs: []string{name}, Program: `"\(input_filename) \(tojson)"`, RawOutput: true}, unsynced())
	if err != nil {
		t.Fatal(err)
	}
	return cmp.Or(filepath.ToSlash(text), "empty")
}

// byPartition is located with the folder of each file in place of its name.
func byPartition(located string) string {
	var all strings.Builder
	for line := range strings.Lines(located) {
		name, record, _ := strings.Cut(line, " ")
		all.WriteString(path.Dir(name) + " " + record)
	}
	return all.String()
}

// tree returns the paths of all files in the current folder.
func tree() (names []string) {
	must(0, filepath.WalkDir(".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, filepath.ToSlash(name))
		}
		return err
	}))
	return names
}

func TestDatasetHoldsWhatOneFileWould(t *testing.T) {
	// Each record has up to three results. The partition program edits its input, which must not show.
	const program = `{id} + (range(.id % 4) | {n: .}) + {c: (.c + 40), sensor}`
	const key = `.id += 1 | .c %= 7 | {k: .c}`
	in := file(t, readings(8, 6000))
	for name, c := range map[string]struct {
		change    func(*job.Definition)
		blockSize int
	}{
		"plain":              {func(*job.Definition) {}, 3000},
		"records cut in two": {func(d *job.Definition) { d.Rejects, d.Program = "", "try ("+d.Program+")" }, 40},
		"gzip by size":       {func(d *job.Definition) { d.Compress, d.FileSize, d.FileRecords = "gzip", 4000, 0 }, 0},
		"little memory":      {func(d *job.Definition) { d.Memory, d.Compress = 1<<20, "zstd" }, 20_000},
		"encrypted":          {func(d *job.Definition) { d.Recipients = []string{lakeKey.Recipient().String()} }, 3000},
		"csv":                {func(d *job.Definition) { d.To, d.Compress = "csv", "gzip" }, 3000},
		"parquet":            {func(d *job.Definition) { d.To = "parquet" }, 3000},
		"in sequence":        {func(d *job.Definition) { d.Program = "if .id < 0 then halt end | " + d.Program }, 3000},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			d := job.Definition{Inputs: []string{in}, Program: program, Rejects: "rejects", Output: "lake/", PartitionBy: key, FileRecords: 300, Workers: 3}
			c.change(&d)
			if d.Rejects == "" {
				whole, _, _ := capture(t, job.Definition{Inputs: d.Inputs, Program: ".", Rejects: os.DevNull}, job.Setup{})
				d.Inputs = []string{file(t, whole)}
			}
			s := unsynced()
			s.BlockSize = c.blockSize
			result := must(run(t.Context(), d, s))

			plain := job.Definition{Inputs: []string{in}, Program: program + ` | "lake/k=\(.c % 7) \(.k = .c % 7 | tojson)"`, RawOutput: true, Rejects: os.DevNull}
			text, _, _ := capture(t, plain, job.Setup{})
			want := slices.Collect(strings.Lines(text))
			slices.SortStableFunc(want, func(a, b string) int { return strings.Compare(a[:len("lake/k=0")], b[:len("lake/k=0")]) })
			got := located(t, "lake/")
			if byPartition(got) != strings.Join(want, "") || result.Output.Records != int64(len(want)) || len(want) < 5000 {
				t.Fatalf("got %d results, want %d:\n%.300s", result.Output.Records, len(want), got)
			}
			checkFiles(t, d, result.Output.Files, got)
		})
	}
}

// checkFiles holds the files of a dataset to the limits of d, and each record's results to one file.
func checkFiles(t *testing.T, d job.Definition, files []catalog.File, located string) {
	t.Helper()
	fileOf := map[string]string{}
	for line := range strings.Lines(located) {
		name, record, _ := strings.Cut(line, " ")
		id, _, _ := strings.Cut(record, ",")
		if cmp.Or(fileOf[id], name) != name {
			t.Fatalf("%s is in %s and in %s", id, fileOf[id], name)
		}
		fileOf[id] = name
	}
	for i, f := range files {
		last := i == len(files)-1 || path.Dir(files[i+1].Name) != path.Dir(f.Name)
		size, limit := f.Records, d.FileRecords
		least, most := limit, limit+2
		if d.FileSize > 0 {
			size, least, most = f.Size, d.FileSize*3/4, d.FileSize*5/4
		}
		if size > most || size < least && !last {
			t.Errorf("%+v is not from %d to %d", f, least, most)
		}
	}
	if len(files) < 14 {
		t.Errorf("only %d files", len(files))
	}
}

func TestPartitionValuesStayInTheirFolders(t *testing.T) {
	for value, folder := range map[string]string{
		`"../up"`: "..%2Fup", `"a\\b"`: "a%5Cb", `"a=b"`: "a%3Db", `"%41"`: "%2541", `""`: "__HIVE_DEFAULT_PARTITION__", `"\u0000\n"`: "%00%0A", `"é"`: "é",
		`1.50`: "1.50", `true`: "true", `"null"`: "%6Eull",
		`null`: "__HIVE_DEFAULT_PARTITION__", `"__HIVE_DEFAULT_PARTITION__"`: "%5F_HIVE_DEFAULT_PARTITION__",
	} {
		t.Chdir(t.TempDir())
		s := unsynced()
		s.Stdin = strings.NewReader(value)
		must(run(t.Context(), job.Definition{Program: ".", PartitionBy: `{"../k": .}`, Output: "lake/"}, s))
		if got, want := located(t, "lake/"), "lake/%2E.%2Fk="+folder+"/part-000000.ndjson "+value+"\n"; got != want || listing(".") != "lake" {
			t.Errorf("got %q among %s, want %q", got, listing("."), want)
		}
	}
}

func TestResultsWithNoPartitionAreBadRecords(t *testing.T) {
	for key, words := range map[string]string{
		`{k: [.]}`:       `"k" is array ([2]), which cannot name a folder`,
		`{k: {}}`:        "cannot name a folder",
		`{k: ("x"*300)}`: "too long",
		`{"": 1}`:        "key is empty",
		`.`:              "must give an object such as",
		`empty`:          "gave nothing",
		`{k: (1, 2)}`:    "gave several",
		`error("no")`:    "--partition-by: no",
	} {
		t.Chdir(t.TempDir())
		d := job.Definition{Inputs: []string{file(t, "1\n2\n3\n")}, Program: "0, .", Output: "lake/"}
		d.PartitionBy = "if . == 2 then " + key + " else {k: 0} end"
		_, err := run(t.Context(), d, unsynced())
		if bad := wantError[*fault.RecordError](t, err, words); bad.Line != 2 || listing(".") != "" {
			t.Errorf("%s: line %d, and left %s", key, bad.Line, listing("."))
		}
		d.Rejects = "bad/"
		must(run(t.Context(), d, unsynced()))
		if got := byPartition(located(t, "lake/")); got != "lake/k=0 0\nlake/k=0 1\nlake/k=0 0\nlake/k=0 3\n" || !strings.Contains(located(t, "bad/"), `"record":"2"`) {
			t.Errorf("%s: got %s", key, got)
		}
	}
}

func TestLaterCommitsKeepTheColumns(t *testing.T) {
	t.Chdir(t.TempDir())
	for i, step := range []struct {
		record, want string
		replace      bool
	}{
		{`{"a":1,"b":2}`, "a,b\n1,2\n", false},
		{`{"c":3,"b":4}`, "a,b,c\n,4,3\n", false},
		{`{"d":5}`, "d\n5\n", true},
	} {
		d := job.Definition{NullInput: true, Program: step.record, Output: "t.csv/", Append: !step.replace, Replace: step.replace}
		must(run(t.Context(), d, unsynced()))
		if got := string(must(os.ReadFile(fmt.Sprintf("t.csv/part-%06d.csv", i)))); strings.ReplaceAll(got, "\r", "") != step.want {
			t.Errorf("commit %d wrote %q, want %q", i+1, got, step.want)
		}
	}
}

func TestGates(t *testing.T) {
	for _, c := range []struct {
		bad, all int
		percent  float64
		least    int64
		passes   bool
	}{
		{0, 0, 0, 0, true}, {0, 0, 1, 1, false},
		{1, 100, 1, 99, true}, {1, 100, 1, 100, false}, {1, 99, 1, 0, false},
		{7, 1000, 0.7, 0, true}, {29, 100, 29, 0, true}, {1, 5000, 0, 0, false}, {5, 5, 100, 0, true},
	} {
		t.Chdir(t.TempDir())
		in := file(t, strings.Repeat("x\n", c.bad)+strings.Repeat("1\n", c.all-c.bad))
		d := job.Definition{
			Inputs: []string{in}, Program: ".", Output: "lake/", Rejects: "bad", Resume: true,
			MinRecords: c.least, MaxRejectsPercent: &c.percent,
		}
		result, err := run(t.Context(), d, on(job.Setup{}, new(disktest.FS), everyBlock))
		if c.passes {
			must(0, err)
			continue
		}
		_ = wantError[*fault.GateError](t, err, "--m")
		if result.Resumable || listing(".") != "" {
			t.Errorf("%+v left %s", c, listing("."))
		}
	}
}
