package cluster

import (
	"context"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/whole"
)

// An assignment is what a worker has for one piece of a phase, or for its end.
type assignment struct {
	folder folder
	phase  string
	piece  int
	job    job.Job   // the plan's task, with the limits of this run
	setup  job.Setup // with all that the worker provides, and no inputs
	gates  Gates     // for the end to judge

	// The method load sets these three.
	round   round
	outputs []job.DatasetOutput
	plans   []*whole.Plan // one for each program, in the order of outputs; nil unless it is over the whole input

	division *division // nil in the first pass; see withDivision
}

// load reads from the job's folder what earlier steps have decided.
func (a *assignment) load(ctx context.Context) (err error) {
	a.plans = a.job.Plans()
	a.outputs, err = a.job.Datasets(a.folder.Rewrite != "")
	if err != nil {
		return err
	}
	a.round, err = a.folder.readRound(ctx)
	if err != nil {
		return err
	}
	if len(a.round.Bases) != len(a.outputs) {
		return a.folder.damaged(a.folder.roundName())
	}
	return nil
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

// damaged is the error for a file of the state folder that does not fit the plan.
func (f folder) damaged(name string) error {
	return fault.Usagef("%s is damaged; remove its folder, and run the command again", statePath(f.Dir, name))
}
