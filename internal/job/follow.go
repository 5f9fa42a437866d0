package job

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/follow"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/stream"
)

// lastLook is for how long a run that was told to stop goes on reading what had been written by then.
const lastLook = 250 * time.Millisecond

// follow is execute for files that grow.
func (r *run) follow(ctx context.Context) error {
	j, setup := r.job, r.setup
	files, err := follow.NewLocal(ctx, setup.Store, j.Definition.Inputs, setup.Notify)
	if err != nil {
		return err
	}
	defer files.Close()
	if err := j.checkFollowed(ctx, files, setup); err != nil {
		return err
	}
	r.place = &place{file: j.Definition.Position, store: setup.Store}
	if err := r.openFollowing(ctx); err != nil {
		return err
	}
	checkInputs := files.CheckReachable
	if r.place.kept.position == nil {
		checkInputs = files.CheckPresent
	}
	if err := checkInputs(); err != nil {
		return err
	}
	err = r.followFrom(ctx, files)
	for r.mayPass(ctx, err) {
		if err := r.reopen(ctx, files, err); err != nil {
			return err
		}
		err = r.followFrom(ctx, files)
	}
	return err
}

// openFollowing opens the outputs, and finds the position of their last commit.
func (r *run) openFollowing(ctx context.Context) (err error) {
	d := &r.job.Definition
	// A run that keeps no position would repeat what the datasets of its tees hold.
	r.datasets = lake.Group{Continue: lake.IsName(d.Output) || d.Position != ""}
	r.outputs, err = r.newOutputs(ctx, r.job.targets(), nil)
	if err != nil {
		return err
	}
	if err := r.outputs.Open(ctx); err != nil {
		return err
	}
	if lake.IsName(d.Output) {
		return r.place.readDatasets(&r.datasets)
	}
	return r.place.readFile()
}

// followFrom reads the files from the position that is kept.
func (r *run) followFrom(ctx context.Context, files *follow.Local) error {
	j, d, setup := r.job, &r.job.Definition, r.setup
	sizes := j.chooseSizes(setup.BlockSize, r.outputs)
	reader := j.newReader(setup, sizes, r.spool)
	defer reader.Close()
	dir, _ := os.Getwd() // without it, relative names lead nowhere
	follower, err := follow.New(follow.Options{
		System: files, Dir: dir, Codec: j.codecOptions(setup), WholeRecords: reader.WholeRecords, Warn: setup.Warn,
		PieceSize: max(sizes.block-1, 1), // so that the format sees its end, and makes one block of it
		MaxRecord: d.maxRecord(),
	}, r.place.kept.position)
	if err != nil {
		return fault.Usagef("%s: %v", cmp.Or(d.Position, store.Display(d.Output)), err)
	}
	defer follower.Close()
	if name, err := follower.Foreign(ctx); err != nil {
		return err
	} else if name != "" {
		return fault.Usagef("%s keeps the position of a job that follows other files, such as %s; name those too, or give this job one of its own",
			cmp.Or(d.Position, store.Display(d.Output)), name)
	}
	in := &followed{
		follower: follower, reader: reader, setup: setup, lines: d.RawInput,
		idle: d.UntilIdle, period: j.period(setup), bytes: r.state.Tally.Bytes,
	}
	r.place.river = in
	if r.place.kept.position == nil && d.SkipExisting {
		if err := follower.SkipExisting(ctx); err != nil {
			return err
		}
	}
	// No later try must skip again, and a file that cannot be written should be known at once.
	if r.place.kept.position == nil && (d.SkipExisting || d.Position != "") {
		if err := r.commitPeriod(ctx, in.position()); err != nil {
			return err
		}
	}
	if err := r.flowPeriods(ctx, in, sizes); err != nil {
		return err
	}
	for _, line := range follower.Waiting() {
		setup.Warn(line + "; it is left to the next run")
	}
	return nil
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

// followed is the river of a Follower.
type followed struct {
	follower *follow.Follower
	reader   *format.Reader
	setup    Setup
	lines    bool          // even a blank line is a record
	idle     time.Duration // ends the input, if not 0
	period   time.Duration

	first   input.Piece // of the next period
	bytes   int64       // that have been given out, over the whole run
	stopped time.Time   // when the run was told to
	done    bool
}

// next returns an empty Piece at the deadline, if that is not zero, and at the end of the input.
// stoppable is ctx, but also ends when the run is told to stop.
func (f *followed) next(ctx, stoppable context.Context, deadline time.Time) (piece input.Piece, err error) {
	f.setup.Monitor.Reading.Enter()
	defer f.setup.Monitor.Reading.Leave()
	if f.stopped.IsZero() {
		piece, err = f.follower.Next(stoppable, follow.Limits{Deadline: deadline, Idle: f.idle})
		if errors.Is(err, input.ErrStopped) {
			f.stopped = time.Now()
		}
	}
	if !f.stopped.IsZero() {
		piece, err = f.follower.Next(ctx, follow.Limits{Deadline: f.stopped.Add(lastLook), Idle: time.Nanosecond})
	}
	if err == io.EOF || errors.Is(err, follow.ErrTimeout) { //nolint:errorlint // an InputError may wrap one
		f.done = !errors.Is(err, follow.ErrTimeout) || !f.stopped.IsZero()
		return input.Piece{}, nil
	}
	return piece, err
}

func (f *followed) await(ctx context.Context) (found bool, err error) {
	stoppable, release := input.UntilStopped(ctx, f.setup.Stop, 0)
	defer release()
	for deadline := time.Now().Add(max(f.period, f.follower.Poll())); ; {
		f.first, err = f.next(ctx, stoppable, deadline)
		text := f.first.Text
		if len(text) == 0 || f.lines || len(bytes.TrimLeft(text, " \t\r\n")) > 0 {
			return len(text) > 0, err
		}
		f.first.Release()
	}
}

func (f *followed) blocks(until time.Time) stream.Stream[*format.Block] {
	return f.reader.Blocks(func(ctx context.Context, emit func(*input.File) error) (err error) {
		stoppable, release := input.UntilStopped(ctx, f.setup.Stop, 0)
		defer release()
		piece := f.first
		if len(piece.Text) == 0 {
			piece, err = f.next(ctx, stoppable, until)
		}
		for len(piece.Text) > 0 {
			file := piece.File(f.bytes)
			f.bytes += int64(len(piece.Text))
			if err := emit(file); err != nil {
				return err
			}
			piece, err = f.next(ctx, stoppable, until)
		}
		return err
	})
}

func (f *followed) ended() bool      { return f.done }
func (f *followed) position() []byte { return f.follower.Position() }
