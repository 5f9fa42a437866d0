package weir_test

import (
	"errors"
	"io"
	"io/fs"
	"strings"
	"testing"

	"github.com/weir-streams/weir"
)

func TestErrorsHaveAKindAndAPlace(t *testing.T) {
	t.Chdir(t.TempDir())
	in := func(text string) map[string]io.Reader { return map[string]io.Reader{"in": strings.NewReader(text)} }
	for _, c := range []struct {
		job     weir.Job
		want    weir.Error
		message string
	}{
		{weir.Job{Program: ".\n | ]"}, weir.Error{Kind: weir.KindProgram, Line: 2, Column: 4}, "line 2, column 4: "},
		{weir.Job{Program: ".", Tees: []weir.Tee{{Program: "]", Output: "t"}}}, weir.Error{Kind: weir.KindProgram, Line: 1, Column: 1}, "the program of the tee to t: "},
		{weir.Job{Program: "."}, weir.Error{Kind: weir.KindIO, File: "in"}, "in: "},
		{weir.Job{Program: ".", Readers: in("1"), Output: "no/out"}, weir.Error{Kind: weir.KindIO, File: "no/out"}, "no/out: "},
		{weir.Job{Program: ".", Readers: in("1\n{]\n")}, weir.Error{Kind: weir.KindData, File: "in", Line: 2, Record: []byte("{]")}, "in:2: "},
		{weir.Job{Program: ".", Readers: in("\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03")}, weir.Error{Kind: weir.KindData, File: "in"}, "gzip"},
		{weir.Job{Program: `error("try --each")`, Readers: in("1")}, weir.Error{Kind: weir.KindData, File: "in", Line: 1, Record: []byte("1")}, "try --each"},
		{weir.Job{Program: ".", Readers: in("1"), Output: "out", MinRecords: 2}, weir.Error{Kind: weir.KindData}, "Job.MinRecords"},
		{weir.Job{Program: "halt_error(7)", Readers: in("1")}, weir.Error{Kind: weir.KindHalt, Status: 7}, "status 7"},
		{weir.Job{Program: ".", Readers: in("false"), ExitStatus: true}, weir.Error{Kind: weir.KindHalt, Status: 1}, "false or null"},
		{weir.Job{Program: ".", Readers: in(""), ExitStatus: true}, weir.Error{Kind: weir.KindHalt, Status: 4}, "no result"},
	} {
		c.job.Inputs, c.job.Stdout = []string{"in"}, io.Discard
		e, want := failure(t, c.job), c.want
		samePlace := e.File == want.File && e.Line == want.Line && e.Column == want.Column
		sameRecord := strings.TrimSpace(string(e.Record)) == string(want.Record)
		if e.Kind != want.Kind || e.Status != want.Status || !samePlace || !sameRecord || !strings.Contains(e.Error(), c.message) {
			t.Errorf("%s: got %#v", c.job.Program, *e)
		}
	}
}

func TestAnErrorShowsItsCause(t *testing.T) {
	if e := failure(t, weir.Job{Program: ".", Inputs: []string{t.TempDir() + "/none"}, Stdout: io.Discard}); !errors.Is(e, fs.ErrNotExist) {
		t.Errorf("got %v", e)
	}
	r, w := io.Pipe()
	_ = r.Close()
	if e := failure(t, weir.Job{Program: "1", NullInput: true, Stdout: w}); !errors.Is(e, io.ErrClosedPipe) {
		t.Errorf("got %v", e)
	}
}

func TestRefusalsNameFields(t *testing.T) {
	t.Chdir(t.TempDir())
	r := strings.NewReader("")
	for want, job := range map[string]weir.Job{
		"set Job.Inputs or Job.Stdin": {Output: "out"},
		"or set Job.Stdout":           {Stdin: r},
		`Job.Readers["b"]`:            {Inputs: []string{"a"}, Readers: map[string]io.Reader{"b": r}, Output: "out"},
		`Job.Writers["other"]`:        {Stdin: r, Output: "out", Writers: map[string]io.Writer{"other": io.Discard}},
		"Job.Each cannot be combined with Job.RawInput or Job.Stream": {Stdin: r, Output: "out", Each: ".", Stream: true},
		"there is no Job.Recipients":                                  {Stdin: r, Output: "out.age"},
		"name one with Job.Output":                                    {Inputs: []string{file(t, "in", "1")}, Stdout: io.Discard, Resume: true},
		"Job.Indent must be":                                          {Stdin: r, Output: "out", Indent: new(8)},
		"Job.Workers must be":                                         {Stdin: r, Output: "out", Workers: -1},
		"Job.SchemaFile: ":                                            {Stdin: r, Output: "out", SchemaFile: "none"},
		"Job.Recipients: ":                                            {Stdin: r, Output: "out", Recipients: []string{"none"}},
		"$f: ":                                                        {Stdin: r, Output: "out", Vars: map[string]any{"f": t.Name}},
	} {
		job.Program = "."
		if e := failure(t, job); e.Kind != weir.KindJob || !strings.Contains(e.Error(), want) {
			t.Errorf("got %q of kind %d, want %q", e, e.Kind, want)
		}
	}
}
