package cluster

import (
	"context"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/sink"
)

// withOutputs recovers the job's datasets and begins their next commit, as any run does, and gives them
// to use with the round that they are now in. If they have the job's result already, it only reports that.
func (a assignment) withOutputs(ctx context.Context, use func(*sink.Set, []*lake.Sink, round) error) (committed bool, _ error) {
	a.setup.Gathering = &lake.Gathering{Run: a.plan.run(), Rewrites: a.plan.Rewrite != ""}
	err := a.job.WithOutputs(ctx, a.setup, func(outputs *sink.Set) error {
		at, err := outputs.Recover(ctx)
		committed = at.Stage == progress.Published
		if err != nil || committed {
			return err
		}
		if err := outputs.Begin(ctx, at); err != nil {
			return err
		}
		var datasets []*lake.Sink
		var now round
		for _, output := range outputs.All() {
			dataset := output.(*lake.Sink) // a plan has no other outputs
			datasets, now.Bases = append(datasets, dataset), append(now.Bases, dataset.Base())
		}
		return use(outputs, datasets, now)
	})
	return committed, err
}

// checkRound refuses to commit the files of one round to datasets that are now in another. A lake that has
// several writers takes them after the commits of the others, unless the job has read that lake.
func (a assignment) checkRound(staged, now round) error {
	for i, was := range staged.Bases {
		is, shared := now.Bases[i], was.Stem != ""
		switch {
		case is.ID != was.ID, was.Rewritable && !is.Rewritable, shared && a.plan.Rewrite != "" && is.Commit != was.Commit:
			return fault.Usagef("another run has written to %s since the job began; the same command starts the job over", a.outputs[i])
		case !shared && is.Commit != was.Commit:
			return fault.Usagef("some files were deleted from %s before their commit; the same command starts the job over", a.outputs[i])
		}
	}
	return nil
}
