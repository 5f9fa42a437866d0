package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/store/storetest"
	"github.com/weir-streams/weir/internal/testenv"
)

var everyStep = flag.Bool("every-step", false, "fail each request of a dataset's run in all ways, not in one")

// The ways in which a request fails.
const (
	failsOnce  = iota
	staysDown  // every later one fails too, as if the process had died
	losesReply // the same, but it has taken effect
	ways
)

// A faultyLink stands between weir and a server, and fails a request when it is told to.
type faultyLink struct {
	server http.Handler

	mu       sync.Mutex
	requests int
	failAt   int // from 1; 0 is none
	way      int
}

// newFaultyLink points weir at the link, and keeps it from trying a request again.
func newFaultyLink(t *testing.T, server *testenv.S3Server) *faultyLink {
	target, err := url.Parse(server.Endpoint)
	storetest.Must(t, err)
	transport := &http.Transport{}
	t.Cleanup(transport.CloseIdleConnections)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, proxy.ErrorLog = transport, log.New(io.Discard, "", 0)
	l := &faultyLink{server: proxy}
	testenv.UseS3(t, storetest.Serve(t, l.serve))
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	return l
}

func (l *faultyLink) serve(w http.ResponseWriter, r *http.Request) {
	l.mu.Lock()
	l.requests++
	n, failAt, way := l.requests, l.failAt, l.way
	l.mu.Unlock()
	if failAt == 0 || n < failAt || n > failAt && way == failsOnce {
		l.server.ServeHTTP(w, r)
		return
	}
	if n == failAt && way == losesReply {
		l.server.ServeHTTP(httptest.NewRecorder(), r)
	}
	http.Error(w, "", http.StatusInternalServerError)
}

// during fails request n of do, and reports whether there were as many.
func (l *faultyLink) during(n, way int, do func()) (failed bool) {
	l.mu.Lock()
	l.requests, l.failAt, l.way = 0, n, way
	l.mu.Unlock()
	do()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.failAt = 0
	return l.requests >= n
}

// eachFailure calls try with each request, until it reports that there is no such request.
func eachFailure(t *testing.T, try func(n, way int) (failed bool)) {
	for n := 1; ; n++ {
		for way := range ways {
			if (*everyStep || way == n%ways) && !try(n, way) {
				t.Logf("%d requests", n-1)
				return
			}
		}
	}
}

// held returns the field n of a dataset's records after verifying it, or "" if there is no dataset.
func held(t *testing.T, lake string) string {
	t.Helper()
	_, stderr, status := execute(t, "", "verify", lake)
	if strings.Contains(stderr, "no manifest") || strings.Contains(stderr, "has not finished") {
		return ""
	} else if status != 0 {
		t.Fatalf("%s: %s", lake, stderr)
	}
	return weir(t, "", "-j", ".n", lake)
}

// wantTidy fails if anything is left of a run but what the manifest accounts for.
func wantTidy(t *testing.T, server *testenv.S3Server, lake string) {
	t.Helper()
	var names []string
	for info, err := range storetest.NewStore(t).Scan(t.Context(), lake, store.ScanOptions{Deep: true}) {
		storetest.Must(t, err)
		// A run that is cut off while it tests the store leaves a hidden object, which harms no one.
		if !strings.HasSuffix(info.Name, "/") && !strings.Contains(info.Name, "_weir-probe-") {
			names = append(names, info.Name)
		}
	}
	listed := weir(t, "", "1 + .files + (.lists | length) + ([.taken | values] | length)", lake+"_manifest.json")
	if uploads := server.OpenUploads(t); uploads > 0 || listed != fmt.Sprintln(len(names)) {
		t.Fatalf("%d uploads are open, and of these only %s belong: %q", uploads, listed, names)
	}
}

func testEachRequestFails(t *testing.T, server *testenv.S3Server) {
	link := newFaultyLink(t, server)
	for _, c := range []struct{ name, flag, old, want string }{
		{"new", "--quiet", "", "cd"}, {"append", "--append", "ab", "abcd"}, {"replace", "--replace", "ab", "acd"},
	} {
		eachFailure(t, func(n, way int) bool {
			lake := server.URL(fmt.Sprintf("%s-%d-%d/", c.name, n, way))
			write := func(flag string) []string { return []string{".", "--partition-by", "{d}", "-o", lake, flag} }
			if c.old != "" {
				weir(t, `{"d":1,"n":"a"} {"d":2,"n":"b"}`, write("--quiet")...)
			}
			var status int
			failed := link.during(n, way, func() { _, _, status = execute(t, `{"d":2,"n":"c"} {"d":3,"n":"d"}`, write(c.flag)...) })
			got := held(t, lake)
			if got != c.want && (got != c.old || status == 0) {
				t.Fatalf("%s holds %q after status %d", lake, got, status)
			}

			// The next run completes the commit or clears it, and never takes back what was seen.
			weir(t, `{"d":9,"n":"z"}`, write("--append")...)
			if now := held(t, lake); now != got+"z" && now != c.want+"z" {
				t.Fatalf("%s held %q, and then %q", lake, got, now)
			}
			wantTidy(t, server, lake)
			return failed
		})
	}
}

func testAppendResumes(t *testing.T, server *testenv.S3Server) {
	link, in := newFaultyLink(t, server), filepath.Join(t.TempDir(), "in")
	storetest.Must(t, os.WriteFile(in, []byte(weir(t, "", "-n", "range(1; 7) | {n: .}")), 0o600))
	resumed := 0
	eachFailure(t, func(n, way int) bool {
		lake := server.URL(fmt.Sprintf("resume-%d-%d/", n, way))
		weir(t, `{"n":0}`, ".", "-o", lake)
		compiled, err := job.Compile(job.Definition{Program: ".", Inputs: []string{in}, Output: lake, Append: true, Resume: true, FileSize: 24}, job.Access{})
		storetest.Must(t, err)
		failed := link.during(n, way, func() {
			_, err = compiled.Run(t.Context(), job.Setup{BlockSize: 8, CheckpointEvery: time.Nanosecond})
		})
		if got := held(t, lake); got != "0123456" && (got != "0" || err == nil) {
			t.Fatalf("%s holds %q after %v", lake, got, err)
		}
		result, err := compiled.Run(t.Context(), job.Setup{})
		if got := held(t, lake); got != "0123456" || err != nil {
			t.Fatalf("%s holds %q after the next run: %v", lake, got, err)
		}
		if result.ResumedAt > 0 {
			resumed++
		}
		wantTidy(t, server, lake)
		return failed
	})
	if resumed == 0 {
		t.Error("no run continued from a checkpoint")
	}
}

// Keys hold the escapes of partition values as they are, which a request must escape once more.
func testOddPartitions(t *testing.T, server *testenv.S3Server) {
	const records = `{"k":"%41"}` + "\n" + `{"k":"../é"}` + "\n" + `{"k":"a b+c&d?"}` + "\n"
	lake := server.URL("odd/")
	weir(t, records, ".", "--partition-by", "{k}", "-o", lake)
	weir(t, "", ".", lake, "--partition-by", "{k}", "-o", lake, "--replace", "--to", "parquet")
	if got := weir(t, "", ".", lake); got != records {
		t.Errorf("read back %q", got)
	}
	wantTidy(t, server, lake)
}
