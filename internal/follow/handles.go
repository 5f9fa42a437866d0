package follow

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"math"
	"slices"
	"syscall"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/fault"
)

// mostOpen is the most files that a Follower keeps open. It is more than a node has containers.
const mostOpen = 1024

// handles keeps the files open that were used last, and reads their text. Being open lets a file be
// finished after it was deleted, and keeps its ID from going to another.
type handles struct {
	system System
	most   int
	codec  codec.Options

	files     []*file   // the one that was used last is last
	unpacking *unpacker // of one of them, or nil: each can take much memory
}

// use opens x if need be. It returns errChanged if the name of x no longer leads to it.
func (h *handles) use(x *file) error {
	if x.handle != nil {
		if h.files[len(h.files)-1] != x {
			h.remove(x)
			h.keep(x, x.handle)
		}
		return nil
	}
	if len(h.files) >= h.most {
		named := slices.IndexFunc(h.files, func(other *file) bool { return !other.unlinked })
		h.close(h.files[max(named, 0)])
	}
	handle, err := h.system.Open(x.Name)
	if errors.Is(err, fs.ErrNotExist) {
		return x.changed()
	} else if err != nil {
		return err
	}
	if info, err := handle.Stat(); err != nil || info.ID != x.ID || x.packed && info.Size != x.Size {
		_ = handle.Close() // it was only read
		return cmp.Or(err, x.changed())
	}
	h.keep(x, handle)
	return nil
}

// keep makes x the file that was used last. Only the last few keep their starts, which are large.
func (h *handles) keep(x *file, handle Handle) {
	const starts = 64
	x.handle, h.files = handle, append(h.files, x)
	if len(h.files) > starts {
		h.files[len(h.files)-1-starts].start = nil
	}
}

func (h *handles) remove(x *file) {
	i := slices.Index(h.files, x)
	h.files = slices.Delete(h.files, i, i+1)
}

// release parts x from its handle, which is then the caller's.
func (h *handles) release(x *file) Handle {
	handle := x.handle
	h.stopUnpacking(x)
	h.remove(x)
	x.handle, x.start = nil, nil
	return handle
}

func (h *handles) close(x *file) {
	if x.handle != nil {
		_ = h.release(x).Close() // it was only read
	}
}

// readAt fills p with text that x had when it was examined.
func (h *handles) readAt(x *file, p []byte, offset int64) error {
	if err := h.use(x); err != nil {
		return x.changed() // the next examination says what is wrong
	}
	if x.packed {
		return h.explain(x, h.unpack(x, p, offset))
	}
	if n, err := x.handle.ReadAt(p, offset); n < len(p) {
		return h.explain(x, err)
	}
	return nil
}

// explain is given the error of a call on the handle of x, and returns errChanged if x is not what it was.
func (h *handles) explain(x *file, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, syscall.ESTALE): // another client of the file server has deleted or replaced it
		h.close(x)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.As(err, new(*codec.Error)):
		h.stopUnpacking(x)
	default:
		return failure(x, err)
	}
	return x.changed()
}

// An unpacker reads the text of a packed file. It goes back only to a window before its last read.
type unpacker struct {
	file   *file
	text   *codec.Reader
	kept   []byte // the last that was taken from text
	offset int64  // of kept
}

func (h *handles) unpack(x *file, p []byte, offset int64) error {
	u := h.unpacking
	if u == nil || u.file != x || offset < u.offset {
		text, err := h.newText(x)
		if err != nil {
			return err
		}
		if u != nil {
			u.text.Close()
		}
		u = &unpacker{file: x, text: text}
		h.unpacking = u
	}
	start := max(offset-window, u.offset)
	passed := min(start-u.offset, int64(len(u.kept)))
	if _, err := io.CopyN(io.Discard, u.text, start-u.offset-passed); err != nil {
		return err
	}
	u.kept, u.offset = u.kept[:copy(u.kept, u.kept[passed:])], start
	if had, needed := len(u.kept), int(offset-start)+len(p); had < needed {
		u.kept = slices.Grow(u.kept, needed-had)[:needed]
		if _, err := io.ReadFull(u.text, u.kept[had:]); err != nil {
			return err
		}
	}
	copy(p, u.kept[offset-start:])
	return nil
}

// newText reads x, which is open, from its start.
func (h *handles) newText(x *file) (*codec.Reader, error) {
	return codec.NewReader(io.NewSectionReader(x.handle, 0, math.MaxInt64), h.codec)
}

func (h *handles) stopUnpacking(x *file) {
	if u := h.unpacking; u != nil && u.file == x {
		u.text.Close()
		h.unpacking = nil
	}
}

// failure gives the name of x to an error that came of reading it. It returns nil for nil.
func failure(x *file, err error) *fault.InputError {
	if named, ok := errors.AsType[*fault.InputError](err); ok || err == nil {
		return named
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	corrupt := errors.As(err, new(*codec.Error)) && !errors.Is(err, codec.ErrNoIdentity)
	return &fault.InputError{Name: x.Name, Err: err, Corrupt: corrupt}
}
