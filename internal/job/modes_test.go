package job_test

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/testenv"
)

// withFlags returns the Definition for some of jq's flags.
func withFlags(flags, program string) job.Definition {
	d := job.Definition{Program: program}
	fields := map[string]*bool{
		"-n": &d.NullInput, "-s": &d.Slurp, "-R": &d.RawInput, "--stream": &d.Stream, "--seq": &d.Seq,
		"-r": &d.RawOutput, "-j": &d.JoinOutput, "--raw-output0": &d.NULOutput, "-a": &d.ASCII,
	}
	for flag := range strings.FieldsSeq(flags) {
		*fields[flag] = true
	}
	return d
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
			d := withFlags(c.flags, c.program)
			for _, content := range c.files {
				d.Inputs = append(d.Inputs, file(t, content))
			}
			if got, _, err := capture(t, d, job.Setup{BlockSize: blockSize}); got != c.want || err != nil {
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
			args = append(args, file(t, content))
		}
		if got, err := exec.CommandContext(t.Context(), path, args...).Output(); string(got) != c.want || err != nil {
			t.Errorf("%s %q: jq gives %q, %v; the table has %q", c.flags, c.program, got, err, c.want)
		}
	}
}

func TestFilesNeverJoin(t *testing.T) {
	got, _, err := capture(t, job.Definition{Program: "."}, from(text("a", "1"), text("b", "2\n[3,"), text("c", "4]")))
	_ = wantError[*fault.RecordError](t, err, "b:2: ")
	if got != "1\n2\n" {
		t.Errorf("got %q", got)
	}
}

func TestLastValue(t *testing.T) {
	for lines, want := range map[string]progress.Last{
		"": progress.LastNone, "0\n": progress.LastNone, "1\nnull\n0\n": progress.LastFalsy, "false\n1\n0\n0\n": progress.LastTruthy,
	} {
		_, result, err := capture(t, job.Definition{Program: "select(. != 0)"}, job.Setup{Stdin: strings.NewReader(lines), BlockSize: 2})
		if result.Last != want || err != nil {
			t.Errorf("%q: got %v, %v; want %v", lines, result.Last, err, want)
		}
	}
}

func TestMessagesAreInOrder(t *testing.T) {
	var both strings.Builder
	d := job.Definition{Program: `debug | if . == 3 then "stop\n" | halt_error(7) end`}
	_, err := run(t.Context(), d, writing(job.Setup{Stdin: strings.NewReader("1 2 3 4"), Stderr: &both}, job.Standard, &both))
	want := "[\"DEBUG:\",1]\n1\n[\"DEBUG:\",2]\n2\n[\"DEBUG:\",3]\nstop\n"
	if halt := wantError[*jq.Halt](t, err, ""); halt.Code != 7 || both.String() != want {
		t.Errorf("got %q and status %d", both.String(), halt.Code)
	}
}

func TestNullReadsNothing(t *testing.T) {
	d := withFlags("-n", "1, if false then input else empty end")
	s := job.Setup{Stdin: readerFunc(func([]byte) (int, error) {
		t.Error("the input was read")
		return 0, errors.ErrUnsupported
	})}
	if got, _, err := capture(t, d, s); got != "1\n" || err != nil {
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
		trickle := input.Request{Name: "in", Reader: iotest.OneByteReader(strings.NewReader(c.input))}
		for _, in := range []input.Request{trickle, text("in", c.input)} {
			got, _, err := capture(t, job.Definition{Program: ".", Each: c.path}, from(in))
			if got != c.want || (err == nil) != (c.failure == "") || !strings.Contains(fmt.Sprint(err), c.failure) {
				t.Errorf("%s of %q: got %q, %v; want %q, %q", c.path, c.input, got, err, c.want, c.failure)
			}
		}
	}
}

func TestBadRecords(t *testing.T) {
	for _, c := range []struct {
		flags, bad string
		cause      fault.Cause
		record     string
	}{
		{"", `{"k":oops}`, fault.CauseSyntax, `{"k":oops}`},
		{"", `{"k":"birch"`, fault.CauseUnfinished, `{"k":"birch"`},
		{"", "{\"k\":\"caf\xe9\"}", fault.CauseNotUTF8, "{\"k\":\"caf\xe9\"}"},
		{"-R", "caf\xe9", fault.CauseNotUTF8, "caf\xe9"},
		{"", strings.Repeat("[", 10001), fault.CauseTooDeep, "[[[["},
		{"", `"` + strings.Repeat("x", 30000) + `"`, fault.CauseTooLarge, `"xxx`},
		{"", `"` + strings.Repeat("x", 19999) + `"`, fault.CauseTooLarge, `"xxx`},
		{"-R", strings.Repeat("x", 20001), fault.CauseTooLarge, "xxx"},
		{"", strings.Repeat("\x00", 30000), fault.CauseSyntax, "\x00"},
		{"", `"fail"`, fault.CauseProgram, `"fail"`},
		{"--raw-output0", `"a\u0000"`, fault.CauseProgram, `"a\u0000"`},
	} {
		for _, blockSize := range []int{0, 5, 4096} {
			for _, program := range []string{".", "inputs"} {
				d := withFlags(c.flags, program+` | if . == "fail" then error end`)
				d.NullInput, d.MaxRecord = program == "inputs", 20000
				d.Inputs = []string{file(t, "1\n2\n3\n"+c.bad+"\n4\n")}
				got, _, err := capture(t, d, job.Setup{BlockSize: blockSize})
				bad := wantError[*fault.RecordError](t, err, "in:4: ")
				if bad.Cause != c.cause || bad.Offset != 6 || !strings.HasPrefix(string(bad.Record), c.record) || strings.Contains(got, "4") || !strings.Contains(got, "3") {
					t.Errorf("%.20q, block size %d, %s: got %q, then cause %d at %d: %.20q", c.bad, blockSize, program, got, bad.Cause, bad.Offset, bad.Record)
				}
			}
		}
	}
}

func TestErrorInLongRecordNamesBothLines(t *testing.T) {
	_, _, err := capture(t, job.Definition{Program: "."}, from(text("in", "1\n{\n \"a\": 1,\n \"b\": x\n}\n")))
	if bad := wantError[*fault.RecordError](t, err, "(on line 4)"); bad.Line != 2 {
		t.Errorf("blamed line %d", bad.Line)
	}
}
