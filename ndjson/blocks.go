package ndjson

import (
	"bytes"
	"context"
	"io"
	"runtime/debug"
	"slices"
	"sync/atomic"

	"github.com/weir-streams/weir/internal/cut"
	"github.com/weir-streams/weir/stream"
)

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
// that is not JSON is for the decoder to find. s runs on a goroutine of its own, at most 192 KiB ahead.
//
// A record over the limit ends the stream with an [*Error]. That, or an error of s, comes after
// every record that was whole before it.
func Blocks(s stream.Stream[[]byte], o Options) stream.Stream[Block] {
	limit := o.maxRecord()
	return func(ctx context.Context, emit func(Block) error) error {
		in := startInput(ctx, s, limit, false)
		defer in.stop()
		for {
			b, ok, err := in.next()
			if !ok {
				return err
			}
			if err := emitBlock(b, limit, emit); err != nil {
				return err
			}
		}
	}
}

// emitBlock emits the records of b up to the first that is too large.
func emitBlock(b cut.Block, limit int, emit func(Block) error) error {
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
		return &Error{Line: b.Line + countLines(text[:n]), Err: ErrTooLarge}
	}
	return nil
}

func countLines(text []byte) int64 { return int64(bytes.Count(text, []byte{'\n'})) }

// An input runs a Stream of bytes on a goroutine, and cuts it into blocks on request.
//
// stream.NewReader would do the first, but setting it up takes longer than decoding
// a small request body ("go run ./bench library").
type input struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	copies chan *stream.Slab // of the chunks; closed when the Stream has returned
	err    error             // the Stream's, set by then
	ended  atomic.Bool       // err is set, and nothing more will be sent

	limit   int
	byLines bool
	cutter  cut.Cutter // made when it is first needed
	current *stream.Slab
	unread  []byte // of current
}

func startInput(ctx context.Context, s stream.Stream[[]byte], limit int, byLines bool) *input {
	in := &input{copies: make(chan *stream.Slab, 1), limit: limit, byLines: byLines}
	in.ctx, in.cancel = context.WithCancelCause(ctx)
	go func() {
		defer close(in.copies)
		defer in.ended.Store(true)
		catch(&in.err, func() error { return s(in.ctx, in.send) })
	}()
	return in
}

// catch stores the error of f, or its panic, in err.
func catch(err *error, f func() error) {
	returned := false
	defer func() {
		if !returned {
			*err = &stream.PanicError{Value: recover(), Stack: debug.Stack()}
		}
	}()
	*err = f()
	returned = true
}

// send copies, so that the Stream may recycle its chunk.
func (in *input) send(chunk []byte) error {
	for part := range slices.Chunk(chunk, blockSize) {
		if in.ctx.Err() != nil {
			break
		}
		slab := slabs.Get()
		slab.Bytes = append(slab.Bytes, part...)
		in.copies <- slab // stop receives too
	}
	return context.Cause(in.ctx)
}

// Read is for the cutter.
func (in *input) Read(p []byte) (int, error) {
	if in.current == nil {
		in.current = <-in.copies
		if in.current == nil && in.err != nil {
			return 0, stream.ErrAborted // not in.err, which might be io.EOF
		} else if in.current == nil {
			return 0, io.EOF
		}
		in.unread = in.current.Bytes
	}
	n := copy(p, in.unread)
	in.unread = in.unread[n:]
	if len(in.unread) == 0 {
		in.current.Release()
		in.current = nil
	}
	return n, nil
}

// next waits for a block, whose slab is the caller's to release. Without one, the
// error is the Stream's. Unless the input is read by lines, a block that is too
// large is the last, and next must not be called after it.
func (in *input) next() (b cut.Block, ok bool, err error) {
	if in.cutter == nil {
		first := <-in.copies
		if first == nil {
			return b, false, in.err
		}
		// An input that came in one chunk needs no cutting ("go run ./bench library", one small record).
		whole := in.ended.Load() && len(in.copies) == 0 && in.err == nil
		if whole && len(first.Bytes) <= in.limit {
			return cut.Block{Slab: first, Size: len(first.Bytes), Line: 1}, true, nil
		}
		in.current, in.unread = first, first.Bytes
		in.cutter = cut.Records(in, cut.Options{
			Pool: &slabs, BlockSize: blockSize, MaxRecord: in.limit, Lines: in.byLines, Eager: true, Line: 1,
		})
	}
	b, err = in.cutter.Next()
	if err != nil {
		return b, false, in.err
	}
	return b, true, nil
}

// stop cancels the Stream and waits for it.
func (in *input) stop() {
	in.cancel(stream.ErrAborted)
	for slab := range in.copies {
		slab.Release()
	}
}
