package catalog

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/weir-streams/weir/internal/store"
)

// hasLost reports whether a partition that the commit adds to, or a list of its manifest, has been deleted.
func (f *Folder) hasLost(ctx context.Context, intent *Intent) (bool, error) {
	for _, name := range intent.Written {
		if _, err := f.store.Stat(ctx, f.path(name)); err != nil {
			return true, ignoreMissing(err)
		}
	}
	return f.addGone(ctx, map[string]bool{}, intent.Extends)
}

// giveUp undoes a commit that cannot be completed.
func (f *Folder) giveUp(ctx context.Context, intent *Intent, reason error) error {
	if !f.local() {
		// Its run may still be alive. An empty commit of that number keeps it from moving the manifest on.
		empty := f.base
		empty.Version, empty.Commit = manifestVersion, intent.Manifest.Commit
		if err := f.moveOn(ctx, empty); err != nil {
			return err
		}
	}
	f.notef("undid an interrupted commit to %s: %v", f.name, reason)
	return f.withdraw(ctx, intent)
}

// decided reports whether the leader of intent's commit has stored its own.
func (f *Folder) decided(ctx context.Context, intent *Intent) (bool, error) {
	if intent.Leader == "" {
		return true, nil
	}
	dir := f.follow(intent.Leader)
	if isLocal(dir) && !exists(dir) {
		dir = hiddenFolder(dir)
	}
	leader, err := readIntent(ctx, f.store, dir, intent.LeaderCommit)
	if leader != nil || err != nil {
		return err == nil && leader.Manifest.ID == intent.Manifest.ID, err
	}
	m, _, err := ReadManifest(ctx, f.store, dir)
	if errors.Is(err, fs.ErrNotExist) && f.options.Decided != nil {
		return f.options.Decided(ctx, dir, intent.Manifest.ID, intent.LeaderCommit)
	}
	return err == nil && m.includes(intent.Manifest.ID), ignoreMissing(err)
}

// undoUnlessBinding undoes the commit of a local dataset that readers have not been shown, unless
// another dataset or a run that resumes counts on it. It reports whether no commit is left.
func (f *Folder) undoUnlessBinding(ctx context.Context) (undone bool, _ error) {
	commit := f.base.Commit + 1
	if f.hidden() {
		commit = 1
	}
	intent, err := readIntent(ctx, f.store, f.work, commit)
	if intent == nil {
		return err == nil && (f.hidden() || !exists(f.path(intentPath(f.base.Commit)))), err
	}
	if intent.Leader != "" {
		decided, err := f.decided(ctx, intent)
		if decided || err != nil {
			return false, err
		}
		return true, f.removeIntent(ctx, intent)
	}
	if intent.Resumable || intent.Members != nil {
		return false, nil
	}
	if f.hidden() {
		if err := f.store.Remove(ctx, f.path(ManifestName)); err != nil {
			return false, err
		}
		f.base, f.tag = Manifest{}, ""
	} else if now, _, err := f.readManifest(ctx); err != nil || now.Commit == commit {
		return false, err
	}
	return true, f.withdraw(ctx, intent)
}

// withdraw removes the files of a commit that will never move the manifest on, and then its intent.
func (f *Folder) withdraw(ctx context.Context, intent *Intent) error {
	if err := f.store.Remove(ctx, f.JournalName()); err != nil {
		return err
	}
	// Whatever has been removed when this is interrupted keeps the next run from completing the commit.
	if err := Each(ctx, intent.Publish, func(file Staged) error { return f.withdrawFile(ctx, file) }); err != nil {
		return err
	}
	if f.local() {
		f.removeEmpty(foldersOf(namesOf(intent.Publish)))
	}
	return f.removeIntent(ctx, intent)
}

func (f *Folder) withdrawFile(ctx context.Context, file Staged) error {
	name := f.path(file.Name)
	if f.local() && exists(f.path(file.Ticket)) {
		return f.store.Remove(ctx, f.path(file.Ticket))
	}
	if !f.local() {
		if err := f.store.Discard(ctx, name, file.Ticket); err != nil {
			return err
		}
	}
	// With nothing staged, this succeeds only if the file that has the name is the commit's own.
	switch err := file.publish(ctx, f.store, f.work); {
	case err == nil:
		return f.store.Remove(ctx, name)
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrExist):
		return nil
	default:
		return err
	}
}

func (f *Folder) follow(link string) string {
	if store.KindOf(link) == store.Local && !filepath.IsAbs(link) {
		return filepath.Join(f.dir, link)
	}
	return link
}
