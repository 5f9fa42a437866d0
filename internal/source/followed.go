package source

import (
	"bytes"
	"context"
	"errors"
	"io"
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
	Options   follow.Options // Read fills in System and WholeRecords
	NewReader func() *format.Reader

	Period       time.Duration   // 0: the whole run is one
	Idle         time.Duration   // ends the input, if not 0
	Stop         <-chan struct{} // ends it too
	SkipExisting bool
	Lines        bool // even a blank line is a record

	Keeper      string // what keeps the position, for messages
	ExactlyOnce bool   // the results are committed in one step with the position
	Monitor     *progress.Monitor

	follower *follow.Follower
	reader   *format.Reader
	skipped  []byte // the place after what SkipExisting has passed over
	began    []byte // the place at which the present period began

	first   input.Piece // of the next period
	bytes   int64       // that have been given out, over the whole run
	stopped time.Time   // when the run was told to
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
	f.first, f.bytes, f.done = input.Piece{}, from.Done.Bytes, false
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
	f.Close()
	f.reader, f.follower = f.NewReader(), nil
	o := f.Options
	o.System, o.WholeRecords = f.Files, f.reader.WholeRecords
	follower, err := follow.New(o, f.began)
	if err != nil {
		return fault.Usagef("%s: %v", f.Keeper, err)
	}
	f.follower = follower
	name, err := follower.Foreign(ctx)
	if name != "" {
		return fault.Usagef("%s keeps the position of a job that follows other files, such as %s; name those too, or give this job one of its own", f.Keeper, name)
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

// next returns an empty Piece at the deadline, if that is not zero, and at the end of the input.
// stoppable is ctx, but also ends when the run is told to stop.
func (f *Followed) next(ctx, stoppable context.Context, deadline time.Time) (piece input.Piece, err error) {
	f.Monitor.Reading.Enter()
	defer f.Monitor.Reading.Leave()
	if f.stopped.IsZero() {
		piece, err = f.follower.Next(stoppable, follow.Limits{Deadline: deadline, Idle: f.Idle})
		if errors.Is(err, input.ErrStopped) {
			f.stopped = time.Now()
		}
	}
	if !f.stopped.IsZero() {
		piece, err = f.follower.Next(ctx, follow.Limits{Deadline: f.stopped.Add(lastLook), Idle: time.Nanosecond})
	}
	if err == io.EOF || errors.Is(err, follow.ErrTimeout) { //nolint:errorlint // an InputError may wrap one
		f.done = !errors.Is(err, follow.ErrTimeout) || !f.stopped.IsZero()
		return input.Piece{}, nil
	}
	return piece, err
}

func (f *Followed) await(ctx context.Context) (found bool, err error) {
	stoppable, release := input.UntilStopped(ctx, f.Stop, 0)
	defer release()
	for deadline := time.Now().Add(max(f.Period, f.follower.Poll())); ; {
		f.first, err = f.next(ctx, stoppable, deadline)
		text := f.first.Text
		if len(text) == 0 || f.Lines || len(bytes.TrimLeft(text, " \t\r\n")) > 0 {
			return len(text) > 0, err
		}
		f.first.Release()
	}
}

func (f *Followed) period(until time.Time) Period {
	files := func(ctx context.Context, emit func(*input.File) error) (err error) {
		stoppable, release := input.UntilStopped(ctx, f.Stop, 0)
		defer release()
		piece := f.first
		if len(piece.Text) == 0 {
			piece, err = f.next(ctx, stoppable, until)
		}
		for len(piece.Text) > 0 {
			file := piece.File(f.bytes)
			f.bytes += int64(len(piece.Text))
			if err := emit(file); err != nil {
				return err
			}
			piece, err = f.next(ctx, stoppable, until)
		}
		return err
	}
	return Period{Blocks: f.reader.Blocks(files), End: f.end}
}

func (f *Followed) end(_ context.Context, r Reached) (progress.Position, error) {
	last := f.done || r.Halted || f.Period == 0
	at := progress.Position{Stage: stageOf(last), Place: f.follower.Position()}
	switch {
	case r.Failure != nil:
		return at, r.Failure
	case !last:
		f.began = at.Place
		return at, nil
	case r.Bytes < f.bytes && f.ExactlyOnce:
		return at, fault.Usagef("the program halted within a period, which was not committed: a position lies only between periods")
	case r.Bytes < f.bytes:
		f.Options.Warn("the program ended before its input did, so the position stays where it was")
		at.Place = f.began
	}
	for _, line := range f.follower.Waiting() {
		f.Options.Warn(line + "; it is left to the next run")
	}
	return at, nil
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
