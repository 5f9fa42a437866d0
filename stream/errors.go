package stream

import (
	"errors"
	"fmt"
	"io"
	"runtime/debug"
)

var (
	// ErrNotYet is what [Readable.Read] returns while the queue is empty and
	// more may come.
	ErrNotYet = errors.New("stream: no item yet")

	// ErrOverflow means that a limit was exceeded. It is returned wrapped.
	ErrOverflow = errors.New("stream: limit exceeded")

	// ErrAborted tells a producer that its consumer left before the end.
	ErrAborted = errors.New("stream: consumer stopped early")

	// ErrDestroyed means that a stream was destroyed before its end, and no
	// reason was given.
	ErrDestroyed = errors.New("stream: destroyed before its end")

	// ErrPushAfterEnd means that an item was added to a stream after its End.
	ErrPushAfterEnd = errors.New("stream: push after end")
)

// A PanicError is a panic, carried from the goroutine where it happened to the
// caller that waits for that goroutine.
type PanicError struct {
	Value any    // the argument of panic; nil after runtime.Goexit
	Stack []byte // the stack of the goroutine that panicked
}

// Error returns the panic's value and its stack.
func (e *PanicError) Error() string {
	return fmt.Sprintf("panic: %v\n\n%s", e.Value, e.Stack)
}

// Unwrap returns the panic's value if that is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

// guard runs f and then done with f's outcome, however f ends. It takes a
// function for the outcome because nothing can be returned after runtime.Goexit.
func guard(f func() error, done func(error)) {
	var err error
	returned := false
	defer func() {
		if !returned {
			err = &PanicError{Value: recover(), Stack: debug.Stack()}
		}
		done(err)
	}()
	err = f()
	returned = true
}

func overflow(limit int) error {
	return fmt.Errorf("%w: more than %d", ErrOverflow, limit)
}

// readError turns the outcome of a stream into an error for a Read method, where io.EOF means
// success: a stream that failed with io.EOF must not pass for whole.
func readError(outcome error) error {
	switch {
	case outcome == nil:
		return io.EOF
	case errors.Is(outcome, io.EOF):
		return fmt.Errorf("%w: %s", io.ErrUnexpectedEOF, outcome.Error())
	}
	return outcome
}

func require(ok bool, complaint string) {
	if !ok {
		panic("stream." + complaint)
	}
}
