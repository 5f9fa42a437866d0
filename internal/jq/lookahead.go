package jq

import (
	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// In .[$k] = GENERATOR, or GENERATOR as $v | EDIT, each output of the generator needs the input as it
// was, so only the edit for the last may be made in place. Most such generators have just one output.
// To know which is the last, the generator runs one output ahead of the code that uses it.

// mayOwnAfter reports whether the code that follows the operand n, compiled as c, may edit the input
// of s in place. If so, [storingOwned] must join the two.
func mayOwnAfter(n *syntax.Node, c code, s setting) bool {
	if !s.owned || c.one != nil {
		return s.owned
	}
	// Running ahead must not show, and must not begin a long search for an output that nobody wants.
	return !mayReach(s.env, isTimeSensitive, n) && (s.drained || !mayReach(s.env, isLoop, n))
}

// storingOwned is storing for an input that is owned, and passes it on fresh.
func storingOwned(source code, cell *value.Value) code {
	source = source.shared()
	if source.one != nil {
		c := storing(source, cell)
		c.fresh = true
		return c
	}
	return code{fresh: true, many: func(next sink) sink {
		var input, pending value.Value
		var isPending bool
		run := source.many(func(v value.Value) error {
			v, pending = pending, v
			if !isPending {
				isPending = true
				return nil
			}
			*cell = v
			err := next(value.Share(input))
			isPending = err == nil
			return err
		})
		return func(in value.Value) error {
			input, isPending = in, false
			sourceErr := run(in)
			if !isPending {
				return sourceErr
			}
			if sourceErr != nil {
				value.Share(in) // the error may hold a part of it
			}
			*cell = pending
			if err := next(in); err != nil {
				return err
			}
			return sourceErr
		}
	}}
}

// storingOperand puts each output of the operand n in cell, and passes the input on: fresh, if it can.
func storingOperand(n *syntax.Node, c code, cell *value.Value, s setting) code {
	if mayOwnAfter(n, c, s) {
		return storingOwned(c, cell)
	}
	return storing(c, cell)
}
