package input

import (
	"bytes"
	"context"
	"io"
	"os"
	"sync/atomic"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/stream"
)

// early is what was done for a file before its turn. At most one field is set, and Open takes it.
type early struct {
	stored *storedCopy  // all of it is in memory
	open   *store.Input // its request has been answered
	tail   *tail
	text   *Text
	err    error
}

type storedCopy struct {
	info  store.Info
	bytes []byte
}

// drop frees what no Open has taken.
func (e *early) drop() {
	if e.open != nil {
		e.open.Close()
	}
	if e.text != nil {
		e.text.discard()
	}
	*e = early{}
}

// whole reports whether f is a named file that is read from its start to its end.
func (f *File) whole() bool {
	r := f.Request
	return r.Reader == nil && r.Name != "-" && f.From == Position{File: f.Index} &&
		(r.Range == nil || *r.Range == Range{0, f.Size})
}

// fetch reads a remote file into memory, if it has no more than limit bytes, or else the end of a Parquet file.
func (f *File) fetch(ctx context.Context, limit int64) {
	if f.mayStartAtTail() {
		end, err := f.fetchTail(ctx)
		f.early.tail, f.early.err = end, f.Failure(err)
		return
	}
	o := f.opener.options
	o.Monitor.Reading.Enter()
	defer o.Monitor.Reading.Leave()
	in, err := o.Store.Open(ctx, f.Request.Name, store.Range{Version: f.Request.Version})
	if err != nil {
		f.early.err = f.Failure(err)
		return
	}
	if in.Size < 0 || in.Size > limit {
		f.early.open = in // a second request need not get the same answer
		return
	}
	defer in.Close()
	stored := bytes.NewBuffer(make([]byte, 0, in.Size+bytes.MinRead))
	if _, err := stored.ReadFrom(in); err != nil {
		f.early.err = f.Failure(err)
		return
	}
	f.early.stored = &storedCopy{in.Info, stored.Bytes()}
}

// load reads a small local file into memory, if it holds still meanwhile. All else is left to Open.
func (f *File) load(ctx context.Context) {
	in, err := f.opener.options.Store.Open(ctx, f.Request.Name, store.Range{Version: f.Request.Version})
	if err != nil {
		return
	}
	defer in.Close()
	file, regular := in.At.(*os.File)
	if !regular || in.Size > maxLoaded || f.opener.refuseWritten(f, in.Local) != nil {
		return
	}
	stored := make([]byte, in.Size)
	if _, err := file.ReadAt(stored, 0); err != nil {
		return
	}
	if now, err := file.Stat(); err == nil && untouched(in.Local, now) {
		f.early.stored = &storedCopy{in.Info, stored}
	}
}

// prepare opens f and decompresses it into room, until that is full or due is set. It reports
// whether it came to the end, so that f holds no decoder and no descriptor.
func (f *File) prepare(ctx context.Context, room *textStore, due *atomic.Bool) (finished bool) {
	if !f.Request.remote() && f.Size <= maxLoaded {
		f.load(ctx)
		if f.early.stored == nil {
			return true
		}
	}
	if f.early.err != nil || f.early.open != nil || f.early.tail != nil {
		return true
	}
	t, err := f.Open(ctx)
	f.early = early{text: t, err: err}
	switch {
	case err != nil:
		return false
	case t.Plain():
		return t.detached
	}
	parts, err := room.fill(t.rest, due)
	if err == nil {
		t.rest = &partsReader{parts, t.rest}
		return false
	}
	t.rest = &partsReader{parts, failedReader{err}}
	t.decoded.Close()
	return t.detached
}

// openCopy is Open for a file whose stored bytes are in memory.
func (f *File) openCopy(stored *storedCopy) (*Text, error) {
	o := f.opener.options
	t := &Text{File: f, detached: true, at: bytes.NewReader(stored.bytes)}
	t.stored = storedReader{reading: &o.Monitor.Reading, info: stored.info, offset: int64(len(stored.bytes))}
	t.holders.Store(1)
	var err error
	t.decoded, err = codec.NewReader(bytes.NewReader(stored.bytes), o.codecFor(t.Size(), false))
	if err != nil {
		return nil, f.Failure(err)
	}
	t.rest = t.decoded
	return t, nil
}

const textSlabSize = 256 << 10

// A textStore holds the text of a group of files until they have been read.
type textStore struct {
	pool  *stream.Pool
	room  int // bytes that it may still take from the pool
	slabs []*stream.Slab
	free  []byte // of the last slab
}

// fill reads r until it ends or fails, which the error says, or until s is full or due is set.
func (s *textStore) fill(r io.Reader, due *atomic.Bool) (parts [][]byte, err error) {
	for err == nil && !due.Load() && (len(s.free) > 0 || s.room > 0) {
		if len(s.free) == 0 {
			slab := s.pool.Get()
			s.slabs, s.free, s.room = append(s.slabs, slab), slab.Bytes[:textSlabSize], s.room-textSlabSize
		}
		n := 0
		for n < len(s.free) && err == nil {
			var more int
			more, err = r.Read(s.free[n:])
			n += more
		}
		if n > 0 {
			parts, s.free = append(parts, s.free[:n]), s.free[n:]
		}
	}
	return parts, err
}

func (s *textStore) release() {
	for _, slab := range s.slabs {
		slab.Release()
	}
}

// A partsReader reads parts, none of them empty, and then rest.
type partsReader struct {
	parts [][]byte
	rest  io.Reader
}

func (r *partsReader) Read(p []byte) (int, error) {
	if len(r.parts) == 0 {
		return r.rest.Read(p)
	}
	return copy(p, r.next(len(p))), nil
}

// next consumes and returns up to n bytes of the parts.
func (r *partsReader) next(n int) []byte {
	if len(r.parts) == 0 {
		return nil
	}
	first := r.parts[0]
	n = min(n, len(first))
	r.parts[0] = first[n:]
	if n == len(first) {
		r.parts = r.parts[1:]
	}
	return first[:n:n]
}
