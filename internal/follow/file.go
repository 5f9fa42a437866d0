package follow

import (
	"bytes"
	"cmp"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
)

// errChanged means that a file was renamed, deleted or truncated while it was looked at. What was
// worked out from it is void, and the next round starts at once.
var errChanged = errors.New("a file has changed")

// A file is one that exists, or that is deleted and still open.
type file struct {
	Info
	log *log // one with nothing read, until the file is its own

	stray    bool // as in a log
	unlinked bool // it has no name that can be found, and is read through its handle

	// What the last examination found.
	examined   bool      // and the file has not changed since
	racy       bool      // it was so fresh that another write might have left its time as it was
	notBefore  time.Time // when it is worth unpacking again
	packed     bool      // its text is not its bytes: it is compressed, say
	head       []byte    // the text's first bytes, up to window
	end        mark
	trouble    error     // why it cannot be read yet
	hopeless   bool      // the trouble will not pass, and is no error since the file is on trial
	stillSince time.Time // its size has been the same, and it has not been rotated

	// What judge made of it. With neither, it is empty or has trouble.
	own     bool  // it holds its log, and is read
	repeats *file // it may be a copy of that one
	waits   bool  // for that reason
	awaited bool  // by an orphan that it holds
	// comparedAt is where the text of repeats ended when the two were compared.
	comparedAt mark

	// For this round.
	family   string // as its log has it
	sourced  bool   // it is named as the compression of a file that is there
	packing  bool   // its compression is being made
	rotated  bool   // its writer has moved on, or is about to
	listed   int64  // how much of its text is sure to be of the log that it held when it was listed
	limit    int64  // how far it may be read
	stuckAt  int64  // a limit before which no record ends
	deferred bool   // it gives up its turn

	handle Handle // nil while it is closed
	start  []byte // for Piece.Start, while it is open
}

func byName(a, b *file) int {
	return cmp.Or(strings.Compare(a.Name, b.Name), cmp.Compare(a.ID.Inode, b.ID.Inode))
}

// onTrial reports whether x is a stray that nothing has come of so far.
func (x *file) onTrial() bool { return x.stray && x.log.Name == "" }

// live reports whether x has the name under which its family is written.
func (x *file) live() bool { return !x.unlinked && filepath.Clean(x.Name) == x.family }

func (x *file) still(now time.Time) bool { return now.Sub(x.stillSince) >= patience }

// holds reports whether the text of x, as it was examined, leads to m.
func (f *Follower) holds(x *file, m mark) (bool, error) {
	switch {
	case m.Offset == 0:
		return true, nil
	case m.Offset >= x.end.Offset:
		return m == x.end, nil
	case xxhash.Sum64(x.head[:min(m.Offset, window)]) != m.Head:
		return false, nil
	case m.Offset <= window:
		return true, nil
	}
	found, err := f.markAt(x, m.Offset)
	if err != nil {
		return false, err
	}
	return found == m, f.checkIntact(x)
}

// markAt reads the mark at an offset of x's text.
func (f *Follower) markAt(x *file, offset int64) (mark, error) {
	tail := f.scratch[:min(offset, window)]
	if err := f.open.readAt(x, tail, offset-int64(len(tail))); err != nil {
		return mark{}, err
	}
	return newMark(offset, x.head, tail), nil
}

// checkIntact returns errChanged unless x still has the text that was examined. Called after a read, it
// shows that the bytes were of that text, and not written after a truncation.
func (f *Follower) checkIntact(x *file) error {
	if x.packed {
		return nil // nobody rewrites one in place, and its checksum would tell
	}
	found, err := f.markAt(x, x.end.Offset)
	if err == nil && found != x.end {
		x.examined = false
		return errChanged
	}
	return err
}

// beginAlike reports whether the shorter of two heads is the start of the other.
func beginAlike(a, b []byte) bool {
	n := min(len(a), len(b))
	return bytes.Equal(a[:n], b[:n])
}
