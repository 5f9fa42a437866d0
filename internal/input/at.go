package input

import (
	"context"
	"io"

	"github.com/weir-streams/weir/internal/spool"
	"github.com/weir-streams/weir/internal/store"
)

// At returns the whole text, to be read at offsets by any goroutine until release is called. A large
// remote file is then read by ranged requests, which ctx governs. A text that can be read only from its
// start is first copied to the spool. Nothing may have been read but by Peek.
func (t *Text) At(ctx context.Context, held *spool.Spool) (whole *io.SectionReader, release func(), err error) {
	const oneRequest = 4 << 20
	switch info := t.stored.info; {
	case t.Random():
		return io.NewSectionReader(t, 0, t.Size()), func() {}, nil
	case t.Plain() && info.Version != "" && info.Size > oneRequest && store.KindOf(info.Name) != store.Local:
		t.stored.close()
		in, err := t.stored.store.OpenAt(ctx, info.Name, info.Version)
		if err != nil {
			return nil, nil, err
		}
		return io.NewSectionReader(in.At, 0, in.Size), in.Close, nil
	}
	buffer := held.NewBuffer()
	if _, err := io.Copy(buffer, t); err != nil {
		buffer.Close()
		return nil, nil, err
	}
	return buffer.Reader(), buffer.Close, nil
}
