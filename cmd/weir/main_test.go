package main

import (
	"bytes"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/weir-streams/weir/internal/cli"
)

// The tests here need what the root module does without: S3, and Prometheus's parser.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// execute runs the command in this process.
func execute(t *testing.T, stdin string, args ...string) (stdout, stderr string, status int) {
	var out, messages bytes.Buffer
	status = cli.Weir().Execute(t.Context(), &cli.Env{Stdin: strings.NewReader(stdin), Stdout: &out, Stderr: &messages}, args)
	return out.String(), messages.String(), status
}

// weir returns the standard output of a command that must succeed.
func weir(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	stdout, stderr, status := execute(t, stdin, args...)
	if status != 0 {
		t.Fatalf("weir %q: exit status %d\n%s", args, status, stderr)
	}
	return stdout
}
