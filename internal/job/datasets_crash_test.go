package job_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-streams/weir/internal/disk/disktest"
	"github.com/weir-streams/weir/internal/job"
)

// lakeJob writes three datasets, from the files a and b of the current folder.
func lakeJob() job.Definition {
	return job.Definition{
		Inputs: []string{"a", "b"}, Program: convert, Output: "lake/", PartitionBy: "{k: (.id % 2)}", Compress: "gzip",
		Tees:    []job.Tee{{Program: "select(.id % 5 == 0)", Output: "audit/"}},
		Rejects: "bad/", Resume: true,
	}
}

// lakeJobs holds changes to lakeJob. Each but the first is run on the outputs of an earlier job.
var lakeJobs = map[string]func(*job.Definition){
	"new":    func(*job.Definition) {},
	"append": func(d *job.Definition) { d.Append = true },
	"replace": func(d *job.Definition) {
		d.Replace, d.Program, d.Rejects, d.Tees[0].Output = true, "select(.id % 2 == 0) | "+convert, "bad", "audit"
	},
	"rewrite": func(d *job.Definition) { d.Replace, d.Inputs, d.Program = true, []string{"lake/"}, ".f += 1" },
	"tables": func(d *job.Definition) {
		d.Append, d.To, d.Compress, d.Tees[0].Output = true, "parquet", "none", "audit.csv/"
	},
	"beside a file": func(d *job.Definition) { d.Append, d.Output, d.PartitionBy = true, "out", "" },
	"encrypted":     func(d *job.Definition) { d.Append, d.Recipients = true, []string{lakeKey.Recipient().String()} },
}

// A lakeScene is the current folder, with the inputs and the earlier outputs for one of lakeJobs.
type lakeScene struct {
	t         *testing.T
	job       job.Definition
	original  string            // a copy of the folder
	old, want map[string]string // what each output holds
	files     []string          // after an unbroken run
}

func newLakeScene(t *testing.T, name string, lines int) *lakeScene {
	t.Chdir(t.TempDir())
	s := &lakeScene{t: t, job: lakeJob(), original: t.TempDir()}
	lakeJobs[name](&s.job)
	s.job.FileRecords = int64(lines / 3)
	if s.job.Recipients != nil {
		s.job.FileSize = int64(lines * 10) // so that there are checkpoints
	}
	writeFile(t, "a", readings(4, lines))
	writeFile(t, "b", gzipped(readings(5, lines)))
	if name != "new" {
		earlier := s.job
		earlier.Inputs, earlier.Program, earlier.Resume = []string{"b"}, convert, false
		must(run(t.Context(), earlier, unsynced()))
	}
	must(0, os.CopyFS(s.original, os.DirFS(".")))
	s.old = s.read()
	must(run(t.Context(), s.job, unsynced()))
	s.want, s.files = s.read(), s.tree()
	s.reset()
	return s
}

// reset brings back the earlier outputs.
func (s *lakeScene) reset() {
	for _, entry := range must(os.ReadDir(".")) {
		must(0, os.RemoveAll(entry.Name()))
	}
	must(0, os.CopyFS(".", os.DirFS(s.original)))
}

// read leaves out where files begin if checkpoints decide that.
func (s *lakeScene) read() map[string]string {
	held := map[string]string{}
	for _, name := range s.job.OutputNames() {
		held[name] = located(s.t, name)
		if s.job.Recipients != nil {
			held[name] = byPartition(held[name])
		}
	}
	return held
}

// uniqueEnd matches the random end of the name of a list.
var uniqueEnd = regexp.MustCompile(`(_weir/\w+-\d+)-\w+$`)

func (s *lakeScene) tree() []string {
	names := tree()
	for i, name := range names {
		names[i] = uniqueEnd.ReplaceAllString(name, "$1")
	}
	return slices.DeleteFunc(names, func(name string) bool { return s.job.Recipients != nil && strings.HasSuffix(name, ".age") })
}

// check holds the folder to what is promised at any moment.
func (s *lakeScene) check(when string) {
	s.t.Helper()
	now := s.read()
	for name, got := range now {
		if got != s.want[name] && (got != s.old[name] || now[s.job.Output] == s.want[s.job.Output]) {
			s.t.Fatalf("%s: %s is neither old nor new, or is older than the main output:\n%.2000s", when, name, got)
		}
	}
}

// checkDone holds the folder to what an unbroken run leaves.
func (s *lakeScene) checkDone(when string) {
	s.t.Helper()
	if got := s.read(); !maps.Equal(got, s.want) {
		s.t.Fatalf("%s: got\n%.2000s\nwant\n%.2000s", when, got, s.want)
	}
	if got := s.tree(); !slices.Equal(got, s.files) {
		s.t.Fatalf("%s: the files are %q, want %q", when, got, s.files)
	}
}

var everyStep = flag.Bool("every-step", false, "fail every step of a run that writes datasets in both ways, not a sample")

// Package dataset fails every step of a commit. This adds the journal, tables and other outputs.
func TestDatasetsResumeAfterAFailedStep(t *testing.T) {
	useMemoryDisk(t)
	for name := range lakeJobs {
		t.Run(name, func(t *testing.T) {
			s, resumed := newLakeScene(t, name, 24), 0
			stride := 13 // odd, so that both ways take turns
			if *everyStep {
				stride = 1
			}
			for try := 2; ; try += stride {
				resumedAt, failed := s.failAndResume(try/2, try%2 == 0)
				if !failed {
					break
				} else if resumedAt > 0 {
					resumed++
				}
			}
			if resumed == 0 {
				t.Error("no run continued from a checkpoint")
			}
		})
	}
}

// failAndResume fails a step, for once or with a power cut, and runs the job again.
func (s *lakeScene) failAndResume(step int, powerCut bool) (resumedAt int64, failed bool) {
	s.reset()
	setup := unsynced()
	setup.BlockSize = 600
	fsys := &disktest.FS{FailAt: step, Dead: powerCut}
	_, err := run(s.t.Context(), s.job, on(setup, fsys, everyBlock))
	if powerCut {
		must(0, fsys.PowerCut(rand.New(rand.NewPCG(uint64(step), 3))))
	}
	if !fsys.Failed() {
		s.checkDone("with no failure")
		return 0, false
	}
	when := fmt.Sprintf("step %d (%s), power cut %t", step, fsys.Steps()[step-1], powerCut)
	if err == nil {
		s.checkDone(when + ", which did not matter")
	} else if !errors.Is(err, disktest.ErrInjected) {
		s.t.Fatalf("%s: got %v", when, err)
	}
	s.check(when)
	result, err := run(s.t.Context(), s.job, unsynced())
	if err != nil {
		s.t.Fatalf("%s: the next run failed: %v", when, err)
	}
	s.checkDone(when)
	return result.ResumedAt, true
}

// TestDatasetsKilledAtRandom kills a real process WEIR_KILLS times in all, 14 by default.
func TestDatasetsKilledAtRandom(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 7))
	total, continued := 0, 0
	for _, name := range slices.Sorted(maps.Keys(lakeJobs)) {
		t.Run(name, func(t *testing.T) {
			s := newLakeScene(t, name, 5000)
			for kills := 0; kills*len(lakeJobs) < killsWanted(14); {
				s.reset()
				for {
					resumedAt, killed := attempt(t, s.job, 1+r.IntN(12), time.Duration(r.Int64N(int64(3*time.Millisecond))))
					if resumedAt > 0 {
						continued++
					}
					if !killed {
						break
					}
					kills, total = kills+1, total+1
					s.check(fmt.Sprint("after kill ", kills))
				}
				s.checkDone(fmt.Sprint("after kill ", kills))
			}
		})
	}
	t.Logf("%d kills; %d runs continued from a checkpoint", total, continued)
	if continued == 0 {
		t.Error("no run continued from a checkpoint")
	}
}

// Each folder of testdata/datasets holds an append that was interrupted by the release that wrote it.
func TestStoredDatasetsResume(t *testing.T) {
	samples := must(filepath.Abs("testdata/datasets"))
	s := newLakeScene(t, "tables", 24)
	if *storeDatasetSample != "" {
		dateInputs()
		interrupt(t, s.job, 300, 3)
		must(0, os.CopyFS(filepath.Join(samples, *storeDatasetSample), os.DirFS(".")))
	}
	for _, sample := range must(os.ReadDir(samples)) {
		s.original = filepath.Join(samples, sample.Name())
		s.reset()
		dateInputs()
		result, err := run(t.Context(), s.job, unsynced())
		if err != nil || result.ResumedAt == 0 {
			t.Fatalf("%s: got %+v, %v", sample.Name(), result, err)
		}
		// The wording of errors may have changed since, so the rejects are not compared.
		for _, name := range s.job.OutputNames()[:2] {
			if got := located(t, name); got != s.want[name] {
				t.Errorf("%s: %s holds\n%s\nwant\n%s", sample.Name(), name, got, s.want[name])
			}
		}
	}
}

var storeDatasetSample = flag.String("store-dataset-sample", "", "write an interrupted append to this new folder of testdata/datasets")
