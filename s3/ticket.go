package s3

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/store/remote"
)

// A ticket is all that is needed to complete or abort an upload. Its JSON is
// stored, so every later release must read it.
type ticket struct {
	ID      string   `json:"id"`
	Token   string   `json:"token"`
	ETags   []string `json:"etags"` // of the parts, in order
	OnlyNew bool     `json:"only_new,omitempty"`
}

func parseTicket(text string) (t ticket, _ error) {
	if json.Unmarshal([]byte(text), &t) != nil || t.ID == "" || t.Token == "" {
		return t, errors.New("the note of its upload is damaged")
	}
	return t, nil
}

func (c *client) Publish(ctx context.Context, o store.Object, text string) error {
	t, err := parseTicket(text)
	if err == nil {
		err = c.complete(ctx, o, t)
	}
	return failure(o, err)
}

func (c *client) Discard(ctx context.Context, o store.Object, text string) error {
	t, err := parseTicket(text)
	if err == nil {
		err = c.discard(ctx, o, t)
	}
	return failure(o, err)
}

func (c *client) Lost(ctx context.Context, o store.Object, text string) bool {
	t, err := parseTicket(text)
	if err != nil {
		return true
	}
	request := &sdk.ListPartsInput{Bucket: &o.Bucket, Key: &o.Key, UploadId: &t.ID, MaxParts: aws.Int32(1)}
	page, err := call(ctx, c, o, c.api.ListParts, request)
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.code == "NoSuchUpload"
	}
	// SeaweedFS can answer for an aborted upload as for one with no parts, and a detached one has some.
	return err == nil && aws.ToString(page.UploadId) == t.ID && len(page.Parts) == 0
}

// complete makes an upload its object. It fails with fs.ErrNotExist if the upload can never be completed.
func (c *client) complete(ctx context.Context, o store.Object, t ticket) error {
	err := c.requestCompletion(ctx, o, t)
	if err == nil {
		return nil
	}
	etag, ours, unsure := c.wrote(ctx, o, t.Token)
	status := statusOf(err)
	raced := status == http.StatusConflict
	switch {
	case ours:
		return nil
	case unsure != nil && (raced || status == http.StatusNotFound || status == http.StatusPreconditionFailed):
		return mayBeWritten(err, unsure)
	case t.OnlyNew && (status == http.StatusPreconditionFailed || raced && etag != ""):
		return fs.ErrExist
	case t.OnlyNew && raced:
		// Only a request with a condition can lose a race, and the name has just been seen to be free.
		t.OnlyNew = false
		return c.complete(ctx, o, t)
	case raced:
		// Amazon asks for a new upload then. With this one gone, no later run waits for it to succeed.
		return errors.Join(remote.OfKind(err, fs.ErrNotExist), c.discard(ctx, o, t))
	}
	return err
}

func (c *client) requestCompletion(ctx context.Context, o store.Object, t ticket) error {
	parts := make([]types.CompletedPart, len(t.ETags))
	for i := range parts {
		parts[i] = types.CompletedPart{PartNumber: aws.Int32(int32(i + 1)), ETag: &t.ETags[i]}
	}
	request := &sdk.CompleteMultipartUploadInput{
		Bucket: &o.Bucket, Key: &o.Key, UploadId: &t.ID, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
	}
	if t.OnlyNew {
		request.IfNoneMatch = aws.String("*")
	}
	_, err := call(ctx, c, o, withGrace(c.api.CompleteMultipartUpload), request)
	return err
}

// discard aborts the upload, even if ctx has ended.
func (c *client) discard(ctx context.Context, o store.Object, t ticket) error {
	ctx, cancel := forCleanUp(ctx)
	defer cancel()
	if err := c.abortUpload(ctx, o, &o.Key, &t.ID); err != nil {
		return fmt.Errorf("upload %s could not be aborted, and is stored until it is: %w", t.ID, err)
	}
	return nil
}
