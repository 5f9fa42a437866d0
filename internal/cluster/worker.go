package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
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
	"github.com/weir-streams/weir/internal/store"
)

const (
	// DefaultSlots lets one piece work while another starts or commits. Each can use every core.
	DefaultSlots = 2

	// stopTimeout lets a worker that is stopping abort its uploads.
	stopTimeout = 45 * time.Second
	// plansKept bounds the cache of plans, which have about 50 bytes a piece.
	plansKept = 8
)

var errStopping = errors.New("the worker is stopping")

// A Worker runs pieces. Set its fields before Run.
type Worker struct {
	Slots      int              // pieces at once
	Cores      int              // for each piece; 0 is all
	Identities codec.Identities // for encrypted inputs
	Stderr     io.Writer        // gets what programs print with debug and stderr, from several goroutines

	client *Client
	mu     sync.Mutex
	plans  map[string]*Plan
}

// Run blocks, doing the work on c's queue, until ctx ends. Pieces in progress are then abandoned
// to other workers, and the error is nil.
func (w *Worker) Run(ctx context.Context, c *Client) error {
	w.client, w.plans = c, map[string]*Plan{}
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
	running.RegisterActivityWithOptions(w.commit, activity.RegisterOptions{Name: commitName})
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
	label := fmt.Sprintf("%s: piece %d", o.Job, o.Piece)
	w.client.notef("%s: started, attempt %d", label, activity.GetInfo(ctx).Attempt)
	err = w.attempt(ctx, o, label, &monitor, func(ctx context.Context, f folder) error {
		if o.Piece < 0 || o.Piece >= len(f.Pieces) {
			return fault.Usagef("the plan has no piece %d", o.Piece)
		}
		j, err := compile(f.Task.Fixed())
		if err != nil {
			return err
		}
		j.Definition.Workers, j.Definition.Rate = w.Cores, o.Rate
		if o.MaxRejects >= 0 {
			j.Definition.MaxRejects = &o.MaxRejects
		}
		r, err := f.runPiece(ctx, o.Piece, j, job.Setup{Identities: w.Identities, Stderr: w.Stderr, Monitor: &monitor})
		if err != nil {
			return err
		}
		_, size := f.inputs(o.Piece)
		done = Tally{Pieces: 1, Bytes: size, Records: r.Read, Rejects: r.Rejects.Records, Written: r.Part.Records}
		return nil
	})
	return done, err
}

func (w *Worker) commit(ctx context.Context, o order) error {
	return w.attempt(ctx, o, o.Job+": manifest", new(progress.Monitor), func(ctx context.Context, f folder) error { return f.commit(ctx) })
}

// attempt runs work as an activity: with heartbeats, a line in the log, and an error for Temporal.
func (w *Worker) attempt(ctx context.Context, o order, label string, monitor *progress.Monitor, work func(context.Context, folder) error) error {
	began := time.Now()
	ctx, cancel := context.WithCancelCause(ctx)
	var heart sync.WaitGroup
	defer heart.Wait()
	defer cancel(nil)
	heart.Go(func() { cancel(beat(ctx, w.client.heartbeat, monitor)) })

	plan, err := w.plan(ctx, o)
	f := folder{plan, w.client.store}
	if err == nil {
		err = work(ctx, f)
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
	return f.forTemporal(ctx, o.Piece, err)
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

// plan returns the plan of o's job. The id is its hash, so a kept one cannot be stale.
func (w *Worker) plan(ctx context.Context, o order) (*Plan, error) {
	w.mu.Lock()
	p := w.plans[o.Job]
	w.mu.Unlock()
	if p != nil {
		return p, nil
	}
	p, err := readPlan(ctx, w.client.store, o.Dir)
	if err != nil && store.KindOf(o.Dir) == store.Local {
		return nil, fmt.Errorf("%w (every worker must see the folder at this path)", err)
	} else if err != nil {
		return nil, err
	}
	if p.id != o.Job {
		return nil, fault.Usagef("%s is no longer the plan of this job", statePath(o.Dir, planName))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.plans) >= plansKept {
		clear(w.plans)
	}
	w.plans[o.Job] = p
	return p, nil
}
