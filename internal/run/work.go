package run

import (
	"context"
	"errors"
	"time"

	"github.com/weir-streams/weir/internal/eval"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/source"
	"github.com/weir-streams/weir/internal/store"
)

// slowCheckpoint is how long one may take before the next is put off in proportion. That of a
// dataset syncs a file for each partition.
const slowCheckpoint = 100 * time.Millisecond

// work runs the programs on the blocks of a period, on every core, and writes their results in order on
// this goroutine. Reading keeps to the same pace, since every queue on the way is bounded.
func (l *loop) work(ctx context.Context, period source.Period) error {
	l.state.Position = period.From
	l.report()
	var err error
	switch {
	case period.Parts != nil:
		err = period.Parts(ctx, func(part source.Period) error { return l.evaluate(ctx, part) })
	case period.Blocks != nil:
		err = l.evaluate(ctx, period)
	default:
		return nil
	}
	if halt, ok := errors.AsType[*jq.Halt](err); ok && halt.Code == 0 {
		l.halted, err = true, nil
	}
	switch {
	case err == nil:
		l.delivery.boundary = nil // an output that is being finished cannot go on
	case ctx.Err() == nil:
		_ = l.Outputs.Flush() // whoever watches an output sees what came before err, which is the error to report
	}
	return err
}

func (l *loop) evaluate(ctx context.Context, period source.Period) error {
	stage, err := l.Evaluation(l.Outputs, period)
	if err != nil {
		return err
	}
	err = stage.Results(period.Blocks, l.state)(ctx, func(r *eval.Results) error { return l.deliver(ctx, &period, r) })
	l.torn = stage.Torn()
	return err
}

func (l *loop) deliver(ctx context.Context, period *source.Period, r *eval.Results) error {
	if err := l.pace(ctx, r); err != nil {
		return err
	}
	l.delivery.boundary = nil
	if err := l.Outputs.Write(&r.Chunks); err != nil {
		return err
	}
	if len(r.Messages) > 0 {
		_, _ = l.Stderr.Write(r.Messages) // as in jq, a message that cannot be shown stops nothing
	}
	l.state = r.State
	l.report()
	if r.Idle() {
		if err := l.Outputs.Flush(); err != nil {
			return err
		}
	}
	if !r.AtBlockBoundary || period.Checkpoint == nil {
		return nil
	}
	l.delivery.boundary = period
	if time.Now().Before(l.delivery.due) || !l.Outputs.WantsCheckpoint() {
		return nil
	}
	return l.checkpoint(ctx)
}

func (l *loop) report() {
	m, done := l.Monitor, l.state.Tally
	m.Files.Store(int64(l.state.Position.File))
	m.Bytes.Store(done.Bytes)
	m.Records.Store(done.Records)
	m.Rejects.Store(done.Rejects)
}

// pace waits until the results before r are paid for.
func (l *loop) pace(ctx context.Context, r *eval.Results) error {
	var seconds float64
	if l.Rate.Records > 0 {
		seconds = float64(r.Records) / l.Rate.Records
	}
	if l.Rate.Bytes > 0 {
		seconds = max(seconds, float64(r.Bytes)/l.Rate.Bytes)
	}
	if seconds == 0 || l.delivery.pacer.Try(seconds) {
		return nil
	}
	if err := l.Outputs.Flush(); err != nil {
		return err
	}
	l.Monitor.Pacing.Enter()
	defer l.Monitor.Pacing.Leave()
	return l.delivery.pacer.Wait(ctx, seconds)
}

// checkpoint prepares the outputs in the middle of a period, so that a later run can go on from there.
func (l *loop) checkpoint(ctx context.Context) error {
	began := time.Now()
	at, known, err := l.delivery.boundary.Checkpoint(ctx, l.state.Position)
	if err != nil || !known {
		return err
	}
	l.delivery.boundary = nil // a failed checkpoint is not tried again
	err = l.Outputs.Prepare(ctx, l.complete(at))
	l.delivery.due = time.Now().Add(l.CheckpointEvery * max(1, time.Since(began)/slowCheckpoint))
	return err
}

// suspend closes the outputs of a run that has ended with err. If the same command could get past err, it
// leaves the latest checkpoint that it can, and reports whether there is one.
func (l *loop) suspend(ctx context.Context, err error) (resumable bool) {
	ctx = context.WithoutCancel(ctx)
	keep := err != nil && !l.refused && !needsChange(err)
	if keep && l.delivery.boundary != nil && !errors.As(err, new(*fault.OutputError)) {
		_ = l.checkpoint(ctx) // else the one before serves
	}
	return l.Outputs.Close(ctx, keep)
}

// needsChange reports whether getting past err takes a change that a checkpoint would refuse.
func needsChange(err error) bool {
	if bad, ok := errors.AsType[*fault.RecordError](err); ok {
		return !bad.OverLimit
	}
	if in, ok := errors.AsType[*fault.InputError](err); ok {
		return in.Corrupt || errors.Is(err, store.ErrChanged)
	}
	return errors.As(err, new(*fault.UsageError)) || errors.As(err, new(*fault.GateError))
}
