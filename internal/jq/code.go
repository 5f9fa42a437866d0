package jq

import (
	"slices"

	"github.com/weir-streams/weir/internal/jq/value"
)

// An eval computes an expression that has at most one output. For none it returns errEmpty.
type eval func(in value.Value) (value.Value, error)

// A sink takes a value and does all that follows from it. An error stops its caller.
type sink func(value.Value) error

// A signal is an error that steers evaluation, and is known by its address.
type signal struct{ what string }

func (s *signal) Error() string { return s.what }

type empty struct{}

func (empty) Error() string { return "no output" }

var errEmpty error = empty{}

func isEmpty(err error) bool {
	_, ok := err.(empty) //nolint:errorlint // the evaluator never wraps an error
	return ok
}

// is compares errors by identity, which is all that the evaluator needs and is on its hot path.
func is(err, target error) bool {
	return err == target //nolint:errorlint // the evaluator never wraps an error
}

// A code is a compiled expression. It may be used in one place only, because its
// closures keep state while they run.
type code struct {
	one   eval            // if it has at most one output
	many  func(sink) sink // otherwise: given what follows, the sink for its input
	parts []code          // if it is a list, a, b, c: its parts, to be used instead of it
	// fresh says that nothing else refers to the owned containers in an output,
	// so that what follows may edit them in place.
	fresh bool
}

// into returns a sink that runs c and gives its outputs to next.
func (c code) into(next sink) sink {
	if c.one == nil {
		return c.many(next)
	}
	f := c.one
	return func(in value.Value) error {
		v, err := f(in)
		if err == nil {
			return next(v)
		}
		if isEmpty(err) {
			return nil
		}
		return err
	}
}

// then pipes c into d.
func (c code) then(d code) code {
	if c.one == nil || d.one == nil {
		return code{fresh: d.fresh, many: func(next sink) sink { return c.into(d.into(next)) }}
	}
	f, g := c.one, d.one
	return code{fresh: d.fresh, one: func(in value.Value) (value.Value, error) {
		v, err := f(in)
		if err != nil {
			return v, err
		}
		return g(v)
	}}
}

// first returns an eval for the first output of c, which is then stopped.
func (c code) first() eval {
	if c.one != nil {
		return c.one
	}
	var found value.Value
	stop := &signal{"first"}
	run := c.many(func(v value.Value) error {
		found = v
		return stop
	})
	return func(in value.Value) (value.Value, error) {
		switch err := run(in); {
		case is(err, stop):
			return found, nil
		case err != nil:
			return in, err
		}
		return in, errEmpty
	}
}

// shared makes c fresh, by protecting its outputs if need be.
func (c code) shared() code {
	if c.fresh {
		return c
	}
	return c.then(code{fresh: true, one: share})
}

// freshIn makes c fresh if the input of s is owned, so that a run of edits goes on after c.
func (c code) freshIn(s setting) code {
	if s.owned {
		return c.shared()
	}
	return c
}

func share(in value.Value) (value.Value, error) { return value.Share(in), nil }

func identity(in value.Value) (value.Value, error) { return in, nil }

func constant(v value.Value) code {
	return code{fresh: true, one: func(value.Value) (value.Value, error) { return v, nil }}
}

func allOne(codes []code) bool {
	return !slices.ContainsFunc(codes, func(c code) bool { return c.one == nil })
}

// with runs body on the input once for each combination of the outputs of args, which
// are put in cells. The first argument varies slowest.
func with(args []code, cells []*value.Value, body code) code {
	if len(args) == 0 {
		return body
	}
	for i, arg := range slices.Backward(args) {
		body = storing(arg, cells[i]).then(body)
	}
	return body
}

// storing puts each output of source in cell, and passes its own input on.
func storing(source code, cell *value.Value) code {
	if f := source.one; f != nil {
		return code{one: func(in value.Value) (_ value.Value, err error) {
			*cell, err = f(in)
			return in, err
		}}
	}
	return code{many: func(next sink) sink {
		var input value.Value
		run := source.many(func(v value.Value) error {
			*cell = v
			return next(input)
		})
		return func(in value.Value) error {
			input = in
			return run(in)
		}
	}}
}

// An order says which of several arguments is evaluated first and so varies slowest.
type order bool

const (
	firstSlowest order = false // as for $parameters and in objects
	lastSlowest  order = true  // as for operators, strings and jq's built-in C functions
)

// apply calls f with the input and each combination of the outputs of args.
func apply(args []code, o order, f func(in value.Value, args []value.Value) (value.Value, error)) code {
	values := make([]value.Value, len(args))
	cells := make([]*value.Value, len(args))
	for i := range values {
		cells[i] = &values[i]
	}
	args = slices.Clone(args)
	if o == lastSlowest {
		slices.Reverse(args)
		slices.Reverse(cells)
	}
	if !allOne(args) {
		return with(args, cells, code{one: func(in value.Value) (value.Value, error) { return f(in, values) }})
	}
	return code{one: func(in value.Value) (_ value.Value, err error) {
		for i := range args {
			*cells[i], err = args[i].one(in)
			if err != nil {
				return in, err
			}
		}
		return f(in, values)
	}}
}
