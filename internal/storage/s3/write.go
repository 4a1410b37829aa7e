package s3

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/storage/objectcache"
)

// writeID is the metadata key of a random id, by which a write recognizes its own object after a lost reply.
const writeID = "govd-write"

// Check refuses a location whose store would let two writers both create one file.
func Check(ctx context.Context, at storage.Store) error {
	s, ours := at.(*store)
	if !ours {
		return nil
	}
	if _, known := s.checked.Load(s.bucket); known {
		return nil
	}
	name := ".govd-check-" + rand.Text()
	probe, err := s.api.PutObject(ctx, &sdk.PutObjectInput{Bucket: &s.bucket, Key: aws.String(s.prefix + name),
		Body: strings.NewReader("")})
	if err != nil {
		return s.failure("write to", s.Location(), err)
	}
	_, err = s.api.PutObject(ctx, &sdk.PutObjectInput{Bucket: &s.bucket, Key: aws.String(s.prefix + name),
		Body: strings.NewReader(""), IfNoneMatch: aws.String("*")})
	_, _ = s.api.DeleteObject(ctx, &sdk.DeleteObjectInput{Bucket: &s.bucket, Key: aws.String(s.prefix + name), VersionId: probe.VersionId})
	switch {
	case status(err) == http.StatusPreconditionFailed:
		s.checked.Store(s.bucket, true)
		return nil
	case err == nil, status(err) == http.StatusNotImplemented:
		return fault.New(fault.Unsupported, "the store of the bucket %s ignores If-None-Match on a write, "+
			"so two commits could overwrite each other", s.bucket)
	}
	return s.failure("write to", s.Location(), err)
}

func (s *store) Create(ctx context.Context, name string, content io.Reader) error {
	return s.write(ctx, name, content, true)
}

// Replace implements storage.Store. S3 cannot set an object's modification time, so that argument is ignored.
func (s *store) Replace(ctx context.Context, name string, content io.Reader, _ time.Time) error {
	return s.write(ctx, name, content, false)
}

func (s *store) Adopt(ctx context.Context, name, local string) error {
	f, err := os.Open(local)
	if err != nil {
		return objectcache.Failure(err)
	}
	defer f.Close()
	return s.write(ctx, name, f, true)
}

// rereadable returns content in a form that can be sent again on a retry. Anything but a file is read into
// memory, since only small content arrives as a stream.
func rereadable(content io.Reader) (*io.SectionReader, error) {
	if f, ok := content.(*os.File); ok {
		size, err := f.Seek(0, io.SeekEnd)
		return io.NewSectionReader(f, 0, size), err
	}
	all, err := io.ReadAll(content)
	return io.NewSectionReader(bytes.NewReader(all), 0, int64(len(all))), err
}

func (s *store) write(ctx context.Context, name string, content io.Reader, ifAbsent bool) error {
	key, version, err := s.object(name)
	if err != nil || version != nil {
		return fault.New(fault.Unsupported, "%s cannot be the name of a new file", personal.Of(name))
	}
	body, err := rereadable(content)
	if err != nil {
		return fault.New(fault.Unavailable, "cannot write %s: %w", personal.Of(name), err)
	}
	request := &sdk.PutObjectInput{Bucket: &s.bucket, Key: key, Body: body, Metadata: map[string]string{writeID: rand.Text()}}
	if ifAbsent {
		if err := Check(ctx, s); err != nil {
			return err
		}
		request.IfNoneMatch = aws.String("*")
	}
	defer s.Drop(name)
	if body.Size() > s.options.PartBytes {
		err = s.putInParts(ctx, request, body)
	} else {
		_, err = s.api.PutObject(ctx, request)
	}
	if err == nil {
		return nil
	}
	// Check whether the object is ours: even a refusal may be the answer to a retry whose first attempt
	// succeeded.
	head, unseen := s.api.HeadObject(ctx, &sdk.HeadObjectInput{Bucket: &s.bucket, Key: key})
	switch refused := status(err); {
	case unseen == nil && head.Metadata[writeID] == request.Metadata[writeID]:
		return nil
	case refused == http.StatusPreconditionFailed && unseen == nil, refused == http.StatusForbidden, refused == http.StatusBadRequest:
		return s.failure("write", name, err)
	}
	return fault.New(fault.Unavailable, "%w: %s", storage.ErrMaybeWritten, fault.From(s.failure("write", name, err)).Error())
}

func (s *store) putInParts(ctx context.Context, whole *sdk.PutObjectInput, body *io.SectionReader) (err error) {
	upload, err := s.api.CreateMultipartUpload(ctx, &sdk.CreateMultipartUploadInput{Bucket: whole.Bucket, Key: whole.Key,
		Metadata: whole.Metadata, ChecksumAlgorithm: types.ChecksumAlgorithmCrc32})
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_, _ = s.api.AbortMultipartUpload(context.WithoutCancel(ctx),
				&sdk.AbortMultipartUploadInput{Bucket: whole.Bucket, Key: whole.Key, UploadId: upload.UploadId})
		}
	}()
	size := s.options.PartBytes
	parts := make([]types.CompletedPart, (body.Size()+size-1)/size)
	group, sending := errgroup.WithContext(ctx)
	group.SetLimit(parallel / 4)
	for i := range parts {
		group.Go(func() error {
			number, from := aws.Int32(int32(i+1)), int64(i)*size
			part, err := s.api.UploadPart(sending, &sdk.UploadPartInput{Bucket: whole.Bucket, Key: whole.Key, UploadId: upload.UploadId,
				PartNumber: number, Body: io.NewSectionReader(body, from, min(size, body.Size()-from)),
				ChecksumAlgorithm: types.ChecksumAlgorithmCrc32})
			if err == nil {
				parts[i] = types.CompletedPart{PartNumber: number, ETag: part.ETag, ChecksumCRC32: part.ChecksumCRC32}
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	_, err = s.api.CompleteMultipartUpload(ctx, &sdk.CompleteMultipartUploadInput{Bucket: whole.Bucket,
		Key: whole.Key, UploadId: upload.UploadId,
		MultipartUpload: &types.CompletedMultipartUpload{Parts: parts}, IfNoneMatch: whole.IfNoneMatch})
	return err
}
