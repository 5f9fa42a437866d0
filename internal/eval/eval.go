// Package eval is the middle stage of a run: it runs the programs on the records of each block, on
// every core, and hands on what they print in input order. Bad records end the run or become rejects.
package eval

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/sink"
	"github.com/weir-streams/weir/internal/whole"
	"github.com/weir-streams/weir/stream"
)

// A Branch is a program, and the output that its results are printed for.
type Branch struct {
	Program  *jq.Program
	Plan     *whole.Plan // if not nil, the program is over the whole input, and runs by this
	Encoding sink.Encoding
	// Elements runs the program on blocks that have a format.ArrayPart. Only the main program may collect
	// them, and only for a *format.Printer.
	Elements *whole.Elementwise
	Name     string // of the output, for the errors of a tee
}

// Rejects say where bad records go.
type Rejects struct {
	Encoding sink.Encoding
	Max      int64 // one more than this ends the run; negative: no limit
}

// Options configure a Stage.
type Options struct {
	Main    Branch
	Tees    []Branch // each runs on every record, whatever Null and Slurp say, and without a Plan carries no state
	Rejects *Rejects // nil: the first bad record ends the run

	Null      bool // -n: the main program runs once, on null; records are read only if something asks
	Slurp     bool // -s: its one input is an array of all records
	SlurpText bool // with Slurp, the records are strings, and are joined into one instead
	ReadAll   bool // the records that a program under Null does not ask for are read all the same
	Periods   Periods

	Whole whole.Options // for the branches that have a Plan
	// Exchange, if set, is given the State of each Plan once the input has ended, to save it or to load
	// others into it. It says whether that program is then to give its results.
	Exchange func(context.Context, *whole.Plan, *whole.State) (finish bool, _ error)

	Workers           int
	ChunkSize         int   // results are handed on when a program has printed this much
	FlushEveryRecords int64 // or after this many records, if not 0
	MaxRecord         int   // bounds what one record may print while it can still become a reject
}

// Sequential reports whether a main program that has no Plan must see the records in order, on one goroutine.
func Sequential(main *jq.Program, null, slurp bool) bool { return null || slurp || main.Stateful() }

// A Stage evaluates the blocks of one run.
type Stage struct {
	options   Options
	spare     sync.Pool // of *Results
	longTexts sync.Pool // of *[]byte: buffers that the output of a long record has stretched
	torn      atomic.Bool
}

// New returns a Stage.
func New(o Options) *Stage { return &Stage{options: o} }

// Results runs the programs on blocks, which begin at from. Each Results is valid until emit returns.
// A failure comes after the results of all records before it: a *fault.RecordError, a *jq.Halt, or an
// error of blocks as it is.
func (s *Stage) Results(blocks stream.Stream[*format.Block], from State) stream.Stream[*Results] {
	o := s.options
	results := stream.Ordered(blocks, o.Workers, s.newWorker)
	if o.Main.Plan == nil && Sequential(o.Main.Program, o.Null, o.Slurp) {
		results = s.pack(s.inSequence(blocks, from.Carried))
	}
	if !s.hasPlans() {
		return s.account(results, from)
	}
	lines := from.Position.Lines
	return stream.Map(s.account(s.withRemainders(results, &lines), from), func(r *Results) (*Results, error) {
		lines = r.State.Position.Lines
		return r, nil
	})
}

// branches returns the tees and then the main program: the order in which they run on a record, so
// that the main one prints nothing for a record that fails a tee.
func (s *Stage) branches() []Branch {
	return append(slices.Clone(s.options.Tees), s.options.Main)
}
