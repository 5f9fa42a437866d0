package cluster

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/stream"
)

// commitStaged makes the files of all pieces the datasets' next commit, if they pass the gates.
func commitStaged(ctx context.Context, a assignment) (*sequel, error) {
	s, err := newStaging(ctx, a)
	if err != nil {
		return nil, err
	}
	return nil, s.folder.withDatasets(ctx, func(open *openRound) error {
		if !open.committed {
			if err := s.commit(ctx, open); err != nil {
				return err
			}
		}
		if err := s.sweep(ctx); err != nil {
			s.setup.Warn("what is left of the job's state stays until the next job: " + err.Error())
		}
		return nil
	})
}

func (s staging) commit(ctx context.Context, open *openRound) error {
	if err := s.round.check(open.round, s.outputs); err != nil {
		return err
	}
	changes := make([]lake.Change, len(s.outputs))
	for i, d := range open.datasets {
		changes[i] = lake.Change{Dataset: d, Run: s.folder.run()}
	}
	passes, err := s.passes(ctx)
	if err != nil {
		return err
	}
	var notes noteCounts
	var total Tally
	for _, p := range passes {
		done, err := p.collect(ctx, changes, &notes)
		if err != nil {
			return err
		}
		total.add(done)
	}
	if err := s.gates.pass(total); err != nil {
		return err
	}
	if err := checkPartitions(changes[0].Files, cmp.Or(s.gates.MaxPartitions, lake.DefaultMaxPartitions)); err != nil {
		return err
	}
	if err := s.folder.keepNotes(ctx, notes); err != nil {
		return err
	}
	return lake.Commit(ctx, changes...)
}

// collect adds to changes what the pass of s has staged.
func (s staging) collect(ctx context.Context, changes []lake.Change, notes *noteCounts) (Tally, error) {
	stage := s.pass().stage
	for i := range changes {
		if s.writes(i) {
			changes[i].Numbers = int64(stage.pieces)
		}
	}
	return s.eachShare(ctx, stage, func(piece *share) error {
		for i, files := range piece.Files {
			changes[i].Files = append(changes[i].Files, files...)
		}
		for i, columns := range piece.Columns {
			if s.writes(i) && string(columns) != "null" {
				changes[i].Columns = columns
			}
		}
		changes[0].Rejects = append(changes[0].Rejects, piece.Rejects...)
		notes.add(piece.Notes)
		return nil
	})
}

func checkPartitions(files []catalog.Staged, most int) error {
	seen := map[string]bool{}
	for _, f := range files {
		partition := catalog.PartitionOf(f.Name)
		seen[partition] = true
		if len(seen) > most {
			return lake.TooManyPartitions(most, partition)
		}
	}
	return nil
}

// eachShare gives visit the share of every piece in a phase, in order, and returns their sum.
func (s staging) eachShare(ctx context.Context, at step, visit func(*share) error) (total Tally, _ error) {
	pieces := make([]int, at.pieces)
	for i := range pieces {
		pieces[i] = i
	}
	shares := stream.ParallelMap(stream.Of(pieces...), lookups, func(ctx context.Context, piece int) (*share, error) {
		return s.madeShare(ctx, at.phase, piece)
	})
	err := shares(ctx, func(stored *share) error {
		size, err := s.bytesOf(at, total.Pieces)
		total.add(stored.tally(size))
		return cmp.Or(err, visit(stored))
	})
	return total, err
}

// madeShare is readShare for a piece that has been done.
func (s staging) madeShare(ctx context.Context, phase string, piece int) (*share, error) {
	stored, err := s.readShare(ctx, phase, piece)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Usagef("what piece %d had made has gone; the same command makes it again", piece)
	}
	return stored, err
}

// sweep follows the commit. It removes the receipts, and what attempts that did not count have staged.
// The commit itself has aborted the uploads of data.
func (s staging) sweep(ctx context.Context) error {
	f := s.folder
	err := f.clearState(ctx, f.Dir, func(name string) bool { return strings.HasPrefix(name, f.id+"-") || lake.IsStaged(name) })
	for _, out := range s.outputs[1:] {
		if store.KindOf(out.Name) == store.Local {
			err = errors.Join(err, f.clearState(ctx, out.Name, lake.IsStaged))
			_ = os.Remove(store.Join(out.Name, stateFolder)) // unless it is another job's too
		}
	}
	if store.KindOf(f.Dir) == store.S3 {
		own := map[string]bool{}
		for piece := range f.Pieces {
			own[s.rejectsName(piece)] = f.keepsRejects()
		}
		err = errors.Join(err, f.store.AbortUploads(ctx, f.Dir, func(name string) bool { return own[name] || f.ownsState(name) }))
	}
	return err
}
