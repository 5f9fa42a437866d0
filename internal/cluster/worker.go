package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/spool"
	"github.com/weir-streams/weir/internal/store"
)

const (
	// DefaultSlots lets one piece work while another starts or commits. Each can use every core.
	DefaultSlots = 2

	// stopTimeout lets a worker that is stopping abort its uploads.
	stopTimeout = 45 * time.Second
	// plansKept bounds the cache of plans, which have about 50 bytes a piece and 200 an input.
	plansKept = 8
)

var errStopping = errors.New("the worker is stopping")

// An access is a way to reach S3.
type access struct{ noSignRequest, requestPayer bool }

// A Worker runs pieces. Set its fields before Run.
type Worker struct {
	Slots      int              // pieces at once
	Cores      int              // for each piece; 0 is all
	Memory     int64            // for all that the pieces hold across records; 0 is the spool's default
	SpoolDir   string           // for the rest of that
	Identities codec.Identities // for encrypted inputs
	Stderr     io.Writer        // gets what programs print with debug and stderr, from several goroutines

	client *Client
	memory *spool.Budget
	mu     sync.Mutex
	plans  map[string]*Plan
	stores map[access]*store.Store
}

// Run blocks, doing the work on c's queue, until ctx ends. Pieces in progress are then abandoned
// to other workers, and the error is nil.
func (w *Worker) Run(ctx context.Context, c *Client) error {
	w.client, w.plans, w.stores = c, map[string]*Plan{}, map[access]*store.Store{}
	w.memory = spool.NewBudget(cmp.Or(w.Memory, spool.DefaultMemory()))
	defer w.closeStores()
	fatal := make(chan error, 1)
	running := worker.New(c.temporal, c.queue, worker.Options{
		MaxConcurrentActivityExecutionSize: w.Slots,
		MaxHeartbeatThrottleInterval:       2 * c.heartbeat,
		WorkerStopTimeout:                  stopTimeout,
		// The workflow shares its process with pieces that keep every core busy.
		DeadlockDetectionTimeout: 10 * time.Second,
		OnFatalError: func(err error) {
			select {
			case fatal <- err:
			default:
			}
		},
	})
	running.RegisterWorkflowWithOptions(runJob, workflow.RegisterOptions{Name: workflowName})
	running.RegisterActivityWithOptions(w.piece, activity.RegisterOptions{Name: pieceName})
	running.RegisterActivityWithOptions(w.end, activity.RegisterOptions{Name: endName})
	if err := running.Start(); err != nil {
		return err
	}
	defer running.Stop()
	c.notef("waiting for work on queue %s", c.queue)
	select {
	case <-ctx.Done():
		return nil
	case err := <-fatal:
		return err
	}
}

func (w *Worker) piece(ctx context.Context, o order) (done Tally, err error) {
	var monitor progress.Monitor
	label := fmt.Sprintf("%s: %s %d", o.Job, phases[o.Phase].pieceNoun, o.Piece)
	w.client.notef("%s: started, attempt %d", label, activity.GetInfo(ctx).Attempt)
	err = w.attempt(ctx, o, label, &monitor, func(ctx context.Context, p phase, a assignment) (err error) {
		done, err = p.piece(a, ctx)
		return err
	})
	return done, err
}

func (w *Worker) end(ctx context.Context, o order) (next sequel, err error) {
	label := o.Job + ": " + phases[o.Phase].endNoun
	err = w.attempt(ctx, o, label, new(progress.Monitor), func(ctx context.Context, p phase, a assignment) (err error) {
		next, err = p.end(a, ctx)
		return err
	})
	return next, err
}

// assign turns an order into what a phase needs to carry it out.
func (w *Worker) assign(ctx context.Context, o order, label string, monitor *progress.Monitor) (a assignment, err error) {
	if _, known := phases[o.Phase]; !known {
		return a, fault.Usagef("this release of weir-cluster does not know the job's phase %q", o.Phase)
	}
	log := func(text string) { w.client.notef("%s: %s", label, text) }
	setup := job.Setup{Store: w.storeFor(o.Limits), Identities: w.Identities, Memory: w.memory, Stderr: w.Stderr, Warn: log, Notify: log, Monitor: monitor}
	p, err := w.plan(ctx, folder{setup.Store, o.Dir}, o.Job)
	if err == nil {
		a, err = newAssignment(p, setup)
	}
	if err != nil {
		return a, err
	}
	a.job.Definition.Workers, a.job.Definition.SpoolDir = w.Cores, w.SpoolDir
	err = a.take(ctx, o.Piece, o.Limits)
	return a, err
}

// storeFor returns a store that does as both the job's flags and the worker's say.
func (w *Worker) storeFor(l Limits) *store.Store {
	own := w.client.store
	key := access{l.NoSignRequest || own.NoSignRequest, l.RequestPayer || own.RequestPayer}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stores[key] == nil {
		w.stores[key] = &store.Store{NoSignRequest: key.noSignRequest, RequestPayer: key.requestPayer, Warn: own.Warn}
	}
	return w.stores[key]
}

func (w *Worker) closeStores() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, s := range w.stores {
		s.Close()
	}
}

// attempt runs work as an activity: with heartbeats, a line in the log, and an error for Temporal.
func (w *Worker) attempt(ctx context.Context, o order, label string, monitor *progress.Monitor, work func(context.Context, phase, assignment) error) error {
	began := time.Now()
	ctx, cancel := context.WithCancelCause(ctx)
	var heart sync.WaitGroup
	defer heart.Wait()
	defer cancel(nil)
	heart.Go(func() { cancel(beat(ctx, o.Heartbeat, monitor)) })

	a, err := w.assign(ctx, o, label, monitor)
	if err == nil {
		err = work(ctx, phases[o.Phase], a)
	}
	if err == nil {
		w.client.notef("%s: done in %s", label, time.Since(began).Round(time.Millisecond))
		return nil
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	w.client.notef("%s: %v", label, err)
	if temporal.IsCanceledError(err) {
		return err
	}
	return a.forTemporal(ctx, err)
}

// beat reports progress until ctx ends or the worker stops. Cancellation arrives in the replies.
func beat(ctx context.Context, period time.Duration, monitor *progress.Monitor) error {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-activity.GetWorkerStopChannel(ctx):
			return errStopping
		case <-ticker.C:
			activity.RecordHeartbeat(ctx, monitor.Snapshot())
		}
	}
}

// plan returns the plan of a job. The id is the plan's hash, so one that has been kept cannot be stale.
func (w *Worker) plan(ctx context.Context, f folder, id string) (*Plan, error) {
	w.mu.Lock()
	p := w.plans[id]
	w.mu.Unlock()
	if p != nil {
		return p, nil
	}
	p, err := f.readPlan(ctx)
	if errors.Is(err, fs.ErrNotExist) && store.KindOf(f.dir) == store.Local {
		return nil, fmt.Errorf("%w (every worker must see the folder at this path)", err)
	} else if err != nil {
		return nil, err
	}
	if p.id != id {
		return nil, fault.Usagef("%s is no longer the plan of this job", f.path(planName))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.plans) >= plansKept {
		clear(w.plans)
	}
	w.plans[id] = p
	return p, nil
}
