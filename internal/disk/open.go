package disk

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"
)

// Create starts an empty part for name, in place of any that a dead run left.
// It fails with ErrLocked, and harms nothing, if a live run has the part.
// It blocks only on a FIFO with no reader; ctx ends that wait, and any Write
// that later waits for the FIFO.
func Create(ctx context.Context, fsys FS, name string) (*Part, error) {
	return open(ctx, fsys, name, false)
}

// Open is Create for a run that may resume: a part that a dead run left keeps
// its bytes. Holding the lock, read the journal; then call Truncate with the
// checkpointed length (or 0) before the first Write, or Close to leave the
// part as it was.
func Open(ctx context.Context, fsys FS, name string) (*Part, error) {
	return open(ctx, fsys, name, true)
}

func open(ctx context.Context, fsys FS, name string, keep bool) (*Part, error) {
	t, err := Resolve(name)
	if err != nil {
		return nil, err
	}
	if t.InPlace {
		f, err := openInPlace(ctx, t)
		if err != nil {
			return nil, t.fail(err)
		}
		unwatch := context.AfterFunc(ctx, func() { _ = f.SetWriteDeadline(time.Unix(0, 1)) })
		return &Part{fsys: fsys, target: t, out: inPlace{ctx, f, unwatch}}, nil
	}
	// Each further round means that another run changed the name meanwhile.
	for range 16 {
		f, info, err := lockPart(fsys, t, true)
		existed := errors.Is(err, fs.ErrExist)
		if existed {
			f, info, err = lockPart(fsys, t, false)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			}
		}
		if err != nil {
			return nil, err
		}
		if !existed || keep && private(info) {
			return &Part{fsys: fsys, target: t, file: f, opened: info, out: f, existed: existed, size: info.Size()}, nil
		}
		// A leftover is unlinked, not truncated: it may have other hard links,
		// another owner or a wider mode.
		if err := errors.Join(fsys.Remove(t.PartPath()), f.Close()); err != nil {
			return nil, t.fail(err)
		}
	}
	return nil, t.fail(ErrLocked)
}

// lockPart opens and locks the part, and confirms that the locked file still
// has that name: its last holder may have just renamed it to the target.
func lockPart(fsys FS, t Target, create bool) (File, fs.FileInfo, error) {
	path := t.PartPath()
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return nil, nil, t.fail(fmt.Errorf("%s is in the way and is not a regular file; remove it", path))
	}
	perm := fs.FileMode(0o666)
	if t.old != nil {
		perm = t.old.Mode().Perm() | 0o600 // no more visible than the old file, yet open to a later run
	}
	f, err := fsys.OpenLocked(path, create, perm)
	if err != nil {
		return nil, nil, t.fail(err)
	}
	info, err := f.Stat()
	if err == nil {
		if named, _ := os.Lstat(path); named == nil || !os.SameFile(info, named) {
			err = ErrLocked
		}
	}
	if err != nil {
		_ = f.Close()
		return nil, nil, t.fail(err)
	}
	return f, info, nil
}

// inPlace is a target whose writes end, by a deadline, when ctx does.
type inPlace struct {
	ctx     context.Context
	file    *os.File
	unwatch func() bool
}

func (w inPlace) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = context.Cause(w.ctx)
	}
	return n, err
}

func (w inPlace) Close() error {
	w.unwatch()
	return w.file.Close()
}
