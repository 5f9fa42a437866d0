package job

import (
	"cmp"
	"context"
	"time"

	"github.com/weir-streams/weir/internal/follow"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/run"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/spool"
)

// A Result is what a run did.
type Result = run.Result

// Run does the job and blocks until everything that it started has stopped. Output is in input order.
// Named outputs are published only if the error is nil; a writer has by then received what the records
// before the failure gave, and is not sealed.
//
// The error is one of package fault, a *VariableError, a *jq.Halt whose code is not 0 (its message has gone to
// Setup.Stderr), ErrFalsy, ErrNoResult, or context.Cause(ctx). The Result is meaningful in every case.
func (j Job) Run(ctx context.Context, setup Setup) (Result, error) {
	complete := setup.withDefaults()
	if setup.Store == nil {
		defer complete.Store.Close()
	}
	return j.withVariables(ctx, complete)
}

// attempt is Run, but for beginning again.
func (j Job) attempt(ctx context.Context, setup Setup) (Result, error) {
	w := &wiring{job: &j, setup: setup, spool: j.newSpool(setup)}
	defer w.spool.Close()
	defer w.closeInputs()

	if err := j.inherit(ctx, w.setup); err != nil {
		return Result{}, cmp.Or(context.Cause(ctx), err)
	}
	w.targets = j.targets()
	loop, err := w.wire(ctx)
	if err != nil {
		return Result{}, cmp.Or(context.Cause(ctx), err)
	}
	defer loop.Source.Close()
	if failure := j.variables.sumFailure.Load(); failure != nil {
		return Result{}, *failure
	}
	wait := w.tidyBeside(ctx, &loop)
	result, err := run.Run(ctx, loop)
	wait()
	if err == nil && j.Definition.Periodic() { // whose periods are committed before the last result is known
		err = j.judge(result)
	}
	return result, err
}

// A wiring puts together the parts of one call of Run.
type wiring struct {
	job     *Job
	setup   Setup
	spool   *spool.Spool
	targets []target
	sizes   sizes

	// Only one of these is set, once the inputs have been found.
	list     *input.List
	followed *follow.Local

	replaced []*input.File // the listed inputs that are outputs too
}

// wire finds the inputs, and returns the parts of the loop. It changes no output.
func (w *wiring) wire(ctx context.Context) (run.Options, error) {
	j, d, s := w.job, &w.job.Definition, w.setup
	o := run.Options{
		Evaluation: w.newEvaluation, Began: time.Now(), Spool: w.spool, Monitor: s.Monitor, Stderr: s.Stderr, Warn: s.Warn, Notify: s.Notify,
		MaxRejects: d.MaxRejects, CheckpointEvery: s.CheckpointEvery, Rate: run.Rate(d.Rate),
		BeforeCommit: s.BeforeCommit, Committed: s.Committed, Tables: s.tables, Stop: s.Stop,
	}
	err := cmp.Or(j.check(), j.checkPeriodOutputs(s), j.checkPeriodProgram(s))
	if err == nil {
		err = w.findInputs(ctx)
	}
	if err == nil {
		o.Outputs, err = w.newOutputs(ctx)
	}
	if err != nil {
		return o, err
	}
	w.sizes = j.chooseSizes(s.BlockSize, o.Outputs)
	o.Source = w.newSource()
	if !d.Periodic() {
		o.Judge = j.judge
	}
	if d.Resume {
		o.Command = j.fingerprint(w.targets)
	} else if d.Follow && j.isCarried(s) {
		o.Command = j.programSum()
	}
	if d.Follow && lake.IsName(d.Output) {
		o.Reopen = func() (*sink.Set, error) { return w.newOutputs(ctx) }
	}
	return o, nil
}
