package job

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/stream"
)

// The lengths of a period without Definition.Every.
const (
	datasetPeriod  = time.Minute
	positionPeriod = time.Second
)

// A river is an input that may never end, and is taken a period at a time.
type river interface {
	// await blocks until there is a record, and reports that. It also returns at the end of the input,
	// and from time to time if the position can move without records.
	await(ctx context.Context) (found bool, _ error)
	// blocks gives the input until a time, or with the zero time to its end.
	blocks(until time.Time) stream.Stream[*format.Block]
	ended() bool
	// position returns the place after the last block, or nil if the input cannot be read again.
	position() []byte
}

// Periodic reports whether a run commits as it goes, so that Setup.Stop is a normal way to end it.
func (d *Definition) Periodic() bool { return d.Follow || d.Every > 0 }

// period returns how long a period is, or 0 if the whole run is one.
func (j *Job) period(s Setup) time.Duration {
	d := &j.Definition
	switch {
	case d.Every > 0:
		return d.Every
	case slices.ContainsFunc(d.OutputNames(), lake.IsName):
		return datasetPeriod
	case j.carriesState() || j.holdsBack(): // it must not start afresh, or could not be saved
		return 0
	case d.Position != "" || s.Committed != nil:
		return positionPeriod
	}
	return 0
}

// holdsBack reports whether an output that is written in place is of no use until it has ended.
func (j *Job) holdsBack() bool {
	return slices.ContainsFunc(j.targets(), func(t target) bool {
		return !lake.IsName(t.name) && t.name != os.DevNull && (t.format == format.NameParquet || len(j.Definition.Recipients) > 0)
	})
}

// A schedule says when periods end. While records keep coming they end at a steady beat, however long
// a commit takes. After a lull, the first record starts a whole period.
type schedule struct {
	period time.Duration
	end    time.Time // of the last one
}

func (s *schedule) next(now time.Time) time.Time {
	switch {
	case s.period == 0:
	case now.Sub(s.end) < s.period/2:
		s.end = s.end.Add(s.period)
	default:
		s.end = now.Add(s.period)
	}
	return s.end
}

// flowPeriods runs the pipeline and commits, for one period after another, until the input ends.
func (r *run) flowPeriods(ctx context.Context, in river, sizes sizes) error {
	ends := schedule{period: r.job.period(r.setup)}
	delivery := newDelivery(r.outputs, nil, r.job.Definition.Rate, r.setup, r.state)
	for {
		found := ends.period == 0
		if !found {
			var err error
			found, err = in.await(ctx)
			if err != nil {
				return err
			}
		}
		if found {
			if err := r.evaluate(ctx, in.blocks(ends.next(time.Now())), sizes, delivery); err != nil {
				return r.fail(ctx, err)
			}
		}
		if in.ended() || r.halted || ends.period == 0 {
			return r.commitLast(ctx, in.position(), found)
		}
		if position := in.position(); found || r.place.moved(position) {
			if err := r.commitPeriod(ctx, position); err != nil {
				return err
			}
		}
	}
}

// commitPeriod makes final all results so far, and readies the outputs for more.
func (r *run) commitPeriod(ctx context.Context, position []byte) error {
	if err := r.outputs.Flush(); err != nil {
		return err
	}
	if r.place != nil && r.place.kept.position != nil && r.job.holdsBack() {
		position = r.place.kept.position
	}
	if err := r.keep(ctx, position); err != nil {
		return err
	}
	if err := r.datasets.Next(); err != nil || r.setup.Committed == nil {
		return err
	}
	return r.setup.Committed(r.result())
}

// commitLast is commitPeriod at the end of the run. found says that the period had records.
func (r *run) commitLast(ctx context.Context, position []byte, found bool) error {
	if r.place != nil && r.state.Tally.Bytes < r.place.river.bytes {
		if lake.IsName(r.job.Definition.Output) {
			return fault.Usagef("the program halted within a period, which was not committed: a position lies only between periods")
		}
		r.setup.Warn("the program ended before its input did, so the position stays where it was")
		position = r.place.kept.position
	}
	for _, out := range r.outputs.All() {
		if _, isDataset := out.(*lake.Sink); isDataset {
			continue
		}
		for _, step := range []func() error{out.Finish, out.Prepare, out.Commit} {
			if err := step(); err != nil {
				return sink.Failure(out, err)
			}
		}
	}
	if found || r.place.moved(position) || r.place == nil && r.state.Tally.Records == 0 {
		if err := r.keep(ctx, position); err != nil {
			return err
		}
	}
	return r.job.judge(r.result())
}

// keep commits the datasets together with a position, once the other outputs have all that came before it.
func (r *run) keep(ctx context.Context, position []byte) error {
	r.setup.Monitor.Writing.Enter()
	defer r.setup.Monitor.Writing.Leave()
	if r.job.Definition.Position != "" {
		for name, w := range r.setup.Writers {
			if err := syncWriter(w); err != nil {
				return fault.Output(label(name), err)
			}
		}
	}
	err := r.datasets.Commit(position)
	if r.place == nil {
		return err
	}
	r.place.attempted = milestone{position, r.state, r.result().Outputs()}
	if err != nil {
		return err
	}
	return r.place.save(ctx)
}

// syncWriter makes durable what has been written to w, if that is a regular file.
func syncWriter(w io.Writer) error {
	file, isFile := w.(*os.File)
	if !isFile {
		return nil
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil //nolint:nilerr // writing reports a file that is of no use
	}
	return errors.Unwrap(file.Sync())
}
