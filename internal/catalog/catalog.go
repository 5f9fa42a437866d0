// Package catalog records which files a lake holds, and changes that record all at once.
//
// A [Catalog] is what a writer sees. [Folder] is the catalog of a dataset with a manifest, and the log of
// a Delta table is another. [Open] is the reader's way into a dataset with a manifest.
//
// Files are written by package lake, and come here staged: whole and durable, but not yet visible.
package catalog

import (
	"context"
	"encoding/json"

	"github.com/weir-streams/weir/internal/view"
	"github.com/weir-streams/weir/stream"
)

// A Catalog is the record of one lake, open for writing. It is not safe for concurrent use. After an
// error, close it and open it again.
type Catalog interface {
	// Load settles whatever a dead run left, and returns the lake as its last commit has it. It is the
	// first call, and takes the lock if the catalog has one.
	Load(ctx context.Context) (Snapshot, error)
	// Commit publishes the files of c and removes those that it names, all or nothing, and returns the
	// lake as it then is. If other commits have followed base, Commit either applies c after them or
	// fails with ErrConflict.
	Commit(ctx context.Context, base Snapshot, c Change) (Snapshot, error)

	// Interrupted maps the Change.Run of commits to their versions, for those that took effect although
	// their runs died before Commit returned. Forget removes one of them.
	Interrupted() map[string]int64
	Forget(ctx context.Context, run string) error

	// Dir returns the folder that holds the files now. A local one has a folder Bookkeeping, in which
	// files are staged.
	Dir() string
	// JournalName returns where a run may keep its checkpoints. A commit removes that file.
	JournalName() string
	// Clear removes the local files that dead runs have staged, apart from those with these tickets.
	// Unless keep is nil, the journal stays too.
	Clear(keep []string) error
	// Vacuum deletes the files that commits have removed and that no reader needs any more.
	Vacuum(ctx context.Context, base Snapshot) (deleted int, _ error)
	// Close lets go of the lake. Unless suspend is set, it first removes the journal.
	Close(ctx context.Context, suspend bool) error
}

// A Snapshot is a lake as one commit left it. Any number of goroutines may use it.
type Snapshot interface {
	State() State
	// Files gives the files of the partitions, or of the whole lake if partitions is nil. Those of one
	// partition come in the order in which they are read.
	Files(partitions []string) stream.Stream[File]
	// Note returns what the last commit that had this key among its Change.Notes stored, or nil.
	Note(ctx context.Context, key string) ([]byte, error)
	// Permits refuses a lake that weir must not write, or with removal, one that it must not remove rows from.
	Permits(removal bool) error
	// StoredKey returns the key of a new partition as readers will get it, or why the lake cannot hold its value.
	// Several goroutines may call it.
	StoredKey(view.Field) (view.Field, error)
}

// A State is what is known of a Snapshot without reading its list of files.
type State struct {
	// Exists says that there has been a commit, and Empty that the lake has no file.
	Exists, Empty bool
	// Files counts the files, those of expired partitions included. It is 0 if the catalog cannot tell.
	Files int64
	// Version is the number of the last commit. Replaced is that of the last one that is known to have removed files.
	Version, Replaced int64
	// ID changes whenever files that were staged earlier can no longer be committed.
	ID string
	// Next is the number of the next file. A Shared lake has several writers at once, so its files get
	// names that are unique without a number, and earlier versions of it can still be read.
	Next   int64
	Shared bool

	Layout Layout
}

// A Layout says how the files of a lake are stored. Manifests store it.
type Layout struct {
	// Format is the ending of the files without its dot, and before those of compression and encryption.
	Format string `json:"format,omitempty"`
	// Compress and Level are those of whole files, or of the pages of Parquet.
	Compress  string `json:"compress,omitempty"`
	Level     int    `json:"level,omitempty"`
	Encrypted bool   `json:"encrypted,omitempty"`
	// Delta says that a Delta log lists the files, in place of a manifest.
	Delta bool `json:"delta,omitempty"`

	// Keys name the folders of the partitions, outermost first, as they are spelled there. Program gave
	// their values. It is empty if it is not known, and is never to be trusted.
	Keys    []string `json:"partition_by,omitempty"`
	Program string   `json:"program,omitempty"`

	// Columns are those of a table, as package table stores them.
	Columns json.RawMessage `json:"columns,omitempty"`
}

// IsTable reports whether the files have columns.
func (l Layout) IsTable() bool {
	return l.Format == "parquet" || l.Format == "csv" || l.Format == "tsv"
}

// A Change is what one commit does.
type Change struct {
	// ID is unique to the commit. CommitAll sets it.
	ID string
	// Add holds the new files, those of a partition together and in order. Remove holds files that Snapshot.Files gave.
	Add    []Staged
	Remove []File
	// Numbers is how many file numbers the new files have used up.
	Numbers int64
	// Layout is that of the lake after the commit.
	Layout Layout

	// Whole says that Remove is every file of the base. SameRows says that Add has just the rows of Remove.
	Whole, SameRows bool
	// Copies, if not nil, has the names of the files in Add that have just the rows of Remove, in wider types.
	Copies map[string]bool
	// Depends reports whether the commit would have been another if the base had had this file too. It
	// is nil for a commit that only adds.
	Depends func(File) bool

	// Notes are kept by key until a later commit stores the same key. A nil note is removed.
	Notes map[string][]byte
	// Run, if set, stands for the command and its inputs, for Catalog.Interrupted.
	Run string
	// Unacknowledged says that the run has more to publish, so that the commit counts as interrupted
	// until Catalog.Forget is called.
	Unacknowledged bool
	// Binding says that a journal counts on the commit, so that a run that fails must not undo it.
	Binding bool
	// Scratch holds the tickets of local files that are of no use after the commit.
	Scratch []string
}

// The keys of the notes that weir keeps.
const (
	NotePosition = "position" // how far a follower has read
	NoteRuns     = "runs"     // the runs that --resume does not repeat
	NoteTaken    = "taken"    // the input files that --append --resume has committed
)

// Options say how a Catalog is opened.
type Options struct {
	// Delta says that the lake is a Delta table, or is to become one.
	Delta bool
	// Resume keeps what an earlier run has staged, and its journal, until Clear is called.
	Resume bool
	// ClusterJob says that the folder JobState is the caller's.
	ClusterJob bool
	// Decided reports whether the lake in dir, which has no manifest, had the commit id at this version
	// or later. Folder asks that of a lake that led a commit which was interrupted.
	Decided func(ctx context.Context, dir, id string, version int64) (bool, error)
	// Notify, if set, is told what the user should hear.
	Notify func(message string)
}
