package eval_test

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/weir-streams/weir/internal/eval"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/whole"
)

// numbers returns the lines from 1 to n.
func numbers(n int) string {
	var text []byte
	for i := range n {
		text = fmt.Appendln(text, i+1)
	}
	return string(text)
}

func running(t *testing.T, program string) trial {
	t.Helper()
	return trial{Options: eval.Options{Main: branch(t, program)}}
}

func TestModes(t *testing.T) {
	for _, c := range []struct {
		program     string
		null, slurp bool
		want        string
	}{
		{`select(. > 998) | [input_filename, input_line_number]`, false, false, `["in",999] ["in",1000]`},
		{`[., input] | select(.[0] > 996)`, false, false, `[997,998] [999,1000]`},
		{`input, input, ([inputs] | length)`, true, false, `1 2 998`},
		{`length, add`, false, true, `1000 500500`},
		{`., (input | length)`, true, true, `null 1000`},
	} {
		tr := running(t, c.program)
		tr.Null, tr.Slurp = c.null, c.slurp
		got := tr.on(t, numbers(1000))
		if strings.Join(strings.Fields(got.main), " ") != c.want || got.err != nil || got.state.Tally.Records != 1000 {
			t.Errorf("%s gave %+v, want %s", c.program, got, c.want)
		}
	}
}

func TestNothingIsReadUnlessSomethingAsks(t *testing.T) {
	tr := running(t, `1`)
	tr.Null = true
	if got := tr.reading(t, iotest.ErrReader(errors.New("it was read"))); got.main != "1\n" || got.err != nil {
		t.Errorf("got %+v", got)
	}
}

func TestTeesGetTheRecordsThatTheProgramLeaves(t *testing.T) {
	tr := running(t, `input`)
	tr.Null, tr.Tees = true, []eval.Branch{branch(t, `.`)}
	if got := tr.on(t, numbers(1000)); got.main != "1\n" || got.tees[0] != numbers(1000) || got.err != nil {
		t.Errorf("got %+v", got)
	}
}

func TestSummaryLeavesOutRejects(t *testing.T) {
	summary := branch(t, `[inputs] | add`)
	plan, err := whole.Inputs(summary.Program)
	if err != nil {
		t.Fatal(err)
	}
	summary.Plan = plan
	tr := running(t, `select(. > 100) | error`)
	tr.Tees, tr.Rejects = []eval.Branch{summary}, rejectsUpTo(-1)
	if got := tr.on(t, numbers(1000)); got.tees[0] != "5050\n" || got.state.Tally.Rejects != 900 || got.err != nil {
		t.Errorf("got %q, %+v, %v", got.tees, got.state.Tally, got.err)
	}
}

func TestFailuresComeAfterTheResultsBeforeThem(t *testing.T) {
	broken := errors.New("broken")
	for _, program := range []string{`.`, `., inputs`} {
		got := running(t, program).reading(t, io.MultiReader(strings.NewReader(numbers(1000)), iotest.ErrReader(broken)))
		if got.main != numbers(1000) || !errors.Is(got.err, broken) {
			t.Errorf("%s gave %d bytes and %v", program, len(got.main), got.err)
		}
	}
	got := running(t, `if . == 700 then "bye" | halt_error(3) end`).on(t, numbers(1000))
	if halt, ok := errors.AsType[*jq.Halt](got.err); !ok || halt.Code != 3 || got.main != numbers(699) || got.messages != "bye" {
		t.Errorf("a halt gave %d bytes, %q and %v", len(got.main), got.messages, got.err)
	}
}

func TestConsumerStopsAProgramThatNeverEnds(t *testing.T) {
	enough := errors.New("enough")
	for _, program := range []string{`repeat(.)`, `repeat(debug | empty)`, `input | repeat(.)`, `input | repeat(debug | empty)`} {
		calls := 0
		tr := running(t, program)
		tr.each = func(*eval.Results) error {
			calls++
			return enough
		}
		if got := tr.on(t, numbers(1000)); !errors.Is(got.err, enough) || calls != 1 {
			t.Errorf("%s ended with %v after %d calls", program, got.err, calls)
		}
	}
}

func TestChunksAreBounded(t *testing.T) {
	tr := running(t, `range(1; 5001)`)
	tr.ChunkSize = 100
	tr.each = func(r *eval.Results) error {
		if size := len(r.Chunks.Main.Text); size > tr.ChunkSize+len("5000\n") {
			return fmt.Errorf("a chunk of %d bytes", size)
		}
		return nil
	}
	if got := tr.on(t, "0"); got.main != numbers(5000) || got.err != nil {
		t.Errorf("got %d bytes and %v", len(got.main), got.err)
	}
}

func TestMessagesKeepTheirOrder(t *testing.T) {
	for _, rejects := range []*eval.Rejects{nil, rejectsUpTo(-1)} {
		tr := running(t, `("\(.)\n" | stderr | empty), .`)
		tr.Rejects = rejects
		if got := tr.on(t, numbers(500)); got.messages != numbers(500) || got.main != numbers(500) || got.err != nil {
			t.Errorf("got %+v", got)
		}
	}
}

// A run resumes at a boundary, so the position there must be just past the records that have been printed.
func TestStateAtBoundaries(t *testing.T) {
	text, before := numbers(2000), progress.Tally{Records: 7, Rejects: 2}
	printed, boundaries := 0, 0
	tr := running(t, `.`)
	tr.from.Tally = before
	tr.each = func(r *eval.Results) error {
		printed += len(r.Chunks.Main.Text)
		at, lines := r.State.Position, int64(strings.Count(text[:printed], "\n"))
		if !r.AtBlockBoundary || at.File > 0 {
			return nil
		}
		boundaries++
		if at.Offset != int64(printed) || at.Lines != lines || r.State.Tally.Records != before.Records+lines {
			return fmt.Errorf("the state is %+v after %d bytes in %d lines", r.State, printed, lines)
		}
		return nil
	}
	got := tr.on(t, text)
	if got.err != nil || boundaries < 10 || got.state.Position.File != 1 || got.state.Tally.Rejects != before.Rejects {
		t.Errorf("got %v and %+v after %d boundaries", got.err, got.state, boundaries)
	}
}

func TestLastValue(t *testing.T) {
	for program, want := range map[string]progress.Last{
		`empty`:                                  progress.LastNone,
		`select(. < 5) | . < 4`:                  progress.LastFalsy,
		`select(. < 5) | . > 3`:                  progress.LastTruthy,
		`true, (select(. == 900) | null)`:        progress.LastTruthy,
		`select(. > 998) | . == 999, 1/(. % 20)`: progress.LastTruthy, // the false of the last record is taken back
	} {
		tr := running(t, program)
		tr.Rejects = rejectsUpTo(-1)
		if got := tr.on(t, numbers(1000)); got.state.Tally.Last != want || got.err != nil {
			t.Errorf("%s: got %d and %v, want %d", program, got.state.Tally.Last, got.err, want)
		}
	}
}

// The members of a reject are a stored format.
func TestRejects(t *testing.T) {
	tr := running(t, `if . == 2 then range(1000) elif . == 3 then "\u0000" elif . == 4 then error("no") end`)
	tr.Main.Encoding = encoding{printer: format.Printer{NUL: true}}
	tr.Tees, tr.Rejects, tr.MaxRecord = []eval.Branch{branch(t, `.a? // 1/.`)}, rejectsUpTo(-1), 100
	got := tr.on(t, "1\n2\n3\n4\n0\n\"\xff\"\n5\n")
	want := []string{
		`{"file":"in","line":2,"error":"` + fault.TooLarge("the record's output", 100).Error() + `","record":"2"}`,
		`{"file":"in","line":3,"error":"Cannot dump a string containing NUL with --raw-output0 option","record":"3"}`,
		`{"file":"in","line":4,"error":"no","record":"4"}`,
		`"record":"0","tee":"of .a? // 1/."}`,
		`"record_base64":"Iv8i"}`,
	}
	lines := strings.Split(strings.TrimSpace(got.rejects), "\n")
	if !slices.EqualFunc(lines, want, strings.HasSuffix) || got.main != "1\x005\x00" || got.tees[0] != "1\n0.2\n" {
		t.Errorf("got %q and %q, with the rejects\n%s", got.main, got.tees, got.rejects)
	}
}

func TestCommonestCauses(t *testing.T) {
	tr := running(t, `if . % 2 == 0 then error("even (\(.))") elif . % 5 == 0 then error("\(.) ends in five") else error("x" * (. % 150)) end`)
	tr.Rejects = rejectsUpTo(-1)
	causes := tr.on(t, numbers(1000)).state.Causes.Commonest(2)
	if len(causes) != 2 || causes[0].Example != "even (2)" || causes[0].Count != 500 || causes[1].Example != "5 ends in five" || causes[1].Count != 100 {
		t.Errorf("got %+v", causes)
	}
}
