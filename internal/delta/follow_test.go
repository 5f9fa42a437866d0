package delta_test

import (
	"fmt"
	"os"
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

func TestAFollowerCompactsAsItGoes(t *testing.T) {
	t.Chdir(t.TempDir())
	const rows = 60
	write("log", "{\"n\":0}\n")
	log := must(os.OpenFile("log", os.O_WRONLY|os.O_APPEND, 0))
	defer log.Close() //nolint:errcheck // the rows are checked below
	stop, written := make(chan struct{}), int64(1)
	d := job.Definition{Program: ".", Inputs: []string{"log"}, Output: "t/", To: "delta", Follow: true, Every: time.Millisecond}
	must(runJob(t.Context(), d, job.Setup{Stop: stop, Warn: func(text string) { t.Error(text) }, Committed: func(r job.Result) (err error) {
		switch {
		case r.Records < written:
		case written < rows:
			_, err = fmt.Fprintf(log, "{\"n\":%d}\n", written)
			written++
		case written == rows:
			written++
			close(stop)
		}
		return err
	}}))
	summary := job.Definition{Program: fmt.Sprintf("[inputs | [.n, input_filename]] | [map(.[0]) == [range(%d)], (map(.[1]) | unique | length < 40)]", rows), NullInput: true, Inputs: []string{"t"}}
	if got, _, err := output(t, summary); got != "[true,true]" {
		t.Errorf("in order, and few files: %s, %v", got, err)
	}
}
