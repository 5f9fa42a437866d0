package job

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"

	"github.com/weir-streams/weir/internal/delta"
	"github.com/weir-streams/weir/internal/eval"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/schema"
	"github.com/weir-streams/weir/internal/window"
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

// A TeeError is a fault in the text of a tee's program.
type TeeError struct {
	Output string
	Err    *jq.CompileError
}

func (e *TeeError) Error() string { return e.Err.Error() }
func (e *TeeError) Unwrap() error { return e.Err }

// Compile opens no input or output. Its error is a *jq.CompileError, perhaps inside a *TeeError, or
// the *fault.UsageError with which every run would be refused.
func Compile(d Definition, access Access) (j Job, err error) {
	j = Job{Definition: d, options: jq.Options{Env: access.Env, Modules: access.Modules, Search: d.Search}}
	if err := j.parseArguments(access); err != nil {
		return j, err
	}
	if err := j.compilePrograms(); err != nil {
		return j, err
	}
	if err := j.compileSchemas(); err != nil {
		return j, err
	}
	j.plans = j.makePlans()
	if err := j.check(); err != nil {
		return j, err
	}
	if d.Each != "" {
		j.each, err = format.ParsePath(d.Each)
	}
	return j, err
}

func (j *Job) compilePrograms() error {
	err := j.compileBranches(j.optionsIn(window.Window{}))
	if err == nil {
		err = j.compileTime()
	}
	if err != nil {
		return err
	}
	return j.compileForDataset()
}

// compileBranches compiles the main program and the tees.
func (j *Job) compileBranches(ofTees jq.Options) (err error) {
	d, options := &j.Definition, ofTees
	options.RunsOnce = d.NullInput || d.Slurp
	if d.ProgramFile != "" {
		options.Dir = filepath.Dir(d.ProgramFile)
	}
	j.main, err = jq.Compile(d.Program, options)
	if bad, ok := errors.AsType[*jq.CompileError](err); ok {
		bad.File = cmp.Or(bad.File, d.ProgramFile)
	}
	if err != nil {
		return err
	}
	for _, tee := range d.Tees {
		program, err := jq.Compile(tee.Program, ofTees)
		if bad, ok := errors.AsType[*jq.CompileError](err); ok {
			return &TeeError{Output: tee.Output, Err: bad}
		} else if err != nil {
			return err
		}
		j.tees = append(j.tees, program)
	}
	return nil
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
