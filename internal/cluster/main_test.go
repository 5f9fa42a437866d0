package cluster

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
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

// A trial is a job whose steps a test takes by itself.
type trial struct {
	*Plan
	store *store.Store
}

func (f trial) unassigned(t *testing.T) assignment {
	t.Helper()
	a, err := newAssignment(f.Plan, job.Setup{Store: f.store, Warn: func(string) {}})
	must(t, err)
	return a
}

func (f trial) claim(t *testing.T, running func(string) (bool, error)) (complete bool, _ error) {
	return f.unassigned(t).claim(t.Context(), running)
}

func (f trial) assign(t *testing.T, piece int) assignment {
	t.Helper()
	a := f.unassigned(t)
	must(t, a.take(t.Context(), piece, Limits{}))
	return a
}

// planned writes the inputs to a new folder and plans a job on them.
func planned(t *testing.T, task job.Definition, partSize int64, inputs ...string) trial {
	t.Helper()
	root := t.TempDir()
	for i, text := range inputs {
		task.Inputs = append(task.Inputs, put(t, filepath.Join(root, fmt.Sprint("in", i)), text))
	}
	task.Output = filepath.Join(root, "out")
	return plan(t, task, partSize)
}

func plan(t *testing.T, d job.Definition, partSize int64) trial {
	t.Helper()
	s := new(store.Store)
	t.Cleanup(s.Close)
	p, err := NewPlan(t.Context(), s, d, partSize, nil)
	must(t, err)
	return trial{p, s}
}

func put(t *testing.T, name, text string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(name), 0o777))
	must(t, os.WriteFile(name, []byte(text), 0o666))
	return name
}

func claimed(t *testing.T, task job.Definition, partSize int64, inputs ...string) trial {
	t.Helper()
	f := planned(t, task, partSize, inputs...)
	_, err := f.claim(t, idle)
	must(t, err)
	return f
}

func (f trial) try(t *testing.T, piece int) error {
	_, err := f.assign(t, piece).stagePiece(t.Context())
	return err
}

// finish does what workers would, and returns the records of the dataset once it has verified.
func (f trial) finish(t *testing.T, identities ...age.Identity) string {
	t.Helper()
	must(t, f.prepare(t, Limits{})())
	return records(t, f.Dir, identities...)
}

func zipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return b.String()
}

// toTheEnd is the phase at which trial.work never stops.
const toTheEnd = "no phase"

// work does what the workflow and its workers would, until the job is complete, fails, or has done the
// pieces of the phase stop. Each step has so many attempts, those of a piece at once, and the last piece
// comes first.
func (f trial) work(t *testing.T, attempts int, stop string, limits Limits) (s Status, err error) {
	t.Helper()
	if complete, err := f.claim(t, idle); complete || err != nil {
		return s, cmp.Or(err, errors.New("the job is complete already"))
	}
	a := f.unassigned(t)
	must(t, a.take(t.Context(), 0, limits))
	for next := a.sequel(a.firstPhase()); next.Phase != ""; {
		s.Phase, s.Pieces, s.Done = next.Phase, next.Pieces, next.Done
		for a.piece = s.Pieces - 1; a.piece >= 0; a.piece-- {
			var rivals sync.WaitGroup
			for range attempts - 1 {
				rivals.Go(func() { _, _ = phases[s.Phase].piece(a, t.Context()) }) // one may find the other's lock
			}
			rivals.Wait()
			done, err := phases[s.Phase].piece(a, t.Context())
			if err != nil {
				return s, err
			}
			s.Done.add(done)
		}
		if s.Phase == stop {
			break
		}
		a.piece = 0
		for range attempts {
			next, err = phases[s.Phase].end(a, t.Context())
			if err != nil {
				return s, err
			}
			s.Report = cmp.Or(s.Report, next.Report)
		}
	}
	return s, nil
}

// prepare does all of a job with one pass but its last step, which it returns.
func (f trial) prepare(t *testing.T, limits Limits) (commit func() error) {
	t.Helper()
	_, err := f.work(t, 3, phaseStage, Limits{})
	must(t, err)
	end := f.unassigned(t)
	must(t, end.take(t.Context(), 0, limits))
	return func() error {
		_, err := end.commit(t.Context())
		return err
	}
}
