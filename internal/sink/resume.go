package sink

import (
	"encoding"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/progress"
)

const journalEnding = ".journal"

// JournalName implements Resumable. It is "" for an output that cannot have a journal.
func (f *File) JournalName() string {
	if f.target.Path == "" || f.target.InPlace {
		return ""
	}
	return f.target.Path + journalEnding
}

// WantsCheckpoint implements Resumable.
func (f *File) WantsCheckpoint() bool { return true }

// describePart returns what a journal needs to know of a part that has just been synced.
func (f *File) describePart(text codec.State) (saved progress.Output, err error) {
	if !f.anchored {
		if err := f.part.SyncDir(); err != nil {
			return saved, err
		}
	}
	f.anchored, saved.Codec = true, text
	saved.Name, saved.Size, saved.Records = f.result.Name, f.result.Size, f.result.Records
	if f.published {
		saved.Tail, err = tailOfFile(f.target.Path, saved.Size)
	} else {
		saved.Tail, err = tailSum(f.part, saved.Size)
	}
	if err == nil && f.hash != nil {
		saved.SHA256, err = f.hash.(encoding.BinaryMarshaler).MarshalBinary()
	}
	return saved, err
}

// Verify implements Resumable.
func (f *File) Verify(saved progress.Output, whole bool) error {
	f.whole = whole
	if !f.partIs(saved, whole) {
		f.published = whole && f.targetIs(saved)
		if !f.published {
			return errors.New(f.target.PartPath() + " is not as the interrupted run left it")
		}
	}
	if f.hash != nil && f.hash.(encoding.BinaryUnmarshaler).UnmarshalBinary(saved.SHA256) != nil {
		return errors.New("the journal's hash of " + f.result.Name + " is damaged")
	}
	return nil
}

// partIs reports whether the part starts with the bytes that were saved, or if whole, is them.
func (f *File) partIs(saved progress.Output, whole bool) bool {
	if f.part.Size() < saved.Size || whole && f.part.Size() > saved.Size {
		return false
	}
	tail, err := tailSum(f.part, saved.Size)
	return err == nil && tail == saved.Tail
}

// targetIs reports whether the published file is the one that was saved.
func (f *File) targetIs(saved progress.Output) bool {
	info, err := os.Stat(f.target.Path)
	if err != nil || info.Size() != saved.Size {
		return false
	}
	tail, err := tailOfFile(f.target.Path, saved.Size)
	return err == nil && tail == saved.Tail
}

// Resume implements Resumable.
func (f *File) Resume(saved progress.Output) (_ Txn, err error) {
	f.result.Size, f.result.Records = saved.Size, saved.Records
	f.options.Monitor.Written.Add(saved.Size)
	if f.published {
		err = f.options.Store.Disk().SyncDir(filepath.Dir(f.target.Path))
	} else {
		err = f.part.Truncate(saved.Size)
	}
	return f, errors.Join(err, f.startText(saved.Codec))
}

// tailSum is the CRC-32 of the last 4 KiB of the first size bytes of a file. It tells a part from
// one that another command has written since, without reading terabytes.
func tailSum(file io.ReaderAt, size int64) (uint32, error) {
	tail := make([]byte, min(max(size, 0), 4<<10))
	if _, err := file.ReadAt(tail, size-int64(len(tail))); err != nil {
		return 0, err
	}
	return crc32.ChecksumIEEE(tail), nil
}

func tailOfFile(name string, size int64) (uint32, error) {
	file, err := os.Open(name)
	if err != nil {
		return 0, err
	}
	defer file.Close() //nolint:errcheck // only read
	return tailSum(file, size)
}

// Written returns the stored bytes so far, of an output that was opened under Resume.
func (f *File) Written() *io.SectionReader { return io.NewSectionReader(f.part, 0, f.part.Size()) }
