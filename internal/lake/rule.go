package lake

import (
	"context"
	"errors"
	"slices"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/value"
	"github.com/weir-streams/weir/internal/option"
)

// A ruleRunner holds results to a Rule, on one goroutine.
type ruleRunner struct {
	name    option.Name
	form    *keyForm // nil for a predicate
	times   []timeColumn
	machine *jq.Machine
	arena   value.Arena
	key     []byte
}

func (r *Rule) newRunner(ctx context.Context, form *keyForm, times []timeColumn) *ruleRunner {
	runner := &ruleRunner{name: r.Name, form: form, times: times}
	runner.machine = r.Single.NewMachine(ctx, jq.Host{Emit: runner.take})
	return runner
}

// apply returns the key of a result, which is valid until the next call, or why its record is a bad one.
func (r *ruleRunner) apply(result value.Value) ([]byte, error) {
	r.arena.Reset()
	for _, c := range r.times {
		result = c.respell(&r.arena, value.Share(result), c.path)
	}
	err := r.machine.Run(value.Share(result))
	if err != nil {
		return nil, option.Errorf("%v: %w", r.name, err)
	}
	return r.key, nil
}

func (r *ruleRunner) take(outcome value.Value) error {
	if r.form == nil {
		if !outcome.Truthy() {
			return errors.New("it is not true of the result, which would be added where nothing is replaced")
		}
		return nil
	}
	if parts := r.arena.Items(outcome); len(parts) == 0 || slices.ContainsFunc(parts, r.isNull) {
		return errors.New("the result's key is null")
	}
	r.key = r.form.append(&r.arena, r.key[:0], outcome)
	return nil
}

// isNull reports whether a key is null, or is made of nothing but nulls, as {idd} is if the field is id.
func (r *ruleRunner) isNull(key value.Value) bool {
	if key.Kind() != value.KindArray && key.Kind() != value.KindObject {
		return r.form.asStored(&r.arena, key).Kind() == value.KindNull
	}
	for members := key.Children(); members.Next(); {
		if !r.isNull(members.Value()) {
			return false
		}
	}
	return r.arena.Len(key) > 0
}
