package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/whole"
)

// A job with programs over the whole input has two passes. In the first, each piece stages what it does
// for any job, and saves a partial state for each such program. Those are cut into ranges of keys, and
// merged range by range. In the second pass the programs give their results.

// mostRanges bounds the ranges of one table, since each is read from every piece.
const mostRanges = 1000

// A division is the work that follows the first pass. Its fields are a stored format, under the plan's version.
type division struct {
	Merges  []keyRange    `json:"merges"`
	Results []resultPiece `json:"results"`
	Done    Tally         `json:"done"` // of the first pass
}

// A keyRange is a range of the keys of the program that writes one of the outputs.
type keyRange struct {
	Output int `json:"output"`
	whole.Range
}

// A resultPiece is a piece of the second pass. It loads all that was merged for one program, and then gives
// the results of one more range, or if that is nil all results.
type resultPiece struct {
	Output int          `json:"output"`
	Range  *whole.Range `json:"range,omitempty"`
}

// hasWholeInputProgram reports whether the main program or a tee of j runs over the whole input.
func hasWholeInputProgram(j *job.Job) bool {
	return slices.ContainsFunc(j.Plans(), func(p *whole.Plan) bool { return p != nil })
}

// inSecondPass reports whether the second pass writes an output, as it does for a program over the whole input.
func (a assignment) inSecondPass(output int) bool {
	return output >= 0 && output < len(a.plans) && a.plans[output] != nil
}

// laterName names a file that follows the first pass. Ranges mean nothing to a release that keeps its
// partial states in other tables, so that one makes such files afresh.
func (a assignment) laterName(what string) string {
	layouts := fmt.Appendln(nil, whole.PartialVersion)
	for _, plan := range a.plans {
		if plan != nil {
			layouts = fmt.Appendln(layouts, plan.Layout())
		}
	}
	return a.round.stateName(a.folder, strings.TrimPrefix(identify(layouts), idPrefix)[:8]+"-"+what)
}

func (a assignment) divisionName() string { return a.laterName("division") }

// endFirstPass commits the job or, if its pieces have left partial states, divides those into ranges.
func (a assignment) endFirstPass(ctx context.Context) (*sequel, error) {
	if !hasWholeInputProgram(&a.job) {
		return a.commitStaged(ctx)
	}
	// What has been merged is of the division that was stored first.
	d, err := a.readDivision(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		if err := a.storeDivision(ctx); err != nil {
			return nil, err
		}
		d, err = a.readDivision(ctx)
	}
	if err != nil {
		return nil, err
	}
	return &sequel{Phase: phaseMerge, Pieces: len(d.Merges), Done: d.Done}, nil
}

func (a assignment) storeDivision(ctx context.Context) error {
	sp := a.job.NewSpool(a.setup)
	defer sp.Close()
	var d division
	for output, plan := range a.plans {
		if plan == nil {
			continue
		}
		indexes := func(ctx context.Context, emit func(*whole.Index) error) (err error) {
			d.Done, err = a.eachReceipt(ctx, a.firstPass().stage, func(piece *receipt) error {
				p, err := piece.partialOf(output)
				if err != nil {
					return err
				}
				return emit(p.Index)
			})
			return err
		}
		divided, err := plan.Divide(ctx, sp, indexes, a.folder.meanPiece(), min(len(a.folder.Pieces), mostRanges))
		if err != nil {
			return err
		}
		d.add(output, divided)
	}
	_, passes, err := a.folder.firstPhase()
	if err != nil {
		return err
	}
	d.Done.Pieces, d.Done.Bytes = 0, passes*d.Done.Bytes
	text, err := json.Marshal(d)
	if err != nil {
		return err
	}
	if _, err := a.folder.store.PutIf(ctx, statePath(a.folder.Dir, a.divisionName()), text, ""); !errors.Is(err, store.ErrConflict) {
		return err
	}
	return nil
}

func (d *division) add(output int, divided whole.Division) {
	for _, r := range divided.Merged {
		d.Merges = append(d.Merges, keyRange{output, r})
	}
	for _, r := range divided.Printed {
		d.Results = append(d.Results, resultPiece{output, &r})
	}
	if len(divided.Printed) == 0 {
		d.Results = append(d.Results, resultPiece{Output: output})
	}
}

func (a assignment) readDivision(ctx context.Context) (*division, error) {
	d := new(division)
	if err := a.folder.readState(ctx, a.divisionName(), d); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(d.Merges, func(r keyRange) bool { return !a.inSecondPass(r.Output) }) {
		return nil, a.folder.damaged(a.divisionName())
	}
	return d, nil
}

func (a assignment) merges() step { return step{phaseMerge, len(a.division.Merges)} }

// mergeRange merges what all pieces have in one range, unless that has been done.
func (a assignment) mergeRange(ctx context.Context) (Tally, error) {
	return a.once(ctx, a.merges(), func() (*receipt, error) {
		r := a.division.Merges[a.piece]
		sp := a.job.NewSpool(a.setup)
		defer sp.Close()
		state := a.plans[r.Output].NewState(whole.Options{Spool: sp, Monitor: a.setup.Monitor})
		defer state.Close()
		if err := a.loadRange(ctx, state, r); err != nil {
			return nil, err
		}
		saved, err := a.save(ctx, r.Output, state)
		return &receipt{Partials: []partial{saved}}, err
	})
}

// loadRange reads the pieces one at a time, so its memory does not depend on how many they are.
func (a assignment) loadRange(ctx context.Context, state *whole.State, r keyRange) error {
	_, err := a.eachReceipt(ctx, a.firstPass().stage, func(piece *receipt) error { return a.loadPartial(ctx, piece, r, state.Load) })
	return err
}

// endMerges begins the second pass.
func (a assignment) endMerges(ctx context.Context) (*sequel, error) {
	next := a.pass().stage
	if a.surveys() {
		next = a.pass().survey
	}
	return &sequel{Phase: next.phase, Pieces: next.pieces, Done: a.division.Done}, nil
}

// runJob runs j for a piece of either pass, and returns the states that it has saved. A survey saves none.
func (a assignment) runJob(ctx context.Context, j job.Job, setup job.Setup, survey bool) (ran job.Result, saved []partial, err error) {
	if a.division != nil {
		ran, err = a.runResult(ctx, j, setup)
		return ran, nil, err
	}
	setup.Inputs, _, err = a.folder.inputs(a.piece)
	if err == nil {
		setup.Types, err = a.folder.settledTypes(ctx)
	}
	if err != nil {
		return job.Result{}, nil, err
	}
	if hasWholeInputProgram(&j) {
		setup.Identities = nil // so that no secret can reach a partial state
		setup.Piece = &job.Piece{Number: a.piece, Exchange: func(ctx context.Context, plan *whole.Plan, state *whole.State) (bool, error) {
			if survey {
				return false, nil
			}
			p, err := a.save(ctx, slices.Index(a.plans, plan), state)
			saved = append(saved, p)
			return false, err
		}}
	}
	ran, err = j.Run(ctx, setup)
	if setup.Piece != nil && errors.Is(err, codec.ErrNoIdentity) {
		return ran, nil, errEncrypted
	} else if err != nil {
		_ = a.removePartials(ctx, saved) // or else the commit does
		return ran, nil, err
	}
	return ran, saved, nil
}

// runResult runs j on no input, for a piece of the second pass.
func (a assignment) runResult(ctx context.Context, j job.Job, setup job.Setup) (job.Result, error) {
	wanted := a.division.Results[a.piece]
	setup.Inputs = []input.Request{}
	setup.Piece = &job.Piece{Exchange: func(ctx context.Context, plan *whole.Plan, state *whole.State) (bool, error) {
		if slices.Index(a.plans, plan) != wanted.Output {
			return false, nil
		}
		if err := a.loadMerged(ctx, state, wanted.Output); err != nil || wanted.Range == nil {
			return true, err
		}
		return true, a.loadRange(ctx, state, keyRange{wanted.Output, *wanted.Range})
	}}
	return j.Run(ctx, setup)
}

func (a assignment) loadMerged(ctx context.Context, state *whole.State, output int) error {
	for i, r := range a.division.Merges {
		if r.Output != output {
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
	return nil
}
