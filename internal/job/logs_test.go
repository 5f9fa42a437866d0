package job_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/disk/disktest"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/store"
)

// containerLog returns the lines of a container that writes stack traces to both streams in short parts,
// with a few lines of no runtime among them. Each stream ends with a trace that is only "E".
func containerLog(random *rand.Rand, traces int) (lines []string) {
	var parts [2][]string
	for lane, stream := range []string{"stdout", "stderr"} {
		for n := range traces {
			trace := fmt.Sprintf("E%d \"%s\"%s\n", n, stream, strings.Repeat("\n\tat é", random.IntN(3)))
			for line := range strings.Lines(trace) {
				for part := range slices.Chunk([]byte(line), 2+random.IntN(20)) {
					text, last := strings.CutSuffix(string(part), "\n")
					parts[lane] = append(parts[lane], fmt.Sprintf("%s %s %s\n", stream, map[bool]string{true: "F", false: "P"}[last], text))
				}
			}
		}
		parts[lane] = append(parts[lane], stream+" F E\n")
	}
	for len(parts[0])+len(parts[1]) > 0 {
		if lane := random.IntN(2); len(parts[lane]) > 0 {
			lines, parts[lane] = append(lines, fmt.Sprintf("2026-01-01T00:00:00.%06dZ %s", len(lines), parts[lane][0])), parts[lane][1:]
		}
		if random.IntN(40) == 0 {
			lines = append(lines, fmt.Sprintln("junk", len(lines)))
		}
	}
	return lines
}

// inPortions appends lines to dir/app.log a few at a time, rotates it now and then, and calls catchUp after each.
func inPortions(random *rand.Rand, dir string, lines []string, catchUp func(job.Setup)) {
	log := filepath.Join(dir, "app.log")
	for len(lines) > 0 {
		n := min(len(lines), 1+random.IntN(15))
		appendFile(log, strings.Join(lines[:n], ""))
		lines = lines[n:]
		if random.IntN(3) == 0 {
			must(0, os.Rename(log, fmt.Sprintf("%s.%d", log, len(lines)+1)))
			appendFile(log, "")
		}
		catchUp(job.Setup{BlockSize: 1 + random.IntN(400), Store: &store.Store{FS: new(disktest.FS)}})
	}
}

func TestJoinedRecordsComeOnceThroughRestartsAndRotations(t *testing.T) {
	for seed := range uint64(6) {
		random, dir := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
		lines := containerLog(random, 25)
		d := catchingUp(dir, `select(.log != "E") | [.stream, .log]`)
		d.From, d.Multiline, d.Output, d.Position, d.Rejects = "container", "^E", "", dir+"/at", "bad"
		var got, gotBad, want, wantBad strings.Builder
		inPortions(random, dir, lines, func(s job.Setup) {
			mustRun(t, d, writing(writing(s, job.Standard, &got), "bad", &gotBad))
			if position := must(os.ReadFile(d.Position)); strings.Contains(string(position), "std") {
				t.Fatalf("the position has text of the log: %s", position)
			}
		})
		// The plain run prints whole records, which the followed one never had to escape.
		plain := job.Definition{Program: `tojson | fromjson | ` + d.Program, From: d.From, Multiline: d.Multiline, Rejects: "bad"}
		mustRun(t, plain, writing(writing(job.Setup{Stdin: strings.NewReader(strings.Join(lines, ""))}, job.Standard, &want), "bad", &wantBad))
		if got.String() != want.String() || strings.Count(got.String(), "\n") != 50 || strings.Count(gotBad.String(), "junk") != strings.Count(wantBad.String(), "junk") {
			t.Fatalf("seed %d: got\n%s%swant\n%s%s", seed, &got, &gotBad, &want, &wantBad)
		}
	}
}

func TestAFollowerCommitsWhatComesBeforeABadRecord(t *testing.T) {
	for seed := range uint64(12) {
		random, dir := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
		d, text := catchingUp(dir, "."), strings.ReplaceAll(counted(0, 200), "0}\n", "0} ")
		if seed%2 == 0 {
			d.From, d.Multiline, d.Program = "container", "^E", `select(.log != "E")`
			text = strings.Join(slices.DeleteFunc(containerLog(random, 100), func(line string) bool { return line[0] == 'j' }), "")
		}
		appendFile(dir+"/app.log", text)
		all, _, _ := capture(t, job.Definition{Program: d.Program, From: d.From, Multiline: d.Multiline, Inputs: d.Inputs}, job.Setup{})
		want := slices.Collect(strings.Lines(all))
		for at := 1 + random.IntN(40); at < len(want); at += 1 + random.IntN(60) {
			failing := d
			failing.Program += " | if . == " + want[at] + " then error else . end"
			_, err := run(t.Context(), failing, job.Setup{BlockSize: 1 + random.IntN(900)})
			if got := readBack(t, ".", d.Output); !errors.As(err, new(*fault.RecordError)) || got != strings.Join(want[:at], "") {
				t.Fatalf("seed %d: %v at record %d, and the dataset has\n%s", seed, err, at, got)
			}
		}
		mustRun(t, d, job.Setup{})
		if got := readBack(t, ".", d.Output); got != all {
			t.Fatalf("seed %d: got\n%s", seed, got)
		}
	}
}

func TestATruncatedTableKeepsItsHeader(t *testing.T) {
	dir := t.TempDir()
	d, log := catchingUp(dir, "."), filepath.Join(dir, "app.log")
	d.From = "csv"
	appendFile(log, "n,x\n1,a\n")
	for i, texts := range [][]string{{}, {"2,b\n", "3,c\n"}, {"n,x\n4,d\n"}, {"n,y\n5,e\n"}, {"6,f\n"}} {
		for j, text := range texts {
			appendFile(fmt.Sprintf("%s.%d", log, 100-10*i-j), string(must(os.ReadFile(log))))
			must(0, os.WriteFile(log, []byte(text), 0o666))
		}
		mustRun(t, d, job.Setup{})
	}
	if got := readBack(t, `"\(.n)\(.x)\(.y)"`, d.Output); strings.Join(strings.Fields(got), "") != `"1anull""2bnull""3cnull""4dnull""5nulle""6nullf"` {
		t.Errorf("got %s", got)
	}
}

func TestADamagedFileIsOneReject(t *testing.T) {
	dir := t.TempDir()
	d := catchingUp(dir, ".")
	appendFile(dir+"/app.log.2", counted(0, 2))
	appendFile(dir+"/app.log.1.gz", "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff")
	appendFile(dir+"/app.log", counted(2, 4))
	for range 2 {
		if _, err := run(t.Context(), d, job.Setup{}); !errors.As(err, new(*fault.InputError)) {
			t.Fatalf("without rejects: %v", err)
		}
	}
	d.Rejects = dir + "/bad/"
	mustRun(t, d, job.Setup{})
	mustRun(t, d, job.Setup{})
	if got := readBack(t, ".", d.Output) + readBack(t, ".file[-12:]", d.Rejects); got != counted(0, 4)+"\"app.log.1.gz\"\n" {
		t.Errorf("got %s", got)
	}
}

func TestATableWithABadHeaderIsOneReject(t *testing.T) {
	dir := t.TempDir()
	d := catchingUp(dir, ".n")
	d.Inputs, d.Rejects = []string{dir + "/*.csv"}, dir+"/bad/"
	appendFile(dir+"/a.csv", "n,\xff\n"+strings.Repeat("1,2\n", 100))
	appendFile(dir+"/b.csv", "n,x\n3,4\n")
	mustRun(t, d, job.Setup{BlockSize: 64})
	if got := readBack(t, ".", d.Output) + readBack(t, ".line", d.Rejects); got != "3\n1\n" {
		t.Errorf("got %s", got)
	}
}

func TestJoinedRecordsResumeAtEachStep(t *testing.T) {
	dir := t.TempDir()
	appendFile(dir+"/in", strings.Join(containerLog(rand.New(rand.NewPCG(1, 0)), 6), ""))
	d := job.Definition{Program: "[.log, input_line_number]", From: "container", Multiline: "^E", Inputs: []string{dir + "/in"}, Rejects: dir + "/bad"}
	want, _, _ := capture(t, d, job.Setup{})
	d.Output, d.Resume = dir+"/out", true
	resumed := 0
	for step := 1; ; step += 3 {
		fsys := &disktest.FS{FailAt: step, Dead: true}
		_, _ = run(t.Context(), d, job.Setup{BlockSize: 100, CheckpointEvery: 1, Store: &store.Store{FS: fsys}})
		if mustRun(t, d, job.Setup{Store: &store.Store{FS: new(disktest.FS)}}).ResumedAt > 0 {
			resumed++
		}
		if got := string(must(os.ReadFile(d.Output))); got != want {
			t.Fatalf("step %d: got\n%swant\n%s", step, got, want)
		} else if !fsys.Failed() {
			break
		}
	}
	if resumed < 3 {
		t.Errorf("only %d runs resumed", resumed)
	}
}
