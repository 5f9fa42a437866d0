// Package spool holds what a run cannot print yet: in memory up to a budget, and past it in files
// that have no name, so that not even a killed process leaves one behind.
//
// A [Buffer] holds bytes to be read again. A [Sorter] holds rows to be read in the order of their
// keys. Both get their memory and their files from a [Spool].
package spool

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
)

// Options says where a Spool holds things. The zero Options will do.
type Options struct {
	Dir     string  // for the files; by default the temporary folder
	Budget  *Budget // may be shared with other spools; by default one of DefaultMemory
	Encrypt bool    // encrypt each file with a key that is never stored
	MaxDisk int64   // if not 0, the disk counts as full once open files hold this many bytes
}

// A Spool is one run's share of memory and disk. It touches neither until something is held.
// It is safe for concurrent use.
type Spool struct {
	options Options
	budget  func() *Budget

	reserved atomic.Int64 // of the budget
	written  atomic.Int64
	onDisk   atomic.Int64

	mu    sync.Mutex
	files map[*File]struct{} // those that are open
}

// New returns a Spool, which must be closed.
func New(o Options) *Spool {
	budget := func() *Budget {
		if o.Budget != nil {
			return o.Budget
		}
		return NewBudget(0)
	}
	return &Spool{options: o, budget: sync.OnceValue(budget), files: map[*File]struct{}{}}
}

// Written returns how many bytes have been written to the spool's files so far.
func (s *Spool) Written() int64 { return s.written.Load() }

// Limit returns the size of the budget.
func (s *Spool) Limit() int64 { return s.budget().limit }

// Held returns how many bytes of the budget this spool has taken.
func (s *Spool) Held() int64 { return s.reserved.Load() }

// Reserve takes n bytes of the budget, if they are free, and reports whether it did.
func (s *Spool) Reserve(n int64) bool {
	if s.Overdraw(n) {
		return true
	}
	s.Release(n)
	return false
}

// Overdraw takes n bytes of the budget even if they are not free, and reports whether they were.
func (s *Spool) Overdraw(n int64) bool {
	s.reserved.Add(n)
	b := s.budget()
	return b.held.Add(n) <= b.limit
}

// Release gives n bytes back to the budget.
func (s *Spool) Release(n int64) {
	if n != 0 {
		s.reserved.Add(-n)
		s.budget().held.Add(-n)
	}
}

// Close closes the files that are still open, and gives back what is still reserved.
// It does not free the memory of a Sorter, which must be closed itself, and first.
func (s *Spool) Close() {
	s.mu.Lock()
	files := s.files
	s.files = map[*File]struct{}{}
	s.mu.Unlock()
	for f := range files {
		f.Close()
	}
	s.Release(s.reserved.Load())
}

// ErrFull matches an [Error] whose cause is a full disk or a quota.
var ErrFull = errors.New("no space left on device")

// ErrOverLimit is the ErrFull that comes of Options.MaxDisk.
var ErrOverLimit = fmt.Errorf("%w within the limit", ErrFull)

// An Error is a failure to make, write or read a file of a spool.
type Error struct {
	Dir string
	Err error
}

func (e *Error) Error() string { return fmt.Sprintf("cannot spool to %s: %v", e.Dir, e.Err) }

func (e *Error) Unwrap() error { return e.Err }

// Is reports whether target is ErrFull and the disk is full.
func (e *Error) Is(target error) bool { return target == ErrFull && diskIsFull(e.Err) }

func (s *Spool) dir() string {
	if s.options.Dir == "" {
		return os.TempDir()
	}
	return s.options.Dir
}

// failure leaves out the file's name, which nobody could look up.
func (s *Spool) failure(err error) error {
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		err = named.Err
	}
	return &Error{Dir: s.dir(), Err: err}
}
