package jq

import (
	"context"
	"errors"

	"github.com/weir-streams/weir/internal/jq/syntax"
	"github.com/weir-streams/weir/internal/jq/value"
)

// A Host is the world around a Machine. Only Emit is required.
type Host struct {
	// Emit takes each output, which is valid during the call. Its error ends Run.
	Emit func(value.Value) error
	// Input returns the next record, valid until the next call, or io.EOF.
	// Any other error ends Run.
	Input    func() (value.Value, error)
	Filename func() value.Value
	Line     func() int
	// Stderr takes each whole message of debug and stderr, valid during the call.
	Stderr func(text []byte)
	// Foreign implements a node of that kind, each time that one is compiled.
	Foreign func(*syntax.Node) Foreign
	// Carry, if set, holds the state of a program that Streams.
	Carry *Carry
}

// A Machine runs a Program on one goroutine.
type Machine struct {
	arena          value.Arena
	program        *Program
	host           Host
	ctx            context.Context
	run            sink
	one            eval       // the program, if it has at most one output
	oversizedPools []*routine // routines with more than maxIdle idle instances

	place batchPlace

	ticks    uint16
	progress int // outputs of routines and records read; see maxTailCalls
	depth    int // see maxDepth
	nodes    int // compiled so far

	holders int                   // around the code that is being compiled; see borrow.go
	onPaths map[*value.Value]bool // variables that a path expression knows by identity
}

// NewMachine compiles p for one goroutine. A long-running record ends soon after ctx does.
func (p *Program) NewMachine(ctx context.Context, h Host) *Machine {
	m := &Machine{program: p, host: h, ctx: ctx, onPaths: map[*value.Value]bool{}}
	if h.Carry != nil {
		h.Carry.node, _ = p.leadingFold()
	}
	c := m.compile(p.root, setting{lend: true})
	m.one, m.run = c.one, c.into(h.Emit)
	return m
}

// Single reports whether the program has at most one output, so that a record on which it fails has none.
func (m *Machine) Single() bool { return m.one != nil }

// SetContext gives the runs that follow another context.
func (m *Machine) SetContext(ctx context.Context) { m.ctx = ctx }

// Run runs the program on one record. It returns an *[Error], a *[Halt], or an error of
// the Host or the context as it is.
func (m *Machine) Run(in value.Value) (err error) {
	if value.Poisoning() {
		defer m.arena.Reset() // now, to catch a Host that holds on to an output
	}
	defer m.endRun(&err)
	m.arena.Reset()
	if m.program.reads {
		return m.run(value.Copy(in))
	}
	return m.run(m.arena.Borrow(in))
}

// RunBatch is Run for each record of b, at less cost for each. The program must not be Stateful.
// It keeps the index of the present record in at, and stops at the first that fails.
func (m *Machine) RunBatch(b value.Batch, at *int) (err error) {
	defer m.endRun(&err)
	m.place.batch, m.place.at = b, at
	defer func() { m.place = batchPlace{before: m.place.before + b.Len()} }()
	for i, count := 0, b.Len(); i < count && err == nil; i++ {
		*at = i
		m.arena.Reset()
		v, ok := b.Container(i)
		if !ok {
			v = b.At(i)
		}
		v = m.arena.Borrow(v)
		if m.one == nil {
			err = m.run(v)
			continue
		}
		v, err = m.one(v)
		if err == nil {
			err = m.host.Emit(v)
		} else if isEmpty(err) {
			err = nil
		}
	}
	return err
}

// endRun is deferred by a run, and turns its error or panic into what the caller is promised.
func (m *Machine) endRun(err *error) {
	if m.oversizedPools != nil {
		m.shrinkRoutines()
	}
	if cause := recover(); cause != nil {
		if deep, ok := cause.(error); !ok || !errors.Is(deep, value.ErrTooDeep) {
			panic(cause)
		}
		m.depth, *err = 0, value.Errorf("%v", cause)
	} else if *err != nil {
		*err = uncaught(*err)
	}
}

func uncaught(err error) error {
	switch e := err.(type) { //nolint:errorlint // the evaluator never wraps an error
	case *value.Error:
		return &Error{Value: value.Keep(e.Value)}
	case limitError:
		return value.Errorf("%s", string(e))
	case noMoreInputs:
		return value.Errorf("No more inputs")
	}
	return err
}

// A limitError fails the record, and cannot be caught: a handler could retry for ever.
type limitError string

func (e limitError) Error() string { return string(e) }

// tick is called in every loop, and now and then looks at the context.
func (m *Machine) tick() error {
	const every = 64 // few enough for rounds that are slow, and enough for the cost not to show
	m.ticks++
	if m.ticks%every != 0 {
		return nil
	}
	return m.ctx.Err()
}
