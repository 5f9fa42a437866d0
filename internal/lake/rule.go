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
	form    *keyForm // nil for a predicate
	machine *jq.Machine
	arena   value.Arena
	key     []byte
}

func (r *Rule) newRunner(ctx context.Context, form *keyForm) *ruleRunner {
	runner := &ruleRunner{form: form}
	runner.machine = r.Single.NewMachine(ctx, jq.Host{Emit: runner.take})
	return runner
}

// apply returns the key of a result, which is valid until the next call, or why its record is a bad one.
func (r *ruleRunner) apply(result value.Value) ([]byte, error) {
	err := r.machine.Run(value.Share(result))
	switch {
	case err == nil:
		return r.key, nil
	case r.form != nil:
		return nil, option.Errorf("%v: %w", option.Upsert, err)
	}
	return nil, option.Errorf("%v: %w", option.ReplaceWhere, err)
}

func (r *ruleRunner) take(outcome value.Value) error {
	if r.form == nil {
		if !outcome.Truthy() {
			return errors.New("it is not true of the result, which would be added where nothing is replaced")
		}
		return nil
	}
	r.arena.Reset()
	parts := r.arena.Items(outcome)
	isNull := func(part value.Value) bool { return r.form.asStored(&r.arena, part).Kind() == value.KindNull }
	if len(parts) == 0 || slices.ContainsFunc(parts, isNull) {
		return errors.New("the result's key is null")
	}
	r.key = r.form.append(&r.arena, r.key[:0], outcome)
	return nil
}
