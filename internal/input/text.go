package input

import (
	"errors"
	"io"
	"sync/atomic"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/stream"
)

// HeadSize is the most that Text.Peek shows.
const HeadSize = 64 << 10

// A Text is an open File. One goroutine reads it and closes it. Others may call ReadAt between
// Hold and Release.
type Text struct {
	File *File

	stored   storedReader
	decoded  *codec.Reader
	rest     io.Reader    // the text after head
	head     []byte       // peeked at, and not read yet
	slab     *stream.Slab // of a Piece, until it is lent
	live     bool
	archive  *Text // the outermost one that it is a member of, or nil
	detached bool  // it has no descriptor or connection of its own: it is in memory, or a member

	at       io.ReaderAt // the stored bytes of a regular local file, or of one in memory; else nil
	tail     *tail       // of a remote Parquet file; else nil
	guard    *changeGuard
	holders  atomic.Int32
	deferred []func()
}

// Plain reports whether the text is the stored bytes, so that an offset in one is an offset in the other.
func (t *Text) Plain() bool { return t.decoded.Plain() && t.archive == nil }

// Live reports whether a Read may wait for bytes that do not exist yet.
func (t *Text) Live() bool { return t.live }

// Size is the number of stored bytes when the file was opened, or -1 if that is unknown.
func (t *Text) Size() int64 { return t.stored.info.Size }

// StoredOffset tells how far the stored bytes have been read; for a member, those of its archive.
func (t *Text) StoredOffset() int64 {
	if t.archive != nil {
		return t.archive.stored.offset
	}
	return t.stored.offset
}

func (t *Text) Read(p []byte) (int, error) {
	if len(t.head) == 0 {
		return t.rest.Read(p)
	}
	n := copy(p, t.head)
	t.head = t.head[n:]
	return n, nil
}

// Interrupt makes a Read that waits for a live text fail, and every later one. Any goroutine may call it.
func (t *Text) Interrupt() {
	if t.archive != nil {
		t = t.archive
	}
	if t.stored.interrupt != nil {
		t.stored.interrupt()
	}
}

// Spread lets a compressed text be decoded ahead into slabs of the pool, on several cores, if its data allows it.
func (t *Text) Spread(slabs *stream.Pool) { t.decoded.Spread(slabs) }

// Lend is Read without the copy, as in [codec.Reader.Lend].
func (t *Text) Lend() *stream.Slab {
	if slab := t.slab; slab != nil {
		t.slab = nil
		return slab
	}
	if early, ok := t.rest.(*partsReader); ok && len(early.parts) == 0 {
		t.rest = early.rest
	}
	if len(t.head) > 0 || t.rest != io.Reader(t.decoded) {
		return nil
	}
	return t.decoded.Lend()
}

// Peek returns the start of the text without consuming it. It reads until enough is true of what it
// has, the text ends or fails, or there are HeadSize bytes. Read reports a failure in its turn.
func (t *Text) Peek(enough func(head []byte) bool) []byte {
	if early, ok := t.rest.(*partsReader); ok && len(t.head) == 0 {
		t.head = early.next(HeadSize) // a buffer for each of many small files would show
	}
	for len(t.head) < HeadSize && (len(t.head) == 0 || !enough(t.head)) {
		if len(t.head) == cap(t.head) {
			t.head = append(make([]byte, 0, min(max(4*len(t.head), 4<<10), HeadSize)), t.head...)
		}
		n, err := t.rest.Read(t.head[len(t.head):cap(t.head)])
		t.head = t.head[:len(t.head)+n]
		if err != nil {
			t.rest = failedReader{err}
			break
		}
	}
	return t.head
}

type failedReader struct{ err error }

func (r failedReader) Read([]byte) (int, error) { return 0, r.err }

// SkipTo makes Read go on at an offset of the text. Nothing may have been read but by Peek.
func (t *Text) SkipTo(offset int64) error {
	switch {
	case offset == 0:
		return nil
	case t.Plain() && offset == t.Size():
		t.head, t.rest = nil, failedReader{io.EOF}
		return nil
	case t.Plain() && t.stored.info.Version != "" && t.at == nil:
		t.head, t.rest = nil, &t.stored
		return t.stored.openAt(offset, t.File.likelyEnd())
	case t.Plain() && t.at != nil:
		t.head, t.rest = nil, io.NewSectionReader(t, offset, 1<<62)
		return nil
	}
	_, err := io.CopyN(io.Discard, t, offset)
	return err
}

// Random reports whether ReadAt works: the text is that of a plain file that is local or in memory.
func (t *Text) Random() bool { return t.Plain() && t.at != nil }

// ReadAt reads a Random text, from any goroutine.
func (t *Text) ReadAt(p []byte, offset int64) (int, error) {
	t.stored.reading.Enter()
	defer t.stored.reading.Leave()
	return t.at.ReadAt(p, offset)
}

// Hold keeps the file open for ReadAt, past Close, until Release.
func (t *Text) Hold() { t.holders.Add(1) }

// Release undoes Hold. The last of Release and Close frees the file, and fails if what was read of
// it may be a mixture of two versions.
func (t *Text) Release() error {
	if t.holders.Add(-1) > 0 {
		return nil
	} else if t.detached {
		t.runDeferred()
		return nil
	}
	return t.File.opener.free(t)
}

// Close ends the reading, which reached the given stored offset if Read did not go further. Its
// error is that of Release.
func (t *Text) Close(reached int64) error {
	t.decoded.Close()
	if slab := t.slab; slab != nil {
		t.slab = nil
		slab.Release()
	}
	t.File.read = max(reached, t.StoredOffset())
	return t.Release()
}

// discard is Close for a text that nothing has come of, so that a change to its file does not matter.
func (t *Text) discard() {
	t.guard = nil
	_ = t.Close(0) // only the guard can fail
}

// Failure returns err, which came of reading f, as a *fault.InputError, unless it has a kind already.
func (f *File) Failure(err error) error {
	if err == nil || errors.As(err, new(*fault.UsageError)) || errors.As(err, new(*fault.RecordError)) || errors.As(err, new(*fault.InputError)) {
		return err
	}
	corrupt := errors.As(err, new(*codec.Error)) && !errors.Is(err, codec.ErrNoIdentity)
	return &fault.InputError{Name: f.Label, Err: err, Corrupt: corrupt}
}

// likelyEnd returns the offset past which little is read of a remote file, or 0 for its end.
func (f *File) likelyEnd() int64 {
	if f.Request.Range == nil || !f.remoteAndFixed() {
		return 0
	}
	return f.Request.Range.End + HeadSize
}

// remoteAndFixed reports whether f is fetched by requests, of which a second gets the same bytes.
func (f *File) remoteAndFixed() bool {
	return f.Request.remote() && f.Request.Version != ""
}
