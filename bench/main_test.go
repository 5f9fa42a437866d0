package main

import (
	"bytes"
	"encoding/xml"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// runSections runs sections of the benchmark once, on so many MB of data, and returns the report.
func runSections(t *testing.T, mb int, sections ...string) string {
	t.Helper()
	var report bytes.Buffer
	l := &lab{out: &report, mb: mb, runs: 1}
	if err := l.report(t.Context(), sections); err != nil {
		t.Fatal(err)
	}
	return report.String()
}

func wantRow(t *testing.T, report, name string) {
	t.Helper()
	if !strings.Contains(report, "\n"+name+" ") {
		t.Errorf("no row for %s in\n%s", name, report)
	}
}

// TestJobs runs every workload on a little data, so its outputs are compared with the peers'.
func TestJobs(t *testing.T) {
	report := runSections(t, 1, "jobs")
	for _, w := range workloads {
		wantRow(t, report, w.name)
	}
}

// TestTables does the same for the jobs with tables.
func TestTables(t *testing.T) {
	report := runSections(t, 1, "tables", "headline")
	for _, j := range slices.Concat(tableJobs, headlineJobs) {
		wantRow(t, report, j.name)
	}
}

// TestWhole does the same for the programs over the whole input.
func TestWhole(t *testing.T) {
	report := runSections(t, 1, "whole")
	for _, j := range wholeJobs {
		wantRow(t, report, j.name)
	}
}

func TestOutputsAreCompared(t *testing.T) {
	read := func(text string) outcome {
		path := t.TempDir() + "/output"
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		o, err := readOutcome(path, false)
		if err != nil {
			t.Fatal(err)
		}
		return o
	}
	const ours = `{"b":1.0,"a":2}` + "\n"
	peers := []peer{{"jq", "jq-1.8.1"}, {"gojq", "gojq 0.12"}, {"duckdb", "duckdb v1"}}
	for theirs, want := range map[string][]string{
		ours:            {"jq", "gojq", "duckdb"},
		`{"a":2,"b":1}`: {"gojq", "duckdb"},
		`{"a":2,"b":3}`: {"duckdb"},
		ours + ours:     nil,
	} {
		var got []string
		for _, p := range peers {
			if p.agree(workload{}, read(ours), read(theirs)) == nil {
				got = append(got, p.name)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q is accepted from %v, want from %v", theirs, got, want)
		}
	}
}

func TestChart(t *testing.T) {
	entrants := []entrant{{"weir", cost{wall: time.Second, peak: 20 << 20}}, {"jq", cost{wall: time.Minute}}}
	var chart struct {
		Text []string `xml:"text"`
	}
	svg := drawChart([]race{{"filter", entrants}}, "a <machine>")
	if err := xml.Unmarshal(svg, &chart); err != nil {
		t.Fatal(err)
	}
	for _, label := range []string{"filter", "weir", "1.00 s, 20 MiB", "jq", "60.00 s", "a <machine>"} {
		if !slices.Contains(chart.Text, label) {
			t.Errorf("no label %q among %q", label, chart.Text)
		}
	}
}

// TestParsers runs each parser on a little data, so its outputs are compared with those of capture.
func TestParsers(t *testing.T) {
	report := runSections(t, 1, "parsers")
	for _, j := range parserJobs {
		wantRow(t, report, j.name)
	}
}
