package lake

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/sink"
)

// This file has a Sink take up what earlier runs have left: their commits, and their checkpoints.

// Recover implements sink.Destination.
func (s *Sink) Recover(ctx context.Context) (at progress.Position, err error) {
	o := &s.options
	s.ctx = ctx
	if o.Stage != nil {
		return at, nil
	}
	s.dataset, err = Open(ctx, o.Store, o.Name, catalog.Options{Delta: o.Layout.Delta, Resume: o.Resume, ClusterJob: o.Gathering != nil, Notify: o.Warn})
	if err != nil {
		return at, err
	}
	s.removal = &removal{dataset: s.dataset, options: o}
	if s.leads {
		at, err = s.recoverLeader()
		s.group.repeats = s.repeats
	} else {
		err = s.recoverMember()
	}
	if s.repeats {
		at.Stage = progress.Published
	}
	return at, err
}

// recoverLeader learns what is left to do, of what the run asks.
func (s *Sink) recoverLeader() (at progress.Position, err error) {
	o, d := &s.options, s.dataset
	s.group.leader = d
	if s.group.Continue {
		return s.group.recover(s.ctx)
	}
	if g := o.Gathering; g != nil {
		runs, err := d.runs(s.ctx)
		s.repeats = slices.Contains(runs, g.Run) && (!g.Rewrites || d.justReplaced())
		return at, err
	}
	s.repeats, s.interrupted, err = d.findRepeat(s.ctx, o)
	switch {
	case err != nil || s.repeats:
	case o.Takes:
		s.ingestion = &ingestion{dataset: d, options: o}
		s.repeats, err = s.ingestion.take(s.ctx)
		s.group.skipped = s.ingestion.skipped
	case o.Mode == ReplaceWhere:
		err = s.removal.choose(s.ctx)
	case o.Mode == Compact && !d.state.Exists:
		err = fault.Usagef("%s is not a dataset", d.name)
	case o.Mode == Compact:
		err = d.relist(s.ctx, o)
	}
	return at, err
}

// recoverMember has a dataset go by the leader, with which it has always been committed.
func (s *Sink) recoverMember() error {
	g := s.group
	// To clear away old rejects is the user's business.
	gone := !s.dataset.state.Exists && !s.options.Rejects
	s.repeats = g.repeats && !gone
	if gone && g.skipped && !g.repeats {
		return fault.Usagef("%s has taken some of the inputs already, but what the same runs wrote to %s is gone; put that back, "+
			"or write it with a command of its own", g.leader.name, s.dataset.name)
	}
	return nil
}

// JournalName implements sink.Resumable. It is "" until the Sink is open, and changes when a new
// local dataset appears.
func (s *Sink) JournalName() string {
	if s.dataset == nil {
		return ""
	}
	return s.dataset.catalog.JournalName()
}

// WantsCheckpoint implements sink.Resumable. A dataset that gets few rows goes by the other outputs,
// so that it does not keep those from their checkpoints.
func (s *Sink) WantsCheckpoint() bool {
	if s.repeats || !s.options.keepsCheckpoints() {
		return s.repeats
	}
	return s.txn.writer.WantsCheckpoint() || s.options.Monitor.Written.Load()-s.written >= s.txn.writer.options.FileSize
}

// Verify implements sink.Resumable.
func (s *Sink) Verify(saved progress.Output, _ bool) error {
	var detail savedSink
	switch err := json.Unmarshal(saved.Detail, &detail); {
	case s.repeats:
		return nil
	case err != nil || detail.Writer == nil || !s.options.keepsCheckpoints():
		return errors.New(saved.Name + " is not as the interrupted run left it")
	}
	return s.dataset.Check(s.ctx, detail.Writer)
}

// Resume implements sink.Resumable.
func (s *Sink) Resume(saved progress.Output) (sink.Txn, error) {
	var detail savedSink
	if err := json.Unmarshal(saved.Detail, &detail); err != nil {
		return s, err
	}
	s.records = saved.Records
	s.stored(saved.Size)
	s.written = s.options.Monitor.Written.Load()
	if s.repeats {
		return s, nil
	}
	if err := s.begin(detail); err != nil {
		return s, err
	}
	return s, s.txn.writer.Restore(detail.Writer)
}
