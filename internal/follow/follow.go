// Package follow reads local files that grow, are rotated and are compressed, so that each record
// comes out once, also from one process to the next.
//
// A name means little here. A log is a sequence of bytes that only grows, and a file is where a log is
// kept for now. A file holds a log if it has the same first bytes and the same bytes before the place
// that was reached: see mark. The inode only says where to look first. The logs that have been written
// under one name in turn are a family, and a log whose file is gone is an orphan.
//
// A [Follower] works in rounds. Each begins with a survey (survey.go) that finds the files and sees which
// still hold their logs. The other files are then judged (judge.go): each may be a copy in the making
// (copies.go), is the heir of an orphan, or is new. Then every log with unread bytes has a turn (read.go).
// The states that a file passes through are in file.go. Events of the file system only start a round
// sooner, so none is needed and none can be missed.
package follow

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"syscall"
	"time"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/cut"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/stream"
)

const (
	// patience is how long a file must stay as it is before its writer is taken to be done.
	patience = time.Minute
	// shortestPoll is the time between rounds while no event comes.
	shortestPoll = time.Second
	// shortestRest lets a writer's lines gather between rounds.
	shortestRest = time.Millisecond
)

// Options configure a Follower. System, PieceSize and MaxRecord are required.
type Options struct {
	System System
	Codec  codec.Options // for compressed and encrypted files

	// WholeRecords returns how many bytes at the start of p.Text are whole records; they must end with
	// a newline. If it is nil, every line is a record.
	WholeRecords func(p input.Piece) int
	// Header, if set, returns the header with which p.Start begins and its columns, if p is of a table.
	Header    func(p input.Piece) (text []byte, columns []string)
	PieceSize int // the usual length of a Piece
	MaxRecord int // a longer line is cut off, a little past this length
	MaxOpen   int // files; 0 is as many as the process can spare
	// Retried keeps a deleted file open until a position lies at its end, so that Inherit can pass it on.
	Retried bool

	Dir  string            // the working folder, which a position notes for the sake of Foreign
	Lag  *Lag              // if set, is kept up to date
	Warn func(text string) // if set, is told of bytes that are gone for good
}

// A Follower reads the files of a System. It starts no goroutine, and is not safe for concurrent use.
// Its memory is a few KiB for each file, and one Piece.
type Follower struct {
	options Options
	system  System

	files     map[ID]*file
	byName    []*file // the same files in order; nil when they have changed
	orphans   []*log
	open      handles
	began     int64  // when the job first ran, in nanoseconds since 1970
	formerDir string // Options.Dir, in the position from which the Follower started

	round     round
	hurry     bool          // the next round has work, whatever the events say
	cost      time.Duration // of the last listing, by which all pauses grow
	unsettled time.Time     // since when no two listings have had the same names; zero if the last two had
	lastCame  time.Time     // when there last was a Piece
	last      Place         // where that Piece began

	slabs   stream.Pool
	slab    *stream.Slab // for the next Piece; may be nil
	before  []byte       // see load
	scratch [window]byte // for the bytes of a mark
}

// New returns a Follower that continues from a Position, or with nil starts at the beginning of every
// file. It must be closed.
func New(o Options, position []byte) (*Follower, error) {
	o.Lag = cmp.Or(o.Lag, new(Lag))
	if o.WholeRecords == nil {
		o.WholeRecords = func(p input.Piece) int { return cut.WholeLines(p.Text) }
	}
	if o.Warn == nil {
		o.Warn = func(string) {}
	}
	now := o.System.Now()
	f := &Follower{options: o, system: o.System, files: map[ID]*file{}, hurry: true, began: now.UnixNano(), lastCame: now}
	f.slabs.Size = o.PieceSize
	f.open = handles{system: o.System, most: cmp.Or(o.MaxOpen, spareFiles()), codec: o.Codec}
	return f, f.restore(position)
}

// Inherit takes over the open files of a Follower whose pieces are to be read again, since some of them may
// have been deleted meanwhile. It must be called before Next.
func (f *Follower) Inherit(former *Follower) {
	for _, x := range slices.Clone(former.open.files) {
		if x.state == reading {
			heir := f.see(sighting{Info: x.Info, stray: x.stray, wanted: x.stray}, false, f.system.Now())
			f.open.keep(heir, former.open.release(x))
		}
	}
}

// Close closes the files that are open, but not the System.
func (f *Follower) Close() {
	for _, x := range f.files {
		f.open.close(x)
	}
}

// ErrTimeout is what Next returns at its deadline.
var ErrTimeout = errors.New("the deadline has passed")

// Limits end a call of Next. A zero field sets none.
type Limits struct {
	Deadline time.Time
	Idle     time.Duration // since the last Piece, with all files read to their end
}

// Next blocks until it has a Piece, which then counts as read. Its Slab is the caller's, and its other
// bytes are valid until the next call. Pieces of one log come in order, and before those of the log that
// took its name.
//
// At its limits Next returns ErrTimeout or io.EOF, and when ctx ends, its cause. It returns a *Damage once
// for each file that is damaged. After those errors it may be called again; any other is a *fault.InputError.
func (f *Follower) Next(ctx context.Context, limits Limits) (input.Piece, error) {
	for surveyed := false; ; {
		now := f.system.Now()
		switch {
		case ctx.Err() != nil:
			return input.Piece{}, context.Cause(ctx)
		case !limits.Deadline.IsZero() && !now.Before(limits.Deadline):
			return input.Piece{}, ErrTimeout
		case len(f.round.turns) > 0:
			piece, err := f.takeTurn(now)
			if err != nil || len(piece.Text) > 0 {
				return piece, err
			}
			continue
		case surveyed && !f.hurry:
			return input.Piece{}, io.EOF
		case !f.hurry:
			f.rest(ctx, limits)
		}
		// Only a survey that begins after the idle time shows that nothing came within it.
		began := f.system.Now()
		if err := f.startRound(ctx); err != nil {
			return input.Piece{}, err
		}
		surveyed = limits.Idle > 0 && began.Sub(f.lastCame) >= limits.Idle
	}
}

// Poll returns the time between rounds while no event comes. An earlier deadline brings a round too.
func (f *Follower) Poll() time.Duration { return max(shortestPoll, 100*f.cost) }

// rest waits until another round is due. Listing takes at most a fifth of the time while events come,
// and a hundredth while none does.
func (f *Follower) rest(ctx context.Context, limits Limits) {
	now, most := f.system.Now(), f.Poll()
	if !limits.Deadline.IsZero() {
		most = min(most, limits.Deadline.Sub(now))
	}
	if limits.Idle > 0 {
		most = min(most, f.lastCame.Add(limits.Idle).Sub(now))
	}
	if most > 0 {
		f.system.Wait(ctx, min(max(shortestRest, 8*f.cost), most), most)
	}
}

func (f *Follower) startRound(ctx context.Context) error {
	f.hurry = false
	err := f.survey(ctx)
	if err == nil {
		err = f.judge()
	}
	switch {
	case errors.Is(err, errChanged):
		f.hurry = true
	case errors.Is(err, syscall.ESTALE): // the files of a lost mount must not pass for deleted
		if !f.round.stale {
			f.options.Warn(err.Error() + "; waiting for the file server")
		}
		f.round.stale = true
	case err != nil:
		return err
	default:
		f.planTurns()
	}
	return nil
}

// Survey brings Unread and Waiting up to date, and reads no record.
func (f *Follower) Survey(ctx context.Context) error {
	for {
		if err := f.startRound(ctx); err != nil || !f.hurry {
			f.hurry = true
			return err
		}
	}
}

// SkipExisting passes over all whole records that are there now. It reads them, to count their lines.
func (f *Follower) SkipExisting(ctx context.Context) error {
	err := errChanged
	for errors.Is(err, errChanged) {
		err = f.survey(ctx)
	}
	for _, x := range f.sorted() {
		if x.state == damaged {
			x.log.Damaged = true
		}
		if err != nil || x.end.Offset == 0 || x.onTrial() {
			continue
		}
		x.adopt(x.log)
		for more := true; more && err == nil; {
			var piece input.Piece
			piece, err = f.read(x)
			piece.Release()
			more, err = len(piece.Text) > 0, cmp.Or(context.Cause(ctx), err)
		}
		if errors.Is(err, errChanged) {
			err = nil
		}
	}
	f.lastCame = f.system.Now()
	return err
}

// Unread returns the bytes of text that were there at the last survey, and have not been read.
func (f *Follower) Unread() int64 { return f.options.Lag.unread.Load() }

// Waiting says, in a line for each file, what has not been read because it is too early to tell.
func (f *Follower) Waiting() (lines []string) {
	for _, x := range f.sorted() {
		switch {
		case x.onTrial(), x.state == waiting && x.original != nil && x.original.unlinked:
		case x.state == unready:
			lines = append(lines, x.Name+" cannot be read yet: "+x.trouble.Err.Error())
		case x.state == waiting && x.original != nil:
			lines = append(lines, x.Name+" so far only repeats the start of "+x.original.Name+", and may be its copy")
		case x.unread() > 0 && f.round.behind[x.family]:
			lines = append(lines, x.Name+" comes after a rotated file that is not finished")
		case x.unread() > 0 && x.stuckAt == x.end.Offset:
			lines = append(lines, x.Name+" ends in a record that is not finished")
		}
	}
	return lines
}

// sorted returns the files by name, so that nothing depends on the order of a map. The slice is shared.
func (f *Follower) sorted() []*file {
	if f.byName == nil {
		f.byName = slices.SortedFunc(maps.Values(f.files), byName)
	}
	return f.byName
}
