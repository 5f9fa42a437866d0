package weir

import (
	"context"
	"time"

	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/progress"
)

// Run does the job, and blocks until all that it started has stopped. Results are in input order.
// Any number of runs may go on at once.
//
// Named outputs are published only if the error is nil. A writer has by then received what the records
// before the failure gave. The error is an [*Error], or that of a function in the Job, or the cause of ctx.
// The Result is meaningful in every case.
func Run(ctx context.Context, job Job) (Result, error) {
	result, err := run(ctx, &job)
	return newResult(result), publicError(ctx, err)
}

func run(ctx context.Context, j *Job) (job.Result, error) {
	setup := j.access()
	defer setup.Store.Close()
	d, err := j.definition()
	if err != nil {
		return job.Result{}, err
	}
	compiled, err := job.Compile(d, job.Access{Env: j.Env, Modules: j.Modules})
	if err != nil {
		return job.Result{}, err
	}
	setup, err = j.setup(setup, &d)
	if err != nil {
		return job.Result{}, err
	}
	if j.Progress != nil {
		stop := watch(setup.Monitor, j.Progress)
		defer stop()
	}
	return compiled.Run(ctx, setup)
}

const progressPeriod = 100 * time.Millisecond

// watch reports progress until stop is called, and then a last time.
func watch(monitor *progress.Monitor, report func(Progress)) (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		ticker := time.NewTicker(progressPeriod)
		defer ticker.Stop()
		for last := false; !last; {
			select {
			case <-ticker.C:
			case <-stopping:
				last = true
			}
			report(newProgress(monitor.Snapshot()))
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}
