package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"

	"github.com/weir-streams/weir/internal/whole"
)

// This file has what lies between the two passes of a job with programs over the whole input.

// mostRanges bounds the ranges of one table, since each is read from every piece.
const mostRanges = 1000

// beginMerges divides the partial states that the first pass has left into ranges of keys. Of several
// attempts the first counts, since some of its ranges may have been merged.
func (a assignment) beginMerges(ctx context.Context) (_ sequel, err error) {
	a.division, err = a.readDivision(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		err = a.offerDivision(ctx)
		if err == nil {
			a.division, err = a.readDivision(ctx)
		}
	}
	if err != nil {
		return sequel{}, err
	}
	return a.sequel(phaseMerge), nil
}

func (a assignment) offerDivision(ctx context.Context) error {
	held := a.job.NewSpool(a.setup)
	defer held.Close()
	var d division
	for output, plan := range a.wholes {
		if plan == nil {
			continue
		}
		indexes := func(ctx context.Context, emit func(*whole.Index) error) (err error) {
			d.Done, err = a.eachReceipt(ctx, phaseStage, func(piece *receipt) error {
				p, err := a.partialOf(piece, output)
				if err != nil {
					return err
				}
				return emit(p.Index)
			})
			return err
		}
		divided, err := plan.Divide(ctx, held, indexes, a.plan.meanPiece(), min(len(a.plan.Pieces), mostRanges))
		if err != nil {
			return err
		}
		d.add(output, divided)
	}
	d.Done.Pieces, d.Done.Bytes = 0, a.readings()*d.Done.Bytes
	text, err := json.Marshal(d)
	if err == nil {
		_, err = a.folder.offer(ctx, a.divisionName(), text)
	}
	return err
}

// mergeRange merges what all pieces have in one range, unless that has been done.
func (a assignment) mergeRange(ctx context.Context) (Tally, error) {
	return a.once(ctx, phaseMerge, func() (*receipt, error) {
		r := a.division.Merges[a.piece]
		held := a.job.NewSpool(a.setup)
		defer held.Close()
		state := a.wholes[r.Output].NewState(whole.Options{Spool: held, Monitor: a.setup.Monitor})
		defer state.Close()
		if err := a.loadRange(ctx, state, r); err != nil {
			return nil, err
		}
		saved, err := a.savePartial(ctx, r.Output, state)
		return &receipt{Partials: []partial{saved}}, err
	})
}

// endMerges begins the second pass.
func (a assignment) endMerges(context.Context) (sequel, error) { return a.sequel(a.startOfPass()), nil }

// loadRange reads the pieces one at a time, so its memory does not depend on how many they are.
func (a assignment) loadRange(ctx context.Context, state *whole.State, r keyRange) error {
	_, err := a.eachReceipt(ctx, phaseStage, func(piece *receipt) error { return a.loadPartial(ctx, piece, r, state.Load) })
	return err
}

// loadResult loads all that a piece of the second pass needs.
func (a assignment) loadResult(ctx context.Context, state *whole.State, wanted resultPiece) error {
	for i, r := range a.division.Merges {
		if r.Output != wanted.Output {
			continue
		}
		merged, err := a.madeReceipt(ctx, phaseMerge, i)
		if err == nil {
			err = a.loadPartial(ctx, merged, r, state.LoadMerged)
		}
		if err != nil {
			return err
		}
	}
	if wanted.Range == nil {
		return nil
	}
	return a.loadRange(ctx, state, keyRange{wanted.Output, *wanted.Range})
}
