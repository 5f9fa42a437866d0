package stream_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir-streams/weir/stream"
)

func explode() { panic("bang") }

func wantPanic(t *testing.T, err error) {
	t.Helper()
	p, ok := errors.AsType[*stream.PanicError](err)
	if !ok || p.Value != "bang" || !strings.Contains(p.Error(), "stream_test.explode") {
		t.Errorf("got %v, want a panic with its stack", err)
	}
}

func wantPanics(t *testing.T, what string, f func()) {
	t.Helper()
	defer func() {
		if recover() == nil {
			t.Errorf("%s did not panic", what)
		}
	}()
	f()
}

// at is a Stream of the given times in milliseconds, each sent at that time.
func at(times ...int) stream.Stream[int] {
	start := time.Now()
	return stream.Tap(stream.Of(times...), func(ms int) error {
		time.Sleep(time.Until(start.Add(time.Duration(ms) * time.Millisecond)))
		return nil
	})
}

// stamped words each item with the time at which it arrives.
func stamped[T any](s stream.Stream[T]) stream.Stream[string] {
	start := time.Now()
	return stream.Map(s, func(v T) (string, error) { return fmt.Sprint(v, " at ", time.Since(start)), nil })
}

func same(_ context.Context, v int) (int, error) { return v, nil }

var concurrent = map[string]func(stream.Stream[int]) stream.Stream[int]{
	"Buffer":      func(s stream.Stream[int]) stream.Stream[int] { return stream.Buffer(s, 256) },
	"ParallelMap": func(s stream.Stream[int]) stream.Stream[int] { return stream.ParallelMap(s, 3, same) },
	"Merge":       func(s stream.Stream[int]) stream.Stream[int] { return stream.Merge(s) },
}

func TestConcurrentStages(t *testing.T) {
	for name, wrap := range concurrent {
		bubble(t, name+" holds no item back", func(t *testing.T) {
			wantItems(t, stamped(wrap(at(5, 5, 70))), nil, "5 at 5ms", "5 at 5ms", "70 at 70ms")
		})
		bubble(t, name+" stops an idle source", func(t *testing.T) {
			wantItems(t, stream.Take(wrap(idling(count(2))), 2), nil, 0, 1)
		})
		bubble(t, name+" gives a slow consumer no backlog after a cancellation", func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 2500*time.Millisecond)
			defer cancel()
			got := 0
			wantErr(t, wrap(count(1000))(ctx, func(int) error { got++; time.Sleep(time.Second); return nil }), context.DeadlineExceeded)
			wantEqual(t, got, 3)
		})
		bubble(t, name+" carries a panic", func(t *testing.T) {
			wantPanic(t, drain(t.Context(), wrap(stream.Tap(count(1), func(int) error { explode(); return nil }))))
		})
		bubble(t, name+" cleans up under a panic", func(t *testing.T) {
			wantPanics(t, "the consumer", func() {
				_ = wrap(idling(count(1)))(t.Context(), func(int) error { explode(); return nil })
			})
		})
	}
}

func TestParallelMap(t *testing.T) {
	apply := func(n int, f func(ctx context.Context, v int) error) stream.Stream[int] {
		return stream.ParallelMap(count(n), 2, func(ctx context.Context, v int) (int, error) { return v, f(ctx, v) })
	}
	bubble(t, "a slow item idles nobody", func(t *testing.T) {
		start := time.Now()
		wantErr(t, drain(t.Context(), apply(11, func(_ context.Context, v int) error {
			time.Sleep(time.Second)
			if v == 0 {
				time.Sleep(9 * time.Second)
			}
			return nil
		})), nil)
		wantEqual(t, time.Since(start), 10*time.Second)
	})
	bubble(t, "the earliest item's error wins", func(t *testing.T) {
		wantItems(t, apply(9, func(_ context.Context, v int) error {
			switch v {
			case 2:
				time.Sleep(time.Second)
				return errBoom
			case 3:
				return errors.New("later item, earlier failure")
			}
			return nil
		}), errBoom, 0, 1)
	})
	bubble(t, "a failure cancels later items", func(t *testing.T) {
		wantItems(t, apply(9, func(ctx context.Context, v int) error {
			time.Sleep(time.Second)
			if v > 0 {
				<-ctx.Done()
			}
			return errBoom
		}), errBoom)
	})
	bubble(t, "a worker's panic or exit reaches the caller", func(t *testing.T) {
		wantPanic(t, drain(t.Context(), apply(9, func(context.Context, int) error { explode(); return nil })))
		err := drain(t.Context(), apply(9, func(context.Context, int) error { runtime.Goexit(); return nil }))
		if _, ok := errors.AsType[*stream.PanicError](err); !ok {
			t.Errorf("got %v", err)
		}
	})
}

func TestOrderedBoundsEndlessOutput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var workers, emitted atomic.Int64
		s := stream.Ordered(count(100), 3, func() func(context.Context, int, func(int) error) error {
			workers.Add(1)
			return func(ctx context.Context, _ int, emit func(int) error) error {
				return count(1<<30)(ctx, func(v int) error { emitted.Add(1); return emit(v) })
			}
		})
		wantErr(t, s(t.Context(), func(int) error {
			synctest.Wait()
			return errBoom
		}), errBoom)
		wantEqual(t, []int64{workers.Load(), emitted.Load()}, []int64{3, 3*5 + 1})
	})
}

func TestTake(t *testing.T) {
	wantItems(t, stream.Take(failing(count(0), errBoom), 0), nil)
	wantItems(t, stream.Take(failing(count(1), errBoom), 2), errBoom, 0)
	deaf := func(_ context.Context, emit func(int) error) error { _ = emit(0); return emit(1) }
	wantItems(t, stream.Take(deaf, 1), nil, 0)
	inner := func(int) stream.Stream[int] { return stream.Take(count(9), 2) }
	wantItems(t, stream.Take(stream.FlatMap(count(9), inner), 4), nil, 0, 1, 0, 1)
}

func TestCollectRefusesMoreThanItsLimit(t *testing.T) {
	got, err := stream.Collect(t.Context(), count(3), 2)
	wantEqual(t, got, []int{0, 1})
	wantErr(t, err, stream.ErrOverflow)
}

func TestBatch(t *testing.T) {
	bubble(t, "by size", func(t *testing.T) {
		o := stream.BatchOptions[int]{MaxSize: 10, Size: func(v int) int { return v }}
		wantItems(t, stream.Batch(failing(stream.Of(4, 4, 4, 20, 5, 5, 1), errBoom), o), errBoom,
			[]int{4, 4}, []int{4}, []int{20}, []int{5, 5}, []int{1})
	})
	bubble(t, "by count and by time since the first item", func(t *testing.T) {
		o := stream.BatchOptions[int]{MaxItems: 3, MaxWait: 10 * time.Millisecond}
		wantItems(t, stamped(stream.Batch(at(50, 58, 61, 62, 63, 70, 100), o)), nil,
			"[50 58] at 60ms", "[61 62 63] at 63ms", "[70] at 80ms", "[100] at 100ms")
	})
}

func TestThrottle(t *testing.T) {
	bubble(t, "idle time earns no burst", func(t *testing.T) {
		wantItems(t, stamped(stream.Throttle(at(0, 0, 500, 500), 10, time.Second, nil)), nil,
			"0 at 0s", "0 at 100ms", "500 at 500ms", "500 at 600ms")
	})
	bubble(t, "by size, and cancelled while it waits", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		s := stream.Throttle(stream.Of(30, 1<<30, 1), 10, time.Second, func(v int) int { return v })
		got, err := stream.Collect(ctx, stamped(s), 9)
		wantEqual(t, got, []string{"30 at 0s", "1073741824 at 3s"})
		wantErr(t, err, context.DeadlineExceeded)
	})
}

func TestMerge(t *testing.T) {
	bubble(t, "items come as they arrive", func(t *testing.T) {
		wantItems(t, stream.Merge(at(1, 4), at(2, 3, 5)), nil, 1, 2, 3, 4, 5)
		wantItems(t, stream.Merge[int](), nil)
	})
	bubble(t, "a failure stops the others", func(t *testing.T) {
		wantItems(t, stream.Merge(idling(at(1)), failing(at(2), errBoom)), errBoom, 1, 2)
	})
}

func TestTee(t *testing.T) {
	bubble(t, "a slow branch sets the pace", func(t *testing.T) {
		passed := 0
		s := stream.Tee(count(100), func(context.Context, stream.Stream[int]) error {
			time.Sleep(time.Second)
			return errBoom
		})
		wantErr(t, s(t.Context(), func(int) error { passed++; return nil }), errBoom)
		wantEqual(t, passed, 16)
	})
	bubble(t, "a failed branch stops an idle source", func(t *testing.T) {
		s := stream.Tee(idling(count(1)), func(ctx context.Context, s stream.Stream[int]) error {
			return s(ctx, func(int) error { return errBoom })
		})
		wantErr(t, drain(t.Context(), s), errBoom)
	})
	bubble(t, "a branch that fails last still fails the stream", func(t *testing.T) {
		wantItems(t, stream.Tee(count(2), func(ctx context.Context, s stream.Stream[int]) error {
			return drain(ctx, failing(s, errBoom))
		}), errBoom, 0, 1)
	})
	bubble(t, "the branch hears of a failure or an early exit", func(t *testing.T) {
		var heard error
		branch := func(ctx context.Context, s stream.Stream[int]) error { heard = drain(ctx, s); return heard }
		wantItems(t, stream.Tee(failing(count(1), errBoom), branch), errBoom, 0)
		wantErr(t, heard, errBoom)
		wantItems(t, stream.Take(stream.Tee(count(9), branch), 1), nil, 0)
		wantErr(t, heard, stream.ErrAborted)
	})
	bubble(t, "a branch may finish early", func(t *testing.T) {
		got, err := stream.Collect(t.Context(), stream.Tee(count(100), func(ctx context.Context, s stream.Stream[int]) error {
			return drain(ctx, stream.Take(s, 2))
		}), 100)
		wantEqual(t, len(got), 100)
		wantErr(t, err, nil)
	})
	bubble(t, "a panic in the branch", func(t *testing.T) {
		wantPanic(t, drain(t.Context(), stream.Tee(count(100), func(context.Context, stream.Stream[int]) error { explode(); return nil })))
	})
}

func TestHandleResolvesAfterEveryStage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stopped := false
		h := stream.Start(t.Context(), stream.Buffer(func(ctx context.Context, _ func(int) error) error {
			<-ctx.Done()
			time.Sleep(time.Second)
			stopped = true
			return ctx.Err()
		}, 1), nil)
		h.Cancel()
		synctest.Wait()
		wantEqual(t, isClosed(h.Done()), false)
		wantErr(t, h.Wait(), context.Canceled)
		wantErr(t, h.Wait(), context.Canceled)
		wantEqual(t, stopped, true)
	})
}

func TestChannelsNoticeCancellation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		h := stream.Start(ctx, stream.FromChan(make(chan int)), nil)
		wantErr(t, stream.ToChan(ctx, count(1), make(chan int)), context.DeadlineExceeded)
		wantErr(t, h.Wait(), context.DeadlineExceeded)
	})
}

func TestBadArgumentsPanicAtTheCall(t *testing.T) {
	for name, f := range map[string]func(){
		"Buffer":      func() { stream.Buffer(count(1), -1) },
		"ParallelMap": func() { stream.ParallelMap(count(1), 0, same) },
		"Take":        func() { stream.Take(count(1), -1) },
		"Batch":       func() { stream.Batch(count(1), stream.BatchOptions[int]{MaxWait: time.Second}) },
		"Throttle":    func() { stream.Throttle(count(1), 0, time.Second, nil) },
		"NewReadable": func() { stream.NewReadable(stream.Options[int]{HighWaterMark: new(2), Limit: 1}) },
	} {
		wantPanics(t, name, f)
	}
}
