package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// start serves the tour for the length of the test, and returns its URL.
func start(t *testing.T) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	done := make(chan error)
	go func() { done <- Serve(t.Context(), l) }()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	return "http://" + l.Addr().String()
}

// A timedRecorder notes how much of the body had been written at each flush, and when.
type timedRecorder struct {
	*httptest.ResponseRecorder
	began   time.Time
	flushes []string
}

func (r *timedRecorder) Flush() {
	r.flushes = append(r.flushes, fmt.Sprint(time.Since(r.began), " ", r.Body.Len()))
}

func TestRiverAnswersAsItGoesAndCheckpointAtTheEnd(t *testing.T) {
	for route, want := range map[string][]string{
		"/river":      {"400ms 4", "800ms 8", "1.2s 14", "1.6s 19"},
		"/checkpoint": {"1.6s 19"},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := &timedRecorder{ResponseRecorder: httptest.NewRecorder(), began: time.Now()}
			newHandler().ServeHTTP(w, httptest.NewRequest(http.MethodGet, route, nil))
			if !slices.Equal(w.flushes, want) || w.Body.String() != "One\nTwo\nThree\nFour\n" {
				t.Errorf("%s sent %q as %q, want %q", route, w.Body, w.flushes, want)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	for request, want := range map[string]int{
		"GET /nothing": 404, "POST /river": 405, "GET /traces?chunk=0": 400, "GET /traces?mark=-1": 400,
		"GET /traces?chunk=99999999": 400, "GET /dam?rate=fast": 400,
	} {
		method, target, _ := strings.Cut(request, " ")
		w := httptest.NewRecorder()
		newHandler().ServeHTTP(w, httptest.NewRequest(method, target, nil))
		if w.Code != want {
			t.Errorf("%s gave %d, want %d", request, w.Code, want)
		}
	}
}

func call(ctx context.Context, t *testing.T, method, url string) (status int, body io.Reader) {
	t.Helper()
	req, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = resp.Body.Close() })
	return resp.StatusCode, resp.Body
}

func TestDamHoldsTheSenderBackAndLetsItGo(t *testing.T) {
	url := start(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, body := call(ctx, t, http.MethodGet, url+"/dam?rate=0")
	samples := json.NewDecoder(body)
	await := func(reached func(sample) bool) (s sample) {
		for {
			if err := samples.Decode(&s); err != nil {
				t.Fatalf("%v after %+v", err, s)
			}
			if s.Queue > s.Mark+64<<10 {
				t.Fatalf("the queue is more than a chunk over its mark: %+v", s)
			}
			if reached(s) {
				return s
			}
		}
	}
	full := await(func(s sample) bool { return s.Stalled && s.Queue >= s.Mark })
	if full.Consumed != 0 || full.Memory == 0 {
		t.Errorf("with the consumer stopped: %+v", full)
	}
	call(ctx, t, http.MethodPut, fmt.Sprintf("%s/dam/%s?rate=%d", url, full.ID, maxRate))
	await(func(s sample) bool { return s.Sent > full.Sent+damMark/2 })
}

func TestDamsAreLimited(t *testing.T) {
	url := start(t)
	for i := range maxDams + 1 {
		if status, _ := call(t.Context(), t, http.MethodGet, url+"/dam"); (status == http.StatusOK) != (i < maxDams) {
			t.Errorf("dam %d gave %d", i+1, status)
		}
	}
}
