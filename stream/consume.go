package stream

import (
	"context"
	"iter"
)

// Read takes the oldest item without waiting. Its error is [ErrNotYet] while the
// queue is empty and more may come, io.EOF after the last item, or else the
// reason why the stream failed.
func (r *Readable[T]) Read() (T, error) {
	r.mu.Lock()
	v, ok := r.take()
	if !ok {
		r.settle()
		if r.queue.n > 0 || r.ended { // Fill answered at once
			v, ok = r.take()
		}
	}
	var err error
	switch {
	case ok:
	case r.destroyed:
		err = readError(r.err)
	default:
		err = ErrNotYet
	}
	r.unlock()
	return v, err
}

// Ready returns a channel that is closed once Read has something other than
// [ErrNotYet] to return, like Node's 'readable' event. Call it anew for each wait.
// On an empty queue it asks for a fill.
func (r *Readable[T]) Ready() <-chan struct{} {
	r.mu.Lock()
	c := r.ready.next()
	if r.queue.n > 0 || r.ended || r.destroyed {
		r.ready.wake()
	} else {
		r.askFill()
	}
	r.unlock()
	return c
}

// OnData attaches the data listener and starts the flow, unless the stream was
// paused. While the stream flows, f gets each item inside the Push that brings
// it; items that are queued already reach f before OnData returns.
//
// After detach, items stay queued. There is one listener at a time: attaching a
// second panics.
func (r *Readable[T]) OnData(f func(T)) (detach func()) {
	r.mu.Lock()
	if r.onData != nil {
		r.mu.Unlock()
		panic("stream.Readable.OnData: a listener is attached already")
	}
	r.onData = &f
	if r.flow == Idle {
		r.flow = Flowing
	}
	r.unlock()
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.onData == &f {
			r.onData = nil
		}
	}
}

// Pause stops the flow to the data listener, so that items queue up and the
// producer is stopped at the mark. It does not wait for a listener that is
// running on another goroutine.
func (r *Readable[T]) Pause() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.flow = Paused
}

// Resume starts the flow and hands the queued items to the data listener. It
// does nothing once All or Stream has been used.
func (r *Readable[T]) Resume() {
	r.mu.Lock()
	if !r.iterated {
		r.flow = Flowing
	}
	r.unlock()
}

// All returns an iterator that waits for each item, and takes the next only when
// the loop body has returned. An error comes last, with a zero item. The
// iterator turns the flow off for good. Leaving the loop early destroys the
// stream with [ErrAborted], and cancelling ctx destroys it with the cause.
func (r *Readable[T]) All(ctx context.Context) iter.Seq2[T, error] {
	return r.Stream().All(ctx)
}

// Stream is [Readable.All] as a Stream, for use with stages. An error from
// downstream destroys r with that error, which is how the producer learns of it.
func (r *Readable[T]) Stream() Stream[T] {
	return func(ctx context.Context, emit func(T) error) error {
		defer r.leave()
		for {
			v, ok, err := r.next(ctx)
			if !ok {
				return err
			}
			if err := emit(v); err != nil {
				r.Destroy(err)
				return err
			}
		}
	}
}

// next waits for an item. Without one, the error is the stream's outcome.
func (r *Readable[T]) next(ctx context.Context) (v T, ok bool, err error) {
	r.mu.Lock()
	r.flow, r.iterated = Paused, true
	for {
		if ctx.Err() != nil {
			r.destroy(context.Cause(ctx))
		}
		v, ok = r.take()
		if ok || r.destroyed {
			err = r.err
			r.unlock()
			return v, ok, err
		}
		r.settle()
		if r.queue.n == 0 && !r.ended && !r.destroyed {
			r.await(ctx, &r.ready)
		}
	}
}

// leave is deferred by a consumer, so that not even a panic strands the producer.
func (r *Readable[T]) leave() {
	r.Destroy(ErrAborted)
	if r.source != nil {
		<-r.source.Done()
	}
}
