package job_test

import (
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir-streams/weir/internal/disk/disktest"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/progress"
)

// start runs a job in the background.
func start(ctx context.Context, d job.Definition, s job.Setup) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := run(ctx, d, s)
		done <- err
	}()
	return done
}

// piped returns an input that waits for what is written to it. A run abandons a Read that is blocked,
// so the pipe is closed when the test ends.
func piped(t *testing.T) (job.Setup, *io.PipeWriter) {
	r, w := io.Pipe()
	t.Cleanup(func() { must(0, r.Close()) })
	return from(input.Request{Name: "pipe", Reader: r}), w
}

// endless returns an input that never ends, and counts the bytes taken from it.
func endless(line string, taken *atomic.Int64) job.Setup {
	lines := strings.Repeat(line, 1+1<<16/len(line))
	return from(input.Request{Name: "endless", Reader: readerFunc(func(p []byte) (int, error) {
		n := copy(p, lines[int(taken.Load())%len(line):])
		taken.Add(int64(n))
		return n, nil
	})})
}

func TestLoneRecordComesOutAtOnce(t *testing.T) {
	for _, c := range []struct{ flags, program, compress, each, opening, comma string }{
		{"", ".", "none", "", "", ""},
		{"", ".", "gzip", "", "", ""},
		{"-n", "inputs", "none", "", "", ""},
		{"-n", "inputs", "gzip", "", "", ""},
		{"", ".", "none", ".", "[", ","},
	} {
		// In a bubble, a record that is held back is a deadlock and not a hang.
		synctest.Test(t, func(t *testing.T) {
			pipe, feed := piped(t)
			output, w := io.Pipe()
			d := withFlags(c.flags, c.program)
			d.Compress, d.Each = c.compress, c.each
			ctx, cancel := context.WithCancel(t.Context())
			done := start(ctx, d, writing(pipe, job.Standard, w))

			must(io.WriteString(feed, c.opening+"{\"n\":\n1}"))
			var text io.Reader = output
			if c.compress == "gzip" {
				text = must(gzip.NewReader(output))
			}
			lines := bufio.NewReader(text)
			first := must(lines.ReadString('\n'))
			must(io.WriteString(feed, c.comma+"2\n"))
			if got := first + must(lines.ReadString('\n')); got != "{\"n\":1}\n2\n" {
				t.Errorf("%+v: got %q", c, got)
			}
			cancel()
			if !errors.Is(<-done, context.Canceled) {
				t.Errorf("%+v: the run outlived its context", c)
			}
		})
	}
}

func TestBadRecordEndsRunWhileInputIsIdle(t *testing.T) {
	for _, bad := range []string{"{\"a\":1\n{", "\"" + strings.Repeat("x", 20001), strings.Repeat("[", 10001)} {
		synctest.Test(t, func(t *testing.T) {
			pipe, feed := piped(t)
			done := start(t.Context(), job.Definition{Program: ".", MaxRecord: 20000}, writing(pipe, job.Standard, io.Discard))
			must(io.WriteString(feed, bad))
			_ = wantError[*fault.RecordError](t, <-done, "pipe:1: ")
		})
	}
}

func TestStalledOutputStallsReading(t *testing.T) {
	for _, c := range [][2]string{{"", "."}, {"-n", "inputs"}, {"", "range(1e15)"}, {"-n", "range(1e15)"}} {
		synctest.Test(t, func(t *testing.T) {
			var taken atomic.Int64
			var monitor progress.Monitor
			stalled, w := io.Pipe()
			d, s := withFlags(c[0], c[1]), endless("{\"sensor\":\"roof-7\"}\n", &taken)
			d.Workers, s.Monitor = 2, &monitor
			done := start(t.Context(), d, writing(s, job.Standard, w))
			synctest.Wait()
			if waiting := monitor.Snapshot().Waiting; taken.Load() > 32<<20 || waiting != progress.WaitOutput {
				t.Errorf("%q: read %d bytes ahead, and waits for %v", c, taken.Load(), waiting)
			}
			must(0, stalled.Close())
			if err := <-done; !errors.Is(err, io.ErrClosedPipe) {
				t.Errorf("%q: got %v", c, err)
			}
		})
	}
}

func TestLongRecordsDoNotQueueUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var taken atomic.Int64
		stalled, w := io.Pipe()
		s := endless("\""+strings.Repeat("x", 6<<20)+"\"\n", &taken)
		done := start(t.Context(), job.Definition{Program: "1", Workers: 2}, writing(s, job.Standard, w))
		synctest.Wait()
		if taken.Load() > 32<<20 {
			t.Errorf("read %d bytes ahead", taken.Load())
		}
		must(io.CopyN(io.Discard, stalled, 10))
		must(0, stalled.Close())
		<-done
	})
}

func TestPacedRunKeepsCheckpoints(t *testing.T) {
	t.Chdir(t.TempDir())
	d := job.Definition{
		Inputs: []string{file(t, strings.Repeat("{\"sensor\":\"roof-7\"}\n", 1000))}, Program: ".",
		Output: "out.gz", Resume: true, Rate: job.Rate{Records: 100},
	}
	synctest.Test(t, func(t *testing.T) {
		checkpoints := 0
		must(run(t.Context(), d, on(job.Setup{}, renameHook{new(disktest.FS), func() { checkpoints++ }}, time.Second)))
		if checkpoints < 8 {
			t.Errorf("%d checkpoints in ten seconds", checkpoints)
		}
	})
}

func TestRateIsEven(t *testing.T) {
	for _, rate := range []job.Rate{{Records: 500}, {Bytes: 5000}} {
		for _, c := range [][2]string{{"", "."}, {"-n", "inputs"}} {
			synctest.Test(t, func(t *testing.T) {
				began, written := time.Now(), 0
				d, s := withFlags(c[0], c[1]), from(text("in", strings.Repeat("123456789\n", 2000)))
				d.Rate = rate
				out := writerFunc(func(p []byte) (int, error) {
					written += len(p) / 10
					if due := int(time.Since(began).Seconds() * 500); written < due || written > due+21 {
						t.Errorf("%+v, %q: %d records after %v", rate, c, written, time.Since(began))
					}
					return len(p), nil
				})
				if _, err := run(t.Context(), d, writing(s, job.Standard, out)); err != nil || written != 2000 {
					t.Errorf("%+v, %q: %d records, %v", rate, c, written, err)
				}
			})
		}
	}
}

func TestProgress(t *testing.T) {
	plain, packed := readings(1, 500), gzipped(readings(2, 500))
	var monitor progress.Monitor
	d := job.Definition{Inputs: []string{file(t, plain), file(t, packed)}, Program: ".", Rejects: "bad"}
	out, _, err := capture(t, d, writing(job.Setup{Monitor: &monitor, BlockSize: 1000}, "bad", io.Discard))
	p := monitor.Snapshot()
	if size := int64(len(plain) + len(packed)); err != nil || p.Bytes != size || p.Total != size || p.Records != 1000 ||
		p.Rejects != int64(1000-strings.Count(out, "\n")) || p.Written <= int64(len(out)) {
		t.Errorf("got %+v, %v", p, err)
	}
}
