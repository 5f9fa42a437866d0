package s3

import (
	"crypto/md5"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/store/storetest"
)

// A smallStore holds objects that are written in one request. Its refusal decides what a condition means.
type smallStore struct {
	refusal  func(request http.Header, now version) int // a status, or 0; now is zero if there is no object
	numbered bool                                       // it tells generations

	mu       sync.Mutex
	writes   int
	data     map[string][]byte
	versions map[string]version
}

func (s *smallStore) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.data == nil {
		s.data, s.versions = map[string][]byte{}, map[string]version{}
	}
	key := r.URL.Path
	switch r.Method {
	case http.MethodDelete:
		delete(s.data, key)
		delete(s.versions, key)
		return
	case http.MethodPut:
		if status := s.refusal(r.Header, s.versions[key]); status != 0 {
			refuse(w, status, "Unmet")
			return
		}
		s.writes++
		s.data[key], _ = io.ReadAll(r.Body)
		s.versions[key] = version{fmt.Sprintf("%x", md5.Sum(s.data[key])), fmt.Sprint(100 + s.writes)}
	}
	now, exists := s.versions[key]
	if !exists {
		refuse(w, http.StatusNotFound, "NoSuchKey")
		return
	}
	w.Header().Set("ETag", `"`+now.etag+`"`)
	if s.numbered {
		w.Header().Set(generationHeader, now.generation)
	}
	if r.Method == http.MethodGet {
		_, _ = w.Write(s.data[key])
	}
}

func unmetIf(unmet bool) int {
	if unmet {
		return http.StatusPreconditionFailed
	}
	return 0
}

func byETag(quote string) func(http.Header, version) int {
	return func(h http.Header, now version) int {
		match := h.Get("If-Match")
		return unmetIf(h.Get("If-None-Match") != "" && now.etag != "" || match != "" && match != quote+now.etag+quote)
	}
}

func TestEachDialectKeepsTheContract(t *testing.T) {
	raced := false
	for name, s := range map[string]*smallStore{
		"quoted": {refusal: byETag(`"`)},
		"bare":   {refusal: byETag("")},
		"generations": {numbered: true, refusal: func(h http.Header, now version) int {
			wanted := h.Get(generationCondition)
			return unmetIf(wanted != "" && strings.TrimPrefix(wanted, "0") != now.generation)
		}},
		"a race that nobody wins": {refusal: func(h http.Header, now version) int {
			if h.Get("If-None-Match") != "" && now.etag == "" && !raced {
				raced = true
				return http.StatusConflict
			}
			return byETag(`"`)(h, now)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			storetest.CheckPutIf(t, fake(t, s.serve), "s3://b/lake/small")
			for key := range s.data {
				if strings.Contains(key, "probe") {
					t.Errorf("%s is left", key)
				}
			}
		})
	}
}

func TestAStoreWithoutConditionsIsRefusedBeforeItHoldsAnything(t *testing.T) {
	for name, refusal := range map[string]func(http.Header, version) int{
		"ignores both":     func(http.Header, version) int { return 0 },
		"ignores If-Match": func(h http.Header, now version) int { return unmetIf(h.Get("If-None-Match") != "" && now.etag != "") },
		"meets no If-Match": func(h http.Header, now version) int {
			return unmetIf(h.Get("If-None-Match") != "" && now.etag != "" || h.Get("If-Match") != "")
		},
		"has none": func(h http.Header, _ version) int {
			if h.Get("If-None-Match")+h.Get("If-Match") != "" {
				return http.StatusNotImplemented
			}
			return 0
		},
	} {
		t.Run(name, func(t *testing.T) {
			server := &smallStore{refusal: refusal}
			s := fake(t, server.serve)
			_, putErr := s.PutIf(t.Context(), "s3://b/lake/small", nil, "")
			_, createErr := s.CreateNew(t.Context(), "s3://b/lake/large")
			if !errors.As(putErr, new(*fault.UsageError)) || !errors.As(createErr, new(*fault.UsageError)) || len(server.data) > 0 {
				t.Errorf("got %v and %v, with %d objects left", putErr, createErr, len(server.data))
			}
		})
	}
}

func TestACompletionThatLosesARace(t *testing.T) {
	const ticket = `{"id":"u","token":"t","etags":["e"],"only_new":true}`
	for name, c := range map[string]struct {
		taken, spoilt bool
		want          error
	}{
		"is made again":                   {},
		"leaves the winner's object":      {taken: true, want: fs.ErrExist},
		"is given up if it never can end": {spoilt: true, want: fs.ErrNotExist},
	} {
		t.Run(name, func(t *testing.T) {
			var completed, aborted bool
			s := fake(t, func(w http.ResponseWriter, r *http.Request) {
				switch {
				case r.Method == http.MethodDelete:
					aborted = true
				case r.Method == http.MethodHead && c.taken:
					w.Header().Set("ETag", `"other"`)
				case r.Method != http.MethodPost:
					refuse(w, http.StatusNotFound, "NoSuchKey")
				case c.spoilt || r.Header.Get("If-None-Match") != "":
					refuse(w, http.StatusConflict, "ConditionalRequestConflict")
				default:
					completed = true
					_, _ = io.WriteString(w, "<CompleteMultipartUploadResult/>")
				}
			})
			err := s.Publish(t.Context(), "s3://b/k", ticket)
			if !errors.Is(err, c.want) || completed != (c.want == nil) || aborted != c.spoilt {
				t.Errorf("got %v; completed %t, aborted %t", err, completed, aborted)
			}
		})
	}
}
