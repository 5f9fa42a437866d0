package remote

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func answer(status int, header http.Header, body io.Reader) (*http.Response, error) {
	return &http.Response{StatusCode: status, Header: header, Body: io.NopCloser(body)}, nil
}

// fetch reads ten bytes through a Transport over server, and notes when each request began.
func fetch(t *testing.T, upload io.Reader, server func(*http.Request, time.Duration) (*http.Response, error)) (began []time.Duration, _ error) {
	start := time.Now()
	transport := &Transport{Base: roundTripper(func(req *http.Request) (*http.Response, error) {
		began = append(began, time.Since(start))
		return server(req, time.Since(start))
	})}
	r := &Reader{Context: t.Context(), End: 10, Request: func(ctx context.Context, _ int64) (io.ReadCloser, error) {
		req, _ := http.NewRequestWithContext(ctx, http.MethodPut, "http://host", upload)
		resp, err := transport.RoundTrip(req)
		if err != nil {
			return nil, err
		}
		if resp.StatusCode != http.StatusOK {
			return nil, errors.Join(Refused(errors.New("refused"), resp), resp.Body.Close())
		}
		return resp.Body, nil
	}}
	defer r.Close()
	_, err := io.ReadAll(r)
	return began, err
}

const ten = "0123456789"

type silence struct{ ctx context.Context }

func (s silence) Read([]byte) (int, error) {
	<-s.ctx.Done()
	return 0, s.ctx.Err()
}

func TestOutlastsAMinuteOfSlowDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, err := fetch(t, nil, func(_ *http.Request, now time.Duration) (*http.Response, error) {
			if now < 110*time.Second {
				return answer(http.StatusServiceUnavailable, nil, http.NoBody)
			}
			return answer(http.StatusOK, nil, strings.NewReader(ten))
		})
		if err != nil || len(began) > 30 {
			t.Errorf("%v after %d requests", err, len(began))
		}
	})
}

func TestRetryAfter(t *testing.T) {
	for text, want := range map[string]time.Duration{"200": 200 * time.Second, "Mon, 02 Jan 2006 15:04:45 GMT": 40 * time.Second, "86400": 0} {
		synctest.Test(t, func(t *testing.T) {
			began, err := fetch(t, nil, func(_ *http.Request, now time.Duration) (*http.Response, error) {
				if now == 0 {
					return answer(http.StatusTooManyRequests, http.Header{"Retry-After": {text}, "Date": {"Mon, 02 Jan 2006 15:04:05 GMT"}}, http.NoBody)
				}
				return answer(http.StatusOK, nil, strings.NewReader(ten))
			})
			if began[len(began)-1] != want || (err != nil) != (want == 0) {
				t.Errorf("%s: requests at %v, then %v", text, began, err)
			}
		})
	}
}

func TestFailuresEnd(t *testing.T) {
	for name, c := range map[string]struct {
		server      func(*http.Request, time.Duration) (*http.Response, error)
		least, most time.Duration
	}{
		"forbidden": {func(*http.Request, time.Duration) (*http.Response, error) {
			return answer(http.StatusForbidden, nil, http.NoBody)
		}, 0, 0},
		"never reached": {func(*http.Request, time.Duration) (*http.Response, error) {
			return nil, &net.OpError{Op: "dial", Err: errors.New("refused")}
		}, firstWait, time.Second},
		"gone after an answer": {func(_ *http.Request, now time.Duration) (*http.Response, error) {
			if now == 0 {
				return answer(http.StatusOK, nil, http.NoBody)
			}
			return nil, &net.OpError{Op: "dial", Err: errors.New("refused")}
		}, retryFor, retryFor + 2*longestWait},
		"reset": {func(*http.Request, time.Duration) (*http.Response, error) {
			return answer(http.StatusOK, nil, iotest.ErrReader(errors.New("reset")))
		}, retryFor, retryFor + 2*longestWait},
		"empty": {func(*http.Request, time.Duration) (*http.Response, error) {
			return answer(http.StatusOK, nil, http.NoBody)
		}, retryFor, retryFor + 2*longestWait},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			_, err := fetch(t, nil, c.server)
			if took := time.Since(start); err == nil || errors.Is(err, io.EOF) || took < c.least || took > c.most {
				t.Errorf("%s: %v after %v", name, err, took)
			}
		})
	}
}

func TestStallsAreTriedAgainWithMorePatience(t *testing.T) {
	for name, server := range map[string]func(*http.Request, time.Duration) (*http.Response, error){
		"no answer": func(req *http.Request, _ time.Duration) (*http.Response, error) {
			<-req.Context().Done()
			return nil, req.Context().Err()
		},
		"no body": func(req *http.Request, _ time.Duration) (*http.Response, error) {
			return answer(http.StatusOK, nil, silence{req.Context()})
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			began, err := fetch(t, nil, server)
			for i := range began {
				began[i] = began[i].Truncate(time.Second)
			}
			if !errors.Is(err, ErrStalled) || !slices.Equal(began, []time.Duration{0, 30 * time.Second, 90 * time.Second}) {
				t.Errorf("%s: requests at %v, then %v", name, began, err)
			}
		})
	}
}

func TestASlowUploadIsNoStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, err := fetch(t, strings.NewReader(ten), func(req *http.Request, _ time.Duration) (*http.Response, error) {
			for range ten {
				_, _ = req.Body.Read(make([]byte, 1))
				time.Sleep(29 * time.Second)
			}
			if err := req.Context().Err(); err != nil {
				return nil, err
			}
			return answer(http.StatusOK, nil, strings.NewReader(ten))
		})
		if err != nil || len(began) != 1 {
			t.Errorf("requests at %v, then %v", began, err)
		}
	})
}
