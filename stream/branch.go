package stream

import (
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
// no more items.
//
// If the consumer stops early, branch is cancelled and may miss items that the
// consumer got. So put a [Take] before a Tee, not after it.
func Tee[T any](s Stream[T], branch Sink[T]) Stream[T] {
	return func(ctx context.Context, emit func(T) error) error {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		queue := newCounted[T](lookahead)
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
		// Neither of these says that the branch failed, and Take turns the second into success.
		if ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, ErrAborted)) {
			err = context.Cause(ctx)
		}
		// The branch gets the items before an error, as downstream did, unless
		// downstream is what stopped: then nothing is drained.
		if downstream != nil {
			cancel(downstream)
		}
		queue.End(err)
		sideErr := side.Wait()
		if err == nil {
			return sideErr
		}
		return err
	}
}

// Merge runs the streams at once, each on a goroutine of its own, and passes on
// their items as they come. Each stream's items keep their order. The first error
// cancels the other streams.
func Merge[T any](streams ...Stream[T]) Stream[T] {
	// Buffer's emit is a Send, which unlike most is safe on any goroutine.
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
