package catalog

import (
	"errors"

	"github.com/weir-streams/weir/internal/fault"
)

// ErrConflict means that another run holds a lake, or has made a commit that this run's cannot follow.
var ErrConflict = fault.Usagef("another run is writing to it")

// ErrOvertaken marks an ErrConflict in a Shared lake that is over once the run has read the lake again.
var ErrOvertaken = errors.New("another writer has come first")

// ErrUnsettled marks the error of a Commit that has taken effect, or still may. The staged files of such
// a commit must stay.
var ErrUnsettled = errors.New("the commit is not settled")

// Unsettled gives err the mark ErrUnsettled, and keeps its words.
func Unsettled(err error) error { return markedError{err, ErrUnsettled} }

// A markedError has the words of its cause, and is its mark too.
type markedError struct{ cause, mark error }

func (e markedError) Error() string { return e.cause.Error() }

func (e markedError) Unwrap() []error { return []error{e.cause, e.mark} }
