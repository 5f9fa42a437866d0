package job_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir-streams/weir/internal/disk/disktest"
	"github.com/weir-streams/weir/internal/job"
)

// interrupt runs spec and cancels it after the given number of checkpoints.
func interrupt(t *testing.T, spec job.Spec, checkpoints int) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result, err := job.RunOn(ctx, spec, &renameHook{after: func() {
		checkpoints--
		if checkpoints == 0 {
			cancel()
		}
	}}, 0)
	if !errors.Is(err, context.Canceled) || !result.Resumable {
		t.Fatalf("got %+v, %v", result, err)
	}
}

type renameHook struct {
	disktest.FS
	after func()
}

func (h *renameHook) Rename(from, to string) error {
	defer h.after()
	return h.FS.Rename(from, to)
}

func TestResumeSkipsWhatIsDone(t *testing.T) {
	lines := readings(7, 300)
	array := "{\"rows\":[\n" + strings.Repeat("{\"id\":1,\"c\":2},\n{\"c\":\"x\"},\n", 200) + "{}]}"
	for name, c := range map[string]struct {
		content string
		change  func(*job.Spec)
	}{
		"plain":      {lines, func(*job.Spec) {}},
		"compressed": {gzipped(lines), func(*job.Spec) {}},
		"lines":      {lines, func(s *job.Spec) { s.Program = compile("input_line_number") }},
		"too large":  {lines, func(s *job.Spec) { s.Read.MaxRecord, s.BlockSize = 30, 16 }},
		"raw":        {lines, func(s *job.Spec) { s.Read.Raw, s.Program = true, compile(".") }},
		"shard":      {lines, func(s *job.Spec) { s.Shard = job.Shard{Index: 2, Count: 3} }},
		"each":       {array, func(s *job.Spec) { s.Read.Each = ".rows" }},
		"stream":     {array, func(s *job.Spec) { s.Read.Stream, s.Program, s.Rejects = true, compile("."), nil }},
	} {
		t.Chdir(t.TempDir())
		spec := job.Spec{
			Inputs: []job.Input{file(t, c.content)}, Program: compile(convert), Output: job.Output{Name: "out"},
			Rejects: &job.Rejects{Output: job.Output{Name: "rejects"}, Max: -1}, Resume: true, BlockSize: 200,
		}
		c.change(&spec)
		outputs := func() string {
			rejects, _ := os.ReadFile("rejects")
			return string(must(os.ReadFile("out"))) + string(rejects)
		}
		whole := must(job.Run(t.Context(), spec))
		want := outputs()

		interrupt(t, spec, 5)
		spec.BlockSize, spec.Workers = 77, 3
		interrupt(t, spec, 5)
		result := must(job.Run(t.Context(), spec))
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
	spec := job.Spec{Inputs: []job.Input{{Name: server.URL}}, Program: compile(convert), Rejects: rejectsTo(io.Discard), BlockSize: 20_000}
	want, _, _ := capture(t, spec)

	resumed := spec
	resumed.Output.Name, resumed.Rejects, resumed.Resume = "out", &job.Rejects{Output: job.Output{Name: "rejects"}, Max: -1}, true
	interrupt(t, resumed, 20)
	result := must(job.Run(t.Context(), resumed))
	if string(must(os.ReadFile("out"))) != want || want == "" || furthest.Load() != result.ResumedAt {
		t.Errorf("the output differs, or reading went on from %d and not %d", furthest.Load(), result.ResumedAt)
	}

	var joined string
	for i := range 3 {
		spec.Shard = job.Shard{Index: i + 1, Count: 3}
		out, _, err := capture(t, spec)
		joined += must(out, err)
	}
	if joined != want {
		t.Error("the shards differ from the whole")
	}
}

func TestResumeRefusesChanges(t *testing.T) {
	for name, change := range map[string]func(*job.Spec){
		"program":  func(s *job.Spec) { s.Fingerprint = "other" },
		"flag":     func(s *job.Spec) { s.Print.Raw = true },
		"limit":    func(s *job.Spec) { s.Rejects.Max = 0 },
		"level":    func(s *job.Spec) { s.Output.Level = 1 },
		"tee name": func(s *job.Spec) { s.Tees[0].Output.Name = "other.zst" },
		"inputs":   func(s *job.Spec) { s.Inputs = s.Inputs[:1] },
		"input":    func(*job.Spec) { writeFile(t, "b", "1\n") },
		"part":     func(*job.Spec) { writeFile(t, "audit.zst.part", strings.Repeat("x", 9999)) },
		"journal":  func(*job.Spec) { writeFile(t, "out.gz.journal", "{") },
		"digit": func(*job.Spec) {
			writeFile(t, "out.gz.journal", strings.Replace(string(must(os.ReadFile("out.gz.journal"))), `"offset":`, `"offset":1`, 1))
		},
		"release": func(*job.Spec) { writeFile(t, "out.gz.journal", `{"weir_journal":99,"outputs":1}`) },
	} {
		s, spec := newScene(t, 60), everything()
		spec.BlockSize = 300
		interrupt(t, spec, 3)
		change(&spec)
		before := listing(".") + string(must(os.ReadFile("out.gz.part")))
		_, err := job.Run(t.Context(), spec)
		_ = wantError[*job.UsageError](t, err, "to start over, remove ")
		if s.check(name) || listing(".")+string(must(os.ReadFile("out.gz.part"))) != before {
			t.Errorf("%s: the refused run changed the folder: %s", name, listing("."))
		}
	}
}

func TestRunWithoutResumeStartsOver(t *testing.T) {
	s, spec := newScene(t, 60), everything()
	spec.BlockSize = 300
	interrupt(t, spec, 3)
	spec.Resume = false
	if s.finish("without resume", spec).ResumedAt != 0 {
		t.Error("the run resumed")
	}
}

func TestBadRecordLeavesNoJournal(t *testing.T) {
	t.Chdir(t.TempDir())
	result, err := job.RunOn(t.Context(), job.Spec{
		Inputs: []job.Input{file(t, strings.Repeat("1\n", 20)+"x\n")}, Program: compile("."),
		Output: job.Output{Name: "out"}, Resume: true, BlockSize: 8,
	}, &disktest.FS{}, 0)
	_ = wantError[*job.RecordError](t, err, "in:21: ")
	if result.Resumable || listing(".") != "" {
		t.Errorf("the folder holds %s", listing("."))
	}
}

func TestHigherLimitOnRejectsContinues(t *testing.T) {
	s, spec := newScene(t, 60), everything()
	spec.BlockSize, spec.Rejects.Max = 300, s.result.Rejects-1
	for range 2 {
		result, err := job.RunOn(t.Context(), spec, &disktest.FS{}, 0)
		if !wantError[*job.RecordError](t, err, "b:").OverLimit || !result.Resumable || s.check("past the limit") {
			t.Fatalf("got %+v, %v", result, err)
		}
	}
	spec.Rejects.Max++
	if s.finish("with a higher limit", spec).ResumedAt == 0 {
		t.Error("the run started over")
	}
}

var storeSample = flag.String("store-sample", "", "write an interrupted run to this new folder of testdata, for a new journal version")

// Each folder of testdata/journals holds a run that was interrupted by the release that wrote it.
func TestStoredJournalsResume(t *testing.T) {
	samples := must(filepath.Abs("testdata/journals"))
	// A file's version includes its time, which no checkout keeps.
	dateInputs := func() {
		for _, name := range []string{"a", "b"} {
			must(0, os.Chtimes(name, time.Time{}, time.Unix(1e9, 0)))
		}
	}
	if *storeSample != "" {
		spec := everything()
		spec.BlockSize = 300
		newScene(t, 40)
		dateInputs()
		interrupt(t, spec, 3)
		for _, name := range published {
			must(0, errors.Join(os.Remove(name), os.Remove(name+".sha256")))
		}
		must(0, os.CopyFS(filepath.Join(samples, *storeSample), os.DirFS(".")))
	}
	for _, sample := range must(os.ReadDir(samples)) {
		t.Chdir(t.TempDir())
		must(0, os.CopyFS(".", os.DirFS(filepath.Join(samples, sample.Name()))))
		dateInputs()
		result, err := job.Run(t.Context(), everything())
		if err != nil || result.ResumedAt == 0 {
			t.Fatalf("%s: got %+v, %v", sample.Name(), result, err)
		}
		resumed := &scene{t: t, want: map[string]string{}}
		for _, name := range published {
			resumed.want[name] = must(decoded(name, must(os.ReadFile(name))))
		}
		resumed.checkDone(sample.Name())

		// The wording of errors may have changed since, but not which records have them.
		must(job.Run(t.Context(), everything()))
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
		if _, err := job.RunOn(t.Context(), everything(), &disktest.FS{}, time.Hour); err != nil {
			_ = wantError[*job.UsageError](t, err, "cannot resume")
		}
	})
}
