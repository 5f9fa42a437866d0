package httpstream_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/weir-streams/weir/stream"
	"github.com/weir-streams/weir/stream/httpstream"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var errBoom = errors.New("boom")

type exchange = func(*httpstream.Response, *httpstream.Request) error

func echo(w *httpstream.Response, r *httpstream.Request) error {
	return stream.Pipe(r.Context(), r.Stream(), w.Writable)
}

type server struct {
	*httptest.Server
	results chan error // what each Serve returned
}

func start(t *testing.T, http2 bool, o httpstream.Options, f exchange) *server {
	s := &server{results: make(chan error, 64)}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		err := httpstream.Serve(w, r, o, f)
		if err != nil {
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		}
		s.results <- err
	}))
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.EnableHTTP2 = http2
	if http2 {
		s.StartTLS()
	} else {
		s.Start()
	}
	t.Cleanup(s.Close)
	return s
}

func bothProtocols(t *testing.T, f func(t *testing.T, http2 bool)) {
	t.Run("http1", func(t *testing.T) { f(t, false) })
	t.Run("http2", func(t *testing.T) { f(t, true) })
}

func (s *server) post(t *testing.T, body io.Reader) *http.Response {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL, body)
	if err != nil {
		t.Fatal(err)
	}
	res, err := s.Client().Do(req)
	if err != nil {
		t.Fatal(err)
	}
	return res
}

// upload returns a request body that begins with first and then stays open.
func upload(t *testing.T, first string) (io.Reader, *io.PipeWriter) {
	r, w := io.Pipe()
	t.Cleanup(func() { _ = w.Close() })
	return struct {
		io.Reader
		io.Closer
	}{io.MultiReader(strings.NewReader(first), r), r}, w
}

// dial sends raw HTTP/1 and reads nothing.
func (s *server) dial(t *testing.T, request string) net.Conn {
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", s.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	if _, err := io.WriteString(conn, request); err != nil {
		t.Fatal(err)
	}
	return conn
}

func endless(w *httpstream.Response, r *httpstream.Request) error {
	chunk := make([]byte, 64<<10)
	for {
		if !w.Write(chunk) {
			if err := w.Drain(r.Context()); err != nil {
				return err
			}
		}
	}
}

func TestEachLineIsAnsweredBeforeTheNextIsSent(t *testing.T) {
	bothProtocols(t, func(t *testing.T, http2 bool) {
		s := start(t, http2, httpstream.Options{IdleTimeout: time.Minute}, echo)
		body, send := upload(t, "0\n")
		res := s.post(t, body)
		defer func() { _ = res.Body.Close() }()
		lines := bufio.NewReader(res.Body)
		for i := range 5 {
			if i > 0 {
				_, _ = fmt.Fprintln(send, i)
			}
			if got, err := lines.ReadString('\n'); got != fmt.Sprintln(i) {
				t.Fatalf("line %d is %q, %v", i, got, err)
			}
		}
		_ = send.Close()
		if rest, err := io.ReadAll(lines); len(rest) > 0 || err != nil {
			t.Errorf("then %q, %v", rest, err)
		}
		if err := <-s.results; err != nil {
			t.Error(err)
		}
	})
}

func TestLargeBodiesComeBackExactly(t *testing.T) {
	var want []byte
	for i := range 400_000 {
		want = fmt.Appendln(want, i)
	}
	bothProtocols(t, func(t *testing.T, http2 bool) {
		for _, whole := range []bool{false, true} {
			dir := t.TempDir()
			s := start(t, http2, httpstream.Options{Whole: whole, SpoolDir: dir}, echo)
			for _, want := range [][]byte{want, nil, want[:10], want} {
				res := s.post(t, bytes.NewReader(want))
				got, err := io.ReadAll(res.Body)
				_ = res.Body.Close()
				err = errors.Join(err, <-s.results)
				if err != nil || !bytes.Equal(got, want) {
					t.Fatalf("whole %v: %d of %d bytes, %v", whole, len(got), len(want), err)
				}
				if whole && res.ContentLength != int64(len(want)) {
					t.Errorf("Content-Length is %d, want %d", res.ContentLength, len(want))
				}
			}
			if left, _ := os.ReadDir(dir); len(left) > 0 {
				t.Errorf("left %v", left)
			}
		}
	})
}

func TestFailureMidwayCutsTheResponse(t *testing.T) {
	failures := map[string]exchange{
		"in the stream": func(w *httpstream.Response, r *httpstream.Request) error {
			return stream.Pipe(r.Context(), func(_ context.Context, emit func([]byte) error) error {
				return errors.Join(emit([]byte("good\n")), errBoom)
			}, w.Writable)
		},
		"after the stream": func(w *httpstream.Response, r *httpstream.Request) error {
			return errors.Join(stream.Pipe(r.Context(), stream.Of([]byte("good\n")), w.Writable), errBoom)
		},
	}
	bothProtocols(t, func(t *testing.T, http2 bool) {
		for name, f := range failures {
			s := start(t, http2, httpstream.Options{}, f)
			res := s.post(t, nil)
			got, err := io.ReadAll(res.Body)
			_ = res.Body.Close()
			if string(got) != "good\n" || err == nil {
				t.Errorf("%s: the client read %q, %v", name, got, err)
			}
			if err := <-s.results; !errors.Is(err, httpstream.ErrCut) || !errors.Is(err, errBoom) {
				t.Errorf("%s: Serve returned %v", name, err)
			}
		}
	})
}

func TestCutBehindMiddlewareThatHidesTheConnection(t *testing.T) {
	defer func() {
		if got, _ := recover().(error); !errors.Is(got, http.ErrAbortHandler) {
			t.Errorf("recovered %v", got)
		}
	}()
	r := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
	_ = httpstream.Serve(httptest.NewRecorder(), r, httpstream.Options{}, func(w *httpstream.Response, _ *httpstream.Request) error {
		w.Write([]byte("good"))
		return errBoom
	})
}

func TestFailureBeforeAnythingIsSentLeavesTheAnswerToTheCaller(t *testing.T) {
	failAfterFirstChunk := func(w *httpstream.Response, r *httpstream.Request) error {
		w.Header.Set("Content-Encoding", "gzip")
		for chunk := range r.All(r.Context()) {
			w.Write(chunk)
			break
		}
		return errBoom
	}
	cases := []struct {
		o    httpstream.Options
		f    exchange
		want error
	}{
		{httpstream.Options{}, func(*httpstream.Response, *httpstream.Request) error { return errBoom }, errBoom},
		{httpstream.Options{Whole: true}, failAfterFirstChunk, errBoom},
		{httpstream.Options{Whole: true, SpoolLimit: 3}, echo, stream.ErrOverflow},
		{httpstream.Options{Whole: true, SpoolDir: t.TempDir() + "/missing"}, echo, os.ErrNotExist},
		{httpstream.Options{Whole: true, IdleTimeout: 100 * time.Millisecond}, echo, os.ErrDeadlineExceeded},
	}
	bothProtocols(t, func(t *testing.T, http2 bool) {
		for _, c := range cases {
			s := start(t, http2, c.o, c.f)
			body, send := upload(t, "data")
			res := s.post(t, body)
			got, _ := io.ReadAll(res.Body)
			_, _ = send.Close(), res.Body.Close()
			err := <-s.results
			if !errors.Is(err, c.want) || errors.Is(err, httpstream.ErrCut) {
				t.Fatalf("Serve returned %v, want %v", err, c.want)
			}
			if res.StatusCode != http.StatusUnprocessableEntity || string(got) != err.Error()+"\n" {
				t.Errorf("%v: the client got %s %q", c.want, res.Status, got)
			}
			if !http2 && !res.Close {
				t.Errorf("%v: the connection is kept with half an upload in it", c.want)
			}
		}
	})
}

func TestClientThatLeavesCancelsTheSource(t *testing.T) {
	idle := func(w *httpstream.Response, r *httpstream.Request) error {
		return stream.Pipe(r.Context(), func(ctx context.Context, emit func([]byte) error) error {
			_ = emit([]byte("hello"))
			<-ctx.Done()
			return ctx.Err()
		}, w.Writable)
	}
	bothProtocols(t, func(t *testing.T, http2 bool) {
		for _, f := range []exchange{idle, endless} {
			s := start(t, http2, httpstream.Options{}, f)
			_ = s.post(t, nil).Body.Close()
			if err := <-s.results; !errors.Is(err, httpstream.ErrCut) {
				t.Errorf("Serve returned %v", err)
			}
		}
	})
}

func TestUploadCutShortIsAnError(t *testing.T) {
	s := start(t, false, httpstream.Options{Whole: true}, echo)
	_ = s.dial(t, "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 10\r\n\r\nhalf").Close()
	if err := <-s.results; !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("Serve returned %v", err)
	}
}

func TestClientThatDoesNotReadTimesOut(t *testing.T) {
	s := start(t, false, httpstream.Options{IdleTimeout: 50 * time.Millisecond}, endless)
	s.dial(t, "GET / HTTP/1.1\r\nHost: a\r\n\r\n")
	if err := <-s.results; !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("Serve returned %v", err)
	}
}

func TestDestroyFreesAStalledWrite(t *testing.T) {
	s := start(t, false, httpstream.Options{}, func(w *httpstream.Response, r *httpstream.Request) error {
		w.Write(make([]byte, 64<<20))
		err := w.Drain(r.Context())
		w.Destroy(errBoom)
		return err
	})
	s.dial(t, "GET / HTTP/1.1\r\nHost: a\r\n\r\n")
	if err := <-s.results; err == nil {
		t.Error("Serve returned nil")
	}
}

func TestBodyAndHeadersAndReuse(t *testing.T) {
	s := start(t, false, httpstream.Options{}, func(w *httpstream.Response, r *httpstream.Request) error {
		text, err := io.ReadAll(r.Body)
		w.Status = http.StatusCreated
		w.Header.Set("Seen", r.Method+" "+string(text))
		w.Header.Set("Peer", r.RemoteAddr)
		return err
	})
	peers := map[string]bool{}
	for range 3 {
		res := s.post(t, strings.NewReader("text"))
		_ = res.Body.Close()
		if res.StatusCode != http.StatusCreated || res.Header.Get("Seen") != "POST text" {
			t.Errorf("got %s %v", res.Status, res.Header)
		}
		peers[res.Header.Get("Peer")] = true
	}
	if len(peers) != 1 {
		t.Errorf("three requests took %d connections", len(peers))
	}
}
