package job

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/weir-streams/weir/internal/eval"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/spool"
	"github.com/weir-streams/weir/stream"
)

// Run does the job and blocks until everything that it started has stopped. Output is in input order.
// Named outputs are published only if the error is nil; a writer has by then received what the records
// before the failure gave, and is not sealed.
//
// The error is one of package fault, a *jq.Halt whose code is not 0 (its message has gone to
// Setup.Stderr), ErrFalsy, ErrNoResult, or context.Cause(ctx). The Result is meaningful in every case.
func (j Job) Run(ctx context.Context, setup Setup) (Result, error) {
	r := &run{job: &j, setup: setup.withDefaults(), began: time.Now()}
	if setup.Store == nil {
		defer r.setup.Store.Close()
	}
	r.spool = j.newSpool(setup)
	defer r.spool.Close()

	err := r.execute(ctx)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if r.source != nil {
		_ = r.source.Close() // flow has reported its error, if it got that far
	}
	resumable := r.release(ctx, err)
	result := r.result()
	result.Resumable = resumable
	return result, err
}

// A run holds the stages of one call of Run. Only that goroutine uses its fields.
type run struct {
	job   *Job
	setup Setup
	began time.Time

	spool    *spool.Spool
	source   input.Source
	outputs  *sink.Set
	datasets lake.Group // among the outputs
	journal  *journal   // nil without Definition.Resume
	place    *place     // nil without Definition.Follow

	state   eval.State // after the last results that were written
	halted  bool
	sawLive bool
}

func (r *run) execute(ctx context.Context) error {
	d := &r.job.Definition
	if err := r.job.check(); err != nil {
		return err
	}
	if d.Periodic() {
		if err := r.job.checkPeriodOutputs(r.setup); err != nil {
			return err
		}
	}
	if d.Follow {
		return r.follow(ctx)
	}
	if err := r.open(ctx); err != nil {
		return err
	}
	if r.repeats() {
		r.setup.Notify(r.outputs.Main.Result().Name + " has the result of this command and these inputs already; nothing was done")
		return nil
	}
	if d.Periodic() {
		return r.flowPipe(ctx)
	}
	if r.journal == nil || !r.journal.prepared {
		if err := r.flow(ctx); err != nil {
			return err
		}
		if err := r.job.judge(r.result()); err != nil {
			return err
		}
	}
	return r.commit(ctx)
}

// flow is the pipeline: one reader, the workers, and delivery in order on this goroutine.
func (r *run) flow(ctx context.Context) error {
	j := r.job
	sizes := j.chooseSizes(r.setup.BlockSize, r.outputs)
	reader := j.newReader(r.setup, sizes, r.spool)
	defer reader.Close()
	delivery := newDelivery(r.outputs, r.journal, j.Definition.Rate, r.setup, r.state)

	files := r.source.Files(r.state.Position)
	err := r.evaluate(ctx, reader.Blocks(files), sizes, delivery)
	r.sawLive = reader.SawLive()
	err = cmp.Or(r.source.Close(), err) // an input that changed explains any bad record
	if err != nil {
		return r.fail(ctx, err)
	}
	r.journal.leaveBoundary() // a finished output cannot go on
	return r.outputs.Finish()
}

// evaluate runs the programs on blocks, and delivers their results.
func (r *run) evaluate(ctx context.Context, blocks stream.Stream[*format.Block], sizes sizes, delivery *delivery) error {
	results := r.newEvaluation(sizes).Results(blocks, r.state)
	err := results(ctx, func(results *eval.Results) error { return delivery.write(ctx, results) })
	r.state = delivery.state
	if halt, ok := errors.AsType[*jq.Halt](err); ok && halt.Code == 0 {
		r.halted, err = true, nil
	}
	return err
}

// fail lets whoever watches an output see what came before err, and returns err.
func (r *run) fail(ctx context.Context, err error) error {
	if ctx.Err() == nil {
		_ = r.outputs.Flush() // the first error is the one to report
	}
	return err
}

// open finds the inputs, locks the outputs, and takes up an earlier run's checkpoint.
func (r *run) open(ctx context.Context) error {
	j, setup := r.job, r.setup
	list, err := j.newSource(ctx, setup, r.spool)
	if err != nil {
		return err
	}
	r.source = list
	targets := j.targets()
	if err := j.checkTrees(targets, setup, list.Trees()); err != nil {
		return err
	}
	replaced, err := checkOverlaps(targets, setup.Writers, list)
	if err != nil {
		return err
	}
	r.outputs, err = r.newOutputs(ctx, targets, list)
	if err != nil {
		return err
	}
	if !j.Definition.Resume {
		if err := r.outputs.Open(ctx); err != nil {
			return err
		}
		return removeStaleJournal(ctx, setup.Store, r.outputs.Main)
	}
	r.journal, err = newJournal(r.outputs, setup, identity{j.fingerprint(targets), list, replaced})
	if err != nil {
		return err
	}
	if err := r.journal.openOutputs(ctx); err != nil || r.repeats() {
		return err
	}
	r.state, err = r.journal.restore(ctx, j.Definition.MaxRejects)
	return err
}

func (r *run) commit(ctx context.Context) error {
	err := r.outputs.Commit(ctx, func() error {
		if r.setup.BeforeCommit != nil {
			if err := r.setup.BeforeCommit(r.result()); err != nil {
				return err
			}
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return r.journal.notePrepared(context.WithoutCancel(ctx))
	})
	if err != nil {
		return err
	}
	return r.journal.remove(context.WithoutCancel(ctx))
}

// release lets go of the outputs after a run that ended with err. It removes what was not
// published, unless a later run can continue from it, which it reports.
func (r *run) release(ctx context.Context, err error) (resumable bool) {
	switch {
	case r.outputs == nil:
	case r.journal != nil && (err != nil || r.repeats()):
		return r.journal.suspend(context.WithoutCancel(ctx), err)
	default:
		r.outputs.Abort()
	}
	return false
}
