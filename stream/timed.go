package stream

import (
	"context"
	"time"
)

// BatchOptions says when [Batch] closes a batch: at the first of its bounds to be
// reached. A zero field sets no bound, but MaxItems or MaxSize must be set.
type BatchOptions[T any] struct {
	MaxItems int           // the most items in a batch
	MaxSize  int           // the most that their sizes add up to; a larger item goes alone
	Size     func(T) int   // the size of an item, counted as at least 1; needed for MaxSize
	MaxWait  time.Duration // the longest that a batch stays open after its first item
}

// Batch gathers the items of s into slices, none of them empty. When s ends or
// fails, the open batch is passed on first. With MaxWait, s runs on a goroutine
// of its own, up to 16 items ahead; no timer runs while no batch is open.
func Batch[T any](s Stream[T], o BatchOptions[T]) Stream[[]T] {
	require(o.MaxItems >= 0 && o.MaxSize >= 0 && o.MaxWait >= 0, "Batch: negative bound")
	require(o.MaxItems > 0 || o.MaxSize > 0, "Batch: neither MaxItems nor MaxSize is set")
	require(o.MaxSize == 0 || o.Size != nil, "Batch: MaxSize needs Size")
	return func(ctx context.Context, emit func([]T) error) error {
		b := batcher[T]{BatchOptions: o, emit: emit, timer: stoppedTimer()}
		defer b.timer.Stop()
		var err error
		if o.MaxWait > 0 {
			err = runTimed(ctx, s, b.add, b.timer, b.flush)
		} else {
			err = s(ctx, b.add)
		}
		if ctx.Err() != nil && len(b.items) > 0 {
			return context.Cause(ctx)
		}
		// After an error from emit no batch is open, so emit is not called again.
		if err := b.flush(); err != nil {
			return err
		}
		return err
	}
}

type batcher[T any] struct {
	BatchOptions[T]
	emit  func([]T) error
	timer *time.Timer
	items []T
	size  int
}

func (b *batcher[T]) add(v T) error {
	if b.MaxSize > 0 {
		size := max(b.Size(v), 1)
		if size > b.MaxSize-b.size {
			if err := b.flush(); err != nil {
				return err
			}
		}
		b.size += size
	}
	b.items = append(b.items, v)
	if len(b.items) == b.MaxItems || b.MaxSize > 0 && b.size >= b.MaxSize {
		return b.flush()
	}
	if len(b.items) == 1 && b.MaxWait > 0 {
		b.timer.Reset(b.MaxWait)
	}
	return nil
}

func (b *batcher[T]) flush() error {
	if len(b.items) == 0 {
		return nil
	}
	b.timer.Stop()
	items := b.items
	b.items, b.size = nil, 0
	return b.emit(items)
}

// runTimed runs s ahead, and on the calling goroutine calls emit for
// each item and expire whenever timer fires.
func runTimed[T any](ctx context.Context, s Stream[T], emit func(T) error, timer *time.Timer, expire func() error) error {
	r := newCounted[T](lookahead)
	defer feed(ctx, r, s)()
	for ctx.Err() == nil {
		var err error
		select {
		case <-ctx.Done():
		case <-timer.C:
			err = expire()
		case <-r.Ready():
			v, end := r.Read()
			if end != nil { // not ErrNotYet: nobody else reads
				return r.Wait()
			}
			err = emit(v)
		}
		if err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func stoppedTimer() *time.Timer {
	t := time.NewTimer(time.Hour)
	t.Stop()
	return t
}
