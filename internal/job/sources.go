package job

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/follow"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/source"
	"github.com/weir-streams/weir/internal/store"
)

// findInputs finds the files that are listed or followed, and refuses a run that would read its own outputs.
func (w *wiring) findInputs(ctx context.Context) (err error) {
	j, s := w.job, w.setup
	if s.Posted != nil {
		return nil
	}
	j.table, err = j.findTable(ctx, s)
	if err != nil || j.table != nil {
		j.Definition.Resume = false // the position in the commit stands in for a journal
		return err
	}
	if j.Definition.Follow {
		w.followed, err = follow.NewLocal(ctx, s.Store, j.Definition.Inputs, s.Notify)
		if err != nil {
			return err
		}
		return j.checkFollowed(ctx, w.followed, s)
	}
	w.list, err = j.newList(ctx, s, w.spool)
	if err == nil {
		err = j.checkTrees(w.targets, s, w.list.Trees())
	}
	if err == nil && s.Stages == nil { // a piece of a cluster job is given the files of that moment
		err = j.checkDeltaInputs(ctx, s.Store, w.list.Trees())
	}
	if err == nil {
		w.replaced, err = checkOverlaps(w.targets, s.Writers, w.list)
	}
	return err
}

func (w *wiring) newSource() source.Source {
	if w.job.Definition.Time != "" {
		return w.windowed(w.chooseSource(source.WindowPeriod))
	}
	return w.chooseSource(w.job.period(w.setup))
}

// chooseSource chooses the kind of a run's source. A new kind is registered here.
func (w *wiring) chooseSource(period time.Duration) source.Source {
	j, d, s := w.job, &w.job.Definition, w.setup
	newReader := func() *format.Reader { return j.newReader(s, w.sizes, w.spool) }
	switch {
	case s.Posted != nil:
		s.Posted.Reader, s.Posted.PieceSize = newReader(), w.sizes.block
		return s.Posted
	case j.table != nil:
		return w.tableSource(period, newReader)
	case d.Follow:
		dir, _ := os.Getwd() // without it, relative names lead nowhere
		return &source.Followed{
			Files: w.followed, NewReader: newReader, Joined: j.joinedFormat(), InFlight: 4*w.sizes.workers + 16, Monitor: s.Monitor,
			Options: follow.Options{
				Dir: dir, Codec: j.codecOptions(s), Warn: s.Warn, MaxRecord: d.maxRecord(),
				PieceSize: max(w.sizes.block-1, 1), // so that the format sees its end, and makes one block of it
			},
			Period: period, Idle: d.UntilIdle, Stop: s.Stop, SkipExisting: d.SkipExisting, Lines: d.RawInput,
			Keeper: cmp.Or(d.Position, store.Display(d.Output)), ExactlyOnce: d.exactlyOnce(),
			Continued: d.Position != "" || d.exactlyOnce(), Diverting: d.Rejects != "",
		}
	case d.Periodic():
		return &source.Pipe{Files: w.list, Reader: newReader(), Period: period, TellsEnd: j.pausable(), Ticks: d.Time != ""}
	}
	return &source.Listed{Files: w.list, Reader: newReader(), Journaled: d.Resume, Replaced: w.replaced}
}

// checkFollowed refuses a run that would follow what it writes.
func (j *Job) checkFollowed(ctx context.Context, files *follow.Local, s Setup) error {
	if err := j.checkTrees(j.targets(), s, files.Trees()); err != nil {
		return err
	}
	written, position := writtenFiles(s.Writers), j.Definition.Position
	for _, tree := range files.Trees() {
		if position != "" && tree.Takes(position) {
			return takenIn(tree, position)
		}
	}
	if _, ok := localTarget(position); ok && position != "" {
		if info, err := os.Stat(position); err == nil {
			written = append(written, info)
		}
	}
	listed, err := files.List(ctx)
	for _, file := range listed {
		info, _ := os.Stat(file.Name) // if it is gone, it is none of them
		for _, output := range written {
			if os.SameFile(info, output) {
				return fault.Usagef("%s cannot be followed: this run writes it", file.Name)
			}
		}
	}
	return err
}
