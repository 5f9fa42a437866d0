package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/temporal"

	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/store"
)

// DefaultQueue is the task queue on which jobs and workers meet.
const DefaultQueue = "weir"

const (
	pollPeriod = time.Second
	// pollTimeout ends a query that no worker answers.
	pollTimeout = 3 * time.Second
)

// A Config describes a Client. All its fields are required.
type Config struct {
	Queue     string
	Heartbeat time.Duration     // of its workers, and expected of the workers of the jobs that it starts
	Store     *store.Store      // closed with the Client
	Note      func(text string) // gets a line for whatever a user should hear of, from any goroutine
}

// A Client starts, watches and cancels jobs. It is safe for concurrent use.
type Client struct {
	temporal  client.Client
	queue     string
	heartbeat time.Duration
	store     *store.Store
	notef     func(format string, args ...any)
}

// Dial blocks until it has reached Temporal, by the variables and the file that Temporal's own
// tools read.
func Dial(ctx context.Context, config Config) (*Client, error) {
	notef := func(format string, args ...any) { config.Note(fmt.Sprintf(format, args...)) }
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return nil, fmt.Errorf("the settings for Temporal: %w", err)
	}
	options.Logger = logger(notef)
	c, err := client.DialContext(ctx, options)
	if ctx.Err() != nil && err != nil {
		return nil, context.Cause(ctx)
	} else if err != nil {
		return nil, fmt.Errorf("cannot reach Temporal at %s (TEMPORAL_ADDRESS): %w", cmp.Or(options.HostPort, client.DefaultHostPort), err)
	}
	return &Client{temporal: c, queue: config.Queue, heartbeat: config.Heartbeat, store: config.Store, notef: notef}, nil
}

// Close drops the connections. Jobs go on.
func (c *Client) Close() {
	c.temporal.Close()
	c.store.Close()
}

// Start stores p in its folder and sets the job going, unless it is running already. Pieces that an
// earlier run has done are kept. If there is nothing left to do, it returns what is known of the end.
func (c *Client) Start(ctx context.Context, p *Plan, limits Limits) (complete *Status, _ error) {
	return c.start(ctx, p, limits, piecesPerRun)
}

func (c *Client) start(ctx context.Context, p *Plan, limits Limits, perRun int) (*Status, error) {
	const keepsLimits = "job %s is running already, and keeps the limits that it was started with"
	if running, err := c.running(ctx, p.id); err != nil {
		return nil, err
	} else if running { // and may be in the middle of its commit, so the folder is left alone
		c.notef(keepsLimits, p.id)
		return nil, nil
	}
	a, err := newAssignment(p, job.Setup{Store: c.store, Warn: c.store.Warn})
	if err != nil {
		return nil, err
	}
	if complete, err := a.claim(ctx, func(id string) (bool, error) { return c.running(ctx, id) }); err != nil {
		return nil, err
	} else if complete {
		return &Status{Job: p.id, Dir: p.Dir}, nil
	}
	limits.Parallel = min(limits.Parallel, MaxParallel)
	s := Status{
		Job: p.id, Dir: p.Dir, Rejects: p.Task.Rejects, Bytes: a.readings() * p.bytes(),
		Phase: a.firstPhase(), Pieces: len(p.Pieces), Limits: limits, PerRun: perRun, Heartbeat: c.heartbeat,
	}
	_, err = c.temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: p.id, TaskQueue: c.queue, WorkflowExecutionErrorWhenAlreadyStarted: true,
	}, workflowName, s)
	if errors.As(err, new(*serviceerror.WorkflowExecutionAlreadyStarted)) {
		c.notef(keepsLimits, p.id)
		return nil, nil
	}
	return nil, err
}

func (c *Client) describe(ctx context.Context, id string) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	about, err := c.temporal.DescribeWorkflow(ctx, id, "")
	if err != nil {
		return nil, err
	}
	return about.RawResponse, nil
}

func (c *Client) running(ctx context.Context, id string) (bool, error) {
	about, err := c.describe(ctx, id)
	if errors.As(err, new(*serviceerror.NotFound)) {
		return false, nil
	}
	return about.GetWorkflowExecutionInfo().GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_RUNNING, err
}

// find returns the queue of a job, and refuses an id that is not one.
func (c *Client) find(ctx context.Context, id string) (queue string, err error) {
	about, err := c.describe(ctx, id)
	if errors.As(err, new(*serviceerror.NotFound)) || err == nil && !strings.HasPrefix(about.GetWorkflowExecutionInfo().GetType().GetName(), workflowKind) {
		return "", fmt.Errorf("there is no job %s in this Temporal namespace", id)
	}
	return about.GetExecutionConfig().GetTaskQueue().GetName(), err
}

// unattended reports whether Temporal has seen no worker on queue of late.
func (c *Client) unattended(ctx context.Context, queue string) bool {
	about, err := c.temporal.DescribeTaskQueue(ctx, queue, enums.TASK_QUEUE_TYPE_WORKFLOW)
	return err == nil && len(about.GetPollers()) == 0
}

// await blocks until a job ends.
func (c *Client) await(ctx context.Context, id string) (s Status, err error) {
	for warned := false; ; warned = true {
		err := c.temporal.GetWorkflow(ctx, id, "").Get(ctx, &s)
		switch {
		case err == nil:
			return s, nil
		case ctx.Err() != nil:
			return s, context.Cause(ctx)
		case errors.As(err, new(*temporal.WorkflowExecutionError)):
			return s, fromTemporal(ctx, c.store, err)
		case errors.As(err, new(*serviceerror.NotFound)), errors.As(err, new(*serviceerror.NamespaceNotFound)),
			errors.As(err, new(*serviceerror.PermissionDenied)):
			return s, err
		case !warned:
			c.notef("Temporal does not answer (%v); still trying", err)
		}
		pause(ctx, pollPeriod)
	}
}

// status asks a worker, since only they know the state of a workflow.
func (c *Client) status(ctx context.Context, id string) (s Status, err error) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	answer, err := c.temporal.QueryWorkflow(ctx, id, "", statusQuery)
	if err == nil {
		err = answer.Get(&s)
	}
	return s, err
}

// Cancel stops a job and blocks until its workers have let go. What its pieces have staged stays.
func (c *Client) Cancel(ctx context.Context, id string) error {
	queue, err := c.find(ctx, id)
	if err != nil {
		return err
	}
	if running, err := c.running(ctx, id); err != nil {
		return err
	} else if !running {
		return fmt.Errorf("job %s has ended already", id)
	}
	if _, err := c.status(ctx, id); err == nil || !c.unattended(ctx, queue) {
		if err := c.temporal.CancelWorkflow(ctx, id, ""); err != nil {
			return err
		}
		// That is long enough for a live worker to notice, and for a dead one to be noticed.
		patience, cancel := context.WithTimeout(ctx, (missedBeats+retryBeats)*c.heartbeat)
		defer cancel()
		if _, err := c.await(patience, id); err == nil {
			return fmt.Errorf("job %s was complete before it could be cancelled", id)
		} else if errors.Is(err, ErrCancelled) || errors.As(err, new(*Failure)) {
			return nil
		}
	}
	// Only a worker can wind a workflow up.
	return c.temporal.TerminateWorkflow(ctx, id, "", "cancelled with no worker")
}

// logger passes on the SDK's warnings. What it says of activities, the worker has said already.
type logger func(format string, args ...any)

func (logger) Debug(string, ...any) {}
func (logger) Info(string, ...any)  {}

func (l logger) Error(message string, pairs ...any) { l.Warn(message, pairs...) }

func (l logger) Warn(message string, pairs ...any) {
	for i := 0; i+1 < len(pairs); i += 2 {
		switch pairs[i] {
		case "ActivityType":
			return
		case "Error":
			message += fmt.Sprintf(": %v", pairs[i+1])
		}
	}
	l("Temporal: %s", message)
}

// pause waits for d, and reports whether ctx is still live.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
