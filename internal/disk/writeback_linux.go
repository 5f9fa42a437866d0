package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

// writeBackStep is how much is written before the disk is told to start on it.
const writeBackStep = 4 << 20

// A writeBackFile keeps the disk busy while the file is written, so that a
// sync has only the last step to wait for.
type writeBackFile struct {
	*os.File
	pending int
}

func withWriteBack(f *os.File) File { return &writeBackFile{File: f} }

func (f *writeBackFile) Write(p []byte) (int, error) {
	n, err := f.File.Write(p)
	f.pending += n
	if f.pending >= writeBackStep {
		f.pending = 0
		// Only a hint: it does not wait, and Sync reports any failure.
		_ = unix.SyncFileRange(int(f.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE)
	}
	return n, err
}
