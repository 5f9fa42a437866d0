package s3

import (
	"context"
	"errors"
	"io"
	"math"
	"sync"

	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/store/remote"
)

// One connection to S3 is far slower than a job, so several ranges are fetched
// at once. Their product is the bound on reading ahead.
const (
	chunkSize = 4 << 20
	maxChunks = 6
	// aheadAfter is how much is read before that starts: a caller may want only a first line.
	aheadAfter = 256 << 10
)

// Open asks for the first chunk, whose answer tells the size and the version.
func (c *client) Open(ctx context.Context, o store.Object, want store.Range) (store.Info, io.ReadCloser, error) {
	r := &objectReader{ctx: ctx, client: c, object: o, etag: want.Version, end: math.MaxInt64}
	if want.Length > 0 {
		r.end = want.Offset + want.Length
	}
	r.next = min(r.end, want.Offset+chunkSize)
	r.aheadFrom = want.Offset + aheadAfter
	r.first = r.rangeReader(want.Offset, r.next)

	var first answer
	again := r.first.Request
	r.first.Request = func(ctx context.Context, offset int64) (_ io.ReadCloser, err error) {
		first, err = c.get(ctx, o, offset, r.next, want.Version)
		if err != nil {
			return nil, err
		}
		return first.body, nil
	}
	if err := r.first.Connect(); err != nil {
		return store.Info{}, nil, failure(o, err)
	}
	r.first.Request, r.etag = again, first.etag

	switch {
	case !first.unranged:
		r.end = min(r.end, first.size)
		r.first.End = min(r.first.End, first.size)
	case want.Offset > 0 || want.Length > 0 && want.Version != "":
		// Such a range comes from a listed size, which need not be that of what is sent.
		r.first.Close()
		return store.Info{}, nil, failure(o, errNoRanges)
	default:
		r.first.End, r.first.Request, r.end = first.size, r.startOver, 0
	}
	return first.info(o), r, nil
}

// An objectReader gives the first chunk as it arrives, and fetches the others ahead.
type objectReader struct {
	ctx    context.Context
	client *client
	object store.Object
	etag   string

	first     *remote.Reader // nil once it has been read
	aheadFrom int64
	next, end int64 // what is not yet requested

	queue    []*chunk // requested, in order
	depth    int      // how long the queue may be
	fetchers sync.WaitGroup
}

type chunk struct {
	done chan struct{} // closed when data and err are set
	buf  []byte
	data []byte // the unread part of buf
	err  error
}

func (r *objectReader) Read(p []byte) (int, error) {
	if r.first != nil {
		if r.depth == 0 && r.first.Offset >= r.aheadFrom {
			r.fetchAhead(nil)
		}
		n, err := r.first.Read(p)
		if err != io.EOF { //nolint:errorlint // only a bare io.EOF is a clean end
			return n, err
		}
		r.first.Close()
		r.first = nil
		r.fetchAhead(nil)
	}
	for len(r.queue) > 0 {
		c := r.queue[0]
		<-c.done // the fetch ends with the context
		if len(c.data) > 0 {
			n := copy(p, c.data)
			c.data = c.data[n:]
			return n, nil
		}
		if c.err != nil {
			return 0, c.err
		}
		r.queue = r.queue[1:]
		r.fetchAhead(c.buf)
	}
	return 0, io.EOF
}

func (r *objectReader) Close() error {
	if r.first != nil {
		r.first.Close()
	}
	r.fetchers.Wait()
	return nil
}

// fetchAhead doubles the length of the queue and fills it, the first new chunk into spare.
func (r *objectReader) fetchAhead(spare []byte) {
	r.depth = min(max(2, 2*r.depth), maxChunks)
	for len(r.queue) < r.depth && r.next < r.end {
		start, n := r.next, min(chunkSize, r.end-r.next)
		if int64(cap(spare)) < n {
			spare = make([]byte, n)
		}
		c := &chunk{done: make(chan struct{}), buf: spare[:n]}
		r.queue, r.next, spare = append(r.queue, c), start+n, nil
		r.fetchers.Go(func() { r.fetch(c, start) })
	}
}

func (r *objectReader) fetch(c *chunk, start int64) {
	defer close(c.done)
	src := r.rangeReader(start, start+int64(len(c.buf)))
	defer src.Close()
	n, err := io.ReadFull(src, c.buf)
	c.data, c.err = c.buf[:n], err
}

// rangeReader reads from start up to end, of the version that r has.
func (r *objectReader) rangeReader(start, end int64) *remote.Reader {
	request := func(ctx context.Context, offset int64) (io.ReadCloser, error) {
		if r.etag == "" {
			return nil, errNoETag
		}
		a, err := r.client.get(ctx, r.object, offset, end, r.etag)
		if err != nil {
			return nil, err
		}
		if a.unranged || a.size <= offset {
			_ = a.body.Close()
			return nil, remote.Final(errNoRanges)
		}
		return a.body, nil
	}
	return &remote.Reader{
		Context: r.ctx, Label: r.object.Name, Request: request,
		Offset: start, End: end, MaxAttempts: r.client.maxAttempts,
	}
}

var errNoETag = remote.Final(errors.New("the connection was lost, and the store gives no ETag to continue by"))

// startOver continues an object that is not served in ranges: it reads it again up to offset.
func (r *objectReader) startOver(ctx context.Context, offset int64) (io.ReadCloser, error) {
	if r.etag == "" {
		return nil, errNoETag
	}
	a, err := r.client.get(ctx, r.object, 0, 1, r.etag)
	if err != nil {
		return nil, err
	}
	if a.unranged {
		_, err = io.CopyN(io.Discard, a.body, offset)
	} else {
		err = remote.Final(store.ErrChanged)
	}
	if err != nil {
		_ = a.body.Close()
		return nil, err
	}
	return a.body, nil
}
