package job_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/job"
)

func TestRejectsReachNoOtherOutput(t *testing.T) {
	lines := strings.Join([]string{
		`{"n":1}`, `{"n":`, `{"n":2}`, `{"n":"main"}`, `{"n":3}{"n":4} x`, "\"\xff\"", ``, `{"n":13}`,
		`"` + strings.Repeat("é", 40) + `"`, `{"n":50}`, `{"n":5}`,
	}, "\r\n")
	var rejects, audit strings.Builder
	got, result, err := capture(t, job.Definition{
		Program: `.n, (.n | if . == "main" then error("no") elif . == 50 then range(.) else empty end)`,
		Tees:    []job.Tee{{Program: `., if .n == 13 then error("unlucky") else empty end`, Output: "audit"}},
		Rejects: "bad", MaxRecord: 40,
	}, job.Setup{Inputs: []input.Request{text("in", lines)}, Writers: map[string]io.Writer{"audit": &audit, "bad": &rejects}})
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
	d := job.Definition{Program: ".", Rejects: "bad", MaxRejects: new(int64(1))}
	got, result, err := capture(t, d, writing(from(text("in", "1\nx\n2\ny\n3\n")), "bad", io.Discard))
	if bad := wantError[*fault.RecordError](t, err, "in:4: "); !bad.OverLimit || got != "1\n2\n" || result.Rejects != 1 {
		t.Errorf("got %q, %+v, %+v", got, bad, result)
	}
}

func TestRejectsOfEach(t *testing.T) {
	var rejects strings.Builder
	s := from(text("in", "[1,{\n\"a\":x\n},2,oops,\n\"s\",[\n"+strings.Repeat("0,", 40)+"0],3]"))
	got, _, err := capture(t, job.Definition{Program: ". + 1", Each: ".", MaxRecord: 20, Rejects: "bad"}, writing(s, "bad", &rejects))
	bad := parseRejects(rejects.String())
	if got != "2\n3\n4\n" || err != nil || len(bad) != 4 || bad[0].Record != "{\n\"a\":x\n}" || bad[2].Line != 4 || !bad[3].Truncated {
		t.Errorf("got %q, %v, %+v", got, err, bad)
	}
}

func TestSequentialProgramWithTeeAndRejects(t *testing.T) {
	for program, want := range map[string]string{"[inputs]": "[1,3]\n", "input": "1\n"} {
		var rejects, audit strings.Builder
		d := job.Definition{Program: program, NullInput: true, Rejects: "bad", Tees: []job.Tee{{Program: ". + 1", Output: "audit"}}}
		s := from(text("in", "1\nx\n\"two\"\n3\n"))
		s.Writers = map[string]io.Writer{"audit": &audit, "bad": &rejects}
		if got, result, err := capture(t, d, s); got != want || audit.String() != "2\n4\n" || result.Rejects != 2 || err != nil {
			t.Errorf("%s: got %q and %q, %v", program, got, audit.String(), err)
		}
	}
}

func TestFailureAfterInputIsNotDiverted(t *testing.T) {
	s := writing(from(text("in", "\"a\"\n1\n2\n3\n\"b\"\n")), "bad", io.Discard)
	got, result, err := capture(t, job.Definition{Program: ". + 0 | . + input", Rejects: "bad"}, s)
	_ = wantError[*fault.RecordError](t, err, "in:5: ")
	if got != "3\n" || result.Rejects != 1 {
		t.Errorf("got %q and %d rejects", got, result.Rejects)
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestFailingTeeFailsTheRun(t *testing.T) {
	t.Chdir(t.TempDir())
	broken := writerFunc(func([]byte) (int, error) { return 0, io.ErrClosedPipe })
	d := job.Definition{Program: ".", Output: "out", Tees: []job.Tee{{Program: ".", Output: "audit"}}}
	_, err := run(t.Context(), d, writing(from(text("in", "1\n")), "audit", broken))
	_ = wantError[*fault.OutputError](t, err, "audit: ")
	if !errors.Is(err, io.ErrClosedPipe) || listing(".") != "" {
		t.Errorf("got %v, and the folder holds %q", err, listing("."))
	}
}
