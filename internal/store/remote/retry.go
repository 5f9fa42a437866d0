// Package remote is what URLs and S3 have in common: one policy for trying a
// request again, a transport that gives up on a stalled one, and a reader that
// continues after a lost connection.
package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"
)

const (
	// retryFor is how long failures in a row are put up with.
	retryFor    = 2 * time.Minute
	firstWait   = 100 * time.Millisecond
	longestWait = 10 * time.Second
	// longestRetryAfter is the longest pause that a server may ask for.
	longestRetryAfter = 10 * time.Minute
	// unreachedAttempts is low because a host that has never answered is often mistyped.
	unreachedAttempts = 3
)

// Final marks err as one that another attempt would not mend.
func Final(err error) error { return finalError{err} }

type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// Refused marks err, which stands for the answer resp, as final unless the
// status says that the trouble may pass. It notes the answer's Retry-After.
func Refused(err error, resp *http.Response) error {
	switch code := resp.StatusCode; {
	case code == http.StatusNotImplemented:
		return Final(err)
	case code >= 500, code == http.StatusTooManyRequests, code == http.StatusRequestTimeout:
		return busyError{err, retryAfter(resp.Header)}
	default:
		return Final(err)
	}
}

type busyError struct {
	error
	retryAfter time.Duration
}

func (e busyError) Unwrap() error { return e.error }

// retryAfter reads a number of seconds, or a date on the server's clock.
func retryAfter(h http.Header) time.Duration {
	text := h.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	then, err := http.ParseTime(text)
	if err != nil {
		return 0
	}
	if now, err := http.ParseTime(h.Get("Date")); err == nil {
		return then.Sub(now)
	}
	return time.Until(then)
}

// A Retrier follows the attempts at one request. The zero value is ready.
type Retrier struct {
	MaxAttempts int // if above 0, a limit beside that of time

	failures, stalls int
	firstFailure     time.Time
}

// Do calls attempt until it succeeds, fails with a Final error, or has failed
// for too long. If ctx ends first, the error is its cause.
func (r *Retrier) Do(ctx context.Context, attempt func(context.Context) error) error {
	for ctx.Err() == nil {
		err := attempt(withStallLimit(ctx, r.stalls))
		if err == nil {
			return nil
		}
		if err := r.backOff(ctx, err); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// backOff counts a failure. It waits until the next attempt is due, or returns why there is none.
func (r *Retrier) backOff(ctx context.Context, cause error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if errors.As(cause, new(finalError)) {
		return cause
	}
	if r.failures == 0 {
		r.firstFailure = time.Now()
	}
	r.failures++
	if errors.Is(cause, ErrStalled) {
		r.stalls++
	}
	unreached := errors.As(cause, new(unreachedError))
	if time.Since(r.firstFailure) >= retryFor || r.failures == r.MaxAttempts || unreached && r.failures >= unreachedAttempts {
		return fmt.Errorf("gave up after %d attempts: %w", r.failures, cause)
	}
	wait := min(firstWait<<min(r.failures-1, 10), longestWait)
	wait = wait/2 + rand.N(wait)
	if busy, ok := errors.AsType[busyError](cause); ok {
		if busy.retryAfter > longestRetryAfter {
			return fmt.Errorf("%w, and asks to be left alone for %v", cause, busy.retryAfter)
		}
		wait = max(wait, busy.retryAfter)
	}
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Failure puts label before err. A dropped connection is often an io.EOF, which
// must not pass for the end of the input.
func Failure(label string, err error) error {
	if errors.Is(err, io.EOF) {
		err = errors.New(err.Error())
	}
	return fmt.Errorf("%s: %w", label, err)
}

// OfKind returns an error that has the words of err, and also matches kind in errors.Is.
func OfKind(err, kind error) error { return kindError{err, kind} }

type kindError struct {
	error
	kind error
}

func (e kindError) Unwrap() []error { return []error{e.error, e.kind} }
