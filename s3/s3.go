// Package s3 lets weir read and write s3:// names, on Amazon S3 and the stores
// that speak its protocol. Import it for that effect alone:
//
//	import _ "github.com/weir-streams/weir/s3"
//
// Credentials come from the AWS SDK's usual configuration, which is read at the
// first s3:// name. Each bucket's region is found by itself. For another store,
// set AWS_ENDPOINT_URL.
//
// A program that does not import it builds nothing of the SDK.
package s3

import (
	"context"
	"net/http"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/store/remote"
)

func init() { store.RegisterS3(connect) }

// A client is the store.ObjectStore.
type client struct {
	api         *sdk.Client
	transport   *http.Transport
	credentials *credentials // nil if requests are not signed
	maxAttempts int          // from AWS_MAX_ATTEMPTS, or 0

	defaultRegion string
	regions       sync.Map // by bucket, for those that have named another

	probing  sync.Mutex
	dialects map[string]dialect // by bucket
}

func connect(ctx context.Context, opts store.S3Options) (store.ObjectStore, error) {
	load := []func(*config.LoadOptions) error{config.WithLogger(logging.Nop{}), config.WithDefaultRegion("us-east-1")}
	if opts.NoSignRequest {
		load = append(load, config.WithCredentialsProvider(aws.AnonymousCredentials{}))
	}
	cfg, err := config.LoadDefaultConfig(ctx, load...)
	if err != nil {
		return nil, err
	}
	c := &client{defaultRegion: cfg.Region, maxAttempts: cfg.RetryMaxAttempts, dialects: map[string]dialect{}}
	c.api = sdk.NewFromConfig(cfg, func(o *sdk.Options) {
		o.UsePathStyle = o.BaseEndpoint != nil
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0 // see attempt
		// Many stores other than Amazon's refuse the newer checksums. All take Content-MD5.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		o.APIOptions = append(o.APIOptions, leaveAcceptEncodingUnsigned)
		if opts.RequestPayer {
			o.APIOptions = append(o.APIOptions, smithyhttp.SetHeaderValue("X-Amz-Request-Payer", "requester"))
		}
		if !opts.NoSignRequest {
			c.credentials = &credentials{source: o.Credentials}
			o.Credentials = c.credentials
		}
		// The SDK's transport has the configured certificates, but its client cannot close connections.
		c.transport = o.HTTPClient.(*awshttp.BuildableClient).GetTransport()
		c.transport.MaxIdleConnsPerHost = 64
		o.HTTPClient = sender{&remote.Transport{Base: c.transport}}
	})
	return c, nil
}

func (c *client) Close() { c.transport.CloseIdleConnections() }

// leaveAcceptEncodingUnsigned keeps the SDK from setting the header before it
// signs. Google's front end rewrites it, which would break the signature.
func leaveAcceptEncodingUnsigned(stack *middleware.Stack) error {
	_, _ = stack.Finalize.Remove("DisableAcceptEncodingGzip") // not every operation has it
	return nil
}

// A sender makes a signed request. It follows no redirect, where the signature would not hold.
type sender struct{ transport http.RoundTripper }

func (s sender) Do(req *http.Request) (*http.Response, error) {
	remote.AskForStoredBytes(req.Header)
	return s.transport.RoundTrip(req)
}
