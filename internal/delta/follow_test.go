package delta_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir-streams/weir/internal/job"
)

func TestEachNewRowOfATableIsReadOnce(t *testing.T) {
	for name, d := range map[string]job.Definition{
		"following": {Follow: true, UntilIdle: time.Millisecond, Every: time.Nanosecond},
		"from cron": {Append: true, Resume: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			d.Program, d.Inputs, d.Output = ".", []string{"t"}, "copy/"
			do(t, appending("{n: 1}"))
			do(t, appending("{n: 2}"))
			do(t, d)
			do(t, appending("{n: 3}"))
			must(0, job.Compact(t.Context(), job.Definition{Output: "t/"}, job.Setup{}))
			do(t, appending("{n: 4}"))
			do(t, d)
			do(t, d)
			wantRows(t, ".n", "copy", "1 2 3 4")

			do(t, job.Definition{Program: "empty", NullInput: true, Output: "t/", ReplaceWhere: ".n == 1"})
			_, err := runJob(t.Context(), d, job.Setup{})
			wantFailure(t, err, "version 5 of the Delta table has removed")

			must(0, os.RemoveAll("t"))
			do(t, appending("{n: 1}"))
			_, err = runJob(t.Context(), d, job.Setup{})
			wantFailure(t, err, "another table")
			wantRows(t, ".n", "copy", "1 2 3 4")
		})
	}
}

func following(inputs ...string) job.Definition {
	return job.Definition{Program: ".", Inputs: inputs, Output: "t/", To: "delta", Append: true, Follow: true, UntilIdle: time.Millisecond}
}

func appendTo(name, text string) {
	write(name, string(must(os.ReadFile(name)))+text)
}

func TestEachFollowerOfATableHasItsPosition(t *testing.T) {
	t.Chdir(t.TempDir())
	write("a/log", "{\"n\":1}\n")
	write("b/log", "{\"n\":1}\n")
	do(t, following("a/log"))
	do(t, following("b/log"))
	appendTo("a/log", "{\"n\":2}\n")
	do(t, following("a/log"))
	wantRows(t, ".n", "t", "1 1 2")

	// The same job under other names, and then under the first again.
	write("a/more", "{\"n\":3}\n")
	do(t, following("a/*"))
	must(0, os.Rename("a", "moved"))
	appendTo("moved/log", "{\"n\":4}\n")
	do(t, following("moved/log", "moved/more"))
	must(0, os.Rename("moved", "a"))
	do(t, following("a/*"))
	do(t, following("b/log"))
	wantRows(t, ".n", "t", "1 1 2 3 4")

	copying := job.Definition{Program: ".", Inputs: []string{"t"}, Output: "copy/", To: "delta", Append: true, Resume: true}
	do(t, copying)
	must(0, os.Rename("t", "renamed"))
	copying.Inputs[0] = "renamed"
	do(t, copying)
	wantRows(t, ".n", "copy", "1 1 2 3 4")
}

func TestLogsThatShareTheirPastAreNotOneJob(t *testing.T) {
	t.Chdir(t.TempDir())
	past := strings.Repeat("{\"n\":0}\n", 1000)
	for host := 1; host <= 2; host++ {
		must(0, os.RemoveAll("logs"))
		write("logs/old.log", past)
		must(0, os.Chtimes("logs/old.log", time.Time{}, time.Unix(1, 0)))
		write("logs/app.log", fmt.Sprintf("{\"n\":%d}\n", host))
		do(t, following("logs/"+strings.Repeat("?", host)+"*")) // another name for the inputs stands in for one of the host
	}
	if positions := must(filepath.Glob("t/_weir/note-*")); len(positions) != 2 {
		t.Errorf("the positions are %q", positions)
	}
}

func TestAColumnThatIsWidenedStopsNoFollower(t *testing.T) {
	t.Chdir(t.TempDir())
	d := job.Definition{Program: "[.n, .late]", Inputs: []string{"t"}, Output: "copy/", Append: true, Resume: true}
	do(t, appending("{n: 1, late: null}"))
	do(t, d)
	do(t, appending("{n: 2, late: null}"))
	do(t, appending("{n: 2.5, late: {a: 1}}"))
	do(t, d)
	wantRows(t, ".", "copy", `[1,null] [2,null] [2.5,{"a":1}]`)
}

// feed runs a follower of the file "log", and adds a line to that after each commit. It returns the warnings.
func feed(t *testing.T, d job.Definition, s job.Setup, lines int, line func(n int) string) (warnings []string) {
	t.Helper()
	write("log", line(0)+"\n")
	log := must(os.OpenFile("log", os.O_WRONLY|os.O_APPEND, 0))
	defer log.Close() //nolint:errcheck // the caller checks the rows
	var mu sync.Mutex
	stop, written := make(chan struct{}), 1
	d.Program, d.Inputs, d.Output, d.To, d.Follow, d.Every = ".", []string{"log"}, "t/", "delta", true, time.Millisecond
	s.Stop = stop
	s.Warn = func(text string) {
		mu.Lock()
		defer mu.Unlock()
		warnings = append(warnings, text)
	}
	s.Committed = func(r job.Result) (err error) {
		switch {
		case r.Records < int64(written):
			return nil
		case written < lines:
			_, err = fmt.Fprintln(log, line(written))
		case written == lines:
			close(stop)
		}
		written++
		return err
	}
	must(runJob(t.Context(), d, s))
	return warnings
}

func TestAFollowerCompactsAsItGoes(t *testing.T) {
	t.Chdir(t.TempDir())
	warnings := feed(t, job.Definition{}, job.Setup{}, 60, func(n int) string { return fmt.Sprintf(`{"n":%d}`, n) })
	const summary = "[inputs | [.n, input_filename]] | [map(.[0]) == [range(60)], (map(.[1]) | unique | length < 40)]"
	if got, _, err := output(t, job.Definition{Program: summary, NullInput: true, Inputs: []string{"t"}}); got != "[true,true]" || warnings != nil {
		t.Errorf("in order, and few files: %s, %v, %q", got, err, warnings)
	}
}

func TestUpsertsNeverMeetTheirOwnCompactions(t *testing.T) {
	t.Chdir(t.TempDir())
	warnings := feed(t, job.Definition{Upsert: ".k"}, job.Setup{}, 24, func(n int) string { return fmt.Sprintf(`{"k":%d,"n":%d}`, n%5, n) })
	if got, _, err := output(t, job.Definition{Program: "map(.n) | sort", Slurp: true, Inputs: []string{"t"}}); got != "[19,20,21,22,23]" || warnings != nil {
		t.Errorf("got %s, %v, %q", got, err, warnings)
	}
}

func TestAFollowerThatIsOvertakenTriesAgain(t *testing.T) {
	t.Chdir(t.TempDir())
	do(t, appending("{n: 1}"))
	rival := sync.OnceFunc(func() { do(t, appending("{n: 0.5}")) })
	s := job.Setup{BeforeCommit: func(job.Result) error {
		rival()
		return nil
	}}
	if warnings := feed(t, job.Definition{Append: true}, s, 1, func(int) string { return `{"n":2}` }); len(warnings) != 1 {
		t.Errorf("the warnings are %q", warnings)
	}
	wantRows(t, ".n", "t", "1 0.5 2")
}
