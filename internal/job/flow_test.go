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

	"github.com/weir-streams/weir/internal/job"
)

// start runs spec in the background.
func start(ctx context.Context, spec job.Spec) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := job.Run(ctx, spec)
		done <- err
	}()
	return done
}

func piped() (job.Input, *io.PipeWriter) {
	r, w := io.Pipe()
	return job.Input{Name: "pipe", Reader: r, Interrupt: func() { _ = r.Close() }}, w
}

// endless returns an input that never ends, and counts the bytes taken from it.
func endless(line string, taken *atomic.Int64) job.Input {
	lines := strings.Repeat(line, 1+1<<16/len(line))
	return job.Input{Name: "endless", Interrupt: func() {}, Reader: readerFunc(func(p []byte) (int, error) {
		n := copy(p, lines[int(taken.Load())%len(line):])
		taken.Add(int64(n))
		return n, nil
	})}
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
			input, feed := piped()
			output, w := io.Pipe()
			spec := withFlags(c.flags, c.program)
			spec.Inputs, spec.Output, spec.Read.Each = []job.Input{input}, job.Output{Writer: w, Compress: c.compress}, c.each
			ctx, cancel := context.WithCancel(t.Context())
			done := start(ctx, spec)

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
			input, feed := piped()
			done := start(t.Context(), job.Spec{
				Inputs: []job.Input{input}, Read: job.ReadOptions{MaxRecord: 20000},
				Program: compile("."), Output: job.Output{Writer: io.Discard},
			})
			must(io.WriteString(feed, bad))
			_ = wantError[*job.RecordError](t, <-done, "pipe:1: ")
		})
	}
}

func TestStalledOutputStallsReading(t *testing.T) {
	for _, c := range [][2]string{{"", "."}, {"-n", "inputs"}, {"", "range(1e15)"}, {"-n", "range(1e15)"}} {
		synctest.Test(t, func(t *testing.T) {
			var taken atomic.Int64
			var monitor job.Monitor
			stalled, w := io.Pipe()
			spec := withFlags(c[0], c[1])
			spec.Inputs, spec.Workers, spec.Monitor = []job.Input{endless("{\"sensor\":\"roof-7\"}\n", &taken)}, 2, &monitor
			spec.Output.Writer = w
			done := start(t.Context(), spec)
			synctest.Wait()
			if waiting := monitor.Progress().Waiting; taken.Load() > 32<<20 || waiting != job.WaitOutput {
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
		input := endless("\""+strings.Repeat("x", 6<<20)+"\"\n", &taken)
		done := start(t.Context(), job.Spec{Inputs: []job.Input{input}, Program: compile("1"), Output: job.Output{Writer: w}, Workers: 2})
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
	spec := job.Spec{
		Inputs: []job.Input{file(t, strings.Repeat("{\"sensor\":\"roof-7\"}\n", 1000))}, Program: compile("."),
		Output: job.Output{Name: "out.gz"}, Resume: true, Rate: job.Rate{Records: 100},
	}
	synctest.Test(t, func(t *testing.T) {
		checkpoints := 0
		must(job.RunOn(t.Context(), spec, &renameHook{after: func() { checkpoints++ }}, time.Second))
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
				spec := withFlags(c[0], c[1])
				spec.Inputs, spec.Rate = []job.Input{text("in", strings.Repeat("123456789\n", 2000))}, rate
				spec.Output.Writer = writerFunc(func(p []byte) (int, error) {
					written += len(p) / 10
					if due := int(time.Since(began).Seconds() * 500); written < due || written > due+21 {
						t.Errorf("%+v, %q: %d records after %v", rate, c, written, time.Since(began))
					}
					return len(p), nil
				})
				if _, err := job.Run(t.Context(), spec); err != nil || written != 2000 {
					t.Errorf("%+v, %q: %d records, %v", rate, c, written, err)
				}
			})
		}
	}
}

func TestProgress(t *testing.T) {
	plain, packed := readings(1, 500), gzipped(readings(2, 500))
	var monitor job.Monitor
	out, _, err := capture(t, job.Spec{
		Inputs: []job.Input{file(t, plain), file(t, packed)}, Program: compile("."),
		Rejects: rejectsTo(io.Discard), Monitor: &monitor, BlockSize: 1000,
	})
	p := monitor.Progress()
	if size := int64(len(plain) + len(packed)); err != nil || p.Bytes != size || p.Total != size || p.Records != 1000 ||
		p.Rejects != int64(1000-strings.Count(out, "\n")) || p.Written <= int64(len(out)) {
		t.Errorf("got %+v, %v", p, err)
	}
}

func TestRecordsCostNoAllocation(t *testing.T) {
	const records = 100_000
	for _, c := range [][2]string{{"", "select(.n > 0)"}, {"-n", "inputs | empty"}, {"-R -r", "."}} {
		spec := withFlags(c[0], c[1])
		spec.Inputs, spec.Output.Writer = []job.Input{file(t, strings.Repeat("{\"n\":1}\n", records))}, io.Discard
		if n := testing.AllocsPerRun(1, func() { must(job.Run(t.Context(), spec)) }); n > records/50 {
			t.Errorf("%q: %v allocations for %d records", c, n, records)
		}
	}
}

func BenchmarkRun(b *testing.B) {
	content := strings.Repeat(`{"ts":1712345678,"level":"info","status":200,"req":{"path":"/orders/17"},"ms":12.5}`+"\n", 400_000)
	input := file(b, content)
	for name, c := range map[string][2]string{"empty": {"", "empty"}, "copy": {"", "."}, "inputs": {"-n", "inputs | empty"}} {
		b.Run(name, func(b *testing.B) {
			spec := withFlags(c[0], c[1])
			spec.Inputs, spec.Output.Writer = []job.Input{input}, io.Discard
			b.SetBytes(int64(len(content)))
			for b.Loop() {
				must(job.Run(b.Context(), spec))
			}
		})
	}
}
