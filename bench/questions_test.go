package main

import (
	"bytes"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/weir-streams/weir/internal/cli"
)

func needDuckDB(t testing.TB) {
	t.Helper()
	if !installed("duckdb") {
		t.Skip("duckdb is not installed")
	}
}

// TestQuestions asks them all of a little data, so the answers are compared with DuckDB's.
func TestQuestions(t *testing.T) {
	needDuckDB(t)
	var report bytes.Buffer
	l := &lab{out: &report, mb: 3, runs: 1}
	if err := l.report(t.Context(), []string{"questions"}); err != nil {
		t.Fatal(err)
	}
	for _, q := range questions {
		if !strings.Contains(report.String(), "\n"+q.name+" ") {
			t.Errorf("no row for %s in\n%s", q.name, &report)
		}
	}
}

// BenchmarkQuestions runs the command in this process, so that -cpuprofile can follow it.
func BenchmarkQuestions(b *testing.B) {
	needDuckDB(b)
	l := &lab{dir: b.TempDir(), mb: 200}
	if err := l.makeAsked(b.Context()); err != nil {
		b.Fatal(err)
	}
	b.Chdir(l.dir)
	for _, q := range questions {
		b.Run(q.name, func(b *testing.B) {
			for b.Loop() {
				env := &cli.Env{Stdout: io.Discard, Stderr: os.Stderr}
				if status := cli.Weir().Execute(b.Context(), env, q.job().weir); status != 0 {
					b.Fatalf("status %d", status)
				}
			}
		})
	}
}
