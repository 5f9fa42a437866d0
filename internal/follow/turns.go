package follow

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
)

const (
	// shortestTurn is for how long one log is read while others wait.
	shortestTurn = 50 * time.Millisecond
	// packingLag is how long a compressor may take to finish, once it has come to the end of its input.
	packingLag = 3 * time.Second
)

// A round is what a Follower knows from one survey until the next.
type round struct {
	began    time.Time
	listing  listing
	troubled map[string]bool // the families with an unready file whose text no other file has
	stale    bool            // the last survey failed, since a file server has lost a folder

	turns    []*file         // the files that have yet to be read
	turnEnds time.Time       // for turns[0]; zero before its turn
	behind   map[string]bool // the families whose rotated files were not finished
	unpacked bool            // a packed file has had its turn
}

// planTurns queues the files that have something to read: those that may have been rotated by age, then
// the others by name.
func (f *Follower) planTurns() {
	f.round = round{began: f.system.Now(), listing: f.round.listing, troubled: f.round.troubled, behind: map[string]bool{}}
	r, now := &f.round, f.system.Now()
	for _, l := range f.orphans {
		family := l.family(l.Name)
		r.behind[family] = r.troubled[family]
	}
	beingPacked, unread := map[*file]bool{}, int64(0)
	for _, x := range f.sorted() {
		if x.state == unready {
			beingPacked[x.source] = true
		} else if x.packed && x.original != nil && x.original.unlinked && x.end == x.original.end {
			x.original.age = x.Modified // which compares with the times of other compressions
		}
		unread += x.unread()
	}
	f.options.Lag.set(r.listing, unread)
	for _, x := range f.sorted() {
		switch {
		case x.state == damaged && !x.log.Damaged && !x.onTrial() && x.source == nil:
			r.turns = append(r.turns, x)
		case x.unread() == 0, x.stuckAt == x.end.Offset && !x.finished(now) && x.stuckResting == x.resting(now):
		case beingPacked[x] && now.Sub(x.Modified).Abs() < packingLag:
			// The compression may end before its last lines, and is not yet among its Copies.
			r.behind[x.family], f.lastCame = true, now
		default:
			r.turns = append(r.turns, x)
		}
	}
	slices.SortStableFunc(r.turns, olderFirst)
}

// olderFirst orders files as their logs were written. Not every compressor keeps the time of its input,
// but each takes the older files first.
func olderFirst(a, b *file) int {
	if a.live() || b.live() {
		return falseFirst(a.live(), b.live())
	}
	return cmp.Or(
		falseFirst(!a.packed && !a.unlinked, !b.packed && !b.unlinked),
		a.age.Compare(b.age),
		cmp.Compare(generation(b.Name), generation(a.Name)),
	)
}

// A Damage says that a file cannot be read, and that waiting will not help. None of its text is given out.
type Damage struct{ Cause *fault.InputError }

func (d *Damage) Error() string { return d.Cause.Error() }
func (d *Damage) Unwrap() error { return d.Cause }

// takeTurn reads the next Piece of the file whose turn it is, or ends the turn and returns an empty one.
func (f *Follower) takeTurn(now time.Time) (input.Piece, error) {
	r := &f.round
	x := r.turns[0]
	if x.state == damaged {
		r.turns, x.log.Damaged, f.last = r.turns[1:], true, x.place()
		x.log.note(x)
		return input.Piece{}, &Damage{x.trouble}
	}
	if r.turnEnds.IsZero() {
		r.turnEnds = now.Add(max(shortestTurn, 20*f.cost))
	}
	// Whatever has put a family behind has also seen to the next round.
	unfinished := !r.behind[x.family]
	// A packed file can only be entered at its start, so another must not be read between its turns.
	if unfinished && now.Before(r.turnEnds) && (!x.packed || !r.unpacked) {
		piece, err := f.read(x)
		if len(piece.Text) > 0 {
			f.lastCame = now
			return piece, nil
		} else if err != nil && !errors.Is(err, errChanged) {
			return input.Piece{}, err
		}
		unfinished = err != nil || x.limit < x.end.Offset
	}
	r.turns, r.turnEnds, r.unpacked = r.turns[1:], never, r.unpacked || x.packed && unfinished
	f.hurry = f.hurry || unfinished
	if unfinished && !x.live() {
		r.behind[x.family] = true
	}
	return input.Piece{}, nil
}

// behind reports whether x had more to read at the last survey and still has, or comes after a file that has.
func (f *Follower) behind(x *file) bool {
	return x.unread() > 0 && x.stuckAt != x.end.Offset || x.state == waiting && x.live() || f.round.behind[x.series()]
}

// Behind returns each Place.Series that has more to read.
func (f *Follower) Behind() (series []string) {
	for _, x := range f.sorted() {
		if f.behind(x) {
			series = append(series, x.series())
		}
	}
	return series
}

// Quiet returns for how long nothing has been written to each Place.Series, as of the last survey. It is 0
// for one that is Behind.
func (f *Follower) Quiet() map[string]time.Duration {
	quiet := map[string]time.Duration{}
	for _, x := range f.sorted() {
		series, still := x.series(), f.round.began.Sub(x.stillSince)
		if f.behind(x) {
			quiet[series] = 0
		} else if other, known := quiet[series]; !x.onTrial() && (!known || still < other) {
			quiet[series] = still
		}
	}
	return quiet
}
