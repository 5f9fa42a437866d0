package store

import (
	"io"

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
	reader := stream.NewReader(in.ctx, stream.FromReader(src))
	in.r = reader
	in.cleanup = append(in.cleanup, func() { _ = reader.Close() })
	return nil
}
