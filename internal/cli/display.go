package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/weir-streams/weir/internal/flags"
	"github.com/weir-streams/weir/internal/progress"
)

const (
	samplePeriod = 20 * time.Millisecond
	showAfter    = time.Second
	redrawPeriod = 200 * time.Millisecond
	logPeriod    = 5 * time.Second // between lines where one cannot be redrawn
	eraseLine    = "\r\x1b[K"
)

// A Display follows a run and shows its progress on standard error.
type Display struct {
	env      *Env
	look     func() progress.Snapshot
	watched  bool // the meter is fed
	visible  bool
	redraw   bool // one line in place, rather than a line now and then
	forced   bool
	meter    meter
	sampling sync.Mutex // guards changes to the meter, and looks at it from outside
	stop     chan struct{}
	watcher  sync.WaitGroup

	screen  sync.Mutex // guards the screen and what follows
	shown   bool       // at some time
	drawn   bool       // the line is on the screen now
	midLine bool       // other text has left a line unfinished
}

// NewDisplay returns a display that is visible if the flags and the terminal call for it. busy says
// that the terminal may be needed for records.
func NewDisplay(env *Env, o *flags.Options, busy bool) *Display {
	d := &Display{env: env, forced: o.Progress, stop: make(chan struct{})}
	d.redraw = env.understandsEscapes(env.Stderr)
	d.visible = !o.Quiet && (o.Progress || d.redraw && !busy)
	d.watched = d.visible || o.Stats != ""
	return d
}

// Start shows progress until Stop. It calls look from another goroutine, many times a second, so
// look must not block.
func (d *Display) Start(look func() progress.Snapshot) {
	d.look, d.meter.start = look, time.Now()
	if d.watched {
		d.watcher.Go(d.watch)
	}
}

// Note is Env.Note for any goroutine. The display gives way to the line.
func (d *Display) Note(text string) {
	d.screen.Lock()
	defer d.screen.Unlock()
	d.erase()
	d.env.Note(text)
}

func (d *Display) watch() {
	ticker := time.NewTicker(samplePeriod)
	defer ticker.Stop()
	period := logPeriod
	if d.redraw {
		period = redrawPeriod
	}
	for next := d.meter.start.Add(showAfter); ; {
		select {
		case <-d.stop:
			return
		case now := <-ticker.C:
			d.sample(now)
			if d.visible && !now.Before(next) {
				d.draw()
				next = now.Add(period)
			}
		}
	}
}

func (d *Display) sample(now time.Time) {
	d.sampling.Lock()
	defer d.sampling.Unlock()
	d.meter.add(now, d.look())
}

// totals are what the samples of a run add up to.
type totals struct {
	waits waitCounts
	input int64 // bytes in all, or 0
}

// totals may be called from any goroutine, once the display has started.
func (d *Display) totals() totals {
	d.sampling.Lock()
	defer d.sampling.Unlock()
	return totals{d.meter.waits, d.look().Total}
}

func (d *Display) draw() {
	if !d.screen.TryLock() { // a stalled write must not stop the sampling
		return
	}
	defer d.screen.Unlock()
	if d.midLine {
		return
	}
	d.shown, d.drawn = true, d.redraw
	if !d.redraw {
		d.env.Notef("%s", d.meter.words(false))
		return
	}
	width, _, _ := term.GetSize(int(d.env.Stderr.(*os.File).Fd())) // 0 if unknown
	// A line that wraps cannot be erased, so leave room for the echo of Ctrl-C and the cursor.
	fmt.Fprintf(d.env.Stderr, "\r%s\x1b[K", d.meter.line(max(cmp.Or(width, 80)-len("^C "), 1)))
}

func (d *Display) erase() {
	if d.drawn {
		fmt.Fprint(d.env.Stderr, eraseLine)
		d.drawn = false
	}
}

// Share returns a writer for text that appears where the display does. The display gives way to it.
func (d *Display) Share(w io.Writer) io.Writer {
	if !d.visible {
		return w
	}
	return writerFunc(func(p []byte) (int, error) {
		d.screen.Lock()
		defer d.screen.Unlock()
		d.erase()
		if len(p) > 0 {
			d.midLine = p[len(p)-1] != '\n'
		}
		return w.Write(p)
	})
}

// Stop waits for the display to end and clears it. After a run that succeeded it leaves one line
// of totals, unless the run was too short to have been shown and --progress was not given.
func (d *Display) Stop(succeeded bool) {
	close(d.stop)
	d.watcher.Wait()
	d.sample(time.Now())
	d.screen.Lock()
	defer d.screen.Unlock()
	d.erase()
	if succeeded && d.visible && (d.shown || d.forced) {
		if d.midLine {
			fmt.Fprintln(d.env.Stderr)
		}
		d.env.Notef("%s", d.meter.totals())
	}
}
