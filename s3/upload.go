package s3

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"io/fs"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/weir-streams/weir/internal/store"
)

const (
	maxParts = 10000 // S3's limit
	// equalParts have one size, which is all that R2 accepts. They hold 32 GiB.
	equalParts = 4096
	// maxSending parts are sent at once, while one more is filled.
	maxSending = 3
	slabSize   = 1 << 20
)

// partSize is the size of part n, from 1. After the equal parts it grows, so that
// memory stays small for all but huge outputs and yet 10,000 parts hold 2.8 TB.
func partSize(n int) int64 {
	later := int64(max(0, n-equalParts))
	return 8<<20 + 40*later*later
}

// An upload is a store.Upload. Even a small one is multipart: that shows at
// the start whether it may be written, and lets Prepare send every byte.
type upload struct {
	client *client
	object store.Object
	caller context.Context
	ctx    context.Context // ends with caller, or at stop
	stop   context.CancelFunc
	ticket ticket // with the parts that have been sent

	filling *part
	sending []*part // oldest first
	spare   [][]byte
	err     error
	ended   bool
}

// A part is held in slabs, which later parts of any size use again.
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

func (p *part) reader() io.ReadSeeker { return io.NewSectionReader(p, 0, p.size) }

func (c *client) Create(ctx context.Context, o store.Object, onlyNew bool) (store.Upload, error) {
	if onlyNew { // a store that cannot do that is refused before it holds any upload
		if _, err := c.dialectOf(ctx, o); err != nil {
			return nil, failure(o, err)
		}
	}
	u := &upload{client: c, object: o, caller: ctx, ticket: ticket{Token: rand.Text(), OnlyNew: onlyNew}, filling: &part{number: 1}}
	out, err := call(ctx, c, o, withGrace(c.api.CreateMultipartUpload), &sdk.CreateMultipartUploadInput{
		Bucket: &o.Bucket, Key: &o.Key, Metadata: map[string]string{tokenKey: u.ticket.Token},
	})
	if err != nil {
		return nil, failure(o, err)
	}
	u.ticket.ID = aws.ToString(out.UploadId)
	u.ctx, u.stop = context.WithCancel(ctx)
	return u, nil
}

func (u *upload) Write(b []byte) (n int, _ error) {
	for u.check() == nil && n < len(b) {
		p := u.filling
		if p == nil {
			return n, failure(u.object, fs.ErrClosed)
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
		u.err = failure(u.object, errors.New("the output is over 2.8 TB, too large for one object; write it as several"))
	}
	u.await(maxSending - 1)
	if u.check() != nil {
		return
	}
	p.done = make(chan struct{})
	u.sending = append(u.sending, p)
	go func() {
		defer close(p.done)
		p.etag, p.err = u.uploadPart(p)
	}()
}

func (u *upload) uploadPart(p *part) (etag *string, _ error) {
	put := func(ctx context.Context, in *sdk.UploadPartInput, opts ...func(*sdk.Options)) (*sdk.UploadPartOutput, error) {
		in.Body = p.reader() // each attempt reads from the start
		return u.client.api.UploadPart(ctx, in, opts...)
	}
	out, err := call(u.ctx, u.client, u.object, withGrace(put), &sdk.UploadPartInput{
		Bucket: &u.object.Bucket, Key: &u.object.Key, UploadId: &u.ticket.ID, PartNumber: aws.Int32(int32(p.number)),
		ContentLength: &p.size, ContentMD5: contentMD5(p.reader()),
	})
	if err != nil {
		return nil, err
	}
	return out.ETag, nil
}

// await returns when at most n parts are still being sent.
func (u *upload) await(n int) {
	for ; len(u.sending) > n; u.sending = u.sending[1:] {
		p := u.sending[0]
		<-p.done
		if u.check() == nil && p.err != nil {
			u.err = failure(u.object, p.err)
			u.stop()
		}
		u.ticket.ETags = append(u.ticket.ETags, aws.ToString(p.etag))
		u.spare = append(u.spare, p.slabs...)
	}
}

func (u *upload) Prepare() error {
	if u.check() == nil && u.filling != nil {
		u.send()
		u.await(0)
		u.spare = nil // many prepared uploads may wait for one commit
	}
	return u.err
}

func (u *upload) Commit() error {
	err := u.Prepare()
	if err == nil {
		err = failure(u.object, u.client.complete(u.ctx, u.object, u.ticket))
	}
	if err != nil {
		return errors.Join(err, u.Abort())
	}
	u.end()
	return nil
}

func (u *upload) Detach() (string, error) {
	if err := u.Prepare(); err != nil {
		return "", err
	}
	text, err := json.Marshal(u.ticket)
	if err == nil {
		u.end()
	}
	return string(text), err
}

func (u *upload) Abort() error {
	if u.ended {
		return nil
	}
	u.stop()
	u.await(0)
	u.end()
	return failure(u.object, u.client.discard(u.caller, u.object, u.ticket))
}

func (u *upload) end() {
	u.stop()
	u.ended, u.filling, u.spare, u.err = true, nil, nil, failure(u.object, fs.ErrClosed)
}
