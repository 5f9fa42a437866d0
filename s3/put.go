package s3

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/weir-streams/weir/internal/store"
)

const (
	// grace is how long a write may go on after cancellation. One that is cut
	// off could still start an upload, or add a part to one that was aborted.
	grace = 3 * time.Second
	// cleanUpLimit bounds the requests that follow a failure, and outlasts one stall.
	// After a cancellation someone is waiting, and hurriedLimit applies.
	cleanUpLimit = 45 * time.Second
	hurriedLimit = 10 * time.Second
	// tokenKey is the metadata by which a write knows its own object.
	tokenKey = "weir-upload"
)

// racesTried is how often a write is sent that meets another at the store, while neither takes effect.
const racesTried = 5

func (c *client) Put(ctx context.Context, o store.Object, data []byte, ifTag *string) (_ string, err error) {
	var when condition
	if ifTag != nil {
		when, err = c.conditionFor(ctx, o, *ifTag)
		if err != nil {
			return "", failure(o, err)
		}
	}
	token := rand.Text()
	written, err := c.putObject(ctx, o, data, token, when)
	for tried := 1; statusOf(err) == http.StatusConflict && tried < racesTried; tried++ {
		written, err = c.putObject(ctx, o, data, token, when)
	}
	if err == nil {
		return written.etag, nil
	}
	status := statusOf(err)
	conflict := ifTag != nil && (status == http.StatusPreconditionFailed || status == http.StatusConflict ||
		status == http.StatusNotFound && *ifTag != "")
	etag, ours, unsure := c.wrote(ctx, o, token)
	switch {
	case ours:
		return etag, nil
	case conflict && unsure != nil:
		err = mayBeWritten(err, unsure)
	case conflict:
		err = store.ErrConflict
	}
	return "", failure(o, err)
}

func (c *client) putObject(ctx context.Context, o store.Object, data []byte, token string, when condition) (version, error) {
	put := func(ctx context.Context, in *sdk.PutObjectInput, opts ...func(*sdk.Options)) (*sdk.PutObjectOutput, error) {
		in.Body = bytes.NewReader(data) // each attempt reads from the start
		return c.api.PutObject(ctx, in, append(opts, when.apply)...)
	}
	out, err := call(ctx, c, o, withGrace(put), &sdk.PutObjectInput{
		Bucket: &o.Bucket, Key: &o.Key, Metadata: map[string]string{tokenKey: token},
		ContentMD5: contentMD5(bytes.NewReader(data)),
	})
	if err != nil {
		return version{}, err
	}
	return versionOf(out.ETag, out.ResultMetadata), nil
}

// wrote reports whether o is what the write with this token stored. If a reply was lost, the next
// attempt can fail just because the first one worked. The ETag is "" if there is no such object.
func (c *client) wrote(ctx context.Context, o store.Object, token string) (etag string, ours bool, _ error) {
	ctx, cancel := forCleanUp(ctx)
	defer cancel()
	now, writer, err := c.head(ctx, o)
	return now.etag, writer == token, err
}

// mayBeWritten wraps neither error, so that no caller takes the write as known to have failed.
func mayBeWritten(refusal, check error) error {
	return errors.New(refusal.Error() + "; whether an earlier attempt wrote it is unknown: " + check.Error())
}

// forCleanUp returns a context that outlives ctx, for a while.
func forCleanUp(ctx context.Context) (context.Context, context.CancelFunc) {
	limit := cleanUpLimit
	if ctx.Err() != nil {
		limit = hurriedLimit
	}
	return context.WithTimeoutCause(context.WithoutCancel(ctx), limit, errors.New("the store does not answer"))
}

func (c *client) Remove(ctx context.Context, o store.Object) error {
	_, err := call(ctx, c, o, c.api.DeleteObject, &sdk.DeleteObjectInput{Bucket: &o.Bucket, Key: &o.Key})
	if statusOf(err) == http.StatusNotFound { // Google's store says so; Amazon's does not
		return nil
	}
	return failure(o, err)
}

// contentMD5 is the checksum of bytes in memory. Over HTTPS the signature does
// not cover them, and a bucket with Object Lock takes no write without it.
func contentMD5(r io.Reader) *string {
	sum := md5.New()
	_, _ = io.Copy(sum, r)
	return aws.String(base64.StdEncoding.EncodeToString(sum.Sum(nil)))
}

// withGrace lets a request that has begun go on for a grace after its context ends.
func withGrace[In, Out any](op operation[In, Out]) operation[In, Out] {
	return func(ctx context.Context, in *In, opts ...func(*sdk.Options)) (*Out, error) {
		late, cancel := context.WithCancel(context.WithoutCancel(ctx))
		defer cancel()
		defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })()
		return op(late, in, opts...)
	}
}
