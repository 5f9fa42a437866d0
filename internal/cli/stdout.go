package cli

import (
	"context"
	"io"
	"os"
	"slices"
	"time"

	"github.com/weir-streams/weir/internal/flags"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/jq/value"
)

// standardOutput returns standard output as a run may write to it. If finishes, the run goes on to a
// normal end when ctx is cancelled.
func standardOutput(ctx context.Context, env *Env, display *Display, finishes bool) io.Writer {
	w := abandonable(ctx, env.Stdout, finishes)
	if isTerminal(env.Stdout) {
		return display.Share(w)
	}
	return w
}

// standardUses returns how many outputs of d go to standard output.
func standardUses(d *job.Definition) int {
	return len(slices.DeleteFunc(d.OutputNames(), func(name string) bool { return name != job.Standard }))
}

func mainIsStandard(d *job.Definition) bool { return d.OutputNames()[0] == job.Standard }

func checkStandardOutput(env *Env, d *job.Definition) error {
	binary := len(d.Recipients) > 0 || mainIsStandard(d) && d.Compress != "" && d.Compress != "none"
	switch {
	case standardUses(d) > 1:
		return flags.Usagef("only one output can go to standard output; name the others, the main one with -o")
	case d.WritesParquet(job.Standard) && isTerminal(env.Stdout):
		return flags.Usagef("Parquet is not for a terminal; use -o OUT or a pipe")
	case binary && standardUses(d) > 0 && isTerminal(env.Stdout):
		return flags.Usagef("compressed or encrypted output is not for a terminal; use -o OUT or a pipe")
	}
	return nil
}

// needsTerminal reports whether records may be typed or shown on the terminal. Those that enter
// a pipe usually come out on it, through a pager or a filter.
func needsTerminal(env *Env, d *job.Definition) bool {
	for _, name := range d.OutputNames() {
		if name == job.Standard && (isTerminal(env.Stdout) || isPipe(env.Stdout)) {
			return true
		}
		if name != job.Standard && name != os.DevNull && !isPublished(name) {
			return true
		}
	}
	readsStdin := len(d.Inputs) == 0 || slices.Contains(d.Inputs, job.Standard)
	return readsStdin && !d.NullInput && isTerminal(env.Stdin)
}

// palette follows jq: -M beats -C, which beats NO_COLOR, and a bad JQ_COLORS is only a warning.
func palette(env *Env, o *flags.Options) *value.Palette {
	byDefault := mainIsStandard(&o.Definition) && env.Getenv("NO_COLOR") == "" && env.understandsEscapes(env.Stdout)
	if o.Monochrome || !o.Color && !byDefault {
		return nil
	}
	palette, err := value.NewPalette(env.Getenv("JQ_COLORS"))
	if err != nil {
		env.Notef("JQ_COLORS is ignored: %v", err)
		palette, _ = value.NewPalette("") // the defaults are valid
	}
	return palette
}

// writeGrace is how long a cancelled run lets its reader take the write in progress, so that a
// live one is not left with half a record.
const writeGrace = 500 * time.Millisecond

// finishGrace is the same for each write of a run that goes on to its end.
const finishGrace = 5 * time.Second

// abandonable keeps a reader that has stalled from holding a cancelled run for ever. A write to
// an inherited pipe or terminal cannot be interrupted, so it is left to end with the process.
func abandonable(ctx context.Context, w io.Writer, finishes bool) io.Writer {
	if !isPipe(w) && !isTerminal(w) {
		return w
	}
	grace, abandoned := writeGrace, false
	if finishes {
		grace = finishGrace
	}
	return writerFunc(func(p []byte) (int, error) {
		if abandoned || ctx.Err() != nil && !finishes {
			return 0, context.Cause(ctx)
		}
		var n int
		done := make(chan error, 1)
		go func() {
			var err error
			n, err = w.Write(p)
			done <- err
		}()
		select {
		case err := <-done:
			return n, err
		case <-ctx.Done():
		}
		select {
		case err := <-done:
			if finishes {
				return n, err
			}
		case <-time.After(grace):
		}
		abandoned = true
		return 0, context.Cause(ctx)
	})
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func isPipe(stream io.Writer) bool {
	f, ok := stream.(*os.File)
	if !ok {
		return false
	}
	info, err := f.Stat()
	return err == nil && info.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0
}
