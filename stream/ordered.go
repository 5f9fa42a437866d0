package stream

import (
	"context"
	"runtime"
	"sync"
)

// queuedOutputs is how many outputs of one item may wait for their turn.
const queuedOutputs = 4

// Ordered is the general form of [ParallelMap], for large items. Each goroutine
// calls newWorker once, before its first item, and so can have state of its own.
// A worker emits any number of outputs for an item, and they come out in the
// order of the items. An output belongs to the consumer once it is emitted.
//
// At most 2*workers+4 items are in progress or waiting for their turn, each with
// at most four outputs queued; then emit waits. An item's error comes after the
// outputs that were emitted for it.
func Ordered[A, B any](s Stream[A], workers int, newWorker func() func(ctx context.Context, item A, emit func(B) error) error) Stream[B] {
	require(workers > 0, "Ordered: no workers")
	return ordered(s, workers, 2*workers+4, workers+2, newWorker)
}

type worker[A, B any] = func(ctx context.Context, item A, emit func(B) error) error

func ordered[A, B any](s Stream[A], workers, width, reserve int, newWorker func() worker[A, B]) Stream[B] {
	return func(ctx context.Context, emit func(B) error) error {
		ctx, cancel := context.WithCancelCause(ctx)
		w := &window[A, B]{ctx: ctx, slots: make([]slot[A, B], width), reserve: uint64(reserve)}
		w.vacant.L, w.waiting.L, w.ready.L = &w.mu, &w.mu, &w.mu
		for i := range w.slots {
			w.slots[i].taken.L = &w.mu
		}
		var running sync.WaitGroup
		defer running.Wait()
		defer cancel(ErrAborted)
		running.Go(func() { <-ctx.Done(); w.wakeAll() })
		running.Go(func() { guard(func() error { return s(ctx, w.admit) }, w.end) })
		for range workers {
			running.Go(func() { w.work(newWorker) })
		}
		return w.deliver(emit)
	}
}

// A window is a ring of the items between the source and the consumer. Those from
// head to claimed are with a worker or finished; those from there to tail wait
// for one. Nobody parks while there is something to do, and waking a goroutine
// that is not parked is free, so wake-ups thin out as the load grows.
type window[A, B any] struct {
	ctx     context.Context
	slots   []slot[A, B]
	reserve uint64 // a worker yields when fewer items than this wait for one

	mu                  sync.Mutex
	head, claimed, tail uint64
	failed              bool // an item failed, so later ones are not worth starting
	ended               bool
	err                 error // the source's

	vacant  sync.Cond // the source waits for a slot
	waiting sync.Cond // workers wait for an item
	ready   sync.Cond // the consumer waits for the head
}

type slot[A, B any] struct {
	item    A
	outputs ring[B]
	taken   sync.Cond // its worker waits for room in outputs
	done    bool
	err     error
}

func (w *window[A, B]) at(i uint64) *slot[A, B] { return &w.slots[i%uint64(len(w.slots))] }

func (w *window[A, B]) wakeAll() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.vacant.Broadcast()
	w.waiting.Broadcast()
	w.ready.Broadcast()
	for i := range w.slots {
		w.slots[i].taken.Broadcast()
	}
}

func (w *window[A, B]) admit(item A) error {
	w.mu.Lock()
	for w.ctx.Err() == nil {
		if w.tail-w.head < uint64(len(w.slots)) {
			w.at(w.tail).item = item
			w.tail++
			w.mu.Unlock()
			w.waiting.Signal()
			return nil
		}
		w.vacant.Wait()
	}
	w.mu.Unlock()
	return context.Cause(w.ctx)
}

func (w *window[A, B]) end(err error) {
	w.mu.Lock()
	w.ended, w.err = true, err
	w.mu.Unlock()
	w.ready.Signal()
}

func (w *window[A, B]) work(newWorker func() worker[A, B]) {
	s, item := w.claim(nil)
	if s == nil {
		return
	}
	guard(func() error {
		work := newWorker()
		emit := func(v B) error { return w.output(s, v) }
		for ; s != nil; s, item = w.claim(s) {
			if err := work(w.ctx, item, emit); err != nil {
				return err
			}
		}
		return nil
	}, func(err error) {
		if err != nil {
			w.mu.Lock()
			s.done, s.err, w.failed = true, err, true
			w.mu.Unlock()
			w.ready.Signal()
		}
	})
}

// claim marks a worker's last slot as done and waits for its next, which is nil
// when the stream has stopped.
func (w *window[A, B]) claim(finished *slot[A, B]) (s *slot[A, B], item A) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if finished != nil {
		finished.done = true
		if finished == w.at(w.head) {
			w.ready.Signal()
		}
		// With a worker on every core, the source and the consumer run only when
		// one gives way. Doing so before the items run out keeps the other cores
		// busy meanwhile (BenchmarkBlocks).
		if w.tail-w.claimed < w.reserve {
			w.mu.Unlock()
			runtime.Gosched()
			w.mu.Lock()
		}
	}
	for w.ctx.Err() == nil && !w.failed {
		if w.claimed < w.tail {
			s = w.at(w.claimed)
			w.claimed++
			item, s.item = s.item, item
			break
		}
		w.waiting.Wait()
	}
	return s, item
}

func (w *window[A, B]) output(s *slot[A, B], v B) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.ctx.Err() == nil {
		if s.outputs.n < queuedOutputs {
			s.outputs.push(v)
			if s == w.at(w.head) {
				w.ready.Signal()
			}
			return nil
		}
		s.taken.Wait()
	}
	return context.Cause(w.ctx)
}

func (w *window[A, B]) deliver(emit func(B) error) error {
	for {
		v, ok, err := w.next()
		if !ok {
			return err
		}
		if err := emit(v); err != nil {
			return err
		}
	}
}

// next waits for the next output in order. Without one, the error is the outcome.
func (w *window[A, B]) next() (v B, ok bool, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.ctx.Err() == nil {
		switch s := w.at(w.head); {
		case s.outputs.n > 0:
			s.taken.Signal()
			return s.outputs.pop(), true, nil
		case s.err != nil:
			return v, false, s.err
		case s.done:
			s.done = false
			w.head++
			w.vacant.Signal()
		case w.ended && w.head == w.tail:
			return v, false, w.err
		default:
			w.ready.Wait()
		}
	}
	return v, false, context.Cause(w.ctx)
}
