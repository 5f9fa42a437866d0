package stream

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// ParallelOptions configures [Parallel]. The zero value gives the defaults.
type ParallelOptions struct {
	// Workers is how many calls run at once. The default is GOMAXPROCS.
	Workers int

	// Window is the most items that are waiting for a worker, in progress or
	// waiting to be passed on. The default is 16 for each worker, so that one
	// slow item does not idle the others at once.
	Window int

	// Unordered passes each result on as soon as it is ready. The error is then
	// that of the first call to fail, and the calls under way are cancelled.
	Unordered bool
}

// Parallel is [Map] with f running on several goroutines, and s on one more.
// Unless o says otherwise, results keep the order of their items, and the error is
// that of the earliest item to fail, after the results of all items before it. The
// context given to f is cancelled when the stream stops.
//
// To limit the rate of the calls, have f call [Pacer.Wait]. A [Throttle] before
// this stage does not do that, since items queue between the two.
func Parallel[A, B any](s Stream[A], o ParallelOptions, f func(context.Context, A) (B, error)) Stream[B] {
	require(o.Workers >= 0 && o.Window >= 0, "Parallel: negative Workers or Window")
	workers := cmp.Or(o.Workers, runtime.GOMAXPROCS(0))
	width := cmp.Or(o.Window, 16*workers)
	if o.Unordered {
		return unordered(s, workers, width, f)
	}
	work := func(ctx context.Context, item A, emit func(B) error) error {
		v, err := f(ctx, item)
		if err != nil {
			return err
		}
		return emit(v)
	}
	return ordered(s, workers, width, 0, func() worker[A, B] { return work })
}

// ParallelMap is [Parallel] with the given number of workers and the other
// defaults: results keep their order, and at most 16 items a worker are held.
// To limit the rate of the calls, have f call [Pacer.Wait]; a [Throttle] before
// this stage does not do that.
func ParallelMap[A, B any](s Stream[A], workers int, f func(context.Context, A) (B, error)) Stream[B] {
	require(workers > 0, "ParallelMap: no workers")
	return Parallel(s, ParallelOptions{Workers: workers}, f)
}

func unordered[A, B any](s Stream[A], workers, width int, f func(context.Context, A) (B, error)) Stream[B] {
	type result struct {
		value B
		err   error
	}
	return func(ctx context.Context, emit func(B) error) error {
		ctx, cancel := context.WithCancelCause(ctx)
		var running sync.WaitGroup
		defer running.Wait()
		defer cancel(ErrAborted)

		// An item holds a place from when s emits it until its result is taken, so
		// a send on items or on results never blocks.
		places := make(chan struct{}, width)
		items := make(chan A, width)
		results := make(chan result, width)

		var sourceErr error
		running.Go(func() {
			admit := func(item A) error {
				select {
				case places <- struct{}{}:
					items <- item
				case <-ctx.Done():
				}
				return context.Cause(ctx)
			}
			guard(func() error { return s(ctx, admit) }, func(err error) {
				sourceErr = err
				close(items)
			})
		})

		var failed atomic.Bool
		var working sync.WaitGroup
		work := func() error {
			for item := range items {
				if failed.Load() || ctx.Err() != nil {
					break
				}
				v, err := f(ctx, item)
				if err != nil {
					return err
				}
				results <- result{value: v}
			}
			return nil
		}
		for range workers {
			working.Go(func() {
				guard(work, func(err error) {
					if err != nil {
						failed.Store(true)
						results <- result{err: err}
					}
				})
			})
		}
		running.Go(func() {
			working.Wait()
			close(results)
		})

		for r := range results {
			if err := cmp.Or(context.Cause(ctx), r.err); err != nil {
				return err
			}
			<-places
			if err := emit(r.value); err != nil {
				return err
			}
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return sourceErr // set by now, since the workers saw items closed
	}
}
