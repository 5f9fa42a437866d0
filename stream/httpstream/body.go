package httpstream

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
)

// linger bounds how long net/http waits, after the handler, for the rest of an
// upload that nobody wants.
const linger = time.Second

// body is a request body whose reads can time out and be interrupted.
type body struct {
	r     io.Reader
	gate  *gate
	http1 bool
	whole atomic.Bool // it has been read to its end

	awaitsContinue atomic.Bool // the client sends it only after a 100 Continue, which the first read brings
}

func newBody(ctx context.Context, r *http.Request, control *http.ResponseController, idle time.Duration) *body {
	b := &body{r: r.Body, gate: newGate(ctx, "read the request", control.SetReadDeadline, idle), http1: r.ProtoMajor == 1}
	b.whole.Store(r.Body == nil || r.Body == http.NoBody)
	b.awaitsContinue.Store(r.ProtoAtLeast(1, 1) && strings.EqualFold(r.Header.Get("Expect"), "100-continue"))
	return b
}

func (b *body) Read(p []byte) (n int, err error) {
	if b.whole.Load() {
		return 0, io.EOF
	}
	err = b.gate.do(func() error {
		n, err = b.r.Read(p)
		b.awaitsContinue.Store(false)
		b.whole.Store(err == io.EOF) //nolint:errorlint // a wrapped io.EOF is a failure
		return err
	})
	return n, err
}

// Close leaves the body to net/http, which closes it after the handler.
func (b *body) Close() error { return nil }

// forbidReuse is called before the headers go out. In full duplex net/http would
// reuse a connection whose upload was given up midway, and take the rest of that
// for the next request.
func (b *body) forbidReuse(h http.Header) {
	if b.http1 && !b.whole.Load() {
		h.Set("Connection", "close")
	}
}

func (b *body) finish(w http.ResponseWriter) {
	b.gate.shut()
	b.forbidReuse(w.Header())
	if b.http1 && !b.whole.Load() {
		_ = b.gate.setDeadline(time.Now().Add(linger)) // see gate for why this may fail
	}
}
