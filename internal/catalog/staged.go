package catalog

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/store"
)

// StagedPrefix starts the name of a local file that waits for a commit.
const StagedPrefix = "stage-"

// inParallel is how many files are synced, published or finished at once.
const inParallel = 16

// A Staged file is whole and durable, but not yet visible. Its fields are a stored format.
type Staged struct {
	File
	// Ticket is a local file's present path in the lake, or stands for an upload that is yet to be completed.
	Ticket string `json:"ticket"`
}

// errLost means that a commit cannot be completed, because something that it counts on is gone.
var errLost = errors.New("some of its files have been deleted")

// Publish durably gives staged files their names in dir. It may be repeated.
func Publish(ctx context.Context, s *store.Store, dir string, files []Staged) error {
	folders := foldersOf(namesOf(files))
	if isLocal(dir) {
		for _, folder := range folders {
			if err := os.Mkdir(store.Join(dir, folder), 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
				return err
			}
		}
	}
	err := Each(ctx, files, func(file Staged) error {
		switch err := file.publish(ctx, s, dir); {
		case errors.Is(err, fs.ErrNotExist):
			return errLost
		case errors.Is(err, fs.ErrExist):
			return markedError{inTheWay(store.Join(dir, file.Name)), errLost}
		default:
			return err
		}
	})
	if err != nil {
		return err
	}
	return syncFolders(ctx, s, dir, folders)
}

// publish succeeds if the file has its name now, or had it already.
func (file Staged) publish(ctx context.Context, s *store.Store, dir string) error {
	name := store.Join(dir, file.Name)
	if !isLocal(dir) {
		return s.Publish(ctx, name, file.Ticket)
	}
	published, err := os.Lstat(name)
	switch waiting := store.Join(dir, file.Ticket); {
	case exists(waiting) && err == nil:
		return fs.ErrExist
	case exists(waiting):
		return s.Disk().Rename(waiting, name)
	case err == nil && published.Size() != file.Size:
		return fs.ErrExist
	}
	return err
}

// Discard removes files that have been staged for the lake in dir, and will not be committed.
func Discard(ctx context.Context, s *store.Store, dir string, files []Staged) error {
	return Each(ctx, files, func(file Staged) error {
		if isLocal(dir) {
			return ignoreMissing(s.Disk().Remove(store.Join(dir, file.Ticket)))
		}
		return s.Discard(ctx, store.Join(dir, file.Name), file.Ticket)
	})
}

// Lost reports whether any of the files that were staged for the lake in dir is known to be gone, as an
// upload is once a lifecycle rule has aborted it. One that an interrupted commit has published is not.
func Lost(ctx context.Context, s *store.Store, dir string, files []Staged) bool {
	isWhole := func(name string, file Staged) bool {
		info, err := s.Stat(ctx, store.Join(dir, name))
		return ValidPath(name) && !errors.Is(err, fs.ErrNotExist) && (err != nil || info.Size == file.Size)
	}
	return errors.Is(Each(ctx, files, func(file Staged) error {
		waits := isLocal(dir) && isWhole(file.Ticket, file) || !isLocal(dir) && !s.Lost(ctx, store.Join(dir, file.Name), file.Ticket)
		if !waits && !isWhole(file.Name, file) {
			return errLost
		}
		return nil
	}), errLost)
}

// IsStaged reports whether a local file has the name of one that waits for a commit.
func IsStaged(base string) bool { return strings.HasPrefix(base, StagedPrefix) }

func inTheWay(name string) error {
	return fault.Usagef("%s is in the way, and is not in the manifest; move it elsewhere", store.Display(name))
}

func isLocal(dir string) bool { return store.KindOf(dir) == store.Local }

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func namesOf(files []Staged) []string {
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = file.Name
	}
	return names
}

// foldersOf returns the folders that hold the named files, with all that hold those, parents first.
func foldersOf(names []string) []string {
	seen := map[string]bool{}
	for _, name := range names {
		for folder := path.Dir(name); !seen[folder]; folder = path.Dir(folder) {
			seen[folder] = true
		}
	}
	return slices.Sorted(maps.Keys(seen))
}

func syncFolders(ctx context.Context, s *store.Store, dir string, folders []string) error {
	if !isLocal(dir) {
		return nil
	}
	return Each(ctx, folders, func(folder string) error { return ignoreMissing(s.Disk().SyncDir(store.Join(dir, folder))) })
}

// Each calls f for the items, several at once. After an error it starts no more, and returns the
// first when all have stopped.
func Each[T any](ctx context.Context, items []T, f func(T) error) error {
	if len(items) == 1 && ctx.Err() == nil {
		return f(items[0])
	}
	group, failed := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range min(len(items), inParallel) {
		group.Go(func() error {
			for i := next.Add(1) - 1; i < int64(len(items)); i = next.Add(1) - 1 {
				if failed.Err() != nil {
					return context.Cause(failed)
				}
				if err := f(items[i]); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
