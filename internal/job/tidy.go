package job

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/run"
)

const (
	// tidyEvery is how many commits of a follower come between two looks at its table's small files.
	tidyEvery = 8
	// vacuumEvery is the least time between two vacuums, each of which lists the whole table.
	vacuumEvery = time.Hour
)

// tidyBeside has the Delta table of a run that commits as it goes compacted beside the loop, as by one more
// writer, after the first commit and then every few. The function that it returns waits for the compaction
// that is under way, unless the run has been told to stop.
func (w *wiring) tidyBeside(ctx context.Context, loop *run.Options) (wait func()) {
	if !w.tidies() {
		return func() {}
	}
	ctx, release := input.UntilStopped(ctx, w.setup.Stop, 0)
	var busy atomic.Bool
	var vacuumed time.Time
	compactOnce := func() {
		defer busy.Store(false)
		how := lake.Tidying{Vacuum: time.Since(vacuumed) >= vacuumEvery}
		switch err := w.tidy(ctx, how); {
		case err == nil && how.Vacuum:
			vacuumed = time.Now()
		case err != nil && ctx.Err() == nil && !errors.Is(err, catalog.ErrConflict):
			w.setup.Warn("its small files are left for later: " + err.Error())
		}
	}
	untilDue, committed := 0, loop.Committed
	loop.Committed = func(r Result) error {
		untilDue--
		if untilDue <= 0 && busy.CompareAndSwap(false, true) {
			untilDue = tidyEvery
			w.tidying.Go(compactOnce)
		}
		if committed == nil {
			return nil
		}
		return committed(r)
	}
	return func() {
		w.tidying.Wait()
		release()
	}
}

func (w *wiring) tidies() bool { return w.job.Definition.Periodic() && w.targets[0].delta }

// tidy runs one compaction, on one worker, so that the follower keeps the others.
func (w *wiring) tidy(ctx context.Context, how lake.Tidying) error {
	d, s := &w.job.Definition, w.setup
	return compact(ctx, Definition{
		Output: d.Output, Compress: d.Compress, Level: d.Level, FileSize: d.FileSize, FileRecords: d.FileRecords,
		Workers: 1, Memory: d.Memory, SpoolDir: d.SpoolDir,
	}, Setup{Store: s.Store, MaxSpool: s.MaxSpool}, &how)
}
