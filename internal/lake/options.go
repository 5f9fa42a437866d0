package lake

import (
	"context"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/store"
)

// SinkOptions describe a Sink. Name, Layout, Files.Spool, Files.Workers, Jobs, Store, Monitor, Warn and
// Notify are required.
type SinkOptions struct {
	Name string
	// Main says that it is the run's main output, and Rejects that it takes the bad records.
	Main, Rejects bool
	Mode          Mode
	Rule          *Rule // for ReplaceWhere and Upsert
	// Tidying, if set, makes a Compact one of the many that a follower runs.
	Tidying *Tidying
	// AwaitTidying, if set, blocks until no such compaction is under way. The next starts only after a commit.
	AwaitTidying func()

	Layout      catalog.Layout // of the new files, apart from its keys and columns
	PartitionBy *jq.Program    // gives the keys and values of each result's folders; may be nil
	Printer     format.Printer // of the rows, unless Files has a Table
	// Files says what files are made. The Sink fills in Checkpoints and Stored.
	Files WriterOptions

	// Identity is set for a run whose inputs end. With it, a run that is repeated after a kill adds nothing.
	Identity *Identity
	// Resume says that the run keeps a journal, and that it is not done again even if it had ended.
	// Takes says further that each input file is added once, whatever other files come with it.
	Resume, Takes bool

	// Stage, if set, takes the files, for the caller to commit. The dataset is not opened, and Commit only
	// hands them over to Stage.Batch.
	Stage *Stage
	// Gathering, if set, makes the Sink the one that commits such files. See Sink.Adopt.
	Gathering *Gathering

	Jobs         Jobs
	Identities   codec.Identities // open the dataset's own files
	Store        *store.Store
	Monitor      *progress.Monitor
	Warn, Notify func(text string)
}

// updates reports whether the run reads the rows that it replaces.
func (o *SinkOptions) updates() bool {
	return o.Mode == ReplaceWhere && o.Identity != nil && o.Identity.Rewritten != nil
}

// keepsCheckpoints reports whether a later run can continue from the rows so far. An update cannot read its
// rows from an offset. An upsert holds them in the spool, as does a table that waits for its columns, unless
// they may lie beside its files in the clear.
func (o *SinkOptions) keepsCheckpoints() bool {
	sealed := store.KindOf(o.Name) != store.Local || len(o.Files.Recipients) > 0
	waits := sealed && o.Files.Table != nil && o.Files.Table.Waits()
	return o.Resume && o.Mode != Upsert && !o.updates() && !waits
}

// A Rule is the program that says which rows a commit removes: the predicate of ReplaceWhere, or the key of
// Upsert. It sees rows and results with the keys of their partitions as fields.
type Rule struct {
	// Name is the option that gives it.
	Name option.Name
	// Given is the program as the user wrote it.
	Given *jq.Program
	// Single gives exactly one result for each row: whether some output of the predicate is true, or the
	// array of the key's outputs. Text is its text.
	Single *jq.Program
	Text   string
}

// Jobs run other jobs over the files of a dataset, as the run that writes it would read and write them.
type Jobs interface {
	// Scan runs a program on the files, and gives its results to a Destination. With noHeader, CSV has none.
	Scan(ctx context.Context, program string, files []input.Request, noHeader bool, to sink.Destination) error
	// Copy writes the rows of Parquet files to a Stage, with their types.
	Copy(ctx context.Context, files []input.Request, to *Stage) error
}
