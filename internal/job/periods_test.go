package job_test

import (
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weir-streams/weir/internal/disk/disktest"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/job"
)

// streamingPrograms begin with inputs or foreach inputs. Some have states that JSON could not hold.
var streamingPrograms = []string{
	`foreach inputs as $r ([]; if length == 3 then [$r.n] else . + [$r.n] end; select(length == 3))`,
	`def pairs(s): foreach s as $n ({}; {a: .b, b: $n}; select(.a != null)); 7 as $k | pairs(inputs.n | select(. % $k > 0)) | [.a, .b]`,
	`foreach inputs as {$n} ({}; .["k\($n % 5)"] += 1; .["k\($n % 5)"])`,
	`foreach inputs as $r ([nan, infinite, -0, 1.000, 1e17 * 3, "\u0000", "\u00001", 0.1]; .[7] += $r.n; [., map(type), (.[0] | isnan), (.[1] | isinfinite)])`,
	`inputs | .n + 1`,
}

func TestFollowerCarriesTheStateOfForeach(t *testing.T) {
	for _, program := range streamingPrograms {
		dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 0))
		d, log := catchingUp(dir, program), filepath.Join(dir, "app.log")
		d.NullInput = true
		piped := d
		piped.Output, piped.Position = "", filepath.Join(dir, "at")
		var printed string
		for n := 0; n < 40; {
			more := random.IntN(9)
			appendFile(log, counted(n, n+more))
			n += more
			mustRun(t, d, on(job.Setup{}, new(disktest.FS), 0))
			text, _, err := capture(t, piped, on(job.Setup{BlockSize: 20}, new(disktest.FS), 0))
			printed += must(text, err)
		}
		want, _, err := capture(t, job.Definition{Program: program, NullInput: true, Inputs: []string{log}}, job.Setup{})
		if got := readBack(t, ".", d.Output); got != want || printed != want || want == "" || err != nil {
			t.Errorf("%s: the dataset has\n%sand the writer\n%swant\n%s%v", program, got, printed, want, err)
		}
	}
}

func TestForeachResumes(t *testing.T) {
	for _, program := range streamingPrograms {
		t.Chdir(t.TempDir())
		d := job.Definition{Program: program, NullInput: true, Inputs: []string{file(t, counted(0, 20_000))}, Output: "out", Resume: true}
		mustRun(t, d, job.Setup{})
		want := string(must(os.ReadFile("out")))
		interrupt(t, d, 100, 3)
		interrupt(t, d, 50, 3)
		if result := mustRun(t, d, job.Setup{}); result.ResumedAt == 0 || string(must(os.ReadFile("out"))) != want {
			t.Errorf("%s: it resumed at %d, and the output differs or it started over", program, result.ResumedAt)
		}
	}
}

func TestStateIsNotGivenToAnotherProgram(t *testing.T) {
	dir := t.TempDir()
	appendFile(filepath.Join(dir, "app.log"), counted(0, 4))
	d := catchingUp(dir, streamingPrograms[0])
	d.NullInput = true
	mustRun(t, d, job.Setup{})
	d.Program = streamingPrograms[2]
	_, err := run(t.Context(), d, job.Setup{})
	_ = wantError[*fault.UsageError](t, err, "the state of foreach in another program")
}

// inTurns returns the Setup of a pipe that gives each text in a period of its own, and then ends.
func inTurns(t *testing.T, texts ...string) job.Setup {
	r, w := io.Pipe()
	t.Cleanup(func() { must(0, w.Close()) })
	next := func() {
		if len(texts) == 0 {
			must(0, w.Close())
			return
		}
		text := texts[0]
		texts = texts[1:]
		go func() { _, _ = io.WriteString(w, text) }()
	}
	next()
	return job.Setup{Stdin: r, Committed: func(job.Result) error { next(); return nil }}
}

func TestForeachSeesTheEndOfAPipeOnlyOnce(t *testing.T) {
	const program = `foreach (inputs, null) as $n ({}; if $n == null or $n == 0 then {out: .all} else {all: (.all + [$n])} end; .out // empty)`
	d := job.Definition{Program: program, NullInput: true, Every: time.Millisecond}
	got, _, err := capture(t, d, inTurns(t, "1\n2\n", "3\n0\n4\n", "5\n"))
	if got != "[1,2,3]\n[4,5]\n" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestProgramsThatACommitCouldCutAreRefused(t *testing.T) {
	for program, accepted := range map[string]bool{
		`-n [inputs] | length`:                                           true,
		`-n reduce inputs as $n (0; . + $n) | {sum: .}`:                  true,
		`-n def count(s): reduce s as $_ (0; . + 1); {n: count(inputs)}`: true,
		`-n first(inputs)`:                                               true,
		`-n [limit(2; inputs)]`:                                          true,
		`-n [foreach inputs as $n (0; . + $n)]`:                          true,
		`[., inputs]`:                                                    true,
		`if . == 9 then halt end`:                                        true,

		`[., input]`:                           false,
		`[., limit(1; inputs)]`:                false,
		`. as $header | inputs | [$header, .]`: false,
		`foreach inputs as $n (.; . + $n)`:     false,
		`-n input as $header | [inputs]`:       false,
		`-n "header", inputs`:                  false,
		`-n inputs as $a | input | [$a, .]`:    false,
		`-n repeat([limit(2; inputs)])`:        false,
		`-n def batches: [limit(2; inputs)] | select(length > 0) | ., batches; batches`: false,
		`-n fromstream(inputs)`: false,
		`-n foreach (foreach inputs as $n (0; . + $n)) as $m (0; . + $m)`: false,
		`-n foreach inputs as $n (0, 1; . + $n)`:                          false,
		`-n foreach inputs as $n (0; . + input)`:                          false,
	} {
		d := job.Definition{Every: time.Hour}
		d.Program, d.NullInput = strings.CutPrefix(program, "-n ")
		_, _, err := capture(t, d, from(text("in", "1 2 3")))
		if refused := errors.As(err, new(*fault.UsageError)); refused == accepted || accepted && err != nil {
			t.Errorf("%s: got %v", program, err)
		}
	}
}

func TestBadRecordOnAPipeKeepsThoseBeforeIt(t *testing.T) {
	for _, c := range []struct{ program, input, want string }{
		{".", "1\n2\ntorn\n3\n", "1\n2\n"},
		{".[] + 1", "[1]\n[2,\"x\"]\n[3]\n", "2\n"},
		{"-s add", "1\n2\ntorn\n3\n", "3\n"},
		{"-s .[1:] as $rest | $rest[.[0]]", "1\n2\n3\ntorn\n", "3\n"},
		{"-n reduce inputs as $n (1; . * 2 + $n)", "1\n2\ntorn\n3\n", "8\n"},
		{"-n foreach (inputs, 100) as $n (0; . + $n)", "1\n2\ntorn\n3\n", "1\n3\n"},
		{".", gzipped("1\n2\n") + "junk", "1\n2\n"},
	} {
		d := job.Definition{Every: time.Hour, Output: t.TempDir() + "/lake/"}
		d.Program, d.NullInput = strings.CutPrefix(c.program, "-n ")
		d.Program, d.Slurp = strings.CutPrefix(d.Program, "-s ")
		_, err := run(t.Context(), d, from(text("in", c.input)))
		if !errors.As(err, new(*fault.RecordError)) && !errors.As(err, new(*fault.InputError)) {
			t.Fatalf("%s: got %v", c.program, err)
		}
		if got := readBack(t, ".", d.Output); got != c.want {
			t.Errorf("%s: got %q, want %q", c.program, got, c.want)
		}
	}
}

func TestSummaryBesideAFailedProgramHasTheRecordsBeforeIt(t *testing.T) {
	dir := t.TempDir()
	d := job.Definition{Program: ". + 1", Every: time.Hour, Output: dir + "/lake/", Tees: []job.Tee{{Program: "[inputs] | length", Output: dir + "/count/"}}}
	_, err := run(t.Context(), d, from(text("in", "1\n2\n\"x\"\n3\n")))
	_ = wantError[*fault.RecordError](t, err, "in:3: ")
	if got := readBack(t, ".", d.Output) + readBack(t, ".", d.Tees[0].Output); got != "2\n3\n2\n" {
		t.Errorf("got %q", got)
	}
}

func TestBeforeCommitVetoesAPeriod(t *testing.T) {
	dir, veto := t.TempDir(), errors.New("no")
	appendFile(filepath.Join(dir, "app.log"), "1\n2\n")
	for d, setup := range map[*job.Definition]job.Setup{
		{Program: ".", Every: time.Millisecond, Output: dir + "/piped/"}: inTurns(t, "1\n", "2\n"),
		new(catchingUp(dir, ".")): {},
	} {
		setup.BeforeCommit = func(r job.Result) error {
			if r.Records == 2 {
				return veto
			}
			return nil
		}
		_, err := run(t.Context(), *d, setup)
		kept, _, _ := capture(t, job.Definition{Program: ".", Inputs: []string{d.Output}}, job.Setup{})
		if !errors.Is(err, veto) || strings.Contains(kept, "2") {
			t.Errorf("%s: got %v, and it holds %q", d.Output, err, kept)
		}
	}
}

func TestTeeDatasetGetsNothingTwiceUnderAPositionFile(t *testing.T) {
	useMemoryDisk(t)
	for step := 1; ; step++ {
		dir := t.TempDir()
		d, log := catchingUp(dir, "."), filepath.Join(dir, "app.log")
		d.Output, d.Position, d.Tees = "", filepath.Join(dir, "at"), []job.Tee{{Program: ".", Output: d.Output}}
		fsys := &disktest.FS{FailAt: step, Dead: true}
		var printed strings.Builder
		for i, used := range []*disktest.FS{fsys, fsys, new(disktest.FS)} {
			if used != fsys {
				must(0, fsys.PowerCut(nil))
			}
			appendFile(log, counted(2*i, 2*i+2))
			_, _ = run(t.Context(), d, writing(on(job.Setup{}, used, 0), job.Standard, &printed))
		}
		if got := readBack(t, ".", d.Tees[0].Output); got != counted(0, 6) {
			t.Fatalf("step %d: the tee has\n%s", step, got)
		}
		for n := range 6 {
			if !strings.Contains(printed.String(), counted(n, n+1)) {
				t.Fatalf("step %d: the main output has\n%s", step, &printed)
			}
		}
		if !fsys.Failed() {
			return
		}
	}
}

func TestRunIsNotCalledDoneWhenAnOutputIsGone(t *testing.T) {
	for _, tee := range []string{"tee/", "tee.json"} {
		t.Chdir(t.TempDir())
		d := job.Definition{
			Program: ".", Inputs: []string{file(t, counted(0, 3))}, Output: "lake/", Replace: true, Resume: true,
			Tees: []job.Tee{{Program: ".", Output: tee}},
		}
		mustRun(t, d, job.Setup{})
		mustRun(t, d, job.Setup{})
		must(0, os.RemoveAll(tee))
		_, err := run(t.Context(), d, job.Setup{})
		_ = wantError[*fault.UsageError](t, err, tee+" is gone")
	}
}

// Each folder of testdata/followers holds a log of four records, of which a release has committed the
// first three: to a dataset, and to standard output under a position file.
func TestStoredPositionsContinue(t *testing.T) {
	samples := must(filepath.Abs("testdata/followers"))
	for _, sample := range must(os.ReadDir(samples)) {
		t.Chdir(t.TempDir())
		must(0, os.CopyFS(".", os.DirFS(filepath.Join(samples, sample.Name()))))
		d := catchingUp(".", ".")
		printing := d
		printing.Output, printing.Position = "", "position"
		var printed strings.Builder
		for range 2 {
			mustRun(t, d, job.Setup{})
			mustRun(t, printing, writing(job.Setup{}, job.Standard, &printed))
		}
		if got := readBack(t, ".", d.Output); got != counted(0, 4) || printed.String() != counted(3, 4) {
			t.Errorf("%s: the dataset has\n%sand the writer\n%s", sample.Name(), got, &printed)
		}
	}
}
