package jq

import (
	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

const (
	// maxDepth bounds the stack. A running call counts for as many nodes as its body has,
	// since none takes more than a frame or two.
	maxDepth = 3_000_000
	// maxTailCalls bounds the tail calls in a row that give no output and read no input.
	maxTailCalls = 1 << 24
	// maxIdle bounds the instances that deep recursion leaves behind after a run.
	maxIdle = 2048

	errRecursion limitError = "recursion is too deep, or does not end"
)

// A routine is code that may be entered again while it runs. Compiled code keeps its state
// in its closures, so each running call needs an instance of its own.
type routine struct {
	m           *Machine
	build       func(*instance) code
	many        bool
	weight      int
	nodesBefore int  // Machine.nodes before the first instance
	oversized   bool // it is among Machine.oversizedPools
	idle        []*instance
}

// arguments are those of a call: variables or filters.
type arguments struct {
	cells []*value.Value
	slots []**thunk
}

type instance struct {
	arguments
	of   *function
	one  eval
	run  sink // unless one
	next sink

	tailCall signal
	input    value.Value // of the tail call
}

// routine compiles an expression to be called from anywhere.
func (m *Machine) routine(n *syntax.Node, s setting) *routine {
	r := &routine{m: m, build: func(*instance) code { return m.body(n, s) }}
	r.probe()
	return r
}

// body compiles a routine's code. If that owns its input, its outputs are fresh.
func (m *Machine) body(n *syntax.Node, s setting) code {
	if s.owned {
		return m.compile(n, s).shared()
	}
	return m.compile(n, s)
}

// owning returns c, a call of routines that own their input, fit to be used in s.
func owning(s setting, c code) code {
	c.fresh = true
	if s.owned {
		return c
	}
	return code{one: share}.then(c)
}

// probe makes the first instance, to learn the routine's weight and number of outputs.
func (r *routine) probe() {
	r.nodesBefore = r.m.nodes
	in := r.instantiate()
	r.many, r.weight, r.idle = in.one == nil, r.m.nodes-r.nodesBefore+4, append(r.idle, in)
}

func (r *routine) instantiate() *instance {
	in := new(instance)
	c := r.build(in)
	in.one = c.one
	if c.one == nil {
		in.run = c.many(func(v value.Value) error {
			r.m.progress++
			return in.next(v)
		})
	}
	return in
}

func (r *routine) enter(args *arguments) (*instance, error) {
	m := r.m
	if m.depth > maxDepth {
		return nil, errRecursion
	}
	if err := m.tick(); err != nil {
		return nil, err
	}
	m.depth += r.weight
	var in *instance
	if n := len(r.idle) - 1; n >= 0 {
		in, r.idle = r.idle[n], r.idle[:n]
	} else {
		// Counting from where the first instance did keeps the instances alike.
		total := m.nodes
		m.nodes = r.nodesBefore
		in, m.nodes = r.instantiate(), total
	}
	in.take(args)
	return in, nil
}

func (in *instance) take(args *arguments) {
	for i, cell := range in.cells {
		*cell = *args.cells[i]
	}
	for i, slot := range in.slots {
		*slot = *args.slots[i]
	}
}

// again prepares a tail call, and returns the error that unwinds to the loop in finish.
func (in *instance) again(input value.Value, args *arguments) error {
	in.input = input
	in.take(args)
	return &in.tailCall
}

// finish makes the tail calls that a call ended with, and gives its instance back.
func (r *routine) finish(in *instance, v value.Value, err error) (value.Value, error) {
	m := r.m
	for callsWithoutProgress, seen := 0, m.progress; is(err, &in.tailCall); callsWithoutProgress++ {
		if seen != m.progress {
			callsWithoutProgress, seen = 0, m.progress
		}
		err = m.tick()
		if callsWithoutProgress > maxTailCalls {
			err = errRecursion
		} else if err == nil {
			v, err = in.start(in.input)
		}
	}
	m.depth, r.idle = m.depth-r.weight, append(r.idle, in)
	if len(r.idle) > maxIdle && !r.oversized {
		m.oversizedPools, r.oversized = append(m.oversizedPools, r), true
	}
	return v, err
}

func (in *instance) start(input value.Value) (value.Value, error) {
	if in.one != nil {
		return in.one(input)
	}
	if err := in.run(input); err != nil {
		return input, err
	}
	return input, errEmpty // its outputs went to next
}

// each runs the routine and gives its outputs to next.
func (r *routine) each(input value.Value, args *arguments, next sink) error {
	in, err := r.enter(args)
	if err != nil {
		return err
	}
	in.next = next
	v, err := in.start(input)
	v, err = r.finish(in, v, err)
	if err == nil {
		return next(v)
	} else if isEmpty(err) {
		return nil
	}
	return err
}

// call runs a routine that is known to have at most one output.
func (r *routine) call(input value.Value, args *arguments) (value.Value, error) {
	in, err := r.enter(args)
	if err != nil {
		return input, err
	}
	if in.one == nil {
		return r.callSlowly(in, input)
	}
	v, err := in.one(input)
	return r.finish(in, v, err)
}

// callSlowly serves an instance that was compiled without noticing that it has one output.
func (r *routine) callSlowly(in *instance, input value.Value) (value.Value, error) {
	out, missing := input, errEmpty
	in.next = func(v value.Value) error {
		out, missing = v, nil
		return nil
	}
	v, err := in.start(input)
	_, err = r.finish(in, v, err)
	if isEmpty(err) {
		err = missing
	}
	return out, err
}

// nested runs one level of a builtin's recursion.
func (m *Machine) nested(f func() error) error {
	const weight = 8
	if m.depth > maxDepth {
		return errRecursion
	}
	m.depth += weight
	err := f()
	m.depth -= weight
	return err
}

func (m *Machine) shrinkRoutines() {
	for _, r := range m.oversizedPools {
		r.idle, r.oversized = nil, false
	}
	m.oversizedPools = nil
}
