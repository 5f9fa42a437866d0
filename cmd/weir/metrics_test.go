package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/weir-streams/weir/internal/cli"
)

// serving runs weir serve for the length of the test, and returns its URL and the lines of its log.
func serving(t *testing.T, program string) (string, *bufio.Scanner) {
	ctx, stop := context.WithCancel(t.Context())
	logReader, logWriter := io.Pipe()
	go func() {
		env := &cli.Env{Stdout: io.Discard, Stderr: logWriter}
		cli.Weir().Execute(ctx, env, []string{"serve", program, "--listen", "127.0.0.1:0"})
		_ = logWriter.Close()
	}()
	t.Cleanup(func() {
		stop()
		_, _ = io.Copy(io.Discard, logReader)
	})
	log := bufio.NewScanner(logReader)
	log.Scan()
	url := regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(log.Text())
	if url == "" {
		t.Fatalf("weir said %q", log.Text())
	}
	return url, log
}

func TestPrometheusReadsTheMetrics(t *testing.T) {
	url, log := serving(t, ".")
	defer http.DefaultClient.CloseIdleConnections()
	for _, path := range []string{"/river", "/river", "/checkpoint", "/%22%0A"} {
		answered := make(chan error)
		go func() {
			resp, err := http.Post(url+path, "application/x-ndjson", strings.NewReader("1 2 3\n"))
			if err == nil {
				_, err = io.Copy(io.Discard, resp.Body)
				_ = resp.Body.Close()
			}
			answered <- err
		}()
		log.Scan() // a request is counted before it is logged
		if err := <-answered; err != nil {
			t.Fatal(err)
		}
	}
	resp, err := http.Get(url + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close() //nolint:errcheck // only read
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(resp.Body)
	if err != nil {
		t.Fatal(err)
	}
	const river = 2 // The routes are in the order of their names.
	histogram := families["weir_request_duration_seconds"].GetMetric()[river].GetHistogram()
	if buckets := histogram.GetBucket(); histogram.GetSampleCount() != 2 || buckets[len(buckets)-2].GetCumulativeCount() != 2 {
		t.Errorf("the river's durations are %v", histogram)
	}
}
