package stream_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir-streams/weir/stream"
)

// A stage passes every item on unchanged and in order, so that any chain of them
// must too. holds is the most items that it may have taken and not passed on.
type stage struct {
	name  string
	holds int
	wrap  func(stream.Stream[int]) stream.Stream[int]
}

// A trial is one random pipeline. It runs in a synctest bubble, which fails on a
// deadlock or a goroutine left behind.
type trial struct {
	*rand.Rand
	salt   uint64
	active atomic.Int64 // calls into the test's code that have not returned
}

// dawdle shakes up the schedule, differently at each place and item.
func (tr *trial) dawdle(place, v int) {
	tr.active.Add(1)
	defer tr.active.Add(-1)
	switch n := rand.NewPCG(tr.salt+uint64(place), uint64(v)).Uint64() % 16; {
	case n == 0:
		time.Sleep(50 * time.Millisecond)
	case n < 3:
		time.Sleep(time.Millisecond)
	case n < 6:
		runtime.Gosched()
	}
}

// stage picks a stage that calls visit for each item and fails if that does.
func (tr *trial) stage(visit func(int) error) stage {
	n, workers := tr.IntN(9), 1+tr.IntN(3)
	tap := func(s stream.Stream[int]) stream.Stream[int] { return stream.Tap(s, visit) }
	stages := []stage{
		{"Tap", 0, tap},
		{"Buffer", n + 2, func(s stream.Stream[int]) stream.Stream[int] { return stream.Buffer(tap(s), n) }},
		{"Merge", 18, func(s stream.Stream[int]) stream.Stream[int] { return stream.Merge(tap(s), stream.Of[int]()) }},
		{"Throttle", 0, func(s stream.Stream[int]) stream.Stream[int] {
			return stream.Throttle(tap(s), n+1, time.Millisecond, nil)
		}},
		{"ParallelMap", 16*workers + 1, func(s stream.Stream[int]) stream.Stream[int] {
			return stream.ParallelMap(s, workers, func(_ context.Context, v int) (int, error) { return v, visit(v) })
		}},
		{"Ordered", 2*workers + 5, func(s stream.Stream[int]) stream.Stream[int] {
			padded := stream.Ordered(s, workers, func() func(context.Context, int, func(int) error) error {
				return func(ctx context.Context, v int, emit func(int) error) error {
					if err := visit(v); err != nil {
						return err
					}
					return stream.Of(append(slices.Repeat([]int{-1}, v%11), v)...)(ctx, emit)
				}
			})
			return stream.Filter(padded, func(v int) bool { return v >= 0 })
		}},
		{"Batch", n + 18, func(s stream.Stream[int]) stream.Stream[int] {
			o := stream.BatchOptions[int]{MaxItems: n + 1, MaxWait: time.Duration(workers-1) * time.Millisecond}
			return stream.FlatMap(stream.Batch(tap(s), o), func(b []int) stream.Stream[int] { return stream.Of(b...) })
		}},
		{"Open", n + 1, func(s stream.Stream[int]) stream.Stream[int] {
			return func(ctx context.Context, emit func(int) error) error {
				return stream.FromSeq(stream.Open(ctx, tap(s), stream.Options[int]{HighWaterMark: &n}).All(ctx))(ctx, emit)
			}
		}},
		{"Pipe", n + 1, func(s stream.Stream[int]) stream.Stream[int] {
			return func(ctx context.Context, emit func(int) error) error {
				dest := func(ctx context.Context, s stream.Stream[int]) error { return s(ctx, emit) }
				return stream.Pipe(ctx, tap(s), stream.NewWritable(ctx, dest, stream.Options[int]{HighWaterMark: &n}))
			}
		}},
		{"Tee", 0, func(s stream.Stream[int]) stream.Stream[int] {
			return stream.Tee(tap(s), func(ctx context.Context, s stream.Stream[int]) error {
				next := 0
				return s(ctx, func(v int) error {
					tr.dawdle(-2, v)
					if v != next {
						return errors.New("the branch got an item out of turn")
					}
					next++
					return nil
				})
			})
		}},
	}
	return stages[tr.IntN(len(stages))]
}

func TestRandomPipelines(t *testing.T) {
	for seed := range uint64(600) {
		synctest.Test(t, func(t *testing.T) { runTrial(t, seed) })
		if t.Failed() {
			return
		}
	}
}

func runTrial(t *testing.T, seed uint64) {
	tr := &trial{Rand: rand.New(rand.NewPCG(seed, 1)), salt: seed << 8}
	total, depth := 1+tr.IntN(150), 1+tr.IntN(4)
	ending := []string{"complete", "stage fails", "consumer fails", "take", "break", "cancel", "timeout"}[tr.IntN(7)]
	at, culprit := tr.IntN(total), tr.IntN(depth)

	var made atomic.Int64
	s := stream.Stream[int](func(ctx context.Context, emit func(int) error) error {
		tr.active.Add(1)
		defer tr.active.Add(-1)
		return count(total)(ctx, func(v int) error { made.Add(1); return emit(v) })
	})
	plan, bound := []string{ending}, 1
	for i := range depth {
		st := tr.stage(func(v int) error {
			tr.dawdle(i, v)
			if ending == "stage fails" && i == culprit && v == at {
				return errBoom
			}
			return nil
		})
		s, plan, bound = st.wrap(s), append(plan, st.name), bound+st.holds
	}

	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	got := 0
	consume := func(v int) error {
		tr.dawdle(-1, v)
		if v != got {
			t.Errorf("seed %d %v: item %d is %d", seed, plan, got, v)
		}
		if ahead := int(made.Load()) - got; ahead > bound {
			t.Errorf("seed %d %v: %d items ahead, at most %d", seed, plan, ahead, bound)
		}
		got++
		if v == at && ending == "consumer fails" {
			return errBoom
		} else if v == at && ending == "cancel" {
			cancel(errBoom)
		}
		return nil
	}

	var err, wantErr error
	want := at + 1
	switch ending {
	case "complete":
		err, want = s(ctx, consume), total
	case "stage fails":
		err, want, wantErr = s(ctx, consume), at, errBoom
	case "consumer fails":
		err, wantErr = s(ctx, consume), errBoom
	case "take":
		err = stream.Take(s, at+1)(ctx, consume)
	case "break":
		// A range body must run on its own goroutine, which the Pipe stage does not keep to.
		bound += 2
		for v, loopErr := range stream.Buffer(s, 0).All(ctx) {
			if loopErr != nil || consume(v) != nil || v == at {
				err = loopErr
				break
			}
		}
	case "cancel", "timeout":
		if ending == "timeout" {
			defer time.AfterFunc(time.Duration(at)*time.Millisecond, func() { cancel(errBoom) }).Stop()
		}
		// Where it stops is open, but success must mean that nothing is missing.
		err, want = s(ctx, consume), total
		if err != nil {
			want, wantErr = got, errBoom
		}
	}
	if got != want || !errors.Is(err, wantErr) {
		t.Errorf("seed %d %v: %d items and %v, want %d and %v", seed, plan, got, err, want, wantErr)
	}
	if n := tr.active.Load(); n != 0 {
		t.Errorf("seed %d %v: returned with %d calls still running", seed, plan, n)
	}
}

func TestEveryItemLeavesByExactlyOneDoor(t *testing.T) {
	const producers, each = 3, 300
	for seed := range uint64(40) {
		synctest.Test(t, func(t *testing.T) {
			mark := int(seed % 5)
			r := stream.NewReadable(stream.Options[int]{HighWaterMark: &mark})
			var seen [producers * each]atomic.Int32
			door := func() func(int) {
				var next [producers]int
				return func(v int) {
					seen[v].Add(1)
					if v < next[v/each] {
						t.Errorf("seed %d: %d came after %d", seed, v, next[v/each]-1)
					}
					next[v/each] = v + 1
					if r.State().Length > max(mark, 1) {
						t.Errorf("seed %d: the queue is past its mark", seed)
					}
				}
			}
			var sending, taking sync.WaitGroup
			for p := range producers {
				sending.Go(func() {
					for i := range each {
						if err := r.Send(t.Context(), p*each+i); err != nil {
							t.Error(err)
						}
					}
				})
			}
			taking.Go(func() {
				for got := door(); !r.State().Destroyed; {
					<-r.Ready()
					if v, err := r.Read(); err == nil {
						got(v)
					}
				}
			})
			taking.Go(func() {
				got := door()
				for range 200 {
					detach := r.OnData(got)
					r.Resume()
					runtime.Gosched()
					r.Pause()
					detach()
				}
			})
			taking.Go(func() {
				for range seed * 5 {
					runtime.Gosched()
				}
				got := door()
				for v, err := range r.All(t.Context()) {
					if err == nil {
						got(v)
					}
				}
			})
			sending.Wait()
			r.End(nil)
			taking.Wait()
			if err := r.Wait(); err != nil {
				t.Error(err)
			}
			for v := range seen {
				if n := seen[v].Load(); n != 1 {
					t.Fatalf("seed %d: item %d left %d times", seed, v, n)
				}
			}
		})
	}
}
