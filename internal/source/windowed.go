package source

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/follow"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/window"
	"github.com/weir-streams/weir/stream"
)

// WindowPeriod is how long the periods of a source should be that a Windowed reads. Windows close between them.
const WindowPeriod = 200 * time.Millisecond

// Windowed is the Source that gives the records of another by windows of their own time. It has a period
// whenever windows have closed, which are its Parts.
//
// The records of open windows are not saved. The place of a Followed stays before the first of them
// instead, and its next run reads them again.
type Windowed struct {
	Input   Source // a Listed, a Pipe or a Followed; Close closes it
	Sorting window.Sorting
	Store   window.Store // and its Reader
	Late    time.Duration
	Monitor *progress.Monitor

	followed *Followed // nil if the Input is none
	mark     window.Mark
	reached  Reached          // in the Input
	latest   map[string]int64 // of each series of logs, the latest time so far; a pipe is the series ""
	holds    []hold
	lastHold map[string]hold // of each series

	sent     []*portion // in this period of a Followed
	badSince time.Time  // when the first bad record came that the Store holds; zero if it has none
	emitted  bool
}

// A hold keeps the position of a follower before some places until a window has closed.
type hold struct {
	places []follow.Place
	until  int64
}

// Read implements Source.
func (w *Windowed) Read(ctx context.Context, from progress.Position) (stream.Stream[Period], error) {
	w.Store.Close()
	w.mark, w.reached, w.badSince, w.emitted = window.NewMark(), Reached{Bytes: from.Done.Bytes}, time.Time{}, false
	w.latest, w.holds, w.lastHold, w.sent = map[string]int64{}, nil, map[string]hold{}, nil
	w.followed, _ = w.Input.(*Followed)
	if w.followed != nil {
		w.followed.noteSent = func(p *portion) { w.sent = append(w.sent, p) }
		if from.Windows != nil && json.Unmarshal(from.Windows, &w.mark) != nil {
			return nil, fault.Usagef("%s: %v", w.followed.Keeper, progress.ErrDamaged)
		}
	}
	periods, err := w.Input.Read(ctx, from)
	return func(ctx context.Context, emit func(Period) error) error {
		return periods(ctx, func(period Period) error { return w.take(ctx, period, emit) })
	}, err
}

// take sorts the records of one period of the Input, and emits a period if there is something to commit.
func (w *Windowed) take(ctx context.Context, period Period, emit func(Period) error) error {
	latest, fresh, failure := w.sort(ctx, period)
	if failure != nil && w.followed != nil {
		return failure // the windows that it leaves open are the next run's
	}
	w.advance(latest, fresh)
	w.reached.Failure = failure
	at, err := period.End(ctx, w.reached)
	if err != nil {
		return err
	}
	closed, last := w.mark.Closed, at.Stage == progress.RunEnded || failure != nil
	if w.followed != nil {
		at.Windows, _ = json.Marshal(w.mark) // it has only numbers
		if last && len(w.holds) > 0 {
			w.followed.Options.Warn("the latest records are in windows that are still open; they are left to the next run")
		}
	} else if last {
		closed = window.Always
	}
	// Bad records wait for the next window, or a trickle of them would make a commit each.
	badDue := !w.badSince.IsZero() && (last || time.Since(w.badSince) >= min(w.Sorting.Length, time.Minute))
	windows := Period{From: w.reached.After, End: func(_ context.Context, r Reached) (progress.Position, error) { return at, w.refusal(r) }}
	switch {
	case badDue, w.Store.Due(closed), last && w.followed == nil:
		windows.Parts = func(ctx context.Context, emit func(Period) error) error {
			w.badSince = time.Time{}
			err := w.Store.Take(ctx, closed, w.reached.Bytes, func(of *window.Window, blocks stream.Stream[*format.Block]) error {
				return emit(Period{Blocks: blocks, Window: of})
			})
			if err != nil {
				return err
			}
			return failure
		}
	case !last && (w.emitted || w.followed == nil || !w.badSince.IsZero()):
		return nil // a follower's first position is saved at once, since a later run could skip more
	}
	w.emitted = true
	return emit(windows)
}

// refusal returns why the period cannot be committed, after work on its windows that has come so far.
// Only a pipe, which cannot be read again, commits the part of a window that came before a failure.
func (w *Windowed) refusal(r Reached) error {
	_, pipe := w.Input.(*Pipe)
	switch {
	case pipe && (errors.As(r.Failure, new(*fault.RecordError)) || errors.As(r.Failure, new(*fault.InputError))):
		return nil
	case r.Halted && w.followed != nil && w.followed.Continued:
		return fault.Usagef("the program halted within a window, which was not committed: a position lies only between windows")
	}
	return r.Failure
}

// sort puts the records of a period in the Store. It returns the latest time in each file that may grow,
// and whether there was a record that is new to the job.
func (w *Windowed) sort(ctx context.Context, period Period) (latest map[*input.File]int64, fresh bool, _ error) {
	latest = map[*input.File]int64{}
	if period.Blocks == nil {
		return latest, false, nil
	}
	w.Sorting.Closed = w.mark.Closed
	err := w.Sorting.Sort(period.Blocks)(ctx, func(records *window.Sorted) error {
		b := records.Block
		if before, known := latest[b.File]; records.Latest != window.Never && (w.followed != nil || b.Live()) && (!known || before < records.Latest) {
			latest[b.File] = records.Latest
		}
		if records.HasBad() && w.badSince.IsZero() {
			w.badSince = time.Now()
		}
		if b.EndFile {
			w.reached.After = b.File.End()
		}
		fresh, w.reached.Bytes = fresh || records.Fresh, max(w.reached.Bytes, b.Done)
		w.Monitor.Bytes.Store(w.reached.Bytes)
		return w.Store.Add(records)
	})
	return latest, fresh, err
}

// advance moves the mark after a period, and tells a Followed what the windows that stay open need.
func (w *Windowed) advance(latest map[*input.File]int64, fresh bool) {
	now := time.Now()
	pass := func(series string, t int64) {
		if before, known := w.latest[series]; !known || before < t {
			w.latest[series] = min(t, now.UnixNano())
		}
	}
	var behind []string
	if w.followed == nil {
		for _, t := range latest {
			pass("", t)
		}
	} else {
		for _, p := range w.sent {
			if t, timed := latest[p.file]; timed {
				pass(p.trail[0].place.Series, t)
				w.hold(p, window.Of(t, w.Sorting.Length).End)
			}
		}
		w.sent, behind = nil, w.followed.behind()
	}
	if fresh || len(behind) > 0 {
		w.mark.Reach(w.passed(behind), now)
	} else {
		w.mark.Rest(now)
	}
	w.mark.Close(w.Sorting.Length, w.Late, now)
	if w.followed == nil {
		return
	}
	w.holds = slices.DeleteFunc(w.holds, func(h hold) bool { return h.until <= w.mark.Closed })
	w.followed.needed = nil
	for _, h := range w.holds {
		w.followed.needed = append(w.followed.needed, h.places...)
	}
	// A series whose windows have all closed holds the mark back just as well without a time.
	maps.DeleteFunc(w.latest, func(_ string, t int64) bool { return t < w.mark.Closed })
	maps.DeleteFunc(w.lastHold, func(_ string, h hold) bool { return h.until <= w.mark.Closed })
}

// passed returns the time that the inputs have passed, given the series that have more to read.
func (w *Windowed) passed(behind []string) int64 {
	passed := int64(window.Never)
	for _, t := range w.latest {
		passed = max(passed, t)
	}
	for _, series := range behind {
		t, known := w.latest[series]
		if !known {
			return window.Never
		}
		passed = min(passed, t)
	}
	return passed
}

// hold keeps the position before p until a time, unless it is kept at an earlier place of that log for as long.
func (w *Windowed) hold(p *portion, until int64) {
	h := hold{p.trail.places(p.from), until}
	series := p.trail[0].place.Series
	last, held := w.lastHold[series]
	if held && last.until >= until && len(h.places) == 1 && len(last.places) == 1 && h.places[0].SameLog(last.places[0]) {
		return
	}
	w.holds, w.lastHold[series] = append(w.holds, h), h
}

// Stats implements Source.
func (w *Windowed) Stats() Stats { return w.Input.Stats() }

// Close implements Source.
func (w *Windowed) Close() {
	w.Input.Close()
	w.Store.Close()
	w.Store.Reader.Close()
}
