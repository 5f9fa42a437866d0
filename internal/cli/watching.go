package cli

import (
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/serve"
)

// serveMetrics serves those of a run at the address of --metrics, if there is one, until stop is called.
func serveMetrics(address string, monitor *progress.Monitor) (stop func(), _ error) {
	if address == "" {
		return func() {}, nil
	} else if !strings.Contains(address, ":") {
		address = net.JoinHostPort("127.0.0.1", address)
	}
	l, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--metrics: %w", err)
	}
	return serve.RunMetrics(l, monitor), nil
}

// runningStats writes --stats while a run goes on: at each commit, and for a follower also between commits
// when its lag has changed, since an output that has stalled makes none.
type runningStats struct {
	file    *statsFile
	monitor *progress.Monitor
	totals  func() totals

	mu      sync.Mutex
	last    job.Result
	written time.Time
}

func (r *runningStats) committed(result job.Result) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.last, r.written = result, time.Now()
	return r.file.write(result, r.totals(), statusRunning)
}

// watch looks at the lag about once a second, and less often if that takes long, until stop is called.
func (r *runningStats) watch() (stop func()) {
	if !r.file.follows || r.file.create == nil {
		return func() {}
	}
	r.written = time.Now()
	stopped := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() {
		for pause := time.Second; ; {
			select {
			case <-stopped:
				return
			case began := <-time.After(pause):
				r.refresh()
				pause = max(time.Second, 20*time.Since(began))
			}
		}
	})
	return func() {
		close(stopped)
		watching.Wait()
	}
}

func (r *runningStats) refresh() {
	unread := r.monitor.Unread()
	r.mu.Lock()
	defer r.mu.Unlock()
	if unread == r.last.Unread {
		return
	}
	now := time.Now()
	r.last.Unread, r.last.Elapsed, r.written = unread, r.last.Elapsed+now.Sub(r.written), now
	_ = r.file.write(r.last, r.totals(), statusRunning) // the next commit, or the end of the run, reports a failure
}
