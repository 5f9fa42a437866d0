package s3

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/weir-streams/weir/internal/store"
)

var errEndlessListing = errors.New("the store says that its listing goes on, but not from where")

func (c *client) Pages(ctx context.Context, prefix store.Object, deep bool) iter.Seq2[[]store.Info, error] {
	// XML cannot carry every character that a key may have, so keys are asked for escaped.
	request := sdk.ListObjectsV2Input{Bucket: &prefix.Bucket, Prefix: &prefix.Key, EncodingType: types.EncodingTypeUrl}
	if !deep {
		request.Delimiter = aws.String("/")
	}
	// A directory bucket lists only whole folders, and in no order, so all of it is one page.
	directoryBucket := strings.HasSuffix(prefix.Bucket, "--x-s3")
	if directoryBucket {
		request.Prefix = aws.String(prefix.Key[:strings.LastIndex(prefix.Key, "/")+1])
	} else if prefix.After != "" {
		request.StartAfter = &prefix.After
	}
	return func(yield func([]store.Info, error) bool) {
		var infos []store.Info
		for request, more := request, true; more; {
			page, err := call(ctx, c, prefix, c.api.ListObjectsV2, &request)
			if err == nil {
				infos, err = appendPage(infos, page, prefix)
			}
			if err != nil {
				yield(nil, failure(prefix, err))
				return
			}
			more = aws.ToBool(page.IsTruncated)
			token := aws.ToString(page.NextContinuationToken)
			if more && (token == "" || token == aws.ToString(request.ContinuationToken)) {
				yield(nil, failure(prefix, errEndlessListing))
				return
			}
			request.ContinuationToken = &token
			if more && directoryBucket {
				continue
			}
			if !yield(infos, nil) {
				return
			}
			infos = nil
		}
	}
}

func appendPage(infos []store.Info, page *sdk.ListObjectsV2Output, prefix store.Object) ([]store.Info, error) {
	root := store.Join(strings.TrimSuffix(prefix.Name, prefix.Key), "")
	entries := page.Contents
	for _, folder := range page.CommonPrefixes {
		entries = append(entries, types.Object{Key: folder.Prefix})
	}
	for i, entry := range entries {
		key := aws.ToString(entry.Key)
		if page.EncodingType == types.EncodingTypeUrl { // not every store does as it is asked
			unescaped, err := url.QueryUnescape(key)
			if err != nil {
				return nil, fmt.Errorf("the store lists the key %q: %w", key, err)
			}
			key = unescaped
		}
		info := store.Info{Name: root + key, Size: -1, Version: bareETag(entry.ETag)}
		if entry.Size != nil {
			info.Size = *entry.Size
		}
		// An object whose key ends in a slash is a console's marker for a folder.
		marker := i < len(page.Contents) && strings.HasSuffix(key, "/")
		if !marker && strings.HasPrefix(key, prefix.Key) {
			infos = append(infos, info)
		}
	}
	return infos, nil
}

func (c *client) AbortUploads(ctx context.Context, prefix store.Object, chosen func(name string) bool) error {
	var failed error
	request := &sdk.ListMultipartUploadsInput{Bucket: &prefix.Bucket, Prefix: &prefix.Key}
	for {
		page, err := call(ctx, c, prefix, c.api.ListMultipartUploads, request)
		if err != nil {
			return failure(prefix, err)
		}
		for _, u := range page.Uploads {
			if name, ok := strings.CutPrefix(aws.ToString(u.Key), prefix.Key); ok && chosen(name) {
				failed = errors.Join(failed, failure(prefix, c.abortUpload(ctx, prefix, u.Key, u.UploadId)))
			}
		}
		if !aws.ToBool(page.IsTruncated) || len(page.Uploads) == 0 {
			return failed
		}
		request.KeyMarker, request.UploadIdMarker = page.NextKeyMarker, page.NextUploadIdMarker
	}
}

// abortUpload succeeds also if the upload is gone already.
func (c *client) abortUpload(ctx context.Context, in store.Object, key, id *string) error {
	_, err := call(ctx, c, in, c.api.AbortMultipartUpload, &sdk.AbortMultipartUploadInput{Bucket: &in.Bucket, Key: key, UploadId: id})
	if statusOf(err) == http.StatusNotFound {
		return nil
	}
	return err
}
