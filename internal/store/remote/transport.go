package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
	"time"
)

// ErrStalled means that a request made no progress for too long.
var ErrStalled = errors.New("the connection has stalled")

// stallLimits is how long a request may make no progress, by how often it has
// stalled before: a server that is merely slow gets its time in the end.
var stallLimits = [...]time.Duration{30 * time.Second, time.Minute, LongestStall}

// LongestStall is the limit for a request that will not be tried again.
const LongestStall = 5 * time.Minute

type stallsKey struct{}

func withStallLimit(ctx context.Context, stalls int) context.Context {
	if stalls == 0 {
		return ctx
	}
	return context.WithValue(ctx, stallsKey{}, stalls)
}

func stallLimit(ctx context.Context) time.Duration {
	stalls, _ := ctx.Value(stallsKey{}).(int)
	return stallLimits[min(stalls, len(stallLimits)-1)]
}

// An unreachedError is a failure to connect to a host that has never answered.
type unreachedError struct{ error }

func (e unreachedError) Unwrap() error { return e.error }

// A Transport fails a request with ErrStalled when no byte of it is sent, or
// none of its answer arrives while one is awaited. It marks errors for a Retrier.
type Transport struct {
	Base http.RoundTripper

	answered sync.Map // the hosts that have, as keys
}

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, hangUp := context.WithCancelCause(req.Context())
	limit := stallLimit(ctx)
	sending := &watchdog{limit: limit, timer: time.AfterFunc(limit, func() { hangUp(ErrStalled) })}
	req = req.WithContext(ctx)
	if req.Body != nil && req.Body != http.NoBody {
		req.Body = requestBody{req.Body, sending}
	}
	resp, err := t.Base.RoundTrip(req)
	sending.stop()
	if err != nil {
		hangUp(nil)
		return nil, t.mark(stalledOr(ctx, err), req.URL.Host)
	}
	t.answered.Store(req.URL.Host, true)
	resp.Body = &responseBody{body: resp.Body, ctx: ctx, hangUp: hangUp, limit: limit}
	return resp, nil
}

// stalledOr gives the true cause: HTTP/2 reports any end of a context as a cancellation.
func stalledOr(ctx context.Context, err error) error {
	if errors.Is(context.Cause(ctx), ErrStalled) {
		return ErrStalled
	}
	return err
}

func (t *Transport) mark(err error, host string) error {
	_, answered := t.answered.Load(host)
	op, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)), errors.As(err, new(tls.RecordHeaderError)):
		return Final(err)
	case !answered && op != nil && op.Op != "read" && op.Op != "write":
		return unreachedError{err}
	case errors.Is(err, io.EOF):
		return errors.New("the server closed the connection")
	default:
		return err
	}
}

// A watchdog is a timer that progress puts off, until it is stopped.
type watchdog struct {
	mu      sync.Mutex // a request's body may still be read after its answer has come
	timer   *time.Timer
	limit   time.Duration
	stopped bool
}

func (w *watchdog) putOff() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.stopped {
		w.timer.Reset(w.limit)
	}
}

func (w *watchdog) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopped = true
	w.timer.Stop()
}

type requestBody struct {
	io.ReadCloser
	sending *watchdog
}

func (b requestBody) Read(p []byte) (int, error) {
	b.sending.putOff()
	return b.ReadCloser.Read(p)
}

type responseBody struct {
	body   io.ReadCloser
	ctx    context.Context
	hangUp context.CancelCauseFunc
	limit  time.Duration
}

// Read times only itself, so a caller that is slow to ask for more is no stall.
func (b *responseBody) Read(p []byte) (int, error) {
	if b.limit > 0 {
		defer time.AfterFunc(b.limit, func() { b.hangUp(ErrStalled) }).Stop()
	}
	n, err := b.body.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // only a bare io.EOF is a clean end
		err = stalledOr(b.ctx, err)
	}
	return n, err
}

func (b *responseBody) Close() error {
	defer b.hangUp(nil)
	return b.body.Close()
}

// SetStallLimit sets how long the body of an answer that came through a
// Transport may stay silent. With 0 there is no limit.
func SetStallLimit(resp *http.Response, limit time.Duration) {
	resp.Body.(*responseBody).limit = limit
}
