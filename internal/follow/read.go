package follow

import (
	"bytes"
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/weir-streams/weir/internal/cut"
	"github.com/weir-streams/weir/internal/input"
)

// planTurns queues the files that have something to read: those that may have been rotated by age, then
// the others by name.
func (f *Follower) planTurns() {
	clear(f.behind)
	f.turns, f.turnEnds = nil, time.Time{}
	files, now := f.sorted(), f.system.Now()
	for _, l := range f.orphans {
		if family := l.family(l.Name); troubledIn(family, files) {
			f.behind[family] = true
		}
	}
	for _, x := range files {
		unread := x.own && x.log.Read.Offset < x.end.Offset
		switch {
		case !unread || x.stuckAt == x.end.Offset && !x.finished(now):
		case x.packing && now.Sub(x.Modified).Abs() < packingLag:
			// The compression may end before its last lines, and is not yet among its Copies.
			f.behind[x.family], f.lastCame = true, now
		default:
			f.turns = append(f.turns, x)
		}
	}
	slices.SortStableFunc(f.turns, olderFirst)
	// A packed file can only be entered at its start, so those are read one after another.
	packed := false
	for _, x := range f.turns {
		x.deferred = x.packed && packed
		packed = packed || x.packed
	}
}

// olderFirst orders files as their logs were written. Not every compressor keeps the time of its input,
// but each takes the older files first.
func olderFirst(a, b *file) int {
	if a.live() || b.live() {
		return falseFirst(a.live(), b.live())
	}
	return cmp.Or(
		falseFirst(!a.packed && !a.unlinked, !b.packed && !b.unlinked),
		a.Modified.Compare(b.Modified),
		cmp.Compare(generation(b.Name), generation(a.Name)),
	)
}

// finished reports whether the end of x is the end of a record, newline or not.
func (x *file) finished(now time.Time) bool {
	return x.rotated && x.still(now) && x.limit == x.end.Offset
}

// takeTurn reads the next Piece of the file whose turn it is, or ends the turn and returns an empty one.
func (f *Follower) takeTurn(now time.Time) (input.Piece, error) {
	x := f.turns[0]
	if f.turnEnds.IsZero() {
		f.turnEnds = now.Add(max(shortestTurn, 20*f.cost))
	}
	// Whatever has put a family behind has also seen to the next round.
	unfinished := !f.behind[x.family]
	if unfinished && !x.deferred && now.Before(f.turnEnds) {
		piece, err := f.read(x)
		if len(piece.Text) > 0 {
			f.lastCame = now
			return piece, nil
		} else if err != nil && !errors.Is(err, errChanged) {
			return input.Piece{}, err
		}
		unfinished = err != nil || x.limit < x.end.Offset
	}
	f.turns, f.turnEnds = f.turns[1:], time.Time{}
	f.hurry = f.hurry || unfinished
	if unfinished && !x.live() {
		f.behind[x.family] = true
	}
	return input.Piece{}, nil
}

// read takes the next records of x, or returns an empty Piece if none ends within its limit.
func (f *Follower) read(x *file) (input.Piece, error) {
	l, longest := x.log, f.options.MaxRecord+len("\r\n")
	if l.Read.Offset >= x.limit {
		return input.Piece{}, nil
	}
	if err := f.loadStart(x); err != nil {
		return input.Piece{}, err
	}
	for size := f.options.PieceSize; ; {
		left := x.limit - l.Read.Offset
		text, err := f.load(x, l.Read.Offset, int(min(int64(size), left)))
		if err != nil {
			return input.Piece{}, err
		}
		// A writer that does not append leaves a hole where its file was truncated.
		if hole := len(text) - len(bytes.TrimLeft(text, "\x00")); hole > 0 && l.Lines == 0 {
			f.advance(x, text[:hole])
			if int64(hole) == left {
				return input.Piece{}, nil
			}
			continue
		}
		piece := input.Piece{
			Name: x.Name, Origin: filepath.Base(l.family(x.Name)), Start: x.start,
			Offset: l.Read.Offset, Lines: l.Lines, Text: text,
		}
		whole, all := f.options.WholeRecords(piece), int64(len(text)) == left
		switch {
		case whole > 0:
		case len(text) >= longest:
			whole = cut.WholeLines(text)
			if whole == 0 {
				return f.cutLongLine(x, piece)
			}
		case !all:
			size = min(4*size, longest)
			continue
		case x.finished(f.system.Now()):
			whole = len(text)
		default:
			x.stuckAt = x.limit
			return input.Piece{}, nil
		}
		piece.Text = text[:whole]
		f.advance(x, piece.Text)
		if len(text) <= f.options.PieceSize {
			f.slab.Bytes = piece.Text
			piece.Slab, f.slab = f.slab, nil
		}
		return piece, nil
	}
}

func (f *Follower) loadStart(x *file) error {
	want := min(x.end.Offset, input.HeadSize)
	if x.handle != nil && int64(len(x.start)) == want {
		return nil
	}
	start := make([]byte, want)
	err := f.open.readAt(x, start, 0)
	if err == nil {
		err = f.checkIntact(x)
	}
	if err == nil {
		x.start = start
	}
	return err
}

// load returns n bytes of x's text, in f.slab if they fit, and keeps in f.before up to a window of the
// bytes before them.
func (f *Follower) load(x *file, offset int64, n int) ([]byte, error) {
	before := min(offset, window)
	f.before = slices.Grow(f.before[:0], 2*window)[:before]
	if err := f.open.readAt(x, f.before, offset-before); err != nil {
		return nil, err
	}
	if at := x.log.Read; offset == at.Offset && offset > 0 && xxhash.Sum64(f.before) != at.Tail {
		x.examined = false
		return nil, errChanged
	}
	if f.slab == nil {
		f.slab = f.slabs.Get()
	}
	text := slices.Grow(f.slab.Bytes[:0], n)[:n] // a long record's buffer is not kept
	if err := f.open.readAt(x, text, offset); err != nil {
		return nil, err
	}
	return text, f.checkIntact(x)
}

// advance counts as read the start of what was loaded at the log's place.
func (f *Follower) advance(x *file, text []byte) {
	l, tail := x.log, text
	if len(text) < window {
		tail = append(f.before, text...)
	}
	l.Read = newMark(l.Read.Offset+int64(len(text)), x.head, tail)
	l.Lines += int64(bytes.Count(text, []byte{'\n'}))
}

// cutLongLine is given the start of a line that is over the limit. Once the line has ended, it passes
// over the rest, and returns that start, for the format to refuse.
func (f *Follower) cutLongLine(x *file, piece input.Piece) (input.Piece, error) {
	piece.Text = append(bytes.Clone(piece.Text), '\n')
	l, end := x.log, int64(0)
	for offset := max(l.Read.Offset, x.stuckAt); offset < x.limit && end == 0; {
		text, err := f.load(x, offset, int(min(int64(f.options.PieceSize), x.limit-offset)))
		if err != nil {
			return input.Piece{}, err
		}
		if i := bytes.IndexByte(text, '\n'); i >= 0 {
			end = offset + int64(i) + 1
		}
		offset += int64(len(text))
	}
	if end == 0 && !x.finished(f.system.Now()) {
		x.stuckAt = x.limit
		return input.Piece{}, nil
	}
	read, err := f.markAt(x, cmp.Or(end, x.limit))
	if err == nil {
		err = f.checkIntact(x)
	}
	if err != nil {
		return input.Piece{}, err
	}
	l.Read, l.Lines = read, l.Lines+1
	return piece, nil
}
