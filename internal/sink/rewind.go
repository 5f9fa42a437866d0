package sink

import (
	"io"

	"github.com/weir-streams/weir/internal/codec"
	"github.com/weir-streams/weir/internal/disk"
)

// CanRewind reports, once the File has begun, whether Rewind works: whether its text goes as it is
// to a local file that no one sees yet.
func (f *File) CanRewind() bool {
	_, local := f.stored.(*disk.Part)
	return local && !f.live() && f.encrypter == nil && f.options.Compression.Format.Ending() == ""
}

// Rewind moves all the text so far to another place, and begins the File's text again.
func (f *File) Rewind(to io.Writer) error {
	if err := f.text.Flush(); err != nil {
		return err
	}
	part := f.stored.(*disk.Part)
	if _, err := io.CopyBuffer(to, io.NewSectionReader(part, 0, part.Size()), make([]byte, 256<<10)); err != nil {
		return err
	}
	f.options.Monitor.Written.Add(-f.result.Size)
	f.result.Size = 0
	if f.hash != nil {
		f.hash.Reset()
	}
	if err := part.Truncate(0); err != nil {
		return err
	}
	return f.startText(codec.State{})
}
