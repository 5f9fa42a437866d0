package s3

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"path"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/store"
)

// A dialect is the form in which a store takes the condition of a write.
type dialect int

const (
	quotedETags dialect = iota // Amazon's own
	bareETags                  // some releases of Ceph compare If-Match with the ETag without its quotes
	generations                // Google ignores the usual headers, and numbers the versions of an object
)

// A condition is the header on which a write depends. The zero condition always holds.
type condition struct{ header, value string }

const (
	generationHeader    = "X-Goog-Generation"
	generationCondition = "X-Goog-If-Generation-Match"
)

// absent returns the condition that no object has the name.
func (d dialect) absent() condition {
	if d == generations {
		return condition{generationCondition, "0"}
	}
	return condition{"If-None-Match", "*"}
}

// unchanged returns the condition that an object is still the version v.
func (d dialect) unchanged(v version) condition {
	switch d {
	case generations:
		return condition{generationCondition, v.generation}
	case bareETags:
		return condition{"If-Match", v.etag}
	}
	return condition{"If-Match", `"` + v.etag + `"`}
}

// apply makes a request depend on the condition.
func (c condition) apply(options *sdk.Options) {
	if c.header != "" {
		options.APIOptions = append(options.APIOptions, smithyhttp.SetHeaderValue(c.header, c.value))
	}
}

// A version tells one content of an object from the others. Only Google gives a generation.
type version struct{ etag, generation string }

func versionOf(etag *string, answer middleware.Metadata) version {
	v := version{etag: bareETag(etag)}
	if response, ok := awsmiddleware.GetRawResponse(answer).(*smithyhttp.Response); ok {
		v.generation = response.Header.Get(generationHeader)
	}
	return v
}

// conditionFor returns the condition that o has this tag or, if tag is empty, that o does not exist.
func (c *client) conditionFor(ctx context.Context, o store.Object, tag string) (condition, error) {
	d, err := c.dialectOf(ctx, o)
	if err != nil || tag == "" {
		return d.absent(), err
	}
	if d != generations {
		return d.unchanged(version{etag: tag}), nil
	}
	now, _, err := c.head(ctx, o)
	if err == nil && now.etag != tag {
		err = store.ErrConflict
	}
	return d.unchanged(now), err
}

// dialectOf returns the dialect of the bucket that holds o. A store other than Amazon's is put to the
// test once, since one that ignores a condition answers just as if it held, and so would lose commits.
func (c *client) dialectOf(ctx context.Context, o store.Object) (dialect, error) {
	if c.api.Options().BaseEndpoint == nil {
		return quotedETags, nil
	}
	c.probing.Lock()
	defer c.probing.Unlock()
	if d, known := c.dialects[o.Bucket]; known {
		return d, nil
	}
	d, err := c.probe(ctx, o)
	if errors.Is(err, errConditionIgnored) || statusOf(err) == http.StatusNotImplemented {
		return d, fault.Usagef("this store does not honour conditional writes, without which one run could undo the commit of another; " +
			"write single objects to it, or make the dataset elsewhere and copy it")
	} else if err != nil {
		return d, err
	}
	c.dialects[o.Bucket] = d
	return d, nil
}

var errConditionIgnored = errors.New("the store ignores a condition")

// probe finds the dialect with a scratch object beside o, where the run is sure to be allowed to write.
func (c *client) probe(ctx context.Context, o store.Object) (d dialect, err error) {
	folder, _ := path.Split(o.Key)
	scratch := store.Object{Name: o.Name, Bucket: o.Bucket, Key: folder + "_weir-probe-" + rand.Text()}
	write := func(when condition) (v version, held bool, err error) {
		v, err = c.putObject(ctx, scratch, nil, "probe", when)
		if statusOf(err) == http.StatusPreconditionFailed {
			return v, false, nil
		}
		return v, err == nil, err
	}
	defer func() {
		cleanUp, cancel := forCleanUp(ctx)
		defer cancel()
		_ = c.Remove(cleanUp, scratch) // no reader takes an object with such a name
	}()

	written, _, err := write(condition{})
	if err != nil {
		return d, err
	}
	if written.generation != "" {
		d = generations
	}
	for _, unmet := range []condition{d.absent(), d.unchanged(version{etag: "0", generation: "1"})} {
		_, held, err := write(unmet)
		if held {
			return d, errConditionIgnored
		} else if err != nil {
			return d, err
		}
	}
	_, held, err := write(d.unchanged(written))
	if !held && err == nil && d == quotedETags {
		d = bareETags
		_, held, err = write(d.unchanged(written))
	}
	if !held && err == nil {
		return d, errConditionIgnored
	}
	return d, err
}

// head returns the version of o, which is zero if there is no such object, and the token of the write that stored it.
func (c *client) head(ctx context.Context, o store.Object) (_ version, token string, _ error) {
	out, err := call(ctx, c, o, c.api.HeadObject, &sdk.HeadObjectInput{Bucket: &o.Bucket, Key: &o.Key})
	if statusOf(err) == http.StatusNotFound {
		return version{}, "", nil
	} else if err != nil {
		return version{}, "", err
	}
	return versionOf(out.ETag, out.ResultMetadata), out.Metadata[tokenKey], nil
}
