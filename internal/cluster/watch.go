package cluster

import (
	"context"
	"errors"
	"io/fs"
	"sync"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/converter"

	"github.com/weir-streams/weir/internal/progress"
)

// messagesKept bounds the memory of what has been said already.
const messagesKept = 1000

// Watch blocks until a job ends, through any outage of Temporal, and calls report about once a
// second, from one goroutine at a time. The error is ErrCancelled or a *Failure if the job ended
// badly. With any other, such as the cause of ctx, the job may be going on.
func (c *Client) Watch(ctx context.Context, id string, report func(progress.Snapshot)) (Status, error) {
	queue, err := c.find(ctx, id)
	if err != nil {
		return Status{}, err
	}
	w := watcher{client: c, id: id, jobQueue: queue, said: map[string]bool{}}
	polling, stop := context.WithCancel(ctx)
	var poller sync.WaitGroup
	poller.Go(func() {
		for ok := true; ok; ok = pause(polling, pollPeriod) {
			w.poll(polling)
			report(w.progress)
		}
	})
	s, err := c.await(ctx, id)
	stop()
	poller.Wait()
	if err == nil {
		report(progress.Snapshot{Bytes: s.Done.Bytes, Total: s.Bytes, ResumedAt: w.progress.ResumedAt, Records: s.Done.Records, Rejects: s.Done.Rejects})
		c.tellNotes(ctx, s)
	}
	return s, err
}

// tellNotes passes on the warnings of a complete job.
func (c *Client) tellNotes(ctx context.Context, s Status) {
	var lines []string
	err := folder{c.store, s.Dir}.read(ctx, notesName(s.Job), &lines)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		c.notef("the job's warnings, if it had any, are in the workers' logs: %v", err)
	}
	for _, line := range lines {
		c.notef("%s", line)
	}
}

// A watcher adds up the pieces that are done and the heartbeats of those that are running.
type watcher struct {
	client       *Client
	id, jobQueue string
	polls        int
	progress     progress.Snapshot
	said         map[string]bool
}

// poll leaves the progress as it was if there is no answer; await deals with outages.
func (w *watcher) poll(ctx context.Context) {
	w.polls++
	// In this order, a piece that ends between the two is missed once and never counted twice.
	s, err := w.client.status(ctx, w.id)
	if err != nil {
		if w.client.unattended(ctx, w.jobQueue) {
			w.once("no worker is on queue " + w.jobQueue + "; the job waits for `weir-cluster worker`")
		}
		return
	}
	about, err := w.client.describe(ctx, w.id)
	if err != nil {
		return
	}
	now := progress.Snapshot{Bytes: s.Done.Bytes, Total: s.Bytes, Records: s.Done.Records, Rejects: s.Done.Rejects, Waiting: progress.WaitCPU}
	var waits [progress.WaitRate + 1]int
	for _, a := range about.GetPendingActivities() {
		if f := a.GetLastFailure(); f.GetTimeoutFailureInfo() != nil {
			w.once("a worker stopped answering; another takes over its pieces")
		} else if f != nil {
			w.once("trying again after: " + f.GetMessage())
		}
		var p progress.Snapshot
		if a.GetState() != enums.PENDING_ACTIVITY_STATE_STARTED || a.GetHeartbeatDetails() == nil ||
			converter.GetDefaultDataConverter().FromPayloads(a.GetHeartbeatDetails(), &p) != nil || p.Waiting > progress.WaitRate {
			continue
		}
		now.Bytes, now.Records, now.Rejects = now.Bytes+p.Bytes, now.Records+p.Records, now.Rejects+p.Rejects
		waits[p.Waiting]++
		if waits[p.Waiting] > waits[now.Waiting] {
			now.Waiting = p.Waiting
		}
	}
	now.ResumedAt = w.progress.ResumedAt
	if w.polls == 1 {
		now.ResumedAt = now.Bytes // done before anyone was watching, so no part of the rate
	}
	if now.Bytes >= w.progress.Bytes {
		w.progress = now
	}
}

// once passes on a message, unless it has done so before.
func (w *watcher) once(message string) {
	if !w.said[message] && len(w.said) < messagesKept {
		w.said[message] = true
		w.client.notef("%s", message)
	}
}
