package lake

import (
	"context"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/progress"
)

// A Group is the datasets among the outputs of one run, which commit together. The first leads the commit.
// The zero Group has none. It is not safe for concurrent use.
type Group struct {
	// Continue has the leader keep the run's position. If it has one, the run goes on from there and adds
	// to its datasets. Follower tells this job from others that follow files into a shared lake.
	Continue bool
	Follower string

	datasets int      // that its Sinks open
	leader   *Dataset // once it is open
	// repeats says that the leader has the result of this run already, and skipped that it has that of some inputs.
	repeats, skipped bool

	appends  bool              // the datasets hold earlier periods of this job
	periods  int64             // how many
	prepared []*Sink           // for the next commit, in order
	position progress.Position // after it
}

// positionKey returns the key of the note that holds the position.
func (g *Group) positionKey() string {
	if g.leader.state.Shared {
		return catalog.NotePosition + "-" + g.Follower
	}
	return catalog.NotePosition
}

// recover returns the position of the leader, which has just been opened.
func (g *Group) recover(ctx context.Context) (at progress.Position, _ error) {
	stored, err := g.leader.base.Note(ctx, g.positionKey())
	if err != nil || stored == nil {
		return at, err
	}
	at, err = progress.ParsePosition(stored)
	if err != nil {
		return at, fault.Usagef("%s: its position cannot be used: %v", g.leader.name, err)
	}
	g.appends, g.periods = true, at.Periods
	return at, nil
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
		g.leader.change.Notes[g.positionKey()], err = g.position.Encode()
	}
	if err == nil && !idle {
		err = commitPlanned(ctx, datasets...)
	}
	if err != nil {
		return err
	}
	g.appends, g.periods = true, g.position.Periods
	for _, s := range sinks {
		s.noteCommitted(s.dataset.change.Add)
		if s.options.Main {
			err = s.report(before)
		}
	}
	return err
}
