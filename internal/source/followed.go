package source

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/follow"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/stream"
)

// lastLook is for how long a run that was told to stop goes on reading what had been written by then.
const lastLook = 250 * time.Millisecond

// Followed is the Source of files that grow. Its Place is the position of a follow.Follower.
type Followed struct {
	Files     *follow.Local
	Options   follow.Options // Read fills in System, WholeRecords, Header, Retried and Lag
	NewReader func() *format.Reader
	Joined    *format.Joined // if set, a record may take several lines, and this is its format
	InFlight  int            // at least as many as the blocks that can be between the reader and the outputs

	Period       time.Duration   // 0: the whole run is one
	Idle         time.Duration   // ends the input, if not 0
	Stop         <-chan struct{} // ends it too
	SkipExisting bool
	Lines        bool // even a blank line is a record
	Diverting    bool // bad records are set aside, and so is a damaged file

	Keeper      string // what keeps the position, for messages
	ExactlyOnce bool   // the results are committed in one step with the position
	Continued   bool   // the position is kept, so a later run can finish the records that are open
	Monitor     *progress.Monitor

	follower *follow.Follower
	reader   *format.Reader
	lag      follow.Lag
	skipped  []byte // the place after what SkipExisting has passed over
	began    []byte // the place at which the present period began

	joining     map[string]*openSeries
	quietDue    time.Time  // when to look next for open records whose logs have gone quiet
	queued      []*portion // that have been read, and not sent
	recent      []*portion // the last that were sent in this period
	bytes, sent int64      // that have been read, and sent, over the whole run

	// These are for a Windowed source, which holds records beyond their period.
	noteSent func(*portion)
	needed   []follow.Place

	stopped time.Time // when the run was told to
	done    bool
}

// Read implements Source.
func (f *Followed) Read(ctx context.Context, from progress.Position) (stream.Stream[Period], error) {
	again := f.follower != nil
	if from.Place != nil {
		f.began, f.skipped = from.Place, nil
	} else {
		f.began = f.skipped
	}
	if err := f.open(ctx); err != nil {
		return nil, err
	}
	f.joining, f.queued, f.needed = map[string]*openSeries{}, nil, nil
	f.bytes, f.sent, f.done = from.Done.Bytes, from.Done.Bytes, false
	f.quietDue = time.Now()
	var err error
	switch {
	case again:
		err = f.follower.Survey(ctx)
	case f.began != nil:
		err = f.Files.CheckReachable()
	default:
		err = f.start(ctx)
	}
	return f.periods, err
}

// open makes a follower that continues from f.began.
func (f *Followed) open(ctx context.Context) error {
	former := f.follower
	if former != nil {
		defer former.Close()
		f.reader.Close()
	}
	f.reader, f.follower = f.NewReader(), nil
	o := f.Options
	o.Lag, o.Retried = &f.lag, f.ExactlyOnce
	f.Monitor.SetLag(func() int64 { return f.lag.Bytes(f.Files.Look(context.Background())) })
	o.System, o.WholeRecords, o.Header = f.Files, f.reader.WholeRecords, f.reader.Header
	follower, err := follow.New(o, f.began)
	if err != nil {
		return fault.Usagef("%s: %v", f.Keeper, err)
	}
	f.follower = follower
	name, err := follower.Foreign(ctx)
	if name != "" {
		return fault.Usagef("%s keeps the position of a job that follows other files, such as %s; name those too, or give this job one of its own", f.Keeper, name)
	}
	if former != nil {
		follower.Inherit(former)
	}
	return err
}

// start begins a job that has no position yet.
func (f *Followed) start(ctx context.Context) error {
	if err := f.Files.CheckPresent(); err != nil || !f.SkipExisting {
		return err
	}
	err := f.follower.SkipExisting(ctx)
	f.skipped = f.follower.Position()
	f.began = f.skipped
	return err
}

func (f *Followed) periods(ctx context.Context, emit func(Period) error) error {
	if f.skipped != nil { // at once, so that no later run skips more
		err := emit(Period{End: func(context.Context, Reached) (progress.Position, error) {
			return progress.Position{Stage: progress.PeriodEnded, Place: f.began}, nil
		}})
		if err != nil {
			return err
		}
	}
	return inPeriods(f, f.Period)(ctx, emit)
}

// next returns nil at the deadline, if that is not zero, and at the end of the input. stoppable is ctx,
// but also ends when the run is told to stop.
func (f *Followed) next(ctx, stoppable context.Context, deadline time.Time) (*portion, error) {
	f.Monitor.Reading.Enter()
	defer f.Monitor.Reading.Leave()
	for len(f.queued) == 0 {
		if f.done || !deadline.IsZero() && f.stopped.IsZero() && !time.Now().Before(deadline) {
			return nil, nil
		}
		if err := f.read(ctx, stoppable, deadline); err != nil {
			return nil, err
		}
	}
	p := f.queued[0]
	f.queued = f.queued[1:]
	return p, nil
}

// read calls the follower once, and queues the portions that come of it.
func (f *Followed) read(ctx, stoppable context.Context, deadline time.Time) error {
	limits := follow.Limits{Deadline: deadline, Idle: f.Idle}
	switch {
	case !f.stopped.IsZero():
		limits, stoppable = follow.Limits{Deadline: f.stopped.Add(lastLook), Idle: time.Nanosecond}, ctx
	case len(f.joining) > 0 && (deadline.IsZero() || f.quietDue.Before(deadline)):
		limits.Deadline = f.quietDue
	}
	piece, err := f.follower.Next(stoppable, limits)
	damage, damaged := errors.AsType[*follow.Damage](err)
	switch {
	case damaged:
		f.queued = append(f.queued, f.fromDamage(damage))
	case err == nil && f.blank(piece):
		piece.Release()
	case err == nil:
		if p := f.fromPiece(piece); p != nil {
			f.queued = append(f.queued, p)
		}
	case errors.Is(err, input.ErrStopped):
		f.stopped = time.Now()
	case err == io.EOF, errors.Is(err, follow.ErrTimeout): //nolint:errorlint // an InputError may wrap an EOF
		f.done = !errors.Is(err, follow.ErrTimeout) || !f.stopped.IsZero()
		f.quietDue = time.Now().Add(f.follower.Poll())
		f.endQuietRecords(f.done && !f.Continued)
	default:
		return err
	}
	return nil
}

// blank reports whether a piece is sure to have no record, and so must not start a period.
func (f *Followed) blank(piece input.Piece) bool {
	return !f.Lines && f.Joined == nil && len(bytes.TrimLeft(piece.Text, " \t\r\n")) == 0
}

func (f *Followed) await(ctx context.Context) (found bool, _ error) {
	stoppable, release := input.UntilStopped(ctx, f.Stop, 0)
	defer release()
	first, err := f.next(ctx, stoppable, time.Now().Add(max(f.Period, f.follower.Poll())))
	if first != nil {
		f.queued = slices.Insert(f.queued, 0, first)
	}
	return first != nil, err
}

func (f *Followed) period(until time.Time) Period {
	fill := func(ctx context.Context, feed format.Feed) error {
		stoppable, release := input.UntilStopped(ctx, f.Stop, 0)
		defer release()
		for {
			p, err := f.next(ctx, stoppable, until)
			if p == nil {
				return err
			}
			if err := f.send(feed, p); err != nil {
				return err
			}
		}
	}
	f.recent = nil
	return Period{Blocks: f.reader.Feed(fill), End: f.end}
}

func (f *Followed) end(_ context.Context, r Reached) (progress.Position, error) {
	notReached, found := f.notReached(r)
	last := f.done || r.Halted || f.Period == 0
	at := progress.Position{Stage: stageOf(last), Place: f.follower.PositionBefore(append(f.unfinished(), notReached...), f.needed)}
	switch {
	case r.Failure != nil && !found:
		return at, r.Failure
	case r.Failure != nil, !last:
		f.began = at.Place
		return at, nil
	case r.Bytes < f.sent && f.ExactlyOnce:
		return at, fault.Usagef("the program halted within a period, which was not committed: a position lies only between periods")
	case r.Bytes < f.sent:
		f.Options.Warn("the program ended before its input did, so the position stays where it was")
		at.Place = f.began
	}
	waiting := f.follower.Waiting()
	for _, name := range slices.Sorted(maps.Keys(f.joining)) {
		waiting = append(waiting, f.joining[name].last.Name+" ends in a record that may have more lines")
	}
	for _, line := range waiting {
		f.Options.Warn(line + "; it is left to the next run")
	}
	return at, nil
}

// behind returns the series of logs that have more to read, or a record that is open.
func (f *Followed) behind() []string {
	return slices.AppendSeq(f.follower.Behind(), maps.Keys(f.joining))
}

// Stats implements Source. No followed file is ever read to its end.
func (f *Followed) Stats() Stats {
	if f.follower == nil {
		return Stats{}
	}
	return Stats{Unread: f.follower.Unread()}
}

// Close implements Source. It leaves Files open.
func (f *Followed) Close() {
	if f.follower != nil {
		f.follower.Close()
	}
	if f.reader != nil {
		f.reader.Close()
	}
}
