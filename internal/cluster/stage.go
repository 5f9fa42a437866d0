package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format/table"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/shape"
)

// This file has the two phases of a pass. The files of one commit share their columns, which are those of
// every result. So a pass that writes a table first runs only to find them. To keep the rows until then
// would take a key that workers do not have.

func (a assignment) columnsName() string { return a.stateName("columns", a.division != nil) }

// surveyPiece finds the columns of a piece's results, unless that has been done.
func (a assignment) surveyPiece(ctx context.Context) (Tally, error) {
	a.setup.Stderr, a.setup.Warn, a.setup.Notify = nil, func(string) {}, nil // the next phase says it all again
	survey, _ := a.pass()
	return a.once(ctx, survey, func() (*receipt, error) { return a.run(ctx, make([]json.RawMessage, len(a.outputs)), true) })
}

// settleColumns merges the columns of each piece in turn, which begin with those that the datasets have.
func (a assignment) settleColumns(ctx context.Context) (sequel, error) {
	survey, stage := a.pass()
	merged := make([]shape.Shape, len(a.outputs))
	total, err := a.eachReceipt(ctx, survey, func(piece *receipt) error {
		for i, columns := range piece.Columns {
			if err := a.mergeColumns(merged, i, columns); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && !hasWholeInputProgram(&a.job) { // or else this pass has only some of the counts
		err = a.limits.passGates(total)
	}
	if err != nil {
		return sequel{}, err
	}
	settled := make([]*shape.Shape, len(merged))
	for i := range merged {
		settled[i] = merged[i].Clone() // numbered as in a table that starts with them
	}
	next := a.sequel(stage)
	next.Done.Bytes += total.Bytes
	return next, a.folder.write(ctx, a.columnsName(), settled)
}

func (a assignment) mergeColumns(merged []shape.Shape, output int, stored json.RawMessage) error {
	if !a.waits(output) || stored == nil {
		return nil
	}
	var columns shape.Shape
	if err := json.Unmarshal(stored, &columns); err != nil {
		return fault.Usagef("the columns of %s: %v", a.outputs[output], err)
	}
	merged[output].Merge(&columns)
	if merged[output].Root.Wide {
		return fault.Usagef("%s: %v", a.outputs[output], table.ErrTooWide)
	}
	return nil
}

// settledColumns has an element for each output. Only those of tables that wait mean anything.
func (a assignment) settledColumns(ctx context.Context) ([]json.RawMessage, error) {
	columns := make([]json.RawMessage, len(a.outputs))
	if !a.surveys() {
		return columns, nil
	}
	err := a.folder.read(ctx, a.columnsName(), &columns)
	if err == nil && len(columns) != len(a.outputs) {
		err = a.folder.damaged(a.columnsName())
	}
	return columns, err
}

// stagePiece stages the files of a piece, unless that has been done.
func (a assignment) stagePiece(ctx context.Context) (Tally, error) {
	_, stage := a.pass()
	return a.once(ctx, stage, func() (*receipt, error) {
		columns, err := a.settledColumns(ctx)
		if err != nil {
			return nil, err
		}
		made, err := a.run(ctx, columns, false)
		if err != nil {
			return nil, err
		}
		for i, name := range a.outputs {
			if a.waits(i) && !bytes.Equal(made.Columns[i], columns[i]) {
				return nil, errors.Join(errUnsteady(name), a.discard(ctx, made))
			}
		}
		if a.piece > 0 {
			made.Columns = nil // all pieces have the same
		}
		return made, nil
	})
}

func errUnsteady(name string) error {
	return fault.Usagef("%s: the results have other keys or types than when their columns were found, as they may if the program uses now; "+
		"%v fixes the columns", name, option.OutSchema)
}
