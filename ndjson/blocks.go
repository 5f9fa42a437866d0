// Package ndjson reads and writes streams of JSON records.
//
// A record is a top-level JSON value. Records are usually one to a line, but on input they may also
// span lines or share one. Blank lines, CRLF, byte-order marks between records and a missing final
// newline make no difference.
package ndjson

import (
	"bytes"
	"context"
	"errors"
	"io"
	"iter"
	"strconv"

	"github.com/weir-streams/weir/internal/cut"
	"github.com/weir-streams/weir/stream"
)

// DefaultMaxRecord is the longest record, in bytes, unless [Options] says otherwise.
const DefaultMaxRecord = 64 << 20

// ErrTooLarge is the cause of an [Error] for a record that is longer than the limit.
var ErrTooLarge = errors.New("the record is too large")

// Options configures reading. The zero value gives the defaults.
type Options struct {
	// MaxRecord is the longest record, in bytes. A longer one is refused as soon as that much of
	// it has arrived. The default is [DefaultMaxRecord].
	MaxRecord int
}

// An Error is a record that could not be read, or an item that [Encode] could not write.
type Error struct {
	Line int64 // on which the record begins, or would have, from 1
	Err  error // the cause
}

// Error names the line and the cause.
func (e *Error) Error() string { return "line " + strconv.FormatInt(e.Line, 10) + ": " + e.Err.Error() }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// A Block is whole records and the white space around them.
type Block struct {
	Text []byte // the consumer's to keep
	Line int64  // on which Text starts, from 1
}

const blockSize = 64 << 10

var slabs = stream.Pool{Size: blockSize}

// Blocks regroups the chunks of s so that no record is split, which lets blocks be decoded in
// parallel. Joined in order, the blocks are the input. A record is handed on as soon as its last
// byte has arrived (a bare number, when the byte after it has). Blocks does not validate: a record
// that is not JSON is for the decoder to find.
//
// A record over the limit ends the stream with an [*Error]. That, or an error of s, comes after
// every record that was whole before it.
func Blocks(s stream.Stream[[]byte], o Options) stream.Stream[Block] {
	if o.MaxRecord <= 0 {
		o.MaxRecord = DefaultMaxRecord
	}
	return func(ctx context.Context, emit func(Block) error) error {
		chunks := &chunkReader{}
		var stop func()
		chunks.next, stop = iter.Pull(func(yield func([]byte) bool) {
			chunks.err = s(ctx, func(chunk []byte) error {
				if !yield(chunk) {
					return stream.ErrAborted
				}
				return nil
			})
		})
		defer stop()
		cutter := cut.Records(chunks, cut.Options{
			Pool: &slabs, BlockSize: blockSize, MaxRecord: o.MaxRecord, Eager: true, Line: 1,
		})
		for {
			b, err := cutter.Next()
			if err != nil {
				return chunks.err
			}
			if err := deliver(b, o.MaxRecord, emit); err != nil {
				return err
			}
		}
	}
}

// deliver emits the records of b up to the first that is too large.
func deliver(b cut.Block, limit int, emit func(Block) error) error {
	defer b.Slab.Release()
	text := b.Slab.Bytes
	n := 0
	if !b.TooLarge {
		n = cut.LongRecord(text, limit)
	}
	if n > 0 {
		if err := emit(Block{Text: bytes.Clone(text[:n]), Line: b.Line}); err != nil {
			return err
		}
	}
	if n < len(text) {
		return &Error{Line: b.Line + int64(bytes.Count(text[:n], []byte{'\n'})), Err: ErrTooLarge}
	}
	return nil
}

// A chunkReader reads a stream on the caller's own thread of control.
type chunkReader struct {
	next  func() ([]byte, bool)
	chunk []byte
	err   error // the stream's outcome
}

func (r *chunkReader) Read(p []byte) (int, error) {
	for len(r.chunk) == 0 {
		var more bool
		r.chunk, more = r.next()
		if !more && r.err != nil {
			return 0, stream.ErrAborted // not r.err, which might be io.EOF
		} else if !more {
			return 0, io.EOF
		}
	}
	n := copy(p, r.chunk)
	r.chunk = r.chunk[n:]
	return n, nil
}
