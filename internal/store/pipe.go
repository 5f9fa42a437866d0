package store

import (
	"context"
	"io"
)

// readPipe sets in to read src, which may block for ever.
func (in *Input) readPipe(src io.Reader, r Range) (err error) {
	if r.Offset > 0 || r.Version != "" {
		return failure(in.Name, errNoOffset)
	}
	in.r, err = in.pollable(src)
	if in.r == nil {
		in.r = &detachedReader{ctx: in.ctx, src: src}
	}
	return err
}

// A detachedReader cancels a read that cannot be interrupted, by abandoning
// the goroutine that makes it, with its buffer. That goroutine ends when the
// read does.
type detachedReader struct {
	ctx context.Context
	src io.Reader
	buf []byte
}

func (d *detachedReader) Read(p []byte) (int, error) {
	const most = 256 << 10
	if want := min(len(p), most); len(d.buf) < want {
		d.buf = make([]byte, min(max(want, 2*len(d.buf)), most))
	}
	var (
		n    int
		err  error
		buf  = d.buf[:min(len(p), most)]
		done = make(chan struct{})
	)
	go func() {
		defer close(done)
		n, err = d.src.Read(buf)
	}()
	select {
	case <-done:
		return copy(p, buf[:n]), err
	case <-d.ctx.Done():
		return 0, d.ctx.Err() // Input.Read makes no further call
	}
}
