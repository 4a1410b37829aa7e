package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/storage/objectcache"
)

var (
	errBrokeOff = errors.New("the reply broke off")
	// errNoRange says that the store did not give the range that was asked for, or not with an ETag.
	errNoRange = fault.New(fault.Unavailable, "the store did not answer with the range of a file that was asked for")
)

// download is the cache's way to the bucket. It asks again if the body breaks off, which the SDK leaves to its caller.
func (s *store) download(ctx context.Context, request objectcache.Request, to *os.File) (objectcache.Reply, error) {
	for attempt := 1; ; attempt++ {
		reply, err := s.get(ctx, request, to)
		switch {
		case errors.Is(err, errNoRange) && request.First.Bytes > 0:
			request.First = storage.FirstRange{} // An empty object, for one, has no range to give.
		case errors.Is(err, errBrokeOff) && attempt < attempts:
			time.Sleep(pause(attempt))
		case err == nil, errors.Is(err, objectcache.ErrUnchanged):
			return reply, err
		default:
			return reply, cmp.Or(refusal(request.Name, err), s.failure("read", request.Name, err))
		}
		// Without If-Match, the next reply may be of another version.
		if request.IfMatch == "" {
			if err := to.Truncate(0); err != nil {
				return reply, objectcache.Failure(err)
			}
		}
	}
}

// get makes one request, and writes its body to a file.
func (s *store) get(ctx context.Context, request objectcache.Request, to *os.File) (reply objectcache.Reply, err error) {
	key, version, err := s.object(request.Name)
	if err != nil {
		return reply, err
	}
	object, err := s.api.GetObject(ctx, &sdk.GetObjectInput{Bucket: &s.bucket, Key: key, VersionId: version,
		Range: rangeHeader(request), IfMatch: optional(request.IfMatch), IfNoneMatch: optional(request.IfNoneMatch)})
	opened := request.IfMatch != ""
	switch code := status(err); {
	case code == http.StatusNotModified:
		return reply, objectcache.ErrUnchanged
	case opened && (code == http.StatusPreconditionFailed || code == http.StatusNotFound):
		return reply, changed(request.Name)
	case code == http.StatusRequestedRangeNotSatisfiable:
		return reply, errNoRange
	case err != nil:
		return reply, err
	}
	defer object.Body.Close()
	// A store that ignores If-Match still says which version it sends.
	if opened && aws.ToString(object.ETag) != request.IfMatch {
		return reply, changed(request.Name)
	}
	if reply, err = replyOf(request, object); err != nil {
		return reply, err
	}
	n, err := io.Copy(io.NewOffsetWriter(to, reply.Range.Start), object.Body)
	switch {
	case errors.As(err, new(*os.PathError)):
		return reply, objectcache.Failure(err)
	case err != nil, n != reply.Range.End-reply.Range.Start:
		return reply, errors.Join(errBrokeOff, err)
	}
	return reply, nil
}

// changed is the error for an object that was replaced or deleted while it was open. It does not wrap
// storage.ErrNotFound, which callers take to mean that there is nothing to read.
func changed(name string) error {
	return fault.New(fault.Unavailable, "cannot read %s: it was replaced or deleted while it was being read", personal.Of(name))
}

func optional(header string) *string {
	if header == "" {
		return nil
	}
	return &header
}

// rangeHeader follows RFC 9110, section 14, in which a range includes its last offset.
func rangeHeader(request objectcache.Request) *string {
	switch first := request.First; {
	case request.IfMatch != "":
		return aws.String(fmt.Sprintf("bytes=%d-%d", request.Range.Start, request.Range.End-1))
	case first.Bytes == 0:
		return nil
	case first.FromEnd:
		return aws.String(fmt.Sprintf("bytes=-%d", first.Bytes))
	default:
		return aws.String(fmt.Sprintf("bytes=0-%d", first.Bytes-1))
	}
}

// replyOf reads a reply's headers. One with no Content-Range has the whole object, as a store may ignore Range.
func replyOf(request objectcache.Request, object *sdk.GetObjectOutput) (objectcache.Reply, error) {
	info := infoOf(request.Name, object.ContentLength, object.LastModified, object.ETag)
	sent := storage.Range{End: info.Size}
	if object.ContentRange != nil {
		var last int64
		_, err := fmt.Sscanf(*object.ContentRange, "bytes %d-%d/%d", &sent.Start, &last, &info.Size)
		sent.End = last + 1
		if err != nil || sent.Start < 0 || last < sent.Start || last >= info.Size || info.Stamp == "" || rangeHeader(request) == nil {
			return objectcache.Reply{}, errNoRange
		}
	}
	if request.IfMatch != "" && (sent.Start > request.Range.Start || sent.End < request.Range.End) {
		return objectcache.Reply{}, errNoRange
	}
	return objectcache.Reply{Info: info, Range: sent}, nil
}
