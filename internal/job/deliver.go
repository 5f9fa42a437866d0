package job

import (
	"context"
	"io"
	"time"

	"github.com/weir-streams/weir/internal/eval"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/stream"
)

// A delivery is the end of the pipeline. It writes results in order, at the job's rate. Reading
// follows the same pace, since every queue on the way is bounded.
type delivery struct {
	outputs *sink.Set
	journal *journal // may be nil
	stderr  io.Writer
	monitor *progress.Monitor
	rate    Rate
	pacer   *stream.Pacer // is charged in seconds

	state eval.State // after the last results that were written
}

func newDelivery(outputs *sink.Set, j *journal, rate Rate, s Setup, from eval.State) *delivery {
	return &delivery{
		outputs: outputs, journal: j, stderr: s.Stderr, monitor: s.Monitor,
		rate: rate, pacer: stream.NewPacer(1, time.Second), state: from,
	}
}

func (d *delivery) write(ctx context.Context, r *eval.Results) error {
	if err := d.pace(ctx, r); err != nil {
		return err
	}
	d.journal.leaveBoundary()
	if err := d.outputs.Write(&r.Chunks); err != nil {
		return err
	}
	if len(r.Messages) > 0 {
		_, _ = d.stderr.Write(r.Messages) // as in jq, a message that cannot be shown stops nothing
	}
	d.state = r.State
	report(d.monitor, d.state)
	if r.Idle() {
		if err := d.outputs.Flush(); err != nil {
			return err
		}
	}
	if r.AtBlockBoundary {
		return d.journal.reachBoundary(ctx, d.state)
	}
	return nil
}

func report(m *progress.Monitor, s eval.State) {
	t := s.Tally
	m.Files.Store(int64(s.Position.File))
	m.Bytes.Store(t.Bytes)
	m.Records.Store(t.Records)
	m.Rejects.Store(t.Rejects)
}

// pace waits until the results before r are paid for.
func (d *delivery) pace(ctx context.Context, r *eval.Results) error {
	var seconds float64
	if d.rate.Records > 0 {
		seconds = float64(r.Records) / d.rate.Records
	}
	if d.rate.Bytes > 0 {
		seconds = max(seconds, float64(r.Bytes)/d.rate.Bytes)
	}
	if seconds == 0 || d.pacer.Try(seconds) {
		return nil
	}
	if err := d.outputs.Flush(); err != nil {
		return err
	}
	d.monitor.Pacing.Enter()
	defer d.monitor.Pacing.Leave()
	return d.pacer.Wait(ctx, seconds)
}
