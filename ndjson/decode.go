package ndjson

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"runtime"

	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/stream"
)

// decodedRun is the most values that a worker hands on at once. A block of tiny
// records could otherwise decode to far more memory than its text takes.
const decodedRun = 512

// Decode returns a Stream of the records of s, in order, each decoded into a new T
// as by [json.Unmarshal]. A record is passed on as soon as it has arrived. Blocks of
// records are decoded on every core, so an UnmarshalJSON method may run on several
// goroutines at once; at most two blocks a core, and five more, are read ahead.
//
// A record that is not JSON in UTF-8, does not fit T or is over the limit ends the
// stream with an [*Error], after every record before it. The limit is at most 1 GiB.
func Decode[T any](s stream.Stream[[]byte], o Options) stream.Stream[T] {
	o.MaxRecord = min(o.MaxRecord, scan.MaxText/2+1)
	runs := stream.Ordered(Blocks(s, o), runtime.GOMAXPROCS(0), func() func(context.Context, Block, func([]T) error) error {
		return new(decoder[T]).decode
	})
	return stream.FlatMap(runs, func(run []T) stream.Stream[T] { return stream.Of(run...) })
}

type decoder[T any] struct {
	scanner scan.Scanner
	batch   scan.Batch
	run     []T
}

func (d *decoder[T]) decode(_ context.Context, b Block, emit func([]T) error) error {
	err := d.gather(b, emit)
	if flushErr := d.flush(emit); flushErr != nil {
		return flushErr
	}
	return err
}

// gather decodes b up to its first bad record, and leaves the last run for flush.
func (d *decoder[T]) gather(b Block, emit func([]T) error) error {
	d.scanner.Reset(b.Text)
	for {
		err := d.scanner.Scan(&d.batch)
		if bad, ok := errors.AsType[*scan.Error](err); ok {
			// Only the words: the scanner's error type is internal.
			return &Error{Line: b.Line + int64(bad.Line), Err: errors.New(bad.Error())}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		for i, record := range d.batch.Records {
			var zero T
			n := len(d.run)
			d.run = append(d.run, zero)
			if err := json.Unmarshal(d.batch.Source(i), &d.run[n]); err != nil {
				d.run = d.run[:n]
				return &Error{Line: b.Line + int64(record.Line), Err: err}
			}
			if len(d.run) == decodedRun {
				if err := d.flush(emit); err != nil {
					return err
				}
			}
		}
	}
}

func (d *decoder[T]) flush(emit func([]T) error) error {
	run := d.run
	d.run = nil
	if len(run) == 0 {
		return nil
	}
	return emit(run)
}
