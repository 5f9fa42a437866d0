package job_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/weir-streams/weir/internal/store/storetest"
	"github.com/weir-streams/weir/internal/testenv"
	_ "github.com/weir-streams/weir/s3"
)

// TestATableOnS3OutlastsAFailureAtEachStep makes two steps of each request that changes the bucket. At the
// first the request is lost, and at the second its answer.
func TestATableOnS3OutlastsAFailureAtEachStep(t *testing.T) {
	server, transport := testenv.S3(t), new(http.Transport)
	t.Cleanup(transport.CloseIdleConnections)
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(server.Endpoint)))
	proxy.Transport = transport
	var present atomic.Pointer[trial]
	testenv.UseS3(t, storetest.Serve(t, func(w http.ResponseWriter, request *http.Request) {
		fails := func() bool {
			return request.Method != http.MethodGet && request.Method != http.MethodHead && present.Load().step() != nil
		}
		answer := httptest.NewRecorder()
		lost := fails()
		if !lost {
			proxy.ServeHTTP(answer, request)
		}
		if lost || fails() {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w) // the client may have gone
	}))
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	tables := 0
	for name, follow := range map[string]bool{"one commit": false, "in periods": true} {
		t.Run(name, func(t *testing.T) {
			failEachStep(t, func() *trial {
				tables++
				kind := destinations["Delta table"]
				kind.Output, kind.PartitionBy = server.URL(fmt.Sprintf("%d/", tables)), ""
				present.Store(newTrial(t, kind, follow))
				return present.Load()
			})
		})
	}
}
