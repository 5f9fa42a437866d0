package cluster

import (
	"context"
	"fmt"
	"slices"

	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/whole"
)

// Most jobs have one pass, in which each piece stages its files. A job with programs over the whole input
// has two. In the first, each piece also saves a partial state for each such program. Those are cut into
// ranges of keys, and merged range by range. In the second pass the programs give their results.

// An assignment is what a worker has for one piece of a phase, or for its end.
type assignment struct {
	plan   *Plan
	folder folder    // of the main output
	job    job.Job   // the plan's task
	setup  job.Setup // with all that the worker provides, and no inputs

	// These have an element for each output, apart from wholes, which has none for the rejects.
	outputs []string
	tables  []bool        // it takes its columns from all results
	wholes  []*whole.Plan // nil unless its program is over the whole input

	// The method take sets these.
	piece  int
	limits Limits
	round  round

	division *division // nil in the first pass; see withDivision
}

// newAssignment compiles the job of a plan. Setup.Store is required.
func newAssignment(p *Plan, setup job.Setup) (a assignment, err error) {
	a = assignment{plan: p, folder: folder{setup.Store, p.Dir}, setup: setup}
	a.job, err = p.compile()
	if err != nil {
		return a, err
	}
	a.outputs, a.wholes = a.job.Definition.OutputNames(), a.job.Plans()
	a.tables, err = a.job.TablesThatWait()
	return a, err
}

// take makes the assignment that of a piece in the present round.
func (a *assignment) take(ctx context.Context, piece int, l Limits) error {
	d := &a.job.Definition
	a.piece, a.limits, d.Rate, d.MaxRejects, d.MaxPartitions = piece, l, l.Rate, l.MaxRejects, l.MaxPartitions
	err := a.folder.read(ctx, a.roundName(), &a.round)
	if err == nil && len(a.round.Bases) != len(a.outputs) {
		return a.folder.damaged(a.roundName())
	}
	return err
}

// withDivision returns a step that follows the first pass, and so begins by reading how the work was divided.
func withDivision[T any](step func(assignment, context.Context) (T, error)) func(assignment, context.Context) (T, error) {
	return func(a assignment, ctx context.Context) (outcome T, err error) {
		a.division, err = a.readDivision(ctx)
		if err != nil {
			return outcome, err
		}
		return step(a, ctx)
	}
}

func (a assignment) readDivision(ctx context.Context) (*division, error) {
	d := new(division)
	if err := a.folder.read(ctx, a.divisionName(), d); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(d.Merges, func(r keyRange) bool { return !a.inSecondPass(r.Output) }) {
		return nil, a.folder.damaged(a.divisionName())
	}
	return d, nil
}

func (a assignment) roundName() string    { return a.plan.id + ".round.json" }
func (a assignment) divisionName() string { return a.stateName("division", true) }

// stateName names a file of the round. The ranges of keys mean nothing to a release that keeps its partial
// states in other tables, so the files that follow the first pass have other names there, and are made afresh.
func (a assignment) stateName(what string, followsFirstPass bool) string {
	if followsFirstPass {
		layouts := fmt.Appendln(nil, whole.PartialVersion)
		for _, plan := range a.wholes {
			if plan != nil {
				layouts = fmt.Appendln(layouts, plan.Layout())
			}
		}
		what = digest(layouts, 4) + "-" + what
	}
	return a.plan.id + "-" + a.round.mark() + "-" + what + ".json"
}

// pieces returns how many a phase has. Those after the first pass need the division.
func (a assignment) pieces(phase string) int {
	switch phase {
	case phaseMerge:
		return len(a.division.Merges)
	case phaseResultSurvey, phaseResults:
		return len(a.division.Results)
	}
	return len(a.plan.Pieces)
}

// sequel returns the sequel that begins a phase.
func (a assignment) sequel(phase string) sequel {
	next := sequel{Phase: phase, Pieces: a.pieces(phase)}
	if a.division != nil {
		next.Done = a.division.Done
	}
	return next
}

// pass returns the two phases of the pass that the assignment is in.
func (a assignment) pass() (survey, stage string) {
	if a.division == nil {
		return phaseSurvey, phaseStage
	}
	return phaseResultSurvey, phaseResults
}

// startOfPass returns the phase that the present pass begins with.
func (a assignment) startOfPass() string {
	survey, stage := a.pass()
	if a.surveys() {
		return survey
	}
	return stage
}

// firstPhase returns the phase that the job begins with.
func (a assignment) firstPhase() string {
	if a.plan.Tables {
		return phaseTypes
	}
	return a.startOfPass()
}

// readings returns how many times the programs see the inputs. It is for an assignment of the first pass.
func (a assignment) readings() int64 {
	if a.surveys() {
		return 2
	}
	return 1
}

// inSecondPass reports whether the second pass writes an output, as it does for a program over the whole input.
func (a assignment) inSecondPass(output int) bool {
	return output >= 0 && output < len(a.wholes) && a.wholes[output] != nil
}

// writes reports whether the present pass writes an output.
func (a assignment) writes(output int) bool { return a.inSecondPass(output) == (a.division != nil) }

// waits reports whether the present pass must find the columns of an output before it writes that output.
func (a assignment) waits(output int) bool { return a.writes(output) && a.tables[output] }

// surveys reports whether the present pass must find the columns of any output.
func (a assignment) surveys() bool {
	for output := range a.outputs {
		if a.waits(output) {
			return true
		}
	}
	return false
}
