//go:build unix

package follow

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// describe returns fs.ErrNotExist for anything but a regular file or a link.
func describe(name string) (Info, error) {
	return describeBy(name, func(s *unix.Stat_t) error { return unix.Lstat(name, s) })
}

func describeOpen(file *os.File) (Info, error) {
	return describeBy(file.Name(), func(s *unix.Stat_t) error { return unix.Fstat(int(file.Fd()), s) })
}

func describeBy(name string, stat func(*unix.Stat_t) error) (Info, error) {
	var s unix.Stat_t
	err := stat(&s)
	for errors.Is(err, unix.EINTR) {
		err = stat(&s)
	}
	if err != nil {
		return Info{}, err
	} else if s.Mode&unix.S_IFMT == unix.S_IFLNK {
		return Info{}, errLink
	} else if s.Mode&unix.S_IFMT != unix.S_IFREG {
		return Info{}, fs.ErrNotExist
	}
	return Info{
		Name: name, ID: ID{Device: uint64(s.Dev), Inode: s.Ino}, Size: s.Size, //nolint:unconvert // its type varies by system
		Modified: time.Unix(s.Mtim.Unix()), Changed: time.Unix(s.Ctim.Unix()),
	}, nil
}

// spareFiles leaves most of the files that the process may open to its outputs.
func spareFiles() int {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // it fails only for an unknown resource
	return int(min(max(limit.Cur/8, 16), mostOpen))
}

// openShared does not block even if the name has just been given to a FIFO.
func openShared(name string) (*os.File, error) {
	return os.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
}
