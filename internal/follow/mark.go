package follow

import (
	"bytes"
	"errors"

	"github.com/cespare/xxhash/v2"
)

// window is how many bytes each hash of a mark covers.
const window = 4 << 10

// errChanged means that a file was renamed, deleted or truncated while it was looked at. What was
// worked out from it is void, and the next round starts at once.
var errChanged = errors.New("a file has changed")

// changed has x examined again, and returns errChanged.
func (x *file) changed() error {
	x.examined = never
	return errChanged
}

// A mark is a place in a text, and enough of what lies before it to know that text again.
// Every text holds the zero mark.
type mark struct {
	Offset int64  `json:"offset"`
	Head   uint64 `json:"head,string"` // XXH64 of the first bytes, up to window or Offset
	Tail   uint64 `json:"tail,string"` // and of as many just before Offset
}

// newMark is given a text's first bytes and those before offset, at least as many as it hashes.
func newMark(offset int64, head, tail []byte) mark {
	if offset == 0 {
		return mark{}
	}
	n := int(min(offset, window))
	return mark{Offset: offset, Head: xxhash.Sum64(head[:n]), Tail: xxhash.Sum64(tail[len(tail)-n:])}
}

// holds reports whether the text of x, as it was examined, leads to each of the marks.
func (f *Follower) holds(x *file, marks ...mark) (bool, error) {
	for _, m := range marks {
		switch {
		case m.Offset == 0, m == x.end:
		case m.Offset >= x.end.Offset, xxhash.Sum64(x.head[:min(m.Offset, window)]) != m.Head:
			return false, nil
		case m.Offset > window:
			found, err := f.markAt(x, m.Offset)
			if err == nil {
				err = f.checkIntact(x)
			}
			if err != nil || found != m {
				return false, err
			}
		}
	}
	return true, nil
}

// markAt reads the mark at an offset of x's text.
func (f *Follower) markAt(x *file, offset int64) (mark, error) {
	tail := f.scratch[:min(offset, window)]
	err := f.open.readAt(x, tail, offset-int64(len(tail)))
	return newMark(offset, x.head, tail), err
}

// checkIntact returns errChanged unless x still has the text that was examined. Called after a read, it
// shows that the bytes were of that text, and not written after a truncation.
func (f *Follower) checkIntact(x *file) error {
	if x.packed {
		return nil // nobody rewrites one in place, and its checksum would tell
	}
	found, err := f.markAt(x, x.end.Offset)
	if err == nil && found != x.end {
		return x.changed()
	}
	return err
}

// beginAlike reports whether the shorter of two heads is the start of the other.
func beginAlike(a, b []byte) bool { return bytes.HasPrefix(a, b) || bytes.HasPrefix(b, a) }
