// Package detach makes the Reads of any reader cancellable, by making them on a goroutine that can
// be left behind.
package detach

import (
	"context"
	"io"
	"runtime/debug"
	"time"
)

const (
	// abandonAfter is how long Stop waits for a Read that it cannot interrupt.
	// One from a file is back by then; one from a terminal may never be.
	abandonAfter = 100 * time.Millisecond

	// interruptWithin is the same for a Read that was given a deadline. An os.File
	// accepts one and then ignores it, once its Fd method has been called.
	interruptWithin = 2 * time.Second
)

// Reads are those of one reader. One goroutine at a time may use them.
type Reads struct {
	r       io.Reader
	buffers chan []byte
	results chan result // closed as the goroutine ends
	blocked bool        // a Read was under way when its context ended
	restore func()      // set before buffers is closed; runs after the last Read
}

type result struct {
	n   int
	err error
}

// Start starts the goroutine, which Stop ends. If r panics or calls runtime.Goexit, Read returns what
// panicked makes of that.
func Start(r io.Reader, panicked func(value any, stack []byte) error) *Reads {
	rs := &Reads{r: r, buffers: make(chan []byte, 1), results: make(chan result, 1)}
	go func() {
		returned := false
		defer func() {
			if !returned {
				rs.results <- result{err: panicked(recover(), debug.Stack())}
			}
			close(rs.results)
		}()
		rs.serve()
		returned = true
	}()
	return rs
}

func (rs *Reads) serve() {
	for p := range rs.buffers {
		n, err := rs.r.Read(p)
		rs.results <- result{n, err}
	}
	if rs.restore != nil {
		rs.restore()
	}
}

// Read reads into p, or returns the cause of ctx once that has ended. p may then still be written to,
// so it must not be used again. After any error, only Stop may be called.
func (rs *Reads) Read(ctx context.Context, p []byte) (int, error) {
	if ctx.Err() == nil {
		rs.buffers <- p
		select {
		case res := <-rs.results:
			return res.n, res.err
		case <-ctx.Done():
			rs.blocked = true
		}
	}
	return 0, context.Cause(ctx)
}

// Stop ends the goroutine and waits for it. A Read that is blocked is interrupted through the reader's
// SetReadDeadline, if it has one that works. Otherwise the goroutine is abandoned, and ends when that returns.
func (rs *Reads) Stop() {
	var patience <-chan time.Time
	if rs.blocked {
		patience = time.After(rs.interrupt())
	}
	close(rs.buffers)
	for running := true; running; {
		select {
		case _, running = <-rs.results:
		case <-patience:
			return
		}
	}
}

// interrupt returns how long the blocked Read is worth waiting for.
func (rs *Reads) interrupt() time.Duration {
	d, ok := rs.r.(interface{ SetReadDeadline(time.Time) error })
	if !ok {
		return abandonAfter
	}
	if err := d.SetReadDeadline(time.Unix(1, 0)); err != nil {
		return abandonAfter
	}
	rs.restore = func() { _ = d.SetReadDeadline(time.Time{}) } // fails only once the reader is closed
	return interruptWithin
}
