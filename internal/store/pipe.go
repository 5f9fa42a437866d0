package store

import (
	"context"
	"io"

	"github.com/weir-streams/weir/stream"
)

// StatReader describes r as Stat does standard input.
func StatReader(r io.Reader) Info { return (&Store{Stdin: r}).statStdin() }

// OpenReader reads r as Open does standard input. interrupt may be nil.
// Otherwise it must make a Read of r return, now or later: it is called, from
// another goroutine, if ctx ends before Close, and r is then read directly.
func OpenReader(ctx context.Context, r io.Reader, interrupt func()) (*Input, error) {
	if interrupt == nil {
		return (&Store{Stdin: r}).Open(ctx, "-", Range{})
	}
	interrupted := make(chan struct{})
	unwatch := context.AfterFunc(ctx, func() {
		defer close(interrupted)
		interrupt()
	})
	in := newInput(ctx)
	in.Info, in.r = Info{Name: "-", Size: -1}, r
	in.cleanup = append(in.cleanup, func() {
		if !unwatch() {
			<-interrupted
		}
	})
	return in, nil
}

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
	reader := stream.NewReader(in.ctx, stream.FromReader(src))
	in.r = reader
	in.cleanup = append(in.cleanup, func() { _ = reader.Close() })
	return nil
}
