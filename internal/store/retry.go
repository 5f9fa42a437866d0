package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"time"
)

const (
	// maxAttempts bounds the requests in a row that bring no byte. The waits
	// between them add up to about half a minute.
	maxAttempts = 10
	firstWait   = 100 * time.Millisecond
	longestWait = 10 * time.Second
	// stallLimit is how long a response that can be resumed may stay silent.
	stallLimit = time.Minute
)

var errStalled = errors.New("the server stopped sending")

// A finalError is one that another attempt would not mend.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// A resumingReader reads a remote range through as many requests as it takes.
type resumingReader struct {
	ctx  context.Context
	name string
	// request returns the bytes from offset on, of the same version as before.
	request func(ctx context.Context, offset int64) (io.ReadCloser, error)
	offset  int64
	end     int64 // -1 if unknown
	live    bool  // no second request is possible, so silence is not a failure

	body     io.ReadCloser
	hangUp   context.CancelCauseFunc
	attempts int   // since the last byte
	cause    error // of the last failure
}

// connect makes requests until one is answered, or the attempts reach limit.
func (r *resumingReader) connect(limit int) error {
	for r.attempts < limit {
		if r.attempts > 0 {
			wait := min(firstWait<<(r.attempts-1), longestWait)
			select {
			case <-time.After(wait/2 + rand.N(wait)):
			case <-r.ctx.Done():
			}
		}
		r.attempts++
		ctx, hangUp := context.WithCancelCause(r.ctx)
		body, err := r.request(ctx, r.offset)
		if err == nil {
			r.body, r.hangUp = body, hangUp
			return nil
		}
		hangUp(nil)
		if r.ctx.Err() != nil {
			return context.Cause(r.ctx)
		} else if _, final := errors.AsType[finalError](err); final {
			return err
		}
		r.cause = err
	}
	return fmt.Errorf("gave up after %d attempts: %w", limit, r.cause)
}

func (r *resumingReader) Read(p []byte) (int, error) {
	for len(p) > 0 {
		if r.end >= 0 && r.offset >= r.end {
			return 0, io.EOF
		}
		if r.body == nil {
			if err := r.connect(maxAttempts); err != nil {
				return 0, failure(r.name, fmt.Errorf("at byte %d: %w", r.offset, err))
			}
		}
		n, err := r.readBody(p)
		r.offset += int64(n)
		if err == io.EOF && r.end < 0 { //nolint:errorlint // only a bare io.EOF is a clean end
			r.end = r.offset
		}
		if err != nil {
			r.close()
			r.cause = fmt.Errorf("the connection was lost: %w", err)
		}
		if n > 0 {
			r.attempts = 0
			return n, nil
		}
	}
	return 0, nil
}

func (r *resumingReader) readBody(p []byte) (int, error) {
	if !r.live {
		hangUp := r.hangUp
		defer time.AfterFunc(stallLimit, func() { hangUp(errStalled) }).Stop()
	}
	return r.body.Read(p)
}

func (r *resumingReader) close() {
	if r.body != nil {
		_ = r.body.Close()
		r.hangUp(nil)
		r.body = nil
	}
}
