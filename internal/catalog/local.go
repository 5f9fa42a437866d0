package catalog

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/disk"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/option"
)

const lockPath = Bookkeeping + "/lock"

// hiddenFolder returns where a new local dataset is written until it appears as dir.
func hiddenFolder(dir string) string {
	return filepath.Join(filepath.Dir(dir), "."+filepath.Base(dir)+".part")
}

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

// cause drops the path from an error of the system.
func cause(err error) error {
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		return named.Err
	}
	return err
}

func (f *Folder) lockFolder() error {
	fsys, name := f.store.Disk(), f.path(lockPath)
	if err := makeFolder(fsys, filepath.Dir(name)); err != nil {
		return &fs.PathError{Op: "cannot write", Path: f.name, Err: cause(err)}
	}
	lock, err := fsys.OpenLocked(name, !exists(name), 0o666)
	if errors.Is(err, disk.ErrLocked) || errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
		return f.secondWriter()
	} else if err != nil {
		return &fs.PathError{Op: "cannot write", Path: f.name, Err: cause(err)}
	}
	f.lock = lock
	// The last holder may have just removed the file, or renamed its folder.
	locked, err := lock.Stat()
	if err != nil {
		return err
	}
	if named, err := os.Lstat(name); err != nil || !os.SameFile(locked, named) {
		return f.secondWriter()
	}
	return nil
}

func (f *Folder) unlock() error {
	lock := f.lock
	f.lock = nil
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
func (f *Folder) reveal() error {
	const cannotRenameOpen = runtime.GOOS == "windows" // a folder in which a file is open
	if cannotRenameOpen {
		_ = f.unlock()
	}
	if err := f.store.Disk().Rename(f.work, f.dir); err != nil {
		return err
	}
	f.work = f.dir
	if cannotRenameOpen {
		if err := f.lockFolder(); err != nil {
			return err
		}
	}
	return f.store.Disk().SyncDir(filepath.Dir(f.dir))
}

// Clear implements Catalog.
func (f *Folder) Clear(keep []string) error {
	if !f.local() {
		return nil
	}
	fsys := f.store.Disk()
	if keep == nil && exists(f.JournalName()) {
		// It goes first, so that it never names files that are gone.
		if err := disk.Remove(fsys, f.JournalName()); err != nil {
			return err
		}
	}
	keep = slices.Sorted(slices.Values(keep))
	entries, err := os.ReadDir(f.path(Bookkeeping))
	for _, entry := range entries {
		name := Bookkeeping + "/" + entry.Name()
		_, kept := slices.BinarySearch(keep, name)
		if !kept && (IsStaged(entry.Name()) || strings.HasSuffix(name, ".part")) {
			err = errors.Join(err, fsys.Remove(f.path(name)))
		}
	}
	if unfinished := f.path(ManifestName + ".part"); exists(unfinished) {
		err = errors.Join(err, fsys.Remove(unfinished))
	}
	return err
}

// untouched reports whether a local dataset has nothing in its bookkeeping but the lock.
func (f *Folder) untouched() bool {
	entries, err := os.ReadDir(f.path(Bookkeeping))
	return err == nil && len(entries) == 1 && f.base.Commit == 0
}

// removeHidden removes a new dataset that will never appear.
func (f *Folder) removeHidden() error {
	if err := f.Clear(nil); err != nil {
		return err
	}
	if err := f.removeBookkeeping(); err != nil {
		return err
	}
	_ = os.Remove(f.work) // unless another run has begun to use it
	return nil
}

func (f *Folder) removeBookkeeping() error {
	if err := f.store.Disk().Remove(f.path(lockPath)); err != nil {
		return err
	}
	err := f.unlock()
	_ = os.Remove(f.path(Bookkeeping)) // as above
	return err
}

// checkCase refuses partitions that would share a folder because the file system ignores case.
// Readers that take values from folder names would give one's rows to the other.
func (f *Folder) checkCase(partitions []string) error {
	if !exists(f.path(strings.ToUpper(Bookkeeping))) {
		return nil
	}
	spelled, listed := map[string]string{}, map[string]bool{}
	for _, partition := range partitions {
		parent := ""
		for folder := range strings.SplitSeq(strings.TrimSuffix(partition, "/"), "/") {
			if !listed[parent] {
				entries, _ := os.ReadDir(f.path(parent))
				for _, entry := range entries {
					spelled[strings.ToLower(parent+entry.Name())] = parent + entry.Name()
				}
				listed[parent] = true
			}
			name := parent + folder
			if other, ok := spelled[strings.ToLower(name)]; ok && other != name {
				return fault.Usagef("%s and %s would be one folder in %s, whose file system ignores case; use ascii_downcase in %v", other, name, f.name, option.PartitionBy)
			}
			spelled[strings.ToLower(name)], parent = name, name+"/"
		}
	}
	return nil
}
