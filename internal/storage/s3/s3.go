// Package s3 keeps files in an S3 bucket.
package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/storage/objectcache"
)

const (
	attempts = 8
	// parallel bounds the requests that one call makes at a time.
	parallel = 16
)

// Options say how to reach the store. Credentials come from the SDK's usual places.
type Options struct {
	// Endpoint is the URL of a store other than Amazon's. Buckets are then named in the path.
	Endpoint, Region string
	// PartBytes is the size above which a file is uploaded in parts: 64 MiB.
	PartBytes int64
}

var bucketName = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$`)

// client reaches any bucket with one set of credentials.
type client struct {
	options Options
	// connect looks for credentials only once a bucket is used.
	connect func() (*sdk.Client, error)
	// checked has the buckets that are known to honour conditional writes.
	checked sync.Map
}

// Scheme gives the registry its entry for s3:// URLs. It reaches out to nothing yet.
func Scheme(o Options, cache *objectcache.Cache) storage.Scheme {
	o.PartBytes = cmp.Or(o.PartBytes, 64<<20)
	c := &client{options: o}
	c.connect = sync.OnceValues(func() (*sdk.Client, error) {
		transport := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
			t.ResponseHeaderTimeout, t.MaxIdleConnsPerHost = time.Minute, 4*parallel
		})
		loaded, err := config.LoadDefaultConfig(context.Background(), config.WithLogger(logging.Nop{}), config.WithHTTPClient(transport))
		if err != nil {
			return nil, fault.New(fault.Invalid, "the AWS configuration cannot be read: %w", err)
		}
		return sdk.NewFromConfig(loaded, func(s *sdk.Options) {
			s.Region = cmp.Or(o.Region, s.Region, "us-east-1")
			if o.Endpoint != "" {
				s.BaseEndpoint, s.UsePathStyle = &o.Endpoint, true
			}
			// The SDK's own budget of retries would turn a bad minute into failures.
			s.Retryer = retry.AddWithErrorCodes(retry.NewStandard(func(r *retry.StandardOptions) {
				r.MaxAttempts, r.RateLimiter = attempts, ratelimit.None
				r.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) { return pause(attempt), nil })
			}), "ConditionalRequestConflict")
		}), nil
	})
	open := func(bucket, prefix string) (storage.Store, error) {
		api, err := c.connect()
		s := &store{client: c, api: api, bucket: bucket, prefix: prefix}
		s.Reader = objectcache.Reader{Cache: cache, Folder: "s3://" + bucket + "/" + prefix, Download: s.download}
		return s, err
	}
	return storage.Scheme{Names: []string{"s3", "s3a"}, ValidBucket: bucketName.MatchString, Open: open}
}

func pause(attempt int) time.Duration { return rand.N(25 * time.Millisecond << attempt) }

type store struct {
	*client
	objectcache.Reader
	api *sdk.Client
	// prefix is empty, or ends in a slash.
	bucket, prefix string
}

func (s *store) Location() string { return strings.TrimSuffix(s.Folder, "/") }

// object gives a name's key, and for an old version its id.
func (s *store) object(name string) (key, version *string, err error) {
	if !storage.ValidName(name) {
		return nil, nil, fault.New(fault.Unsupported, "%s cannot be the name of a file", personal.Of(name))
	}
	if id, current, old := storage.ParseOldVersion(name); old {
		name, version = current, &id
	}
	return aws.String(s.prefix + name), version, nil
}

func status(err error) int {
	if reply := (*awshttp.ResponseError)(nil); errors.As(err, &reply) {
		return reply.HTTPStatusCode()
	}
	return 0
}

// failure converts an S3 error. It keeps the error code but not the message, which repeats the object's key.
func (s *store) failure(verb, name string, err error) error {
	var reply smithy.APIError
	code, cause := fault.Unavailable, errors.New("the store cannot be reached, or there are no credentials")
	switch answered := errors.As(err, &reply); {
	case err == nil, errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded), errors.As(err, new(*fault.Error)):
		return err
	case answered && reply.ErrorCode() == "NoSuchBucket":
		cause = fmt.Errorf("there is no bucket %s", s.bucket)
	case status(err) == http.StatusNotFound:
		code, cause = fault.NotFound, storage.ErrNotFound
	case status(err) == http.StatusPreconditionFailed:
		code, cause = fault.AlreadyExists, storage.ErrExists
	case answered:
		cause = fmt.Errorf("the store answered %s", reply.ErrorCode())
	}
	return fault.New(code, "cannot %s %s: %w", verb, personal.Of(name), cause)
}

// infoOf drops the fraction of a second, which only listings have.
func infoOf(name string, size *int64, modified *time.Time, etag *string) storage.Info {
	return storage.Info{Name: name, Size: aws.ToInt64(size), Modified: aws.ToTime(modified).UTC().Truncate(time.Second),
		Stamp: aws.ToString(etag), Irregular: !storage.ValidName(name)}
}
