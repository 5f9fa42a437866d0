package httpstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/weir-streams/weir/stream"
)

// maxWrite is the most that one write takes, so that a large chunk does not run into
// IdleTimeout while the client is reading.
const maxWrite = 256 << 10

// A Response is a Writable whose destination is the client. It flushes whenever
// its queue empties, so a chunk never waits for the next, and a client that
// reads slowly makes Write return false.
//
// Set Status and Header before the first Write; with [Options].Whole, before the
// function given to [Serve] returns. They are sent with the first bytes, so an
// answer to an earlier failure does not inherit them, or by [Response.SendHeader].
type Response struct {
	*stream.Writable[[]byte]
	Status int         // 200 at first
	Header http.Header // added to what the http.ResponseWriter has already

	// Trailer is sent after the body, if the response is complete. Set it at any
	// time before the function given to [Serve] returns. With [Options].Whole it
	// is sent as part of the header, since HTTP/1 allows no trailer after a body
	// with a Content-Length.
	Trailer http.Header

	// Body is for code that needs an io.Writer, in place of the Writable and not
	// as well. A Write is flushed, blocks until the connection or the spool has
	// taken it, and copies nothing. Make one at a time.
	Body io.Writer

	w       http.ResponseWriter
	control *http.ResponseController
	gate    *gate
	upload  *body
	spool   *spool // nil unless the response is released whole
	sent    bool
}

func newResponse(ctx context.Context, cancel context.CancelCauseFunc, w http.ResponseWriter, control *http.ResponseController, upload *body, o Options) *Response {
	res := &Response{
		Status: http.StatusOK, Header: http.Header{}, Trailer: http.Header{},
		w: w, control: control, upload: upload, gate: newGate(ctx, "write the response", control.SetWriteDeadline, o.IdleTimeout),
	}
	if o.Whole {
		res.spool = &spool{dir: o.SpoolDir, limit: cmp.Or(o.SpoolLimit, 1<<30)}
	}
	res.Body = directWriter{res, cancel}
	res.Writable = stream.NewWritable(ctx, func(ctx context.Context, s stream.Stream[[]byte]) error {
		// Destroy must also free a write that the client has stalled.
		defer context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)) })()
		err := s(ctx, res.take)
		if err != nil {
			cancel(err)
		}
		return err
	}, o.Response)
	return res
}

// SendHeader sends Status and Header now, for a client that waits for them while
// the first bytes may be long in coming. It blocks until the connection has taken
// them. From then on a failure cuts the response. With [Options].Whole it sends
// nothing and returns an error.
func (res *Response) SendHeader() error {
	if res.spool != nil {
		return errors.New("httpstream: a Whole response cannot send its header early")
	}
	return res.gate.do(func() error {
		if !res.sent && res.upload.awaitsContinue.Load() {
			res.w.WriteHeader(http.StatusContinue) // net/http sends none after the header
		}
		res.writeHeader()
		return res.flush()
	})
}

type directWriter struct {
	res    *Response
	cancel context.CancelCauseFunc
}

func (w directWriter) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	if err := w.res.take(p); err != nil {
		w.res.Destroy(err) // so that the response fails even if the caller goes on
		w.cancel(err)
		return 0, err
	}
	return len(p), nil
}

func (res *Response) take(chunk []byte) error {
	if res.spool != nil {
		return res.spool.write(chunk)
	}
	return res.send(chunk, res.Len() == 0)
}

func (res *Response) send(chunk []byte, flush bool) error {
	for piece := range slices.Chunk(chunk, maxWrite) {
		if err := res.gate.do(func() error {
			res.writeHeader()
			_, err := res.w.Write(piece)
			return err
		}); err != nil {
			return err
		}
		res.upload.gate.extend() // a client that reads is not idle, though it sends nothing
	}
	if !flush {
		return nil
	}
	return res.gate.do(res.flush)
}

func (res *Response) flush() error {
	if err := res.control.Flush(); !errors.Is(err, http.ErrNotSupported) {
		return err
	}
	return nil
}

func (res *Response) writeHeader() {
	if res.sent {
		return
	}
	res.sent = true
	maps.Copy(res.w.Header(), res.Header)
	res.upload.forbidReuse(res.w.Header())
	res.w.WriteHeader(res.Status)
}

// complete ends the response as the handler's function ended, and sends the rest.
func (res *Response) complete(handlerErr error) error {
	res.End(handlerErr)
	if err := cmp.Or(handlerErr, res.Wait()); err != nil {
		return err
	}
	if res.spool != nil {
		maps.Copy(res.Header, res.Trailer)
		res.Header.Set("Content-Length", strconv.FormatInt(res.spool.size, 10))
		if err := res.release(); err != nil {
			return err
		}
	} else {
		for name, values := range res.Trailer {
			res.w.Header()[http.TrailerPrefix+name] = values
		}
	}
	res.writeHeader()
	return nil
}

func (res *Response) release() error {
	buf := make([]byte, min(res.spool.size, maxWrite))
	for at := int64(0); at < res.spool.size; {
		n, err := res.spool.file.ReadAt(buf[:min(res.spool.size-at, maxWrite)], at)
		if err != nil {
			return fmt.Errorf("read the spooled response: %w", err)
		}
		at += int64(n)
		if err := res.send(buf[:n], at == res.spool.size); err != nil {
			return err
		}
	}
	return nil
}

// close is called once the context has been cancelled.
func (res *Response) close() {
	res.gate.shut()
	<-res.Done()
	if res.spool != nil {
		res.spool.remove()
	}
}
