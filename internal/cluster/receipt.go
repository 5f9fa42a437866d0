package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/store"
)

// A receipt says which files a piece has staged, or what columns it has found for them. Of several
// attempts, the first to store one wins. Its fields are a stored format, under the plan's version.
type receipt struct {
	Read     int64 `json:"read"` // records, rejected ones included
	Rejected int64 `json:"rejected"`
	Written  int64 `json:"written"` // to the main output

	// These two have an element for each dataset, unless they are absent.
	Files   [][]catalog.Staged `json:"files,omitempty"`
	Columns []json.RawMessage  `json:"columns,omitempty"`

	Notes    []string  `json:"notes,omitempty"`
	Partials []partial `json:"partials,omitempty"`
}

func (r *receipt) tally(bytes int64) Tally {
	t := Tally{Pieces: 1, Bytes: bytes, Records: r.Read, Rejects: r.Rejected, Written: r.Written}
	if len(r.Files) > 0 {
		t.Files = int64(len(r.Files[0]))
	}
	return t
}

// staged returns all that the piece has staged in one of the datasets.
func (r *receipt) staged(output int) []catalog.Staged {
	if output >= len(r.Files) {
		return nil
	}
	return r.Files[output]
}

func (a assignment) receiptName(phase string, piece int) string {
	if followsFirstPass(phase) {
		return a.laterName(phase + "-" + number(piece))
	}
	return a.round.stateName(a.folder, phase+"-"+number(piece))
}

// stagePiece stages the files of a piece, unless that has been done.
func (a assignment) stagePiece(ctx context.Context) (Tally, error) {
	return a.once(ctx, a.pass().stage, func() (*receipt, error) {
		columns, err := a.settledColumns(ctx)
		if err != nil {
			return nil, err
		}
		made, err := a.run(ctx, columns, false)
		if err != nil {
			return nil, err
		}
		for i, out := range a.outputs {
			if a.waits(i) && !bytes.Equal(made.Columns[i], columns[i]) {
				return nil, errors.Join(errUnsteady(out.Name), a.discard(ctx, made))
			}
		}
		if a.piece > 0 {
			made.Columns = nil // all have the same
		}
		return made, nil
	})
}

func errUnsteady(name string) error {
	return fault.Usagef("%s: the results have other keys or types than when their columns were found, as they may if the program uses now; "+
		"--out-schema fixes the columns", name)
}

// once counts the piece's receipt of a phase. Unless there is one, it first stores what work gives.
func (a assignment) once(ctx context.Context, at step, work func() (*receipt, error)) (Tally, error) {
	if a.piece < 0 || a.piece >= at.pieces {
		return Tally{}, fault.Usagef("the plan has no piece %d", a.piece)
	}
	size, err := a.bytesOf(at, a.piece)
	if err != nil {
		return Tally{}, err
	}
	stored, err := a.readReceipt(ctx, at.phase, a.piece)
	if err == nil {
		err = a.dropIfUnusable(ctx, at.phase, stored)
	}
	if errors.Is(err, fs.ErrNotExist) {
		stored, err = work()
		if err == nil {
			stored, err = a.offer(ctx, at.phase, stored)
		}
	}
	if err != nil {
		return Tally{}, err
	}
	return stored.tally(size), nil
}

// offer stores made, unless another attempt has been first, and returns the receipt that counts. After an
// error made may have been stored, so its files are left for the commit to take or to clear.
func (a assignment) offer(ctx context.Context, phase string, made *receipt) (*receipt, error) {
	text, err := json.Marshal(made)
	if err != nil {
		return nil, err
	}
	name := statePath(a.folder.Dir, a.receiptName(phase, a.piece))
	if _, err := a.folder.store.PutIf(ctx, name, text, ""); !errors.Is(err, store.ErrConflict) {
		return made, err
	}
	first, err := readAll(ctx, a.folder.store, name)
	if err != nil || bytes.Equal(first, text) {
		return made, err
	}
	if err := a.discard(ctx, made); err != nil {
		return nil, err
	}
	return a.readReceipt(ctx, phase, a.piece)
}

func (a assignment) discard(ctx context.Context, made *receipt) (err error) {
	for i, out := range a.outputs {
		err = errors.Join(err, lake.Discard(ctx, a.folder.store, out.Name, made.staged(i)))
	}
	return errors.Join(err, a.removePartials(ctx, made.Partials))
}

// readReceipt fails with fs.ErrNotExist if the piece is not done. It removes a receipt whose files have gone.
func (a assignment) readReceipt(ctx context.Context, phase string, piece int) (*receipt, error) {
	var stored receipt
	name := a.receiptName(phase, piece)
	if err := a.folder.readState(ctx, name, &stored); err != nil {
		return nil, err
	}
	if len(stored.Files) > len(a.outputs) || len(stored.Columns) > len(a.outputs) || slices.ContainsFunc(stored.Partials, a.malformed) {
		return nil, a.folder.damaged(name)
	}
	for i, out := range a.outputs {
		if lake.Lost(ctx, a.folder.store, out.Name, stored.staged(i)) {
			return nil, errors.Join(fs.ErrNotExist, a.folder.store.Remove(ctx, statePath(a.folder.Dir, name)))
		}
	}
	return &stored, nil
}

// run runs the job on the piece. The tables start with the given columns, one element for each dataset.
func (a assignment) run(ctx context.Context, columns []json.RawMessage, survey bool) (*receipt, error) {
	f, j, setup := a.folder, a.job, a.setup
	setup.Hash, setup.Stages = true, map[string]*lake.Stage{}
	for i, out := range a.outputs {
		setup.Stages[out.Name] = lake.NewStage(f.store, out.Name, lake.Share{Base: a.round.Bases[i], Number: a.piece, Columns: columns[i], Survey: survey})
	}
	notes := recordWarnings(&setup)
	result, partials, err := a.runJob(ctx, j, setup, survey)
	if err != nil {
		return nil, err
	}

	made := &receipt{Read: result.Records, Rejected: result.Rejects, Written: result.Output.Records, Notes: notes(), Partials: partials}
	for _, out := range a.outputs {
		stage := setup.Stages[out.Name]
		made.Files, made.Columns = append(made.Files, stage.Batch().Files), append(made.Columns, stage.Columns())
	}
	return made, nil
}
