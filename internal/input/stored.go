package input

import (
	"context"
	"io"

	"github.com/weir-streams/weir/internal/progress"
	"github.com/weir-streams/weir/internal/store"
)

// A storedReader reads the bytes of a file as they are stored, and counts them.
type storedReader struct {
	ctx     context.Context
	store   *store.Store
	reading *progress.Gauge
	info    store.Info
	stop    <-chan struct{} // Options.Stop, if it governs ctx
	release func()          // then frees ctx

	// interrupt ends ctx.
	interrupt func()

	open   *store.Input // nil after close
	offset int64
	until  int64 // where open ends, if the file goes on; else 0
}

// openAt replaces what is open. If until is not 0, little is expected to be read past it, so a
// remote store is not asked for more before it is needed.
func (r *storedReader) openAt(offset, until int64) error {
	r.close()
	r.reading.Enter()
	defer r.reading.Leave()
	wanted := store.Range{Offset: offset, Length: max(until-offset, 0), Version: r.info.Version}
	open, err := r.store.Open(r.ctx, r.info.Name, wanted)
	if err != nil {
		return err
	}
	r.use(open, offset, until)
	return nil
}

func (r *storedReader) use(open *store.Input, offset, until int64) {
	r.info.Size, r.info.Version = open.Size, open.Version
	r.open, r.offset, r.until = open, offset, until
}

func (r *storedReader) Read(p []byte) (int, error) {
	if r.until > 0 && r.offset == r.until && r.offset < r.info.Size {
		if err := r.openAt(r.offset, 0); err != nil {
			return 0, err
		}
	}
	r.reading.Enter()
	n, err := r.open.Read(p)
	r.reading.Leave()
	r.offset += int64(n)
	if n > 0 && err == io.EOF && r.offset == r.until { //nolint:errorlint // a wrapped EOF is a failure
		err = nil
	}
	if err == io.EOF && r.stop != nil && stoppedSoon(r.stop) { //nolint:errorlint // as above
		err = ErrStopped
	}
	return n, err
}

func (r *storedReader) close() {
	if r.open != nil {
		r.open.Close()
		r.open = nil
	}
}
