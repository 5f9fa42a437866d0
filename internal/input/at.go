package input

import (
	"context"
	"io"

	"github.com/weir-streams/weir/internal/spool"
	"github.com/weir-streams/weir/internal/store"
)

// At returns the whole text, to be read at offsets by any goroutine while it is held. A large
// remote file is then read by ranged requests, which ctx governs, and ranged is set. A text that can be read only from its
// start is first copied to the spool. Nothing may have been read but by Peek.
func (t *Text) At(ctx context.Context, held *spool.Spool) (whole *io.SectionReader, ranged bool, err error) {
	switch info := t.stored.info; {
	case t.tail != nil:
		return io.NewSectionReader(tailedReader{t.stored.store.Ranges(ctx, info), t.tail}, 0, info.Size), true, nil
	case t.Random():
		return io.NewSectionReader(t, 0, t.Size()), false, nil
	case t.Plain() && info.Version != "" && info.Size > maxFetched && store.KindOf(info.Name) != store.Local:
		t.stored.close()
		return io.NewSectionReader(t.stored.store.Ranges(ctx, info), 0, info.Size), true, nil
	}
	buffer := held.NewBuffer()
	t.Defer(buffer.Close)
	if _, err := io.Copy(buffer, t); err != nil {
		return nil, false, err
	}
	return buffer.Reader(), false, nil
}

// Defer has f called when the text is freed. Functions are called in the order in which they were given.
func (t *Text) Defer(f func()) { t.deferred = append(t.deferred, f) }

func (t *Text) runDeferred() {
	for _, f := range t.deferred {
		f()
	}
	t.deferred = nil
}
