package lake

import (
	"context"
	"errors"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/progress"
)

// A Group is the datasets among the outputs of one run, which commit together. The first leads the commit.
// The zero Group has none. It is not safe for concurrent use.
type Group struct {
	// Continue has the leader keep the run's position. If it has one, the run goes on from there and adds
	// to its datasets.
	Continue bool
	// A shared lake has a position for each Follower. One that has none yet takes over a position whose
	// place Owns accepts: it is the same job, whose host or inputs go by other names now.
	Follower string
	Owns     func(ctx context.Context, place []byte) (bool, error)

	datasets int      // that its Sinks open
	leader   *Dataset // once it is open
	// repeats says that the leader has the result of this run already, and skipped that it has that of some inputs.
	repeats, skipped bool

	formerKey string            // of a position that has been taken over, until the next commit
	appends   bool              // the datasets hold earlier periods of this job
	periods   int64             // how many
	prepared  []*Sink           // for the next commit, in order
	position  progress.Position // after it
}

// commit commits what has been prepared, unless that would change nothing.
func (g *Group) commit(ctx context.Context) (err error) {
	sinks, before := g.prepared, g.leader.state
	g.prepared = nil
	var datasets []*Dataset
	idle := len(sinks) == 0 || g.appends && g.position.Periods == g.periods || g.leader.mode == Compact
	for _, s := range sinks {
		datasets, idle = append(datasets, s.dataset), idle && len(s.dataset.change.Add) == 0
	}
	if g.Continue {
		err = g.notePosition()
	}
	if err == nil && !idle {
		err = commitPlanned(ctx, datasets...)
	}
	if g.Continue && errors.Is(err, catalog.ErrOvertaken) {
		return errors.New(err.Error()) // no longer a refusal, so that a follower tries again
	} else if err != nil {
		return err
	}
	g.appends, g.periods = true, g.position.Periods
	if !idle {
		g.formerKey = ""
	}
	for _, s := range sinks {
		s.noteCommitted(s.dataset.change.Add)
		if s.options.Main {
			err = s.report(before)
		}
	}
	return err
}
