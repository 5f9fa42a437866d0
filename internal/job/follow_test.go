package job_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir-streams/weir/internal/disk/disktest"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/testenv"
)

var commits = flag.Int("commits", 100, "how many commits TestFollowerStaysTheSame makes")

// catchingUp returns a job that reads what is new in dir/app.log and its rotations into dir/out/.
func catchingUp(dir, program string) job.Definition {
	return job.Definition{
		Program: program, Inputs: []string{filepath.Join(dir, "app.log*")}, Output: filepath.Join(dir, "out") + "/",
		Follow: true, UntilIdle: time.Nanosecond,
	}
}

func appendFile(name, content string) {
	file := must(os.OpenFile(name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666))
	must(file.WriteString(content))
	must(0, file.Close())
}

func counted(from, to int) string {
	var text []byte
	for n := from; n < to; n++ {
		text = fmt.Appendf(text, "{\"n\":%d}\n", n)
	}
	return string(text)
}

func readBack(t *testing.T, program, name string) string {
	t.Helper()
	got, _, err := capture(t, job.Definition{Program: program, Inputs: []string{name}}, job.Setup{})
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func mustRun(t *testing.T, d job.Definition, s job.Setup) job.Result {
	t.Helper()
	result, err := run(t.Context(), d, s)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// TestFollowedEqualsPlain appends a text in random portions, and catches up after each.
func TestFollowedEqualsPlain(t *testing.T) {
	var table, indented strings.Builder
	table.WriteString("\ufeffid;note\r\n")
	for i := range 300 {
		fmt.Fprintf(&table, "%d;%s\r\n", i, []string{"plain", "\"two\r\nlines\"", `"a ""quote"""`, "1;2"}[i%4])
		fmt.Fprintf(&indented, "{\n  \"id\": %d,\n  \"list\": [\n    \"]\"\n  ]\n} %d\n", i, i)
	}
	for name, c := range map[string]struct {
		text string
		d    job.Definition
	}{
		"torn lines": {readings(1, 400), job.Definition{Program: convert, Rejects: "bad"}},
		"too long":   {readings(2, 50) + strings.Repeat("9", 5000) + "\n" + readings(3, 50), job.Definition{Program: ".id", Rejects: "bad", MaxRecord: 100}},
		"indented":   {indented.String(), job.Definition{Program: "[., input_line_number]"}},
		"lines":      {indented.String(), job.Definition{Program: "[., input_line_number]", RawInput: true}},
		"table":      {table.String(), job.Definition{Program: ".", From: "csv", Rejects: "bad"}},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(4) {
				random, dir := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
				plain := c.d
				plain.Inputs = []string{filepath.Join(dir, "in")}
				d := plain
				d.Follow, d.UntilIdle, d.Position = true, time.Nanosecond, filepath.Join(dir, "at")
				var got, gotBad, want, wantBad strings.Builder
				for rest := c.text; rest != ""; {
					n := min(len(rest), 1+random.IntN([]int{12, len(c.text) / 2}[random.IntN(2)]))
					appendFile(d.Inputs[0], rest[:n])
					rest = rest[n:]
					setup := job.Setup{BlockSize: 1 + random.IntN(600), Store: &store.Store{FS: new(disktest.FS)}}
					mustRun(t, d, writing(writing(setup, job.Standard, &got), "bad", &gotBad))
				}
				mustRun(t, plain, writing(writing(job.Setup{}, job.Standard, &want), "bad", &wantBad))
				if got.String() != want.String() || gotBad.String() != wantBad.String() {
					t.Fatalf("seed %d: got\n%.400s\n%.400s\nwant\n%.400s\n%.400s", seed, &got, &gotBad, &want, &wantBad)
				}
			}
		})
	}
}

// threeDatasets returns a job with a tee and rejects that has committed once and has more to read, and a
// check that all of it is there once.
func threeDatasets(t *testing.T) (_ job.Definition, check func(when string)) {
	dir := t.TempDir()
	d, log := catchingUp(dir, "."), filepath.Join(dir, "app.log")
	d.Tees, d.Rejects = []job.Tee{{Program: "{n}", Output: dir + "/tee.csv/"}}, dir+"/bad/"
	appendFile(log, counted(0, 3)+"x\n")
	mustRun(t, d, job.Setup{Store: &store.Store{FS: new(disktest.FS)}})
	appendFile(log, counted(3, 5)+"y\n")
	must(0, os.Rename(log, log+".1"))
	appendFile(log, counted(5, 8))
	return d, func(when string) {
		t.Helper()
		got := readBack(t, ".", d.Output) + readBack(t, ".", d.Tees[0].Output) + readBack(t, "[.line, .record]", d.Rejects)
		if want := counted(0, 8) + counted(0, 8) + "[4,\"x\"]\n[7,\"y\"]\n"; got != want {
			t.Fatalf("%s: got\n%swant\n%s", when, got, want)
		}
	}
}

func TestFollowerSurvivesAPowerCutAtEachStep(t *testing.T) {
	stopped := make(chan struct{})
	for step := 1; ; step++ {
		d, check := threeDatasets(t)
		fsys := &disktest.FS{FailAt: step, Dead: true}
		stop := sync.OnceFunc(func() { close(stopped) })
		_, _ = run(t.Context(), d, job.Setup{Store: &store.Store{FS: fsys}, Stop: stopped, Warn: func(string) { stop() }})
		if !fsys.Failed() {
			check("with no failure")
			return
		}
		stopped = make(chan struct{})
		must(0, fsys.PowerCut(rand.New(rand.NewPCG(uint64(step), 0))))
		mustRun(t, d, job.Setup{Store: &store.Store{FS: new(disktest.FS)}})
		check(fsys.Steps()[step-1])
	}
}

func TestFollowerTriesAgainAfterEachStep(t *testing.T) {
	retries := 0
	for step := 1; ; step++ {
		d, check := threeDatasets(t)
		fsys, stop, retried := &disktest.FS{FailAt: step}, make(chan struct{}), false
		result, err := run(t.Context(), d, job.Setup{Store: &store.Store{FS: fsys}, Stop: stop, Warn: func(text string) {
			if strings.Contains(text, "trying again") {
				retried = true
				close(stop) // which cuts the pause short
			}
		}})
		switch {
		case !fsys.Failed() && retries < 10:
			t.Fatalf("only %d failures were tried again", retries)
		case !fsys.Failed():
			return
		case retried && err != nil, err != nil && !errors.As(err, new(*fault.OutputError)):
			t.Fatalf("%s: %v", fsys.Steps()[step-1], err)
		case retried:
			retries++
		}
		rest := mustRun(t, d, job.Setup{Store: &store.Store{FS: new(disktest.FS)}}) // if it failed to open, or was slow
		check(fsys.Steps()[step-1])
		if result.Records+rest.Records != 6 || result.Output.Records+rest.Output.Records != 5 {
			t.Fatalf("%s: counted %+v and then %+v", fsys.Steps()[step-1], result, rest)
		}
	}
}

func TestFollowerKeepsColumnsAndLetsPartitionsGo(t *testing.T) {
	dir := t.TempDir()
	d, log := catchingUp(dir, "."), filepath.Join(dir, "app.log")
	d.To, d.PartitionBy, d.UntilIdle, d.Every = "csv", "{day}", 0, time.Millisecond
	appendFile(log, `{"day":1,"a":1}`+"\n")
	stop := make(chan struct{})
	steps := []func(){
		func() { appendFile(log, `{"b":2,"day":2}`+"\n") },
		func() {
			must(0, os.RemoveAll(d.Output+"day=1"))
			appendFile(log, `{"c":3,"day":2}`+"\n")
		},
		func() { close(stop) },
	}
	done := int64(0)
	mustRun(t, d, job.Setup{Stop: stop, Committed: func(r job.Result) error {
		if r.Records > done {
			steps[done]()
			done++
		}
		return nil
	}})
	if got, want := readBack(t, ".", d.Output), `{"day":2,"a":null,"b":2}`+"\n"+`{"day":2,"a":null,"b":null,"c":3}`+"\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestHaltCommitsNoPartOfAPeriod(t *testing.T) {
	dir := t.TempDir()
	appendFile(filepath.Join(dir, "app.log"), counted(0, 5))
	_, err := run(t.Context(), catchingUp(dir, "if .n == 2 then halt end"), job.Setup{})
	_ = wantError[*fault.UsageError](t, err, "halted within a period")
	d := catchingUp(dir, ".")
	mustRun(t, d, job.Setup{})
	if got := readBack(t, ".", d.Output); got != counted(0, 5) {
		t.Errorf("got\n%s", got)
	}
}

func TestOtherInputsDoNotTakeOverAPosition(t *testing.T) {
	dir := t.TempDir()
	appendFile(filepath.Join(dir, "app.log"), counted(0, 3))
	appendFile(filepath.Join(dir, "db.log"), counted(3, 5))
	app := catchingUp(dir, ".")
	db, both := app, app
	db.Inputs, both.Inputs = []string{filepath.Join(dir, "db.log")}, []string{filepath.Join(dir, "*.log")}
	mustRun(t, app, job.Setup{})
	_, err := run(t.Context(), db, job.Setup{})
	_ = wantError[*fault.UsageError](t, err, "follows other files")
	mustRun(t, both, job.Setup{})
	var warnings string
	mustRun(t, db, job.Setup{Warn: func(text string) { warnings += text }})
	if got := readBack(t, ".", app.Output); got != counted(0, 5) || !strings.Contains(warnings, "app.log is no longer among the inputs") {
		t.Errorf("got\n%swith the warnings %q", got, warnings)
	}
}

func TestPositionOutlastsAFolderThatIsAway(t *testing.T) {
	dir := t.TempDir()
	logs, d := filepath.Join(dir, "logs"), catchingUp(dir, ".")
	d.Inputs = []string{logs + "/"}
	must(0, os.Mkdir(logs, 0o777))
	appendFile(filepath.Join(logs, "app.log"), counted(0, 3))
	mustRun(t, d, job.Setup{})
	must(0, os.Rename(logs, logs+".away"))
	_, err := run(t.Context(), d, job.Setup{})
	_ = wantError[*fault.InputError](t, err, "logs")
	must(0, os.Rename(logs+".away", logs))
	mustRun(t, d, job.Setup{})
	if got := readBack(t, ".", d.Output); got != counted(0, 3) {
		t.Errorf("got\n%s", got)
	}
}

func TestDatasetIsFollowedUntilItIsRewritten(t *testing.T) {
	dir := t.TempDir()
	lake, d := filepath.Join(dir, "lake")+"/", catchingUp(dir, ".")
	d.Inputs = []string{lake}
	for _, program := range []string{"{n: (0, 1)}", "{n: (2, 3)}"} {
		mustRun(t, job.Definition{Program: program, NullInput: true, Output: lake, Append: true}, job.Setup{})
		mustRun(t, d, job.Setup{})
	}
	mustRun(t, job.Definition{Program: ".", Inputs: d.Inputs, Output: lake, Replace: true}, job.Setup{})
	_, err := run(t.Context(), d, job.Setup{})
	_ = wantError[*fault.InputError](t, err, "have been replaced")
	if got := readBack(t, ".", d.Output); got != counted(0, 4) {
		t.Errorf("got\n%s", got)
	}
}

func TestTeeIsNotContinuedWithoutAPosition(t *testing.T) {
	dir := t.TempDir()
	appendFile(filepath.Join(dir, "app.log"), counted(0, 3))
	d := catchingUp(dir, "empty")
	d.Output, d.Tees = "", []job.Tee{{Program: ".", Output: d.Output}}
	if _, _, err := capture(t, d, job.Setup{}); err != nil {
		t.Fatal(err)
	}
	_, _, err := capture(t, d, job.Setup{})
	if got := readBack(t, ".", d.Tees[0].Output); err == nil || got != counted(0, 3) {
		t.Errorf("got %v and\n%s", err, got)
	}
}

// TestLogrotate rotates a log under a follower, and again while that is down.
func TestLogrotate(t *testing.T) {
	logrotate := testenv.Program(t, "logrotate")
	for _, options := range []string{
		"create", "create compress", "create compress delaycompress",
		"copytruncate", "copytruncate compress", "copytruncate compress delaycompress",
	} {
		t.Run(options, func(t *testing.T) {
			dir := t.TempDir()
			d, log, written := catchingUp(dir, "."), filepath.Join(dir, "app.log"), 0
			config := writeFile(t, filepath.Join(dir, "config"), fmt.Sprintf("%q {\nrotate 20\n%s\n}\n", log, strings.ReplaceAll(options, " ", "\n")))
			write := func() {
				appendFile(log, counted(written, written+700))
				written += 700
			}
			rotate := func() {
				write()
				if out, err := exec.Command(logrotate, "--force", "--state", filepath.Join(dir, "state"), config).CombinedOutput(); err != nil {
					t.Errorf("logrotate: %v\n%s", err, out)
				}
				write()
			}
			warn := func(text string) { t.Errorf("it said: %s", text) }

			live, stop := d, make(chan struct{})
			live.UntilIdle, live.Every = 0, time.Millisecond
			var rotator sync.WaitGroup
			start := sync.OnceFunc(func() {
				rotator.Go(func() {
					defer close(stop)
					for range 4 {
						rotate()
					}
				})
			})
			write()
			_, err := run(t.Context(), live, job.Setup{Stop: stop, Committed: func(job.Result) error { start(); return nil }})
			rotator.Wait()
			must(0, err)
			for rotations := range 4 {
				for range rotations {
					rotate()
				}
				mustRun(t, d, job.Setup{Warn: warn})
			}
			if got := readBack(t, ".", d.Output); got != counted(0, written) {
				t.Errorf("got %d records, want %d in order", strings.Count(got, "\n"), written)
			}
		})
	}
}

// TestFollowerStaysTheSame compares the first commits of a run with its last, through rotations.
func TestFollowerStaysTheSame(t *testing.T) {
	const sampled = 20
	dir := t.TempDir()
	d, log := catchingUp(dir, "."), filepath.Join(dir, "app.log")
	d.UntilIdle, d.Every = 0, time.Nanosecond
	type sample struct {
		heap, manifest, goroutines int64
		commit                     time.Duration // the quickest
	}
	var early, late sample
	stop, written, wrote := make(chan struct{}), 1, time.Now()
	appendFile(log, counted(0, 1))
	mustRun(t, d, job.Setup{Stop: stop, Committed: func(r job.Result) error {
		if r.Records != int64(written) || stop == nil {
			return nil
		}
		s := &early
		if written > *commits-sampled {
			s = &late
		}
		if written <= sampled || s == &late {
			took := time.Since(wrote)
			var memory runtime.MemStats
			runtime.GC()
			runtime.GC() // for what pools have held
			runtime.ReadMemStats(&memory)
			if s.commit == 0 || took < s.commit {
				s.commit = took
			}
			s.heap, s.goroutines = int64(memory.HeapAlloc), int64(runtime.NumGoroutine())
			s.manifest = must(os.Stat(d.Output + "_manifest.json")).Size()
		}
		if written == *commits {
			close(stop)
			stop = nil
			return nil
		}
		if written%10 == 0 {
			must(0, os.Rename(log, log+".1"))
		}
		appendFile(log, counted(written, written+1))
		written, wrote = written+1, time.Now()
		return nil
	}})
	t.Logf("after %d commits: %+v; after %d: %+v", sampled, early, *commits, late)
	if late.heap > early.heap+1<<20 || late.goroutines > early.goroutines+2 || late.manifest > 64<<10 {
		t.Errorf("it has grown from %+v to %+v", early, late)
	}
	if got := readBack(t, ".", d.Output); got != counted(0, written) {
		t.Errorf("got %d records, want %d in order", strings.Count(got, "\n"), written)
	}
}

func TestRecordsAreNotJoinedAcrossFilesThatOnlyLookRotated(t *testing.T) {
	dir := t.TempDir()
	appendFile(dir+"/worker-100001.log", "E1\n a\n")
	appendFile(dir+"/worker-100002.log", " b\nE2\n")
	d := catchingUp(dir, "[input_filename[-5:], .]")
	d.Inputs, d.Output, d.RawInput, d.Multiline = []string{dir + "/worker-*"}, "", true, "^E"
	got, _, err := capture(t, d, job.Setup{})
	if want := `["2.log"," b"]` + "\n" + `["1.log","E1\n a"]` + "\n" + `["2.log","E2"]` + "\n"; got != want || err != nil {
		t.Errorf("got\n%s%v", got, err)
	}
}
