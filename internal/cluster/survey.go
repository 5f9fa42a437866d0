package cluster

import (
	"context"
	"encoding/json"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format/table"
	"github.com/weir-streams/weir/internal/shape"
)

// The files of one commit share their columns, which are those of every result. So a job that writes a
// table first runs only to find them. To keep the rows instead would take a key that workers do not have.

// surveyPiece finds the columns of a piece's results, unless that has been done.
func (a assignment) surveyPiece(ctx context.Context) (Tally, error) {
	a.setup.Stderr, a.setup.Warn, a.setup.Notify = nil, func(string) {}, nil // the next phase says it all again
	return a.once(ctx, a.pass().survey, func() (*receipt, error) {
		return a.run(ctx, make([]json.RawMessage, len(a.outputs)), true)
	})
}

// settleColumns merges the columns of each piece in turn, which begin with those that the datasets have.
func (a assignment) settleColumns(ctx context.Context) (*sequel, error) {
	merged := make([]shape.Shape, len(a.outputs))
	total, err := a.eachReceipt(ctx, a.pass().survey, func(piece *receipt) error {
		for i, columns := range piece.Columns {
			if err := a.mergeColumns(merged, i, columns); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if !hasWholeInputProgram(&a.job) { // or else this pass has only some of the counts
		if err := a.gates.pass(total); err != nil {
			return nil, err
		}
	}
	settled := make([]*shape.Shape, len(merged))
	for i := range merged {
		settled[i] = merged[i].Clone() // numbered as in a table that starts with them
	}
	stage := a.pass().stage
	next := &sequel{Phase: stage.phase, Pieces: stage.pieces, Done: Tally{Bytes: total.Bytes}}
	if a.division != nil {
		next.Done = a.division.Done
	}
	return next, a.folder.writeState(ctx, a.columnsName(), settled)
}

func (a assignment) mergeColumns(merged []shape.Shape, output int, stored json.RawMessage) error {
	if !a.waits(output) || stored == nil {
		return nil
	}
	var columns shape.Shape
	if err := json.Unmarshal(stored, &columns); err != nil {
		return fault.Usagef("the columns of %s: %v", a.outputs[output].Name, err)
	}
	merged[output].Merge(&columns)
	if merged[output].Root.Wide {
		return fault.Usagef("%s: %v", a.outputs[output].Name, table.ErrTooWide)
	}
	return nil
}

func (a assignment) columnsName() string {
	if a.division != nil {
		return a.laterName("columns")
	}
	return a.round.stateName(a.folder, "columns")
}

// settledColumns has an element for each dataset. Only those of tables that wait mean anything.
func (a assignment) settledColumns(ctx context.Context) ([]json.RawMessage, error) {
	columns := make([]json.RawMessage, len(a.outputs))
	if !a.surveys() {
		return columns, nil
	}
	err := a.folder.readState(ctx, a.columnsName(), &columns)
	if err == nil && len(columns) != len(a.outputs) {
		err = a.folder.damaged(a.columnsName())
	}
	return columns, err
}
