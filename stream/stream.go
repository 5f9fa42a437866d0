// Package stream moves items from a producer to a consumer in bounded memory.
//
// A [Stream] is a function that calls emit for each item. Stages such as [Map]
// and [Filter] wrap one Stream in another and are plain calls; only the stages
// that say so start a goroutine. Nothing runs until the Stream is called.
//
// A [Readable] is a queue between a producer and a consumer that run at
// different speeds, with the rules of Node's stream of that name. A [Writable]
// is the same queue in front of a destination.
//
// Unless its comment says otherwise, everything here behaves as follows.
//
//   - Order: items arrive in the order in which they were produced.
//   - Memory: an item belongs to whoever receives it, and is never reused.
//     Only a [Slab] is recycled, and only by its Release.
//   - Errors: the first error ends the stream, after the items before it.
//     A cancelled context ends it with [context.Cause]. A panic on a goroutine
//     that this package started ends it with a [*PanicError].
//   - Early exit: when the consumer stops, everything upstream is cancelled
//     and waited for. Nothing is drained in the background.
//   - Bad arguments panic at the call.
package stream

import (
	"context"
	"iter"
)

// A Stream calls emit for each item. It returns at the end, at the first error
// or when ctx is cancelled, and only after everything that it started has
// stopped.
//
// To write one: call emit from the calling goroutine, return emit's error as
// soon as there is one, and watch ctx in whatever blocks or loops.
type Stream[T any] func(ctx context.Context, emit func(T) error) error

// A Sink consumes a Stream. It calls s at most once, and blocks until it is done
// with it. If s fails, a Sink discards its work and returns the error.
type Sink[T any] func(ctx context.Context, s Stream[T]) error

// Each returns a Sink that calls f for each item, and stops at its first error.
func Each[T any](f func(context.Context, T) error) Sink[T] {
	return func(ctx context.Context, s Stream[T]) error {
		return s(ctx, func(v T) error { return f(ctx, v) })
	}
}

// Of returns a Stream of the given items. It gives the same ones at each run.
func Of[T any](items ...T) Stream[T] {
	return func(ctx context.Context, emit func(T) error) error {
		for _, v := range items {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if err := emit(v); err != nil {
				return err
			}
		}
		return nil
	}
}

// FromSeq returns a Stream of the items of seq, which ends at the first error
// that seq yields. Cancellation is noticed between items and at the end, which it
// may have caused.
func FromSeq[T any](seq iter.Seq2[T, error]) Stream[T] {
	return func(ctx context.Context, emit func(T) error) error {
		for v, err := range seq {
			if err != nil {
				return err
			}
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if err := emit(v); err != nil {
				return err
			}
		}
		return context.Cause(ctx)
	}
}

// All runs s for a range loop. An error comes last, with a zero item. Leaving
// the loop early stops s and waits for it.
func (s Stream[T]) All(ctx context.Context) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		left := false
		err := s(ctx, func(v T) error {
			left = left || !yield(v, nil)
			if left {
				return ErrAborted
			}
			return nil
		})
		if err != nil && !left {
			var zero T
			yield(zero, err)
		}
	}
}

// FromChan returns a Stream of what is received from c, which ends when c is
// closed. A channel cannot tell its sender to stop: after an early exit, that is
// up to the caller.
func FromChan[T any](c <-chan T) Stream[T] {
	return func(ctx context.Context, emit func(T) error) error {
		for ctx.Err() == nil {
			select {
			case v, ok := <-c:
				if !ok {
					return context.Cause(ctx) // the sender may have closed c because of ctx
				}
				if err := emit(v); err != nil {
					return err
				}
			case <-ctx.Done():
			}
		}
		return context.Cause(ctx)
	}
}

// ToChan runs s and sends its items to c. It blocks until s ends, and leaves c
// open.
func ToChan[T any](ctx context.Context, s Stream[T], c chan<- T) error {
	return s(ctx, func(v T) error {
		select {
		case c <- v:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	})
}

// Collect runs s and returns its items. It blocks until s ends. More than limit
// items is [ErrOverflow]. With an error come the items before it.
func Collect[T any](ctx context.Context, s Stream[T], limit int) ([]T, error) {
	require(limit >= 0, "Collect: negative limit")
	var items []T
	err := s(ctx, func(v T) error {
		if len(items) == limit {
			return overflow(limit)
		}
		items = append(items, v)
		return nil
	})
	return items, err
}
