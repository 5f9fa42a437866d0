package s3

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"

	"github.com/weir-streams/weir/internal/store"
	"github.com/weir-streams/weir/internal/store/remote"
)

// renewAhead is how long before their expiry credentials are renewed, or half
// their life if that is less. The SDK would use them up to the last moment.
const renewAhead = 5 * time.Minute

// credentials renews what the SDK's cache gives, ahead of time.
type credentials struct {
	source aws.CredentialsProvider

	mu      sync.Mutex
	current aws.Credentials
	renewAt time.Time
}

func (c *credentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	had := c.current.HasKeys()
	if had && (!c.current.CanExpire || time.Now().Before(c.renewAt)) {
		return c.current, nil
	}
	if cache, ok := c.source.(*aws.CredentialsCache); ok && had {
		cache.Invalidate()
	}
	fresh, err := c.source.Retrieve(ctx)
	switch {
	case err == nil:
		c.current = fresh
	case !had:
		return aws.Credentials{}, credentialsError{remote.Final(explainCredentials(err))}
	case c.current.Expired():
		return aws.Credentials{}, credentialsError{explainCredentials(err)} // the source worked before, and may again
	}
	c.renewAt = c.current.Expires.Add(-min(renewAhead, time.Until(c.current.Expires)/2))
	return c.current, nil
}

// expire makes the next request renew the credentials, and reports whether they are of a kind that can be.
func (c *credentials) expire() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.renewAt = time.Time{}
	return c.current.CanExpire
}

// A credentialsError can be found again within the SDK's wrapping.
type credentialsError struct{ error }

func (e credentialsError) Unwrap() error { return e.error }

func explainCredentials(err error) error {
	// The SDK quotes output that it cannot parse, keys and all.
	process, ok := errors.AsType[*processcreds.ProviderError](err)
	if ok && strings.HasPrefix(process.Err.Error(), "parse failed") {
		err = errors.New("the output of credential_process is not the JSON that the SDK expects")
	}
	// The instance's role is the last place where the SDK looks.
	if strings.Contains(err.Error(), "no EC2 IMDS role found") {
		err = errors.New("there are none in the environment, the AWS configuration or an instance role")
	}
	return fmt.Errorf("%w: %w", store.ErrNoCredentials, err)
}
