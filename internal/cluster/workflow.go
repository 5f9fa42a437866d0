package cluster

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/weir-streams/weir/internal/job"
)

// The names by which Temporal knows the code. Running jobs replay their history, so a change to
// the steps of the workflow needs a new name.
const (
	workflowName = "weir.job.v1"
	pieceName    = "weir.piece.v1"
	endName      = "weir.commit.v1"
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
	maxAttempts             = 30
	// pieceTimeout is only there because Temporal asks for one: heartbeats tell slow from dead.
	pieceTimeout = 365 * 24 * time.Hour
)

// Limits govern how a job runs, not what it writes, so they may differ when it is continued.
type Limits struct {
	Parallel   int      // pieces running or waiting for a worker
	Rate       job.Rate // for each piece
	MaxRejects int64    // of the whole job; negative: no limit
	Gates      Gates    `json:",omitzero"`
	Access     Access   `json:",omitzero"`
}

// Gates are the limits that only the whole job can be held against. They are as in a job.Definition.
type Gates struct {
	MinRecords        int64
	MaxRejectsPercent *float64
	MaxPartitions     int
}

func (g Gates) pass(t Tally) error {
	d := job.Definition{MinRecords: g.MinRecords, MaxRejectsPercent: g.MaxRejectsPercent}
	return d.PassGates(t.Records, t.Rejects, t.Written)
}

// Access says how the workers reach S3 for one job.
type Access struct{ NoSignRequest, RequestPayer bool }

// A Tally counts work.
type Tally struct {
	Pieces  int
	Bytes   int64 // of input, as stored
	Records int64 // read, rejected ones included
	Rejects int64
	Written int64 // records of the main output
	Files   int64 `json:",omitempty"` // of the main output
}

func (t *Tally) add(u Tally) {
	*t = Tally{t.Pieces + u.Pieces, t.Bytes + u.Bytes, t.Records + u.Records, t.Rejects + u.Rejects, t.Written + u.Written, t.Files + u.Files}
}

// A Status is the whole state of a job's workflow: its argument, its result and the answer to its
// query. Its size does not depend on the job's.
type Status struct {
	Job, Dir string
	Bytes    int64 // to be read, in all phases
	// Rejects names the dataset of the rejects, if there is one.
	Rejects string `json:",omitempty"`

	Phase  string `json:",omitempty"` // a key of phases
	Pieces int    // of this phase
	Done   Tally

	Limits    Limits
	PerRun    int
	Heartbeat time.Duration
}

// An order is the argument of an activity.
type order struct {
	Job, Dir   string
	Phase      string `json:",omitempty"`
	Piece      int
	Rate       job.Rate
	MaxRejects int64
	Gates      Gates  `json:",omitzero"`
	Access     Access `json:",omitzero"`
	Heartbeat  time.Duration
}

// pieceHeartbeat returns the time between the heartbeats of one piece.
func (s *Status) pieceHeartbeat() time.Duration {
	running := min(s.Pieces, s.Limits.Parallel)
	return max(s.Heartbeat, s.Heartbeat*time.Duration(running)/piecesPerBeat)
}

func (s *Status) order(piece int) order {
	l := s.Limits
	return order{
		Job: s.Job, Dir: s.Dir, Phase: s.Phase, Piece: piece, Heartbeat: s.pieceHeartbeat(),
		Rate: l.Rate, MaxRejects: l.MaxRejects, Gates: l.Gates, Access: l.Access,
	}
}

// runJob is the workflow, which knows of a phase only how many pieces it has. A run is within one
// phase. It starts with no piece pending, so those done are the first ones.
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
	var next *sequel
	if err := workflow.ExecuteActivity(ctx, endName, s.order(0)).Get(ctx, &next); err != nil || next == nil {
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
		if limit := s.Limits.MaxRejects; err == nil && limit >= 0 && s.Done.Rejects > limit {
			err = temporal.NewNonRetryableApplicationError(
				fmt.Sprintf("%d records are bad so far, and --max-rejects allows %d", s.Done.Rejects, limit), badData, nil)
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
