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
	"github.com/weir-streams/weir/internal/fault"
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
	Merges  []keyRange `json:"merges"`
	Results []result   `json:"results"`
	Done    Tally      `json:"done"` // of the first pass
}

// A keyRange is one of the program that writes a dataset.
type keyRange struct {
	Output int `json:"output"`
	whole.Range
}

// A result is a piece of the second pass. It loads all that was merged for one program, and then gives
// the results of one more range, or if that is nil all results.
type result struct {
	Output int          `json:"output"`
	Range  *whole.Range `json:"range,omitempty"`
}

// overWholeInput reports whether any program of j is.
func overWholeInput(j *job.Job) bool {
	return slices.ContainsFunc(j.Plans(), func(p *whole.Plan) bool { return p != nil })
}

// inSecondPass reports whether that is the one that writes a dataset.
func (s staging) inSecondPass(output int) bool {
	return output >= 0 && output < len(s.plans) && s.plans[output] != nil
}

// laterName names a file that follows the first pass. Ranges mean nothing to a release that keeps its
// partial states in other tables, so that one makes such files afresh.
func (s staging) laterName(what string) string {
	layouts := fmt.Appendln(nil, whole.PartialVersion)
	for _, plan := range s.plans {
		if plan != nil {
			layouts = fmt.Appendln(layouts, plan.Layout())
		}
	}
	return s.round.stateName(s.folder, strings.TrimPrefix(identify(layouts), idPrefix)[:8]+"-"+what)
}

func (s staging) divisionName() string { return s.laterName("division") }

// endFirstPass commits the job, unless it has partial states. Those it divides.
func endFirstPass(ctx context.Context, a assignment) (*sequel, error) {
	if !overWholeInput(&a.job) {
		return commitStaged(ctx, a)
	}
	s, err := newStaging(ctx, a)
	if err != nil {
		return nil, err
	}
	// What has been merged is of the division that was stored first.
	d, err := s.readDivision(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		if err := s.storeDivision(ctx); err != nil {
			return nil, err
		}
		d, err = s.readDivision(ctx)
	}
	if err != nil {
		return nil, err
	}
	return &sequel{Phase: phaseMerge, Pieces: len(d.Merges), Done: d.Done}, nil
}

func (s staging) storeDivision(ctx context.Context) error {
	sp := s.job.NewSpool(s.setup)
	defer sp.Close()
	var d division
	for output, plan := range s.plans {
		if plan == nil {
			continue
		}
		indexes := func(ctx context.Context, emit func(*whole.Index) error) (err error) {
			d.Done, err = s.eachShare(ctx, s.firstPass().stage, func(piece *share) error {
				p, err := piece.partialOf(output)
				if err != nil {
					return err
				}
				return emit(p.Index)
			})
			return err
		}
		divided, err := plan.Divide(ctx, sp, indexes, s.folder.meanPiece(), min(len(s.folder.Pieces), mostRanges))
		if err != nil {
			return err
		}
		d.add(output, divided)
	}
	_, passes, err := s.folder.firstPhase()
	if err != nil {
		return err
	}
	d.Done.Pieces, d.Done.Bytes = 0, passes*d.Done.Bytes
	text, err := json.Marshal(d)
	if err != nil {
		return err
	}
	if _, err := s.folder.store.PutIf(ctx, statePath(s.folder.Dir, s.divisionName()), text, ""); !errors.Is(err, store.ErrConflict) {
		return err
	}
	return nil
}

func (d *division) add(output int, divided whole.Division) {
	for _, r := range divided.Merged {
		d.Merges = append(d.Merges, keyRange{output, r})
	}
	for _, r := range divided.Printed {
		d.Results = append(d.Results, result{output, &r})
	}
	if len(divided.Printed) == 0 {
		d.Results = append(d.Results, result{Output: output})
	}
}

func (s staging) readDivision(ctx context.Context) (*division, error) {
	d := new(division)
	if err := s.folder.readState(ctx, s.divisionName(), d); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(d.Merges, func(r keyRange) bool { return !s.inSecondPass(r.Output) }) {
		return nil, fault.Usagef("%s is damaged; remove its folder, and run the command again", statePath(s.folder.Dir, s.divisionName()))
	}
	return d, nil
}

func (s staging) merges() step { return step{phaseMerge, len(s.division.Merges)} }

// mergeRange merges what all pieces have in one range, unless that has been done.
func mergeRange(ctx context.Context, a assignment) (Tally, error) {
	s, err := newPass(ctx, a)
	if err != nil {
		return Tally{}, err
	}
	return s.once(ctx, s.merges(), func() (*share, error) {
		r := s.division.Merges[s.piece]
		sp := s.job.NewSpool(s.setup)
		defer sp.Close()
		state := s.plans[r.Output].NewState(whole.Options{Spool: sp, Monitor: s.setup.Monitor})
		defer state.Close()
		if err := s.loadRange(ctx, state, r); err != nil {
			return nil, err
		}
		saved, err := s.save(ctx, r.Output, state)
		return &share{Partials: []partial{saved}}, err
	})
}

// loadRange reads the pieces one at a time, so its memory does not depend on how many they are.
func (s staging) loadRange(ctx context.Context, state *whole.State, r keyRange) error {
	_, err := s.eachShare(ctx, s.firstPass().stage, func(piece *share) error { return s.load(ctx, piece, r, state.Load) })
	return err
}

// endMerges begins the second pass.
func endMerges(ctx context.Context, a assignment) (*sequel, error) {
	s, err := newPass(ctx, a)
	if err != nil {
		return nil, err
	}
	next := s.pass().stage
	if s.surveys() {
		next = s.pass().survey
	}
	return &sequel{Phase: next.phase, Pieces: next.pieces, Done: s.division.Done}, nil
}

// runJob runs j for a piece of either pass, and returns the states that it has saved. A survey saves none.
func (s staging) runJob(ctx context.Context, j job.Job, setup job.Setup, survey bool) (ran job.Result, saved []partial, err error) {
	if s.division != nil {
		ran, err = s.runResult(ctx, j, setup)
		return ran, nil, err
	}
	setup.Inputs, _, err = s.folder.inputs(s.piece)
	if err != nil {
		return job.Result{}, nil, err
	}
	if overWholeInput(&j) {
		setup.Identities = nil // so that no secret can reach a partial state
		setup.Piece = &job.Piece{Number: s.piece, Exchange: func(ctx context.Context, plan *whole.Plan, state *whole.State) (bool, error) {
			if survey {
				return false, nil
			}
			p, err := s.save(ctx, slices.Index(s.plans, plan), state)
			saved = append(saved, p)
			return false, err
		}}
	}
	ran, err = j.Run(ctx, setup)
	if setup.Piece != nil && errors.Is(err, codec.ErrNoIdentity) {
		return ran, nil, errEncrypted
	} else if err != nil {
		_ = s.removePartials(ctx, saved) // or else the commit does
		return ran, nil, err
	}
	return ran, saved, nil
}

// runResult runs j on no input, for a piece of the second pass.
func (s staging) runResult(ctx context.Context, j job.Job, setup job.Setup) (job.Result, error) {
	wanted := s.division.Results[s.piece]
	setup.Inputs = []input.Request{}
	setup.Piece = &job.Piece{Exchange: func(ctx context.Context, plan *whole.Plan, state *whole.State) (bool, error) {
		if slices.Index(s.plans, plan) != wanted.Output {
			return false, nil
		}
		if err := s.loadMerged(ctx, state, wanted.Output); err != nil || wanted.Range == nil {
			return true, err
		}
		return true, s.loadRange(ctx, state, keyRange{wanted.Output, *wanted.Range})
	}}
	return j.Run(ctx, setup)
}

func (s staging) loadMerged(ctx context.Context, state *whole.State, output int) error {
	for i, r := range s.division.Merges {
		if r.Output != output {
			continue
		}
		merged, err := s.madeShare(ctx, phaseMerge, i)
		if err == nil {
			err = s.load(ctx, merged, r, state.LoadMerged)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
