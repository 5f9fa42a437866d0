package stream_test

import (
	"context"
	"errors"
	"io"
	"runtime"
	"testing"
	"testing/synctest"

	"github.com/weir-streams/weir/stream"
)

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func TestReadable(t *testing.T) {
	bubble(t, "defaults", func(t *testing.T) {
		wantEqual(t, stream.NewReadable(stream.Options[[]byte]{}).State().HighWaterMark, 16384)
		r := stream.NewReadable(stream.Options[string]{Size: func(s string) int { return len(s) }})
		r.Push("")
		r.Push("abc")
		wantEqual(t, r.State(), stream.State{Items: 2, Length: 4, HighWaterMark: 16, Reading: true})
	})
	bubble(t, "the limit stops a producer that ignores false", func(t *testing.T) {
		r := stream.NewReadable(stream.Options[int]{})
		pushed := 0
		for ; !r.State().Destroyed; pushed++ {
			r.Push(1)
		}
		wantEqual(t, pushed, 64<<10+1)
		wantErr(t, r.Wait(), stream.ErrOverflow)
	})
	bubble(t, "an oversized item waits for an empty queue", func(t *testing.T) {
		r := stream.NewReadable(stream.Options[[]byte]{HighWaterMark: new(4), Limit: 8})
		r.Push([]byte("a"))
		go func() { wantErr(t, r.Send(t.Context(), make([]byte, 100)), nil) }()
		synctest.Wait()
		wantEqual(t, r.State().Length, 1)
		_, _ = r.Read()
		synctest.Wait()
		wantEqual(t, r.State().Length, 100)
	})
	bubble(t, "End's error comes after the queue", func(t *testing.T) {
		r := stream.NewReadable(stream.Options[int]{})
		r.Push(1)
		r.End(errBoom)
		r.OnEnd(func() { t.Error("a failed stream emitted its end") })
		wantItems(t, r.Stream(), errBoom, 1)
		var late error
		r.OnError(func(err error) { late = err })
		wantErr(t, late, errBoom)
	})
	bubble(t, "failing with io.EOF is not the end", func(t *testing.T) {
		r := stream.NewReadable(stream.Options[int]{})
		r.End(io.EOF)
		if _, err := r.Read(); errors.Is(err, io.EOF) || !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("Read returned %v", err)
		}
		wantItems(t, stream.Buffer(failing(count(1), io.EOF), 4), io.EOF, 0)
	})
	bubble(t, "Ready asks for a fill and waits for its answer", func(t *testing.T) {
		r := stream.NewReadable(stream.Options[int]{HighWaterMark: new(0)})
		ready := r.Ready()
		wantEqual(t, []bool{isClosed(ready), r.State().Reading}, []bool{false, true})
		r.Push(1)
		wantEqual(t, []bool{isClosed(ready), isClosed(r.Ready())}, []bool{true, true})
		_, _ = r.Read()
		ready = r.Ready()
		wantEqual(t, isClosed(ready), false)
		r.End(nil)
		wantEqual(t, isClosed(ready), true)
	})
	bubble(t, "Send is released by Destroy and by its context", func(t *testing.T) {
		r := stream.NewReadable(stream.Options[int]{HighWaterMark: new(0)})
		ctx, cancel := context.WithCancel(t.Context())
		go func() { wantErr(t, r.Send(ctx, 1), context.Canceled) }()
		go func() { wantErr(t, r.Send(t.Context(), 2), errBoom) }()
		synctest.Wait()
		cancel()
		synctest.Wait()
		r.Destroy(errBoom)
		synctest.Wait()
	})
	bubble(t, "pushes from callbacks queue and do not recurse", func(t *testing.T) {
		const total = 10000
		var r *stream.Readable[int]
		made, got := 0, 0
		produce := func() {
			if runtime.Callers(0, make([]uintptr, 40)) == 40 {
				t.Fatal("the stack grows")
			}
			made++
			if made <= total {
				r.Push(made)
			} else {
				r.End(nil)
			}
		}
		r = stream.NewReadable(stream.Options[int]{Fill: produce})
		r.OnData(func(v int) {
			got++
			wantEqual(t, v, got)
			produce()
		})
		wantErr(t, r.Wait(), nil)
		wantEqual(t, got, total)
	})
	bubble(t, "a panic over the last item fails the stream", func(t *testing.T) {
		r := stream.NewReadable(stream.Options[int]{})
		r.Push(1)
		r.End(nil)
		r.OnData(func(int) { explode() })
		wantPanic(t, r.Wait())
	})
	bubble(t, "a panic after the outcome is fixed goes to the caller", func(t *testing.T) {
		r := stream.NewReadable(stream.Options[int]{})
		r.Destroy(nil)
		<-r.Done()
		wantPanics(t, "a late listener", func() { r.OnClose(explode) })
		wantErr(t, r.Wait(), stream.ErrDestroyed)
		told := false
		r.OnClose(func() { told = true })
		wantEqual(t, told, true)
	})
	bubble(t, "a stale detach leaves a new listener alone", func(t *testing.T) {
		r, got := stream.NewReadable(stream.Options[int]{}), 0
		detach := r.OnData(func(int) {})
		detach()
		r.OnData(func(v int) { got = v })
		detach()
		wantPanics(t, "a second listener", func() { r.OnData(func(int) {}) })
		r.Push(7)
		wantEqual(t, got, 7)
	})
	bubble(t, "Open makes only what there is room for", func(t *testing.T) {
		made := 0
		ctx, cancel := context.WithCancel(t.Context())
		r := stream.Open(ctx, stream.Tap(count(100), func(int) error { made++; return nil }), stream.Options[int]{HighWaterMark: new(3)})
		synctest.Wait()
		wantEqual(t, made, 0)
		r.Ready()
		synctest.Wait()
		wantEqual(t, made, 3)
		cancel()
		wantErr(t, r.Wait(), context.Canceled)
	})
}

func TestWritable(t *testing.T) {
	gated := func(gate <-chan error) stream.Sink[int] {
		return func(ctx context.Context, s stream.Stream[int]) error {
			return s(ctx, func(int) error {
				select {
				case err := <-gate:
					return err
				case <-ctx.Done():
					return context.Cause(ctx)
				}
			})
		}
	}
	for name, outcome := range map[string]error{"Drain waits for room": nil, "Drain returns when the destination fails": errBoom} {
		bubble(t, name, func(t *testing.T) {
			gate := make(chan error)
			w := stream.NewWritable(t.Context(), gated(gate), stream.Options[int]{HighWaterMark: new(2)})
			w.Write(0)
			synctest.Wait()
			wantEqual(t, []bool{w.Write(1), w.Write(2)}, []bool{true, false})
			drained := make(chan error, 1)
			go func() { drained <- w.Drain(t.Context()) }()
			synctest.Wait()
			wantEqual(t, []int{len(drained), w.Len()}, []int{0, 2})
			gate <- outcome
			wantErr(t, <-drained, outcome)
			close(gate)
			w.End(nil)
			wantErr(t, w.Wait(), outcome)
		})
	}
	bubble(t, "overflow cancels a busy destination", func(t *testing.T) {
		w := stream.NewWritable(t.Context(), gated(nil), stream.Options[int]{Limit: 16})
		for i := range 20 {
			w.Write(i)
			synctest.Wait()
		}
		wantErr(t, w.Wait(), stream.ErrOverflow)
	})
	bubble(t, "a destination that goes away stops an idle source", func(t *testing.T) {
		w := stream.NewWritable(t.Context(), func(ctx context.Context, s stream.Stream[int]) error {
			return drain(ctx, stream.Take(s, 1))
		}, stream.Options[int]{})
		wantErr(t, stream.Pipe(t.Context(), idling(count(1)), w), stream.ErrAborted)
	})
	bubble(t, "a destination cannot hide a failure", func(t *testing.T) {
		w := stream.NewWritable(t.Context(), func(ctx context.Context, s stream.Stream[int]) error {
			_ = drain(ctx, s)
			return nil
		}, stream.Options[int]{})
		wantErr(t, stream.Pipe(t.Context(), failing(count(3), errBoom), w), errBoom)
	})
}

func TestPool(t *testing.T) {
	pool := stream.Pool{Size: 100, Poison: true}
	slab := pool.Get()
	slab.Bytes = append(slab.Bytes, "abc"...)
	stale := slab.Bytes
	slab.Release()
	wantEqual(t, string(stale), "\xdb\xdb\xdb")
	wantPanics(t, "a second Release", slab.Release)
	for _, size := range []int{1, 200, 401} {
		slab = pool.Get()
		if c := cap(slab.Bytes); len(slab.Bytes) != 0 || c < 100 || c > 400 {
			t.Errorf("got a slab of %d/%d", len(slab.Bytes), c)
		}
		slab.Bytes = make([]byte, size)
		slab.Release()
	}
	if c := cap(pool.Get().Bytes); c > 400 {
		t.Errorf("the pool kept a slab of %d", c)
	}
}
