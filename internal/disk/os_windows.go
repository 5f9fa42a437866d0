package disk

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

// openLocked locks by refusing to share writing. It shares deleting, which
// os.OpenFile does not, so that the file can be renamed while it is locked.
func openLocked(name string, create bool, _ fs.FileMode, _ func(string)) (*os.File, error) {
	path, err := windows.UTF16PtrFromString(name)
	if err != nil {
		return nil, err
	}
	how := uint32(windows.OPEN_EXISTING)
	if create {
		how = windows.CREATE_NEW
	}
	h, err := windows.CreateFile(path, windows.GENERIC_READ|windows.GENERIC_WRITE,
		windows.FILE_SHARE_READ|windows.FILE_SHARE_DELETE, nil, how,
		windows.FILE_ATTRIBUTE_NORMAL|windows.FILE_FLAG_OPEN_REPARSE_POINT, 0)
	if errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
		return nil, ErrLocked
	} else if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(h), name), nil
}

// Windows has no call that syncs a folder.
func syncDir(string) error { return nil }

func openInPlace(_ context.Context, t Target) (*os.File, error) {
	return os.OpenFile(t.name, os.O_WRONLY, 0)
}

func private(fs.FileInfo) bool { return true }

func copyOwner(File, fs.FileInfo) {}
