package stream

import (
	"bytes"
	"context"
	"fmt"
)

const byteOrderMark = "\ufeff"

// Lines returns a Stream of the lines of s, without their LF or CRLF and without
// a byte-order mark before the first. A last line needs no newline, but is passed
// on only if s ended well.
//
// A line of more than limit bytes ends the stream with [ErrOverflow], without
// waiting for its end.
func Lines(s Stream[[]byte], limit int) Stream[string] {
	require(limit > 0, "Lines: the limit is not positive")
	return func(ctx context.Context, emit func(string) error) error {
		var unfinished []byte // the start of a line, from earlier chunks
		number := 1
		tooLong := func() error { return fmt.Errorf("line %d: %w bytes", number, overflow(limit)) }
		emitLine := func(line []byte) error {
			line = bytes.TrimSuffix(line, []byte("\r"))
			if number == 1 {
				line = bytes.TrimPrefix(line, []byte(byteOrderMark))
			}
			if len(line) > limit {
				return tooLong()
			}
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			number++
			return emit(string(line))
		}
		err := s(ctx, func(chunk []byte) error {
			for {
				line, rest, whole := bytes.Cut(chunk, []byte("\n"))
				if len(unfinished)+len(line)-len(byteOrderMark+"\r") > limit {
					return tooLong()
				}
				if !whole {
					unfinished = append(unfinished, line...)
					return nil
				}
				if len(unfinished) > 0 {
					line = append(unfinished, line...)
					unfinished = line[:0]
				}
				if err := emitLine(line); err != nil {
					return err
				}
				chunk = rest
			}
		})
		if err != nil || len(unfinished) == 0 || number == 1 && string(unfinished) == byteOrderMark {
			return err
		}
		return emitLine(unfinished)
	}
}
