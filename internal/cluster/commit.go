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
func (a assignment) commitStaged(ctx context.Context) (*sequel, error) {
	return nil, a.folder.withDatasets(ctx, func(open *openRound) error {
		if !open.committed {
			if err := a.commit(ctx, open); err != nil {
				return err
			}
		}
		if err := a.sweep(ctx); err != nil {
			a.setup.Warn("what is left of the job's state stays until the next job: " + err.Error())
		}
		return nil
	})
}

func (a assignment) commit(ctx context.Context, open *openRound) error {
	if err := a.round.check(open.round, a.outputs); err != nil {
		return err
	}
	changes := make([]lake.Change, len(a.outputs))
	for i, d := range open.datasets {
		changes[i] = lake.Change{Dataset: d, Run: a.folder.run()}
	}
	passes, err := a.passes(ctx)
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
	if err := a.gates.pass(total); err != nil {
		return err
	}
	if err := checkPartitions(changes[0].Files, cmp.Or(a.gates.MaxPartitions, lake.DefaultMaxPartitions)); err != nil {
		return err
	}
	if err := a.folder.keepNotes(ctx, notes); err != nil {
		return err
	}
	return lake.Commit(ctx, changes...)
}

// collect adds to changes what the pieces of this pass have staged.
func (a assignment) collect(ctx context.Context, changes []lake.Change, notes *noteCounts) (Tally, error) {
	stage := a.pass().stage
	for i := range changes {
		if a.writes(i) {
			changes[i].Numbers = int64(stage.pieces)
		}
	}
	return a.eachReceipt(ctx, stage, func(piece *receipt) error {
		for i, files := range piece.Files {
			changes[i].Files = append(changes[i].Files, files...)
		}
		for i, columns := range piece.Columns {
			if a.writes(i) && string(columns) != "null" {
				changes[i].Columns = columns
			}
		}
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

// eachReceipt gives visit the receipt of every piece in a phase, in order, and returns their sum.
func (a assignment) eachReceipt(ctx context.Context, at step, visit func(*receipt) error) (total Tally, _ error) {
	pieces := make([]int, at.pieces)
	for i := range pieces {
		pieces[i] = i
	}
	receipts := stream.ParallelMap(stream.Of(pieces...), lookups, func(ctx context.Context, piece int) (*receipt, error) {
		return a.madeReceipt(ctx, at.phase, piece)
	})
	err := receipts(ctx, func(stored *receipt) error {
		size, err := a.bytesOf(at, total.Pieces)
		total.add(stored.tally(size))
		return cmp.Or(err, visit(stored))
	})
	return total, err
}

// madeReceipt is readReceipt for a piece that has been done.
func (a assignment) madeReceipt(ctx context.Context, phase string, piece int) (*receipt, error) {
	stored, err := a.readReceipt(ctx, phase, piece)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Usagef("what piece %d had made has gone; the same command makes it again", piece)
	}
	return stored, err
}

// sweep follows the commit. It removes the receipts, and what attempts that did not count have staged.
// The commit itself has aborted the uploads of data.
func (a assignment) sweep(ctx context.Context) error {
	f := a.folder
	err := f.clearState(ctx, f.Dir, func(name string) bool { return strings.HasPrefix(name, f.id+"-") || lake.IsStaged(name) })
	for _, out := range a.outputs[1:] {
		if store.KindOf(out.Name) == store.Local {
			err = errors.Join(err, f.clearState(ctx, out.Name, lake.IsStaged))
			_ = os.Remove(store.Join(out.Name, stateFolder)) // unless it is another job's too
		}
	}
	if store.KindOf(f.Dir) == store.S3 {
		err = errors.Join(err, f.store.AbortUploads(ctx, f.Dir, f.ownsState))
	}
	return err
}
