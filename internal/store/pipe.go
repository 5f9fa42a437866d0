package store

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/weir-streams/weir/internal/detach"
	"github.com/weir-streams/weir/stream"
)

// readPipe sets in to read src, which may block for ever.
func (in *Input) readPipe(src io.Reader, r Range) error {
	if r.Offset > 0 || r.Version != "" {
		return failure(in.Name, ErrNoRanges)
	}
	polled, err := in.pollable(src)
	if polled != nil || err != nil {
		in.r = polled
		return err
	}
	reads := detach.Start(src, func(value any, stack []byte) error { return &stream.PanicError{Value: value, Stack: stack} })
	in.r = &detachedReader{ctx: in.ctx, reads: reads}
	in.cleanup = append(in.cleanup, reads.Stop)
	return nil
}

// maxDetachedRead bounds the buffer of a detachedReader.
const maxDetachedRead = 256 << 10

// A detachedReader reads through a buffer of its own, since a Read that is abandoned may still write.
type detachedReader struct {
	ctx    context.Context
	reads  *detach.Reads
	buffer []byte
	err    error // the first
}

func (r *detachedReader) Read(p []byte) (int, error) {
	if r.err != nil || len(p) == 0 {
		return 0, r.err
	}
	size := min(len(p), maxDetachedRead)
	if len(r.buffer) < size {
		r.buffer = make([]byte, min(max(size, 2*len(r.buffer)), maxDetachedRead))
	}
	n, err := r.reads.Read(r.ctx, r.buffer[:size])
	if err != io.EOF && errors.Is(err, io.EOF) { //nolint:errorlint // a wrapped io.EOF is a failure, and must not pass for the end
		err = fmt.Errorf("%w: %s", io.ErrUnexpectedEOF, err.Error())
	}
	r.err = err
	return copy(p, r.buffer[:n]), err
}
