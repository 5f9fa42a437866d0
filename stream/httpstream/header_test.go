package httpstream_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir-streams/weir/stream"
	"github.com/weir-streams/weir/stream/httpstream"
)

// countingEcho sends its header first if it can, and the body's length in a trailer.
func countingEcho(t *testing.T, http2 bool, o httpstream.Options) *httptest.Server {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		early := r.URL.Path == "/early"
		err := httpstream.Serve(w, r, o, func(w *httpstream.Response, r *httpstream.Request) error {
			w.Status = http.StatusAccepted
			if early {
				if err := w.SendHeader(); err != nil {
					return err
				}
			}
			n, err := stream.Copy(r.Context(), w.Body, r.Stream())
			w.Trailer.Set("Bytes", strconv.FormatInt(n, 10))
			return err
		})
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	}))
	server.EnableHTTP2 = http2
	server.StartTLS()
	t.Cleanup(server.Close)
	server.Client().Transport.(*http.Transport).ExpectContinueTimeout = time.Hour
	return server
}

func post(t *testing.T, server *httptest.Server, path string, header http.Header, body io.Reader) *http.Response {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+path, body)
	if err != nil {
		t.Fatal(err)
	}
	req.Header = header
	res, err := server.Client().Do(req)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = res.Body.Close() })
	return res
}

func TestHeaderArrivesBeforeTheUploadBegins(t *testing.T) {
	for _, http2 := range []bool{false, true} {
		for _, header := range []http.Header{{}, {"Expect": {"100-continue"}}} {
			if http2 && len(header) > 0 {
				continue // net/http hides Expect from an HTTP/2 handler, and the client goes on after its timeout
			}
			upload, uploader := io.Pipe()
			res := post(t, countingEcho(t, http2, httpstream.Options{}), "/early", header, upload) //nolint:bodyclose // closed at the end of the test
			_, _ = io.WriteString(uploader, "hello")
			_ = uploader.Close()
			got, err := io.ReadAll(res.Body)
			if res.StatusCode != http.StatusAccepted || string(got) != "hello" || err != nil || res.Trailer.Get("Bytes") != "5" {
				t.Errorf("%s %v: %s, %q, %v, %v", res.Proto, header, res.Status, got, err, res.Trailer)
			}
		}
	}
}

func TestTrailer(t *testing.T) {
	for _, http2 := range []bool{false, true} {
		for _, whole := range []bool{false, true} {
			server := countingEcho(t, http2, httpstream.Options{Whole: whole})
			for _, body := range []string{"", "hello"} {
				res := post(t, server, "/", http.Header{}, strings.NewReader(body)) //nolint:bodyclose // closed at the end of the test
				got, err := io.ReadAll(res.Body)
				fields := res.Trailer
				if whole {
					fields = res.Header
				}
				if string(got) != body || err != nil || fields.Get("Bytes") != strconv.Itoa(len(body)) {
					t.Errorf("%s, whole %v: %q, %v, %v", res.Proto, whole, got, err, fields)
				}
			}
		}
	}
}

func TestAWholeResponseRefusesToSendItsHeaderEarly(t *testing.T) {
	res := post(t, countingEcho(t, false, httpstream.Options{Whole: true}), "/early", http.Header{}, nil) //nolint:bodyclose // closed at the end of the test
	if res.StatusCode != http.StatusInternalServerError {
		t.Errorf("got %s", res.Status)
	}
}
