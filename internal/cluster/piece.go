package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/whole"
)

// run runs the job on the piece, in either pass. The tables start with the given columns, one element for
// each output. A survey finds only the columns, and stages and saves nothing.
func (a assignment) run(ctx context.Context, columns []json.RawMessage, survey bool) (*receipt, error) {
	a.setup.Stages = map[string]*lake.Stage{}
	for i, name := range a.outputs {
		a.setup.Stages[name] = lake.NewStage(a.folder.store, name, lake.Share{Base: a.round.Bases[i], Number: a.piece, Columns: columns[i], Survey: survey})
	}
	warnings := recordWarnings(&a.setup)
	var made receipt
	var result job.Result
	var err error
	if a.division == nil {
		result, made.Partials, err = a.runOnInputs(ctx, survey)
	} else {
		result, err = a.runOnMerged(ctx)
	}
	if err != nil {
		return nil, err
	}
	made.Read, made.Rejected, made.Written, made.Notes = result.Records, result.Rejects, result.Output.Records, warnings()
	for _, name := range a.outputs {
		staged := a.setup.Stages[name].Batch()
		made.Files, made.Columns = append(made.Files, staged.Files), append(made.Columns, staged.Columns)
	}
	return &made, nil
}

// runOnInputs runs a piece of the first pass, and returns the partial states that it has saved.
func (a assignment) runOnInputs(ctx context.Context, survey bool) (result job.Result, saved []partial, err error) {
	setup := a.setup
	setup.Inputs, _ = a.plan.inputs(a.piece)
	setup.Types, err = a.settledTypes(ctx)
	if err != nil {
		return result, nil, err
	}
	if hasWholeInputProgram(&a.job) {
		setup.Identities = nil // so that no secret can reach a partial state
		setup.Piece = &job.Piece{Number: a.piece, Exchange: func(ctx context.Context, plan *whole.Plan, state *whole.State) (bool, error) {
			if survey {
				return false, nil
			}
			p, err := a.savePartial(ctx, slices.Index(a.wholes, plan), state)
			saved = append(saved, p)
			return false, err
		}}
	}
	result, err = a.job.Run(ctx, setup)
	if setup.Piece != nil && errors.Is(err, codec.ErrNoIdentity) {
		err = errEncrypted
	}
	if err != nil {
		_ = a.removePartials(ctx, saved...) // or else the commit does
	}
	return result, saved, err
}

// runOnMerged runs a piece of the second pass, which has no inputs.
func (a assignment) runOnMerged(ctx context.Context) (job.Result, error) {
	setup, wanted := a.setup, a.division.Results[a.piece]
	setup.Inputs = []input.Request{}
	setup.Piece = &job.Piece{Exchange: func(ctx context.Context, plan *whole.Plan, state *whole.State) (bool, error) {
		if slices.Index(a.wholes, plan) != wanted.Output {
			return false, nil
		}
		return true, a.loadResult(ctx, state, wanted)
	}}
	return a.job.Run(ctx, setup)
}
