package follow

import (
	"context"
	"io"
	"time"

	"github.com/weir-streams/weir/internal/view"
)

// A System is the files and the clock that a Follower sees. [Local] is the real one.
type System interface {
	// List describes the regular files that are to be followed. It need not be a snapshot: a file that
	// is renamed meanwhile may be missing, or there twice.
	List(ctx context.Context) ([]Info, error)
	// Folder returns the clean paths of all that is in a folder.
	Folder(name string) ([]string, error)
	// Stat fails for anything but a regular file or a link to one.
	Stat(name string) (Info, error)
	Open(name string) (Handle, error)

	Now() time.Time
	// Wait blocks for at least the first time, and then until a file may have changed, but no longer
	// than the second time or ctx allows.
	Wait(ctx context.Context, least, most time.Duration)
}

// A Handle is an open file. It stays with the file when that is renamed or deleted.
type Handle interface {
	io.ReaderAt
	io.Closer
	Stat() (Info, error)
	// Born returns when the file was made, in nanoseconds since 1970, or 0 if that is not known. It tells a
	// file from a deleted one that had its ID.
	Born() int64
}

// An ID tells apart the files that exist at one time. A later file may get that of a deleted one.
type ID struct {
	Device uint64 `json:"device,string"`
	Inode  uint64 `json:"inode,string"`
}

// Info describes a file.
type Info struct {
	Name     string    // never that of a symbolic link: a log is rotated where it is, not where a link to it is
	Link     string    // the link by which the file was found, or ""
	View     view.View // as the listing of a folder or a glob gave it
	ID       ID
	Size     int64
	Modified time.Time // which a copy may take from its original
	Changed  time.Time // when it was last written or renamed, which nobody can set
}
