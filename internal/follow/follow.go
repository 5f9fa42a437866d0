// Package follow reads local files that grow, are rotated and are compressed, so that each record
// comes out once, also from one process to the next.
//
// A name means little here. A log is a sequence of bytes that only grows, and a file is where a log is
// kept for now. A file holds a log if it has the same first bytes and the same bytes before the place
// that was reached: see mark. The inode only says where to look first.
//
// A [Follower] works in rounds. Each begins with a survey (survey.go) that finds the files and sees which
// still hold their logs. The other files are then judged (judge.go): each may be a copy in the making
// (repeats.go), has taken over a log, or is new. Then every log with unread bytes has a turn (read.go). Events of the
// file system only start a round sooner, so none is needed and none can be missed.
package follow

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/cut"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/stream"
)

const (
	// patience is how long a file must stay as it is before its writer is taken to be done.
	patience = time.Minute
	// longestRotation is for how long a folder is waited for in which files are being renamed.
	longestRotation = time.Second
	// packingLag is how long a compressor may take to finish, once it has come to the end of its input.
	packingLag = 3 * time.Second
	// shortestPoll is the time between rounds while no event comes.
	shortestPoll = time.Second
	// shortestTurn is for how long one log is read while others wait.
	shortestTurn = 50 * time.Millisecond
	// shortestRest lets a writer's lines gather between rounds.
	shortestRest = time.Millisecond

	defaultMaxOpen = 64
)

// Options configure a Follower. System, PieceSize and MaxRecord are required.
type Options struct {
	System System
	Codec  codec.Options // for compressed and encrypted files

	// WholeRecords returns how many bytes at the start of p.Text are whole records; they must end with
	// a newline. If it is nil, every line is a record.
	WholeRecords func(p input.Piece) int
	PieceSize    int // the usual length of a Piece
	MaxRecord    int // a longer line is cut off, a little past this length
	MaxOpen      int // files; 0 is 64

	// Dir is the working folder, which a position notes for the sake of Foreign.
	Dir string
	// Warn is told of bytes that are gone for good.
	Warn func(text string)
}

// A Follower reads the files of a System. It starts no goroutine, and is not safe for concurrent use.
// Its memory is a few KiB for each file, and one Piece.
type Follower struct {
	options Options
	system  System

	files     map[ID]*file
	orphans   []*log // whose files are gone
	open      handles
	formerDir string // Options.Dir, in the position from which it started

	turns     []*file         // what is left of this round
	turnEnds  time.Time       // for turns[0]; zero before its turn
	behind    map[string]bool // the families whose rotated files were not finished in this round
	hurry     bool            // the next round has work, whatever the events say
	cost      time.Duration   // of the last listing, by which all pauses grow
	unsettled time.Time       // since when no two listings have had the same names; zero if the last had
	lastCame  time.Time       // when there last was a Piece

	slabs   stream.Pool
	slab    *stream.Slab // for the next Piece; may be nil
	before  []byte       // see load
	scratch [window]byte // for the bytes of a mark
}

// New returns a Follower that continues from a Position, or with nil starts at the beginning of every
// file. It must be closed.
func New(o Options, position []byte) (*Follower, error) {
	if o.MaxOpen == 0 {
		o.MaxOpen = defaultMaxOpen
	}
	if o.WholeRecords == nil {
		o.WholeRecords = func(p input.Piece) int { return cut.WholeLines(p.Text) }
	}
	f := &Follower{options: o, system: o.System, files: map[ID]*file{}, behind: map[string]bool{}, hurry: true}
	f.slabs.Size = o.PieceSize
	f.open = handles{system: o.System, most: o.MaxOpen, codec: o.Codec}
	f.lastCame = f.system.Now()
	return f, f.restore(position)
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

// Next blocks until it has a Piece, which then counts as read. Its Slab is the caller's, and its other bytes
// are valid until the next call. At its limits it returns ErrTimeout or
// io.EOF, and when ctx ends, its cause; after those it may be called again. Other errors are a
// *fault.InputError. Pieces of one log come in order, and before those of the log that took its name.
func (f *Follower) Next(ctx context.Context, limits Limits) (input.Piece, error) {
	for surveyed := false; ; {
		now := f.system.Now()
		switch {
		case ctx.Err() != nil:
			return input.Piece{}, context.Cause(ctx)
		case !limits.Deadline.IsZero() && !now.Before(limits.Deadline):
			return input.Piece{}, ErrTimeout
		case len(f.turns) > 0:
			piece, err := f.takeTurn(now)
			if err != nil || len(piece.Text) > 0 {
				return piece, err
			}
			continue
		case surveyed && !f.hurry:
			return input.Piece{}, io.EOF
		}
		if !f.hurry {
			f.rest(ctx, limits)
		}
		began := f.system.Now()
		if err := f.startRound(ctx); err != nil {
			return input.Piece{}, err
		}
		// Only a survey that began after the idle time shows that nothing came within it.
		surveyed = limits.Idle > 0 && began.Sub(f.lastCame) >= limits.Idle
	}
}

// Poll returns the time between rounds while no event comes. An earlier deadline brings a round too.
func (f *Follower) Poll() time.Duration { return max(shortestPoll, 100*f.cost) }

// rest waits until another round is due. Listing takes at most a fifth of the time while events come,
// and a hundredth while none does.
func (f *Follower) rest(ctx context.Context, limits Limits) {
	now := f.system.Now()
	most := f.Poll()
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
	if errors.Is(err, errChanged) {
		f.hurry = true
		return nil
	} else if err != nil {
		return err
	}
	f.planTurns()
	return nil
}

// Survey brings Unread and Waiting up to date, and reads no record.
func (f *Follower) Survey(ctx context.Context) error {
	for {
		err := f.survey(ctx)
		if err == nil {
			err = f.judge()
		}
		if !errors.Is(err, errChanged) {
			return err
		}
	}
}

// SkipExisting passes over all whole records that are there now. It reads them, to count their lines.
func (f *Follower) SkipExisting(ctx context.Context) error {
	for {
		err := f.survey(ctx)
		if err == nil {
			break
		} else if !errors.Is(err, errChanged) {
			return err
		}
	}
	for _, x := range f.sorted() {
		x.own = x.end.Offset > 0 && !x.onTrial()
		for x.own && x.log.Read.Offset < x.limit {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			piece, err := f.read(x)
			if err != nil && !errors.Is(err, errChanged) {
				return err
			} else if len(piece.Text) == 0 {
				break
			}
			piece.Release()
		}
		if x.own {
			x.log.note(x)
		}
	}
	f.lastCame = f.system.Now()
	return nil
}

// Unread returns the bytes of text that were there at the last survey, and have not been read.
func (f *Follower) Unread() (bytes int64) {
	for _, x := range f.files {
		if x.own {
			bytes += x.end.Offset - x.log.Read.Offset
		}
	}
	return bytes
}

// Waiting says, in a line for each file, what has not been read because it is too early to tell.
func (f *Follower) Waiting() (lines []string) {
	for _, x := range f.sorted() {
		switch {
		case x.onTrial():
		case x.trouble != nil:
			lines = append(lines, x.Name+" cannot be read yet: "+x.trouble.Error())
		case x.repeats != nil && !x.own:
			lines = append(lines, x.Name+" so far only repeats the start of "+x.repeats.Name+", and may be its copy")
		case x.own && x.log.Read.Offset < x.end.Offset && f.behind[x.family]:
			lines = append(lines, x.Name+" comes after a rotated file that is not finished")
		case x.own && x.log.Read.Offset < x.end.Offset && x.stuckAt == x.end.Offset:
			lines = append(lines, x.Name+" ends in a record that is not finished")
		}
	}
	return lines
}

// sorted returns the files by name, so that nothing depends on the order of a map.
func (f *Follower) sorted() []*file { return slices.SortedFunc(maps.Values(f.files), byName) }
