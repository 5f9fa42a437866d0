package stream

import (
	"cmp"
	"context"
	"io"
	"sync"
	"time"
)

// Copy runs s and writes its chunks to w. It blocks until s ends, returns the
// number of bytes written, and does not close w. Cancellation is noticed between
// writes.
func Copy(ctx context.Context, w io.Writer, s Stream[[]byte]) (written int64, err error) {
	err = s(ctx, func(chunk []byte) error {
		n, err := writeAll(w, chunk)
		written += int64(n)
		return err
	})
	return written, err
}

func writeAll(w io.Writer, p []byte) (int, error) {
	n, err := w.Write(p)
	if err == nil && n < len(p) {
		err = io.ErrShortWrite
	}
	return n, err
}

// FromWriter returns a Stream of the bytes that produce, on a goroutine of its own,
// writes to w. The consumer takes whatever has been written when it asks, so small
// writes share a chunk while it is busy and none waits for the next.
//
// A Write copies its bytes, blocks while 64 KiB are waiting, and fails once the
// consumer has stopped or produce has returned. It is safe on any goroutine.
func FromWriter(produce func(ctx context.Context, w io.Writer) error) Stream[[]byte] {
	return func(ctx context.Context, emit func([]byte) error) error {
		w := &chunkWriter{}
		w.changed.L = &w.mu
		producer := spawn(ctx, func(ctx context.Context) error { return produce(ctx, w) },
			func(error) { w.shut(io.ErrClosedPipe) })
		defer producer.stop()
		defer w.shut(ErrAborted)
		for {
			chunk := w.take()
			if len(chunk) == 0 {
				return cmp.Or(producer.Wait(), context.Cause(ctx)) // produce may have given up quietly
			}
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if err := emit(chunk); err != nil {
				return err
			}
		}
	}
}

type chunkWriter struct {
	writing sync.Mutex // keeps each Write in one piece

	mu      sync.Mutex
	changed sync.Cond
	slab    carver
	held    int // bytes at the start of the slab's room that wait to be taken
	err     error
}

func (w *chunkWriter) Write(p []byte) (int, error) {
	w.writing.Lock()
	defer w.writing.Unlock()
	w.mu.Lock()
	defer w.mu.Unlock()
	n := 0
	for w.err == nil {
		copied := copy(w.slab.room()[w.held:], p[n:])
		w.held += copied
		w.changed.Broadcast()
		n += copied
		if n == len(p) {
			break
		}
		w.changed.Wait()
	}
	return n, w.err
}

// take waits for bytes. It returns none only after shut.
func (w *chunkWriter) take() []byte {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.held == 0 && w.err == nil {
		w.changed.Wait()
	}
	chunk := w.slab.cut(w.held)
	w.held = 0
	w.changed.Broadcast()
	return chunk
}

func (w *chunkWriter) shut(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.err = err
	w.changed.Broadcast()
}

// flushAfter is how long the input of Transform must be idle before it flushes.
// Flushing at every gap between two chunks would spoil compression.
const flushAfter = 10 * time.Millisecond

// Transform passes the bytes of s through the writer that wrap returns, such as
// a compressor or an encrypter, and returns a Stream of what that writes to w.
// The writer runs on a goroutine of its own, and s on another, up to 16 chunks
// ahead.
//
// The writer is closed only if s ends well, so output that was cut short is
// never sealed as whole. If it has a method Flush() error, that is called when s
// has been idle for 10 ms; hide the method for output that does not vary with
// timing.
func Transform(s Stream[[]byte], wrap func(w io.Writer) (io.WriteCloser, error)) Stream[[]byte] {
	return FromWriter(func(ctx context.Context, out io.Writer) error {
		w, err := wrap(out)
		if err != nil {
			return err
		}
		flush := func() error { return nil }
		if f, ok := w.(interface{ Flush() error }); ok {
			flush = f.Flush
		}
		idle := stoppedTimer()
		defer idle.Stop()
		write := func(chunk []byte) error {
			_, err := writeAll(w, chunk)
			idle.Reset(flushAfter)
			return err
		}
		if err := runTimed(ctx, s, write, idle, flush); err != nil {
			return err
		}
		return w.Close()
	})
}
