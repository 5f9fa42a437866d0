package follow

import (
	"cmp"
	"path/filepath"
	"strings"
	"time"

	"github.com/weir-streams/weir/internal/fault"
)

// A state is what a Follower has made of a file. An examination may find any file unready or damaged, and
// any file becomes undecided when it loses its log. Only a judgement makes a file waiting.
type state string

const (
	undecided state = "undecided" // it holds no log: it is empty, not judged yet, or a stray that is not wanted
	unready   state = "unready"   // it cannot be read, which may pass: its compression is being written, say
	damaged   state = "damaged"   // it cannot be read, and is left alone until it changes
	waiting   state = "waiting"   // it may be a copy in the making, so it is too early to give it a log
	reading   state = "reading"   // it holds its log, and gets turns
)

// become is the one way in which the state of a file changes. It drops what belonged to the last state.
func (x *file) become(s state) {
	x.state = s
	switch s {
	case unready, damaged:
		x.head, x.end, x.original = nil, mark{}, nil
	case reading:
		x.original = nil
	default:
		x.trouble = nil
	}
}

// A file is one that exists, or that is deleted and still open.
type file struct {
	Info
	state state
	log   *log // one with nothing read, until the file has adopted a log

	stray      bool      // the inputs do not name it: see strays.go
	unlinked   bool      // it has no name that can be found, and is read through its handle
	hasWriter  bool      // a file has been seen under the name of its family
	stillSince time.Time // since when it has neither been written nor rotated

	// What the last examination found.
	examined time.Time // zero if the file has changed since
	born     int64     // as Handle.Born has it
	packed   bool      // its text is not its bytes: it is compressed, say
	head     []byte    // the text's first bytes, up to window
	end      mark
	trouble  *fault.InputError // why it is unready or damaged
	retryAt  time.Time         // when an unready file is worth unpacking again

	original   *file // whose start it repeats, so that it may be a copy of that file
	comparedAt mark  // where the original's text ended when the two were compared

	// For this round.
	family  string    // see log.family
	source  *file     // the file that it is named as the compression of, or nil
	rotated bool      // its writer has moved on, or is about to
	age     time.Time // by which it is ordered among rotated files
	limit   int64     // how far it may be read

	stuckAt      int64 // a limit before which no record ends
	stuckResting bool  // the file was resting when that was found

	handle Handle // nil while it is closed
	start  []byte // for Piece.Start, while it is open
}

func byName(a, b *file) int {
	return cmp.Or(strings.Compare(a.Name, b.Name), cmp.Compare(a.ID.Inode, b.ID.Inode))
}

// adopt makes l the log of x.
func (x *file) adopt(l *log) {
	if family := l.family(x.Name); family != x.family && filepath.Ext(family) == filepath.Ext(x.family) {
		l.First, l.origin = x.log.First, "" // the name of x tells the format as well, and is surely its own
	}
	x.become(reading)
	x.log, x.family, l.Damaged = l, l.family(x.Name), false
	l.note(x)
}

// onTrial reports whether x is a stray that nothing has come of so far.
func (x *file) onTrial() bool { return x.stray && x.log.Name == "" }

// live reports whether x has the name under which its family is written.
func (x *file) live() bool { return !x.unlinked && filepath.Clean(x.Name) == x.family }

// series names the logs of which each continues the one before it. That is the family of x, if anything has
// been written under its name. Otherwise x may only look rotated, as worker-123456.log does, and stands alone.
func (x *file) series() string {
	if x.hasWriter || x.log.First == filepath.Base(x.family) {
		return x.family
	}
	return filepath.Join(filepath.Dir(x.Name), x.log.First)
}

// small reports whether the head of x is all its text, so that it can be read without being opened again.
func (x *file) small() bool { return x.end.Offset <= window }

func (x *file) still(now time.Time) bool { return now.Sub(x.stillSince) >= patience }

// unread returns how many bytes of its log x holds beyond those that have been read.
func (x *file) unread() int64 {
	if x.state != reading {
		return 0
	}
	return x.end.Offset - x.log.Read.Offset
}

// asNoted reports whether x has the size and the time that its log has for it.
func (x *file) asNoted() bool { return x.log.Size == x.Size && x.log.Modified == x.Modified.UnixNano() }

// falseFirst orders two conditions, as cmp.Compare does numbers.
func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}
