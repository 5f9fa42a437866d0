package job

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/follow"
	"github.com/weir-streams/weir/internal/lake"
)

// The pauses between tries of an output that has failed.
const (
	firstPause   = time.Second
	longestPause = 30 * time.Second
)

// mayPass reports whether a run that follows files should wait for its outputs to get over err. The
// files keep what was not committed, so nothing has to be held meanwhile.
func (r *run) mayPass(ctx context.Context, err error) bool {
	// A new job that has failed to note what it skips could only skip more.
	skipsAgain := r.place.kept.position == nil && r.job.Definition.SkipExisting
	return ctx.Err() == nil && lake.IsName(r.job.Definition.Output) && !skipsAgain && errors.As(err, new(*fault.OutputError))
}

// reopen drops the period in which the outputs failed, and opens them as a new run would, as often as it
// takes. If the run is told to stop first, it returns their last failure.
func (r *run) reopen(ctx context.Context, files *follow.Local, failure error) error {
	p := r.place
	for r.mayPass(ctx, failure) {
		select {
		case <-r.setup.Stop:
			return failure
		default:
		}
		p.pause = min(max(2*p.pause, firstPause), longestPause)
		r.setup.Warn(fmt.Sprintf("%v; trying again in %v", failure, p.pause))
		if err := r.reportLag(ctx, files); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-r.setup.Stop: // it gets one more try
		case <-time.After(p.pause):
		}
		if r.outputs != nil {
			r.outputs.Abort()
		}
		failure = r.openFollowing(ctx)
		r.state, p.earlier = p.kept.state, p.kept.outputs
	}
	return failure
}

// reportLag tells Setup.Committed how far the last commit is behind the files.
func (r *run) reportLag(ctx context.Context, files *follow.Local) error {
	if r.setup.Committed == nil {
		return nil
	}
	follower, err := follow.New(follow.Options{System: files, Codec: r.job.codecOptions(r.setup)}, r.place.kept.position)
	if err != nil {
		return err
	}
	defer follower.Close()
	if err := follower.Survey(ctx); err != nil {
		return err
	}
	r.state = r.place.kept.state
	result := r.result()
	result.Unread = follower.Unread()
	return r.setup.Committed(result)
}
