package dataset

import (
	"encoding/json"

	"github.com/weir-streams/weir/internal/output"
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

// SetPosition gives the next commit a position to record, which must be small.
func (g *Group) SetPosition(position json.RawMessage) { g.position = position }

// Next readies the sinks, after a commit, for the chunks of another. That one appends.
func (g *Group) Next() error {
	for _, s := range g.sinks {
		if err := s.begin(Append); err != nil {
			return output.Failure(s, s.refusal(err))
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
