package whole_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/jq/value"
)

func TestMain(m *testing.M) {
	value.PoisonReleased()
	goleak.VerifyTestMain(m)
}

func setting(t *testing.T, name string, fallback uint64) uint64 {
	t.Helper()
	text, set := os.LookupEnv(name)
	if !set {
		return fallback
	}
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return n
}

func compile(t testing.TB, d job.Definition) job.Job {
	t.Helper()
	compiled, err := job.Compile(d, job.Access{})
	if err != nil {
		t.Fatalf("%s: %v", d.Program, err)
	}
	return compiled
}

// An outcome is all that a user sees of a run.
type outcome struct{ stdout, stderr, failure string }

// difference shows where two outcomes part.
func difference(got, want outcome) string {
	part := func(name, got, want string) string {
		if got == want {
			return ""
		}
		at := 0
		for at < min(len(got), len(want)) && got[at] == want[at] {
			at++
		}
		from := max(at-60, 0)
		return fmt.Sprintf("\n%s, from byte %d:\n got: %#.200q\nwant: %#.200q", name, from, got[from:], want[from:])
	}
	return part("output", got.stdout, want.stdout) + part("messages", got.stderr, want.stderr) + part("error", got.failure, want.failure)
}

// A cappedText stops a run that prints more than a test should hold.
type cappedText struct{ text strings.Builder }

const mostOutput = 16 << 20

var errTooMuch = errors.New("too much output")

func (c *cappedText) Write(p []byte) (int, error) {
	if c.text.Len() > mostOutput {
		return 0, errTooMuch
	}
	return c.text.Write(p)
}

// run runs a job on records, with s as the rest of its Setup.
func run(ctx context.Context, j job.Job, s job.Setup, records string) (outcome, job.Result, error) {
	var stdout, stderr cappedText
	s.Inputs = []input.Request{{Name: "in", Reader: strings.NewReader(records)}}
	s.Writers, s.Stderr = map[string]io.Writer{job.Standard: &stdout}, &stderr
	result, err := j.Run(ctx, s)
	o := outcome{stdout: stdout.text.String(), stderr: stderr.text.String()}
	if err != nil {
		o.failure = fmt.Sprintf("%T: %[1]v", err)
	}
	return o, result, err
}

// plain returns a job that does as d does, spelled so that it gets no plan and makes the real array.
func plain(t testing.TB, d job.Definition) job.Job {
	t.Helper()
	if d.Slurp {
		d.NullInput, d.Program = true, "input | "+d.Program
	} else {
		d.Program = "first(empty, .) | " + d.Program
	}
	d.Workers, d.Memory = 1, 0
	compiled := compile(t, d)
	if steps := compiled.Explain(); !strings.HasPrefix(steps, "On one core") {
		t.Fatalf("%s is meant to have no plan, but runs so:\n%s", d.Program, steps)
	}
	return compiled
}
