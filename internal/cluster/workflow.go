package cluster

import (
	"cmp"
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
	commitName   = "weir.commit.v1"
	statusQuery  = "status"
)

// DefaultHeartbeat is how often a worker says that it is alive.
const DefaultHeartbeat = time.Second

// The default and the most for Limits.Parallel. Temporal allows 2,000 pending activities.
const (
	DefaultParallel = 256
	MaxParallel     = 1000
)

const (
	// piecesPerRun is how many pieces one history holds before the workflow continues as new. At six
	// events each, that is half of Temporal's limit. Fewer would idle workers more often, since a
	// run must wait for its last pieces.
	piecesPerRun = 4000

	// A dead worker's piece waits for at most this many heartbeats: until it is missed, and then
	// until it is tried again.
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
}

// A Tally counts work.
type Tally struct {
	Pieces  int
	Bytes   int64 // of input, as stored
	Records int64 // read, rejected ones included
	Rejects int64
	Written int64 // records in parts
}

func (t *Tally) add(u Tally) {
	*t = Tally{t.Pieces + u.Pieces, t.Bytes + u.Bytes, t.Records + u.Records, t.Rejects + u.Rejects, t.Written + u.Written}
}

// A Status is the whole state of a job's workflow: its argument, its result and the answer to its
// query. Its size does not depend on the job's.
type Status struct {
	Job, Dir string
	Pieces   int
	Bytes    int64 // of input in all
	Done     Tally

	Limits    Limits
	PerRun    int
	Heartbeat time.Duration `json:",omitempty"` // 0: DefaultHeartbeat
}

// An order is the argument of an activity.
type order struct {
	Job, Dir   string
	Piece      int
	Rate       job.Rate
	MaxRejects int64
}

// runJob is the workflow. A run starts with no piece pending, so those done are the first ones.
func runJob(ctx workflow.Context, s Status) (Status, error) {
	if err := workflow.SetQueryHandler(ctx, statusQuery, func() (Status, error) { return s, nil }); err != nil {
		return s, err
	}
	heartbeat := cmp.Or(s.Heartbeat, DefaultHeartbeat)
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: pieceTimeout,
		HeartbeatTimeout:    missedBeats * heartbeat,
		WaitForCancellation: true, // so that nothing is still writing when the job has ended
		RetryPolicy:         &temporal.RetryPolicy{MaximumInterval: retryBeats * heartbeat, MaximumAttempts: maxAttempts},
	})
	if err := s.runPieces(ctx, min(s.Done.Pieces+s.PerRun, s.Pieces)); err != nil {
		return s, err
	}
	if s.Done.Pieces < s.Pieces {
		return s, workflow.NewContinueAsNewError(ctx, workflowName, s)
	}
	return s, workflow.ExecuteActivity(ctx, commitName, order{Job: s.Job, Dir: s.Dir}).Get(ctx, nil)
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
			o := order{Job: s.Job, Dir: s.Dir, Piece: next, Rate: s.Limits.Rate, MaxRejects: s.Limits.MaxRejects}
			selector.AddFuture(workflow.ExecuteActivity(pieces, pieceName, o), finish)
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
