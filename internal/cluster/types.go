package cluster

import (
	"context"
	"encoding/json"

	"github.com/weir-streams/weir/internal/format/csv"
)

// A column of CSV has one type in all the inputs of a job, and no piece sees them all. So a job that reads
// CSV first has each piece survey its cells, and gives the types of the whole to every later piece.

func (a assignment) typesName() string { return a.stateName("types", false) }

// findTypes surveys the inputs of a piece, unless that has been done.
func (a assignment) findTypes(ctx context.Context) (Tally, error) {
	return a.once(ctx, phaseTypes, func() (*receipt, error) {
		a.setup.Inputs, _ = a.plan.inputs(a.piece)
		types, err := a.job.SurveyTables(ctx, a.setup)
		return &receipt{Types: types}, err
	})
}

// settleTypes merges the types of each piece in turn, and stores them as a receipt for the whole job.
func (a assignment) settleTypes(ctx context.Context) (sequel, error) {
	all := csv.NewTables(csv.RunOptions{})
	_, err := a.eachReceipt(ctx, phaseTypes, func(piece *receipt) error {
		if piece.Types == nil { // none of its inputs was a table
			return nil
		}
		return all.Merge(piece.Types)
	})
	if err != nil {
		return sequel{}, err
	}
	return a.sequel(a.startOfPass()), a.folder.write(ctx, a.typesName(), receipt{Types: all.Save()})
}

// settledTypes returns what job.Setup.Types takes.
func (a assignment) settledTypes(ctx context.Context) (json.RawMessage, error) {
	if !a.plan.Tables {
		return nil, nil
	}
	var settled receipt
	err := a.folder.read(ctx, a.typesName(), &settled)
	return settled.Types, err
}
