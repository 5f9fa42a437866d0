package parquet

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"
	"sync/atomic"
)

// A local file is read a page at a time, by the worker that needs the page. Each read of a remote file
// is a request, so what a row group needs of it is planned as a few spans, which are fetched ahead.

const (
	maxFetches  = 16       // requests for one file at a time
	maxFetch    = 4 << 20  // bytes of one request
	minFetch    = 64 << 10 // the same for the widest of tables
	fetchBudget = 32 << 20 // for the row groups that are fetched before a worker asks
	maxGap      = 16 << 10 // unwanted bytes that a request may span, to serve the next column too
)

// An extent is a range of a file.
type extent struct{ start, end int64 }

// A fetcher reads the spans of one file, each on a goroutine of its own.
type fetcher struct {
	source  io.ReaderAt
	slots   chan struct{}
	running sync.WaitGroup
	closed  atomic.Bool
	ahead   atomic.Int64 // the part of fetchBudget that is in use
}

// close waits for the requests that are under way, and lets no other begin.
func (f *fetcher) close() {
	f.closed.Store(true)
	f.running.Wait()
}

// A span is the bytes of one request. They never change once they are there.
type span struct {
	extent
	begun   atomic.Bool
	arrived chan struct{}
	data    []byte
	err     error
}

func newSpan(e extent) *span { return &span{extent: e, arrived: make(chan struct{})} }

// begin starts to fetch s, unless that has been done. It returns how many bytes it has asked for.
func (f *fetcher) begin(s *span) int64 {
	if s.begun.Swap(true) {
		return 0
	}
	f.running.Go(func() {
		defer close(s.arrived)
		f.slots <- struct{}{}
		defer func() { <-f.slots }()
		if f.closed.Load() {
			s.err = context.Canceled
			return
		}
		s.data = make([]byte, s.end-s.start)
		s.err = readAt(f.source, s.data, s.start)
	})
	return s.end - s.start
}

// await returns the bytes of s, or gives up when done is closed.
func (f *fetcher) await(done <-chan struct{}, s *span) ([]byte, error) {
	f.begin(s)
	select {
	case <-s.arrived:
		return s.data, s.err
	case <-done:
		return nil, context.Canceled
	}
}

// spans are those that cover what is wanted of one chunk, in order. Neighbouring chunks may share one.
type spans struct {
	mu   sync.Mutex
	list []*span
}

// from returns the first span that ends after an offset, and the one after that. Either may be nil.
func (s *spans) from(offset int64) (first, second *span) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, candidate := range s.list {
		if candidate.end <= offset {
			continue
		}
		if i+1 < len(s.list) {
			second = s.list[i+1]
		}
		return candidate, second
	}
	return nil, nil
}

func (s *spans) dropBefore(offset int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.list = slices.DeleteFunc(s.list, func(old *span) bool { return old.end <= offset })
}

// planSpans covers what is wanted of some chunks. Short extents that lie side by side share a span.
func planSpans(chunks []*chunk, step int64) {
	chunks = slices.SortedFunc(slices.Values(chunks), func(a, b *chunk) int { return cmp.Compare(a.extent.start, b.extent.start) })
	var last *span
	for _, c := range chunks {
		for _, e := range c.wantedExtents() {
			for ; e.start < e.end; e.start = last.end {
				end := min(e.start+step, e.end)
				own := len(c.spans.list) > 0 && c.spans.list[len(c.spans.list)-1] == last
				if last != nil && e.start >= last.end && e.start <= last.end+maxGap && end-last.start <= maxFetch && end == e.end {
					last.end = end
				} else {
					last, own = newSpan(extent{e.start, end}), false
				}
				if !own {
					c.spans.list = append(c.spans.list, last)
				}
			}
		}
	}
}

// wantedExtents returns where the pages lie that have wanted rows, as far as that is known beforehand.
func (c *chunk) wantedExtents() (extents []extent) {
	if !c.indexed {
		return []extent{c.extent}
	}
	if c.dictionaryPage != nil {
		extents = append(extents, c.dictionaryPage.extent)
	}
	wanted := c.group.wanted
	for _, p := range c.pages {
		for len(wanted) > 0 && wanted[0].end <= p.firstRow {
			wanted = wanted[1:]
		}
		switch last := len(extents) - 1; {
		case len(wanted) == 0 || wanted[0].first >= p.endRow:
		case last >= 0 && extents[last].end == p.start:
			extents[last].end = p.end
		default:
			extents = append(extents, p.extent)
		}
	}
	return extents
}

// beginFetch starts the first request for what is left of c, and returns how many bytes it has asked for.
func (c *chunk) beginFetch() int64 {
	if first, _ := c.spans.from(0); first != nil {
		return c.group.scan.fetcher.begin(first)
	}
	return 0
}

// readAt fills p from the file.
func (c *chunk) readAt(done <-chan struct{}, p []byte, offset int64) error {
	f := c.group.scan.fetcher
	if f == nil {
		return readAt(c.group.scan.file.source, p, offset)
	}
	for len(p) > 0 {
		s, next := c.spans.from(offset)
		if s == nil || s.start > offset { // it has been dropped with the page after it
			s, next = newSpan(extent{offset, offset + int64(len(p))}), nil
		}
		f.begin(s)
		if next != nil {
			f.begin(next)
		}
		data, err := f.await(done, s)
		if err != nil {
			return err
		}
		n := copy(p, data[offset-s.start:])
		p, offset = p[n:], offset+int64(n)
	}
	return nil
}
