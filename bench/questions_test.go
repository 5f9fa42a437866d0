package main

import (
	"io"
	"os"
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
	report := runSections(t, 3, "questions")
	for _, q := range questions {
		wantRow(t, report, q.name)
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
