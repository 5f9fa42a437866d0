package serve

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/weir-streams/weir/internal/progress"
)

// RunMetrics answers GET /metrics on l with those of one run, until stop is called, which waits for it.
func RunMetrics(l net.Listener, m *progress.Monitor) (stop func()) {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", metricsType)
		_, _ = w.Write([]byte(runPage(m))) // a scraper that has left needs no answer
	})
	const patience = 10 * time.Second
	server := &http.Server{Handler: routes, ReadTimeout: patience, WriteTimeout: patience, IdleTimeout: 2 * time.Minute}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(l) }) // the run does not depend on it
	return func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		if errors.Is(server.Shutdown(ctx), context.DeadlineExceeded) {
			_ = server.Close() // fails only for the listener, which is closed already
		}
		serving.Wait()
	}
}

func runPage(m *progress.Monitor) string {
	p, s := newPage(), m.Snapshot()
	p.counter("weir_records_total", "Records read.", s.Records)
	p.counter("weir_rejects_total", "Bad records that were set aside.", s.Rejects)
	p.counter("weir_input_bytes_total", "Bytes of input worked through, as stored.", s.Bytes)
	p.counter("weir_output_bytes_total", "Bytes of results, after compression.", s.Written)
	p.counter("weir_commits_total", "Commits of the outputs.", m.Commits.Load())
	p.counter("weir_output_failures_total", "Times that the outputs failed, and were tried again.", m.OutputFailures.Load())
	p.gauge("weir_unread_bytes", "Bytes of the input files that are not read yet.", m.Unread())
	p.gauge("weir_last_commit_timestamp_seconds", "When the last commit ended; 0 before the first.", m.LastCommit.Load())
	return p.String()
}
