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

const (
	// maxDetachedRead bounds the buffer of a detachedReader.
	maxDetachedRead = 256 << 10
	// maxEmptyReads is how many Reads in a row may give neither bytes nor an error.
	maxEmptyReads = 100
)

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
	n, err := r.fill(r.buffer[:size])
	if err != io.EOF && errors.Is(err, io.EOF) { //nolint:errorlint // a wrapped io.EOF is a failure, and must not pass for the end
		err = fmt.Errorf("%w: %s", io.ErrUnexpectedEOF, err.Error())
	}
	r.err = err
	return copy(p, r.buffer[:n]), err
}

// fill reads until there are bytes or an error.
func (r *detachedReader) fill(p []byte) (int, error) {
	for range maxEmptyReads {
		n, err := r.reads.Read(r.ctx, p)
		if n > 0 || err != nil {
			return n, err
		}
	}
	return 0, io.ErrNoProgress
}
