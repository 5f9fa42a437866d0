package stream_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/weir-streams/weir/stream"
)

func TestPacer(t *testing.T) {
	bubble(t, "limits the calls of many workers, also after a stall", func(t *testing.T) {
		pacer, start := stream.NewPacer(50, time.Second), time.Now()
		calls := stream.ParallelMap(count(300), 8, func(ctx context.Context, i int) (time.Duration, error) {
			err := pacer.Wait(ctx, 1)
			called := time.Since(start)
			if i < 8 {
				time.Sleep(5 * time.Second)
			}
			return called, err
		})
		times, err := stream.Collect(t.Context(), calls, 300)
		wantErr(t, err, nil)
		slices.Sort(times)
		for i := 1; i < len(times); i++ {
			if gap := times[i] - times[i-1]; gap < 20*time.Millisecond || gap > 20*time.Millisecond && i != 8 {
				t.Fatalf("call %d came %v after the one before", i, gap)
			}
		}
	})
	bubble(t, "costs may be fractions", func(t *testing.T) {
		pacer, start := stream.NewPacer(0.5, time.Second), time.Now()
		for range 5 {
			wantErr(t, pacer.Wait(t.Context(), 0.25), nil)
		}
		wantEqual(t, time.Since(start), 2*time.Second)
	})
	bubble(t, "a failed Try and a cancelled Wait charge nothing", func(t *testing.T) {
		pacer, start := stream.NewPacer(1, time.Second), time.Now()
		wantEqual(t, pacer.Try(2), true)
		wantEqual(t, pacer.Try(100), false)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		wantErr(t, pacer.Wait(ctx, 100), context.DeadlineExceeded)
		wantErr(t, pacer.Wait(t.Context(), 1), nil)
		wantEqual(t, time.Since(start), 2*time.Second)
	})
}
