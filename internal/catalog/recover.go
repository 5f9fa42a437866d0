package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/weir-streams/weir/internal/store"
)

// readManifest returns the zero manifest if there is none.
func (f *Folder) readManifest(ctx context.Context) (_ Dataset, tag string, _ error) {
	m, tag, err := ReadDataset(ctx, f.store, f.work)
	if err != nil {
		return Dataset{}, "", ignoreMissing(err)
	}
	return *m, tag, nil
}

// readIntent returns nil if there is none.
func readIntent(ctx context.Context, s *store.Store, dir string, commit int64) (*Intent, error) {
	if commit == 0 {
		return nil, nil
	}
	intent, err := ReadIntent(ctx, s, dir, commit)
	return intent, ignoreMissing(err)
}

// recover reads the manifest, and brings the commit that it records, and the next, to their ends.
func (f *Folder) recover(ctx context.Context) (err error) {
	f.base, f.tag, err = f.readManifest(ctx)
	if err != nil {
		return err
	}
	if f.hidden() {
		// No one has seen this dataset, so its commit need not be completed unless it is binding.
		if _, err := f.undoUnlessBinding(ctx); err != nil {
			return err
		}
	}
	last, err := readIntent(ctx, f.store, f.work, f.base.Commit)
	switch {
	case last != nil && last.Manifest.ID == f.base.ID:
		err = syncFolders(ctx, f.store, f.work, []string{"."}) // the run may have died before the manifest was durable
		if err == nil {
			err = f.finish(ctx, last)
		}
	case last != nil:
		err = f.withdraw(ctx, last)
	}
	if err != nil {
		return err
	}
	next, err := readIntent(ctx, f.store, f.work, f.base.Commit+1)
	if next == nil {
		return err
	}
	return f.resumeCommit(ctx, next)
}

// resumeCommit completes a commit that has not moved the manifest on, if it was decided and still can be.
func (f *Folder) resumeCommit(ctx context.Context, intent *Intent) error {
	decided, err := f.decided(ctx, intent)
	if err != nil {
		return err
	} else if !decided {
		return f.removeIntent(ctx, intent) // nothing is published before the decision
	}
	for _, member := range intent.Members {
		if err := f.recoverMember(ctx, f.follow(member)); err != nil {
			return err
		}
	}
	deleted, err := f.hasLost(ctx, intent)
	if err != nil {
		return err
	}
	err = errLost
	if !deleted {
		err = f.complete(ctx, intent)
	}
	switch {
	case err == nil:
		f.notef("completed an interrupted commit to %s", f.name)
		return nil
	case !errors.Is(err, errLost):
		return err
	case intent.Leader != "" || intent.Members != nil:
		return Refusef("an interrupted commit to %s and other datasets cannot be completed: %v; to give it up here, remove %s and the parts that weir verify then reports",
			f.name, err, store.Display(f.path(IntentPath(intent.Manifest.Commit))))
	}
	return f.giveUp(ctx, intent, err)
}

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
		empty.Version, empty.Commit = DatasetVersion, intent.Manifest.Commit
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
	m, _, err := ReadDataset(ctx, f.store, dir)
	if errors.Is(err, fs.ErrNotExist) && f.options.Decided != nil {
		return f.options.Decided(ctx, dir, intent.Manifest.ID, intent.LeaderCommit)
	}
	return err == nil && m.Includes(intent.Manifest.ID), ignoreMissing(err)
}

// recoverMember has another dataset complete its share of a commit, while it can still learn from
// f that the commit was decided.
func (f *Folder) recoverMember(ctx context.Context, dir string) error {
	if isLocal(dir) && !exists(dir) && !exists(hiddenFolder(dir)) {
		return nil
	}
	member := NewFolder(f.store, dir, Options{Resume: true, Notify: f.options.Notify})
	_, err := member.Load(ctx)
	err = errors.Join(err, member.Close(ctx, true))
	if err != nil && !errors.Is(err, ErrConflict) { // whoever holds it has recovered it
		return fmt.Errorf("to complete a commit to %s: %w", f.name, err)
	}
	return nil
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
		return err == nil && (f.hidden() || !exists(f.path(IntentPath(f.base.Commit)))), err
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
		if err := f.store.Remove(ctx, f.path(DatasetName)); err != nil {
			return false, err
		}
		f.base, f.tag = Dataset{}, ""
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
