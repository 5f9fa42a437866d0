package catalog

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/store"
)

// complete carries out an intent. Every step may have been done before, by a run that died or, on
// S3, by one that is doing the same right now.
func (f *Folder) complete(ctx context.Context, intent *Intent) error {
	if err := Publish(ctx, f.store, f.work, intent.Publish); err != nil {
		return err
	}
	if !f.local() && !f.swept {
		// Any other writer's uploads can no longer be committed. No reader sees them, so a run that
		// may not list them goes on.
		_ = f.store.AbortUploads(ctx, f.work, func(name string) bool { return IsPart(name) || isList(name) })
	}
	f.swept = true
	if err := f.moveOn(ctx, intent.Manifest); err != nil {
		return err
	}
	return f.finish(ctx, intent)
}

// moveOn stores the manifest that follows f.base.
func (f *Folder) moveOn(ctx context.Context, m Manifest) error {
	text, err := m.Encode()
	if err != nil {
		return err
	}
	tag, err := f.store.PutIf(ctx, f.path(ManifestName), text, f.tag)
	if err == nil {
		f.base, f.tag = m, tag
		return nil
	}
	// Another run may have done just this, or the write may have failed only after it took effect.
	now, tag, readErr := f.readManifest(ctx)
	if readErr == nil && now.Commit == m.Commit && now.ID == m.ID {
		f.base, f.tag = now, tag
		if errors.Is(err, store.ErrConflict) {
			return nil
		}
	} else if errors.Is(err, store.ErrConflict) {
		return f.unknownOutcome()
	}
	return err
}

func (f *Folder) unknownOutcome() error {
	return fault.Usagef("another run has written to %s during this commit; its manifest tells what it holds", f.name)
}

// finish does what follows the moving of the manifest.
func (f *Folder) finish(ctx context.Context, intent *Intent) error {
	if f.hidden() {
		if err := f.reveal(); err != nil {
			return err
		}
	}
	if err := f.remove(ctx, intent.Remove); err != nil {
		return err
	}
	if died := !f.committing; intent.Run != "" && (died || intent.unacknowledged) {
		if err := f.store.Put(ctx, f.path(markerPath(intent.Run, intent.Manifest.Commit)), nil); err != nil {
			return err
		}
		f.interrupted[intent.Run] = intent.Manifest.Commit
	}
	// A run must not fail by this last step. It would be repeated, and only the intent, which may be gone
	// after all, could tell the repeat that there is nothing to do.
	if err := f.removeIntent(ctx, intent); err != nil && (!f.committing || intent.Run == "") {
		return err
	}
	f.committing = false
	return nil
}

// remove durably removes files of the dataset, and the folders that this leaves empty.
func (f *Folder) remove(ctx context.Context, names []string) error {
	err := Each(ctx, names, func(name string) error {
		if f.local() {
			return ignoreMissing(f.store.Disk().Remove(f.path(name)))
		}
		return f.store.Remove(ctx, f.path(name))
	})
	if err != nil || !f.local() {
		return err
	}
	folders := foldersOf(names)
	if err := syncFolders(ctx, f.store, f.work, folders); err != nil {
		return err
	}
	f.removeEmpty(folders)
	return nil
}

func (f *Folder) removeEmpty(folders []string) {
	for _, folder := range slices.Backward(folders) {
		if info, err := os.Lstat(f.path(folder)); err == nil && info.IsDir() && folder != "." {
			_ = os.Remove(f.path(folder)) // which fails unless it is empty
		}
	}
}

func (f *Folder) removeIntent(ctx context.Context, intent *Intent) error {
	return f.store.Remove(ctx, f.path(intentPath(intent.Manifest.Commit)))
}
