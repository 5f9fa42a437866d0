package job

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/lookup"
	"github.com/weir-streams/weir/internal/spool"
	"github.com/weir-streams/weir/stream"
)

// This file reads the variables that are the records of an input. That is done once the programs are
// compiled, so that only what they can reach is kept.

// A VariableError is a failure to read the records of a variable.
type VariableError struct {
	Name string
	Err  error
}

func (e *VariableError) Error() string { return fmt.Sprintf("$%s: %v", e.Name, e.Err) }
func (e *VariableError) Unwrap() error { return e.Err }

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

// ReadVariables reads the variables that are the records of an input, and holds them until release is
// called. Run does so by itself, unless they are held. The error is a *[VariableError].
func (j *Job) ReadVariables(ctx context.Context, s Setup) (release func(), err error) {
	v := j.variables
	if len(v.files) == 0 {
		return func() {}, nil
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.users == 0 {
		v.spool, v.texts = j.newSpool(s), map[string]*spool.Buffer{}
		for _, f := range v.files {
			if err := j.readVariable(ctx, f, s.withDefaults()); err != nil {
				v.free()
				return nil, &VariableError{f.Name, err}
			}
		}
	}
	v.users++
	return func() {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.users--
		if v.users == 0 {
			v.free()
		}
	}, nil
}

func (v *variables) free() {
	for _, free := range v.frees {
		free()
	}
	v.spool.Close()
	v.frees, v.texts = nil, nil
}

// spooled returns the bytes that the variables have put in the spool. They must be held.
func (v *variables) spooled() int64 {
	if v.spool == nil {
		return 0
	}
	return v.spool.Written()
}

func (j *Job) readVariable(ctx context.Context, f *jq.File, s Setup) error {
	d, v := &j.Definition, j.variables
	o, needs := lookup.Options{Program: j.main, Spool: v.spool, Workers: d.workers()}, lookup.Needs(f)
	for _, other := range v.files {
		o.Indexes += len(other.Indexes)
	}
	text, free := v.spool.NewBuffer(), func() {}
	if d.Resume || d.Follow || slices.ContainsFunc(d.OutputNames(), lake.IsName) { // which store the programs' sum
		v.texts[f.Name], o.Text, needs = text, text, reach.All()
	}
	v.frees = append(v.frees, func() { free() })
	arg := d.Named[slices.IndexFunc(d.Named, func(a Argument) bool { return a.Name == f.Name })]
	return readRecords(ctx, arg, d, s, needs, func(ctx context.Context, blocks stream.Stream[*format.Block]) (err error) {
		free() // what an earlier attempt has left
		text.Close()
		free, err = lookup.Read(ctx, f, blocks, o)
		return err
	})
}

// withVariables is Run, for a Setup that has its defaults.
func (j Job) withVariables(ctx context.Context, s Setup) (Result, error) {
	d := j.Definition
	if j.rule != nil && slices.ContainsFunc(d.Named, func(a Argument) bool { return a.Input != "" }) {
		// The rule is also a program of the jobs that read the dataset.
		if err := EmbedVariables(ctx, &d, s); err != nil {
			return Result{}, cmp.Or(context.Cause(ctx), err)
		}
		embedded, err := Compile(d, Access{Env: j.options.Env, Modules: j.options.Modules, RereadsArrays: true})
		if err != nil {
			return Result{}, err
		}
		return embedded.withVariables(ctx, s)
	}
	if len(j.variables.files) > 0 && s.Memory == nil { // the variables and the run share one budget
		s.Memory = spool.NewBudget(d.Memory)
	}
	release, err := j.ReadVariables(ctx, s)
	if err != nil {
		return Result{}, cmp.Or(context.Cause(ctx), err)
	}
	defer release()
	result, err := j.withTables(ctx, s, j.attempt)
	result.Spooled += j.variables.spooled()
	return result, err
}

// writeNamed is writeField for the variables as one JSON object. The variables must be held.
func (j *Job) writeNamed(w io.Writer) {
	var pieces []io.Reader
	var size int64
	add := func(text string) { pieces, size = append(pieces, strings.NewReader(text)), size+int64(len(text)) }
	add("{")
	for i, m := range j.options.Named {
		if i > 0 {
			add(",")
		}
		add(string(value.AppendJSON(nil, value.String(m.Key))) + ":")
		if records := j.variables.texts[m.Key]; records != nil {
			add("[")
			pieces, size = append(pieces, records.Reader()), size+records.Size()
			add("]")
		} else {
			add(string(value.AppendJSON(nil, m.Value)))
		}
	}
	add("}")
	fmt.Fprintf(w, "named %d ", size)
	if _, err := io.Copy(w, io.MultiReader(append(pieces, strings.NewReader("\n"))...)); err != nil {
		j.variables.sumFailure.Store(&err)
	}
}
