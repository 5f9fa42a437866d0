package lake

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/store"
)

// readManifest returns the zero manifest if there is none.
func (d *Dataset) readManifest(ctx context.Context) (_ catalog.Dataset, tag string, _ error) {
	m, tag, err := catalog.ReadDataset(ctx, d.store, d.work)
	if err != nil {
		return catalog.Dataset{}, "", ignoreMissing(err)
	}
	return *m, tag, nil
}

// readIntent returns nil if there is none.
func readIntent(ctx context.Context, s *store.Store, dir string, commit int64) (*catalog.Intent, error) {
	if commit == 0 {
		return nil, nil
	}
	intent, err := catalog.ReadIntent(ctx, s, dir, commit)
	return intent, ignoreMissing(err)
}

// recover reads the manifest, and brings the commit that it records, and the next, to their ends.
func (d *Dataset) recover(ctx context.Context) (err error) {
	d.base, d.tag, err = d.readManifest(ctx)
	if err != nil {
		return err
	}
	if d.hidden() {
		// No one has seen this dataset, so its commit need not be completed unless it is binding.
		if _, err := d.undoUnlessBinding(ctx); err != nil {
			return err
		}
	}
	last, err := readIntent(ctx, d.store, d.work, d.base.Commit)
	switch {
	case last != nil && last.Manifest.ID == d.base.ID:
		err = d.syncFolders(ctx, []string{"."}) // the run may have died before the manifest was durable
		if err == nil {
			err = d.finish(ctx, last)
		}
	case last != nil:
		err = d.withdraw(ctx, last)
	}
	if err != nil {
		return err
	}
	next, err := readIntent(ctx, d.store, d.work, d.base.Commit+1)
	if next == nil {
		return err
	}
	return d.resumeCommit(ctx, next)
}

// resumeCommit completes a commit that has not moved the manifest on, if it was decided and still can be.
func (d *Dataset) resumeCommit(ctx context.Context, intent *catalog.Intent) error {
	decided, err := d.decided(ctx, intent)
	if err != nil {
		return err
	} else if !decided {
		return d.removeIntent(ctx, intent) // nothing is published before the decision
	}
	for _, member := range intent.Members {
		if err := d.recoverMember(ctx, d.follow(member)); err != nil {
			return err
		}
	}
	deleted, err := d.addGone(ctx, map[string]bool{}, intent.Extends)
	if err != nil {
		return err
	}
	err = errLost
	if !deleted {
		err = d.complete(ctx, intent)
	}
	switch {
	case err == nil:
		d.notef("completed an interrupted commit to %s", d.name)
		return nil
	case !errors.Is(err, errLost):
		return err
	case intent.Leader != "" || intent.Members != nil:
		return refusef("an interrupted commit to %s and other datasets cannot be completed: %v; to give it up here, remove %s and the parts that weir verify then reports",
			d.name, err, store.Display(d.path(catalog.IntentPath(intent.Manifest.Commit))))
	}
	return d.giveUp(ctx, intent, err)
}

// giveUp undoes a commit that cannot be completed.
func (d *Dataset) giveUp(ctx context.Context, intent *catalog.Intent, reason error) error {
	if !d.local() {
		// Its run may still be alive. An empty commit of that number keeps it from moving the manifest on.
		empty := d.base
		empty.Version, empty.Commit = catalog.DatasetVersion, intent.Manifest.Commit
		if err := d.moveOn(ctx, empty); err != nil {
			return err
		}
	}
	d.notef("undid an interrupted commit to %s: %v", d.name, reason)
	return d.withdraw(ctx, intent)
}

// decided reports whether the leader of intent's commit has stored its own.
func (d *Dataset) decided(ctx context.Context, intent *catalog.Intent) (bool, error) {
	if intent.Leader == "" {
		return true, nil
	}
	dir := d.follow(intent.Leader)
	if store.KindOf(dir) == store.Local && !exists(dir) {
		dir = hiddenFolder(dir)
	}
	leader, err := readIntent(ctx, d.store, dir, intent.LeaderCommit)
	if leader != nil || err != nil {
		return err == nil && leader.Manifest.ID == intent.Manifest.ID, err
	}
	m, _, err := catalog.ReadDataset(ctx, d.store, dir)
	return err == nil && m.Includes(intent.Manifest.ID), ignoreMissing(err)
}

// recoverMember has another dataset complete its share of a commit, while it can still learn from
// d that the commit was decided.
func (d *Dataset) recoverMember(ctx context.Context, dir string) error {
	if store.KindOf(dir) == store.Local && !exists(dir) && !exists(hiddenFolder(dir)) {
		return nil
	}
	member, err := Open(ctx, d.store, dir, Options{Resume: true, Note: d.options.Note})
	if errors.Is(err, ErrSecondWriter) {
		return nil // whoever holds it has recovered it
	} else if err != nil {
		return fmt.Errorf("to complete a commit to %s: %w", d.name, err)
	}
	return member.Suspend()
}

// undoUnlessBinding undoes the commit of a local dataset that readers have not been shown, unless
// another dataset or a run that resumes counts on it. It reports whether no commit is left.
func (d *Dataset) undoUnlessBinding(ctx context.Context) (undone bool, _ error) {
	commit := d.base.Commit + 1
	if d.hidden() {
		commit = 1
	}
	intent, err := readIntent(ctx, d.store, d.work, commit)
	if intent == nil {
		return err == nil && (d.hidden() || !exists(d.path(catalog.IntentPath(d.base.Commit)))), err
	}
	if intent.Leader != "" {
		decided, err := d.decided(ctx, intent)
		if decided || err != nil {
			return false, err
		}
		return true, d.removeIntent(ctx, intent)
	}
	if intent.Resumable || intent.Members != nil {
		return false, nil
	}
	if d.hidden() {
		if err := d.store.Remove(ctx, d.path(catalog.DatasetName)); err != nil {
			return false, err
		}
		d.base, d.tag = catalog.Dataset{}, ""
	} else if now, _, err := d.readManifest(ctx); err != nil || now.Commit == commit {
		return false, err
	}
	return true, d.withdraw(ctx, intent)
}

// withdraw removes the files of a commit that will never move the manifest on, and then its intent.
func (d *Dataset) withdraw(ctx context.Context, intent *catalog.Intent) error {
	if err := d.store.Remove(ctx, d.JournalName()); err != nil {
		return err
	}
	// Whatever has been removed when this is interrupted keeps the next run from completing the commit.
	if err := each(ctx, intent.Publish, func(f catalog.Staged) error { return d.withdrawFile(ctx, f) }); err != nil {
		return err
	}
	if d.local() {
		d.removeEmpty(foldersOf(intent.Publish, func(f catalog.Staged) string { return f.Name }))
	}
	return d.removeIntent(ctx, intent)
}

func (d *Dataset) withdrawFile(ctx context.Context, f catalog.Staged) error {
	name := d.path(f.Name)
	if d.local() && exists(d.path(f.Ticket)) {
		return d.store.Remove(ctx, d.path(f.Ticket))
	}
	if !d.local() {
		if err := d.store.Discard(ctx, name, f.Ticket); err != nil {
			return err
		}
	}
	// With nothing staged, this succeeds only if the file that has the name is the commit's own.
	switch err := d.publishFile(ctx, f); {
	case err == nil:
		return d.store.Remove(ctx, name)
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrExist):
		return nil
	default:
		return err
	}
}
