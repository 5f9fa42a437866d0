package job_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/store"
)

// A receiver is a server that keeps the bodies which it has taken.
type receiver struct {
	url string

	mu     sync.Mutex
	bodies []string
}

// newReceiver serves answer, which says whether it has taken a body. With nil it takes all.
func newReceiver(t *testing.T, answer func(w http.ResponseWriter, r *http.Request, body string) (taken bool)) *receiver {
	s := new(receiver)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ending := map[string]string{"gzip": ".gz", "zstd": ".zst"}[r.Header.Get("Content-Encoding")]
		body := must(decoded(ending, must(io.ReadAll(r.Body))))
		s.mu.Lock()
		defer s.mu.Unlock()
		if answer == nil || answer(w, r, body) {
			s.bodies = append(s.bodies, body)
		}
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *receiver) taken() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.bodies)
}

func TestEndpointGetsAllInOrderThroughTrouble(t *testing.T) {
	for _, compress := range []string{"", "gzip", "zstd"} {
		trouble := []int{0, http.StatusTooManyRequests}
		s := newReceiver(t, func(w http.ResponseWriter, r *http.Request, body string) bool {
			switch {
			case r.URL.Path != "/moved/":
				http.Redirect(w, r, "/moved/", http.StatusTemporaryRedirect)
			case r.Header.Get("X-Key") != "k" || r.Header.Get("Content-Type") != "application/x-ndjson":
				w.WriteHeader(http.StatusUnauthorized)
			case len(body) > 3000:
				w.WriteHeader(http.StatusRequestEntityTooLarge)
			case len(trouble) > 0:
				status := trouble[0]
				trouble = trouble[1:]
				if status == 0 {
					panic(http.ErrAbortHandler)
				}
				w.WriteHeader(status)
			default:
				fmt.Fprint(w, `{"items":[{"errors":true}],"errors":false}`)
				return true
			}
			return false
		})
		d := job.Definition{Program: "{index: {}}, .", Output: s.url + "/in.csv.gz/", Compress: compress, FileSize: 10_000}
		setup := from(text("in", counted(0, 2000)))
		setup.Store, setup.BlockSize = &store.Store{Header: http.Header{"X-Key": {"k"}}}, 700
		result := mustRun(t, d, setup)
		setup.Store.Close()
		for _, body := range s.taken() {
			if !strings.HasPrefix(body, `{"index"`) {
				t.Fatalf("a request begins within the results of a record: %.40s", body)
			}
		}
		if got := strings.ReplaceAll(strings.Join(s.taken(), ""), "{\"index\":{}}\n", ""); got != counted(0, 2000) || result.Output.Records != 4000 {
			t.Errorf("%q: got %d bytes, and %+v", compress, len(got), result.Output)
		}
	}
}

func TestEndpointCutsBatchesByCount(t *testing.T) {
	s := newReceiver(t, nil)
	mustRun(t, job.Definition{Program: ".[]", Output: s.url, FileRecords: 3}, from(text("in", "[1,2] [3,4] [5,6,7,8,9]")))
	if got, want := s.taken(), []string{"1\n2\n", "3\n4\n", "5\n6\n7\n", "8\n9\n"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestEndpointDoesNotHoldResultsWhileInputIsIdle(t *testing.T) {
	r, w := io.Pipe()
	s := newReceiver(t, func(http.ResponseWriter, *http.Request, string) bool { return w.Close() == nil })
	go fmt.Fprintln(w, "1")
	mustRun(t, job.Definition{Program: ".", Output: s.url}, job.Setup{Stdin: r})
	if got := s.taken(); !slices.Equal(got, []string{"1\n"}) {
		t.Errorf("got %q", got)
	}
}

func TestEndpointEndsTheRunWhileInputIsIdle(t *testing.T) {
	r, w := io.Pipe()
	t.Cleanup(func() { _ = w.Close() })
	s := newReceiver(t, func(w http.ResponseWriter, _ *http.Request, _ string) bool {
		w.WriteHeader(http.StatusBadRequest)
		return false
	})
	go fmt.Fprintln(w, "1")
	_, err := run(t.Context(), job.Definition{Program: ".", Output: s.url}, job.Setup{Stdin: r})
	_ = wantError[*fault.OutputError](t, err, "400 Bad Request")
}

func TestEndpointFailsOnAnyOtherAnswer(t *testing.T) {
	elsewhere := newReceiver(t, nil)
	for words, answer := range map[string]http.HandlerFunc{
		`: "no \x1b key\nhere"`: func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "no \x1b key\nhere", http.StatusUnprocessableEntity)
		},
		"400 Bad Request":  func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadRequest) },
		"413":              func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusRequestEntityTooLarge) },
		`"errors": true`:   func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"took": 1, "errors" : true}`) },
		"another host":     http.RedirectHandler(elsewhere.url, http.StatusPermanentRedirect).ServeHTTP,
		"drop the results": http.RedirectHandler("/login", http.StatusFound).ServeHTTP,
	} {
		s := newReceiver(t, func(w http.ResponseWriter, r *http.Request, _ string) bool { answer(w, r); return false })
		d := job.Definition{Program: ".", Output: strings.Replace(s.url, "//", "//user:secret@", 1) + "/in?key=secret"}
		result, err := run(t.Context(), d, from(text("in", "1 2 3")))
		_ = wantError[*fault.OutputError](t, err, words)
		if strings.Contains(fmt.Sprint(err, result), "secret") || len(elsewhere.taken()) > 0 {
			t.Errorf("%s: got %v and %+v", words, err, result)
		}
	}
}

func TestEndpointVerifiesTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("it was sent the results") }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	_, err := run(t.Context(), job.Definition{Program: ".", Output: server.URL}, from(text("in", "1")))
	_ = wantError[*fault.OutputError](t, err, "certificate")
}

func TestEndpointRefusals(t *testing.T) {
	for words, d := range map[string]job.Definition{
		"as NDJSON":       {To: "csv"},
		"one a line":      {Indent: new(2)},
		"in the clear":    {Recipients: []string{"age1"}},
		"is for files":    {SHA256: true},
		"to another host": {Header: http.Header{"X-Key": {"k"}}, Inputs: []string{"http://127.0.0.1:2/in"}},
	} {
		d.Program, d.Output = ".", "http://127.0.0.1:1/?key=secret"
		_, err := job.Compile(d, job.Access{})
		if strings.Contains(wantError[*fault.UsageError](t, err, words).Error(), "secret") {
			t.Errorf("got %v", err)
		}
	}
	_, err := job.Compile(job.Definition{Program: ".", Tees: []job.Tee{{Program: "{", Output: "http://127.0.0.1:1/?key=secret"}}}, job.Access{})
	if tee := wantError[*job.TeeError](t, err, "syntax"); tee.Output != "http://127.0.0.1:1/" {
		t.Errorf("the error names %s", tee.Output)
	}
}
