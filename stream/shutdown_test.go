package stream_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir-streams/weir/stream"
)

func TestSendAfterEnd(t *testing.T) {
	bubble(t, "leaves the queued items", func(t *testing.T) {
		r := stream.NewReadable(stream.Options[int]{})
		wantErr(t, r.Send(t.Context(), 1), nil)
		r.End(nil)
		wantErr(t, r.Send(t.Context(), 2), stream.ErrPushAfterEnd)
		wantItems(t, r.Stream(), nil, 1)
	})
	bubble(t, "every item that was accepted arrives", func(t *testing.T) {
		var accepted, stored atomic.Int64
		w := stream.NewWritable(t.Context(), stream.Each(func(context.Context, int) error {
			time.Sleep(time.Millisecond)
			stored.Add(1)
			return nil
		}), stream.Options[int]{})
		var senders sync.WaitGroup
		for range 50 {
			senders.Go(func() {
				for w.Send(t.Context(), 0) == nil {
					accepted.Add(1)
				}
			})
		}
		time.Sleep(100 * time.Millisecond)
		w.End(nil)
		senders.Wait()
		wantErr(t, w.Wait(), nil)
		if stored.Load() != accepted.Load() || stored.Load() < 100 {
			t.Errorf("%d accepted, %d stored", accepted.Load(), stored.Load())
		}
	})
	bubble(t, "a Pipe that is cut short says so", func(t *testing.T) {
		w := stream.NewWritable(t.Context(), drain[int], stream.Options[int]{})
		s := stream.Tap(count(9), func(int) error { w.End(nil); return nil })
		wantErr(t, stream.Pipe(t.Context(), s, w), stream.ErrPushAfterEnd)
	})
}

func TestTakeAfterTee(t *testing.T) {
	for name, c := range map[string]struct {
		finish func(stopped error) error
		want   error
	}{
		"its own error":   {func(error) error { return errBoom }, errBoom},
		"joined":          {func(err error) error { return fmt.Errorf("copy: %w", errors.Join(err, errBoom)) }, errBoom},
		"only stopped":    {func(err error) error { return fmt.Errorf("copy: %w", errors.Join(err, nil)) }, nil},
		"only cancelled":  {func(error) error { return context.Canceled }, nil},
		"a panic with it": {func(err error) error { panic(err) }, stream.ErrAborted},
	} {
		bubble(t, name, func(t *testing.T) {
			s := stream.Tee(count(10), func(ctx context.Context, s stream.Stream[int]) error { return c.finish(drain(ctx, s)) })
			wantItems(t, stream.Take(s, 2), c.want, 0, 1)
		})
	}
}

func TestPanicErrorShowsTheErrorInside(t *testing.T) {
	err := drain(t.Context(), stream.Buffer(func(context.Context, func(int) error) error { panic(errBoom) }, 1))
	wantErr(t, err, errBoom)
}

func TestMarkFollowsTheOptions(t *testing.T) {
	wantEqual(t, stream.NewReadable(stream.Options[int]{Limit: 8}).State().HighWaterMark, 8)
	wantEqual(t, stream.NewReadable(stream.Options[[]byte]{Limit: 4096}).State().HighWaterMark, 1024)
	wantEqual(t, stream.NewReadable(stream.Options[int]{Limit: 17}).State().HighWaterMark, 16)
	r := stream.NewReadable(stream.Sized(100, func(s string) int { return len(s) }))
	wantEqual(t, []bool{r.Push(string(make([]byte, 99))), r.Push("x")}, []bool{true, false})
}

func TestLossy(t *testing.T) {
	bubble(t, "drops and counts, and holds nothing back", func(t *testing.T) {
		var kept []int
		dropped, start := 0, time.Now()
		late := func(ctx context.Context, s stream.Stream[int]) (err error) {
			time.Sleep(time.Hour)
			kept, err = stream.Collect(ctx, s, 1000)
			return err
		}
		err := stream.Tee(count(1000), stream.Lossy(late, 3, func(int) { dropped++ }))(t.Context(), func(int) error {
			wantEqual(t, time.Since(start), 0)
			return nil
		})
		wantErr(t, err, nil)
		wantEqual(t, kept, []int{0, 1, 2})
		wantEqual(t, dropped, 997)
	})
	bubble(t, "drops nothing while the sink keeps up", func(t *testing.T) {
		s := stream.Tap(count(100), func(int) error { synctest.Wait(); return nil })
		wantErr(t, stream.Lossy(drain[int], 1, func(v int) { t.Error("dropped", v) })(t.Context(), s), nil)
	})
	bubble(t, "a failure of the sink stops an idle source", func(t *testing.T) {
		sink := stream.Each(func(context.Context, int) error { return errBoom })
		wantErr(t, stream.Lossy(sink, 1, func(int) {})(t.Context(), idling(count(1))), errBoom)
	})
}
