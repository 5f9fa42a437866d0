package ndjson

import (
	"context"
	"io"
	"reflect"

	"github.com/weir-streams/weir/ndjson/internal/plan"
	"github.com/weir-streams/weir/stream"
)

// Encode returns the items of s as NDJSON: one line each, in order, as by
// [encoding/json.Marshal] but with <, > and & left as they are. s runs on a goroutine
// of its own, at most 64 KiB of text ahead. Lines share a chunk while the consumer is
// busy, and none waits for the next; a chunk may end inside a line.
//
// An item that cannot be encoded ends the stream with an [*Error] for the line that
// it would have taken, after every line before it.
func Encode[T any](s stream.Stream[T]) stream.Stream[[]byte] {
	return stream.FromWriter(func(ctx context.Context, w io.Writer) error {
		var encoder plan.Encoder
		encode := plan.ForEncoding(reflect.TypeFor[T]())
		// Addressable, so that a MarshalJSON on *T counts, as an UnmarshalJSON does in Decode.
		var item T
		value := reflect.ValueOf(&item).Elem()
		var line int64
		return s(ctx, func(v T) error {
			item = v
			line++
			text, err := encoder.Line(encode, value)
			if err == nil {
				_, err = w.Write(text)
			}
			if err != nil {
				return &Error{Line: line, Err: err}
			}
			return nil
		})
	})
}
