package follow

import (
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/windows"
)

// describe returns fs.ErrNotExist for anything but a regular file or a link. Only an open file tells its ID.
func describe(name string) (Info, error) {
	if info, err := os.Lstat(name); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		return Info{}, errLink
	}
	file, err := open(name, 0)
	if err != nil {
		return Info{}, err
	}
	defer file.Close() //nolint:errcheck // it was only looked at
	return describeOpen(file)
}

func describeOpen(file *os.File) (Info, error) {
	var s windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(windows.Handle(file.Fd()), &s); err != nil {
		return Info{}, err
	} else if s.FileAttributes&windows.FILE_ATTRIBUTE_DIRECTORY != 0 {
		return Info{}, fs.ErrNotExist
	}
	modified := time.Unix(0, s.LastWriteTime.Nanoseconds())
	return Info{
		Name: file.Name(), ID: ID{Device: uint64(s.VolumeSerialNumber), Inode: uint64(s.FileIndexHigh)<<32 | uint64(s.FileIndexLow)},
		Size: int64(s.FileSizeHigh)<<32 | int64(s.FileSizeLow), Modified: modified, Changed: modified,
	}, nil
}

func spareFiles() int { return mostOpen }

// openShared lets the file be renamed and deleted while it is open, which os.Open does not.
func openShared(name string) (*os.File, error) { return open(name, windows.GENERIC_READ) }

func open(name string, access uint32) (*os.File, error) {
	path, err := windows.UTF16PtrFromString(name)
	if err != nil {
		return nil, err
	}
	const share = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	handle, err := windows.CreateFile(path, access, share, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(handle), name), nil
}
