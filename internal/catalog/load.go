package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/store"
)

// Load implements Catalog. It refuses a folder that holds something other than a dataset.
func (f *Folder) Load(ctx context.Context) (Snapshot, error) {
	if err := f.load(ctx); err != nil {
		_ = f.unlock() // so that Close leaves the folder as it is
		return nil, err
	}
	return f.snapshot(), nil
}

func (f *Folder) load(ctx context.Context) error {
	switch store.KindOf(f.dir) {
	case store.S3:
	case store.Local:
		if err := f.openFolder(ctx); err != nil {
			return err
		}
	default:
		return fault.Usagef("a dataset is a folder or an s3:// prefix, and %s is neither", f.name)
	}
	if err := f.recover(ctx); err != nil {
		return err
	}
	if !f.options.Resume {
		if err := f.Clear(nil); err != nil {
			return err
		}
	}
	if f.base.ID == "" {
		if err := f.checkVacant(ctx); err != nil {
			return err
		}
	}
	return f.surveyBookkeeping(ctx)
}

// checkVacant refuses a folder that has files but no manifest, since a manifest would hide them from
// those who read by it. It takes up a manifest of version 1.
func (f *Folder) checkVacant(ctx context.Context) error {
	if old, err := OpenVersion1(ctx, f.store, f.work, f.path(Version1Name)); err == nil {
		old.Manifest.Commit = f.base.Commit // which counts those that were given up
		f.base = *old.Manifest
		return nil
	}
	prefix := Prefix(f.work)
	for info, err := range f.store.Scan(ctx, prefix, store.ScanOptions{Deep: !f.local()}) {
		if err != nil {
			return err
		}
		name := info.Name[len(prefix):]
		top, _, _ := strings.Cut(name, "/")
		marker := !f.local() && strings.HasSuffix(name, "/")
		if top != "" && !isHidden(top) && !isHidden(name) && !marker || !f.options.ClusterJob && strings.HasPrefix(name, JobState+"/") {
			return fault.Usagef("%s holds %s but no manifest, so it is not a dataset; empty it or name another folder", f.name, name)
		}
	}
	return nil
}

// surveyBookkeeping lists that folder. It finds the interrupted commits and the lists that are lost, and
// removes the lists of commits that never came about.
func (f *Folder) surveyBookkeeping(ctx context.Context) error {
	infos, err := f.store.List(ctx, f.path(Bookkeeping))
	if err != nil {
		return err
	}
	unseen := f.base.bookkeeping()
	var strays []string
	for _, info := range infos {
		name := path.Base(filepath.ToSlash(info.Name))
		prefix, commit, rest := splitName(name)
		switch {
		case unseen[name]:
			delete(unseen, name)
		case prefix == markerPrefix && !strings.Contains(rest, "."):
			f.interrupted[rest] = commit
		case prefix != listPrefix && prefix != takenPrefix:
		case f.local() || commit <= f.base.Commit:
			strays = append(strays, Bookkeeping+"/"+name)
		default:
			f.rivals = append(f.rivals, Bookkeeping+"/"+name)
		}
	}
	f.lost = slices.DeleteFunc(slices.Clone(f.base.Lists), func(list FileList) bool { return !unseen[list.Name] })
	if len(f.lost) > 0 {
		if now, _, err := f.readManifest(ctx); err != nil || now.Commit != f.base.Commit {
			return cmp.Or(err, f.secondWriter())
		}
	}
	return f.remove(ctx, strays)
}

// Close implements Catalog. It undoes a local commit that has failed, unless that is past undoing.
func (f *Folder) Close(ctx context.Context, suspend bool) (err error) {
	switch {
	case f.local() && (!suspend || f.untouched()):
		err = f.tidyFolder(ctx)
	case f.local() || f.committing:
	case f.options.Resume && !suspend:
		err = errors.Join(f.store.Remove(ctx, f.JournalName()), f.removeWritten(ctx))
	default:
		err = f.removeWritten(ctx)
	}
	return errors.Join(err, f.unlock())
}

// removeWritten removes the lists of a commit that has failed, unless the manifest has come to name them.
func (f *Folder) removeWritten(ctx context.Context) error {
	if len(f.written) == 0 {
		return nil
	}
	now, _, err := f.readManifest(ctx)
	if err != nil {
		return err
	}
	used := now.bookkeeping()
	return f.remove(ctx, slices.DeleteFunc(f.written, func(name string) bool { return used[path.Base(name)] }))
}

// openFolder finds the folder of a local dataset, and locks it.
func (f *Folder) openFolder(ctx context.Context) (err error) {
	f.dir, err = Resolve(f.dir)
	if err != nil {
		return err
	}
	f.work = f.dir
	switch info, err := os.Lstat(f.dir); {
	case errors.Is(err, fs.ErrNotExist):
		f.work = hiddenFolder(f.dir)
	case err != nil:
		return err
	case !info.IsDir():
		return fault.Usagef("%s is not a folder", f.name)
	case !exists(f.path(Bookkeeping)) && !exists(f.path(ManifestName)):
		// Nothing is made in a folder that is someone else's.
		if err := f.checkVacant(ctx); err != nil {
			return err
		}
	}
	if err := f.lockFolder(); err != nil {
		return err
	}
	if f.hidden() && exists(f.dir) {
		return errors.Join(f.secondWriter(), f.removeHidden())
	}
	return nil
}

// tidyFolder leaves a local dataset as it was after its last commit, unless a commit is past undoing.
func (f *Folder) tidyFolder(ctx context.Context) error {
	if f.lock == nil {
		return nil
	}
	if f.committing {
		if undone, err := f.undoUnlessBinding(ctx); err != nil || !undone {
			return err
		}
	}
	if err := f.removeWritten(ctx); err != nil {
		return err
	}
	if f.hidden() {
		return f.removeHidden()
	}
	if err := f.Clear(nil); err != nil || f.base.Commit > 0 {
		return err
	}
	return f.removeBookkeeping()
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
		return fault.Usagef("an interrupted commit to %s and other datasets cannot be completed: %v; to give it up here, remove %s and the parts that weir verify then reports",
			f.name, err, store.Display(f.path(intentPath(intent.Manifest.Commit))))
	}
	return f.giveUp(ctx, intent, err)
}
