package job

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/weir-streams/weir/internal/run"
	"github.com/weir-streams/weir/internal/spool"
)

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
	result, err := j.withVariables(ctx, complete)
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return result, err
}

// withVariables is Run, for a Setup that has its defaults.
func (j Job) withVariables(ctx context.Context, s Setup) (Result, error) {
	d := j.Definition
	if j.rule != nil && slices.ContainsFunc(d.Named, func(a Argument) bool { return a.Input != "" }) {
		// The rule is also a program of the jobs that read the dataset.
		if err := EmbedVariables(ctx, &d, s); err != nil {
			return Result{}, err
		}
		embedded, err := Compile(d, Access{Env: j.options.Env, Modules: j.options.Modules, RereadsArrays: true})
		if err != nil {
			return Result{}, err
		}
		return embedded.withVariables(ctx, s)
	}
	if len(j.variables.files) > 0 && s.Memory == nil { // the variables and the run share one budget
		s.Memory = spool.NewBudget(d.Memory)
	}
	release, err := j.ReadVariables(ctx, s)
	if err != nil {
		return Result{}, err
	}
	defer release()
	result, err := j.withTables(ctx, s, j.attempt)
	result.Spooled += j.variables.spooled()
	return result, err
}

// attempt runs the job once. withTables calls it again if the types of CSV columns were guessed wrong.
func (j Job) attempt(ctx context.Context, setup Setup) (Result, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	w := &wiring{job: &j, setup: setup, spool: j.NewSpool(setup), fail: fail}
	defer w.spool.Close()
	defer w.closeInputs()

	if err := j.inherit(ctx, w.setup); err != nil {
		return Result{}, err
	}
	w.targets = j.targets()
	loop, err := w.wire(ctx)
	if err != nil {
		return Result{}, err
	}
	defer loop.Source.Close()
	if failure := j.variables.sumFailure.Load(); failure != nil {
		return Result{}, *failure
	}
	wait := w.tidyBeside(ctx, &loop)
	result, err := run.Run(ctx, loop)
	wait()
	if err == nil && j.Definition.Periodic() { // its periods are committed before the last result is known
		err = j.judge(result)
	}
	return result, err
}

// wire finds the inputs, and returns the parts of the loop. It changes no output.
func (w *wiring) wire(ctx context.Context) (run.Options, error) {
	j, d, s := w.job, &w.job.Definition, w.setup
	o := run.Options{
		Evaluation: w.newEvaluation, Began: time.Now(), Spool: w.spool, Monitor: s.Monitor, Stderr: s.Stderr, Warn: s.Warn, Notify: s.Notify,
		MaxRejects: d.MaxRejects, CheckpointEvery: s.CheckpointEvery, Rate: d.Rate,
		BeforeCommit: s.BeforeCommit, Committed: s.Committed, Tables: s.tables, Stop: s.Stop,
	}
	err := cmp.Or(j.check(), j.checkPeriodOutputs(s), j.checkPeriodProgram(s))
	if err == nil {
		err = w.findInputs(ctx)
	}
	if err == nil {
		o.Outputs, err = w.newOutputs()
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
	if d.Follow && d.exactlyOnce() {
		o.Reopen = w.newOutputs
	}
	return o, nil
}
