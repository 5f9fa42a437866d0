package stream

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
)

// lookahead is how many items a stage with a goroutine queues, if its caller has
// no say in that.
const lookahead = 16

// Tee passes on the items of s and also gives them to branch, which runs on a
// goroutine of its own at most 16 items behind. Both sides get the same items,
// so neither may change or release what those point to.
//
// The slower side sets the pace, and if either fails, both do. The Stream ends
// well only after branch has returned nil; a branch that does so early just gets
// no more items. For a branch that must not hold the stream back, see [Lossy].
//
// If the consumer stops early, branch is cancelled and may miss items that the
// consumer got. So put a [Take] before a Tee, not after it. An error of the
// branch's own, as against that cancellation, is still what Tee returns; a later
// stage that runs ahead, such as [Buffer], drops it with the rest of its queue.
func Tee[T any](s Stream[T], branch Sink[T]) Stream[T] {
	return func(ctx context.Context, emit func(T) error) error {
		return tee(ctx, s, newCounted[T](lookahead), branch, emit)
	}
}

// tee runs s into emit and, through queue, into branch.
func tee[T any](ctx context.Context, s Stream[T], queue *Readable[T], branch Sink[T], emit func(T) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	side := spawn(ctx, func(ctx context.Context) error { return branch(ctx, queue.Stream()) }, func(err error) {
		if err != nil {
			cancel(err)
		}
		queue.Destroy(err)
	})
	defer side.stop()

	var downstream error
	err := s(ctx, func(v T) error {
		if queue.Send(ctx, v) != nil { // the branch has stopped reading, or must
			if err := side.Wait(); err != nil {
				return err
			}
		}
		downstream = emit(v)
		return downstream
	})
	// These two only say that s was stopped. The cause may be the branch's failure.
	if ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, ErrAborted)) {
		err = context.Cause(ctx)
	}
	// The branch gets the items before an error, as downstream did, unless
	// downstream is what stopped: then nothing is drained.
	if downstream != nil {
		cancel(downstream)
	}
	queue.End(err)
	branchErr := side.Wait()
	if errors.Is(downstream, ErrAborted) { // which Take would turn into success
		return cmp.Or(withoutStops(branchErr), err)
	}
	return cmp.Or(err, branchErr)
}

// withoutStops returns what is left of err without the parts that only say that
// a stream was told to stop.
func withoutStops(err error) error {
	if !errors.Is(err, ErrAborted) && !errors.Is(err, context.Canceled) {
		return err
	}
	switch e := err.(type) { //nolint:errorlint // this walks the tree one level at a time
	case *PanicError:
		return err
	case interface{ Unwrap() []error }:
		var left []error
		for _, part := range e.Unwrap() {
			left = append(left, withoutStops(part))
		}
		return errors.Join(left...)
	}
	return withoutStops(errors.Unwrap(err))
}

// Lossy returns a Sink that never holds its stream back. It runs sink on a
// goroutine of its own, at most the given number of items behind. An item that
// finds that queue full goes to dropped instead, which can count it; the calls
// come one at a time, and the last before the Sink returns.
//
// It is meant for the branch of a [Tee] that feeds a live view or a sampler. At
// the end of the stream it waits for sink to take what is queued. If sink fails,
// it fails at once.
func Lossy[T any](sink Sink[T], items int, dropped func(T)) Sink[T] {
	require(items > 0, "Lossy: no room for an item")
	require(dropped != nil, "Lossy: dropped is nil")
	return func(ctx context.Context, s Stream[T]) error {
		queue := newCounted[T](items)
		kept := Filter(s, func(v T) bool {
			full := queue.State().Items == items
			if full {
				dropped(v)
			}
			return !full
		})
		return tee(ctx, kept, queue, sink, func(T) error { return nil })
	}
}

// Merge runs the streams at once, each on a goroutine of its own, and passes on
// their items as they come. Each stream's items keep their order. The first error
// cancels the other streams.
func Merge[T any](streams ...Stream[T]) Stream[T] {
	// An emit is usually for one goroutine only, but Buffer's is safe on any.
	return Buffer(func(ctx context.Context, send func(T) error) error {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		var failed atomic.Bool
		running := make([]*Handle, len(streams))
		for i, s := range streams {
			running[i] = spawn(ctx, func(ctx context.Context) error { return s(ctx, send) }, func(err error) {
				if err != nil {
					failed.Store(true)
					cancel(err)
				}
			})
		}
		for _, h := range running {
			<-h.Done()
		}
		if failed.Load() {
			return context.Cause(ctx)
		}
		return nil
	}, lookahead)
}
