package serve

import (
	"fmt"
	"maps"
	"net/http"
	"runtime"
	rtmetrics "runtime/metrics"
	"slices"
	"strings"
	"sync"
	"time"
)

// metricsType is Prometheus's text format. It is written here because the client library's
// initialisation would slow every start of weir. No label holds a client's text, so none needs escaping.
const metricsType = "text/plain; version=0.0.4; charset=utf-8"

// bounds are the upper ends of the duration histogram's buckets, in seconds.
var bounds = [...]float64{0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 300, 1800}

// metrics count the requests that have ended.
type metrics struct {
	mu       sync.Mutex
	requests map[string]int64 // by their labels, as printed
	jobs     map[string]*jobTotals
}

// jobTotals belong to one of the routes that run jobs.
type jobTotals struct {
	count, cut, records, in, out int64
	seconds                      float64
	within                       [len(bounds)]int64
}

func newMetrics() *metrics {
	return &metrics{requests: map[string]int64{}, jobs: map[string]*jobTotals{"river": {}, "checkpoint": {}, "append": {}}}
}

func (m *metrics) observe(x *exchange, elapsed time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests[fmt.Sprintf(`route="%s",code="%d"`, x.route, x.status)]++
	t := m.jobs[x.route]
	if t == nil || x.r.Method != http.MethodPost {
		return
	}
	t.count++
	t.seconds += elapsed.Seconds()
	t.records += x.result.Records
	t.in += x.result.Bytes
	t.out += x.result.Output.Size
	if x.cut {
		t.cut++
	}
	for i, bound := range bounds {
		if elapsed.Seconds() <= bound {
			t.within[i]++
		}
	}
}

// A page is the text of some metrics.
type page struct{ strings.Builder }

// newPage returns a page that has the metrics of the process.
func newPage() *page {
	memory := []rtmetrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	rtmetrics.Read(memory)
	p := new(page)
	p.gauge("go_goroutines", "Goroutines that exist.", int64(runtime.NumGoroutine()))
	p.gauge("weir_memory_bytes", "Memory that the process holds.", int64(memory[0].Value.Uint64()-memory[1].Value.Uint64()))
	return p
}

func (p *page) family(name, kind, help string) {
	fmt.Fprintf(p, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
}

func (p *page) gauge(name, help string, v int64) {
	p.family(name, "gauge", help)
	fmt.Fprintln(p, name, v)
}

func (p *page) counter(name, help string, v int64) {
	p.family(name, "counter", help)
	fmt.Fprintln(p, name, v)
}

func (m *metrics) text(running int64, limit int) string {
	p := newPage()
	p.gauge("weir_requests_running", "Rivers and checkpoints under way.", running)
	p.gauge("weir_requests_limit", "How many may be under way.", int64(limit))

	m.mu.Lock()
	defer m.mu.Unlock()
	p.family("weir_requests_total", "counter", "Requests that have ended; a cut response counts under the status of its cause.")
	for _, labels := range slices.Sorted(maps.Keys(m.requests)) {
		fmt.Fprintf(p, "weir_requests_total{%s} %d\n", labels, m.requests[labels])
	}
	routes := slices.Sorted(maps.Keys(m.jobs))
	counter := func(name, help string, of func(*jobTotals) int64) {
		p.family(name, "counter", help)
		for _, route := range routes {
			fmt.Fprintf(p, "%s{route=%q} %d\n", name, route, of(m.jobs[route]))
		}
	}
	counter("weir_responses_cut_total", "Responses that began and were not finished.", func(t *jobTotals) int64 { return t.cut })
	counter("weir_records_total", "Records read.", func(t *jobTotals) int64 { return t.records })
	counter("weir_input_bytes_total", "Bytes of uploads worked through, as sent.", func(t *jobTotals) int64 { return t.in })
	counter("weir_output_bytes_total", "Bytes of results, after compression.", func(t *jobTotals) int64 { return t.out })

	const name = "weir_request_duration_seconds"
	p.family(name, "histogram", "Time from a request's headers to the end of its response.")
	for _, route := range routes {
		t := m.jobs[route]
		for i, bound := range bounds {
			fmt.Fprintf(p, "%s_bucket{route=%q,le=\"%g\"} %d\n", name, route, bound, t.within[i])
		}
		fmt.Fprintf(p, "%s_bucket{route=%q,le=\"+Inf\"} %d\n", name, route, t.count)
		fmt.Fprintf(p, "%s_sum{route=%q} %g\n%[1]s_count{route=%[2]q} %[4]d\n", name, route, t.seconds, t.count)
	}
	return p.String()
}
