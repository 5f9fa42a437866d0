package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/stream"
)

// lookups is how many receipts are read at once.
const lookups = 32

func (a assignment) receiptName(phase string, piece int) string {
	followsFirstPass := phase == phaseMerge || phase == phaseResultSurvey || phase == phaseResults
	return a.stateName(fmt.Sprintf("%s-%06d", phase, piece), followsFirstPass)
}

// tally counts the work of a receipt. Bytes count only in the phases that run the programs on them.
func (a assignment) tally(phase string, piece int, r *receipt) Tally {
	t := Tally{Pieces: 1, Records: r.Read, Rejects: r.Rejected, Written: r.Written, Files: int64(len(r.staged(0)))}
	if phase == phaseSurvey || phase == phaseStage {
		_, t.Bytes = a.plan.inputs(piece)
	}
	return t
}

// once counts the piece's receipt of a phase. Unless there is one, it first stores the one that work makes.
func (a assignment) once(ctx context.Context, phase string, work func() (*receipt, error)) (Tally, error) {
	if a.piece < 0 || a.piece >= a.pieces(phase) {
		return Tally{}, fault.Usagef("the plan has no piece %d", a.piece)
	}
	stored, err := a.readReceipt(ctx, phase, a.piece)
	if err == nil {
		err = a.dropIfUnusable(ctx, phase, stored)
	}
	if errors.Is(err, fs.ErrNotExist) {
		stored, err = work()
		if err == nil {
			stored, err = a.offer(ctx, phase, stored)
		}
	}
	if err != nil {
		return Tally{}, err
	}
	return a.tally(phase, a.piece, stored), nil
}

// offer stores made, unless another attempt has been first, and returns the receipt that counts. After an
// error made may have been stored, so its files are left for the commit to take or to clear.
func (a assignment) offer(ctx context.Context, phase string, made *receipt) (*receipt, error) {
	text, err := json.Marshal(made)
	if err != nil {
		return nil, err
	}
	if taken, err := a.folder.offer(ctx, a.receiptName(phase, a.piece), text); taken || err != nil {
		return made, err
	}
	if err := a.discard(ctx, made); err != nil {
		return nil, err
	}
	return a.readReceipt(ctx, phase, a.piece)
}

// discard removes all that a receipt names.
func (a assignment) discard(ctx context.Context, r *receipt) (err error) {
	for i, name := range a.outputs {
		err = errors.Join(err, catalog.Discard(ctx, a.folder.store, name, r.staged(i)))
	}
	return errors.Join(err, a.removePartials(ctx, r.Partials...))
}

// dropIfUnusable removes the piece's receipt if that must be made again, and then fails with fs.ErrNotExist.
func (a assignment) dropIfUnusable(ctx context.Context, phase string, stored *receipt) error {
	if usable, err := a.usable(ctx, stored.Partials); usable || err != nil {
		return err
	}
	if err := a.folder.remove(ctx, a.receiptName(phase, a.piece)); err != nil {
		return err
	}
	return cmp.Or(a.discard(ctx, stored), fs.ErrNotExist)
}

// readReceipt fails with fs.ErrNotExist if the piece is not done. It removes a receipt whose files have gone.
func (a assignment) readReceipt(ctx context.Context, phase string, piece int) (*receipt, error) {
	var stored receipt
	name := a.receiptName(phase, piece)
	if err := a.folder.read(ctx, name, &stored); err != nil {
		return nil, err
	}
	if len(stored.Files) > len(a.outputs) || len(stored.Columns) > len(a.outputs) || slices.ContainsFunc(stored.Partials, a.malformed) {
		return nil, a.folder.damaged(name)
	}
	for i, output := range a.outputs {
		if catalog.Lost(ctx, a.folder.store, output, stored.staged(i)) {
			return nil, errors.Join(fs.ErrNotExist, a.folder.remove(ctx, name))
		}
	}
	return &stored, nil
}

// eachReceipt gives visit the receipt of every piece in a phase that has ended, in order, and returns their sum.
func (a assignment) eachReceipt(ctx context.Context, phase string, visit func(*receipt) error) (total Tally, _ error) {
	pieces := make([]int, a.pieces(phase))
	for i := range pieces {
		pieces[i] = i
	}
	receipts := stream.ParallelMap(stream.Of(pieces...), lookups, func(ctx context.Context, piece int) (*receipt, error) {
		return a.madeReceipt(ctx, phase, piece)
	})
	err := receipts(ctx, func(stored *receipt) error {
		total.add(a.tally(phase, total.Pieces, stored))
		return visit(stored)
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
