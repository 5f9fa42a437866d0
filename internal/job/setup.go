package job

import (
	"context"
	"encoding/json"
	"io"
	"time"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/format/csv"
	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/run"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/source"
	"github.com/weir-streams/weir/internal/spool"
	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/whole"
)

// Stdout is the label of standard output in errors and results.
const Stdout = "<stdout>"

// A Setup is what surrounds one run and cannot be written down: streams, secrets, and what it shares
// with other runs. The zero Setup serves a job whose inputs and outputs are all named.
type Setup struct {
	Stdin io.Reader // what the input Standard reads; nil is the process's
	// Inputs, if not nil, are read in place of the Definition's.
	Inputs []input.Request
	// Posted, if set, is the input of a Periodic run in place of both.
	Posted *source.Posted
	// Writers take the outputs that have their names, such as Standard, and are not closed. The run
	// waits for a Write in progress.
	Writers map[string]io.Writer
	// HeldBack says that nobody reads the Writers before the run has ended, so a table there takes its
	// columns from every result.
	HeldBack bool
	// Summarize, if set, returns what takes the main program's results in place of their output.
	Summarize func(main sink.Destination) sink.Destination
	// Stderr receives what debug, stderr and halt_error print, in input order, from one goroutine at a time.
	Stderr io.Writer
	// Warn is told what a user must not miss, and Notify what --quiet may hide: one line for each
	// call, from any goroutine.
	Warn, Notify func(text string)

	Store      *store.Store
	Identities codec.Identities // open encrypted inputs
	// Stages take the files of the datasets that have their names, which the caller commits.
	Stages map[string]*lake.Stage
	// Gathering, if set, has the datasets commit what other runs have staged. It is for Job.WithOutputs.
	Gathering *lake.Gathering
	// Piece, if set, makes the run one of many that share the programs over the whole input.
	Piece *Piece
	// Types, if set, are those of the columns of CSV input, as Job.SurveyTables has found them for many runs.
	Types json.RawMessage
	// Hash asks for the SHA-256 of every output, as stored, in the Result.
	Hash bool
	// BeforeCommit is called before each commit, when its results are durable. Its error keeps them from being published.
	BeforeCommit func(Result) error

	// Stop ends a Periodic run, once it is closed, as if its input had ended: what has arrived is committed.
	Stop <-chan struct{}
	// Committed is called after each commit of a Periodic run but the last, and while a follower's commits
	// fail, before each new try. Its error ends the run.
	Committed func(Result) error

	Monitor *progress.Monitor  // lets another goroutine follow the run
	Memory  *spool.Budget      // shared with other runs, in place of Definition.Memory
	Tapes   *format.TapeBudget // shared with other runs

	MaxSpool        int64         // the most that the run may spool to disk; 0: no limit
	BlockSize       int           // input bytes handed to a worker at a time; 0 chooses. Results do not depend on it.
	CheckpointEvery time.Duration // 0: a second

	// surveysFirst is for a run that can neither begin again nor make do with the start of its CSV inputs.
	surveysFirst bool
	tables       *csv.Tables // set by Job.withTables
	listsPieces  bool        // set by Job.List
}

// withDefaults returns s with nothing left nil that a stage would use. The caller closes a Store that it did not give.
func (s Setup) withDefaults() Setup {
	if s.Stderr == nil {
		s.Stderr = io.Discard
	}
	if s.Warn == nil {
		s.Warn = func(string) {}
	}
	if s.Notify == nil {
		s.Notify = func(string) {}
	}
	if s.Store == nil {
		s.Store = &store.Store{}
	}
	if s.Monitor == nil {
		s.Monitor = &progress.Monitor{}
	}
	if s.CheckpointEvery == 0 {
		s.CheckpointEvery = time.Second
	}
	return s
}

// A Piece is a run that shares the programs over the whole input with others.
type Piece struct {
	// Number is the place of its inputs among those of the others, from 0.
	Number int
	// Exchange is given the State of each of the Plans once the inputs have ended, to save it or to load
	// others into it. It says whether that program is then to give its results.
	Exchange func(context.Context, *whole.Plan, *whole.State) (finish bool, _ error)
}

// A Result is what a run did.
type Result = run.Result
