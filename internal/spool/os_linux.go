package spool

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func createNameless(dir string) (*os.File, error) {
	f, err := os.OpenFile(dir, os.O_RDWR|os.O_EXCL|unix.O_TMPFILE, 0o600)
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, unix.EISDIR) {
		return createAndUnlink(dir) // as on NFS
	}
	return f, err
}

// preferHugePages saves most of the page faults of filling b. It is only advice.
func preferHugePages(b []byte) { _ = unix.Madvise(b, unix.MADV_HUGEPAGE) }
