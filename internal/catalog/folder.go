package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-streams/weir/internal/disk"
	"github.com/weir-streams/weir/internal/store"
)

const (
	// journalPath is where a run that can resume keeps its journal. Every commit removes it.
	journalPath = Bookkeeping + "/journal"
	// takenPrefix starts the name of the file that holds NoteTaken.
	takenPrefix = "taken-"
	// markerPrefix starts the name of an empty file that stands for an interrupted commit.
	markerPrefix = "repeat-"
)

// A Folder is the Catalog of a dataset with a manifest, in a local folder or under an s3:// prefix. It has
// one writer at a time: a local one is locked, and on S3 a second writer is refused when it commits.
//
// A commit stores its Intent, gives each file its name, replaces the manifest, deletes the files that
// were removed, and then deletes the intent. Load does the rest of that for a run that died.
type Folder struct {
	store   *store.Store
	options Options
	name    string // as the user gave it
	dir     string // absolute, if it is local
	work    string // dir, or for a new local dataset the hidden folder that will become it
	lock    disk.File

	base Dataset // the last commit; zero if there is none
	tag  string  // of its file

	interrupted map[string]int64
	lost        []FileList // of base, which are not there
	lostTaken   bool       // nor is the file that base.Taken names
	rivals      []string   // lists that another run has written for the next commit
	written     []string   // lists that this run has written for it

	committing bool // an intent may be stored, and has not been carried out
	swept      bool // the uploads of dead runs are gone
}

// NewFolder returns the catalog of the dataset called name, and changes nothing.
func NewFolder(s *store.Store, name string, o Options) *Folder {
	return &Folder{store: s, options: o, name: store.Display(name), dir: name, work: name}
}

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
		return Refusef("a dataset is a folder or an s3:// prefix, and %s is neither", f.name)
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

func (f *Folder) local() bool { return isLocal(f.dir) }

// path returns the present name of a path in the dataset.
func (f *Folder) path(name string) string { return store.Join(f.work, name) }

func (f *Folder) notef(format string, args ...any) {
	if f.options.Notify != nil {
		f.options.Notify(fmt.Sprintf(format, args...))
	}
}

// checkVacant refuses a folder that has files but no manifest, since a manifest would hide them from
// those who read by it. It takes up a manifest of version 1.
func (f *Folder) checkVacant(ctx context.Context) error {
	if old, err := OpenVersion1(ctx, f.store, f.work, f.path(Name)); err == nil {
		old.Dataset.Commit = f.base.Commit // which counts those that were given up
		f.base = *old.Dataset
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
			return Refusef("%s holds %s but no manifest, so it is not a dataset; empty it or name another folder", f.name, name)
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
	f.interrupted = map[string]int64{}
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
	f.lostTaken = unseen[f.base.Taken]
	if len(f.lost) > 0 {
		if now, _, err := f.readManifest(ctx); err != nil || now.Commit != f.base.Commit {
			return cmp.Or(err, f.secondWriter())
		}
	}
	return f.remove(ctx, strays)
}

// splitName takes apart the name of a file in Bookkeeping that belongs to one commit: PREFIX-COMMIT-REST.
func splitName(name string) (prefix string, commit int64, rest string) {
	parts := strings.SplitN(name, "-", 3)
	if len(parts) < 3 {
		return "", 0, ""
	}
	commit, err := strconv.ParseInt(parts[1], 10, 64)
	if err != nil {
		return "", 0, ""
	}
	return parts[0] + "-", commit, parts[2]
}

func markerPath(run string, commit int64) string {
	return fmt.Sprintf("%s/%s%06d-%s", Bookkeeping, markerPrefix, commit, run)
}

// Interrupted implements Catalog.
func (f *Folder) Interrupted() map[string]int64 { return f.interrupted }

// Forget implements Catalog.
func (f *Folder) Forget(ctx context.Context, run string) error {
	name := f.path(markerPath(run, f.interrupted[run]))
	delete(f.interrupted, run)
	return f.store.Remove(ctx, name)
}

// Dir implements Catalog. It changes when a new local dataset appears.
func (f *Folder) Dir() string { return f.work }

// JournalName implements Catalog.
func (f *Folder) JournalName() string { return f.path(journalPath) }

// Vacuum implements Catalog. It has nothing to do, since a commit deletes the files that it removes.
func (f *Folder) Vacuum(context.Context, Snapshot) (int, error) { return 0, nil }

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

func (f *Folder) snapshot() Snapshot {
	return &folderSnapshot{contents: &Contents{Dataset: new(f.base), store: f.store, dir: f.work}, lost: f.lost}
}
