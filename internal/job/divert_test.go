package job_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/job"
)

func TestRejectsReachNoOtherOutput(t *testing.T) {
	input := strings.Join([]string{
		`{"n":1}`, `{"n":`, `{"n":2}`, `{"n":"main"}`, `{"n":3}{"n":4} x`, "\"\xff\"", ``, `{"n":13}`,
		`"` + strings.Repeat("é", 40) + `"`, `{"n":50}`, `{"n":5}`,
	}, "\r\n")
	var rejects, audit strings.Builder
	got, result, err := capture(t, job.Spec{
		Inputs: []job.Input{text("in", input)}, Read: job.ReadOptions{MaxRecord: 40},
		Program: compile(`.n, (.n | if . == "main" then error("no") elif . == 50 then range(.) else empty end)`),
		Tees:    []job.Tee{{Program: compile(`., if .n == 13 then error("unlucky") else empty end`), Output: job.Output{Name: "audit", Writer: &audit}}},
		Rejects: rejectsTo(&rejects),
	})
	if got != "1\n2\n5\n" || audit.String() != "{\"n\":1}\n{\"n\":2}\n{\"n\":5}\n" || err != nil {
		t.Fatalf("got %q and %q, %v", got, audit.String(), err)
	}
	if result.Records != 10 || result.Rejects != 7 || result.Output.Records != 3 || result.Tees[0].Records != 3 || result.RejectsOutput.Records != 7 {
		t.Errorf("got %+v", result)
	}
	want := []reject{
		{Line: 2, Record: `{"n":`, Error: "ends inside"},
		{Line: 4, Record: `{"n":"main"}`, Error: "no"},
		{Line: 5, Record: `{"n":3}{"n":4} x`, Error: "invalid JSON"},
		{Line: 6, Record: "\"\xff\"", Error: "UTF-8"},
		{Line: 8, Record: `{"n":13}`, Error: "unlucky", Tee: "audit"},
		{Line: 9, Record: `"` + strings.Repeat("é", 19), Error: "too large", Truncated: true},
		{Line: 10, Record: `{"n":50}`, Error: "output is too large"},
	}
	for i, bad := range parseRejects(rejects.String()) {
		w := want[i]
		if bad.File != "in" || bad.Line != w.Line || bad.Record != w.Record || bad.Tee != w.Tee || bad.Truncated != w.Truncated || !strings.Contains(bad.Error, w.Error) {
			t.Errorf("got %+v, want %+v", bad, w)
		}
	}
	if line := `{"file":"in","line":4,"error":"no","record":"{\"n\":\"main\"}"}` + "\n"; !strings.Contains(rejects.String(), line) {
		t.Errorf("no %s in %s", line, rejects.String())
	}
}

func TestTooManyRejects(t *testing.T) {
	got, result, err := capture(t, job.Spec{
		Inputs: []job.Input{text("in", "1\nx\n2\ny\n3\n")}, Program: compile("."),
		Rejects: &job.Rejects{Output: job.Output{Writer: io.Discard}, Max: 1},
	})
	if bad := wantError[*job.RecordError](t, err, "in:4: "); !bad.OverLimit || got != "1\n2\n" || result.Rejects != 1 {
		t.Errorf("got %q, %+v, %+v", got, bad, result)
	}
}

func TestRejectsOfEach(t *testing.T) {
	var rejects strings.Builder
	got, _, err := capture(t, job.Spec{
		Inputs:  []job.Input{text("in", "[1,{\n\"a\":x\n},2,oops,\n\"s\",[\n"+strings.Repeat("0,", 40)+"0],3]")},
		Program: compile(". + 1"), Read: job.ReadOptions{Each: ".", MaxRecord: 20}, Rejects: rejectsTo(&rejects),
	})
	bad := parseRejects(rejects.String())
	if got != "2\n3\n4\n" || err != nil || len(bad) != 4 || bad[0].Record != "{\n\"a\":x\n}" || bad[2].Line != 4 || !bad[3].Truncated {
		t.Errorf("got %q, %v, %+v", got, err, bad)
	}
}

func TestSequentialProgramWithTeeAndRejects(t *testing.T) {
	for program, want := range map[string]string{"[inputs]": "[1,3]\n", "input": "1\n"} {
		var rejects, audit strings.Builder
		spec := withFlags("-n", program)
		spec.Inputs, spec.Rejects = []job.Input{text("in", "1\nx\n\"two\"\n3\n")}, rejectsTo(&rejects)
		spec.Tees = []job.Tee{{Program: compile(". + 1"), Output: job.Output{Writer: &audit}}}
		if got, result, err := capture(t, spec); got != want || audit.String() != "2\n4\n" || result.Rejects != 2 || err != nil {
			t.Errorf("%s: got %q and %q, %v", program, got, audit.String(), err)
		}
	}
}

func TestFailureAfterInputIsNotDiverted(t *testing.T) {
	got, result, err := capture(t, job.Spec{
		Inputs:  []job.Input{text("in", "\"a\"\n1\n2\n3\n\"b\"\n")},
		Program: compile(". + 0 | . + input"), Rejects: rejectsTo(io.Discard),
	})
	_ = wantError[*job.RecordError](t, err, "in:5: ")
	if got != "3\n" || result.Rejects != 1 {
		t.Errorf("got %q and %d rejects", got, result.Rejects)
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestFailingTeeFailsTheRun(t *testing.T) {
	t.Chdir(t.TempDir())
	broken := writerFunc(func([]byte) (int, error) { return 0, io.ErrClosedPipe })
	_, err := job.Run(t.Context(), job.Spec{
		Inputs: []job.Input{text("in", "1\n")}, Program: compile("."), Output: job.Output{Name: "out"},
		Tees: []job.Tee{{Program: compile("."), Output: job.Output{Name: "audit", Writer: broken}}},
	})
	_ = wantError[*job.OutputError](t, err, "audit: ")
	if !errors.Is(err, io.ErrClosedPipe) || listing(".") != "" {
		t.Errorf("got %v, and the folder holds %q", err, listing("."))
	}
}
