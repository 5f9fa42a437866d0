package cli

import (
	"bytes"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir-streams/weir/internal/flags"
	"github.com/weir-streams/weir/internal/progress"
)

// steady is a run of 10 GB at 100 MB/s, of which an earlier run did 2 GB.
func steady(elapsed time.Duration) progress.Snapshot {
	done := 2e9 + elapsed.Milliseconds()*1e5
	return progress.Snapshot{Bytes: done, Total: 10e9, ResumedAt: 2e9, Records: done / 100, Rejects: 12, Waiting: progress.WaitOutput}
}

func TestProgressCountsFiles(t *testing.T) {
	for _, c := range []struct {
		done, total int64
		want        string
	}{
		{1200, 0, "0 B  1,200 files  0 records  0 B/s  waiting for input"},
		{0, 5000, "0 B  0 of 5,000 files  0 records  0 B/s  waiting for input"},
		{1, 1, "0 B  0 records  0 B/s  waiting for input"},
	} {
		var m meter
		m.add(m.start, progress.Snapshot{Files: c.done, TotalFiles: c.total})
		if got := m.words(false); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestProgressLine(t *testing.T) {
	var m meter
	for d := time.Duration(0); d <= 20*time.Second; d += samplePeriod {
		m.add(m.start.Add(d), steady(d))
	}
	for width, want := range map[int]string{
		119: "█████████░░░░░░░░░░░░░░░ 40%  4.0 GB of 10 GB  40,000,000 records  12 rejected  100 MB/s  1:00 left  waiting for output",
		79:  "███░░░░░ 40%  4.0GB  40M records  12 rejected  100MB/s  1:00 left  wait: output",
		19:  "40%  4.0GB  40M rec",
	} {
		if got := m.line(width); got != want {
			t.Errorf("in %d columns:\n got %s\nwant %s", width, got, want)
		}
	}
	for width := 1; width < 200; width++ {
		if line := m.line(width); columns(line) > width {
			t.Errorf("%q overflows %d columns", line, width)
		}
	}
}

func TestDisplayOffATerminal(t *testing.T) {
	const (
		first  = "weir: 21%  2.1 GB of 10 GB  21,000,000 records  12 rejected  100 MB/s  1:19 left  waiting for output\n"
		second = "weir: 26%  2.6 GB of 10 GB  26,000,000 records  12 rejected  100 MB/s  1:14 left  waiting for output\n"
		totals = "weir: 27,000,000 records, 2.7 GB in 7s (100 MB/s), resumed at 2.0 GB\n"
	)
	for _, c := range []struct {
		name    string
		options flags.Options
		debug   string
		want    string
	}{
		{name: "by default"},
		{name: "forced", options: flags.Options{Progress: true}, want: first + second + totals},
		{name: "silenced", options: flags.Options{Progress: true, Quiet: true}},
		{name: "after half a line", options: flags.Options{Progress: true}, debug: "half", want: "half\n" + totals},
	} {
		synctest.Test(t, func(t *testing.T) {
			var stderr bytes.Buffer
			start := time.Now()
			d := NewDisplay(&Env{Stderr: &stderr, name: "weir"}, &c.options, false)
			d.Start(func() progress.Snapshot { return steady(time.Since(start)) })
			fmt.Fprint(d.Share(&stderr), c.debug)
			time.Sleep(7 * time.Second)
			d.Stop(true)
			if got := stderr.String(); got != c.want {
				t.Errorf("%s: got\n%swant\n%s", c.name, got, c.want)
			}
		})
	}
}
