// Package disk makes durable changes to local files. It is the mechanism under
// package publish, with the separate steps that a job needs to resume and to
// commit several outputs in order.
//
// Every change goes through an FS, so that tests can fail any of them and cut
// the power (package disktest). Reading needs no seam: use package os.
package disk

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// ErrLocked means that another Part, in any process, has the same name.
var ErrLocked = errors.New("another run is writing it")

// An FS changes a file system.
type FS interface {
	// OpenLocked opens name to read and write, without following a link, and
	// locks it until it is closed, or fails with ErrLocked. With create the
	// file must be new; without, it must exist.
	OpenLocked(name string, create bool, perm fs.FileMode) (File, error)
	Rename(from, to string) error
	// Link gives a file a second name, or fails with fs.ErrExist if that is taken.
	Link(from, to string) error
	Remove(name string) error
	// SyncDir makes the creations, renames and removals in dir durable.
	SyncDir(dir string) error
}

// A File is an open file of an FS. Its methods are those of os.File.
type File interface {
	io.WriteSeeker
	io.ReaderAt
	io.Closer
	Stat() (fs.FileInfo, error)
	Truncate(size int64) error
	Chmod(mode fs.FileMode) error
	Chown(uid, gid int) error
	Sync() error
}

// OS is the real file system.
type OS struct {
	// Warn, if set, is told when a file cannot be locked because its file system has no locks.
	Warn func(message string)
}

// OpenLocked implements FS.
func (o OS) OpenLocked(name string, create bool, perm fs.FileMode) (File, error) {
	f, err := openLocked(name, create, perm, o.Warn)
	if err != nil {
		return nil, err
	}
	return withWriteBack(f), nil
}

// Rename implements FS.
func (OS) Rename(from, to string) error { return os.Rename(from, to) }

// Link implements FS.
func (OS) Link(from, to string) error { return os.Link(from, to) }

// Remove implements FS.
func (OS) Remove(name string) error { return os.Remove(name) }

// SyncDir implements FS.
func (OS) SyncDir(dir string) error { return syncDir(dir) }

// WriteFile durably replaces name with data, whole or not at all.
func WriteFile(ctx context.Context, fsys FS, name string, data []byte) error {
	p, err := Create(ctx, fsys, name)
	if err != nil {
		return err
	}
	if _, err := p.Write(data); err != nil {
		return errors.Join(err, p.Abort())
	}
	return p.Commit()
}

// Remove durably removes name. It is no error if there is no such file.
func Remove(fsys FS, name string) error {
	// The folder is synced even so: a run that died may have removed the file.
	if err := fsys.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	dir, _ := filepath.Split(name) // not Dir, which would clean away a "link/.."
	if err := fsys.SyncDir(dir + "."); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// RollForward finishes an interrupted commit of name, whose part is known to
// be complete: it renames the part if that is still there, and syncs the
// folder. Call it instead of Open, which would make an empty part.
func RollForward(fsys FS, name string) error {
	t, err := Resolve(name)
	if err != nil || t.InPlace {
		return err
	}
	f, info, err := lockPart(fsys, t, false)
	if errors.Is(err, fs.ErrNotExist) {
		return fsys.SyncDir(filepath.Dir(t.Path))
	} else if err != nil {
		return err
	}
	p := &Part{fsys: fsys, target: t, file: f, opened: info, out: f}
	defer p.Close() //nolint:errcheck // nothing was written
	if err := p.Rename(); err != nil {
		return err
	}
	return p.SyncDir()
}
