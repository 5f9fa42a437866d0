// Package job has the options of a job, checks them, and wires the parts of a run together. The command, the
// server and the cluster's workers all describe their work as a [Definition], [Compile] it and call [Job.Run].
package job

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weir-streams/weir/internal/catalog"
	"github.com/weir-streams/weir/internal/delta"
	"github.com/weir-streams/weir/internal/eval"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/schema"
	"github.com/weir-streams/weir/internal/spool"
	"github.com/weir-streams/weir/internal/whole"
)

// Access says what programs may see of the machine that runs them. The zero Access is nothing.
type Access struct {
	Env     []string // NAME=value pairs for $ENV and env
	Modules bool     // whether they may read files as modules

	// RereadsArrays says that a long array in a variable is read as the records of an Input are, by each
	// run. It suits a variable that was such an input before [EmbedVariables].
	RereadsArrays bool
}

// A Job is a Definition with its programs compiled. Any number of goroutines may run it at once.
type Job struct {
	// Definition may be changed in a copy of the Job, except for programs, variables, schemas and paths.
	Definition Definition

	options   jq.Options
	variables *variables
	needed    *reach.Set // of each record, if the job only reads those of a variable
	main      *jq.Program
	tees      []*jq.Program
	plans     plans
	each      *format.Path
	time      *jq.Program // of Definition.Time, or nil

	partitionBy *jq.Program    // nil if there is none
	rule        *lake.Rule     // of ReplaceWhere or Upsert; nil if there is none
	inherited   Inheritance    // nil until it is known
	compacts    bool           // the job is that of Compact
	tidying     *lake.Tidying  // of a follower's compaction; else nil
	table       *delta.Table   // the input, if the run reads its new rows; else nil
	variable    *arrayVariable // the job is that of readRecords, and fills this

	schema, outSchema *schema.Schema // nil if there is none
}

// plans say how the programs over the whole input run. A program that has none runs as it is.
type plans struct {
	main   *whole.Plan
	noMain error         // why the main program has none, if it is over the whole input
	tees   []*whole.Plan // for each tee

	elements []*whole.Elementwise // as planElements gives them
}

// any reports whether some program has a plan.
func (p plans) any() bool {
	return p.main != nil || slices.ContainsFunc(p.tees, func(tee *whole.Plan) bool { return tee != nil })
}

// An Inheritance has, by the name of each dataset, the parts of its layout that a job takes from it. It has
// nothing where the job would do the same anyway. Cluster plans store it.
type Inheritance map[string]catalog.Layout

// variables are those of a Job and all its copies. They are read for the first that needs them, and freed
// after the last.
type variables struct {
	files []*jq.File

	mu    sync.Mutex
	users int
	spool *spool.Spool
	frees []func()
	texts map[string]*spool.Buffer // the records of each file, if the programs' sum is wanted

	sumFailure atomic.Pointer[error] // of reading those, which has left a sum wrong
}

// An arrayVariable is a variable of a job that holds the records of an input.
type arrayVariable struct {
	name string
	of   *Definition
}

// programs returns the main program, the tees', and that of --partition-by.
func (j *Job) programs() []*jq.Program {
	programs := append([]*jq.Program{j.main}, j.tees...)
	if j.partitionBy != nil {
		programs = append(programs, j.partitionBy)
	}
	return programs
}

// sequential reports whether the main program must see the records in order, on one goroutine.
func (j *Job) sequential() bool {
	return j.plans.main == nil && eval.Sequential(j.main, j.Definition.NullInput, j.Definition.Slurp)
}

// carriesState reports whether the results of some program depend on more than one record.
func (j *Job) carriesState() bool { return j.sequential() || j.plans.any() || j.time != nil }

// countsLines reports whether each block must know its line: a program asks, or the block before it
// may be of another file or period.
func (j *Job) countsLines() bool {
	return j.Definition.Periodic() || j.time != nil || slices.ContainsFunc(j.programs(), (*jq.Program).UsesLine)
}

// readsInput reports whether anything will ask for a record.
func (j *Job) readsInput() bool {
	return !j.Definition.NullInput || j.main.Stateful() || len(j.tees) > 0
}

// NewSpool returns where a run keeps what it holds across records. It costs nothing until it is used.
func (j *Job) NewSpool(s Setup) *spool.Spool {
	d := &j.Definition
	budget := s.Memory
	if budget == nil && d.Memory != 0 {
		budget = spool.NewBudget(d.Memory)
	}
	return spool.New(spool.Options{Dir: d.SpoolDir, Budget: budget, MaxDisk: s.MaxSpool, Encrypt: len(d.Recipients) > 0 || len(s.Identities) > 0})
}
