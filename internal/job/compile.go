package job

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/schema"
	"github.com/weir-streams/weir/internal/window"
)

// A TeeError is a fault in the text of a tee's program.
type TeeError struct {
	Output string // without the secrets of a URL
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
			return &TeeError{Output: label(tee.Output), Err: bad}
		} else if err != nil {
			return err
		}
		j.tees = append(j.tees, program)
	}
	return nil
}

// compileTime compiles the program that gives a record's time.
func (j *Job) compileTime() (err error) {
	if j.Definition.Time != "" {
		j.time, err = jq.Compile(j.Definition.Time, j.options)
	}
	if err != nil {
		return fault.Usagef("%v: %v", option.Time, err)
	}
	return nil
}

// optionsIn returns what the main program and the tees see in a window. A variable is a constant to the
// compiler, so they are compiled for each. Before the first, they are compiled for the zero Window.
func (j *Job) optionsIn(w window.Window) jq.Options {
	o := j.options
	if j.Definition.Time != "" {
		o.Recompiled = true
		o.Named = append(slices.Clone(o.Named), value.Member{Key: "window", Value: w.Value()})
	}
	return o
}

// inWindow returns the job with its programs compiled for a window.
func (j Job) inWindow(w window.Window) (*Job, error) {
	j.tees = nil
	if err := j.compileBranches(j.optionsIn(w)); err != nil {
		return nil, err
	}
	j.plans = j.makePlans()
	return &j, nil
}

// longArray is the size of JSON from which Access.RereadsArrays applies.
const longArray = 1 << 20

// parseArguments gives the programs their variables.
func (j *Job) parseArguments(access Access) error {
	j.variables = new(variables)
	for _, arg := range j.Definition.Named {
		var v value.Value
		var err error
		if arg.Input != "" || access.RereadsArrays && len(arg.JSON) >= longArray && arg.JSON[0] == '[' {
			j.variables.files = append(j.variables.files, &jq.File{Name: arg.Name})
		} else {
			v, err = value.Parse(value.Bytes(arg.JSON))
		}
		if err != nil {
			return fault.Usagef("$%s: %v", arg.Name, err)
		}
		j.options.Named = append(j.options.Named, value.Member{Key: arg.Name, Value: v})
	}
	j.options.Files = j.variables.files
	for i, text := range j.Definition.Positional {
		v, err := value.Parse(value.Bytes(text))
		if err != nil {
			return fault.Usagef("$ARGS.positional[%d]: %v", i, err)
		}
		j.options.Positional = append(j.options.Positional, v)
	}
	return nil
}

// directives matches the imports at the start of a program, which must stay outside any brackets.
var directives = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\s*(#.*\n|(import|include|module)\b[^;]*;))*`)
})

// compileForDataset compiles the programs that say where results go, and which rows they replace.
func (j *Job) compileForDataset() (err error) {
	d := &j.Definition
	if d.PartitionBy != "" {
		j.partitionBy, err = j.compileOption(option.PartitionBy, d.PartitionBy)
	}
	switch {
	case err != nil:
	case d.Upsert != "":
		j.rule, err = j.compileRule(option.Upsert, d.Upsert, "[%s\n]")
	case d.ReplaceWhere != "" && strings.TrimSpace(d.ReplaceWhere) != "true":
		j.rule, err = j.compileRule(option.ReplaceWhere, d.ReplaceWhere, "any((%s\n); .)")
	}
	return err
}

// compileRule compiles text, and also text within the given form.
func (j *Job) compileRule(name option.Name, text, form string) (*lake.Rule, error) {
	given, err := j.compileOption(name, text)
	if err != nil {
		return nil, err
	}
	imports := directives().FindString(text)
	rule := &lake.Rule{Name: name, Given: given, Text: imports + fmt.Sprintf(form, text[len(imports):])}
	rule.Single, err = j.compileOption(name, rule.Text)
	return rule, err
}

// compileOption compiles the program that an option gives, which runs on each result by itself.
func (j *Job) compileOption(name option.Name, text string) (*jq.Program, error) {
	program, err := jq.Compile(text, j.options)
	if bad, ok := errors.AsType[*jq.CompileError](err); ok {
		bad.File = cmp.Or(bad.File, name.Flag)
	}
	if err == nil && (program.Stateful() || program.UsesLine()) {
		err = fault.Usagef("%v runs on each result, so it cannot use input, inputs, input_line_number or halt", name)
	}
	return program, err
}

// compileSchema returns nil if the option was not given.
func compileSchema(of option.Name, source *schema.Source) (*schema.Schema, error) {
	if source == nil {
		return nil, nil //nolint:nilnil // see above
	}
	compiled, err := schema.Compile(source)
	if err != nil {
		return nil, fault.Usagef("%v: %v", of, err)
	}
	return compiled, nil
}

func (j *Job) compileSchemas() (err error) {
	j.schema, err = compileSchema(option.Schema, j.Definition.Schema)
	if err == nil {
		j.outSchema, err = compileSchema(option.OutSchema, j.Definition.OutSchema)
	}
	return err
}
