package parquet

import (
	"context"
	"io"
	"sync"
)

const (
	maxFetches  = 16       // reads of one file at a time
	maxFetch    = 4 << 20  // bytes of one read, unless a page is longer
	minFetch    = 64 << 10 // the same for the widest of tables
	fetchBudget = 32 << 20 // for the columns of a row group together
	maxGap      = 512      // unwanted bytes that a read may span, to serve the next column too
)

// A fetcher reads ranges of a file. On a remote one, each is a request.
type fetcher struct {
	source io.ReaderAt
	slots  chan struct{}
}

func (f *fetcher) read(ctx context.Context, p []byte, offset int64) error {
	select {
	case f.slots <- struct{}{}:
		defer func() { <-f.slots }()
		return readAt(f.source, p, offset)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// An extent is a range of a file.
type extent struct{ start, end int64 }

// windows returns a window on each extent. Short ones that lie side by side share one read.
func (f *fetcher) windows(ctx context.Context, extents []extent) []*window {
	step := min(max(fetchBudget/max(len(extents), 1), minFetch), maxFetch)
	windows := make([]*window, len(extents))
	var last *sharedRead
	for i, e := range extents {
		windows[i] = &window{unread: e, step: step, read: func(p []byte, offset int64) error { return f.read(ctx, p, offset) }}
		if e.end-e.start > int64(step) {
			continue
		}
		if last == nil || e.start < last.end || e.start > last.end+maxGap || e.end-last.start > maxFetch {
			last = &sharedRead{extent: e}
		}
		last.end, windows[i].shared = e.end, last
	}
	return windows
}

// A sharedRead is made by the first window that needs it.
type sharedRead struct {
	extent
	once sync.Once
	data []byte
	err  error
}

// A window moves through an extent. The bytes that it returns are never overwritten.
type window struct {
	read   func(p []byte, offset int64) error
	step   int
	shared *sharedRead // holds all of the extent, or is nil
	ahead  []byte      // read and not yet taken
	unread extent
}

// peek returns the next n bytes or more; or fewer, at the end.
func (w *window) peek(n int) ([]byte, error) {
	if s := w.shared; s != nil {
		s.once.Do(func() {
			s.data = make([]byte, s.end-s.start)
			s.err = w.read(s.data, s.start)
		})
		w.ahead = s.data[w.unread.start-s.start : w.unread.end-s.start]
		w.shared, w.unread = nil, extent{}
		return w.ahead, s.err
	}
	more := min(int64(max(n-len(w.ahead), w.step)), w.unread.end-w.unread.start)
	if n <= len(w.ahead) || more == 0 {
		return w.ahead, nil
	}
	joined := make([]byte, int64(len(w.ahead))+more)
	err := w.read(joined[copy(joined, w.ahead):], w.unread.start)
	w.ahead = joined
	w.unread.start += more
	return w.ahead, err
}

// take returns the next n bytes and moves past them.
func (w *window) take(n int) ([]byte, error) {
	data, err := w.peek(n)
	if err != nil {
		return nil, err
	}
	if len(data) < n {
		return nil, damaged("a page runs past the end of its column")
	}
	w.ahead = data[n:]
	return data[:n:n], nil
}
