package follow

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"time"

	"github.com/weir-streams/weir/internal/fault"
)

// tick is more than the step in which a local file system's clock moves.
const tick = 20 * time.Millisecond

var (
	errBeingPacked = errors.New("it is still being compressed")
	errArchive     = errors.New("a tar archive cannot be followed")
)

// examine finds the head and the end of x's text. What may pass becomes x.trouble, and is an error
// only once the file is still. source is the file that x is named as the compression of, or nil.
func (f *Follower) examine(ctx context.Context, x, source *file) error {
	began := f.system.Now()
	x.packed, x.trouble, x.hopeless, x.stuckAt = false, nil, false, 0
	f.open.stopUnpacking(x)
	err := f.open.use(x)
	if err == nil {
		err = f.measure(ctx, x, source)
	}
	passing := errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, fs.ErrPermission) || errors.Is(err, errBeingPacked)
	switch {
	case errors.Is(err, errChanged):
		return err
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case passing && !x.still(began), err != nil && x.onTrial():
		x.hopeless = !passing || x.still(began)
		x.trouble, x.head, x.end = err, nil, mark{}
		if named, ok := errors.AsType[*fault.InputError](err); ok {
			x.trouble = named.Err
		}
		if source == nil { // a large file that keeps growing must not be unpacked over and over
			x.notBefore = began.Add(10 * f.system.Now().Sub(began))
		}
	case err != nil:
		return failure(x, err)
	}
	x.examined, x.racy = true, !x.packed && began.Sub(x.Modified).Abs() < tick
	return nil
}

func (f *Follower) measure(ctx context.Context, x, source *file) error {
	if err := f.measurePlain(x); err != nil {
		return err
	}
	const longestSignature = 10
	if x.Size < longestSignature && withoutCompression(x.Name) != x.Name && !x.still(f.system.Now()) {
		return errBeingPacked
	}
	if bytes.HasPrefix(x.head, []byte{0, 0, 0, 0}) {
		return nil // a hole, which is no text encoding
	}
	text, err := f.open.newText(x)
	if err != nil {
		return err
	}
	defer text.Close()
	if text.Archive() {
		return errArchive
	} else if text.Plain() {
		return nil
	}

	x.packed = true
	var ended bool
	x.head, ended, err = readUpTo(text, make([]byte, window))
	l := x.log
	switch {
	case ended:
		x.end = newMark(int64(len(x.head)), x.head, x.head)
	case source != nil && beginAlike(x.head, source.head) && l.Seen.Offset == 0 && !x.still(f.system.Now()):
		return errBeingPacked
	case err != nil:
		return err
	case l.Seen.Offset > 0 && l.Size == x.Size && l.Modified == x.Modified.UnixNano():
		x.end = l.Seen // or every start would unpack every archive
	default:
		x.end, err = findEnd(ctx, x.head, text)
	}
	return err
}

// measurePlain takes x's bytes for its text.
func (f *Follower) measurePlain(x *file) error {
	x.head = slices.Grow(x.head[:0], int(min(x.Size, window)))[:min(x.Size, window)]
	if err := f.open.readAt(x, x.head, 0); err != nil {
		return err
	}
	end, err := f.markAt(x, x.Size)
	if err != nil {
		return err
	}
	// A truncation between the two reads would join one text's head to another's end.
	again, err := f.markAt(x, int64(len(x.head)))
	if err == nil && again.Tail != end.Head {
		return errChanged
	}
	x.end = end
	return err
}

// findEnd reads the rest of a text that began with a whole head.
func findEnd(ctx context.Context, head []byte, rest io.Reader) (mark, error) {
	buf := make([]byte, window+64<<10)
	length := int64(copy(buf, head))
	for ctx.Err() == nil {
		more, ended, err := readUpTo(rest, buf[window:])
		length += int64(len(more))
		copy(buf, buf[len(more):window+len(more)])
		if ended || err != nil {
			return newMark(length, head, buf[:window]), err
		}
	}
	return mark{}, context.Cause(ctx)
}

// readUpTo fills buf. Unlike io.ReadFull, it tells the end of a text from a stream that is cut short.
func readUpTo(r io.Reader, buf []byte) (_ []byte, ended bool, err error) {
	n := 0
	for n < len(buf) && err == nil {
		var more int
		more, err = r.Read(buf[n:])
		n += more
	}
	if err == io.EOF { // a wrapped EOF is a failure
		return buf[:n], true, nil
	}
	return buf[:n], false, err
}
