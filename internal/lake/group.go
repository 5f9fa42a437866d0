package lake

import (
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/progress"
)

// A Group is the datasets among the outputs of one run, which commit together. The zero Group has
// none. It is not safe for concurrent use.
type Group struct {
	// Continue has the first dataset keep the run's position. If it has one, the run goes on from there
	// and adds to its datasets, whatever their Mode.
	Continue bool

	sinks    []*Sink           // the first leads the commit
	appends  bool              // the datasets hold earlier periods of this job
	periods  int64             // how many
	prepared progress.Position // of the next commit
}

// recover returns the position of the first dataset, which has just been opened.
func (g *Group) recover() (progress.Position, error) {
	leader := g.sinks[0]
	if !g.Continue || leader.dataset.Position() == nil {
		return progress.Position{}, nil
	}
	at, err := progress.ParsePosition(leader.dataset.Position())
	if err != nil {
		return at, fault.Usagef("%s: its position cannot be used: %v", leader.dataset.name, err)
	}
	g.appends, g.periods = true, at.Periods
	return at, nil
}

// commit commits what the sinks have prepared, unless the period has brought nothing new.
func (g *Group) commit() (err error) {
	var changes []Change
	idle := g.prepared.Periods == g.periods
	for _, s := range g.sinks {
		if s.repeats {
			continue
		}
		change, err := s.change()
		if err != nil {
			return err
		}
		changes, idle = append(changes, change), idle && len(change.Files) == 0
	}
	if len(changes) == 0 || idle && g.appends {
		return nil
	}
	if g.Continue {
		changes[0].Position, err = g.prepared.Encode()
	}
	if err == nil {
		err = Commit(g.sinks[0].ctx, changes...)
	}
	if err != nil {
		return err
	}
	g.appends, g.periods = true, g.prepared.Periods
	for _, s := range g.sinks {
		s.noteCommitted()
	}
	return nil
}
