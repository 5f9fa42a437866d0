package job

import (
	"context"
	"io"

	"github.com/weir-streams/weir/internal/store"
)

// A feed reads the stored bytes of a source, and counts them.
type feed struct {
	ctx     context.Context
	store   *store.Store
	monitor *Monitor
	info    store.Info

	r     io.Reader
	at    io.ReaderAt // for a regular file
	close func()
	pos   int64
	until int64 // where r ends, if the source goes on
}

// newFeed opens s at its start. If until is not 0, little is expected to be read past it, so a
// remote store is not asked for more before it is needed.
func (r *run) newFeed(ctx context.Context, s *source, until int64) (*feed, error) {
	f := &feed{
		ctx: ctx, store: &r.store, monitor: r.Monitor, close: func() {},
		info: store.Info{Name: s.Name, Size: -1, Version: s.Version},
	}
	switch {
	case s.Reader != nil && s.Interrupt != nil:
		interrupted := make(chan struct{})
		stop := context.AfterFunc(ctx, func() { s.Interrupt(); close(interrupted) })
		f.r, f.close = s.Reader, func() {
			if !stop() {
				<-interrupted
			}
		}
		return f, nil
	case s.Reader != nil:
		f.store, f.info.Name = &store.Store{Stdin: s.Reader}, "-"
	}
	if s.Version == "" || store.KindOf(s.Name) == store.Local {
		until = 0
	}
	return f, f.seek(0, until)
}

func (f *feed) seek(offset, until int64) error {
	f.close()
	f.close = func() {}
	f.monitor.reading.Add(1)
	defer f.monitor.reading.Add(-1)
	in, err := f.store.Open(f.ctx, f.info.Name, store.Range{Offset: offset, Length: max(until-offset, 0), Version: f.info.Version})
	if err != nil {
		return err
	}
	f.info.Size, f.info.Version = in.Size, in.Version
	f.r, f.at, f.close, f.pos, f.until = in, in.At, in.Close, offset, until
	return nil
}

func (f *feed) Read(p []byte) (int, error) {
	if f.until > 0 && f.pos == f.until && f.pos < f.info.Size {
		if err := f.seek(f.pos, 0); err != nil {
			return 0, err
		}
	}
	if f.ctx.Err() != nil {
		return 0, context.Cause(f.ctx)
	}
	f.monitor.reading.Add(1)
	n, err := f.r.Read(p)
	f.monitor.reading.Add(-1)
	f.pos += int64(n)
	if n > 0 && err == io.EOF && f.pos == f.until {
		err = nil
	}
	return n, err
}

// live reports whether a Read may wait for bytes that do not exist yet.
func (f *feed) live() bool { return f.at == nil && store.KindOf(f.info.Name) != store.S3 }
