package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/store/remote"
)

// An operation is a method of the SDK's client.
type operation[In, Out any] func(context.Context, *In, ...func(*sdk.Options)) (*Out, error)

// call makes a request about o, as often as the retry policy allows. Its error does not name o.
func call[In, Out any](ctx context.Context, c *client, o store.Object, op operation[In, Out], in *In) (*Out, error) {
	var out *Out
	retrier := remote.Retrier{MaxAttempts: c.maxAttempts}
	err := retrier.Do(ctx, func(ctx context.Context) (err error) {
		out, err = attempt(ctx, c, o, op, in)
		return err
	})
	return out, err
}

// attempt makes a request once, and again at once if the answer tells how to
// mend it. Its error is worded for people and marked for a remote.Retrier.
func attempt[In, Out any](ctx context.Context, c *client, o store.Object, op operation[In, Out], in *In) (*Out, error) {
	const mostMends = 3 // the region, the credentials and the clock
	for mends := 0; ; mends++ {
		region := c.regionOf(o.Bucket)
		out, err := op(ctx, in, func(opts *sdk.Options) { opts.Region = region })
		if err == nil {
			return out, nil
		}
		refused := refusalIn(err)
		if refused == nil {
			return nil, withoutWrapping(err)
		}
		if mends == mostMends || !c.mend(refused, o.Bucket, region) {
			return nil, refused.marked()
		}
	}
}

func (c *client) regionOf(bucket string) string {
	if region, ok := c.regions.Load(bucket); ok {
		return region.(string)
	}
	return c.defaultRegion
}

// mend learns from a refusal, and reports whether the next request will differ.
func (c *client) mend(r *refusal, bucket, usedRegion string) bool {
	region := r.response.Header.Get("X-Amz-Bucket-Region")
	switch {
	case region != "" && region != usedRegion:
		c.regions.Store(bucket, region)
		return true
	case r.code == "ExpiredToken" || r.code == "TokenRefreshRequired":
		return c.credentials != nil && c.credentials.expire()
	default:
		return r.code == "RequestTimeTooSkewed" // the SDK has noted the store's clock
	}
}

// A refusal is an answer of the store with an error in it. Its text leaves out the request ids.
type refusal struct {
	response      *http.Response
	code, message string
}

func refusalIn(err error) *refusal {
	resp, answered := errors.AsType[*awshttp.ResponseError](err)
	if !answered || resp.HTTPStatusCode() < 300 || errors.As(err, new(credentialsError)) {
		return nil
	}
	r := &refusal{response: resp.Response.Response}
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		r.code, r.message = api.ErrorCode(), api.ErrorMessage()
	}
	return r
}

func (r *refusal) Error() string {
	status := r.response.StatusCode
	answer := strings.TrimSpace(fmt.Sprint(status, " ", r.code))
	return fmt.Sprintf("S3 answered %s: %s", answer, cmp.Or(r.message, http.StatusText(status)))
}

func (r *refusal) Is(target error) bool {
	return target == fs.ErrNotExist && r.response.StatusCode == http.StatusNotFound
}

func (r *refusal) marked() error {
	switch r.code {
	case "RequestTimeout", "BadDigest", "IncompleteBody", "OperationAborted", "SlowDown":
		if r.response.StatusCode < 429 { // these may pass, though their status does not say so
			return r
		}
	}
	return remote.Refused(r, r.response)
}

// withoutWrapping finds the cause of a request that got no whole answer.
func withoutWrapping(err error) error {
	if credentials, ok := errors.AsType[credentialsError](err); ok {
		return credentials.error
	}
	if send, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
		return send.Err
	}
	if decode, ok := errors.AsType[*smithy.DeserializationError](err); ok {
		return fmt.Errorf("the answer cannot be read: %w", decode.Err)
	}
	if errors.As(err, new(*awshttp.ResponseError)) {
		return err
	}
	return remote.Final(err) // the SDK would not send it
}

// statusOf is the HTTP status behind an error of call or attempt, or 0.
func statusOf(err error) int {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.response.StatusCode
	}
	return 0
}

// failure puts the name of o before err, or passes nil on.
func failure(o store.Object, err error) error {
	if err == nil {
		return nil
	}
	return remote.Failure(o.Name, err)
}
