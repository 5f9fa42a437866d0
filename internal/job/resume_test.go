package job_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir-streams/weir/internal/disk"
	"github.com/weir-streams/weir/internal/disk/disktest"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/job"
)

// interrupt runs a job in blocks of the given size, and cancels it after so many checkpoints.
func interrupt(t *testing.T, d job.Definition, blockSize, checkpoints int) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	counting := renameHook{new(disktest.FS), func() {
		checkpoints--
		if checkpoints == 0 {
			cancel()
		}
	}}
	result, err := run(ctx, d, on(job.Setup{BlockSize: blockSize}, counting, everyBlock))
	if !errors.Is(err, context.Canceled) || !result.Resumable {
		t.Fatalf("got %+v, %v", result, err)
	}
}

type renameHook struct {
	disk.FS
	after func()
}

func (h renameHook) Rename(from, to string) error {
	defer h.after()
	return h.FS.Rename(from, to)
}

func TestResumeSkipsWhatIsDone(t *testing.T) {
	lines := readings(7, 300)
	array := "{\"rows\":[\n" + strings.Repeat("{\"id\":1,\"c\":2},\n{\"c\":\"x\"},\n", 200) + "{}]}"
	for name, c := range map[string]struct {
		content string
		change  func(*job.Definition)
	}{
		"plain":      {lines, func(*job.Definition) {}},
		"compressed": {gzipped(lines), func(*job.Definition) {}},
		"lines":      {lines, func(d *job.Definition) { d.Program = "input_line_number" }},
		"too large":  {lines, func(d *job.Definition) { d.MaxRecord = 30 }},
		"raw":        {lines, func(d *job.Definition) { d.RawInput, d.Program = true, "." }},
		"shard":      {lines, func(d *job.Definition) { d.Shard = input.Shard{Index: 2, Count: 3} }},
		"each":       {array, func(d *job.Definition) { d.Each = ".rows" }},
		"stream":     {array, func(d *job.Definition) { d.Stream, d.Program, d.Rejects = true, ".", "" }},
	} {
		t.Chdir(t.TempDir())
		d := job.Definition{Inputs: []string{file(t, c.content)}, Program: convert, Output: "out", Rejects: "rejects", Resume: true}
		c.change(&d)
		outputs := func() string {
			rejects, _ := os.ReadFile("rejects")
			return string(must(os.ReadFile("out"))) + string(rejects)
		}
		whole := must(run(t.Context(), d, job.Setup{}))
		want := outputs()

		interrupt(t, d, 200, 5)
		d.Workers = 3
		interrupt(t, d, 16, 5)
		result := must(run(t.Context(), d, job.Setup{}))
		if got := outputs(); got != want || result.Records != whole.Records || result.ResumedAt == 0 || strings.Contains(listing("."), "out.") {
			t.Errorf("%s: got %+v among %s:\n%s\nwant\n%s", name, result, listing("."), got, want)
		}
	}
}

func TestResumeAndShardsFromURL(t *testing.T) {
	t.Chdir(t.TempDir())
	content := readings(8, 20_000)
	var furthest atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var from int64
		if _, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-", &from); err == nil && from > furthest.Load() {
			furthest.Store(from)
		}
		w.Header().Set("ETag", `"1"`)
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
	}))
	defer server.Close()
	d, s := job.Definition{Inputs: []string{server.URL}, Program: convert, Rejects: "rejects"}, job.Setup{BlockSize: 20_000}
	want, _, _ := capture(t, d, s)

	resumed := d
	resumed.Output, resumed.Resume = "out", true
	interrupt(t, resumed, s.BlockSize, 20)
	result := must(run(t.Context(), resumed, s))
	if string(must(os.ReadFile("out"))) != want || want == "" || furthest.Load() != result.ResumedAt {
		t.Errorf("the output differs, or reading went on from %d and not %d", furthest.Load(), result.ResumedAt)
	}

	var joined string
	for i := range 3 {
		d.Shard = input.Shard{Index: i + 1, Count: 3}
		out, _, err := capture(t, d, s)
		joined += must(out, err)
	}
	if joined != want {
		t.Error("the shards differ from the whole")
	}
}

func TestResumeRefusesChanges(t *testing.T) {
	for name, change := range map[string]func(*job.Definition){
		"program":  func(d *job.Definition) { d.Program += " " },
		"flag":     func(d *job.Definition) { d.RawOutput = true },
		"limit":    func(d *job.Definition) { d.MaxRejects = new(int64(0)) },
		"level":    func(d *job.Definition) { d.Level = 1 },
		"tee name": func(d *job.Definition) { d.Tees[0].Output = "other.zst" },
		"inputs":   func(d *job.Definition) { d.Inputs = d.Inputs[:1] },
		"input":    func(*job.Definition) { writeFile(t, "b", "1\n") },
		"part":     func(*job.Definition) { writeFile(t, "audit.zst.part", strings.Repeat("x", 9999)) },
		"journal":  func(*job.Definition) { writeFile(t, "out.gz.journal", "{") },
		"digit": func(*job.Definition) {
			writeFile(t, "out.gz.journal", strings.Replace(string(must(os.ReadFile("out.gz.journal"))), `"offset":`, `"offset":1`, 1))
		},
		"release": func(*job.Definition) { writeFile(t, "out.gz.journal", `{"weir_journal":99,"outputs":1}`) },
	} {
		s, d := newScene(t, 60), everything()
		interrupt(t, d, 300, 3)
		change(&d)
		before := listing(".") + string(must(os.ReadFile("out.gz.part")))
		_, err := run(t.Context(), d, job.Setup{})
		_ = wantError[*fault.UsageError](t, err, "to start over, remove ")
		if s.check(name) || listing(".")+string(must(os.ReadFile("out.gz.part"))) != before {
			t.Errorf("%s: the refused run changed the folder: %s", name, listing("."))
		}
	}
}

func TestRunWithoutResumeStartsOver(t *testing.T) {
	s, d := newScene(t, 60), everything()
	interrupt(t, d, 300, 3)
	d.Resume = false
	if s.finish("without resume", d).ResumedAt != 0 {
		t.Error("the run resumed")
	}
}

func TestBadRecordLeavesNoJournal(t *testing.T) {
	t.Chdir(t.TempDir())
	d := job.Definition{Inputs: []string{file(t, strings.Repeat("1\n", 20)+"x\n")}, Program: ".", Output: "out", Resume: true}
	result, err := run(t.Context(), d, on(job.Setup{BlockSize: 8}, &disktest.FS{}, everyBlock))
	_ = wantError[*fault.RecordError](t, err, "in:21: ")
	if result.Resumable || listing(".") != "" {
		t.Errorf("the folder holds %s", listing("."))
	}
}

func TestHigherLimitOnRejectsContinues(t *testing.T) {
	s, d := newScene(t, 60), everything()
	d.MaxRejects = new(s.result.Rejects - 1)
	for range 2 {
		result, err := run(t.Context(), d, on(job.Setup{BlockSize: 300}, &disktest.FS{}, everyBlock))
		if !wantError[*fault.RecordError](t, err, "b:").OverLimit || !result.Resumable || s.check("past the limit") {
			t.Fatalf("got %+v, %v", result, err)
		}
	}
	*d.MaxRejects++
	if s.finish("with a higher limit", d).ResumedAt == 0 {
		t.Error("the run started over")
	}
}

var storeSample = flag.String("store-sample", "", "write an interrupted run to this new folder of testdata, for a new journal version")

// dateInputs is needed because a file's version includes its time, which no checkout keeps.
func dateInputs() {
	for _, name := range []string{"a", "b"} {
		must(0, os.Chtimes(name, time.Time{}, time.Unix(1e9, 0)))
	}
}

// Each folder of testdata/journals holds a run that was interrupted by the release that wrote it.
func TestStoredJournalsResume(t *testing.T) {
	samples := must(filepath.Abs("testdata/journals"))
	if *storeSample != "" {
		newScene(t, 40)
		dateInputs()
		interrupt(t, everything(), 300, 3)
		for _, name := range published {
			must(0, errors.Join(os.Remove(name), os.Remove(name+".sha256")))
		}
		must(0, os.CopyFS(filepath.Join(samples, *storeSample), os.DirFS(".")))
	}
	for _, sample := range must(os.ReadDir(samples)) {
		t.Chdir(t.TempDir())
		must(0, os.CopyFS(".", os.DirFS(filepath.Join(samples, sample.Name()))))
		dateInputs()
		result, err := run(t.Context(), everything(), job.Setup{})
		if err != nil || result.ResumedAt == 0 {
			t.Fatalf("%s: got %+v, %v", sample.Name(), result, err)
		}
		resumed := &scene{t: t, want: map[string]string{}}
		for _, name := range published {
			resumed.want[name] = must(decoded(name, must(os.ReadFile(name))))
		}
		resumed.checkDone(sample.Name())

		// The wording of errors may have changed since, but not which records have them.
		must(run(t.Context(), everything(), job.Setup{}))
		for _, name := range published {
			got, want := resumed.want[name], must(decoded(name, must(os.ReadFile(name))))
			if name == published[2] {
				got, want = rejectedLines(got), rejectedLines(want)
			}
			if got != want {
				t.Errorf("%s: %s differs from an unbroken run's", sample.Name(), name)
			}
		}
	}
}

func rejectedLines(rejects string) string {
	var lines strings.Builder
	for _, r := range parseRejects(rejects) {
		fmt.Fprintln(&lines, r.File, r.Line, r.Record)
	}
	return lines.String()
}

// No journal, however damaged, may do worse than end the run with an error.
func FuzzJournal(f *testing.F) {
	sample := must(filepath.Abs("testdata/journals/v1"))
	f.Add(string(must(os.ReadFile(filepath.Join(sample, "out.gz.journal")))))
	f.Fuzz(func(t *testing.T, journal string) {
		t.Chdir(t.TempDir())
		must(0, os.CopyFS(".", os.DirFS(sample)))
		must(0, errors.Join(os.Chtimes("a", time.Time{}, time.Unix(1e9, 0)), os.Chtimes("b", time.Time{}, time.Unix(1e9, 0))))
		writeFile(t, "out.gz.journal", journal)
		if _, err := run(t.Context(), everything(), on(job.Setup{}, &disktest.FS{}, time.Hour)); err != nil {
			_ = wantError[*fault.UsageError](t, err, "cannot resume")
		}
	})
}
