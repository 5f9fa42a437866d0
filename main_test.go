package weir_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/weir-streams/weir"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// file returns the path of a new file.
func file(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// printed runs a job that must succeed, and returns what it wrote to Stdout.
func printed(t *testing.T, job weir.Job) string {
	t.Helper()
	var out strings.Builder
	job.Stdout = &out
	if _, err := weir.Run(t.Context(), job); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// failure runs a job that must fail with an Error.
func failure(t *testing.T, job weir.Job) *weir.Error {
	t.Helper()
	_, err := weir.Run(t.Context(), job)
	e, ok := errors.AsType[*weir.Error](err)
	if !ok {
		t.Fatalf("got %v, want an Error", err)
	}
	return e
}
