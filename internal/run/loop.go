// Package run is the loop by which every job takes records from a source to its outputs: recover, and then
// for each period read, work, prepare and commit. A run whose input ends is one period.
package run

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/source"
)

// errEnded stops the periods of a source after the last.
var errEnded = errors.New("the run has ended")

// run is the loop. The work on a period may fail, and yet leave results that are to be committed.
func (l *loop) run(ctx context.Context) error {
	from, err := l.recover(ctx)
	if err != nil || from.Stage == progress.Published {
		return err
	}
	periods, err := l.Source.Read(ctx, from)
	if err != nil {
		return err
	}
	if err := l.Outputs.Begin(ctx, from); err != nil {
		return err
	}
	l.worked = true
	err = periods(ctx, func(period source.Period) error {
		failure := l.work(ctx, period)
		at, err := l.end(ctx, period, failure)
		if err != nil {
			return err
		}
		if at.Stage != progress.RunEnded && at.Periods == l.kept.at.Periods { // there is nothing new to commit
			return failure
		}
		if err := l.Outputs.Prepare(ctx, at); err != nil {
			return err
		}
		if err := l.approve(ctx, period); err != nil {
			return err
		}
		if err := l.commit(ctx, at); err != nil {
			return err
		}
		if failure != nil || at.Stage == progress.RunEnded {
			return cmp.Or(failure, errEnded)
		}
		if err := l.Outputs.Begin(ctx, at); err != nil {
			return err
		}
		return l.tellCommitted()
	})
	if errors.Is(err, errEnded) {
		return nil
	}
	return err
}

// recover takes the outputs, and puts the run where their last commit or checkpoint has left it.
func (l *loop) recover(ctx context.Context) (progress.Position, error) {
	from, err := l.Outputs.Recover(ctx)
	if err == nil {
		err = l.Tables.Restore(from.Types, from.Outputs == nil)
	}
	switch {
	case err != nil:
		return from, err
	case from.Stage == progress.Published:
		l.Notify(l.Outputs.Main.Result().Name + " has the result of this command and these inputs already; nothing was done")
		return from, nil
	case from.Outputs != nil:
		return from, l.takeUpCheckpoint(from)
	case from.Carried != "" && from.Command != l.Command:
		return from, fault.Usagef("the position of this job has the state of foreach in another program, which this one cannot take over; " +
			"run that program, or start again with another dataset or position")
	case from.Periods == l.attempted.at.Periods:
		l.kept = l.attempted
	}
	l.kept.at, l.kept.state.Carried = from, from.Carried
	l.state, l.earlier, from.Done = l.kept.state, l.kept.outputs, l.kept.state.Tally
	return from, nil
}

func (l *loop) takeUpCheckpoint(from progress.Position) error {
	switch {
	case from.Command != l.Command:
		return progress.Mismatch("a program or flag has changed since the interrupted run")
	case l.MaxRejects != nil && from.Done.Rejects > *l.MaxRejects:
		return progress.Mismatch("the interrupted run had already rejected more than is allowed")
	}
	l.state.Tally, l.state.Carried = from.Done, from.Carried
	l.Monitor.ResumedAt.Store(from.Done.Bytes)
	return nil
}

// end returns the position that is to be committed after a period whose work has stopped with failure.
// Its count of Periods has grown unless there is nothing new.
func (l *loop) end(ctx context.Context, period source.Period, failure error) (progress.Position, error) {
	at, err := period.End(ctx, source.Reached{After: l.state.Position, Bytes: l.state.Tally.Bytes, Halted: l.halted, Failure: failure})
	switch {
	case err != nil:
		return at, err
	case failure != nil && (l.torn && at.Place != nil || !l.hasResults()):
		return at, failure
	case failure != nil:
		at.Stage = progress.PeriodEnded // an output that is being read stays unsealed, so that its reader fails too
	case l.halted:
		at.Stage = progress.RunEnded
	}
	last := l.kept.at
	at.Periods = last.Periods
	if period.HasWork() || !bytes.Equal(at.Place, last.Place) || last.Periods == 0 {
		at.Periods++
	}
	return l.complete(at), nil
}

// hasResults reports whether any output has been given a result since the last commit.
func (l *loop) hasResults() bool {
	var fresh int64
	for _, output := range l.result().Outputs() {
		fresh += output.Records
	}
	for _, output := range l.kept.outputs {
		fresh -= output.Records
	}
	return fresh > 0
}

// approve returns why the outputs, which are prepared, must not be published.
func (l *loop) approve(ctx context.Context, period source.Period) error {
	// A run that only completes a commit has been judged before, and some outputs may be published.
	if l.Judge != nil && period.HasWork() {
		if err := l.Judge(l.result()); err != nil {
			l.refused = true
			return err
		}
	}
	if l.BeforeCommit != nil {
		if err := l.BeforeCommit(l.result()); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func (l *loop) commit(ctx context.Context, at progress.Position) error {
	l.attempted = commit{at, l.state, l.result().Outputs()}
	if err := l.Outputs.Commit(ctx); err != nil {
		return err
	}
	l.kept, l.pause = l.attempted, 0
	l.Monitor.Commits.Add(1)
	l.Monitor.LastCommit.Store(time.Now().Unix())
	return nil
}

func (l *loop) tellCommitted() error {
	if l.Committed == nil {
		return nil
	}
	return l.Committed(l.result())
}
