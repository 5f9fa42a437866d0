package stream

import (
	"context"
	"math"
	"sync"
)

// Options configures the queue of a [Readable] or a [Writable]. The zero value
// gives the defaults.
type Options[T any] struct {
	// HighWaterMark is the length at which the producer is told to stop. The
	// default is 16384 for []byte and 16 for other items, or less if Limit is
	// below that. With new(0) nothing is asked for until a consumer waits.
	HighWaterMark *int

	// Size gives what an item adds to the length. The default is len for
	// []byte and 1 for other items. An empty []byte is dropped; any other item
	// counts as at least 1.
	//
	// The mark is in the same unit, and its default does not follow Size: 16
	// would mean 16 bytes. [Sized] sets the two together.
	Size func(T) int

	// Limit bounds the length for a producer that ignores the mark: pushing
	// past it destroys the stream with [ErrOverflow]. An empty queue admits an
	// item of any size. The default is four times the mark, and at least 64 Mi
	// for []byte or with Size, and 64 Ki otherwise.
	Limit int

	// Fill, Node's _read, is called when there is room for more, and not again
	// until a push or the end has answered it. It may answer at once or later
	// from another goroutine, but it must not block.
	Fill func()
}

// Sized returns the Options for a queue that is full when the sizes of its items
// add up to mark.
func Sized[T any](mark int, size func(T) int) Options[T] {
	return Options[T]{HighWaterMark: &mark, Size: size}
}

// A Readable is a queue between a producer and a consumer.
//
// The producer calls [Readable.Push] until it returns false and goes on at the
// next Fill, or calls [Readable.Send], which waits. It finishes with
// [Readable.End].
//
// The consumer can take items in three ways: [Readable.Read], [Readable.OnData]
// and [Readable.All]. Each takes the oldest item, which the others then do not see.
//
// Its methods are safe on any goroutine, and in its own callbacks unless they
// block. Callbacks (Fill and the listeners) run one at a time, with no lock
// held, inside the call that made them due; if one is running already, they run
// after it on its goroutine. A panic in one fails the stream with a
// [*PanicError].
type Readable[T any] struct {
	mark, limit int
	size        func(T) int // nil: every item counts as 1
	fill        func()
	source      *Handle // what feeds a Readable made by Open

	mu     sync.Mutex
	queue  ring[entry[T]]
	length int
	flow   Flow
	room   signal // a producer may go on
	ready  signal // a consumer may go on

	reading, ended, endEmitted, destroyed bool

	iterated bool // the iterator has turned the flow off for good
	fillDue  bool // reading is set, and Fill has yet to be told
	calling  bool // some goroutine is running the callbacks

	err     error // what End was given; once destroyed, the outcome
	errored bool  // the outcome is an error event

	onData         *func(T) // a pointer, so that a stale detach can tell
	onEnd, onClose ring[func()]
	onError        ring[func(error)]
	closed         bool // the listeners have been told
	feeding        bool // source has yet to return
	done           chan struct{}
}

type entry[T any] struct {
	item T
	size int
}

// NewReadable returns an empty Readable. It asks for nothing until the first
// push or the first attempt to take an item.
func NewReadable[T any](o Options[T]) *Readable[T] {
	r := &Readable[T]{mark: 16, limit: 64 << 10, fill: o.Fill, done: make(chan struct{})}
	byteSize, isBytes := any(func(b []byte) int { return len(b) }).(func(T) int)
	if isBytes {
		r.mark, r.size = 16<<10, byteSize
	}
	if o.Size != nil {
		r.size = func(v T) int {
			if isBytes && byteSize(v) == 0 {
				return 0
			}
			return max(o.Size(v), 1)
		}
	}
	if r.size != nil {
		r.limit = 64 << 20
	}
	switch tight := 0 < o.Limit && o.Limit < r.mark; {
	case o.HighWaterMark != nil:
		r.mark = *o.HighWaterMark
	case tight && r.size == nil:
		r.mark = o.Limit
	case tight:
		r.mark = max(o.Limit/4, 1) // leaves room for the item that crosses the mark
	}
	r.limit = max(r.limit, min(r.mark, math.MaxInt/4)*4)
	if o.Limit != 0 {
		r.limit = o.Limit
	}
	require(r.mark >= 0, "Options: negative HighWaterMark")
	require(r.limit >= r.mark, "Options: Limit is below HighWaterMark")
	return r
}

// Push adds v, which is the consumer's from then on. It never waits for room,
// but a data listener runs inside it. False means stop until the next Fill: v
// was accepted and the queue is at its mark, or the stream is over and v was
// dropped. A push after End destroys the stream with [ErrPushAfterEnd].
func (r *Readable[T]) Push(v T) bool {
	size := r.sizeOf(v)
	r.mu.Lock()
	switch {
	case r.ended && size > 0:
		r.destroy(ErrPushAfterEnd)
	case !r.ended && r.exceeds(size):
		r.destroy(overflow(r.limit))
	}
	_ = r.put(v, size) // a refusal shows in the result
	r.settle()
	more := !r.ended && !r.destroyed && (r.length < r.mark || r.length == 0)
	r.mu.Unlock()
	return more
}

// Send waits for room and then pushes v, so it never overflows. On an error v
// was not added: ctx was cancelled, or the stream is over and the error says why.
// After End that is [ErrPushAfterEnd], and unlike Push it leaves the queued items
// to the consumer, so Send may race with End in a shutdown.
func (r *Readable[T]) Send(ctx context.Context, v T) error {
	size := r.sizeOf(v)
	r.mu.Lock()
	for ctx.Err() == nil {
		if r.hasRoom() && !r.exceeds(size) || r.ended || r.destroyed {
			err := r.put(v, size)
			r.unlock()
			return err
		}
		r.await(ctx, &r.room)
	}
	r.mu.Unlock()
	return context.Cause(ctx)
}

// End says that nothing more will be pushed. Once the consumer has taken the
// queued items it gets the end, or err if that is not nil. End does not block,
// and only the first call counts.
func (r *Readable[T]) End(err error) {
	r.mu.Lock()
	if !r.ended && !r.destroyed {
		r.ended, r.err = true, err
		r.reading, r.fillDue = false, false
		r.ready.wake()
		r.room.wake()
	}
	r.unlock()
}

// Destroy stops the stream at once and drops the queued items. Both sides get
// err. If err is nil they get [ErrDestroyed], unless the stream had ended and was
// empty. Destroy does not block, and does nothing to a destroyed stream.
func (r *Readable[T]) Destroy(err error) {
	r.mu.Lock()
	r.destroy(err)
	r.unlock()
}

func (r *Readable[T]) sizeOf(v T) int {
	if r.size == nil {
		return 1
	}
	return r.size(v)
}

// await parks until s wakes or ctx is cancelled. Like every unexported method
// below, it is entered and left with r.mu held.
func (r *Readable[T]) await(ctx context.Context, s *signal) {
	woken := s.next()
	r.mu.Unlock()
	select {
	case <-woken:
	case <-ctx.Done():
	}
	r.mu.Lock()
}

// hasRoom is also true while a fill is asked for: with a mark of 0, only a waiting
// consumer makes room.
func (r *Readable[T]) hasRoom() bool { return r.length < r.mark || r.reading }

func (r *Readable[T]) exceeds(size int) bool { return r.length > 0 && size > r.limit-r.length }

// refusal is why a stream that has ended or was destroyed takes no more.
func (r *Readable[T]) refusal() error {
	if r.destroyed && r.err != nil {
		return r.err
	}
	return ErrPushAfterEnd
}

func (r *Readable[T]) put(v T, size int) error {
	if r.ended || r.destroyed {
		return r.refusal()
	}
	// An empty chunk does not answer a fill: with a mark of 0 nobody would ask again.
	unmet := r.reading && size == 0
	r.reading, r.fillDue = false, false
	if size > 0 {
		r.queue.push(entry[T]{v, size})
		r.length += size
		r.ready.wake()
	}
	if r.length < r.mark || unmet {
		r.askFill()
	}
	return nil
}

func (r *Readable[T]) askFill() {
	if !r.reading && !r.ended && !r.destroyed {
		r.reading, r.fillDue = true, r.fill != nil
	}
	r.room.wake()
}

// take removes the oldest item, for Read, the data listener and the iterator alike.
func (r *Readable[T]) take() (v T, ok bool) {
	ok = r.queue.n > 0
	if ok {
		e := r.queue.pop()
		v = e.item
		r.length -= e.size
	}
	switch {
	case r.destroyed:
	case r.ended && r.queue.n == 0:
		r.endEmitted = r.err == nil
		r.destroy(r.err)
	case !ok || r.length < r.mark:
		r.askFill()
	}
	return v, ok
}

func (r *Readable[T]) destroy(err error) {
	if r.destroyed {
		return
	}
	switch {
	case err != nil:
		r.err, r.errored = err, true
	case r.ended && r.queue.n == 0:
		r.errored = r.err != nil
	default:
		r.err = ErrDestroyed
	}
	r.destroyed, r.reading, r.fillDue = true, false, false
	r.queue, r.length = ring[entry[T]]{}, 0
	r.ready.wake()
	r.room.wake()
	if r.source != nil {
		r.source.cancel(r.err)
	}
}
