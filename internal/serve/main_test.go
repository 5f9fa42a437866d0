package serve

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/weir-streams/weir/internal/job"
)

// patience bounds a wait for something that must happen; no passing test comes near it.
const patience = time.Minute

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A rig is a running server and a client of it.
type rig struct {
	*testing.T
	url    string
	spool  string
	client *http.Client
	logs   chan entry
	stop   func()       // as a signal does
	wait   func() error // for Serve
}

type entry struct {
	Msg, Error, Text string
	Status           int
	Cut              bool
}

func (r *rig) Write(line []byte) (int, error) {
	var e entry
	err := json.Unmarshal(line, &e)
	r.logs <- e
	return len(line), err
}

// bothProtocols runs test with HTTP/1.1, and with HTTP/2 over TLS.
func bothProtocols(t *testing.T, program string, c Config, test func(*rig)) {
	t.Run("http1", func(t *testing.T) { test(start(t, program, c)) })
	t.Run("http2", func(t *testing.T) {
		lender := httptest.NewUnstartedServer(nil) // of a certificate, and a client that trusts it
		lender.EnableHTTP2 = true
		lender.StartTLS()
		lender.Close()
		c.TLS = lender.TLS.Clone()
		r := start(t, program, c)
		r.url, r.client = strings.Replace(r.url, "http", "https", 1), lender.Client()
		r.client.Timeout, r.client.Transport.(*http.Transport).DisableCompression = patience, true
		if resp, _ := r.call("GET /healthz", nil); resp.ProtoMajor != 2 {
			t.Fatalf("spoke %s", resp.Proto)
		}
		test(r)
	})
}

func start(t *testing.T, program string, c Config) *rig {
	t.Helper()
	r := &rig{T: t, logs: make(chan entry, 1000), client: &http.Client{Timeout: patience, Transport: &http.Transport{DisableCompression: true}}}
	c.Log, r.spool = slog.New(slog.NewJSONHandler(r, nil)), t.TempDir()
	d := c.Job.Definition
	d.Program, d.SpoolDir = program, r.spool
	var err error
	c.Job, err = job.Compile(d, job.Access{})
	r.must(err)
	s, err := New(c)
	r.must(err)
	l, err := net.Listen("tcp", "127.0.0.1:0")
	r.must(err)
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- s.Serve(ctx, l) }()
	r.url, r.stop, r.wait = "http://"+l.Addr().String(), stop, sync.OnceValue(func() error { return <-done })
	t.Cleanup(func() {
		r.client.CloseIdleConnections()
		stop()
		_ = r.wait()
	})
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// begin makes a request such as "POST /river", and returns when the response's headers have come.
func (r *rig) begin(request string, upload io.Reader, headers ...string) *http.Response {
	r.Helper()
	method, path, _ := strings.Cut(request, " ")
	req, err := http.NewRequest(method, r.url+path, upload)
	r.must(err)
	for _, header := range headers {
		name, v, _ := strings.Cut(header, ": ")
		req.Header.Add(name, v)
	}
	resp, err := r.client.Do(req)
	r.must(err)
	r.Cleanup(func() { _ = resp.Body.Close() })
	return resp
}

// A reply is a response whose body has been read.
type reply struct{ *http.Response }

func (r *rig) call(request string, upload io.Reader, headers ...string) (reply, string) {
	r.Helper()
	resp := r.begin(request, upload, headers...)
	body, err := io.ReadAll(resp.Body)
	r.must(err)
	r.must(resp.Body.Close())
	return reply{resp}, string(body)
}

// A river is an exchange that the test drives a line at a time.
type river struct {
	*rig
	upload   *io.PipeWriter
	response io.Closer
	lines    *bufio.Reader
}

// river sends a first record, whose answer is left to be read.
func (r *rig) river(first string) river {
	r.Helper()
	rest, upload := io.Pipe()
	r.Cleanup(func() { _ = upload.Close() })
	body := struct {
		io.Reader
		io.Closer
	}{io.MultiReader(strings.NewReader(first), rest), rest}
	resp := r.begin("POST /river", body) //nolint:bodyclose // begin sees to it
	return river{r, upload, resp.Body, bufio.NewReader(resp.Body)}
}

func (v river) send(text string) {
	v.Helper()
	_, err := io.WriteString(v.upload, text)
	v.must(err)
}

func (v river) expect(want string) {
	v.Helper()
	if got, err := v.lines.ReadString('\n'); got != want {
		v.Fatalf("got %q, %v; want %q", got, err, want)
	}
}

// dial writes the head of a request by hand, for clients that net/http would not be.
func (r *rig) dial(format string, args ...any) *net.TCPConn {
	r.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(r.url, "http://"))
	r.must(err)
	r.Cleanup(func() { _ = conn.Close() })
	r.must(conn.SetDeadline(time.Now().Add(patience)))
	_, err = fmt.Fprintf(conn, format, args...)
	r.must(err)
	return conn.(*net.TCPConn)
}

const head = "POST %s HTTP/1.1\r\nHost: weir\r\nContent-Length: %d\r\n\r\n"

func (r *rig) answerOn(conn net.Conn) (status int, body string) {
	r.Helper()
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	r.must(err)
	text, err := io.ReadAll(resp.Body)
	r.must(err)
	r.must(resp.Body.Close())
	return resp.StatusCode, string(text)
}

// logged waits for the next log line with a message.
func (r *rig) logged(msg string) entry {
	r.Helper()
	for {
		select {
		case e := <-r.logs:
			if e.Msg == msg {
				return e
			}
		case <-time.After(patience):
			r.Fatalf("no %q was logged", msg)
		}
	}
}
