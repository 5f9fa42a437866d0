package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/disk"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/manifest"
	"github.com/weir-streams/weir/internal/store"
)

const (
	// stateFolder starts with an underscore because Spark and Hive pass over such names.
	stateFolder = "_job"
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

// claim makes the folder this job's, unless it holds another's results or running says that
// another is at work there. If the job is already complete, it returns the manifest.
func (f folder) claim(ctx context.Context, running func(id string) (bool, error)) (*manifest.Manifest, error) {
	listing, err := manifest.List(ctx, f.store, f.Dir)
	if err != nil {
		return nil, err
	}
	var faults []manifest.Fault
	_, committed := listing[manifest.Name]
	if committed {
		m, err := manifest.Read(ctx, f.store, f.path(manifest.Name))
		switch {
		case err != nil:
			return nil, err
		case m.Job != f.id:
			return nil, f.foreign(manifest.Name)
		}
		faults = m.Compare(listing)
		if faults == nil {
			return m, nil
		}
	}
	held, err := readPlan(ctx, f.store, f.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	ours, own := held != nil && held.id == f.id, f.ownNames()
	switch {
	case committed && held == nil:
		return nil, fault.Usagef("%s: %s, and without %s the result cannot be mended; empty the folder or name another",
			f.path(faults[0].Name), faults[0].Problem, f.path(stateFolder))
	case held != nil && !ours: // before any advice to empty the folder
		if busy, err := running(held.id); err != nil {
			return nil, err
		} else if busy {
			return nil, fault.Usagef("another job, %s, is writing to %s", held.id, f.Dir)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(listing)) {
		due := own[strings.TrimSuffix(name, unfinished)]
		if due && !ours || !due && strings.HasPrefix(name, manifest.PartPrefix) {
			return nil, f.foreign(name)
		}
	}
	switch {
	case ours && committed: // parts were taken away, to be made again
		return nil, f.store.Remove(ctx, f.path(manifest.Name))
	case ours:
		return nil, nil
	case held != nil:
		if err := f.store.Remove(ctx, statePath(f.Dir, planName)); err != nil {
			return nil, err
		}
	}
	return nil, f.writePlan(ctx)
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

func (f folder) foreign(name string) error {
	return fault.Usagef("%s is from another job (its program, flags or inputs differ); empty the folder or name another", f.path(name))
}

// ownNames returns the name of every part and rejects file that the job may write.
func (f folder) ownNames() map[string]bool {
	names := map[string]bool{}
	for piece := range f.Pieces {
		names[partName(&f.Task, piece)] = true
		if f.Task.Rejects != "" {
			names[rejectsName(&f.Task, piece)] = true
		}
	}
	return names
}

// commit writes the manifest, once every piece is done. It may be repeated.
func (f folder) commit(ctx context.Context) error {
	receipts := make([]*receipt, len(f.Pieces))
	err := each(ctx, len(receipts), func(ctx context.Context, piece int) (err error) {
		receipts[piece], err = f.published(ctx, piece)
		if err == nil && receipts[piece] == nil {
			err = fault.Usagef("%s has gone; run the job again", f.path(partName(&f.Task, piece)))
		}
		return err
	})
	if err != nil {
		return err
	}
	m := &manifest.Manifest{Version: manifest.Version, Job: f.id, Program: f.Task.Program, Lines: !f.Task.RawOutput}
	for _, r := range receipts {
		m.Parts = append(m.Parts, r.Part)
		if r.Rejects.Records > 0 {
			m.Rejects = append(m.Rejects, r.Rejects)
		}
	}
	m.Size, m.Records = manifest.Total(m.Parts)

	listing, err := f.sweep(ctx)
	if err != nil {
		return err
	}
	if faults := m.Compare(listing); faults != nil {
		return f.foreign(faults[0].Name)
	}
	return m.Write(ctx, f.store, f.Dir)
}

// sweep discards what dead workers had begun to write, and lists what remains.
func (f folder) sweep(ctx context.Context) (manifest.Listing, error) {
	own := f.ownNames()
	if store.KindOf(f.Dir) == store.S3 {
		// No reader sees an open upload, so a worker that may not list them can still commit.
		_ = f.store.AbortUploads(ctx, f.Dir, func(name string) bool {
			return own[name] || strings.HasPrefix(name, fmt.Sprintf("%s/%s-", stateFolder, f.id))
		})
	}
	listing, err := manifest.List(ctx, f.store, f.Dir)
	for name := range listing {
		if target, ok := strings.CutSuffix(name, unfinished); ok && own[target] {
			delete(listing, name)
			err = errors.Join(err, f.store.Remove(ctx, f.path(name)))
		}
	}
	return listing, err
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
