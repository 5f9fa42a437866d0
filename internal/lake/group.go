package lake

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/progress"
)

// A Group is the datasets among the outputs of one run, which commit together. The zero Group has
// none. It is not safe for concurrent use.
type Group struct {
	// Continue has the first dataset keep the run's position. If it has one, the run goes on from there
	// and adds to its datasets. Follower tells this job from others that follow files into a shared lake.
	Continue bool
	Follower string

	sinks    []*Sink           // the first leads the commit
	repeated string            // the fingerprint of the interrupted run that this one repeats, if it does
	skipped  bool              // the leader has taken some of the inputs before
	appends  bool              // the datasets hold earlier periods of this job
	periods  int64             // how many
	prepared progress.Position // of the next commit
}

// positionKey returns the key of the note that holds the position.
func (g *Group) positionKey() string {
	if g.sinks[0].dataset.state.Shared {
		return catalog.NotePosition + "-" + g.Follower
	}
	return catalog.NotePosition
}

// recover returns the position of the first dataset, which has just been opened.
func (g *Group) recover() (at progress.Position, _ error) {
	leader := g.sinks[0]
	stored, err := leader.dataset.base.Note(leader.ctx, g.positionKey())
	if err != nil || stored == nil {
		return at, err
	}
	at, err = progress.ParsePosition(stored)
	if err != nil {
		return at, fault.Usagef("%s: its position cannot be used: %v", leader.dataset.name, err)
	}
	g.appends, g.periods = true, at.Periods
	return at, nil
}

// commit commits what the sinks have prepared, unless that would change nothing.
func (g *Group) commit() (err error) {
	leader := g.sinks[0]
	var plans []*plan
	idle := g.appends && g.prepared.Periods == g.periods || leader.options.Mode == Compact
	for _, s := range g.sinks {
		if !s.repeats {
			plans, idle = append(plans, s.plan), idle && len(s.plan.change.Add) == 0
		}
	}
	if g.Continue {
		leader.plan.change.Notes[g.positionKey()], err = g.prepared.Encode()
	}
	before := leader.dataset.state
	if err == nil && len(plans) > 0 && !idle {
		err = commitPlans(leader.ctx, plans)
	}
	if err != nil {
		return err
	}
	g.appends, g.periods = true, g.prepared.Periods
	for _, s := range slices.Backward(g.sinks) {
		if s.repeats {
			continue
		}
		if s.options.Main {
			err = s.report(before)
		}
		s.endCommit(s.plan.change.Add)
	}
	leader.Acknowledge()
	return err
}

// report tells the user what a commit has done, unless it has only added rows. before is the dataset as it
// was. After a compaction it first deletes the files that no reader needs any more.
func (s *Sink) report(before catalog.State) error {
	d, change := s.dataset, &s.plan.change
	var added, kept int64
	for _, f := range s.batch.Files {
		added += f.Records
	}
	for _, f := range change.Add {
		kept += f.Records
	}
	_, removed := catalog.Total(change.Remove)
	removed -= kept - added
	message := fmt.Sprintf("%s: added %s and removed %s", d.name, countRows(added), humanize.Comma(removed))
	switch {
	case s.options.Mode == Compact:
		deleted, err := d.catalog.Vacuum(s.ctx, d.base)
		if err != nil {
			return err
		}
		message = fmt.Sprintf("%s: joined %s into %d", d.name, english.Plural(len(change.Remove), "file", ""), len(change.Add))
		if before.Shared {
			message += fmt.Sprintf(", and deleted %d that no version needs any more", deleted)
		}
	case removed == 0 && s.options.Mode != ReplaceWhere:
		return nil
	case removed > 0 && before.Shared:
		message += fmt.Sprintf("; version %d has them still", before.Version)
	}
	s.options.Notify(message)
	return nil
}
