package lake

import (
	"context"
	"errors"
	"strings"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/delta"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/progress"
)

// This file keeps the position of a Group in a note of its leader.

// sharedPosition begins the key of each follower's position in a shared lake.
const sharedPosition = catalog.NotePosition + "-"

// recover returns the position of the leader, which has just been opened.
func (g *Group) recover(ctx context.Context) (at progress.Position, _ error) {
	d := g.leader
	d.positionKey = catalog.NotePosition
	if d.state.Shared {
		d.positionKey = sharedPosition + g.Follower
	}
	at, found, err := d.readPosition(ctx, d.positionKey)
	if err == nil && !found && d.state.Shared {
		at, found, err = g.takeOver(ctx)
	}
	g.appends, g.periods = found, at.Periods
	return at, err
}

func (d *Dataset) readPosition(ctx context.Context, key string) (at progress.Position, found bool, _ error) {
	stored, err := d.base.Note(ctx, key)
	if err != nil || stored == nil {
		return at, false, err
	}
	at, err = progress.ParsePosition(stored)
	if err != nil {
		return at, false, fault.Usagef("%s: its position cannot be used: %v", d.name, err)
	}
	return at, true, nil
}

// takeOver looks for the job's position among those of the other followers of a table.
func (g *Group) takeOver(ctx context.Context) (_ progress.Position, found bool, _ error) {
	for _, key := range delta.NoteKeys(g.leader.base) {
		if !strings.HasPrefix(key, sharedPosition) {
			continue
		}
		at, found, err := g.leader.readPosition(ctx, key)
		if errors.Is(err, catalog.ErrConflict) {
			continue // its follower has just committed, and so is another
		}
		if found {
			found, err = g.Owns(ctx, at.Place)
		}
		if found || err != nil {
			g.formerKey = key
			return at, found, err
		}
	}
	return progress.Position{}, false, nil
}

// notePosition adds the position to the leader's next commit.
func (g *Group) notePosition() (err error) {
	notes := g.leader.change.Notes
	if g.formerKey != "" {
		notes[g.formerKey] = nil
	}
	notes[g.leader.positionKey], err = g.position.Encode()
	return err
}
