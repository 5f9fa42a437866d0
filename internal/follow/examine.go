package follow

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"syscall"
	"time"
)

var (
	errBeingPacked = errors.New("it is still being compressed")
	errArchive     = errors.New("a tar archive cannot be followed")

	never time.Time
)

// examine finds the head and the end of x's text, or finds x unready or damaged. An error that may not
// be the file's fault, such as a missing key or a failing disk, ends the run instead.
func (f *Follower) examine(ctx context.Context, x *file) error {
	began := f.system.Now()
	x.packed, x.stuckAt, x.start = false, 0, nil
	f.open.stopUnpacking(x)
	err := f.open.use(x)
	if err == nil {
		err = f.measure(ctx, x)
	}
	if errors.Is(err, errChanged) || ctx.Err() != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	trouble := failure(x, err)
	cutShort := errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, errBeingPacked)
	settled := x.still(began) || x.log.Damaged && x.asNoted()
	switch {
	case err == nil && x.state == reading:
	case err == nil:
		x.become(undecided)
		x.original = nil
	case errors.Is(err, syscall.ESTALE), !settled && (cutShort || errors.Is(err, fs.ErrPermission)):
		x.become(unready)
		if x.source == nil { // a large file that keeps growing must not be unpacked over and over
			x.retryAt = began.Add(10 * f.system.Now().Sub(began))
		}
	case cutShort || trouble.Corrupt || errors.Is(err, errArchive) || x.onTrial():
		x.become(damaged)
	default:
		return trouble
	}
	x.examined, x.trouble = began, trouble
	return nil
}

func (f *Follower) measure(ctx context.Context, x *file) error {
	x.born = x.handle.Born()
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
	x.head, err = io.ReadAll(io.LimitReader(text, window))
	l := x.log
	switch {
	case err == nil && len(x.head) < window:
		x.end = newMark(int64(len(x.head)), x.head, x.head)
	case x.source != nil && beginAlike(x.head, x.source.head) && l.Seen.Offset == 0 && !x.still(f.system.Now()):
		return errBeingPacked
	case err != nil:
		return err
	case l.Seen.Offset > 0 && x.asNoted():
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
	if x.Size <= window {
		x.end = newMark(x.Size, x.head, x.head)
		return nil
	}
	end, err := f.markAt(x, x.Size)
	if err != nil {
		return err
	}
	// A truncation between the two reads would join one text's head to another's end.
	again, err := f.markAt(x, window)
	if err == nil && again.Tail != end.Head {
		return errChanged
	}
	x.end = end
	return err
}

// findEnd reads the rest of a text that began with a whole head.
func findEnd(ctx context.Context, head []byte, rest io.Reader) (mark, error) {
	const step = 64 << 10
	tail, length := bytes.NewBuffer(slices.Clone(head)), int64(len(head))
	for ctx.Err() == nil {
		n, err := tail.ReadFrom(io.LimitReader(rest, step))
		length += n
		if n < step || err != nil {
			return newMark(length, head, tail.Bytes()), err
		}
		tail.Next(step)
	}
	return mark{}, context.Cause(ctx)
}
