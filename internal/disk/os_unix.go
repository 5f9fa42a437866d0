//go:build unix

package disk

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func openLocked(name string, create bool, perm fs.FileMode, warn func(string)) (*os.File, error) {
	flag := os.O_RDWR | unix.O_NOFOLLOW
	if create {
		flag |= os.O_CREATE | os.O_EXCL
	}
	f, err := os.OpenFile(name, flag, perm)
	if err != nil {
		return nil, err
	}
	if err := checkLock(unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB), name, warn); err != nil {
		_ = f.Close()
		return nil, err
	}
	return f, nil
}

// checkLock judges the result of flock. Lustre may be mounted without it, and some NFS has none.
func checkLock(err error, name string, warn func(string)) error {
	switch {
	case errors.Is(err, unix.EWOULDBLOCK):
		return ErrLocked
	case errors.Is(err, errors.ErrUnsupported), errors.Is(err, unix.ENOLCK):
		if warn != nil {
			warn("the file system of " + filepath.Dir(name) + " has no locks, so make sure that no other run writes the same output")
		}
		return nil
	default:
		return os.NewSyscallError("lock", err)
	}
}

func syncDir(dir string) error {
	f, err := os.Open(dir)
	if errors.Is(err, fs.ErrPermission) {
		return nil // a drop box, which may be written but not read, cannot be synced
	} else if err != nil {
		return err
	}
	defer f.Close() //nolint:errcheck // only read
	if err := f.Sync(); !errors.Is(err, unix.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil // this file system does not sync folders
}

func openInPlace(ctx context.Context, t Target) (*os.File, error) {
	if t.fd >= 0 {
		fd, err := unix.FcntlInt(uintptr(t.fd), unix.F_DUPFD_CLOEXEC, 3)
		if err != nil {
			return nil, err
		}
		return os.NewFile(uintptr(fd), t.name), nil
	}
	if t.old.Mode()&fs.ModeNamedPipe == 0 {
		return os.OpenFile(t.name, os.O_WRONLY|unix.O_NOCTTY, 0)
	}
	// A blocking open could not be cancelled, and no event announces a reader.
	for {
		f, err := os.OpenFile(t.name, os.O_WRONLY|unix.O_NONBLOCK, 0)
		if err == nil && f.SetWriteDeadline(time.Time{}) != nil {
			// Go does not poll FIFOs on this system, so writes have to block.
			return f, unix.SetNonblock(int(f.Fd()), false)
		}
		if !errors.Is(err, unix.ENXIO) {
			return f, err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// private reports whether writing to the file can change no other name.
func private(info fs.FileInfo) bool {
	st, ok := info.Sys().(*syscall.Stat_t)
	return ok && st.Nlink == 1
}

// copyOwner does what it may: only root can give a file away, and others can
// set only their own groups.
func copyOwner(f File, old fs.FileInfo) {
	if st, ok := old.Sys().(*syscall.Stat_t); ok && f.Chown(int(st.Uid), int(st.Gid)) != nil {
		_ = f.Chown(-1, int(st.Gid))
	}
}
