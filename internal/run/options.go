package run

import (
	"encoding/json"
	"io"
	"time"

	"github.com/weir-streams/weir/internal/eval"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/source"
	"github.com/weir-streams/weir/internal/spool"
)

// Options are the parts of a run. Those up to Notify are required.
type Options struct {
	Source  source.Source
	Outputs *sink.Set
	// Evaluation returns the stage that runs the programs for one period, and prints for the outputs.
	Evaluation func(*sink.Set, source.Period) (*eval.Stage, error)

	Began        time.Time
	Spool        *spool.Spool // only for the Result
	Tables       Tables
	Monitor      *progress.Monitor
	Stderr       io.Writer // for what the programs print as messages
	Warn, Notify func(text string)

	// Command is the job's fingerprint, which a checkpoint or a carried state must have. MaxRejects is
	// the limit that a checkpoint must be within.
	Command         string
	MaxRejects      *int64
	CheckpointEvery time.Duration
	Rate            Rate

	// Judge and then BeforeCommit see each period when its outputs are prepared. An error of theirs keeps
	// it from being published. Committed follows each commit but the last.
	Judge, BeforeCommit, Committed func(Result) error

	// Reopen, if set, makes the run outlast failures of its outputs, until Stop is closed. It returns them anew.
	Reopen func() (*sink.Set, error)
	Stop   <-chan struct{}
}

// A Rate paces the input. Zero fields set no limit.
type Rate struct {
	Bytes   float64 // a second, after decompression
	Records float64 // a second
}

// Tables are what the tables among the inputs share, such as the types of CSV columns.
type Tables interface {
	// Save returns the types that are known, for a position, and Restore takes them up again. published
	// says that results have been committed under them.
	Save() json.RawMessage
	Restore(saved json.RawMessage, published bool) error
	// Skipped returns how many rows were no records.
	Skipped() int64
}
