package store

import (
	"context"
	"io"
	"net/http"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// One connection to S3 is far slower than a job, so several ranges are fetched
// at once. Their product is the bound on reading ahead.
const (
	chunkSize = 4 << 20
	maxChunks = 6
)

func (s *Store) openObject(in *Input, name string, r Range) error {
	o, err := s.object(in.ctx, name)
	if err != nil {
		return err
	}
	in.Info, err = o.stat(in.ctx)
	if err != nil {
		return err
	}
	if r.Version != "" && r.Version != in.Version {
		return failure(name, ErrChanged)
	}
	reader := &objectReader{ctx: in.ctx, object: o, etag: in.Version, next: r.Offset, end: in.Size}
	if r.Length > 0 {
		reader.end = min(in.Size, r.Offset+r.Length)
	}
	in.r, in.cleanup = reader, append(in.cleanup, reader.fetchers.Wait)
	return nil
}

type objectReader struct {
	ctx context.Context
	object
	etag      string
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
	for {
		if r.depth == 0 {
			r.widen(nil)
		}
		if len(r.queue) == 0 {
			return 0, io.EOF
		}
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
		r.widen(c.buf)
	}
}

// widen requests more chunks, the first into spare. It starts small, since a
// caller may want only a first line, and doubles with each chunk that is read.
func (r *objectReader) widen(spare []byte) {
	size := int64(chunkSize)
	if r.depth == 0 {
		size /= 16
	}
	r.depth = min(max(1, 2*r.depth), maxChunks)
	for len(r.queue) < r.depth && r.next < r.end {
		start, n := r.next, min(size, r.end-r.next)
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
	end := start + int64(len(c.buf))
	src := &resumingReader{ctx: r.ctx, name: r.name, offset: start, end: end}
	src.request = func(ctx context.Context, offset int64) (io.ReadCloser, error) { return r.get(ctx, offset, end) }
	defer src.close()
	n, err := io.ReadFull(src, c.buf)
	c.data, c.err = c.buf[:n], err
}

func (r *objectReader) get(ctx context.Context, offset, end int64) (io.ReadCloser, error) {
	out, err := r.client.GetObject(ctx, &s3.GetObjectInput{
		Bucket: r.bucket, Key: r.key,
		Range:   aws.String(byteRange(offset, end)),
		IfMatch: aws.String(`"` + r.etag + `"`),
	}, func(o *s3.Options) { o.Retryer = aws.NopRetryer{} }) // resumingReader retries
	if err != nil {
		switch status := statusOf(err); {
		case status == http.StatusPreconditionFailed, status == http.StatusRequestedRangeNotSatisfiable:
			return nil, finalError{ErrChanged}
		case status >= 300 && status < 500 && status != http.StatusTooManyRequests && status != http.StatusRequestTimeout:
			return nil, finalError{explain(err)}
		default:
			return nil, explain(err)
		}
	}
	if start, _ := parseContentRange(aws.ToString(out.ContentRange)); max(start, 0) != offset {
		err = errNoResume
	} else if bareETag(out.ETag) != r.etag {
		err = ErrChanged
	}
	if err != nil {
		_ = out.Body.Close()
		return nil, finalError{err}
	}
	return out.Body, nil
}
