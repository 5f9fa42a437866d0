package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/store"
)

const planName = "plan.json"

// A folder is where jobs keep their state in one dataset: its subfolder catalog.JobState.
type folder struct {
	store *store.Store
	dir   string // of the dataset
}

// root returns the name of the subfolder.
func (f folder) root() string { return store.Join(f.dir, catalog.JobState) }

func (f folder) path(name string) string { return store.Join(f.root(), name) }

// create makes the folder, if it is local.
func (f folder) create() error {
	if store.KindOf(f.dir) != store.Local {
		return nil
	}
	return os.MkdirAll(f.root(), 0o777)
}

// readText has no limit of size, since a plan grows with its inputs.
func (f folder) readText(ctx context.Context, name string) ([]byte, error) {
	in, err := f.store.Open(ctx, f.path(name), store.Range{})
	if err != nil {
		return nil, err
	}
	defer in.Close()
	return io.ReadAll(in)
}

func (f folder) readPlan(ctx context.Context) (*Plan, error) {
	text, err := f.readText(ctx, planName)
	if err != nil {
		return nil, err
	}
	p, err := decodePlan(text)
	if err != nil {
		return nil, fault.Usagef("%s: %v", f.path(planName), err)
	}
	return p, nil
}

// read reads a file of JSON.
func (f folder) read(ctx context.Context, name string, into any) error {
	text, err := f.readText(ctx, name)
	if err == nil && json.Unmarshal(text, into) != nil {
		return f.damaged(name)
	}
	return err
}

// damaged returns the error for a file that is not JSON, or does not fit the plan.
func (f folder) damaged(name string) error {
	return fault.Usagef("%s is damaged; remove its folder, and run the command again", f.path(name))
}

// write replaces a file with the JSON of v.
func (f folder) write(ctx context.Context, name string, v any) error {
	text, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return f.store.Put(ctx, f.path(name), text)
}

// offer stores text unless the file is there, and reports whether the file then holds that text. After
// an error it may do so too.
func (f folder) offer(ctx context.Context, name string, text []byte) (taken bool, _ error) {
	if _, err := f.store.PutIf(ctx, f.path(name), text, ""); !errors.Is(err, store.ErrConflict) {
		return err == nil, err
	}
	held, err := f.readText(ctx, name)
	return err == nil && slices.Equal(held, text), err
}

func (f folder) remove(ctx context.Context, name string) error {
	return f.store.Remove(ctx, f.path(name))
}

// clear removes the chosen files.
func (f folder) clear(ctx context.Context, chosen func(name string) bool) error {
	files, err := f.store.List(ctx, f.root())
	if err != nil {
		return err
	}
	files = slices.DeleteFunc(files, func(file store.Info) bool { return !chosen(filepath.Base(file.Name)) })
	return catalog.Each(ctx, files, func(file store.Info) error { return f.store.Remove(ctx, file.Name) })
}
