// Package lake writes many files that are committed together, in a folder or under an s3:// prefix.
//
// [Open] takes a dataset and settles whatever the last run left. A [Writer] turns chunks of rows into
// files that are staged: whole and durable, but not visible. [Commit] makes them the dataset's.
// A Dataset may commit any number of times, each with a new Writer. After any failure, close it and
// open it again: its manifest then tells which commit was the last.
//
// Package catalog has the stored formats, and reads datasets. docs/datasets.md gives the steps of a commit.
package lake

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/disk"
	"github.com/weir-streams/weir/internal/store"
)

// journalPath is where a run that can resume keeps its journal. Every commit removes it.
const journalPath = catalog.Bookkeeping + "/journal"

// A Refusal is an error that another try will not mend.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// ErrSecondWriter means that another run holds a local dataset, or has committed first to one on S3.
const ErrSecondWriter = Refusal("another run is writing to it")

func refusef(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

// IsName reports whether an output's name is that of a dataset.
func IsName(name string) bool {
	return strings.HasSuffix(name, "/") || store.KindOf(name) == store.Local && endsInSeparator(name)
}

// A Mode says what a commit does with the files that are there.
type Mode int

// The modes.
const (
	Create            Mode = iota // there must be no dataset yet
	Append                        // keep them
	ReplacePartitions             // remove those of the partitions that get new files
	ReplaceAll                    // remove them all
)

// Options say how a dataset is opened.
type Options struct {
	// Resume keeps what an earlier run has staged, and its journal, for Writer.Restore.
	Resume bool
	// ClusterJob says that the folder's other files are the caller's, and are about to be committed.
	ClusterJob bool
	// Shared says that the folder catalog.JobState is the caller's, and may hold the files of Shares.
	Shared bool
	// Note, if set, is told what the user should hear.
	Note func(message string)
}

// A Dataset is open for writing. A local one is locked. On S3 a second writer is refused when it
// commits. A Dataset is not safe for concurrent use.
type Dataset struct {
	store   *store.Store
	options Options
	name    string // as the user gave it
	dir     string // absolute, if it is local
	work    string // dir, or for a new local dataset the hidden folder that will become it
	lock    disk.File

	base catalog.Dataset // the last commit; zero if there is none
	tag  string          // of its file
	mode Mode

	stage      *Stage
	committing bool // an intent may be stored, and has not been carried out
	swept      bool // the uploads of dead runs are gone
}

// Open blocks until it has taken the dataset called name and has completed or undone a commit that
// was interrupted. It refuses a folder that holds something else. The Dataset must be closed.
func Open(ctx context.Context, s *store.Store, name string, o Options) (*Dataset, error) {
	d := &Dataset{store: s, options: o, name: store.Display(name), dir: name, work: name}
	var err error
	switch store.KindOf(name) {
	case store.Local:
		err = d.openFolder(ctx)
	case store.S3:
		err = d.recover(ctx)
	default:
		err = refusef("a dataset is a folder or an s3:// prefix, and %s is neither", d.name)
	}
	if err == nil && d.base.ID == "" {
		err = d.checkVacant(ctx)
	}
	if err != nil {
		_ = d.unlock()
		return nil, err
	}
	return d, nil
}

func (d *Dataset) local() bool { return store.KindOf(d.dir) == store.Local }

// path returns the present name of a path in the dataset.
func (d *Dataset) path(name string) string { return store.Join(d.work, name) }

func (d *Dataset) notef(format string, args ...any) {
	if d.options.Note != nil {
		d.options.Note(fmt.Sprintf(format, args...))
	}
}

// checkVacant refuses a folder that has files but no manifest, since a manifest would hide them from
// those who read by it.
func (d *Dataset) checkVacant(ctx context.Context) error {
	if d.options.ClusterJob {
		return nil
	}
	if _, err := catalog.Read(ctx, d.store, d.path(catalog.Name)); err == nil {
		return nil
	}
	prefix := catalog.Prefix(d.work)
	for info, err := range d.store.Scan(ctx, prefix, store.ScanOptions{Deep: !d.local()}) {
		if err != nil {
			return err
		}
		name := info.Name[len(prefix):]
		hidden := name == "" || name[0] == '.' || name[0] == '_' || name == "lost+found/"
		marker := !d.local() && strings.HasSuffix(name, "/")
		if !hidden && !marker || !d.options.Shared && strings.HasPrefix(name, catalog.JobState+"/") {
			return refusef("%s holds %s but no manifest, so it is not a dataset; empty it or name another folder", d.name, name)
		}
	}
	return nil
}

// Position returns what the last commit that had one was given as Change.Position.
func (d *Dataset) Position() json.RawMessage { return d.base.Position }

// Columns returns what the last commit that had them was given as Change.Columns, unless all files
// have been replaced since.
func (d *Dataset) Columns() json.RawMessage { return d.base.Columns }

// HasRun reports whether a recent commit was given this Change.Run, and nothing was replaced since.
func (d *Dataset) HasRun(run string) bool { return slices.Contains(d.base.Runs, run) }

// JustReplaced reports whether the last commit replaced files.
func (d *Dataset) JustReplaced() bool { return d.base.Replaced == d.base.Commit }

// Commits returns the number of the last commit, which is 0 for a new dataset.
func (d *Dataset) Commits() int64 { return d.base.Commit }

// Exists reports whether anything has been committed.
func (d *Dataset) Exists() bool { return d.base.ID != "" }

// JournalName returns where the run may keep a journal until the next commit.
func (d *Dataset) JournalName() string { return d.path(journalPath) }

// Begin readies the next commit, and returns the Stage for its files.
func (d *Dataset) Begin(ctx context.Context, mode Mode) (*Stage, error) {
	exists := d.Exists()
	if !exists && !d.options.ClusterJob {
		job, err := catalog.Read(ctx, d.store, d.path(catalog.Name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		exists = err == nil
		if exists && mode != Create {
			if err := d.adopt(ctx, job); err != nil {
				return nil, err
			}
		}
	}
	if exists && mode == Create {
		return nil, refusef("%s already holds a dataset; add to it with --append, or use --replace", d.name)
	}
	d.begin(mode)
	return d.stage, nil
}

func (d *Dataset) begin(mode Mode) {
	first := d.base.Next
	d.mode = mode
	d.stage = newStage(d.store, d.work, catalog.Bookkeeping, func(n int64) string { return catalog.PartName(first + n) })
	d.stage.base, d.stage.admit = d.base.ID, d.admit
}

func (d *Dataset) admit(keys []string) error { return d.Base().admit(d.name, keys) }

// adopt gives a cluster job's result, which has a manifest of version 1, one of version 2.
func (d *Dataset) adopt(ctx context.Context, job *catalog.Manifest) error {
	d.begin(Append)
	return Commit(ctx, ChangeOfJob(d, job))
}

// ChangeOfJob returns the Change that takes in the files of a manifest of version 1 where they are.
func ChangeOfJob(d *Dataset, job *catalog.Manifest) Change {
	c := Change{Dataset: d, Batch: Batch{Numbers: int64(len(job.Parts))}, Job: job.Job}
	for _, f := range job.Rejects {
		c.Rejects = append(c.Rejects, catalog.Staged{File: f})
	}
	for _, f := range job.Parts {
		f.Unlined = !job.Lines
		c.Files = append(c.Files, catalog.Staged{File: f})
	}
	return c
}

// Close discards what has not been committed, and lets go of the dataset. It works even if the
// context has ended. What it cannot clear, the next run does.
func (d *Dataset) Close(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	var err error
	if d.local() {
		err = d.tidyFolder(ctx)
	} else if !d.committing {
		err = d.discardUploads(ctx)
	}
	return errors.Join(err, d.unlock())
}

func (d *Dataset) discardUploads(ctx context.Context) error {
	if d.stage == nil {
		return nil
	}
	if d.options.Resume {
		if err := d.store.Remove(ctx, d.JournalName()); err != nil {
			return err
		}
	}
	return d.stage.Discard(ctx)
}

// Suspend lets go of the dataset, and leaves the staged files and the journal to a run that resumes.
func (d *Dataset) Suspend() error {
	if d.lock != nil && d.untouched() {
		return d.tidyFolder(context.Background())
	}
	return d.unlock()
}
