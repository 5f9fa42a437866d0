package stream

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"strings"

	"github.com/weir-streams/weir/internal/detach"
)

// FromReader returns a Stream of the bytes of r. Each chunk is what one Read
// gave, at most 64 KiB, read straight into a slab that it shares with its
// neighbours. r is read only when the last chunk has been taken, and is not closed.
// A chunk that is kept also keeps its slab, of up to 256 KiB, so clone the few
// that are held for long.
//
// Cancellation interrupts a blocked Read through r's SetReadDeadline, if it has
// one that works, and then clears the deadline. Any other Read that stays
// blocked for 100 ms is abandoned, and so is one that ignores its deadline for
// 2 s: its goroutine ends when it returns, and its bytes are lost.
func FromReader(r io.Reader) Stream[[]byte] {
	return func(ctx context.Context, emit func([]byte) error) error {
		if inMemory(r) || ctx.Done() == nil { // no Read will have to be left behind
			return readChunks(ctx, func(p []byte) (n int, err error) {
				guard(func() error { n, err = r.Read(p); return err }, func(outcome error) { err = outcome })
				return n, err
			}, emit)
		}
		reads := detach.Start(r, func(value any, stack []byte) error { return &PanicError{value, stack} })
		defer reads.Stop()
		return readChunks(ctx, func(p []byte) (int, error) { return reads.Read(ctx, p) }, emit)
	}
}

func inMemory(r io.Reader) bool {
	switch r.(type) {
	case *bytes.Reader, *bytes.Buffer, *strings.Reader:
		return true
	}
	return false
}

// readChunks emits what each call of read gives, until io.EOF.
func readChunks(ctx context.Context, read func([]byte) (int, error), emit func([]byte) error) error {
	slab := spareCarvers.Get().(*carver)
	for emptyReads := 0; emptyReads < 100; {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		n, err := read(slab.room())
		emptyReads++
		if n > 0 {
			emptyReads = 0
			if err := emit(slab.cut(n)); err != nil {
				return err
			}
		}
		if err == io.EOF { //nolint:errorlint // a wrapped io.EOF is a failure
			slab.spare()              // only here: after an error, an abandoned Read may still write to it
			return context.Cause(ctx) // the writer may have left because of ctx
		} else if err != nil {
			return err
		}
	}
	return io.ErrNoProgress
}

// NewReader returns the bytes of s as an io.ReadCloser. s starts at the first
// Read, on a goroutine of its own, and makes a chunk only when Read needs one. A
// failure of s is never io.EOF. Close, which is safe during a Read, stops s and
// waits for it.
func NewReader(ctx context.Context, s Stream[[]byte]) io.ReadCloser {
	return &reader{chunks: Open(ctx, s, Options[[]byte]{HighWaterMark: new(0)})}
}

type reader struct {
	chunks *Readable[[]byte]
	rest   []byte
}

func (r *reader) Read(p []byte) (int, error) {
	if len(r.rest) == 0 && len(p) > 0 {
		chunk, ok, err := r.chunks.next(context.Background()) // Open watches the context
		if !ok {
			r.chunks.leave()
			return 0, readError(err)
		}
		r.rest = chunk
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

func (r *reader) Close() error {
	r.chunks.leave()
	return nil
}

// ReadThrough passes the bytes of s through the reader that wrap returns, such as
// a decompressor or a decrypter, and returns a Stream of what that reads. It is to
// readers what [Transform] is to writers. s runs on a goroutine of its own.
//
// The reader is closed in the end, if it is an io.Closer. If it ends before s does,
// the rest of s is read and discarded, so that a failure of s is never missed.
func ReadThrough(s Stream[[]byte], wrap func(r io.Reader) (io.Reader, error)) Stream[[]byte] {
	return func(ctx context.Context, emit func([]byte) error) error {
		in := NewReader(ctx, s)
		defer in.Close() //nolint:errcheck // it cannot fail
		r, err := wrap(struct{ io.Reader }{in})
		if err != nil {
			return readError(err) // gzip, for one, answers an empty input with io.EOF
		}
		err = readChunks(ctx, r.Read, emit)
		if err != nil {
			_ = in.Close() // first, since r may have a goroutine that is blocked in a Read
		}
		if c, ok := r.(io.Closer); ok {
			err = cmp.Or(err, c.Close())
		}
		if err == nil {
			_, err = io.Copy(io.Discard, in)
		}
		return err
	}
}
