package job

import (
	"context"
	"slices"

	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/reach"
	"github.com/weir-streams/weir/internal/lookup"
	"github.com/weir-streams/weir/internal/spool"
	"github.com/weir-streams/weir/stream"
)

// This file reads the variables that are the records of an input. That is done once the programs are
// compiled, so that only what they can reach is kept.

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
		v.spool, v.texts = j.NewSpool(s), map[string]*spool.Buffer{}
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
	if d.Resume || d.Follow || d.hasTransactions() { // which store the programs' sum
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
