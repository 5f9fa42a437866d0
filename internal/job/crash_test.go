package job_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-streams/weir/internal/disk/disktest"
	"github.com/weir-streams/weir/internal/job"
)

// published is what everything writes, the main output first.
var published = []string{"out.gz", "audit.zst", "side/rejects"}

// everything is a job with every kind of output, on the files a and b of the current folder.
func everything() job.Definition {
	return job.Definition{
		Inputs: []string{"a", "b"}, Program: convert, Output: published[0],
		Tees:    []job.Tee{{Program: "select(.id % 3 == 0)", Output: published[1]}},
		Rejects: published[2], SHA256: true, Resume: true,
	}
}

// A scene is the current folder, with inputs for everything and the outputs of an earlier job.
type scene struct {
	t      *testing.T
	old    map[string][]byte // as stored
	want   map[string]string // decoded
	result job.Result        // of an unbroken run
}

func newScene(t *testing.T, lines int) *scene {
	t.Chdir(t.TempDir())
	must(0, os.Mkdir("side", 0o755))
	writeFile(t, "a", readings(4, lines))
	writeFile(t, "b", gzipped(readings(5, lines)))
	s := &scene{t: t, old: map[string][]byte{}, want: map[string]string{}}
	earlier := everything()
	earlier.Inputs = earlier.Inputs[:1]
	must(run(t.Context(), earlier, job.Setup{}))
	for _, name := range published {
		s.old[name], s.old[name+".sha256"] = must(os.ReadFile(name)), must(os.ReadFile(name+".sha256"))
	}
	s.result = must(run(t.Context(), everything(), job.Setup{}))
	for _, name := range published {
		s.want[name] = must(decoded(name, must(os.ReadFile(name))))
	}
	s.reset()
	return s
}

// reset brings back the earlier job's outputs.
func (s *scene) reset() {
	for name, stored := range s.old {
		writeFile(s.t, name, string(stored))
	}
}

// check holds the folder to what is promised at any moment, and reports whether all outputs are new.
func (s *scene) check(when string) (allNew bool) {
	s.t.Helper()
	var fresh []bool
	for _, name := range published {
		stored := must(os.ReadFile(name))
		content, err := decoded(name, stored)
		fresh = append(fresh, err == nil && content == s.want[name])
		if !fresh[len(fresh)-1] && !slices.Equal(stored, s.old[name]) {
			s.t.Fatalf("%s: %s is neither the old file nor the new one (%v)", when, name, err)
		}
		digest, err := os.ReadFile(name + ".sha256")
		if !errors.Is(err, fs.ErrNotExist) && string(digest) != fmt.Sprintf("%x  %s\n", sha256.Sum256(stored), strings.TrimPrefix(name, "side/")) {
			s.t.Fatalf("%s: the digest of %s does not match (%v)", when, name, err)
		}
	}
	if fresh[0] && slices.Contains(fresh, false) {
		s.t.Fatalf("%s: the main output is new and a side output is not", when)
	}
	return fresh[0]
}

// checkDone holds the folder to what is promised after success.
func (s *scene) checkDone(when string) {
	s.t.Helper()
	files := listing(".") + " / " + listing("side")
	if !s.check(when) || files != "a audit.zst audit.zst.sha256 b out.gz out.gz.sha256 side / rejects rejects.sha256" {
		s.t.Fatalf("%s: the outputs are old, or the files are wrong: %s", when, files)
	}
}

// finish runs d to its end and checks that it ends as an unbroken run does.
func (s *scene) finish(when string, d job.Definition) job.Result {
	s.t.Helper()
	got, err := run(s.t.Context(), d, on(job.Setup{}, &disktest.FS{}, time.Hour))
	if want := s.result; err != nil || got.Records != want.Records || got.Rejects != want.Rejects || got.Bytes != want.Bytes ||
		got.Output.Records != want.Output.Records || got.Last != want.Last {
		s.t.Fatalf("%s: got %+v, %v; want %+v", when, got, err, want)
	}
	s.checkDone(when)
	return got
}

// useMemoryDisk is for a test that simulates what is durable, where waiting for a real disk at each
// rename would prove nothing.
func useMemoryDisk(t *testing.T) {
	if dir, err := os.MkdirTemp("/dev/shm", "weir"); err == nil { //nolint:usetesting // it is to be TempDir's parent
		t.Cleanup(func() { must(0, os.RemoveAll(dir)) })
		t.Setenv("TMPDIR", dir)
	}
}

func TestEveryStepMayFail(t *testing.T) {
	useMemoryDisk(t)
	for _, c := range []struct {
		name                 string
		resume, dead, chance bool
	}{
		{"the disk recovers", true, false, false},
		{"the power fails and all that is not synced is lost", true, true, false},
		{"the power fails and some of it is lost", true, true, true},
		{"without checkpoints", false, true, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			s, d, resumed := newScene(t, 60), everything(), 0
			d.Resume = c.resume
			small := job.Setup{BlockSize: 900}
			for step := 1; ; step++ {
				s.reset()
				var chance *rand.Rand
				if c.chance {
					chance = rand.New(rand.NewPCG(uint64(step), 3))
				}
				fsys := &disktest.FS{FailAt: step, Dead: c.dead}
				_, err := run(t.Context(), d, on(small, fsys, everyBlock))
				if c.dead {
					must(0, fsys.PowerCut(chance))
				}
				if !fsys.Failed() {
					s.checkDone("with no failure, and then a power cut")
					t.Logf("%d steps; %d runs continued from a checkpoint", step-1, resumed)
					break
				}
				when := fmt.Sprintf("step %d (%s)", step, fsys.Steps()[step-1])
				if !errors.Is(err, disktest.ErrInjected) {
					t.Fatalf("%s: got %v", when, err)
				}
				s.check(when)
				if c.chance {
					// The run that resumes loses its power too.
					again := &disktest.FS{FailAt: 1 + chance.IntN(50), Dead: true}
					_, _ = run(t.Context(), d, on(small, again, everyBlock))
					must(0, again.PowerCut(chance))
					s.check(when + ", and a second failure")
				}
				if s.finish(when, d).ResumedAt > 0 {
					resumed++
				}
			}
			if c.resume == (resumed == 0) {
				t.Errorf("%d runs continued from a checkpoint", resumed)
			}
		})
	}
}

// An input that is replaced by its output must not be put through the program twice.
func TestCommitOverTheInputRollsForward(t *testing.T) {
	t.Chdir(t.TempDir())
	d := job.Definition{Inputs: []string{"data"}, Program: ". + 1", Output: "data", Resume: true, SHA256: true}
	for step := 1; ; step++ {
		writeFile(t, "data", "9\n")
		fsys := &disktest.FS{FailAt: step, Dead: true}
		if _, err := run(t.Context(), d, on(job.Setup{}, fsys, time.Hour)); err == nil {
			break
		}
		must(0, fsys.PowerCut(nil))
		must(run(t.Context(), d, job.Setup{}))
		if got := string(must(os.ReadFile("data"))); got != "10\n" || listing(".") != "data data.sha256" {
			t.Fatalf("step %d: got %q among %s", step, got, listing("."))
		}
	}
}
