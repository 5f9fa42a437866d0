package jq

import (
	"bytes"
	"context"
	"errors"
	"io"
	"runtime"

	"github.com/weir-streams/weir/internal/scan"
	"github.com/weir-streams/weir/ndjson"
	"github.com/weir-streams/weir/stream"
)

// chunkSize is the length at which results are passed on, even in the middle of a record.
const chunkSize = 128 << 10

// Transform returns a Stream of the program's results for each record of s, one a line and in order.
// The chunks of s hold JSON values with white space between them, and may end anywhere. A chunk of
// the result holds whole lines, and is the consumer's to keep.
//
// Blocks of records are worked on every core, about two a core ahead of the consumer, and no record
// waits for the next. s runs on a goroutine of its own.
//
// A record that fails ends the stream, after the results before it, with an [*ndjson.Error] that has its
// line. The cause is a [*SyntaxError], an [*Error], or [ndjson.ErrTooLarge] for a record of over 64 MiB.
func (p *Program) Transform(s stream.Stream[[]byte]) stream.Stream[[]byte] {
	newWorker := func() func(context.Context, ndjson.Block, func([]byte) error) error {
		w := &worker{runner: p.newRunner()}
		w.runner.emit = w.add
		return w.transform
	}
	return stream.Ordered(ndjson.Blocks(s, ndjson.Options{}), runtime.GOMAXPROCS(0), newWorker)
}

// A worker turns blocks into chunks of results, on one goroutine.
type worker struct {
	runner *runner
	lines  []byte
	emit   func([]byte) error
}

func (w *worker) transform(ctx context.Context, block ndjson.Block, emit func([]byte) error) error {
	w.emit = emit
	failure := w.runAll(ctx, block)
	if err := w.flush(); err != nil {
		return err
	}
	return failure
}

func (w *worker) runAll(ctx context.Context, block ndjson.Block) error {
	r := w.runner
	r.scanner.Reset(block.Text)
	for {
		err := r.scanner.Scan(&r.batch)
		if invalid, ok := errors.AsType[*scan.Error](err); ok {
			cause := &SyntaxError{Offset: invalid.At - invalid.Start, message: invalid.Error()}
			return &ndjson.Error{Line: block.Line + int64(invalid.Line), Err: cause}
		} else if errors.Is(err, io.EOF) {
			return nil
		}
		for i, record := range r.batch.Records {
			err := r.run(ctx, i)
			if err == nil {
				continue
			}
			if errors.As(err, new(*Error)) {
				return &ndjson.Error{Line: block.Line + int64(record.Line), Err: err}
			}
			return err
		}
	}
}

func (w *worker) add(result []byte) error {
	w.lines = append(append(w.lines, result...), '\n')
	if len(w.lines) < chunkSize {
		return nil
	}
	return w.flush()
}

// flush emits a copy, so that a few results do not hold a large buffer.
func (w *worker) flush() error {
	if len(w.lines) == 0 {
		return nil
	}
	chunk := bytes.Clone(w.lines)
	w.lines = w.lines[:0]
	return w.emit(chunk)
}
