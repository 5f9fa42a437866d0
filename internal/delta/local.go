package delta

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/disk"
	"github.com/weir-streams/weir/internal/fault"
)

// This file lets the writers of a local table tell which of them live, and clear away what the dead have left.

// lock makes the local folders, and shows other writers that this one lives.
func (c *Catalog) lock() error {
	fsys := c.table.store.Disk()
	for _, folder := range []string{c.table.dir + ".", c.table.own("")} {
		switch err := os.Mkdir(path.Clean(folder), 0o777); {
		case err == nil:
			c.created = append(c.created, path.Clean(folder))
			if err := fsys.SyncDir(path.Clean(folder) + "/.."); err != nil {
				return err
			}
		case !errors.Is(err, fs.ErrExist):
			return err
		}
	}
	own, err := fsys.OpenLocked(c.table.own(writerPrefix+c.writer), true, 0o666)
	if err != nil {
		return err
	}
	c.locks = append(c.locks, own)
	// Others try the lock only of a file that is not empty, so none can come between its making and its locking.
	_, err = own.Write([]byte("\n"))
	if err == nil {
		err = own.Sync() // or a power cut could leave it empty, and its writer alive for ever
	}
	if err != nil || !c.options.Resume {
		return err
	}
	held, err := fsys.OpenLocked(c.table.own(resumeLock), true, 0o666)
	if errors.Is(err, fs.ErrExist) {
		held, err = fsys.OpenLocked(c.table.own(resumeLock), false, 0)
	}
	if errors.Is(err, disk.ErrLocked) {
		return fault.Usagef("%s: another run that can be resumed is writing to it", c.name)
	} else if err == nil {
		c.locks = append(c.locks, held)
	}
	return err
}

// lives reports whether another local writer is still at work, and removes the lock of one that is not.
// On S3 there is no telling, and every writer counts as dead.
func (c *Catalog) lives(writer string) bool {
	if !c.local() {
		return false
	}
	name, fsys := c.table.own(writerPrefix+writer), c.table.store.Disk()
	if info, err := os.Lstat(name); err != nil || info.Size() == 0 {
		return !errors.Is(err, fs.ErrNotExist)
	}
	lock, err := fsys.OpenLocked(name, false, 0)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	_, _ = lock.Close(), fsys.Remove(name) // whoever comes next tries again
	return false
}

// clearStaged removes the staged local files that are not among keep, if they cannot be those of another
// writer that lives, or of a run that will be resumed. Otherwise they are left to Vacuum.
func (c *Catalog) clearStaged(keep []string) error {
	if !c.local() {
		return nil
	}
	// The files are listed first: whoever staged one of them had its lock by then.
	staged, err := c.ownFiles(context.Background(), catalog.StagedPrefix)
	if err != nil {
		return err
	}
	writers, err := c.ownFiles(context.Background(), writerPrefix)
	writers = slices.DeleteFunc(writers, func(file string) bool {
		writer := strings.TrimPrefix(file, writerPrefix)
		return writer == c.writer || !c.lives(writer)
	})
	if _, absent := os.Lstat(c.JournalName()); err != nil || len(writers) > 0 || absent == nil && !c.options.Resume {
		return err
	}
	for _, file := range staged {
		if !slices.Contains(keep, catalog.Bookkeeping+"/"+file) {
			_ = c.table.store.Disk().Remove(c.table.own(file)) // another writer may be doing the same
		}
	}
	return nil
}
