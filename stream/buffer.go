package stream

import (
	"context"
	"sync/atomic"
)

// Open returns a Readable that is fed by s, on a goroutine of its own. s starts
// when the consumer first asks, and is held inside emit while the queue is at its
// mark, so it produces nothing that there is no room for.
//
// Consume the Readable to its end, destroy it or cancel ctx: any of these stops
// s, and [Readable.Wait] waits for that.
func Open[T any](ctx context.Context, s Stream[T], o Options[T]) *Readable[T] {
	r := NewReadable(o)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.feeding = true
	r.source = spawn(ctx, func(ctx context.Context) error {
		if err := r.awaitProducer(ctx, func() bool { return r.reading }); err != nil {
			return err
		}
		return s(ctx, func(v T) error {
			if err := r.Send(ctx, v); err != nil {
				return err
			}
			return r.awaitProducer(ctx, r.hasRoom)
		})
	}, func(err error) {
		r.End(err)
		r.mu.Lock()
		r.feeding = false
		r.finish()
		r.mu.Unlock()
	})
	unwatch := context.AfterFunc(ctx, func() { r.Destroy(context.Cause(ctx)) })
	r.onClose.push(func() { unwatch() })
	return r
}

// awaitProducer waits until the producer may go on, which ready reports under
// r.mu, or never will.
func (r *Readable[T]) awaitProducer(ctx context.Context, ready func() bool) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for {
		switch {
		case r.ended || r.destroyed:
			return r.refusal()
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case ready():
			return nil
		}
		r.await(ctx, &r.room)
	}
}

// Buffer runs s on a goroutine of its own, up to the given number of items ahead
// of the consumer, through a [Readable]. To bound the queue in bytes, use [Open].
// Items that are queued already may still be emitted just after a cancellation.
func Buffer[T any](s Stream[T], items int) Stream[T] {
	require(items >= 0, "Buffer: negative size")
	return func(ctx context.Context, emit func(T) error) error {
		r := newCounted[T](items)
		defer feed(ctx, r, s)()

		// Taking what has gathered under one lock is what beats a channel in
		// BenchmarkBuffer. Half the queue at most, so that s can refill the rest.
		most := min(max(items/2, 1), 128)
		run := make([]T, 0, most)
		var cancelled atomic.Bool // cheaper to ask at each item than ctx is
		defer context.AfterFunc(ctx, func() { cancelled.Store(true) })()
		for {
			var err error
			run, err = r.nextRun(ctx, run)
			if len(run) == 0 {
				return err
			}
			for _, v := range run {
				if cancelled.Load() {
					return context.Cause(ctx)
				}
				if err := emit(v); err != nil {
					return err
				}
			}
		}
	}
}

// feed sends s to a Readable from newCounted on a new goroutine, and ends it as s
// ends. After stop, which waits for s, no item is accepted.
func feed[T any](ctx context.Context, r *Readable[T], s Stream[T]) (stop func()) {
	source := spawn(ctx, func(ctx context.Context) error {
		return s(ctx, func(v T) error {
			// What Send comes to when there is room, with no sizes and no
			// callbacks to think of (BenchmarkBuffer).
			r.mu.Lock()
			if r.length >= r.mark || r.ended || r.destroyed {
				r.mu.Unlock()
				return r.Send(ctx, v)
			}
			r.queue.push(entry[T]{v, 1})
			r.length++
			r.reading = r.length < r.mark
			r.ready.wake()
			r.mu.Unlock()
			return nil
		})
	}, r.End)
	return func() {
		r.Destroy(ErrAborted)
		source.stop()
	}
}

// newCounted returns a Readable whose length is its number of items, and which
// passes empty byte slices on.
func newCounted[T any](items int) *Readable[T] {
	r := NewReadable(Options[T]{HighWaterMark: &items})
	r.size = nil
	return r
}

// nextRun waits for one item and refills run with it and those queued behind it.
// The latter stay part of the length until run comes back, so that the mark still
// bounds them. It is for a Readable from newCounted that has no other consumer.
func (r *Readable[T]) nextRun(ctx context.Context, run []T) ([]T, error) {
	clear(run)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.length = r.queue.n
	run = run[:0]
	for ctx.Err() == nil {
		if v, ok := r.take(); ok {
			for run = append(run, v); len(run) < cap(run) && r.queue.n > 0; {
				run = append(run, r.queue.pop().item)
			}
			return run, nil
		}
		if r.destroyed {
			return run, r.err
		}
		r.await(ctx, &r.ready)
	}
	return run, context.Cause(ctx)
}
