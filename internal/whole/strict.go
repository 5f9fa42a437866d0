package whole

import (
	"context"
	"errors"
	"slices"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/jq/value"
)

// An error in reduce inputs ends the run at its record. If the record alone is the cause, the Extractor
// returns it. One that depends on the value so far, as when a string is added to a sum, shows only when
// the element has its turn in a shard. It is then earlier than any error that the run has met since.

// ErrFailed is the error of [State.Add] once the program is sure to have failed. [State.Failure] says where.
var ErrFailed = errors.New("the program has failed")

// hasFailed reports whether a fold has failed in a reduce that is over the inputs.
func (s *State) hasFailed() bool {
	if s.plan.strict == nil {
		return false
	}
	for _, shard := range s.strictTable().shards {
		if shard.merger.failed {
			return true
		}
	}
	return false
}

func (s *State) strictTable() *table {
	if entries := s.plan.strict.entries; entries != nil {
		return s.stores[0].tables[entries.table]
	}
	return s.stores[0].tables[0]
}

// Failure ends the adding, and returns the *[fault.RecordError] of the first record at which the
// program has failed, if any has. Complete says that each Extractor has seen only records whose Parts
// have been added. Without it, the State can then only be closed.
func (s *State) Failure(ctx context.Context, complete bool) error {
	r := s.plan.strict
	if r == nil || s.options.Piece > 0 || !r.hasFolds() {
		return nil
	}
	first, err := s.firstFailure(ctx, complete)
	if err != nil || first.message == nil {
		return err
	}
	origin, err := s.originOf(first.place)
	if err != nil {
		return err
	}
	return &fault.RecordError{File: origin.File, Line: origin.Line, Offset: origin.Offset, Cause: fault.CauseProgram, Err: first.raised()}
}

func (r *reduction) hasFolds() bool {
	return slices.ContainsFunc(r.uses, func(u *use) bool { return u.kind == reduceFold })
}

func (s *State) firstFailure(ctx context.Context, complete bool) (failure, error) {
	st, t := s.stores[0], s.strictTable()
	if !complete {
		if err := st.mergeWaiting(); err != nil {
			return failure{}, err
		}
		st.extractors = nil
	}
	handle, err := st.appendTopHandle(ctx, nil)
	if err != nil {
		return failure{}, err
	}
	if s.plan.strict.entries != nil {
		err := t.makeEntries(ctx, s)
		return t.failure, err
	}
	f := finisher{reduction: s.plan.strict, arena: new(value.Arena), merger: s.newMerger()}
	f.withTallies(s.plan.strict.start, statesIn(handle))
	return f.failure, nil
}
