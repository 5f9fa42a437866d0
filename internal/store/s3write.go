package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

const (
	maxParts = 10000 // S3's limit
	// maxSending parts are sent at once, while one more is filled.
	maxSending = 3
	slabSize   = 1 << 20
	// grace is how long a request may go on after cancellation. One that is cut
	// off could still start an upload, or add a part to one that was aborted.
	grace        = 3 * time.Second
	cleanUpLimit = 30 * time.Second
	// tokenKey is the metadata by which an upload knows its own object.
	tokenKey = "weir-upload"
)

// partSize is the size of part n, from 1. It grows slowly from 8 MiB, so that
// memory stays small for all but huge outputs and yet 10,000 parts hold 2.7 TB.
func partSize(n int) int64 { return 8<<20 + 8*int64(n)*int64(n) }

// An upload is an Output to S3. Even a small one is multipart: that shows at
// the start whether it may be written, and lets Prepare send every byte.
type upload struct {
	object
	ctx      context.Context
	requests context.Context // ends a grace after ctx does, or after stop
	stop     context.CancelFunc
	release  func()
	id       *string
	token    string
	onlyNew  bool

	filling *part
	sending []*part // oldest first
	sent    []types.CompletedPart
	spare   [][]byte
	err     error
	ended   bool
}

// A part is held in slabs, which outlast it, since no two parts have one size.
type part struct {
	number int
	slabs  [][]byte
	size   int64
	done   chan struct{} // closed when etag and err are set
	etag   *string
	err    error
}

func (p *part) ReadAt(b []byte, offset int64) (n int, _ error) {
	for n < len(b) { // a SectionReader keeps b within the part
		at := offset + int64(n)
		n += copy(b[n:], p.slabs[at/slabSize][at%slabSize:])
	}
	return n, nil
}

func (s *Store) createObject(ctx context.Context, name string, onlyNew bool) (Output, error) {
	o, err := s.object(ctx, name)
	if err != nil {
		return nil, err
	}
	u := &upload{object: o, token: rand.Text(), onlyNew: onlyNew, filling: &part{number: 1}}
	u.ctx, u.stop = context.WithCancel(ctx)
	u.requests, u.release = lingering(u.ctx)
	out, err := o.client.CreateMultipartUpload(u.requests, &s3.CreateMultipartUploadInput{
		Bucket: o.bucket, Key: o.key, Metadata: map[string]string{tokenKey: u.token},
	})
	if err != nil {
		u.end()
		return nil, o.fail(err)
	}
	u.id = out.UploadId
	return u, nil
}

// lingering returns a context that ends a grace after ctx does.
func lingering(ctx context.Context) (_ context.Context, release func()) {
	late, cancel := context.WithCancel(context.WithoutCancel(ctx))
	unwatch := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return late, func() { unwatch(); cancel() }
}

// patient makes a request outlast a short outage, which would otherwise cost
// the whole upload. AWS_MAX_ATTEMPTS has the last word.
func patient(o *s3.Options) {
	if o.RetryMaxAttempts == 0 {
		o.Retryer = retry.AddWithMaxAttempts(o.Retryer, 6)
	}
}

func (u *upload) Write(b []byte) (n int, _ error) {
	for u.check() == nil && n < len(b) {
		p := u.filling
		if p == nil {
			return n, failure(u.name, fs.ErrClosed)
		}
		room := partSize(p.number) - p.size
		if room == 0 {
			u.send()
			u.filling = &part{number: p.number + 1}
			continue
		}
		if p.size%slabSize == 0 {
			p.slabs = append(p.slabs, u.slab())
		}
		free := p.slabs[len(p.slabs)-1][p.size%slabSize:]
		copied := copy(free[:min(int64(len(free)), room)], b[n:])
		n, p.size = n+copied, p.size+int64(copied)
	}
	return n, u.err
}

func (u *upload) slab() []byte {
	if len(u.spare) == 0 {
		return make([]byte, slabSize)
	}
	slab := u.spare[0]
	u.spare = u.spare[1:]
	return slab
}

func (u *upload) check() error {
	if u.err == nil && u.ctx.Err() != nil {
		u.err = context.Cause(u.ctx)
	}
	return u.err
}

// send starts the upload of the part being filled, once there is room.
func (u *upload) send() {
	p := u.filling
	u.filling = nil
	if p.number > maxParts {
		u.err = failure(u.name, errors.New("the output is too large for one object; split it with --shard or weir-cluster"))
	}
	u.await(maxSending - 1)
	if u.check() != nil {
		return
	}
	p.done = make(chan struct{})
	u.sending = append(u.sending, p)
	go func() {
		defer close(p.done)
		out, err := u.client.UploadPart(u.requests, &s3.UploadPartInput{
			Bucket: u.bucket, Key: u.key, UploadId: u.id, PartNumber: aws.Int32(int32(p.number)),
			Body: io.NewSectionReader(p, 0, p.size), ContentLength: &p.size,
		}, patient)
		p.err = err
		if err == nil {
			p.etag = out.ETag
		}
	}()
}

// await returns when at most n parts are still being sent.
func (u *upload) await(n int) {
	for ; len(u.sending) > n; u.sending = u.sending[1:] {
		p := u.sending[0]
		<-p.done
		if u.check() == nil && p.err != nil {
			u.err = u.fail(p.err)
			u.stop()
		}
		u.sent = append(u.sent, types.CompletedPart{PartNumber: aws.Int32(int32(p.number)), ETag: p.etag})
		u.spare = append(u.spare, p.slabs...)
	}
}

func (u *upload) Prepare() error {
	if u.check() == nil && u.filling != nil {
		u.send()
		u.await(0)
	}
	return u.err
}

func (u *upload) Commit() error {
	err := u.Prepare()
	if err == nil {
		err = u.complete()
	}
	if err != nil {
		return errors.Join(err, u.Abort())
	}
	u.end()
	return nil
}

func (u *upload) complete() error {
	request := &s3.CompleteMultipartUploadInput{
		Bucket: u.bucket, Key: u.key, UploadId: u.id,
		MultipartUpload: &types.CompletedMultipartUpload{Parts: u.sent},
	}
	if u.onlyNew {
		request.IfNoneMatch = aws.String("*")
	}
	_, err := u.client.CompleteMultipartUpload(u.requests, request, patient)
	if err == nil {
		return nil
	}
	// If a reply was lost, the SDK's second try fails because the first worked.
	if head, headErr := u.head(u.requests); headErr == nil && head.Metadata[tokenKey] == u.token {
		return nil
	}
	if u.onlyNew && statusOf(err) == http.StatusPreconditionFailed {
		return failure(u.name, fs.ErrExist)
	}
	return u.fail(err)
}

func (u *upload) Abort() error {
	if u.ended {
		return nil
	}
	u.stop()
	u.await(0)
	u.end()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(u.ctx), cleanUpLimit)
	defer cancel()
	_, err := u.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: u.bucket, Key: u.key, UploadId: u.id})
	if err == nil || statusOf(err) == http.StatusNotFound {
		return nil
	}
	return failure(u.name, fmt.Errorf("upload %s could not be aborted, and is stored until it is: %w", *u.id, explain(err)))
}

func (u *upload) end() {
	u.release()
	u.stop()
	u.ended, u.filling, u.spare, u.err = true, nil, nil, failure(u.name, fs.ErrClosed)
}
