package job_test

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/testenv"
)

// withFlags returns the Spec for some of jq's flags.
func withFlags(flags, program string) job.Spec {
	spec := job.Spec{Program: compile(program)}
	set := map[string][]*bool{
		"-n": {&spec.Read.Null}, "-s": {&spec.Read.Slurp}, "-R": {&spec.Read.Raw}, "--stream": {&spec.Read.Stream},
		"-r": {&spec.Print.Raw}, "-j": {&spec.Print.Join}, "--raw-output0": {&spec.Print.NUL},
		"-a": {&spec.Print.Format.ASCII}, "--seq": {&spec.Read.Seq, &spec.Print.Seq},
	}
	for flag := range strings.FieldsSeq(flags) {
		for _, field := range set[flag] {
			*field = true
		}
	}
	return spec
}

var modes = []struct {
	flags, program string
	files          []string
	want           string
}{
	{"", ".", []string{"1 2\n{\"a\":\n[3]}", "\"x\""}, "1\n2\n{\"a\":[3]}\n\"x\"\n"},
	{"-n", "1", []string{"not json"}, "1\n"},
	{"-n", "[inputs]", []string{"1 2\n", "", "3"}, "[1,2,3]\n"},
	{"-n", "input, input", []string{"1 2 oops"}, "1\n2\n"},
	{"-n", "reduce inputs as $r ({}; .[$r.k] = $r)", []string{`{"k":"a"} {"k":"b"}`}, `{"a":{"k":"a"},"b":{"k":"b"}}` + "\n"},
	{"", "[., input, .]", []string{"{\"a\":1}\n{\"b\":2}\n[3]\n\"four\"\n"}, "[{\"a\":1},{\"b\":2},{\"a\":1}]\n[[3],\"four\",[3]]\n"},
	{"-s", ".", []string{"1 {\"a\":\"b\"}\n", "3"}, "[1,{\"a\":\"b\"},3]\n"},
	{"-s", ".", []string{""}, "[]\n"},
	{"-n -s", "[., inputs]", []string{"1 2"}, "[null,[1,2]]\n"},
	{"-R", ".", []string{"a\r\n\nb\"\n", "é"}, "\"a\\r\"\n\"\"\n\"b\\\"\"\n\"é\"\n"},
	{"-R -s", ".", []string{"a\n\nb\n", "c"}, "\"a\\n\\nb\\nc\"\n"},
	{"-R -s", ".", []string{""}, "\"\"\n"},
	{"-R -n", "[inputs]", []string{"a\nb\n"}, "[\"a\",\"b\"]\n"},
	{"-R --stream", ".", []string{"[1]\n"}, "\"[1]\"\n"},
	{"-r", ".", []string{`"a\tb" 1 ["c"]`}, "a\tb\n1\n[\"c\"]\n"},
	{"-j", ".", []string{`"a" 1 null`}, "a1null"},
	{"--raw-output0", ".", []string{`"a" 1`}, "a\x001\x00"},
	{"-a -r", ".", []string{`"é" ["é"]`}, "\"\\u00e9\"\n[\"\\u00e9\"]\n"},
	{"--seq", ".", []string{"\x1e1\n\x1e{}\n"}, "\x1e1\n\x1e{}\n"},
	{"--seq -r", ".", []string{"\x1e\"a\"\n\x1e[]\n"}, "a\n\x1e[]\n"},
	{"--stream", ".", []string{`3 [] {"a":[1,{}]}`}, "[[],3]\n[[],[]]\n[[\"a\",0],1]\n[[\"a\",1],{}]\n[[\"a\",1]]\n[[\"a\"]]\n"},
	{"--stream -s", ".", []string{`[1]`}, "[[[0],1],[[0]]]\n"},
	{"", "input_line_number", []string{"1\n\n[2,\n3]\n", "4\n5"}, "1\n4\n1\n1\n"},
	{"-n", "input_line_number, (inputs | input_line_number)", []string{"1\n2\n"}, "0\n1\n2\n"},
	{"", "input_filename | type", []string{"1"}, "\"string\"\n"},
	{"-n", "input_filename", []string{"1"}, "null\n"},
	{"", "., if . == 2 then halt else empty end", []string{"1 2 3 oops"}, "1\n2\n"},
}

func TestModes(t *testing.T) {
	for _, c := range modes {
		for _, blockSize := range []int{0, 1, 3} {
			spec := withFlags(c.flags, c.program)
			spec.BlockSize = blockSize
			for _, content := range c.files {
				spec.Inputs = append(spec.Inputs, file(t, content))
			}
			if got, _, err := capture(t, spec); got != c.want || err != nil {
				t.Errorf("%s %q, block size %d: got %q, %v; want %q", c.flags, c.program, blockSize, got, err, c.want)
			}
		}
	}
}

func TestModesAreAsInJQ(t *testing.T) {
	path := testenv.Program(t, "jq")
	if version := must(exec.CommandContext(t.Context(), path, "--version").Output()); !strings.HasPrefix(string(version), "jq-1.8") {
		t.Skip("jq 1.8 is not first on PATH")
	}
	for _, c := range modes {
		args := append(strings.Fields(c.flags), "-c", c.program)
		for _, content := range c.files {
			args = append(args, file(t, content).Name)
		}
		if got, err := exec.CommandContext(t.Context(), path, args...).Output(); string(got) != c.want || err != nil {
			t.Errorf("%s %q: jq gives %q, %v; the table has %q", c.flags, c.program, got, err, c.want)
		}
	}
}

func TestFilesNeverJoin(t *testing.T) {
	got, _, err := capture(t, job.Spec{Program: compile("."), Inputs: []job.Input{text("a", "1"), text("b", "2\n[3,"), text("c", "4]")}})
	_ = wantError[*job.RecordError](t, err, "b:2: ")
	if got != "1\n2\n" {
		t.Errorf("got %q", got)
	}
}

func TestLastValue(t *testing.T) {
	for input, want := range map[string]job.Last{
		"": job.LastNone, "0\n": job.LastNone, "1\nnull\n0\n": job.LastFalsy, "false\n1\n0\n0\n": job.LastTruthy,
	} {
		_, result, err := capture(t, job.Spec{Program: compile("select(. != 0)"), Inputs: []job.Input{text("in", input)}, BlockSize: 2})
		if result.Last != want || err != nil {
			t.Errorf("%q: got %v, %v; want %v", input, result.Last, err, want)
		}
	}
}

func TestMessagesAreInOrder(t *testing.T) {
	var both strings.Builder
	_, err := job.Run(t.Context(), job.Spec{
		Program: compile(`debug | if . == 3 then "stop\n" | halt_error(7) end`), Inputs: []job.Input{text("in", "1 2 3 4")},
		Output: job.Output{Writer: &both}, Stderr: &both,
	})
	want := "[\"DEBUG:\",1]\n1\n[\"DEBUG:\",2]\n2\n[\"DEBUG:\",3]\nstop\n"
	if halt := wantError[*jq.Halt](t, err, ""); halt.Code != 7 || both.String() != want {
		t.Errorf("got %q and status %d", both.String(), halt.Code)
	}
}

func TestNullReadsNothing(t *testing.T) {
	spec := withFlags("-n", "1, if false then input else empty end")
	spec.Inputs = []job.Input{{Name: "in", Reader: readerFunc(func([]byte) (int, error) {
		t.Error("the input was read")
		return 0, errors.ErrUnsupported
	})}}
	if got, _, err := capture(t, spec); got != "1\n" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestEach(t *testing.T) {
	for _, c := range []struct{ path, input, want, failure string }{
		{".", "\ufeff[1, {\"a\":\n[2]},\"],\"]\n[]\n[3]", "1\n{\"a\":[2]}\n\"],\"\n3\n", ""},
		{".a[1].\"b c\"[]", `{"x":{"a":[]},"a":[{"b c":[0]},{"b\u0020c":[1,2]}],"z":[3]}`, "1\n2\n", ""},
		{".a", "{\"a\":[1],\n\"b\":[tru]}", "1\n", "in:2: invalid JSON"},
		{".", "[1,\n2 3]", "1\n2\n", "in:2: invalid JSON: expected ',' or ']'"},
		{".", "[1,]", "1\n", "expected a value"},
		{".", "[1,\n\n{\"a\":x}]", "1\n", "in:3: invalid JSON"},
		{".", "[1,2", "1\n2\n", "ends inside a value"},
		{".a", `{"b":[1]}`, "", "no array at .a"},
		{".a", `{"a":{}}`, "", "no array at .a"},
		{".a", `{"a":[1],"a":[2]}`, "1\n", "twice"},
	} {
		input := job.Input{Name: "in", Reader: iotest.OneByteReader(strings.NewReader(c.input))}
		for _, input := range []job.Input{input, text("in", c.input)} {
			got, _, err := capture(t, job.Spec{Program: compile("."), Inputs: []job.Input{input}, Read: job.ReadOptions{Each: c.path}})
			if got != c.want || (err == nil) != (c.failure == "") || !strings.Contains(fmt.Sprint(err), c.failure) {
				t.Errorf("%s of %q: got %q, %v; want %q, %q", c.path, c.input, got, err, c.want, c.failure)
			}
		}
	}
}

func TestBadRecords(t *testing.T) {
	for _, c := range []struct {
		flags, bad string
		cause      job.Cause
		record     string
	}{
		{"", `{"k":oops}`, job.CauseSyntax, `{"k":oops}`},
		{"", `{"k":"birch"`, job.CauseUnfinished, `{"k":"birch"`},
		{"", "{\"k\":\"caf\xe9\"}", job.CauseNotUTF8, "{\"k\":\"caf\xe9\"}"},
		{"-R", "caf\xe9", job.CauseNotUTF8, "caf\xe9"},
		{"", strings.Repeat("[", 10001), job.CauseTooDeep, "[[[["},
		{"", `"` + strings.Repeat("x", 30000) + `"`, job.CauseTooLarge, `"xxx`},
		{"", `"` + strings.Repeat("x", 19999) + `"`, job.CauseTooLarge, `"xxx`},
		{"-R", strings.Repeat("x", 20001), job.CauseTooLarge, "xxx"},
		{"", strings.Repeat("\x00", 30000), job.CauseSyntax, "\x00"},
		{"", `"fail"`, job.CauseProgram, `"fail"`},
		{"--raw-output0", `"a\u0000"`, job.CauseProgram, `"a\u0000"`},
	} {
		for _, blockSize := range []int{0, 5, 4096} {
			for _, program := range []string{".", "inputs"} {
				spec := withFlags(c.flags, program+` | if . == "fail" then error end`)
				spec.Read.Null, spec.Read.MaxRecord, spec.BlockSize = program == "inputs", 20000, blockSize
				spec.Inputs = []job.Input{file(t, "1\n2\n3\n"+c.bad+"\n4\n")}
				got, _, err := capture(t, spec)
				bad := wantError[*job.RecordError](t, err, "in:4: ")
				if bad.Cause != c.cause || bad.Offset != 6 || !strings.HasPrefix(string(bad.Record), c.record) || strings.Contains(got, "4") || !strings.Contains(got, "3") {
					t.Errorf("%.20q, block size %d, %s: got %q, then cause %d at %d: %.20q", c.bad, blockSize, program, got, bad.Cause, bad.Offset, bad.Record)
				}
			}
		}
	}
}

func TestErrorInLongRecordNamesBothLines(t *testing.T) {
	_, _, err := capture(t, job.Spec{Program: compile("."), Inputs: []job.Input{text("in", "1\n{\n \"a\": 1,\n \"b\": x\n}\n")}})
	if bad := wantError[*job.RecordError](t, err, "(on line 4)"); bad.Line != 2 {
		t.Errorf("blamed line %d", bad.Line)
	}
}

func TestUsageErrors(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "in", "1\n")
	writeFile(t, "old.part", "1\n")
	writeFile(t, "indented", "{\n  \"a\": 1\n}\n")
	tee := func(name string) []job.Tee { return []job.Tee{{Program: compile("."), Output: job.Output{Name: name}}} }
	for words, change := range map[string]func(*job.Spec){
		"would both write":   func(s *job.Spec) { s.Tees = tee("./out") },
		"out.sha256":         func(s *job.Spec) { s.Tees, s.DigestFiles = tee("out.sha256"), true },
		"--encrypt-to":       func(s *job.Spec) { s.Tees = tee("audit.gz.age") },
		"cannot be an input": func(s *job.Spec) { s.Inputs[0].Name, s.Output.Name = "old.part", "old" },
		"cannot use input":   func(s *job.Spec) { s.Tees = []job.Tee{{Program: compile("input")}} },
		"--each needs":       func(s *job.Spec) { s.Read.Each = ".[-1]" },
		"from 1 to N":        func(s *job.Spec) { s.Shard = job.Shard{Index: 3, Count: 2} },
		"in shards":          func(s *job.Spec) { s.Shard, s.Read.Slurp = job.Shard{Index: 1, Count: 2}, true },
		"known size":         func(s *job.Spec) { s.Shard, s.Inputs[0] = job.Shard{Index: 1, Count: 2}, text("pipe", "") },
		"span lines":         func(s *job.Spec) { s.Shard, s.Inputs[0].Name = job.Shard{Index: 2, Count: 2}, "indented" },
		"weir .": func(s *job.Spec) {
			s.Rejects, s.Inputs[0].Name = &job.Rejects{Output: job.Output{Name: "bad"}}, "indented"
		},
		"pipe cannot":      func(s *job.Spec) { s.Resume, s.Inputs[0] = true, text("pipe", "") },
		"carries state":    func(s *job.Spec) { s.Resume, s.Program = true, compile("input") },
		"encrypted output": func(s *job.Spec) { s.Resume, s.Recipients = true, []string{"key"} },
		"are files":        func(s *job.Spec) { s.Resume, s.Output.Writer = true, &strings.Builder{} },
		"weir-cluster":     func(s *job.Spec) { s.Resume, s.Output.Name = true, "s3://bucket/out" },
	} {
		spec := job.Spec{Program: compile("."), Inputs: []job.Input{{Name: "in"}}, Output: job.Output{Name: "out"}}
		change(&spec)
		_, err := job.Run(t.Context(), spec)
		_ = wantError[*job.UsageError](t, err, words)
		if listing(".") != "in indented old.part" {
			t.Fatalf("%s: left %s", words, listing("."))
		}
	}
}
