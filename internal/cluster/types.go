package cluster

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/weir-streams/weir/internal/format/csv"
)

// A column of CSV has one type in all the inputs of a job, and no piece sees them all. So a job that reads
// CSV first has each piece survey its cells, and gives the types of the whole to every later piece.

// surveyedTypes is a file of the job's state. Its fields are a stored format.
type surveyedTypes struct {
	Types json.RawMessage `json:"types,omitempty"` // nil if no input was a table
}

func (f folder) typesName() string { return f.id + "-types.json" }

func (f folder) pieceTypesName(piece int) string {
	return fmt.Sprintf("%s-types-%06d.json", f.id, piece)
}

// findTypes surveys the inputs of a piece. Every attempt finds the same, since their versions are fixed.
func (a assignment) findTypes(ctx context.Context) (_ Tally, err error) {
	a.setup.Inputs, _, err = a.folder.inputs(a.piece)
	if err != nil {
		return Tally{}, err
	}
	types, err := a.job.SurveyTables(ctx, a.setup)
	if err != nil {
		return Tally{}, err
	}
	return Tally{Pieces: 1}, a.folder.writeState(ctx, a.folder.pieceTypesName(a.piece), surveyedTypes{types})
}

// settleTypes merges those of each piece in turn.
func (a assignment) settleTypes(ctx context.Context) (*sequel, error) {
	f, all := a.folder, csv.NewTables(csv.RunOptions{})
	for first := 0; first < len(f.Pieces); first += lookups {
		found := make([]surveyedTypes, min(lookups, len(f.Pieces)-first))
		err := each(ctx, len(found), func(ctx context.Context, i int) error { return f.readState(ctx, f.pieceTypesName(first+i), &found[i]) })
		if err != nil {
			return nil, err
		}
		for i, piece := range found {
			if piece.Types != nil && all.Merge(piece.Types) != nil {
				return nil, f.damaged(f.pieceTypesName(first + i))
			}
		}
	}
	next, _ := a.firstRun()
	return &sequel{Phase: next, Pieces: len(f.Pieces)}, f.writeState(ctx, f.typesName(), surveyedTypes{all.Save()})
}

// settledTypes returns what job.Setup.Types takes.
func (f folder) settledTypes(ctx context.Context) (json.RawMessage, error) {
	var settled surveyedTypes
	if !f.Tables {
		return nil, nil
	}
	err := f.readState(ctx, f.typesName(), &settled)
	return settled.Types, err
}
