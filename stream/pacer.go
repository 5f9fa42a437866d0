package stream

import (
	"context"
	"time"
)

// maxCatchUp is the most lost time that a Pacer makes up for, so that a suspended
// process does not wake to a burst.
const maxCatchUp = 50 * time.Millisecond

// A Pacer spaces events evenly in time. Each event has a cost, such as 1 or a
// number of bytes, and may go as soon as those before it have been paid for. Time
// lost to a late timer is made up for; idle time earns no burst.
//
// Its methods are safe on any goroutine, so one Pacer can limit the calls that
// all the workers of a [ParallelMap] make.
type Pacer struct {
	unit float64       // nanoseconds that a cost of 1 takes to pay
	turn chan struct{} // a lock whose wait can be cancelled; it guards the rest

	updated time.Time
	debt    float64 // nanoseconds still to pay as of updated; negative while catching up
}

// NewPacer returns a Pacer that pays off a cost of n in each period.
func NewPacer(n float64, period time.Duration) *Pacer {
	require(n > 0 && period > 0, "NewPacer: the rate is not positive")
	return &Pacer{unit: float64(period) / n, turn: make(chan struct{}, 1), updated: time.Now()}
}

// Wait blocks until the events before this one have been paid for, and then
// charges cost. If ctx is cancelled first, it charges nothing and returns the cause.
func (p *Pacer) Wait(ctx context.Context, cost float64) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	p.update()
	if p.debt > 0 {
		select {
		case <-time.After(time.Duration(min(p.debt, 1<<62))):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		// Without credit for oversleeping, the timer's granularity would cap the rate.
		p.debt = max(p.debt-p.elapsed(), -float64(maxCatchUp))
	}
	p.charge(cost)
	return nil
}

// Try is Wait for an event that need not wait. It reports false, and charges
// nothing, if Wait would block: the caller can then flush its output, say, before
// it calls Wait.
func (p *Pacer) Try(cost float64) bool {
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	default:
		return false
	}
	p.update()
	if p.debt > 0 {
		return false
	}
	p.charge(cost)
	return true
}

// update pays off the debt with the time that has passed. That time never adds to
// the credit from a late timer, and a pause forfeits it.
func (p *Pacer) update() {
	elapsed := p.elapsed()
	credit := min(p.debt, 0)
	if elapsed > float64(maxCatchUp) {
		credit = 0
	}
	p.debt = max(p.debt-elapsed, credit)
}

// elapsed returns the nanoseconds since it was last called.
func (p *Pacer) elapsed() float64 {
	d := time.Since(p.updated)
	p.updated = p.updated.Add(d)
	return float64(d)
}

func (p *Pacer) charge(cost float64) {
	if cost > 0 { // not NaN either
		p.debt += cost * p.unit
	}
}

// Throttle spaces the items of s evenly, at n in each period, as a [Pacer] does.
// With a size function, n counts sizes instead, such as bytes.
//
// It limits the rate at which items leave it. A later stage with a queue, such as
// [ParallelMap], can still work off a backlog faster: to limit the rate of its
// calls, have each of them call [Pacer.Wait].
func Throttle[T any](s Stream[T], n int, period time.Duration, size func(T) int) Stream[T] {
	require(n > 0 && period > 0, "Throttle: the rate is not positive")
	return func(ctx context.Context, emit func(T) error) error {
		pacer := NewPacer(float64(n), period)
		return s(ctx, func(v T) error {
			cost := 1
			if size != nil {
				cost = size(v)
			}
			if err := pacer.Wait(ctx, float64(cost)); err != nil {
				return err
			}
			return emit(v)
		})
	}
}
