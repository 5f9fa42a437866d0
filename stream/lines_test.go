package stream_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weir-streams/weir/stream"
)

func chunked(text string, size int) stream.Stream[[]byte] {
	return stream.Of(slices.Collect(slices.Chunk([]byte(text), size))...)
}

func TestLinesAgainstBufio(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var text strings.Builder
		for range random.IntN(20) {
			text.WriteString([]string{"a", "é", "\n", "\r", "\r\n"}[random.IntN(5)])
		}
		var want []string
		var outcome error
		limit := 1 + random.IntN(8)
		for lines := bufio.NewScanner(strings.NewReader(text.String())); outcome == nil && lines.Scan(); {
			if len(lines.Text()) > limit {
				outcome = stream.ErrOverflow
			} else {
				want = append(want, lines.Text())
			}
		}
		mark := []string{"", "\ufeff"}[random.IntN(2)]
		wantItems(t, stream.Lines(chunked(mark+text.String(), 1+random.IntN(9)), limit), outcome, want...)
	}
}

func TestLinesThatNeverEnd(t *testing.T) {
	wantItems(t, stream.Lines(failing(chunked("a\nb", 1), errBoom), 9), errBoom, "a")
	wantItems(t, stream.Lines(idling(chunked("a\n0123456789", 1)), 3), stream.ErrOverflow, "a")
}

func gunzip(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }

func TestReadThrough(t *testing.T) {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = io.WriteString(w, "a\nb\n")
	wantErr(t, w.Close(), nil)
	lines := func(s stream.Stream[[]byte]) stream.Stream[string] {
		return stream.Lines(stream.ReadThrough(s, gunzip), 9)
	}

	bubble(t, "whole", func(t *testing.T) { wantItems(t, lines(chunked(zipped.String(), 3)), nil, "a", "b") })
	bubble(t, "empty", func(t *testing.T) { wantItems(t, lines(chunked("", 3)), io.ErrUnexpectedEOF) })
	bubble(t, "cut", func(t *testing.T) {
		wantItems(t, lines(chunked(zipped.String()[:zipped.Len()-1], 3)), io.ErrUnexpectedEOF, "a", "b")
	})
	bubble(t, "a failure after the reader's end", func(t *testing.T) {
		s := stream.ReadThrough(failing(chunked("abc", 1), errBoom), func(r io.Reader) (io.Reader, error) { return io.LimitReader(r, 1), nil })
		wantItems(t, s, errBoom, []byte("a"))
	})
	bubble(t, "an early exit stops an idle source and closes the reader", func(t *testing.T) {
		var wrapper closeNoter
		s := stream.ReadThrough(idling(chunked("a", 1)), func(r io.Reader) (io.Reader, error) { wrapper.Reader = r; return &wrapper, nil })
		wantItems(t, stream.Take(s, 1), nil, []byte("a"))
		wantEqual(t, wrapper.closed, true)
	})
}

type closeNoter struct {
	io.Reader
	closed bool
}

func (c *closeNoter) Close() error { c.closed = true; return nil }

func ExampleReadThrough() {
	text := stream.Of([]byte("one\r\ntw"), []byte("o\n"))
	zipped := stream.Transform(text, func(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriter(w), nil })
	unzipped := stream.ReadThrough(zipped, func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) })
	show := stream.Each(func(_ context.Context, line string) error {
		_, err := fmt.Printf("%q\n", line)
		return err
	})
	if err := show(context.Background(), stream.Lines(unzipped, 1<<20)); err != nil {
		fmt.Println(err)
	}
	// Output:
	// "one"
	// "two"
}
