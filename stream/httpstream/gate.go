package httpstream

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"
)

// grace is how long a call that is under way may still take once the exchange
// has stopped. One that is not blocked finishes, which leaves the connection fit
// to carry the handler's answer.
const grace = 50 * time.Millisecond

// A gate puts deadlines on the calls in one direction of a connection. A deadline
// stands only while a call is under way: left standing, it would fire on a client
// that is merely being held back.
//
// Setting one fails where middleware hides the connection. Calls then take as
// long as they take, and there is nothing else to be done about it.
type gate struct {
	ctx         context.Context
	task        string // what the calls do, for their errors
	setDeadline func(time.Time) error
	idle        time.Duration
	unwatch     func() bool

	calls sync.Mutex // held for the whole of a call
	err   error      // of the first call to fail by itself

	mu          sync.Mutex
	busy, armed bool
	cutoff      time.Time // once set, no call may start
}

func newGate(ctx context.Context, task string, setDeadline func(time.Time) error, idle time.Duration) *gate {
	g := &gate{ctx: ctx, task: task, setDeadline: setDeadline, idle: idle}
	g.unwatch = context.AfterFunc(ctx, g.interrupt)
	return g
}

func (g *gate) do(call func() error) error {
	g.calls.Lock()
	defer g.calls.Unlock()
	if g.err != nil {
		return g.err
	}
	if !g.enter() {
		return context.Cause(g.ctx)
	}
	err := call()
	switch interrupted := g.leave(); {
	case err == nil || err == io.EOF: //nolint:errorlint // a wrapped io.EOF is a failure
		return err
	case interrupted:
		return context.Cause(g.ctx)
	}
	g.err = fmt.Errorf("%s: %w", g.task, err)
	return g.err
}

func (g *gate) enter() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.busy = g.cutoff.IsZero()
	if g.busy && g.idle > 0 {
		g.armed = g.setDeadline(time.Now().Add(g.idle)) == nil
	}
	return g.busy
}

// extend gives the call under way, if there is one, its whole time again.
func (g *gate) extend() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.armed && g.cutoff.IsZero() {
		_ = g.setDeadline(time.Now().Add(g.idle))
	}
}

func (g *gate) leave() (interrupted bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.armed {
		_ = g.setDeadline(time.Time{})
	}
	g.busy, g.armed = false, false
	return !g.cutoff.IsZero() && time.Until(g.cutoff) <= 0
}

func (g *gate) interrupt() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.cutoff.IsZero() {
		return
	}
	g.cutoff = time.Now().Add(grace)
	if g.busy {
		g.armed = g.setDeadline(g.cutoff) == nil
	}
}

// shut refuses further calls and waits for the one under way, since none may
// outlive the handler. The gate's context must have been cancelled.
func (g *gate) shut() {
	g.unwatch()
	g.interrupt()
	_ = g.failure()
}

// failure waits for the call under way and returns the error of the first to fail.
func (g *gate) failure() error {
	g.calls.Lock()
	defer g.calls.Unlock()
	return g.err
}
