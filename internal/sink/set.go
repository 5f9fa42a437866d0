package sink

import (
	"context"
	"os"
	"slices"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/progress"
)

// A Set is the outputs of one run. It has the steps of a Destination and of its Txn, and takes all
// outputs through each of them. It is not safe for concurrent use.
type Set struct {
	Main    Destination
	Tees    []Destination
	Rejects Destination // nil if bad records are not diverted

	Journal Journal
	Monitor *progress.Monitor

	txns     []Txn             // in the order of All, as far as they have begun
	prepared progress.Position // by the last Prepare
}

// Chunks is a chunk for each output of a Set.
type Chunks struct {
	Main    Chunk
	Tees    []Chunk
	Rejects Chunk
}

// All returns the main output, the tees and the rejects, in that order, which journals keep.
func (s *Set) All() []Destination {
	all := append([]Destination{s.Main}, s.Tees...)
	if s.Rejects != nil {
		all = append(all, s.Rejects)
	}
	return all
}

// Recover takes every output, and returns the position from which the run goes on: that of its journal,
// or else of the main output.
func (s *Set) Recover(ctx context.Context) (progress.Position, error) {
	s.Journal.main = s.Main
	if err := s.checkOutputs(); err != nil {
		return progress.Position{}, err
	}
	var kept []progress.Position
	for _, d := range s.All() {
		at, err := d.Recover(ctx)
		if err != nil {
			return at, failure(d, err)
		}
		kept = append(kept, at)
	}
	if kept[0].Stage == progress.Published {
		err := s.checkPublished(kept)
		if err == nil {
			s.acknowledge()
		}
		return kept[0], err
	}
	return s.Journal.recover(ctx, kept)
}

// checkOutputs refuses outputs that would write the same file, or that cannot resume as the run asks.
func (s *Set) checkOutputs() error {
	paths := s.Journal.paths()
	for _, d := range s.All() {
		if _, ok := d.(Resumable); !ok && s.Journal.Resume {
			return fault.Usagef("%v cannot continue %s", option.Resume, d.Result().Name)
		}
		if files, ok := d.(interface{ Paths() []string }); ok {
			paths = append(paths, files.Paths()...)
		}
	}
	for i, path := range paths {
		if path != os.DevNull && slices.Contains(paths[:i], path) {
			return fault.Usagef("two outputs would both write %s", path)
		}
	}
	return nil
}

// checkPublished refuses to call a run done if one of its outputs has gone since. That output cannot be
// made again alone, because the run may have replaced its own input.
func (s *Set) checkPublished(kept []progress.Position) error {
	for i, d := range s.All() {
		forgetful, ok := d.(Forgetful)
		if kept[i].Stage != progress.Published && (!ok || !forgetful.Present()) {
			return fault.Usagef("%s has the result of this command and these inputs already, but what the same run wrote to %s is gone; "+
				"put that back, or write it with a command of its own", s.Main.Result().Name, d.Result().Name)
		}
	}
	return nil
}

// Begin starts a period in every output. If from is a checkpoint, they continue from it, or else the
// error is a progress.Mismatch and nothing has been changed.
func (s *Set) Begin(ctx context.Context, from progress.Position) error {
	if err := s.verify(from); err != nil {
		return err
	}
	if err := s.Journal.adopt(ctx, from); err != nil {
		return err
	}
	for i, d := range s.All() {
		begin := d.Begin
		if from.Outputs != nil {
			begin = func() (Txn, error) { return d.(Resumable).Resume(from.Outputs[i]) }
		}
		txn, err := begin()
		if err != nil {
			return failure(d, err)
		}
		s.txns = append(s.txns, txn)
	}
	return nil
}

func (s *Set) verify(from progress.Position) error {
	all := s.All()
	if from.Outputs != nil && len(from.Outputs) != len(all) {
		return progress.Mismatch("a flag has changed since the interrupted run")
	}
	for i, saved := range from.Outputs {
		// The main output is known by where its journal lies, however its name is spelled.
		if i > 0 && saved.Name != all[i].Result().Name {
			return progress.Mismatch("a flag has changed since the interrupted run, which wrote " + saved.Name)
		}
		if err := all[i].(Resumable).Verify(saved, from.Stage == progress.RunEnded); err != nil {
			return progress.Mismatch(err.Error())
		}
	}
	return nil
}

// Write gives each output its chunk.
func (s *Set) Write(chunks *Chunks) error {
	if s.Rejects != nil && chunks.Rejects.Values > 0 {
		if err := s.txns[len(s.txns)-1].Write(&chunks.Rejects); err != nil {
			return failure(s.Rejects, err)
		}
	}
	if err := s.txns[0].Write(&chunks.Main); err != nil {
		return failure(s.Main, err)
	}
	for i, tee := range s.Tees {
		if err := s.txns[1+i].Write(&chunks.Tees[i]); err != nil {
			return failure(tee, err)
		}
	}
	return nil
}

// Flush flushes every output.
func (s *Set) Flush() error {
	for i, txn := range s.txns {
		if err := txn.Flush(); err != nil {
			return failure(s.All()[i], err)
		}
	}
	return nil
}

// WantsCheckpoint reports whether the run keeps checkpoints, and one now would harm no output.
func (s *Set) WantsCheckpoint() bool {
	return s.Journal.Resume && !slices.ContainsFunc(s.All(), func(d Destination) bool { return !d.(Resumable).WantsCheckpoint() })
}

// Prepare makes all that has been written durable. If at is a checkpoint, it then notes that in the journal.
func (s *Set) Prepare(ctx context.Context, at progress.Position) error {
	s.Monitor.Writing.Enter()
	defer s.Monitor.Writing.Leave()
	at.Job = s.Journal.job
	var outputs []progress.Output
	for i, txn := range s.txns {
		saved, err := txn.Prepare(at)
		if err != nil {
			return failure(s.All()[i], err)
		}
		outputs = append(outputs, saved)
	}
	if s.Journal.Resume {
		at.Outputs = outputs
	}
	s.prepared = at
	if at.Stage == progress.Working {
		return s.Journal.write(ctx, at)
	}
	return nil
}

// Commit publishes the outputs, whatever becomes of ctx: from here on, finishing does less harm than
// stopping. Wherever it is cut off, each name holds a whole output, and a new main output means that the
// others are new too.
func (s *Set) Commit(ctx context.Context) error {
	s.Monitor.Writing.Enter()
	defer s.Monitor.Writing.Leave()
	ctx = context.WithoutCancel(ctx)
	if err := s.Journal.beforeCommit(ctx, s.prepared); err != nil {
		return err
	}
	for i, txn := range slices.Backward(s.txns) {
		if err := txn.Commit(); err != nil {
			return failure(s.All()[i], err)
		}
	}
	s.txns = nil
	if err := s.Journal.afterCommit(ctx, s.prepared); err != nil {
		return err
	}
	s.acknowledge()
	return nil
}

func (s *Set) acknowledge() {
	for _, d := range s.All() {
		if output, ok := d.(Acknowledger); ok {
			output.Acknowledge()
		}
	}
}

// Close lets go of the outputs, the main one last, since its lock guards the journal. It discards what was
// not committed, unless keep is set and there is a checkpoint to continue from, which it reports.
func (s *Set) Close(ctx context.Context, keep bool) (resumable bool) {
	resumable = s.Journal.close(context.WithoutCancel(ctx), keep)
	for i, d := range slices.Backward(s.All()) {
		if i < len(s.txns) && !resumable {
			_ = s.txns[i].Abort() // the next run clears what is left
		}
		_ = d.Close() // what the journal counts on has been synced
	}
	s.txns = nil
	return resumable
}
