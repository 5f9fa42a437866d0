//go:build unix

package command

import (
	"strings"
	"syscall"
	"testing"

	"github.com/weir-streams/weir/internal/testenv"
)

func testWholeInput(t *testing.T, s3 *testenv.S3Server) {
	in := s3.URL("whole/in/")
	put(t, in+"a", numbered(0, 2000))
	weir(t, ".", put(t, "second", numbered(2000, 2500)), "-o", in+"b.gz").finish(0)
	jobs := map[string][]string{
		s3.URL("whole/groups/"): {"-n", "[inputs] | group_by(.n % 700) | map({n: length, sum: (map(.n) | add), pads: map(.pad)}) | sort_by(-.n)"},
		s3.URL("whole/sorted/"): {"-s", "sort_by(.pad)[]"},
	}

	// Each piece takes a second.
	runs := map[string]*process{}
	for out, program := range jobs {
		runs[out] = startJob(t, append(program, in, "-o", out, "--part-size", "16kB", "--rate", "500/s", "--parallel", "1")...)
		runs[out].await(" pieces")
	}
	victim := startWorker(t, "--slots", "2")
	eventually(t, "both jobs to be midway", func() bool {
		must(t, victim.Process.Signal(syscall.SIGSTOP))
		said := victim.stderr.String()
		if strings.Count(said, "piece 0: done") == 2 && strings.Count(said, ": started") == strings.Count(said, ": done")+2 {
			return true
		}
		must(t, victim.Process.Signal(syscall.SIGCONT))
		return false
	})
	must(t, victim.Process.Kill())
	survivor := startWorker(t, "--slots", "4", "--memory", "64KiB")
	for out, program := range jobs {
		runs[out].finish(0, "is complete")
		same(t, weir(t, ".", out).finish(0), weir(t, append(program, in)...).finish(0))
		weir(t, "verify", out).finish(0)
		if left := list(t, out+"_job/", ""); len(left) != 2 {
			t.Errorf("the job left %v", left)
		}
	}
	for _, want := range []string{", attempt 2", "merge 2: done", "result 1: done"} {
		if !strings.Contains(survivor.stderr.String(), want) {
			t.Errorf("the second worker did not say %q", want)
		}
	}
	if n := s3.OpenUploads(t); n > 0 {
		t.Errorf("%d uploads are open", n)
	}

	startJob(t, "-s", "max_by(.n) | error(\"the last is \\(.n)\")", in, "-o", s3.URL("whole/failed/")).finish(5, "the last is 2499")
}
