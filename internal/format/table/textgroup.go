package table

import (
	"bytes"
	"context"
	"io"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/stream"
)

const (
	// pieceSize is how much of a group is scanned at a time, which stays in a core's cache.
	pieceSize = 256 << 10
	// queuedPieces bounds the rows that wait for their encoders, over all files of a table. It is
	// enough for the next group to start while a large one is still being encoded.
	queuedPieces = 128
)

// A crew owns the goroutines that encode the groups of a table.
type crew struct {
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	room   *semaphore.Weighted // for queued pieces
	pieces stream.Pool

	mu    sync.Mutex
	idle  []*worker
	spare []*group
}

func newCrew() *crew {
	c := &crew{room: semaphore.NewWeighted(queuedPieces), pieces: stream.Pool{Size: pieceSize + pieceSize/8}}
	c.ctx, c.stop = context.WithCancel(context.Background())
	return c
}

func (c *crew) dismiss() {
	c.stop()
	c.running.Wait()
}

// A worker is what the encoding of one group after another can reuse.
type worker struct {
	layout     Layout
	encoder    Encoder
	rows       Scanner
	compressor *codec.Compressor
}

// A group is rows on their way into a file. Its fields are its goroutine's until done is closed.
type group struct {
	done chan struct{}
	err  error

	data   []byte
	packed codec.Block
}

// start encodes rows, each piece of which is whole lines, as one group.
func (c *crew) start(layout Layout, compression codec.Compression, rows stream.Stream[[]byte]) *group {
	c.mu.Lock()
	w, g := takeLast(&c.idle), takeLast(&c.spare)
	c.mu.Unlock()
	if w.layout != layout {
		*w = worker{layout: layout, encoder: layout.NewEncoder(), compressor: compression.NewCompressor()}
	}
	g.done = make(chan struct{})
	c.running.Go(func() {
		defer close(g.done)
		g.err = w.encode(c.ctx, g, rows)
		if g.err == nil {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.idle = append(c.idle, w)
		}
	})
	return g
}

// takeLast takes the last item off a list, or makes one.
func takeLast[T any](list *[]*T) *T {
	n := len(*list)
	if n == 0 {
		return new(T)
	}
	last := (*list)[n-1]
	*list = (*list)[:n-1]
	return last
}

// recycle takes back a group that has been written.
func (c *crew) recycle(g *group) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.spare = append(c.spare, g)
}

func (w *worker) encode(ctx context.Context, g *group, rows stream.Stream[[]byte]) error {
	err := rows(ctx, func(piece []byte) error { return w.rows.Each(piece, w.encoder.Add) })
	if err != nil {
		return err
	}
	g.data = w.encoder.Finish(g.data[:0])
	w.compressor.Compress(&g.packed, g.data)
	return nil
}

// dequeue is the rows that come through a queue, until it is closed. It empties the queue even after a failure.
func (c *crew) dequeue(queue <-chan *stream.Slab) stream.Stream[[]byte] {
	return func(ctx context.Context, emit func([]byte) error) (err error) {
		for {
			select {
			case <-ctx.Done():
				return context.Cause(ctx)
			case piece, open := <-queue:
				if !open {
					return err
				}
				if err == nil {
					err = emit(piece.Bytes)
				}
				piece.Release()
				c.room.Release(1)
			}
		}
	}
}

// read is the rows that r holds, the last of which is whole.
func (c *crew) read(r io.Reader) stream.Stream[[]byte] {
	return func(ctx context.Context, emit func([]byte) error) error {
		piece := c.pieces.Get()
		defer piece.Release()
		for ctx.Err() == nil {
			buf := slices.Grow(piece.Bytes, max(pieceSize, len(piece.Bytes)))
			n, readErr := r.Read(buf[len(buf):cap(buf)])
			buf = buf[:len(buf)+n]
			whole := bytes.LastIndexByte(buf, '\n') + 1
			if err := emit(buf[:whole]); err != nil {
				return err
			}
			piece.Bytes = buf[:copy(buf, buf[whole:])]
			if readErr == io.EOF { // a wrapped EOF is a failure
				return nil
			} else if readErr != nil {
				return readErr
			}
		}
		return context.Cause(ctx)
	}
}
