package cluster

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/testenv"
)

// TestRunsAreBounded starts the last two runs of a job of 100,000 pieces, on the SDK's simulator.
func TestRunsAreBounded(t *testing.T) {
	const pieces, perRun, parallel = 100_000, 150, 7
	s := Status{Pieces: pieces, Done: Tally{Pieces: pieces - 200}, PerRun: perRun, Heartbeat: DefaultHeartbeat, Limits: Limits{Parallel: parallel}}
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	var seen sync.Map
	for _, want := range []struct{ pieces, commits int32 }{{perRun, 0}, {200 - perRun, 1}} {
		var ran, pending, commits atomic.Int32
		env := suite.NewTestWorkflowEnvironment()
		env.RegisterWorkflowWithOptions(runJob, workflow.RegisterOptions{Name: workflowName})
		env.SetOnActivityStartedListener(func(*activity.Info, context.Context, converter.EncodedValues) {
			if n := pending.Add(1); n > parallel {
				t.Errorf("%d pieces are pending", n)
			}
		})
		env.SetOnActivityCompletedListener(func(*activity.Info, converter.EncodedValue, error) { pending.Add(-1) })
		env.RegisterActivityWithOptions(func(o order) (Tally, error) {
			if _, again := seen.LoadOrStore(o.Piece, true); again || o.Piece < pieces-200 || o.Piece >= pieces {
				t.Errorf("piece %d is not due", o.Piece)
			}
			ran.Add(1)
			return Tally{Pieces: 1}, nil
		}, activity.RegisterOptions{Name: pieceName})
		env.RegisterActivityWithOptions(func(order) error { commits.Add(1); return nil }, activity.RegisterOptions{Name: endName})
		env.ExecuteWorkflow(workflowName, s)
		if ran.Load() != want.pieces || commits.Load() != want.commits {
			t.Fatalf("a run had %d pieces and %d commits, want %v", ran.Load(), commits.Load(), want)
		}
		if next, ok := errors.AsType[*workflow.ContinueAsNewError](env.GetWorkflowError()); ok {
			must(t, converter.GetDefaultDataConverter().FromPayloads(next.Input, &s))
		} else {
			must(t, env.GetWorkflowResult(&s))
		}
	}
	if s.Done.Pieces != pieces {
		t.Errorf("ended with %+v", s)
	}
}

func TestHeartbeatsOfAJobHaveABound(t *testing.T) {
	for _, pieces := range []int{1, piecesPerBeat, 100, 100_000} {
		s := Status{Pieces: pieces, Heartbeat: DefaultHeartbeat, Limits: Limits{Parallel: MaxParallel}}
		period := s.order(0).Heartbeat
		if perSecond := float64(min(pieces, MaxParallel)) / period.Seconds(); perSecond > piecesPerBeat || period < DefaultHeartbeat {
			t.Errorf("%d pieces send one heartbeat each in %v", pieces, period)
		}
	}
}

// TestHistoryStaysWithinLimits measures a history on the real server and scales it to a full run,
// which is all that a job of any size puts in one. A piece at a time is the worst case: each then
// has a workflow task to itself.
func TestHistoryStaysWithinLimits(t *testing.T) {
	const maxEvents, maxBytes, advisedPending = 51_200, 50 << 20, 500 // Temporal's
	const perRun, secret = 15, "s3cret"
	testenv.Temporal(t)
	c, err := Dial(t.Context(), Config{Queue: DefaultQueue, Heartbeat: DefaultHeartbeat, Store: new(store.Store), Note: func(string) {}})
	must(t, err)
	defer c.Close()
	ctx, stop := context.WithCancel(t.Context())
	var worker sync.WaitGroup
	defer worker.Wait()
	defer stop()
	worker.Go(func() {
		if err := (&Worker{Slots: 2}).Run(ctx, c); err != nil {
			t.Error(err)
			stop()
		}
	})

	record := `"` + secret + `"` + "\n"
	f := planned(t, job.Definition{Program: `. + "` + secret + `"`}, int64(len(record)), strings.Repeat(record, 2*perRun))
	_, err = c.start(ctx, f.Plan, Limits{Parallel: 1}, perRun)
	must(t, err)
	s, err := c.Watch(ctx, f.id, func(progress.Snapshot) {})
	must(t, err)
	if got := records(t, f.Dir); strings.Count(got, "\n") != 2*perRun || s.Done.Files != 2*perRun {
		t.Fatalf("%+v gave %s", s, got)
	}

	var events, size, activities int
	for history := c.temporal.GetWorkflowHistory(ctx, f.id, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); history.HasNext(); {
		event, err := history.Next()
		must(t, err)
		events, size = events+1, size+event.Size()
		if event.GetEventType() == enums.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED {
			activities++
		}
		if strings.Contains(event.String(), secret) {
			t.Errorf("the program or a record is in %v", event)
		}
	}
	if activities != perRun+1 {
		t.Fatalf("the last run had %d activities, want its own pieces and the commit", activities)
	}
	events, size = events*piecesPerRun/perRun, size*piecesPerRun/perRun
	t.Logf("a run of %d pieces has at most %d events and %d bytes", piecesPerRun, events, size)
	if events > maxEvents*2/3 || size > maxBytes/2 || MaxParallel > advisedPending {
		t.Error("that is too near Temporal's limits")
	}
}
