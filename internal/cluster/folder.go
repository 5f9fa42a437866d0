package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/store"
)

const (
	stateFolder = catalog.JobState
	planName    = "plan.json"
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

// ownsState reports whether a path in the folder is one of this job's receipts or the like.
func (f folder) ownsState(name string) bool { return strings.HasPrefix(name, stateFolder+"/"+f.id) }

// heldPlan returns the plan that the folder holds, or nil. It refuses the folder if another job is running there.
func (f folder) heldPlan(ctx context.Context, running func(id string) (bool, error)) (*Plan, error) {
	held, err := readPlan(ctx, f.store, f.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil || held.id == f.id {
		return held, err
	}
	busy, err := running(held.id)
	if busy {
		return nil, fault.Usagef("another job, %s, is writing to %s", held.id, f.Dir)
	} else if err == nil && held.Version < planVersion {
		err = f.checkEarlierJobEnded(ctx)
	}
	return held, err
}

// checkEarlierJobEnded refuses a folder in which a job with a plan of version 1 has not come to its end.
// Such a job published each part by itself, so its files are results that must stay.
func (f folder) checkEarlierJobEnded(ctx context.Context) error {
	_, err := catalog.Open(ctx, f.store, f.Dir)
	if errors.Is(err, catalog.ErrUnfinished) {
		return fault.Usagef("%s holds a half-done job of an earlier release, which this one cannot continue; its files stay as they are. "+
			"Finish it with that release, or start over in another folder", f.Dir)
	}
	return err
}

// takeOver stores the plan in place of held, which may be nil, and of all the state of that.
func (f folder) takeOver(ctx context.Context, held *Plan) error {
	if held != nil {
		if err := f.clearState(ctx, f.Dir, func(name string) bool { return name != planName }); err != nil {
			return err
		}
		if err := f.store.Remove(ctx, statePath(f.Dir, planName)); err != nil {
			return err
		}
	}
	return f.writePlan(ctx)
}

// clearState removes the chosen files from the state folder of dir.
func (f folder) clearState(ctx context.Context, dir string, chosen func(name string) bool) error {
	files, err := f.store.List(ctx, store.Join(dir, stateFolder))
	if err != nil {
		return err
	}
	files = slices.DeleteFunc(files, func(file store.Info) bool { return !chosen(filepath.Base(file.Name)) })
	return each(ctx, len(files), func(ctx context.Context, i int) error { return f.store.Remove(ctx, files[i].Name) })
}

// makeStateFolder makes that of dir, if dir is local.
func makeStateFolder(dir string) error {
	if store.KindOf(dir) != store.Local {
		return nil
	}
	return os.MkdirAll(store.Join(dir, stateFolder), 0o777)
}

// readState reads a file of JSON from the state folder.
func (f folder) readState(ctx context.Context, name string, into any) error {
	text, err := readAll(ctx, f.store, statePath(f.Dir, name))
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, into); err != nil {
		return fault.Usagef("%s is damaged: %v", statePath(f.Dir, name), err)
	}
	return nil
}

// writeState replaces a file of JSON in the state folder.
func (f folder) writeState(ctx context.Context, name string, v any) error {
	text, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return f.store.Put(ctx, statePath(f.Dir, name), text)
}

func (f folder) writePlan(ctx context.Context) error {
	if err := makeStateFolder(f.Dir); err != nil {
		return err
	}
	if _, err := f.store.PutIf(ctx, statePath(f.Dir, planName), f.encode(), ""); !errors.Is(err, store.ErrConflict) {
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
