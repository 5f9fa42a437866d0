package follow

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"path/filepath"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/weir-streams/weir/internal/cut"
	"github.com/weir-streams/weir/internal/input"
)

// read takes the next records of x, or returns an empty Piece if none ends within its limit.
func (f *Follower) read(x *file) (input.Piece, error) {
	l, longest := x.log, f.options.MaxRecord+len("\r\n")
	for size := f.options.PieceSize; l.Read.Offset < x.limit; {
		stop := l.nextStop(x.limit)
		left := stop - l.Read.Offset
		if err := f.loadStart(x); err != nil {
			return input.Piece{}, err
		}
		text, err := f.load(x, l.Read.Offset, int(min(int64(size), left)))
		if err != nil {
			return input.Piece{}, err
		}
		if n := f.toPass(l, text); n > 0 {
			f.advance(x, text[:n])
			continue
		}
		f.last = x.place()
		piece := f.newPiece(x, text)
		whole, all := f.options.WholeRecords(piece), int64(len(text)) == left
		switch now := f.system.Now(); {
		case whole > 0:
		case len(text) >= longest:
			whole = cut.WholeLines(text)
			if whole == 0 {
				return f.cutLongLine(x, piece)
			}
		case !all:
			size = min(4*size, longest)
			continue
		case stop == l.Given.min(), x.finished(now), x.resting(now) && endsInWholeJSON(text):
			whole = len(text)
		default:
			x.stuckAt, x.stuckResting = x.limit, x.resting(now)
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
	return input.Piece{}, nil
}

// finished reports whether the end of x is the end of a record, newline or not.
func (x *file) finished(now time.Time) bool {
	return x.rotated && x.still(now) && x.limit == x.end.Offset
}

// resting reports whether nothing has been written to x for a minute. Its own time is proof enough here,
// since a last line that counts too soon does no harm as long as it is whole.
func (x *file) resting(now time.Time) bool {
	return (x.still(now) || now.Sub(x.Modified) >= patience) && x.limit == x.end.Offset
}

// endsInWholeJSON reports whether text is JSON values of which the last is an object or an array.
func endsInWholeJSON(text []byte) bool {
	text = bytes.TrimRight(bytes.TrimPrefix(text, []byte("\ufeff")), " \t\r")
	if !bytes.HasSuffix(text, []byte("}")) && !bytes.HasSuffix(text, []byte("]")) {
		return false
	}
	for values := json.NewDecoder(bytes.NewReader(text)); ; {
		if err := values.Decode(new(json.RawMessage)); err != nil {
			return err == io.EOF
		}
	}
}

// toPass returns how many bytes at the start of text, which was loaded at the place of l, are no records.
func (f *Follower) toPass(l *log, text []byte) int {
	switch {
	case l.Read.Offset < l.Needed.min():
		return len(text)
	case l.Lines == 0 && text[0] == 0: // a writer that does not append leaves a hole where its file was truncated
		return len(text) - len(bytes.TrimLeft(text, "\x00"))
	case len(f.before) > 0 && f.before[len(f.before)-1] != '\n' && len(bytes.TrimSpace(text[:1])) == 0:
		// The last line counted without its newline, which has come after all.
		if blank, _, ended := bytes.Cut(text, []byte("\n")); ended && len(bytes.TrimSpace(blank)) == 0 {
			return len(blank) + 1
		}
	}
	return 0
}

// newPiece describes text, which was loaded at the place of x's log. A table that lacks its header since
// it was truncated is described as if the header still stood before its text.
func (f *Follower) newPiece(x *file, text []byte) input.Piece {
	l := x.log
	piece := input.Piece{
		Name: l.label(), Origin: filepath.Base(x.family), Start: x.start, View: x.View,
		Offset: l.Read.Offset, Lines: l.Lines, Text: text,
	}
	if l.Link != "" {
		piece.Origin = originOf(filepath.Base(l.Link))
	}
	if f.options.Header != nil && (l.Lines == 0 || l.Header == "") {
		f.findHeader(l, piece)
	}
	if l.Headless {
		piece.Start = append([]byte(l.Header), x.start...)
		piece.Start = piece.Start[:min(len(piece.Start), input.HeadSize)]
		piece.Offset += int64(len(l.Header))
	}
	return piece
}

// findHeader notes the header of a table. After a truncation, the first line is a header only if it has at
// least half of the former columns.
func (f *Follower) findHeader(l *log, piece input.Piece) {
	header, columns := f.options.Header(piece)
	if l.Truncated {
		piece.Start = []byte(l.Header)
		_, former := f.options.Header(piece)
		kept := slices.DeleteFunc(slices.Clone(former), func(name string) bool { return !slices.Contains(columns, name) })
		l.Headless = 2*len(kept) < len(former)
	}
	if !l.Headless {
		l.Header = string(header)
	}
}

func (f *Follower) loadStart(x *file) error {
	want := min(x.end.Offset, input.HeadSize)
	if x.handle != nil && int64(len(x.start)) == want {
		return nil
	} else if x.small() {
		x.start = x.head
		return nil
	}
	start := make([]byte, want)
	if err := f.open.readAt(x, start, 0); err != nil {
		return err
	}
	x.start = start // the load that follows shows that x is intact
	return nil
}

// load returns n bytes of x's text, in f.slab if they fit, and keeps in f.before up to a window of the
// bytes before them.
func (f *Follower) load(x *file, offset int64, n int) ([]byte, error) {
	if f.slab == nil {
		f.slab = f.slabs.Get()
	}
	text := slices.Grow(f.slab.Bytes[:0], n)[:n] // a long record's buffer is not kept
	before := min(offset, window)
	f.before = slices.Grow(f.before[:0], 2*window)[:before]
	if x.small() {
		copy(f.before, x.head)
		copy(text, x.head[offset:])
		return text, nil
	}
	if err := f.open.readAt(x, f.before, offset-before); err != nil {
		return nil, err
	}
	if at := x.log.Read; offset == at.Offset && offset > 0 && xxhash.Sum64(f.before) != at.Tail {
		return nil, x.changed()
	}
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
	f.options.Lag.unread.Add(-int64(len(text)))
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
		x.stuckAt, x.stuckResting = x.limit, true
		return input.Piece{}, nil
	}
	read, err := f.markAt(x, cmp.Or(end, x.limit))
	if err == nil {
		err = f.checkIntact(x)
	}
	if err != nil {
		return input.Piece{}, err
	}
	f.options.Lag.unread.Add(l.Read.Offset - read.Offset)
	l.Read, l.Lines = read, l.Lines+1
	return piece, nil
}
