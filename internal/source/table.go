package source

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/weir-streams/weir/internal/delta"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/stream"
)

// Table is the Source of a Delta table's rows: first all that it has, and then those that each later commit adds.
type Table struct {
	Log       *delta.Table
	NewList   func(context.Context, []input.Request) (*input.List, error)
	NewReader func() *format.Reader

	// Once ends the input at the version that the table has at the start.
	Once         bool
	Poll         time.Duration   // between two looks at the log
	Period       time.Duration   // 0: the whole run is one
	Idle         time.Duration   // ends the input, if not 0
	Stop         <-chan struct{} // ends it too
	SkipExisting bool
	Keeper       string // what keeps the position, for messages
	Monitor      *progress.Monitor

	known   *delta.Snapshot // the latest version that has been read
	reader  *format.Reader
	list    *input.List // that is being read
	place   tablePlace
	unread  []input.Listed // of the files up to place.Until
	skipped []byte         // the place after what SkipExisting has passed over
	active  time.Time      // when there last was something to read
	stats   Stats
	bytes   int64 // that have been given out, over the whole run
	done    bool
}

func (t *Table) failure(err error) error {
	if err == nil || errors.As(err, new(*fault.UsageError)) {
		return err
	}
	return &fault.InputError{Name: t.Log.Name(), Err: err}
}

// Read implements Source.
func (t *Table) Read(ctx context.Context, from progress.Position) (stream.Stream[Period], error) {
	t.Close()
	t.reader, t.bytes, t.done, t.active, t.unread = t.NewReader(), from.Done.Bytes, false, time.Now(), nil
	t.place = tablePlace{Version: -1, Until: -1}
	if from.Place != nil {
		t.skipped = nil
	} else {
		from.Place = t.skipped
	}
	if from.Place != nil && (json.Unmarshal(from.Place, &t.place) != nil || t.place.Format != 1) {
		return nil, fault.Usagef("%s keeps the position of a job that reads something else; give this job one of its own", t.Keeper)
	}
	latest, err := t.Log.Latest(ctx)
	if err == nil {
		err = t.accept(latest)
	}
	switch {
	case err != nil:
		return nil, t.failure(err)
	case from.Place == nil && t.SkipExisting:
		t.place.Version, t.place.Until = latest.Version(), latest.Version()
		t.skipped = t.encodedPlace()
	case t.place.Until > t.place.Version:
		err = t.takeUp(ctx)
	}
	if err == nil && len(t.unread) == 0 {
		err = t.takeCommits(ctx, latest)
	}
	return t.periods, t.failure(err)
}

// accept makes s the known version. It refuses a table that is not the one of the place, or a later state of it.
func (t *Table) accept(s *delta.Snapshot) error {
	if cmp.Or(t.place.Table, s.TableID()) != s.TableID() || s.Version() < t.place.Until {
		return fault.Usagef("%s keeps a position in another table than the one that is now in %s; give this job one of its own", t.Keeper, t.Log.Name())
	}
	t.known, t.place.Format, t.place.Table = s, 1, s.TableID()
	return nil
}

// takeUp finds the files that an earlier run had begun on, and not come to.
func (t *Table) takeUp(ctx context.Context) error {
	s, err := t.Log.Version(ctx, t.place.Until)
	if err != nil {
		return err
	}
	files, err := s.AddedSince(ctx, t.place.Version)
	t.unread = files[min(t.place.Files, len(files)):]
	t.settle()
	return err
}

func (t *Table) encodedPlace() []byte {
	text, _ := json.Marshal(t.place) // numbers and strings cannot fail
	return text
}

func (t *Table) periods(ctx context.Context, emit func(Period) error) error {
	if t.skipped != nil { // at once, so that no later run skips more
		err := emit(Period{End: func(context.Context, Reached) (progress.Position, error) {
			return progress.Position{Stage: progress.PeriodEnded, Place: t.skipped}, nil
		}})
		if err != nil {
			return err
		}
	}
	if !t.Once {
		return inPeriods(t, t.Period)(ctx, emit)
	}
	period := t.period(time.Time{})
	if len(t.unread) == 0 {
		period.Blocks = nil
	}
	return emit(period)
}

// look takes the commits that have come since the place, if any have.
func (t *Table) look(ctx context.Context) error {
	s, err := t.known.Refreshed(ctx)
	if err == nil {
		err = t.accept(s)
	}
	if err != nil || s.Version() == t.place.Version {
		return err
	}
	return t.takeCommits(ctx, s)
}

// takeCommits finds the files that the commits after the place have added, up to s. It stops before a commit
// that removes rows, so that the error comes only after those before it have been read.
func (t *Table) takeCommits(ctx context.Context, s *delta.Snapshot) error {
	files, err := s.AddedSince(ctx, t.place.Version)
	if removal, ok := errors.AsType[*delta.RemovalError](err); ok && removal.Version > t.place.Version+1 && !t.Once {
		s, err = t.Log.Version(ctx, removal.Version-1)
		if err == nil {
			files, err = s.AddedSince(ctx, t.place.Version)
		}
	}
	if err != nil {
		return err
	}
	t.unread, t.place.Until = files, s.Version()
	t.settle()
	return nil
}

// settle moves the place on to Until, once all files up to that have been given out.
func (t *Table) settle() {
	if len(t.unread) == 0 {
		t.place.Version, t.place.Files = t.place.Until, 0
	}
}

// wait blocks until there are unread files, and reports that. It also returns at the deadline, if that is
// not zero, and at the end of the input.
func (t *Table) wait(ctx context.Context, deadline time.Time) (found bool, _ error) {
	t.Monitor.Reading.Enter()
	defer t.Monitor.Reading.Leave()
	for {
		if t.stopped() || t.Once && len(t.unread) == 0 {
			t.done = true
			return false, nil
		} else if len(t.unread) > 0 {
			return true, nil
		}
		err := t.look(ctx)
		pause := t.Poll
		if !deadline.IsZero() {
			pause = min(pause, time.Until(deadline))
		}
		switch {
		case err != nil:
			return false, t.failure(err)
		case len(t.unread) > 0:
			return true, nil
		case t.Idle > 0 && time.Since(t.active) >= t.Idle:
			t.done = true
			return false, nil
		case pause <= 0:
			return false, nil
		}
		select {
		case <-time.After(pause):
		case <-t.Stop:
		case <-ctx.Done():
			return false, context.Cause(ctx)
		}
	}
}

func (t *Table) stopped() bool {
	select {
	case <-t.Stop:
		return true
	default:
		return false
	}
}

func (t *Table) await(ctx context.Context) (found bool, _ error) {
	return t.wait(ctx, time.Now().Add(max(t.Period, t.Poll)))
}

// errPeriodOver stops a list of files between two of them.
var errPeriodOver = errors.New("the period is over")

func (t *Table) period(until time.Time) Period {
	over := func() bool { return t.stopped() || !until.IsZero() && time.Now().After(until) }
	var removal error
	files := func(ctx context.Context, emit func(*input.File) error) error {
		for first := true; first || !over(); first = false {
			found, err := t.wait(ctx, until)
			if errors.As(err, new(*delta.RemovalError)) {
				removal = err
				return nil
			} else if !found {
				return err
			}
			if err := t.giveUnread(ctx, over, emit); err != nil {
				return err
			}
		}
		return nil
	}
	return Period{Blocks: t.reader.Blocks(files), End: func(_ context.Context, r Reached) (progress.Position, error) {
		at := progress.Position{Stage: stageOf(t.done || t.Period == 0), Place: t.encodedPlace()}
		switch {
		case r.Failure != nil:
			return at, r.Failure
		case r.Halted && r.Bytes < t.bytes:
			return at, fault.Usagef("the program halted within a period, which was not committed: a position lies only between periods")
		case removal != nil && t.Period > 0: // the next period meets it again, once this one is committed
			at.Stage = progress.PeriodEnded
		case removal != nil:
			return at, removal
		}
		return at, nil
	}}
}

// giveUnread emits at least one of the unread files, and more until the period is over.
func (t *Table) giveUnread(ctx context.Context, over func() bool, emit func(*input.File) error) (err error) {
	const mostFiles = 1024 // that are looked up at once
	requests := make([]input.Request, min(len(t.unread), mostFiles))
	for i, f := range t.unread[:len(requests)] {
		requests[i] = input.Request{Name: f.Name, Size: f.Size, View: f.View}
	}
	t.closeList()
	t.list, err = t.NewList(ctx, requests)
	if err != nil {
		return err
	}
	err = t.list.Files(input.Position{})(ctx, func(f *input.File) error {
		f.Before, f.Last, f.Followed = t.bytes, false, false
		if err := emit(f); err != nil {
			return err
		}
		t.bytes, t.active, t.unread = t.bytes+f.Taken(), time.Now(), t.unread[1:]
		t.place.Files++
		t.stats.Files++
		t.settle()
		if over() {
			return errPeriodOver
		}
		return nil
	})
	if errors.Is(err, errPeriodOver) {
		return nil
	}
	return err
}

func (t *Table) closeList() {
	if t.list != nil {
		_ = t.list.Close() // the files of a table never change
		t.list = nil
	}
}

// Stats implements Source.
func (t *Table) Stats() Stats {
	stats := t.stats
	for _, f := range t.unread {
		stats.Unread += f.Size
	}
	return stats
}

// Close implements Source.
func (t *Table) Close() {
	t.closeList()
	if t.reader != nil {
		t.reader.Close()
	}
}
