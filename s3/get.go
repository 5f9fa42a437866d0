package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/store/remote"
)

var errNoRanges = remote.OfKind(errors.New("the store does not serve it in ranges, so it can be read only from its start"), store.ErrNoRanges)

// An answer is the reply to one GET.
type answer struct {
	body io.ReadCloser
	etag string
	size int64 // of the whole object; -1 if the store does not say
	// unranged means that the store ignored the range, and body is all of the object.
	// Google's does so, with no size, for one that it decompresses on the way.
	unranged bool
}

func (a answer) info(o store.Object) store.Info {
	if a.unranged {
		return store.Info{Name: o.Name, Size: a.size}
	}
	return store.Info{Name: o.Name, Size: a.size, Version: a.etag}
}

// bareETag drops the quotes, which some stores leave out of listings.
func bareETag(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }

// get makes one attempt to read from offset up to end. If etag is set, any
// other version fails with store.ErrChanged.
func (c *client) get(ctx context.Context, o store.Object, offset, end int64, etag string) (answer, error) {
	request := &sdk.GetObjectInput{Bucket: &o.Bucket, Key: &o.Key, Range: aws.String(remote.ByteRange(offset, end))}
	if etag != "" {
		request.IfMatch = aws.String(`"` + etag + `"`)
	}
	out, err := attempt(ctx, c, o, c.api.GetObject, request)
	pastEnd := statusOf(err) == http.StatusRequestedRangeNotSatisfiable
	if err == nil && out.ContentRange != nil {
		// Without a size and a version, ranges cannot be put together safely.
		_, size := remote.ParseContentRange(*out.ContentRange)
		if size < 0 || bareETag(out.ETag) == "" {
			_ = out.Body.Close()
			out = nil
		}
	}
	if pastEnd || err == nil && out == nil {
		request.Range = nil
		out, err = attempt(ctx, c, o, c.api.GetObject, request)
	}
	if statusOf(err) == http.StatusPreconditionFailed {
		return answer{}, remote.Final(store.ErrChanged)
	} else if err != nil {
		return answer{}, err
	}
	a, err := readAnswer(out, offset, end, etag)
	if err != nil {
		_ = out.Body.Close()
	}
	return a, err
}

func readAnswer(out *sdk.GetObjectOutput, offset, end int64, etag string) (answer, error) {
	a := answer{body: out.Body, etag: bareETag(out.ETag), size: -1}
	if etag != "" && a.etag != etag {
		return a, remote.Final(store.ErrChanged)
	}
	if err := remote.CheckCoding(aws.ToString(out.ContentEncoding)); err != nil {
		return a, err
	}
	if out.ContentRange != nil {
		start, size := remote.ParseContentRange(*out.ContentRange)
		if start != offset || size < 0 {
			return a, remote.Final(fmt.Errorf("the store sent the range %q when asked for byte %d", *out.ContentRange, offset))
		}
		a.size = size
		return a, nil
	}
	if out.ContentLength != nil {
		a.size = *out.ContentLength
	}
	// All of an object is the right answer if the range covers it, and unread if the range lies past it.
	a.unranged = a.size < 0 || offset < a.size && (offset > 0 || a.size > end)
	return a, nil
}

// Stat asks for one byte. A refused HEAD has no body to give the cause, and a
// HEAD's size need not be that of what a GET sends.
func (c *client) Stat(ctx context.Context, o store.Object) (store.Info, error) {
	info, body, err := c.Open(ctx, o, store.Range{Length: 1})
	if err != nil {
		return store.Info{}, err
	}
	if info.Version != "" {
		_, _ = io.Copy(io.Discard, body) // so that the connection can be used again
	}
	return info, body.Close()
}
