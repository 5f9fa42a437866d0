package stream

import (
	"cmp"
	"context"
	"errors"
)

// A Writable is a queue in front of a destination, which takes the items on a
// goroutine of its own. Its methods are safe on any goroutine.
//
// Send each item, or Write until that returns false and then Drain; finish with End
// and Wait. [Pipe] does all that for a Stream.
type Writable[T any] struct {
	queue *Readable[T]
	dest  *Handle
}

// NewWritable starts dest on a Stream of the items that will be written. End the
// Writable, destroy it or cancel ctx: any of these lets dest return. If dest
// returns nil before the end, the Writable fails with [ErrAborted].
//
// o.Fill, if set, is called when there is room, like Node's 'drain' event.
func NewWritable[T any](ctx context.Context, dest Sink[T], o Options[T]) *Writable[T] {
	queue := NewReadable(o)
	unwatch := context.AfterFunc(ctx, func() { queue.Destroy(context.Cause(ctx)) })
	w := &Writable[T]{queue: queue}
	w.dest = spawn(ctx, func(ctx context.Context) error {
		if err := dest(ctx, queue.Stream()); err != nil {
			return err
		}
		queue.Destroy(ErrAborted) // does nothing if dest read to the end
		return queue.failure()
	}, func(err error) {
		unwatch()
		queue.Destroy(err)
	})
	return w
}

// Write queues v, which is the destination's from then on. It never blocks.
// False means call Drain before writing more: v was accepted and the queue is at
// its mark, or the Writable has failed and v was dropped. Writing on regardless
// ends in [ErrOverflow], and a Write after End destroys the Writable with
// [ErrPushAfterEnd].
func (w *Writable[T]) Write(v T) bool {
	if w.queue.Push(v) {
		return true
	}
	if err := w.queue.failure(); errors.Is(err, ErrOverflow) || errors.Is(err, ErrPushAfterEnd) {
		w.dest.cancel(err)
	}
	return false
}

// Send waits for room and then queues v, so any number of goroutines can call it
// without overflowing the queue. On an error v was not queued and nothing else is
// harmed: after End, Send returns [ErrPushAfterEnd] and the destination still gets
// every item that was accepted.
func (w *Writable[T]) Send(ctx context.Context, v T) error { return w.queue.Send(ctx, v) }

// Drain blocks until there is room. It returns an error instead as soon as the
// destination has failed or gone away, End has been called or ctx is cancelled.
func (w *Writable[T]) Drain(ctx context.Context) error {
	return w.queue.awaitProducer(ctx, w.queue.hasRoom)
}

// End says that nothing more will be written. After the queued items the
// destination gets the end, or err if that is not nil. End does not block, and
// only the first call counts.
func (w *Writable[T]) End(err error) { w.queue.End(err) }

// Destroy drops the queued items and cancels the destination with err, or with
// [ErrDestroyed] if err is nil. It does not block.
func (w *Writable[T]) Destroy(err error) {
	if err == nil {
		err = ErrDestroyed
	}
	w.queue.Destroy(err)
	w.dest.cancel(err)
}

// Len returns the length of the queue, without the item that the destination is
// working on. A destination flushes when it is 0.
func (w *Writable[T]) Len() int { return w.queue.State().Length }

// Done returns a channel that is closed when the destination has returned.
func (w *Writable[T]) Done() <-chan struct{} { return w.dest.Done() }

// Wait blocks until the destination has returned. Nil means that it took every
// item and succeeded.
func (w *Writable[T]) Wait() error { return w.dest.Wait() }

// Pipe runs s into w, holding s back while w is full, and ends w as s ended. It
// blocks until both have stopped and returns what w.Wait does, or the error of s if
// another goroutine ended w first. If w fails, s is cancelled even while it is idle.
func Pipe[T any](ctx context.Context, s Stream[T], w *Writable[T]) error {
	defer func() { // in case s panics
		w.Destroy(ErrAborted)
		<-w.Done()
	}()
	defer context.AfterFunc(ctx, func() { w.Destroy(context.Cause(ctx)) })()
	source, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	w.queue.OnClose(func() { cancel(w.queue.failure()) })
	err := s(source, func(v T) error {
		if err := w.Send(source, v); err != nil {
			return err
		}
		return w.Drain(source)
	})
	w.End(err)
	return cmp.Or(w.Wait(), err)
}

// failure returns why r was destroyed, or nil if it was not or ended well.
func (r *Readable[T]) failure() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.destroyed {
		return nil
	}
	return r.err
}
