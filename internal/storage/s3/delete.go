package s3

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/storage"
)

// maxBatch is the most objects that S3 deletes in one request.
const maxBatch = 1000

// Delete implements storage.Store. It deletes the commits of a Delta log one at a time, because a batch has
// no order and a writer could mistake a gap in the log for its end.
func (s *store) Delete(ctx context.Context, names ...string) error {
	var batch []types.ObjectIdentifier
	for _, name := range names {
		key, version, err := s.object(name)
		if err != nil {
			return err
		}
		defer s.Drop(name)
		if batch = append(batch, types.ObjectIdentifier{Key: key, VersionId: version}); strings.HasPrefix(name, "_delta_log/") &&
			strings.HasSuffix(name, ".json") {
			if err := s.remove(ctx, batch); err != nil {
				return err
			}
			batch = nil
		}
	}
	return s.remove(ctx, batch)
}

func (s *store) remove(ctx context.Context, objects []types.ObjectIdentifier) error {
	for batch := range slices.Chunk(objects, maxBatch) {
		reply, err := s.api.DeleteObjects(ctx,
			&sdk.DeleteObjectsInput{Bucket: &s.bucket, Delete: &types.Delete{Objects: batch, Quiet: aws.Bool(true)}})
		if err != nil {
			return s.failure("delete from", s.Location(), err)
		}
		for _, refused := range reply.Errors {
			switch code, key := aws.ToString(refused.Code), personal.Of(aws.ToString(refused.Key)); code {
			case "NoSuchKey", "NoSuchVersion":
			case "AccessDenied", "InvalidRequest", "MethodNotAllowed":
				return fault.New(fault.PermissionDenied, "an object lock, or the bucket's policy, keeps %s from being deleted", key)
			default:
				return fault.New(fault.Unavailable, "cannot delete %s: the store answered %s", key, code)
			}
		}
	}
	return nil
}

// Prune removes the objects that mark empty folders.
func (s *store) Prune(ctx context.Context, chosen func(string) bool) error {
	l, err := s.list(ctx, "", "", true)
	if err != nil {
		return err
	}
	var doomed []types.ObjectIdentifier
	for _, marker := range l.markers {
		empty := !slices.ContainsFunc(l.files, func(f storage.Info) bool { return strings.HasPrefix(f.Name, marker) })
		if marker != "" && empty && (chosen == nil || chosen(strings.TrimSuffix(marker, "/"))) {
			doomed = append(doomed, types.ObjectIdentifier{Key: aws.String(s.prefix + marker)})
		}
	}
	return s.remove(ctx, doomed)
}

// Expunge implements storage.Versioned. It deletes the delete markers only after all old versions, or else
// the newest old version would become current again.
func (s *store) Expunge(ctx context.Context, named func(string) bool) error {
	_, old, markers, err := s.versions(ctx)
	if err != nil {
		return err
	}
	spared := func(o types.ObjectIdentifier) bool { return named != nil && !named((*o.Key)[len(s.prefix):]) }
	old, markers = slices.DeleteFunc(old, spared), slices.DeleteFunc(markers, spared)
	for _, o := range old {
		defer s.Drop(storage.OldVersion(*o.VersionId, (*o.Key)[len(s.prefix):]))
	}
	if err := s.remove(ctx, old); err != nil {
		return err
	}
	return s.remove(ctx, markers)
}

// AbortUploads implements storage.Versioned. It lists the uploads of the whole bucket, since some stores
// treat a prefix as a complete key.
func (s *store) AbortUploads(ctx context.Context, begun func(time.Time) bool) error {
	for pages := sdk.NewListMultipartUploadsPaginator(s.api, &sdk.ListMultipartUploadsInput{Bucket: &s.bucket}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return s.failure("list the uploads to", s.Location(), err)
		}
		for _, u := range page.Uploads {
			if !strings.HasPrefix(*u.Key, s.prefix) || !begun(*u.Initiated) {
				continue
			}
			_, err := s.api.AbortMultipartUpload(ctx, &sdk.AbortMultipartUploadInput{Bucket: &s.bucket, Key: u.Key, UploadId: u.UploadId})
			if err != nil && status(err) != http.StatusNotFound {
				return s.failure("abort an upload to", s.Location(), err)
			}
		}
	}
	return nil
}
