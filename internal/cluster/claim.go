package cluster

import (
	"context"
	"errors"
	"io/fs"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/sink"
)

// claim makes the folder this job's, and begins a round or continues one, unless the job is complete
// already. It refuses a folder that holds other results, or in which running says that another job is at work.
func (a assignment) claim(ctx context.Context, running func(id string) (bool, error)) (complete bool, _ error) {
	held, err := a.heldPlan(ctx, running)
	if err != nil {
		return false, err
	}
	var now round
	complete, err = a.withOutputs(ctx, func(_ *sink.Set, _ []*lake.Sink, found round) error {
		now = found
		main, listed := now.Bases[0], a.plan.listed
		if a.plan.Rewrite != "" && (main.ID != listed.ID || listed.Shared && main.Commit != listed.Version) {
			return fault.Usagef("another run has written to %s while it was listed; run the command again", a.plan.Dir)
		}
		return nil
	})
	if complete || err != nil {
		return complete, err
	}
	for _, name := range a.outputs {
		if err := (folder{a.folder.store, name}).create(); err != nil {
			return false, err
		}
	}
	if held == nil || held.id != a.plan.id {
		if err := a.takeOver(ctx, held); err != nil {
			return false, err
		}
	}
	if a.take(ctx, 0, Limits{}) == nil && a.checkRound(a.round, now) == nil {
		return false, nil // the round goes on
	}
	return false, a.folder.write(ctx, a.roundName(), now)
}

// heldPlan returns the plan that the folder holds, or nil. It refuses the folder if another job is running there.
func (a assignment) heldPlan(ctx context.Context, running func(id string) (bool, error)) (*Plan, error) {
	held, err := a.folder.readPlan(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil || held.id == a.plan.id {
		return held, err
	}
	busy, err := running(held.id)
	if busy {
		return nil, fault.Usagef("another job, %s, is writing to %s", held.id, a.plan.Dir)
	} else if err == nil && held.Version < planVersion {
		err = a.checkEarlierJobEnded(ctx)
	}
	return held, err
}

// checkEarlierJobEnded refuses a folder in which a job with a plan of version 1 has not come to its end.
// Such a job published each part by itself, so its files are results that must stay.
func (a assignment) checkEarlierJobEnded(ctx context.Context) error {
	_, err := catalog.Open(ctx, a.folder.store, a.plan.Dir)
	if errors.Is(err, catalog.ErrUnfinished) {
		return fault.Usagef("%s holds a half-done job of an earlier release, which this one cannot continue; its files stay as they are. "+
			"Finish it with that release, or start over in another folder", a.plan.Dir)
	}
	return err
}

// takeOver stores the plan in place of held, which may be nil, and of all the state of that job.
func (a assignment) takeOver(ctx context.Context, held *Plan) error {
	if held != nil {
		if err := a.folder.clear(ctx, func(name string) bool { return name != planName }); err != nil {
			return err
		}
		if err := a.folder.remove(ctx, planName); err != nil {
			return err
		}
	}
	taken, err := a.folder.offer(ctx, planName, a.plan.encode())
	if err == nil && !taken {
		return fault.Usagef("another job has just started to write to %s", a.plan.Dir)
	}
	return err
}
