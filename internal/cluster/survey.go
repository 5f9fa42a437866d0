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
func surveyPiece(ctx context.Context, a assignment) (Tally, error) {
	a.setup.Stderr, a.setup.Warn, a.setup.Notify = nil, func(string) {}, nil // the next phase says it all again
	s, err := newPass(ctx, a)
	if err != nil {
		return Tally{}, err
	}
	return s.once(ctx, s.pass().survey, func() (*share, error) {
		return s.run(ctx, make([]json.RawMessage, len(s.outputs)), true)
	})
}

// settleColumns merges the columns that the datasets have with those of each piece in turn.
func settleColumns(ctx context.Context, a assignment) (*sequel, error) {
	s, err := newPass(ctx, a)
	if err != nil {
		return nil, err
	}
	merged := make([]shape.Shape, len(s.outputs))
	for i, base := range s.round.Bases {
		if err := s.mergeColumns(merged, i, base.Columns); err != nil {
			return nil, err
		}
	}
	total, err := s.eachShare(ctx, s.pass().survey, func(piece *share) error {
		for i, columns := range piece.Columns {
			if err := s.mergeColumns(merged, i, columns); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if !overWholeInput(&s.job) { // or else this pass has only some of the counts
		if err := s.gates.pass(total); err != nil {
			return nil, err
		}
	}
	settled := make([]*shape.Shape, len(merged))
	for i := range merged {
		settled[i] = merged[i].Clone() // numbered as in a table that starts with them
	}
	stage := s.pass().stage
	next := &sequel{Phase: stage.phase, Pieces: stage.pieces, Done: Tally{Bytes: total.Bytes}}
	if s.division != nil {
		next.Done = s.division.Done
	}
	return next, s.folder.writeState(ctx, s.columnsName(), settled)
}

func (s staging) mergeColumns(merged []shape.Shape, output int, stored json.RawMessage) error {
	if !s.waits(output) || stored == nil {
		return nil
	}
	var columns shape.Shape
	if err := json.Unmarshal(stored, &columns); err != nil {
		return fault.Usagef("the columns of %s: %v", s.outputs[output].Name, err)
	}
	merged[output].Merge(&columns)
	if merged[output].Root.Wide {
		return fault.Usagef("%s: %v", s.outputs[output].Name, table.ErrTooWide)
	}
	return nil
}

func (s staging) columnsName() string {
	if s.division != nil {
		return s.laterName("columns")
	}
	return s.round.stateName(s.folder, "columns")
}

// settledColumns has an element for each dataset. Only those of tables that wait mean anything.
func (s staging) settledColumns(ctx context.Context) ([]json.RawMessage, error) {
	columns := make([]json.RawMessage, len(s.outputs))
	if !s.surveys() {
		return columns, nil
	}
	err := s.folder.readState(ctx, s.columnsName(), &columns)
	if err == nil && len(columns) != len(s.outputs) {
		err = fault.Usagef("%s is damaged; run the command again", statePath(s.folder.Dir, s.columnsName()))
	}
	return columns, err
}
