package stream_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir-streams/weir/stream"
)

func TestParallel(t *testing.T) {
	unordered := stream.ParallelOptions{Workers: 3, Unordered: true}
	sleep := func(ctx context.Context, ms int) (int, error) {
		select {
		case <-time.After(time.Duration(ms) * time.Millisecond):
		case <-ctx.Done():
			return 0, ctx.Err()
		}
		if ms == 13 {
			return 0, errBoom
		}
		return ms, nil
	}
	bubble(t, "results come as they are ready", func(t *testing.T) {
		wantItems(t, stream.Parallel(stream.Of(30, 10, 20, 1), unordered, sleep), nil, 10, 1, 20, 30)
	})
	bubble(t, "a failure cancels the calls under way and an idle source", func(t *testing.T) {
		start := time.Now()
		wantItems(t, stream.Parallel(idling(stream.Of(900, 13, 5)), unordered, sleep), errBoom, 5)
		wantEqual(t, time.Since(start), 13*time.Millisecond)
	})
	bubble(t, "the source's error comes after every result", func(t *testing.T) {
		wantItems(t, stream.Parallel(failing(stream.Of(2, 1), errBoom), unordered, sleep), errBoom, 1, 2)
	})
	bubble(t, "cancellation gives its cause", func(t *testing.T) {
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Millisecond, errBoom)
		defer cancel()
		wantErr(t, drain(ctx, stream.Parallel(stream.Of(5, 5, 5, 5), unordered, sleep)), errBoom)
	})
	bubble(t, "a panic", func(t *testing.T) {
		wantPanic(t, drain(t.Context(), stream.Parallel(count(99), unordered, func(context.Context, int) (int, error) { explode(); return 0, nil })))
	})
	for _, o := range []stream.ParallelOptions{{Workers: 2, Window: 5}, {Workers: 2, Window: 5, Unordered: true}, {Workers: 8, Window: 1}} {
		bubble(t, "the window bounds how far it runs ahead", func(t *testing.T) {
			var called atomic.Int64
			taken := 0
			s := stream.Parallel(count(50), o, func(_ context.Context, v int) (int, error) { called.Add(1); return v, nil })
			wantErr(t, s(t.Context(), func(int) error {
				synctest.Wait()
				taken++
				if ahead := int(called.Load()) - taken; ahead > o.Window || ahead < min(o.Window-1, 50-taken) {
					t.Errorf("%+v: %d calls ahead", o, ahead)
				}
				return nil
			}), nil)
			wantEqual(t, taken, 50)
		})
	}
}
