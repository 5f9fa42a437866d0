package lake

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/store"
)

// errLost means that a commit cannot be completed, because something that it counts on is gone.
var errLost = errors.New("some of its files have been deleted")

// complete carries out an intent. Every step may have been done before, by a run that died or, on
// S3, by one that is doing the same right now.
func (d *Dataset) complete(ctx context.Context, intent *catalog.Intent) error {
	if err := d.publish(ctx, intent.Publish); err != nil {
		return err
	}
	if !d.local() && !d.swept {
		// Any other writer's uploads can no longer be committed. No reader sees them, so a run that
		// may not list them goes on.
		_ = d.store.AbortUploads(ctx, d.work, func(name string) bool { return catalog.IsPart(name) || catalog.IsList(name) })
	}
	d.swept = true
	if err := d.moveOn(ctx, intent.Manifest); err != nil {
		return err
	}
	return d.finish(ctx, intent)
}

// publish gives staged files their names.
func (d *Dataset) publish(ctx context.Context, files []catalog.Staged) error {
	folders := foldersOf(files, func(f catalog.Staged) string { return f.Name })
	if d.local() {
		for _, folder := range folders {
			if err := os.Mkdir(d.path(folder), 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
				return err
			}
		}
	}
	err := each(ctx, files, func(f catalog.Staged) error {
		switch err := d.publishFile(ctx, f); {
		case errors.Is(err, fs.ErrNotExist):
			return errLost
		case errors.Is(err, fs.ErrExist):
			return lostError{d.inTheWay(f.Name)}
		default:
			return err
		}
	})
	if err != nil {
		return err
	}
	return d.syncFolders(ctx, folders)
}

// A lostError is errLost with a cause of its own.
type lostError struct{ error }

func (e lostError) Unwrap() []error { return []error{e.error, errLost} }

// publishFile succeeds if f has its name now, or had it already.
func (d *Dataset) publishFile(ctx context.Context, f catalog.Staged) error {
	name := d.path(f.Name)
	if !d.local() {
		return d.store.Publish(ctx, name, f.Ticket)
	}
	published, err := os.Lstat(name)
	switch staged := exists(d.path(f.Ticket)); {
	case staged && err == nil:
		return fs.ErrExist
	case staged:
		return d.store.Disk().Rename(d.path(f.Ticket), name)
	case err == nil && published.Size() != f.Size:
		return fs.ErrExist
	}
	return err
}

// foldersOf returns the folders that hold the items, with all that hold those, parents first.
func foldersOf[T any](items []T, nameOf func(T) string) []string {
	seen := map[string]bool{}
	var folders []string
	for _, item := range items {
		for folder := path.Dir(nameOf(item)); !seen[folder]; folder = path.Dir(folder) {
			seen[folder], folders = true, append(folders, folder)
		}
	}
	slices.Sort(folders)
	return folders
}

func (d *Dataset) syncFolders(ctx context.Context, folders []string) error {
	if !d.local() {
		return nil
	}
	return each(ctx, folders, func(folder string) error { return ignoreMissing(d.store.Disk().SyncDir(d.path(folder))) })
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// moveOn stores the manifest that follows d.base.
func (d *Dataset) moveOn(ctx context.Context, m catalog.Dataset) error {
	text, err := m.Encode()
	if err != nil {
		return err
	}
	tag, err := d.store.PutIf(ctx, d.path(catalog.DatasetName), text, d.tag)
	if err == nil {
		d.base, d.tag = m, tag
		return nil
	}
	// Another run may have done just this, or the write may have failed only after it took effect.
	now, tag, readErr := d.readManifest(ctx)
	if readErr == nil && now.Commit == m.Commit && now.ID == m.ID {
		d.base, d.tag = now, tag
		if errors.Is(err, store.ErrConflict) {
			return nil
		}
	} else if errors.Is(err, store.ErrConflict) {
		return d.unknownOutcome()
	}
	return err
}

func (d *Dataset) unknownOutcome() error {
	return refusef("another run has written to %s during this commit; its manifest tells what it holds", d.name)
}

// finish does what follows the moving of the manifest.
func (d *Dataset) finish(ctx context.Context, intent *catalog.Intent) error {
	if d.hidden() {
		if err := d.reveal(); err != nil {
			return err
		}
	}
	if err := d.remove(ctx, intent.Remove); err != nil {
		return err
	}
	if err := d.removeIntent(ctx, intent); err != nil {
		return err
	}
	d.committing, d.stage = false, nil
	return nil
}

// remove durably removes files of the dataset, and the folders that this leaves empty.
func (d *Dataset) remove(ctx context.Context, names []string) error {
	err := each(ctx, names, func(name string) error {
		if d.local() {
			return ignoreMissing(d.store.Disk().Remove(d.path(name)))
		}
		return d.store.Remove(ctx, d.path(name))
	})
	if err != nil || !d.local() {
		return err
	}
	folders := foldersOf(names, func(name string) string { return name })
	if err := d.syncFolders(ctx, folders); err != nil {
		return err
	}
	d.removeEmpty(folders)
	return nil
}

func (d *Dataset) removeEmpty(folders []string) {
	for _, folder := range slices.Backward(folders) {
		if info, err := os.Lstat(d.path(folder)); err == nil && info.IsDir() && folder != "." {
			_ = os.Remove(d.path(folder)) // which fails unless it is empty
		}
	}
}

func (d *Dataset) removeIntent(ctx context.Context, intent *catalog.Intent) error {
	return d.store.Remove(ctx, d.path(catalog.IntentPath(intent.Manifest.Commit)))
}
