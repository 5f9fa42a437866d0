package cluster

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/weir-streams/weir/internal/option"
)

// The names by which Temporal knows the code. Running jobs replay their history, so a change to
// the steps or the arguments of the workflow needs a new version.
const (
	workflowKind = "weir.job."
	workflowName = workflowKind + "v2"
	pieceName    = "weir.piece.v2"
	endName      = "weir.end.v2"
	statusQuery  = "status"
)

// DefaultHeartbeat is how often a worker says that it is alive, in a job of few pieces.
const DefaultHeartbeat = time.Second

// The default and the most for Limits.Parallel. Temporal advises against more than 500 pending
// activities in a workflow, since each change to one rewrites the state of all.
const (
	DefaultParallel = 128
	MaxParallel     = 500
)

const (
	// piecesPerRun is how many pieces one history holds before the workflow continues as new. At six
	// events each, that is half of Temporal's limit. Fewer would idle workers more often, since a
	// run must wait for its last pieces.
	piecesPerRun = 4000

	// piecesPerBeat is how many pieces may send a heartbeat in the time of Status.Heartbeat. Temporal
	// stores those of a job one at a time, so in a job with more pieces each sends them less often.
	piecesPerBeat = 25
	// A dead worker's piece waits for at most this many times Status.Heartbeat: until it is missed, and
	// then until it is tried again. A piece that sends heartbeats less often is missed after three.
	missedBeats, retryBeats = 15, 10
	// pieceTimeout is only there because Temporal asks for one: heartbeats tell slow from dead.
	pieceTimeout = 365 * 24 * time.Hour
)

// pieceHeartbeat returns the time between the heartbeats of one piece.
func (s *Status) pieceHeartbeat() time.Duration {
	running := min(s.Pieces, s.Limits.Parallel)
	return max(s.Heartbeat, s.Heartbeat*time.Duration(running)/piecesPerBeat)
}

func (s *Status) order(piece int) order {
	return order{Job: s.Job, Dir: s.Dir, Phase: s.Phase, Piece: piece, Limits: s.Limits, Heartbeat: s.pieceHeartbeat()}
}

// runJob is the workflow, which knows of a phase only how many pieces it has. Each run of the workflow stays
// within one phase, and starts with no piece pending, so the pieces that are done are the first ones.
func runJob(ctx workflow.Context, s Status) (Status, error) {
	if err := workflow.SetQueryHandler(ctx, statusQuery, func() (Status, error) { return s, nil }); err != nil {
		return s, err
	}
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: pieceTimeout,
		HeartbeatTimeout:    max(missedBeats*s.Heartbeat, 3*s.pieceHeartbeat()),
		WaitForCancellation: true, // so that nothing is still writing when the job has ended
		RetryPolicy:         &temporal.RetryPolicy{MaximumInterval: retryBeats * s.Heartbeat, MaximumAttempts: maxAttempts},
	})
	if err := s.runPieces(ctx, min(s.Done.Pieces+s.PerRun, s.Pieces)); err != nil {
		return s, err
	}
	if s.Done.Pieces < s.Pieces {
		return s, workflow.NewContinueAsNewError(ctx, workflowName, s)
	}
	var next sequel
	if err := workflow.ExecuteActivity(ctx, endName, s.order(0)).Get(ctx, &next); err != nil || next.Phase == "" {
		s.Report = next.Report
		return s, err
	}
	s.Phase, s.Pieces, s.Done = next.Phase, next.Pieces, next.Done
	return s, workflow.NewContinueAsNewError(ctx, workflowName, s)
}

// runPieces runs the pieces before end. After the first failure it stops the others and waits.
func (s *Status) runPieces(ctx workflow.Context, end int) (failure error) {
	pieces, stop := workflow.WithCancel(ctx)
	selector, next, pending := workflow.NewSelector(ctx), s.Done.Pieces, 0
	finish := func(f workflow.Future) {
		var t Tally
		err := f.Get(ctx, &t)
		s.Done.add(t)
		if limit := s.Limits.MaxRejects; err == nil && limit != nil && s.Done.Rejects > *limit {
			err = temporal.NewNonRetryableApplicationError(
				fmt.Sprintf("%d records are bad so far, and %v allows %d", s.Done.Rejects, option.MaxRejects, *limit), badData, nil)
		}
		pending--
		if err != nil && failure == nil {
			failure = err
			stop()
		}
	}
	for {
		for ; next < end && pending < s.Limits.Parallel && pieces.Err() == nil; next, pending = next+1, pending+1 {
			selector.AddFuture(workflow.ExecuteActivity(pieces, pieceName, s.order(next)), finish)
		}
		if pending == 0 {
			break
		}
		selector.Select(ctx)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return failure
}
