package jq_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/scan"
)

// A testCase is one paragraph of a file in testdata/cases, whose README gives the format.
type testCase struct {
	program string
	inputs  []string
	want    []string
}

const (
	modules     = "testdata/modules"
	refused     = "? does not compile"
	outputMark  = "> "
	failureMark = "! "
)

func readCases(t *testing.T, path string) []testCase {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var cases []testCase
	for paragraph := range strings.SplitSeq(strings.TrimSpace(strings.ReplaceAll(string(data), "\r", "")), "\n\n") {
		var c testCase
		for line := range strings.SplitSeq(paragraph, "\n") {
			switch {
			case strings.HasPrefix(line, "< "):
				c.inputs = append(c.inputs, line[2:])
			case strings.HasPrefix(line, outputMark), strings.HasPrefix(line, failureMark), line == refused:
				c.want = append(c.want, line)
			default:
				c.program += line + "\n"
			}
		}
		if c.inputs == nil {
			c.inputs = []string{"null"}
		}
		cases = append(cases, c)
	}
	return cases
}

func eachCaseFile(t *testing.T, test func(t *testing.T, name string, cases []testCase)) {
	t.Helper()
	paths, err := filepath.Glob("testdata/cases/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".txt")
		t.Run(name, func(t *testing.T) { test(t, name, readCases(t, path)) })
	}
}

// rawRecords returns views of the texts, as the command would read them.
func rawRecords(t testing.TB, texts []string) []value.Value {
	t.Helper()
	var scanner scan.Scanner
	scanner.Reset([]byte(strings.Join(texts, "\n")))
	batch := new(scan.Batch)
	if err := scanner.ScanAll(batch); err != nil || len(batch.Records) != len(texts) {
		t.Fatalf("reading %q: %v", texts, err)
	}
	records := make([]value.Value, len(texts))
	for i := range records {
		records[i] = value.Record(batch, i)
	}
	return records
}

// evaluate runs a program on one machine, and returns what it does in the notation of the case files.
// Like jq, it goes on to the next record after a failure.
func evaluate(ctx context.Context, program string, records []value.Value) (lines []string) {
	p, err := jq.Compile(program, jq.Options{Env: []string{"CITY=Oslo"}, Modules: true, Search: []string{modules}})
	if err != nil {
		return []string{refused}
	}
	line := 0
	next := func() (value.Value, error) {
		if line == len(records) {
			return value.Value{}, io.EOF
		}
		line++
		return records[line-1], nil
	}
	m := p.NewMachine(ctx, jq.Host{
		Input:    next,
		Filename: func() value.Value { return value.String("<stdin>") },
		Line:     func() int { return line },
		Stderr:   func([]byte) {},
		Emit: func(v value.Value) error {
			lines = append(lines, outputMark+string(value.AppendJSON(make([]byte, 0, 128), v)))
			return nil
		},
	})
	for record, err := next(); err == nil; record, err = next() {
		var failure *jq.Error
		var halt *jq.Halt
		switch err := m.Run(record); {
		case errors.As(err, &failure):
			lines = append(lines, failureMark+string(value.AppendJSON(nil, failure.Value)))
		case errors.As(err, &halt):
			return lines
		case err != nil:
			return append(lines, err.Error())
		}
	}
	return lines
}

func TestCases(t *testing.T) {
	eachCaseFile(t, func(t *testing.T, _ string, cases []testCase) {
		for _, c := range cases {
			raw := rawRecords(t, c.inputs)
			for form, records := range map[string][]value.Value{"raw": raw, "decoded": decodeAll(raw)} {
				if got := evaluate(t.Context(), c.program, records); !slices.Equal(got, c.want) {
					t.Errorf("%son %s %s\n got: %s\nwant: %s", c.program, form, c.inputs, got, c.want)
					break
				}
			}
		}
	})
}

// The expected results are jq's, except in the file of deliberate differences, where none is.
func TestCasesAgainstReference(t *testing.T) {
	reference := findReference(t)
	eachCaseFile(t, func(t *testing.T, name string, cases []testCase) {
		for _, c := range cases {
			if got := referenceResult(t, reference, c); slices.Equal(got, c.want) == (name == "differences") {
				t.Errorf("%son %s\n  jq: %s\nwant: %s", c.program, c.inputs, got, c.want)
			}
		}
	})
}

// findReference returns the path of jq 1.8.
func findReference(t *testing.T) string {
	t.Helper()
	path, _ := exec.LookPath("jq")
	if version, err := exec.CommandContext(t.Context(), path, "--version").Output(); err != nil || !bytes.HasPrefix(version, []byte("jq-1.8")) {
		t.Skip("jq 1.8 is not first on PATH")
	}
	return path
}

// marked wraps a program so that jq -r prints its results in the notation of the case files.
func marked(program string) string {
	return `try ((` + program + "\n" + `) | "` + outputMark + `\(tojson)") catch "` + failureMark + `\(tojson)"`
}

func referenceResult(t *testing.T, reference string, c testCase) []string {
	t.Helper()
	directives, program := "", c.program
	for strings.HasPrefix(program, "import ") || strings.HasPrefix(program, "include ") {
		directive, rest, _ := strings.Cut(program, "\n")
		directives, program = directives+directive, rest
	}
	cmd := exec.CommandContext(t.Context(), reference, "-r", "-L", modules, directives+marked(program))
	cmd.Env = []string{"CITY=Oslo"}
	cmd.Stdin = strings.NewReader(strings.Join(c.inputs, "\n") + "\n")
	out, _ := cmd.Output()
	if cmd.ProcessState.ExitCode() == 3 {
		return []string{refused}
	}
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' || r == '\r' })
}

func TestBuiltinsCoverReference(t *testing.T) {
	c := testCase{program: "builtins[]", inputs: []string{"null"}}
	ours := evaluate(t.Context(), c.program, rawRecords(t, c.inputs))
	theirs := append(referenceResult(t, findReference(t), c), `> "hmac_sha256/1"`, `> "md5/0"`, `> "sha256/0"`,
		`> "fromclf/0"`, `> "fromdate/1"`, `> "fromlogfmt/0"`, `> "fromsyslog/0"`)
	for _, name := range slices.Concat(ours, theirs) {
		if slices.Contains(ours, name) != slices.Contains(theirs, name) {
			t.Errorf("%s: listed here: %v", name, slices.Contains(ours, name))
		}
	}
}

// These are not in the case files because jq 1.8.2 hangs or crashes on the first.
func TestModuleImportsAnother(t *testing.T) {
	for call, want := range map[string]string{"r::line": `> "68 F"`, "u::fahrenheit": refused} {
		if got := evaluate(t.Context(), `import "report" as r; `+call, rawRecords(t, []string{"20"})); !slices.Equal(got, []string{want}) {
			t.Errorf("%s: got %s, want %s", call, got, want)
		}
	}
}

func TestMain(m *testing.M) {
	if !slices.ContainsFunc(os.Args, func(arg string) bool { return strings.HasPrefix(arg, "-test.bench=") }) {
		value.PoisonReleased()
	}
	// regexp2's clock ends by itself, once the time limit of the last search has passed.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/dlclark/regexp2/v2.runClock"))
}
