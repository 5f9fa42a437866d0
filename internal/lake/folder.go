package lake

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/disk"
	"github.com/weir-streams/weir/internal/store"
)

const lockPath = catalog.Bookkeeping + "/lock"

func endsInSeparator(name string) bool { return name != "" && os.IsPathSeparator(name[len(name)-1]) }

// hiddenFolder returns where a new local dataset is written until it appears as dir.
func hiddenFolder(dir string) string {
	return filepath.Join(filepath.Dir(dir), "."+filepath.Base(dir)+".part")
}

// hidden reports whether the dataset is new, and yet to be given its name.
func (d *Dataset) hidden() bool { return d.work != d.dir }

// Resolve returns the absolute path of a local dataset with its symbolic links resolved, so that two
// names of one dataset are equal. The folder and its parents need not exist.
func Resolve(name string) (string, error) {
	dir, err := filepath.EvalSymlinks(name)
	if err == nil && filepath.IsAbs(dir) {
		return dir, nil
	} else if err == nil {
		wd, err := os.Getwd()
		if err == nil {
			wd, err = filepath.EvalSymlinks(wd)
		}
		return filepath.Join(wd, dir), err
	}
	parent, base := filepath.Split(strings.TrimRight(filepath.FromSlash(name), string(filepath.Separator)))
	if !errors.Is(err, fs.ErrNotExist) || base == "" {
		return "", &fs.PathError{Op: "cannot write", Path: name, Err: cause(err)}
	}
	if parent == "" {
		parent = "."
	}
	parent, err = Resolve(parent)
	return filepath.Join(parent, base), err
}

// Holds reports whether name is the dataset in dir or lies in it, however the two are spelled.
func Holds(dir, name string) bool {
	if store.KindOf(dir) != store.Local || store.KindOf(name) != store.Local {
		return strings.HasPrefix(name, dir)
	}
	dir, dirErr := Resolve(dir)
	name, nameErr := Resolve(name)
	relative, err := filepath.Rel(dir, name)
	return errors.Join(dirErr, nameErr, err) == nil && filepath.IsLocal(relative)
}

// cause drops the path from an error of the system.
func cause(err error) error {
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		return named.Err
	}
	return err
}

// openFolder locks a local dataset, recovers it and clears what dead runs have left.
func (d *Dataset) openFolder(ctx context.Context) (err error) {
	d.dir, err = Resolve(d.dir)
	if err != nil {
		return err
	}
	d.work = d.dir
	switch info, err := os.Lstat(d.dir); {
	case errors.Is(err, fs.ErrNotExist):
		d.work = hiddenFolder(d.dir)
	case err != nil:
		return err
	case !info.IsDir():
		return refusef("%s is not a folder", d.name)
	case !exists(d.path(catalog.Bookkeeping)) && !exists(d.path(catalog.DatasetName)):
		// Nothing is made in a folder that is someone else's.
		if err := d.checkVacant(ctx); err != nil {
			return err
		}
	}
	if err := d.lockFolder(); err != nil {
		return err
	}
	if d.hidden() && exists(d.dir) {
		return errors.Join(d.secondWriter(), d.removeHidden())
	}
	if err := d.recover(ctx); err != nil || d.options.Resume {
		return err
	}
	return d.clear(nil)
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

func (d *Dataset) secondWriter() error { return fmt.Errorf("%s: %w", d.name, ErrSecondWriter) }

func (d *Dataset) lockFolder() error {
	fsys, name := d.store.Disk(), d.path(lockPath)
	if err := makeFolder(fsys, filepath.Dir(name)); err != nil {
		return &fs.PathError{Op: "cannot write", Path: d.name, Err: cause(err)}
	}
	lock, err := fsys.OpenLocked(name, !exists(name), 0o666)
	if errors.Is(err, disk.ErrLocked) || errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
		return d.secondWriter()
	} else if err != nil {
		return &fs.PathError{Op: "cannot write", Path: d.name, Err: cause(err)}
	}
	d.lock = lock
	// The last holder may have just removed the file, or renamed its folder.
	locked, err := lock.Stat()
	if err != nil {
		return err
	}
	if named, err := os.Lstat(name); err != nil || !os.SameFile(locked, named) {
		return d.secondWriter()
	}
	return nil
}

func (d *Dataset) unlock() error {
	lock := d.lock
	d.lock = nil
	if lock == nil {
		return nil
	}
	return lock.Close()
}

// makeFolder makes dir and its parents, durably.
func makeFolder(fsys disk.FS, dir string) error {
	if exists(dir) || dir == filepath.Dir(dir) {
		return nil
	}
	if err := makeFolder(fsys, filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return fsys.SyncDir(filepath.Dir(dir))
}

// reveal gives a new dataset its name.
func (d *Dataset) reveal() error {
	const cannotRenameOpen = runtime.GOOS == "windows" // a folder in which a file is open
	if cannotRenameOpen {
		_ = d.unlock()
	}
	if err := d.store.Disk().Rename(d.work, d.dir); err != nil {
		return err
	}
	d.work = d.dir
	if cannotRenameOpen {
		if err := d.lockFolder(); err != nil {
			return err
		}
	}
	return d.store.Disk().SyncDir(filepath.Dir(d.dir))
}

// Clear removes what dead runs have staged in a local dataset, apart from the files that a checkpoint
// counts on. With a nil checkpoint it removes their journal too. A run that resumes calls it before Begin.
func (d *Dataset) Clear(checkpoint *State) error {
	if !d.local() {
		return nil
	}
	if checkpoint == nil {
		return d.clear(nil)
	}
	keep := map[string]bool{journalPath: true}
	for ticket := range checkpoint.sizes() {
		keep[ticket] = true
	}
	return d.clear(keep)
}

func (d *Dataset) clear(keep map[string]bool) error {
	fsys := d.store.Disk()
	if !keep[journalPath] && exists(d.JournalName()) {
		// It goes first, so that it never names files that are gone.
		if err := disk.Remove(fsys, d.JournalName()); err != nil {
			return err
		}
	}
	entries, err := os.ReadDir(d.path(catalog.Bookkeeping))
	for _, entry := range entries {
		name := catalog.Bookkeeping + "/" + entry.Name()
		if !keep[name] && (strings.HasPrefix(entry.Name(), stagedPrefix) || strings.HasSuffix(name, ".part")) {
			err = errors.Join(err, fsys.Remove(d.path(name)))
		}
	}
	if unfinished := d.path(catalog.DatasetName + ".part"); exists(unfinished) {
		err = errors.Join(err, fsys.Remove(unfinished))
	}
	return err
}

// tidyFolder leaves a local dataset as it was before the last Begin, unless a commit is past undoing.
func (d *Dataset) tidyFolder(ctx context.Context) error {
	if d.lock == nil {
		return nil
	}
	if d.committing {
		if undone, err := d.undoUnlessBinding(ctx); err != nil || !undone {
			return err
		}
	}
	if d.hidden() {
		return d.removeHidden()
	}
	if err := d.clear(nil); err != nil || d.base.Commit > 0 {
		return err
	}
	return d.removeBookkeeping()
}

// untouched reports whether a local dataset has nothing in its bookkeeping but the lock.
func (d *Dataset) untouched() bool {
	entries, err := os.ReadDir(d.path(catalog.Bookkeeping))
	return err == nil && len(entries) == 1 && d.base.Commit == 0
}

// removeHidden removes a new dataset that will never appear.
func (d *Dataset) removeHidden() error {
	if err := d.clear(nil); err != nil {
		return err
	}
	if err := d.removeBookkeeping(); err != nil {
		return err
	}
	_ = os.Remove(d.work) // unless another run has begun to use it
	return nil
}

func (d *Dataset) removeBookkeeping() error {
	if err := d.store.Disk().Remove(d.path(lockPath)); err != nil {
		return err
	}
	err := d.unlock()
	_ = os.Remove(d.path(catalog.Bookkeeping)) // as above
	return err
}

// checkCase refuses partitions that would share a folder because the file system ignores case.
// Readers that take values from folder names would give one's rows to the other.
func (d *Dataset) checkCase(partitions []string) error {
	if !exists(d.path(strings.ToUpper(catalog.Bookkeeping))) {
		return nil
	}
	spelled, listed := map[string]string{}, map[string]bool{}
	for _, partition := range partitions {
		parent := ""
		for folder := range strings.SplitSeq(strings.TrimSuffix(partition, "/"), "/") {
			if !listed[parent] {
				entries, _ := os.ReadDir(d.path(parent))
				for _, entry := range entries {
					spelled[strings.ToLower(parent+entry.Name())] = parent + entry.Name()
				}
				listed[parent] = true
			}
			name := parent + folder
			if other, ok := spelled[strings.ToLower(name)]; ok && other != name {
				return refusef("%s and %s would be one folder in %s, whose file system ignores case; use ascii_downcase in --partition-by", other, name, d.name)
			}
			spelled[strings.ToLower(name)], parent = name, name+"/"
		}
	}
	return nil
}
