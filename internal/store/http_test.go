package store_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/store/storetest"
)

func TestDroppingServerYieldsExactBytes(t *testing.T) {
	data := storetest.Noise(300_000)
	for name, header := range map[string][2]string{"etag": {`"v1"`}, "date": {}, "weak etag and date": {`W/"v1"`}, "encoded": {`"v1"`, "gzip"}} {
		t.Run(name, func(t *testing.T) {
			var requests atomic.Int64
			url := storetest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
				n := int(requests.Add(1))
				if r.Header.Get("Accept-Encoding") != "identity" || n > 2 && n < 30 && r.Header.Get("If-Range") == "" {
					t.Errorf("request %d has headers %v", n, r.Header)
				}
				if n == 7 {
					w.WriteHeader(http.StatusServiceUnavailable)
					return
				}
				w.Header().Set("ETag", header[0])
				if header[1] != "" {
					w.Header().Set("Content-Encoding", header[1])
				}
				http.ServeContent(storetest.DropAfter(w, 1+n*7919%9000), r, "", time.Unix(1e9, 0), bytes.NewReader(data))
			})
			storetest.CheckRanges(t, storetest.NewStore(t), url, data)
			if requests.Load() < 100 {
				t.Errorf("only %d requests: the server did not drop", requests.Load())
			}
		})
	}
}

func TestNeverASplice(t *testing.T) {
	old, other := storetest.Noise(1000), storetest.Noise(1001)[:1000]
	content := func(w http.ResponseWriter, r *http.Request, etag string, data []byte) {
		w.Header().Set("ETag", etag)
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
	}
	for name, c := range map[string]struct {
		etag   string
		second http.HandlerFunc
		want   error
	}{
		"changed": {`"1"`, func(w http.ResponseWriter, r *http.Request) { content(w, r, `"2"`, other) }, store.ErrChanged},
		"changed, If-Range ignored": {`"1"`, func(w http.ResponseWriter, r *http.Request) {
			r.Header.Del("If-Range")
			content(w, r, `"2"`, other)
		}, store.ErrChanged},
		"shrunk under one etag": {`"1"`, func(w http.ResponseWriter, r *http.Request) { content(w, r, `"1"`, other[:50]) }, store.ErrChanged},
		"cut to the offset":     {`"1"`, func(w http.ResponseWriter, r *http.Request) { content(w, r, `"1"`, other[:100]) }, store.ErrChanged},
		"range ignored": {`"1"`, func(w http.ResponseWriter, r *http.Request) {
			r.Header.Del("Range")
			content(w, r, `"1"`, old)
		}, store.ErrNoResume},
		"wrong range": {`"1"`, func(w http.ResponseWriter, r *http.Request) {
			r.Header.Set("Range", "bytes=99-")
			content(w, r, `"1"`, old)
		}, store.ErrNoResume},
		"no validator": {"", http.NotFound, store.ErrNoResume},
		"weak etag":    {`W/"1"`, http.NotFound, store.ErrNoResume},
		"gone":         {`"1"`, http.NotFound, fs.ErrNotExist},
	} {
		t.Run(name, func(t *testing.T) {
			var requests atomic.Int64
			url := storetest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
				if requests.Add(1) == 1 {
					content(storetest.DropAfter(w, 100), r, c.etag, old)
				}
				c.second(w, r)
			})
			got, err := storetest.Read(t.Context(), storetest.NewStore(t), url, store.Range{})
			storetest.WantErr(t, err, c.want)
			if !bytes.Equal(got, old[:100]) {
				t.Errorf("got %d bytes, want the first 100", len(got))
			}
		})
	}
}

// The first response is chunked, so it does not tell the size, and each later one ends early.
func TestAShortRangeIsNotTheEnd(t *testing.T) {
	data := storetest.Noise(1000)
	for _, total := range []string{"1000", "*"} {
		url := storetest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("ETag", `"1"`)
			var start int
			if _, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-", &start); err != nil {
				_, _ = storetest.DropAfter(w, 100).Write(data)
			}
			if start == len(data) {
				w.Header().Set("Content-Range", "bytes */1000")
				w.WriteHeader(http.StatusRequestedRangeNotSatisfiable)
				return
			}
			w.Header().Set("Content-Range", fmt.Sprintf("bytes %d-%d/%s", start, start+299, total))
			w.WriteHeader(http.StatusPartialContent)
			_, _ = w.Write(data[start : start+300])
		})
		if got, err := storetest.Read(t.Context(), storetest.NewStore(t), url, store.Range{}); err != nil || !bytes.Equal(got, data) {
			t.Errorf("with a total of %s: %d bytes, %v", total, len(got), err)
		}
	}
}

func TestEmptyURLHasAVersion(t *testing.T) {
	for _, status := range []int{http.StatusOK, http.StatusRequestedRangeNotSatisfiable} {
		s, url := storetest.NewStore(t), storetest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Range") != "" {
				w.WriteHeader(status)
			}
		})
		info, err := s.Stat(t.Context(), url)
		if err != nil || info.Size != 0 || info.Version == "" {
			t.Errorf("%d: Stat = %+v, %v", status, info, err)
		}
		if got, err := storetest.Read(t.Context(), s, url, store.Range{Version: info.Version}); err != nil || len(got) > 0 {
			t.Errorf("%d: got %q, %v", status, got, err)
		}
		_, err = storetest.Read(t.Context(), s, url, store.Range{Length: 10, Version: `"when it had records"`})
		storetest.WantErr(t, err, store.ErrChanged)
	}
}

func TestStatWithoutRanges(t *testing.T) {
	url := storetest.Serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("ETag", `"1"`)
		_, _ = io.WriteString(w, "1\n2\n")
	})
	if info, err := storetest.NewStore(t).Stat(t.Context(), url); err != nil || info.Size != 4 || info.Version != "" {
		t.Errorf("Stat = %+v, %v", info, err)
	}
}

func TestCredentialsStayHome(t *testing.T) {
	away := storetest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		var seen strings.Builder
		_ = r.Header.Write(&seen)
		if strings.Contains(seen.String(), "secret") || r.Header.Get("Authorization") != "" {
			t.Errorf("another host received %s", &seen)
		}
		_, _ = io.WriteString(w, "1\n")
	})
	home := storetest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "secret" || r.Header.Get("X-Key") != "secret" {
			t.Errorf("%s received only %v", r.URL.Path, r.Header)
		}
		switch r.URL.Path {
		case "/":
			http.Redirect(w, r, "/moved", http.StatusFound)
		case "/moved":
			http.Redirect(w, r, away, http.StatusFound)
		case "/loop":
			http.Redirect(w, r, "/loop?sig=secret", http.StatusFound)
		case "/astray":
			w.Header().Set("Location", "/%zz?sig=secret")
			w.WriteHeader(http.StatusFound)
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	})
	s := storetest.NewStore(t)
	s.Header = http.Header{"X-Key": {"secret"}}
	home = strings.Replace(home, "//", "//user:secret@", 1)
	if got, err := storetest.Read(t.Context(), s, home+"/?sig=secret", store.Range{}); err != nil || string(got) != "1\n" {
		t.Errorf("got %q, %v", got, err)
	}
	for _, path := range []string{"/loop", "/astray", "/forbidden", "/%zz"} {
		if _, err := storetest.Read(t.Context(), s, home+path+"?sig=secret", store.Range{}); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestLiveURLYieldsAtOnceAndCancels(t *testing.T) {
	url := storetest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "1\n")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	ctx, cancel := context.WithCancel(t.Context())
	in, err := storetest.NewStore(t).Open(ctx, url, store.Range{})
	storetest.Must(t, err)
	defer in.Close()
	if n, err := in.Read(make([]byte, 100)); n != 2 || err != nil {
		t.Fatalf("got %d, %v", n, err)
	}
	go cancel()
	_, err = in.Read(make([]byte, 100))
	storetest.WantErr(t, err, context.Canceled)
}

func TestADateOfTheSameSecondProvesNothing(t *testing.T) {
	modified := time.Unix(1e9, 0).UTC()
	for age, want := range map[time.Duration]error{0: store.ErrNoResume, time.Second: nil} {
		url := storetest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Date", modified.Add(age).Format(http.TimeFormat))
			http.ServeContent(storetest.DropAfter(w, 600), r, "", modified, bytes.NewReader(storetest.Noise(1000)))
		})
		_, err := storetest.Read(t.Context(), storetest.NewStore(t), url, store.Range{})
		storetest.WantErr(t, err, want)
	}
}

func TestACodingThatWouldPassForTextIsRefused(t *testing.T) {
	url := storetest.Serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "br")
		_, _ = io.WriteString(w, "1")
	})
	if _, err := storetest.NewStore(t).Stat(t.Context(), url); err == nil || !strings.Contains(err.Error(), "Content-Encoding br") {
		t.Errorf("got %v", err)
	}
}
