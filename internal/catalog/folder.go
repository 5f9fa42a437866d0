package catalog

import (
	"context"
	"fmt"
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

	base Manifest // the last commit; zero if there is none
	tag  string   // of its file

	interrupted map[string]int64
	lost        []FileList // of base, which are not there
	rivals      []string   // lists that another run has written for the next commit
	written     []string   // lists that this run has written for it

	committing bool // an intent may be stored, and has not been carried out
	swept      bool // the uploads of dead runs are gone
}

// NewFolder returns the catalog of the dataset called name, and changes nothing.
func NewFolder(s *store.Store, name string, o Options) *Folder {
	return &Folder{store: s, options: o, name: store.Display(name), dir: name, work: name, interrupted: map[string]int64{}}
}

func (f *Folder) local() bool { return isLocal(f.dir) }

// path returns the present name of a path in the dataset.
func (f *Folder) path(name string) string { return store.Join(f.work, name) }

func (f *Folder) notef(format string, args ...any) {
	if f.options.Notify != nil {
		f.options.Notify(fmt.Sprintf(format, args...))
	}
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

func (f *Folder) snapshot() Snapshot {
	return &folderSnapshot{contents: &Contents{Manifest: new(f.base), store: f.store, dir: f.work}, lost: f.lost}
}

// readManifest returns the zero manifest if there is none.
func (f *Folder) readManifest(ctx context.Context) (_ Manifest, tag string, _ error) {
	m, tag, err := ReadManifest(ctx, f.store, f.work)
	if err != nil {
		return Manifest{}, "", ignoreMissing(err)
	}
	return *m, tag, nil
}

func (f *Folder) secondWriter() error { return fmt.Errorf("%s: %w", f.name, ErrConflict) }

// hidden reports whether the dataset is new, and yet to be given its name.
func (f *Folder) hidden() bool { return f.work != f.dir }
