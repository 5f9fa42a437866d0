package syntax

import (
	"context"

	"github.com/weir-streams/weir/internal/jq/value"
)

// An Invariant holds the result of an expression that gives the same throughout a run.
type Invariant struct {
	lock   chan struct{} // not a mutex, so that waiting can be cancelled
	result *Result
}

// A Result is a value or an error, which any number of goroutines may use.
type Result struct {
	Value value.Value
	Err   error
}

// NewInvariant returns an Invariant that has no result yet.
func NewInvariant() *Invariant { return &Invariant{lock: make(chan struct{}, 1)} }

// Result returns the result. If there is none it calls compute, while other callers wait.
// If compute fails, the next caller tries again.
func (i *Invariant) Result(ctx context.Context, compute func() (*Result, error)) (_ *Result, err error) {
	select {
	case i.lock <- struct{}{}:
		defer func() { <-i.lock }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if i.result == nil {
		i.result, err = compute()
	}
	return i.result, err
}
