package follow

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/store"
)

// Local is the System of this machine. It is not safe for concurrent use.
type Local struct {
	store   *store.Store
	files   []string
	trees   []*input.Tree
	watcher *watcher
	// notify is told what a tree leaves out, in the first listing only.
	notify func(text string)
}

// NewLocal returns the System for some local files, folders and globs, none of which need exist yet.
// It must be closed.
func NewLocal(ctx context.Context, s *store.Store, names []string, notify func(text string)) (*Local, error) {
	l := &Local{store: s, notify: notify}
	for _, name := range names {
		tree, err := input.NewTree(ctx, s, name)
		if err != nil {
			return nil, &fault.InputError{Name: name, Err: err}
		}
		if tree != nil {
			tree.Followed = true
			l.trees = append(l.trees, tree)
			continue
		}
		if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
			return nil, fault.Usagef("%v needs files, and %s is a pipe or a device; %v alone commits what comes through one",
				option.Follow, name, option.Every)
		}
		l.files = append(l.files, name)
	}
	l.watcher = newWatcher(notify)
	return l, nil
}

// Close stops watching.
func (l *Local) Close() { l.watcher.close() }

// Trees returns the folders and globs among the names.
func (l *Local) Trees() []*input.Tree { return l.trees }

// Files returns the other names.
func (l *Local) Files() []string { return l.files }

// CheckPresent returns an error for a file that is not there, or a glob whose folder is not: at the
// start of a new job, that is more likely a slip than a log that is yet to come.
func (l *Local) CheckPresent() error { return checkExist(slices.Concat(l.files, l.folders())) }

// CheckReachable returns an error if none of the folders is there. A job that went on would forget its
// files, and read them again when their disk is back.
func (l *Local) CheckReachable() (err error) {
	for _, folder := range l.folders() {
		err = checkExist([]string{folder})
		if err == nil {
			break
		}
	}
	return err
}

func checkExist(names []string) error {
	for _, name := range names {
		if _, err := os.Stat(name); err != nil {
			return &fault.InputError{Name: name, Err: errors.Unwrap(err)}
		}
	}
	return nil
}

// folders returns those in which a file may appear, whatever is there now.
func (l *Local) folders() (folders []string) {
	for _, name := range l.files {
		folders = append(folders, filepath.Dir(name))
	}
	for _, tree := range l.trees {
		folders = append(folders, filepath.Clean(tree.Root()))
	}
	return folders
}

// List implements System.
func (l *Local) List(ctx context.Context) ([]Info, error) {
	infos, err := l.list(ctx, l.notify)
	l.notify = func(string) {}
	if err == nil {
		l.watcher.watch(l.folders(), infos)
	}
	return infos, err
}

// Look is List for any goroutine. It gives what it can, and changes nothing.
func (l *Local) Look(ctx context.Context) []Info {
	infos, _ := l.list(ctx, func(string) {}) // the Follower reports the error
	return infos
}

// list leaves out the names that lead to no regular file.
func (l *Local) list(ctx context.Context, notify func(text string)) (infos []Info, _ error) {
	add := func(file input.Listed) error {
		info, err := l.Stat(file.Name)
		if err == nil {
			info.View = file.View
			infos = append(infos, info)
		} else if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return &fault.InputError{Name: file.Name, Err: err}
		}
		return nil
	}
	for _, name := range l.files {
		if err := add(input.Listed{Info: store.Info{Name: name}}); err != nil {
			return nil, err
		}
	}
	for _, tree := range l.trees {
		// A folder that is deleted during a listing ends it early, with the error of one that finds nothing.
		before, err := len(infos), fs.ErrNotExist
		for try := 0; try < 3 && errors.Is(err, fs.ErrNotExist); try++ {
			infos = infos[:before]
			err = tree.Files(l.store, notify)(ctx, add)
		}
		switch {
		case err == nil, len(infos) == before && errors.Is(err, fs.ErrNotExist):
		case ctx.Err() != nil, errors.As(err, new(*fault.InputError)):
			return nil, cmp.Or(context.Cause(ctx), err)
		default:
			return nil, &fault.InputError{Name: tree.String(), Err: err}
		}
	}
	return infos, nil
}

// Folder implements System.
func (*Local) Folder(name string) ([]string, error) {
	entries, err := os.ReadDir(name)
	if err != nil {
		return nil, &fault.InputError{Name: name, Err: errors.Unwrap(err)}
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = filepath.Join(name, entry.Name())
	}
	return names, nil
}

// Stat implements System.
func (*Local) Stat(name string) (Info, error) {
	info, err := describe(name)
	if !errors.Is(err, errLink) {
		return info, err
	}
	target, err := filepath.EvalSymlinks(name)
	if err == nil {
		info, err = describe(target)
	}
	info.Link = name
	return info, err
}

// errLink is what describe returns for a symbolic link.
var errLink = errors.New("it is a symbolic link")

// Open implements System.
func (*Local) Open(name string) (Handle, error) {
	file, err := openShared(name)
	if err != nil {
		return nil, err
	}
	return localHandle{file}, nil
}

// Now implements System.
func (*Local) Now() time.Time { return time.Now() }

// Wait implements System.
func (l *Local) Wait(ctx context.Context, least, most time.Duration) {
	timer := time.NewTimer(least)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return
	case <-timer.C:
	}
	timer.Reset(most - least)
	select {
	case <-ctx.Done():
	case <-timer.C:
	case <-l.watcher.changed:
	}
}

type localHandle struct{ file *os.File }

func (h localHandle) ReadAt(p []byte, offset int64) (int, error) { return h.file.ReadAt(p, offset) }
func (h localHandle) Close() error                               { return h.file.Close() }
func (h localHandle) Stat() (Info, error)                        { return describeOpen(h.file) }
func (h localHandle) Born() int64                                { return birthOf(h.file) }
