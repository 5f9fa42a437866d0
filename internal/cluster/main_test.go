package cluster

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

func idle(string) (bool, error) { return false, nil }

// planned writes the inputs to a new folder and plans a job on them.
func planned(t *testing.T, task job.Definition, partSize int64, inputs ...string) folder {
	t.Helper()
	root := t.TempDir()
	for i, text := range inputs {
		task.Inputs = append(task.Inputs, put(t, filepath.Join(root, fmt.Sprint("in", i)), text))
	}
	task.Output = filepath.Join(root, "out")
	return plan(t, task, partSize)
}

func plan(t *testing.T, d job.Definition, partSize int64) folder {
	t.Helper()
	s := new(store.Store)
	t.Cleanup(s.Close)
	p, err := NewPlan(t.Context(), s, d, partSize, nil)
	must(t, err)
	return folder{p, s}
}

func put(t *testing.T, name, text string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(name), 0o777))
	must(t, os.WriteFile(name, []byte(text), 0o666))
	return name
}

func claimed(t *testing.T, task job.Definition, partSize int64, inputs ...string) folder {
	t.Helper()
	f := planned(t, task, partSize, inputs...)
	_, err := f.claim(t.Context(), idle)
	must(t, err)
	return f
}

func (f folder) assign(t *testing.T, piece int) assignment {
	t.Helper()
	compiled, err := f.compile()
	must(t, err)
	a := assignment{folder: f, piece: piece, job: compiled, setup: job.Setup{Store: f.store, Warn: func(string) {}}}
	must(t, a.load(t.Context()))
	return a
}

func (f folder) try(t *testing.T, piece int) error {
	_, err := f.assign(t, piece).stagePiece(t.Context())
	return err
}

// finish does what workers would, and returns the records of the dataset once it has verified.
func (f folder) finish(t *testing.T, identities ...age.Identity) string {
	t.Helper()
	must(t, f.prepare(t, Gates{})())
	return records(t, f.Dir, identities...)
}

func zipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return b.String()
}
