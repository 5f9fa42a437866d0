package lake

import (
	"encoding/json"

	"github.com/weir-streams/weir/internal/sink"
)

// A Group is the datasets among the outputs of one run, which commit together. The zero Group has
// none. It is not safe for concurrent use.
type Group struct {
	// Continue lets the run add to its datasets, whatever their Mode, if the first has a Position.
	Continue bool

	sinks    []*Sink // the first leads the commit
	position json.RawMessage
}

// Sinks returns those of g, in the order in which they were made.
func (g *Group) Sinks() []*Sink { return g.sinks }

// Position returns the last that a commit has recorded, or nil. The sinks must be open.
func (g *Group) Position() json.RawMessage { return g.sinks[0].dataset.Position() }

// Commit finishes the sinks, if there are any, and commits them. It records position, which must be
// small, unless that is nil.
func (g *Group) Commit(position json.RawMessage) error {
	for _, s := range g.sinks {
		if err := s.Finish(); err != nil {
			return sink.Failure(s, err)
		}
	}
	if len(g.sinks) == 0 {
		return nil
	}
	g.position = position
	return sink.Failure(g.sinks[0], g.sinks[0].Commit())
}

// Next readies the sinks, after a commit, for the chunks of another. That one appends.
func (g *Group) Next() error {
	for _, s := range g.sinks {
		if err := s.begin(Append); err != nil {
			return sink.Failure(s, s.refusal(err))
		}
	}
	return nil
}

// commit commits what the sinks have finished.
func (g *Group) commit() error {
	var changes []Change
	for _, s := range g.sinks {
		if s.repeats {
			continue
		}
		change, err := s.change()
		if err != nil {
			return err
		}
		changes = append(changes, change)
	}
	if len(changes) == 0 {
		return nil
	}
	changes[0].Position = g.position
	if err := Commit(g.sinks[0].ctx, changes...); err != nil {
		return err
	}
	for _, s := range g.sinks {
		s.noteCommitted()
	}
	return nil
}
