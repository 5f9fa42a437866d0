//go:build unix

package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestNoLocksIsAWarning(t *testing.T) {
	for result, want := range map[error]struct {
		err    error
		warned bool
	}{
		nil: {}, unix.ENOSYS: {warned: true}, unix.ENOLCK: {warned: true}, unix.EOPNOTSUPP: {warned: true},
		unix.EWOULDBLOCK: {err: ErrLocked}, unix.EIO: {err: unix.EIO},
	} {
		warned := false
		if err := checkLock(result, "dir/out.part", func(string) { warned = true }); !errors.Is(err, want.err) || warned != want.warned {
			t.Errorf("%v: got %v, warned %v", result, err, warned)
		}
	}
}

// lockless is a file system on which every lock is granted.
type lockless struct{ OS }

func (lockless) OpenLocked(name string, create bool, perm fs.FileMode) (File, error) {
	flag := os.O_RDWR
	if create {
		flag |= os.O_CREATE | os.O_EXCL
	}
	return os.OpenFile(name, flag, perm)
}

func TestWithoutLocksARunDoesNotPublishAnothersPart(t *testing.T) {
	name := filepath.Join(t.TempDir(), "out")
	first, err := Create(t.Context(), lockless{}, name)
	if err != nil {
		t.Fatal(err)
	}
	second, err := Create(t.Context(), lockless{}, name)
	if err != nil {
		t.Fatal(err)
	}
	if err := first.Commit(); !errors.Is(err, errPartTaken) {
		t.Errorf("the first run got %v", err)
	}
	_, err = second.Write([]byte("second"))
	tail := make([]byte, 3)
	_, readErr := second.ReadAt(tail, 3)
	if err := errors.Join(err, readErr, second.Commit()); err != nil || string(tail) != "ond" {
		t.Errorf("the second run read %q, and got %v", tail, err)
	}
}
