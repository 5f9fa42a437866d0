package cluster

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/weir-streams/weir/internal/disk"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/manifest"
	"github.com/weir-streams/weir/internal/store"
)

const (
	stateFolder = manifest.JobState
	planName    = "plan.json"
	// unfinished ends the name of a local file while it is written.
	unfinished = ".part"
)

// A folder is the output folder of one job.
type folder struct {
	*Plan
	store *store.Store
}

func (f folder) path(name string) string { return store.Join(f.Dir, name) }

func statePath(dir, name string) string { return store.Join(store.Join(dir, stateFolder), name) }

func readPlan(ctx context.Context, s *store.Store, dir string) (*Plan, error) {
	name := statePath(dir, planName)
	text, err := readAll(ctx, s, name)
	if err != nil {
		return nil, err
	}
	p, err := decodePlan(text)
	if err != nil {
		return nil, fault.Usagef("%s: %v", name, err)
	}
	return p, nil
}

func (f folder) writePlan(ctx context.Context) error {
	if store.KindOf(f.Dir) == store.Local {
		if err := os.MkdirAll(f.path(stateFolder), 0o777); err != nil {
			return err
		}
	}
	err := publish(ctx, f.store.CreateNew, statePath(f.Dir, planName), f.encode())
	if !errors.Is(err, fs.ErrExist) && !errors.Is(err, disk.ErrLocked) {
		return err
	}
	if held, err := readPlan(ctx, f.store, f.Dir); err == nil && held.id == f.id {
		return nil
	}
	return fault.Usagef("another job has just started to write to %s", f.Dir)
}

func readAll(ctx context.Context, s *store.Store, name string) ([]byte, error) {
	in, err := s.Open(ctx, name, store.Range{})
	if err != nil {
		return nil, err
	}
	defer in.Close()
	return io.ReadAll(in)
}

// publish stores text through a Store's Create or CreateNew.
func publish(ctx context.Context, create func(context.Context, string) (store.Output, error), name string, text []byte) error {
	out, err := create(ctx, name)
	if err != nil {
		return err
	}
	if _, err := out.Write(text); err != nil {
		return errors.Join(err, out.Abort())
	}
	return out.Commit()
}
