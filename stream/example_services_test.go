package stream_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-streams/weir/stream"
)

func ExampleLines() {
	chunks := stream.Of([]byte("one\r\ntw"), []byte("o\nthree"))
	fmt.Println(stream.Collect(context.Background(), stream.Lines(chunks, 1<<10), 10))
	// Output: [one two three] <nil>
}

func ExampleParallel() {
	options := stream.ParallelOptions{Workers: 2, Window: 4, Unordered: true}
	squares := stream.Parallel(stream.Of(1, 2, 3), options, func(_ context.Context, n int) (int, error) { return n * n, nil })
	got, err := stream.Collect(context.Background(), squares, 10)
	slices.Sort(got)
	fmt.Println(got, err)
	// Output: [1 4 9] <nil>
}

func ExamplePacer() {
	pacer := stream.NewPacer(50, time.Second)
	answers := stream.ParallelMap(stream.Of("a", "b", "c"), 8, func(ctx context.Context, q string) (string, error) {
		if err := pacer.Wait(ctx, 1); err != nil {
			return "", err
		}
		return strings.ToUpper(q), nil
	})
	fmt.Println(stream.Collect(context.Background(), answers, 10))
	// Output: [A B C] <nil>
}

func ExampleLossy() {
	shown, dropped := 0, 0
	view := stream.Each(func(context.Context, int) error { shown++; return nil })
	s := stream.Tee(stream.Of(1, 2, 3, 4, 5), stream.Lossy(view, 2, func(int) { dropped++ }))
	fmt.Println(stream.Collect(context.Background(), s, 10))
	fmt.Println(shown+dropped, "shown or dropped")
	// Output:
	// [1 2 3 4 5] <nil>
	// 5 shown or dropped
}

func ExampleSized() {
	r := stream.NewReadable(stream.Sized(8, func(s string) int { return len(s) }))
	fmt.Println(r.Push("four"), r.Push("more"))
	// Output: true false
}

func ExampleWritable_Send() {
	ctx := context.Background()
	w := stream.NewWritable(ctx, stream.Each(func(_ context.Context, s string) error {
		_, err := fmt.Println("stored", s)
		return err
	}), stream.Options[string]{})
	early := w.Send(ctx, "early")
	w.End(nil)
	late := w.Send(ctx, "late")
	fmt.Println(w.Wait(), early, late)
	// Output:
	// stored early
	// <nil> <nil> stream: push after end
}
