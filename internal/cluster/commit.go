package cluster

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/store"
)

// endFirstPass commits the job, unless its pieces have left partial states to be merged.
func (a assignment) endFirstPass(ctx context.Context) (sequel, error) {
	if hasWholeInputProgram(&a.job) {
		return a.beginMerges(ctx)
	}
	return a.commit(ctx)
}

// commit makes the files of all pieces the datasets' next commit, if they pass the gates.
func (a assignment) commit(ctx context.Context) (end sequel, _ error) {
	a.setup.Notify = func(text string) { end.Report = text } // a commit tells only how many rows it has added and removed
	_, err := a.withOutputs(ctx, func(outputs *sink.Set, datasets []*lake.Sink, now round) error {
		if err := a.checkRound(a.round, now); err != nil {
			return err
		}
		shares, err := a.gather(ctx)
		if err != nil {
			return err
		}
		for i, dataset := range datasets {
			if err := dataset.Adopt(shares[i]); err != nil {
				return err
			}
		}
		if err := outputs.Prepare(ctx, progress.Position{Stage: progress.RunEnded}); err != nil {
			return err
		}
		return outputs.Commit(ctx)
	})
	if err != nil {
		return sequel{}, err
	}
	if err := a.sweep(ctx); err != nil {
		a.setup.Warn("what is left of the job's state stays until the next job: " + err.Error())
	}
	return end, nil
}

// gather returns what the pieces of all passes have staged for each output, if that passes the gates. It
// stores their warnings for the client.
func (a assignment) gather(ctx context.Context) (shares []lake.Batch, err error) {
	shares = make([]lake.Batch, len(a.outputs))
	var notes noteCounts
	total, err := a.gatherPass(ctx, shares, &notes)
	if err != nil {
		return nil, err
	}
	if hasWholeInputProgram(&a.job) {
		a.division, err = a.readDivision(ctx)
		if err != nil {
			return nil, err
		}
		results, err := a.gatherPass(ctx, shares, &notes)
		if err != nil {
			return nil, err
		}
		total.add(results)
	}
	if err := a.limits.passGates(total); err != nil {
		return nil, err
	}
	return shares, notes.keep(ctx, a.folder, a.plan.id)
}

// gatherPass adds to shares and notes what the pieces of the present pass have left.
func (a assignment) gatherPass(ctx context.Context, shares []lake.Batch, notes *noteCounts) (Tally, error) {
	_, stage := a.pass()
	return a.eachReceipt(ctx, stage, func(piece *receipt) error {
		for i := range shares {
			shares[i].Files = append(shares[i].Files, piece.staged(i)...)
			if a.writes(i) {
				shares[i].Numbers++
			}
		}
		for i, columns := range piece.Columns {
			if a.writes(i) {
				shares[i].Columns = columns
			}
		}
		notes.add(piece.Notes)
		return nil
	})
}

// sweep follows the commit. It removes the receipts, and what attempts that did not count have staged.
// The commit itself has aborted the uploads of data.
func (a assignment) sweep(ctx context.Context) error {
	f, id := a.folder, a.plan.id
	err := f.clear(ctx, func(name string) bool { return strings.HasPrefix(name, id+"-") || catalog.IsStaged(name) })
	for _, name := range a.outputs[1:] {
		if store.KindOf(name) == store.Local {
			other := folder{f.store, name}
			err = errors.Join(err, other.clear(ctx, catalog.IsStaged))
			_ = os.Remove(other.root()) // unless another job has its state there
		}
	}
	if store.KindOf(f.dir) == store.S3 {
		isState := func(name string) bool { return strings.HasPrefix(name, catalog.JobState+"/"+id) }
		err = errors.Join(err, f.store.AbortUploads(ctx, f.dir, isState))
	}
	return err
}
