package serve

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/source"
	"github.com/weir-streams/weir/internal/spool"
	"github.com/weir-streams/weir/stream"
)

// statusClientLeft is for logs and metrics only, as in nginx.
const statusClientLeft = 499

// How long the rest of a refused upload is read and dropped, in all and without a byte.
const lingerTime, lingerIdle = 30 * time.Second, 2 * time.Second

// A problem is the answer to a request that failed. Clients rely on its fields.
type problem struct {
	status int
	Error  string `json:"error"`
	Line   int64  `json:"line,omitempty"`
	Record string `json:"record,omitempty"`
}

// explain words the error of an exchange for its client. Ended is why the request's context is
// over, if it is.
func (s *Server) explain(err, ended error) *problem {
	if refused, ok := errors.AsType[source.Refused](err); ok {
		p := &problem{status: http.StatusUnprocessableEntity, Error: "the dataset cannot take the results: " + clip(refused.Error())}
		if bad, ok := errors.AsType[*fault.RecordError](err); ok { // whose line is among the results of many requests
			p.Error, p.Record = "the dataset cannot take a result: "+clip(bad.Err.Error()), clip(string(bad.Record))
		}
		return p
	}
	if bad, ok := errors.AsType[*fault.RecordError](err); ok {
		p := &problem{http.StatusUnprocessableEntity, clip(bad.Err.Error()), bad.Line, clip(string(bad.Record))}
		if bad.Cause == fault.CauseTooLarge || bad.Cause == fault.CauseLongRow {
			p.status = http.StatusRequestEntityTooLarge
		}
		return p
	}
	if halt, ok := errors.AsType[*jq.Halt](err); ok {
		return &problem{status: http.StatusUnprocessableEntity, Error: clip(strings.TrimSuffix(string(halt.Message), "\n"))}
	}
	status, message := http.StatusInternalServerError, "the server failed; its log says why"
	input, _ := errors.AsType[*fault.InputError](err)
	switch {
	case errors.Is(err, stream.ErrOverflow):
		status = http.StatusRequestEntityTooLarge
		message = fmt.Sprintf("the result is over the limit of %s; /river has none", humanize.IBytes(uint64(s.config.MaxSpool)))
	case errors.Is(err, spool.ErrOverLimit):
		status = http.StatusRequestEntityTooLarge
		message = fmt.Sprintf("what the request must hold is over the limit of %s", humanize.IBytes(uint64(s.config.MaxSpool)))
	case errors.Is(err, codec.ErrWindow):
		status, message = http.StatusRequestEntityTooLarge, input.Err.Error()
	case errors.Is(err, codec.ErrNoIdentity):
		status, message = http.StatusUnprocessableEntity, "the input is encrypted, and the server has no key"
	case input != nil && input.Corrupt:
		status, message = http.StatusUnprocessableEntity, clip(input.Err.Error())
	case errors.As(err, new(*fs.PathError)), errors.As(err, new(*stream.PanicError)):
		// The server's own fault, though giving up on the upload may have ended the context too.
	case errors.Is(ended, errStopping):
		status, message = http.StatusServiceUnavailable, errStopping.Error()
	case errors.Is(err, os.ErrDeadlineExceeded):
		status, message = http.StatusRequestTimeout, fmt.Sprintf("the client was idle for %v", s.config.IdleTimeout)
	case ended != nil:
		status, message = statusClientLeft, "the client left"
	case input != nil:
		status, message = http.StatusBadRequest, clip(input.Err.Error())
	}
	return &problem{status: status, Error: message}
}

// decline is for a request whose upload has not been touched.
func (x *exchange) decline(status int, message string) *problem {
	x.ignoreUpload()
	x.err = errors.New(message)
	return &problem{status: status, Error: message}
}

// ignoreUpload keeps net/http from waiting for an upload, before the answer or for long after it.
func (x *exchange) ignoreUpload() {
	if x.r.ProtoMajor == 1 && x.r.ContentLength != 0 {
		x.w.Header().Set("Connection", "close")
		_ = http.NewResponseController(x.w).SetReadDeadline(time.Now().Add(lingerIdle)) // fails only if the client has gone
	}
}

func (x *exchange) refuse(p *problem, timeout time.Duration) {
	x.status = p.status
	if x.cut {
		return
	}
	if p.status == statusClientLeft {
		// It may only have closed its sending half, and must not get net/http's 200.
		x.status = http.StatusBadRequest
		defer func() { x.status = statusClientLeft }()
	}
	body, _ := json.Marshal(p) // strings and numbers cannot fail
	x.answer("application/json", string(body)+"\n", timeout)
}

// linger drops the rest of an upload after a failure. Closing a socket with unread bytes resets
// it, and a client that reads only after sending would see that in place of the answer.
func (x *exchange) linger(work context.Context) {
	if x.r.ProtoMajor != 1 || x.cut || x.w.Header().Get("Connection") != "close" || x.status == http.StatusRequestTimeout {
		return
	}
	conn, _, err := http.NewResponseController(x.w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close() //nolint:errcheck // the answer has been flushed
	// Not the request's context: an interrupted read has cancelled that.
	defer context.AfterFunc(work, func() { _ = conn.Close() })()
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite() // for a client that reads to the end
	}
	buf := make([]byte, 32<<10)
	for end := time.Now().Add(lingerTime); err == nil && time.Now().Before(end); {
		err = conn.SetReadDeadline(time.Now().Add(lingerIdle))
		if err == nil {
			_, err = conn.Read(buf)
		}
	}
}
