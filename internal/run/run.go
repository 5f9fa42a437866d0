package run

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/stream"
)

// The pauses between tries of outputs that have failed.
const (
	firstPause   = time.Second
	longestPause = 30 * time.Second
)

// Run blocks until the last period is committed, and closes the outputs. The Result is meaningful also
// after an error.
func Run(ctx context.Context, o Options) (Result, error) {
	l := &loop{Options: o, delivery: delivery{pacer: stream.NewPacer(1, time.Second), due: time.Now().Add(o.CheckpointEvery)}}
	err := l.persist(ctx)
	if mismatch, ok := errors.AsType[progress.Mismatch](err); ok {
		err = fault.Usagef("cannot resume: %v; to start over, remove %s or run without %v", mismatch, l.Outputs.Journal.Name(), option.Resume)
	} else if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	l.resumable = l.suspend(ctx, err)
	return l.result(), err
}

// persist runs the loop. If the outputs fail and can be reopened, it drops their period and recovers as a
// new run would, as often as it takes. The source still has what was not committed, so nothing is held
// meanwhile. If the run is told to stop, the outputs get one more try.
func (l *loop) persist(ctx context.Context) error {
	for {
		failure := l.run(ctx)
		// Outputs that have never worked are more likely to be misnamed than to be away.
		if l.Reopen == nil || !l.worked || ctx.Err() != nil || !errors.As(failure, new(*fault.OutputError)) {
			return failure
		}
		select {
		case <-l.Stop:
			return failure
		default:
		}
		l.Monitor.OutputFailures.Add(1)
		l.pause = min(max(2*l.pause, firstPause), longestPause)
		l.Warn(fmt.Sprintf("%v; trying again in %v", failure, l.pause))
		outputs, err := l.Reopen()
		if err != nil {
			return err
		}
		l.Outputs.Close(ctx, false)
		l.Outputs, l.state, l.earlier = outputs, l.kept.state, l.kept.outputs
		if err := l.reportLag(ctx); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-l.Stop:
		case <-time.After(l.pause):
		}
	}
}

// reportLag tells Options.Committed how far the last commit is behind the source.
func (l *loop) reportLag(ctx context.Context) error {
	if _, err := l.Source.Read(ctx, l.kept.at); err != nil {
		return err
	}
	return l.tellCommitted()
}
