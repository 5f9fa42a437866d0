package stream_test

import (
	"compress/gzip"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/weir-streams/weir/stream"
)

func Example() {
	numbers := stream.Map(stream.Of("1", "2", "3", "4", "five"), strconv.Atoi)
	even := stream.Filter(numbers, func(n int) bool { return n%2 == 0 })
	for n, err := range even.All(context.Background()) {
		if err != nil {
			fmt.Println(err)
			break
		}
		fmt.Println(n)
	}
	// Output:
	// 2
	// 4
	// strconv.Atoi: parsing "five": invalid syntax
}

func ExampleStream() {
	var powers stream.Stream[int] = func(ctx context.Context, emit func(int) error) error {
		for n := 1; ctx.Err() == nil; n *= 2 {
			if err := emit(n); err != nil {
				return err
			}
		}
		return context.Cause(ctx)
	}
	fmt.Println(stream.Collect(context.Background(), stream.Take(powers, 5), 10))
	// Output: [1 2 4 8 16] <nil>
}

func ExampleMap() {
	fmt.Println(stream.Collect(context.Background(), stream.Map(stream.Of("4", "2"), strconv.Atoi), 10))
	// Output: [4 2] <nil>
}

func ExampleFlatMap() {
	words := stream.FlatMap(stream.Of("a b", "c"), func(line string) stream.Stream[string] {
		return stream.Of(strings.Fields(line)...)
	})
	fmt.Println(stream.Collect(context.Background(), words, 10))
	// Output: [a b c] <nil>
}

func ExampleParallelMap() {
	loud := stream.ParallelMap(stream.Of("one", "two", "three"), 4, func(_ context.Context, s string) (string, error) {
		return strings.ToUpper(s), nil
	})
	fmt.Println(stream.Collect(context.Background(), loud, 10))
	// Output: [ONE TWO THREE] <nil>
}

func ExampleOrdered() {
	multiples := stream.Ordered(stream.Of(1, 2, 3), 2, func() func(context.Context, int, func(string) error) error {
		var scratch []byte // this worker's own
		return func(_ context.Context, n int, emit func(string) error) error {
			for i := range n {
				scratch = fmt.Appendf(scratch[:0], "%d.%d", n, i)
				if err := emit(string(scratch)); err != nil {
					return err
				}
			}
			return nil
		}
	})
	fmt.Println(stream.Collect(context.Background(), multiples, 10))
	// Output: [1.0 2.0 2.1 3.0 3.1 3.2] <nil>
}

func ExampleBuffer() {
	ahead := stream.Buffer(stream.Of(1, 2, 3), 256)
	fmt.Println(stream.Collect(context.Background(), ahead, 10))
	// Output: [1 2 3] <nil>
}

func ExampleBatch() {
	batches := stream.Batch(stream.Of(1, 2, 3, 4, 5), stream.BatchOptions[int]{MaxItems: 2, MaxWait: time.Minute})
	fmt.Println(stream.Collect(context.Background(), batches, 10))
	// Output: [[1 2] [3 4] [5]] <nil>
}

func ExampleThrottle() {
	start := time.Now()
	items, _ := stream.Collect(context.Background(), stream.Throttle(stream.Of(1, 2, 3), 100, time.Second, nil), 10)
	fmt.Println(items, time.Since(start) >= 20*time.Millisecond)
	// Output: [1 2 3] true
}

func ExampleMerge() {
	for name := range stream.Merge(stream.Of("roof"), stream.Of("cellar", "boiler")).All(context.Background()) {
		fmt.Println(name)
	}
	// Unordered output:
	// roof
	// cellar
	// boiler
}

func ExampleTee() {
	total := 0
	numbers := stream.Tee(stream.Of(1, 2, 3), func(ctx context.Context, s stream.Stream[int]) error {
		return s(ctx, func(n int) error { total += n; return nil })
	})
	fmt.Println(stream.Collect(context.Background(), numbers, 10))
	fmt.Println(total)
	// Output:
	// [1 2 3] <nil>
	// 6
}

func ExampleStart() {
	results := make(chan int)
	pipeline := stream.Start(context.Background(), stream.Of(1, 2, 3), func(ctx context.Context, s stream.Stream[int]) error {
		return stream.ToChan(ctx, s, results)
	})
	fmt.Println(<-results)
	pipeline.Cancel()
	fmt.Println(pipeline.Wait())
	// Output:
	// 1
	// context canceled
}

func ExampleFromChan() {
	c := make(chan string, 1)
	c <- "only"
	close(c)
	fmt.Println(stream.Collect(context.Background(), stream.FromChan(c), 10))
	// Output: [only] <nil>
}

func ExampleReadable() {
	var r *stream.Readable[int]
	next := 0
	r = stream.NewReadable(stream.Options[int]{HighWaterMark: new(2), Fill: func() {
		for next < 3 {
			next++
			if !r.Push(next) {
				return // until the next Fill
			}
		}
		r.End(nil)
	}})
	for n, err := range r.All(context.Background()) {
		fmt.Println(n, err)
	}
	// Output:
	// 1 <nil>
	// 2 <nil>
	// 3 <nil>
}

func ExampleReadable_Read() {
	r := stream.NewReadable(stream.Options[int]{})
	fmt.Println(r.Read())
	r.Push(7)
	r.End(nil)
	<-r.Ready()
	fmt.Println(r.Read())
	fmt.Println(r.Read())
	// Output:
	// 0 stream: no item yet
	// 7 <nil>
	// 0 EOF
}

func ExampleReadable_OnData() {
	r := stream.NewReadable(stream.Options[string]{HighWaterMark: new(2)})
	r.OnData(func(s string) { fmt.Println("data", s) })
	r.OnEnd(func() { fmt.Println("end") })
	r.Push("a")
	r.Pause()
	fmt.Println(r.Push("b"), r.Push("c"), r.State().Flow)
	r.End(nil)
	r.Resume()
	// Output:
	// data a
	// true false paused
	// data b
	// data c
	// end
}

func ExampleOpen() {
	ctx := context.Background()
	r := stream.Open(ctx, stream.FromReader(strings.NewReader("bytes")), stream.Options[[]byte]{HighWaterMark: new(1 << 20)})
	r.OnData(func(chunk []byte) { fmt.Printf("%s\n", chunk) })
	fmt.Println(r.Wait())
	// Output:
	// bytes
	// <nil>
}

func toStdout(ctx context.Context, s stream.Stream[[]byte]) error {
	_, err := stream.Copy(ctx, os.Stdout, s)
	return err
}

func ExampleWritable() {
	ctx := context.Background()
	w := stream.NewWritable(ctx, toStdout, stream.Options[[]byte]{HighWaterMark: new(4)})
	for i := range 3 {
		if !w.Write(fmt.Appendln(nil, "line", i)) && w.Drain(ctx) != nil {
			break // Wait says why
		}
	}
	w.End(nil)
	fmt.Println(w.Wait())
	// Output:
	// line 0
	// line 1
	// line 2
	// <nil>
}

func ExamplePipe() {
	ctx := context.Background()
	lines := stream.FromWriter(func(_ context.Context, w io.Writer) error {
		_, err := fmt.Fprintln(w, "piped")
		return err
	})
	fmt.Println(stream.Pipe(ctx, lines, stream.NewWritable(ctx, toStdout, stream.Options[[]byte]{})))
	// Output:
	// piped
	// <nil>
}

func ExampleTransform() {
	sum := sha256.New()
	plain := stream.Hash(stream.FromReader(strings.NewReader("abc")), sum)
	compressed := stream.NewReader(context.Background(), stream.Transform(plain, func(w io.Writer) (io.WriteCloser, error) {
		return gzip.NewWriter(w), nil
	}))
	defer func() { _ = compressed.Close() }()

	r, err := gzip.NewReader(compressed)
	if err != nil {
		fmt.Println(err)
		return
	}
	text, err := io.ReadAll(r)
	fmt.Printf("%s %x %v\n", text, sum.Sum(nil)[:4], err)
	// Output: abc ba7816bf <nil>
}

func ExamplePool() {
	pool := &stream.Pool{Size: 256 << 10}
	slabs := stream.Map(stream.Of("a", "b"), func(s string) (*stream.Slab, error) {
		slab := pool.Get()
		slab.Bytes = append(slab.Bytes, s...)
		return slab, nil
	})
	for slab := range stream.Buffer(slabs, 2).All(context.Background()) {
		fmt.Printf("%s\n", slab.Bytes)
		slab.Release()
	}
	// Output:
	// a
	// b
}
