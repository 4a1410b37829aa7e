package s3

import (
	"context"
	"errors"

	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"

	"github.com/govd/govd/internal/storage"
)

func (s *store) Stat(ctx context.Context, name string) (storage.Info, error) {
	key, version, err := s.object(name)
	if err != nil {
		return storage.Info{}, err
	}
	head, err := s.api.HeadObject(ctx, &sdk.HeadObjectInput{Bucket: &s.bucket, Key: key, VersionId: version})
	if err != nil {
		return storage.Info{}, s.failure("find", name, err)
	}
	return infoOf(name, head.ContentLength, head.LastModified, head.ETag), nil
}

// refusal returns a storage.Refused error if the store's answer about an object will not change on a retry,
// and otherwise nil.
func refusal(name string, err error) error {
	var reply smithy.APIError
	if !errors.As(err, &reply) {
		return nil
	}
	var cause, remedy string
	switch code := reply.ErrorCode(); code {
	case "InvalidObjectState":
		cause, remedy = "it is archived", "restore it from the archive, or delete it"
	case "AccessDenied", "AllAccessDisabled":
		cause, remedy = "the store denies govd access to it", "let govd's credentials read it and use its key, or delete it"
	case "KMS.DisabledException", "KMS.NotFoundException", "KMS.KMSInvalidStateException", "KMS.AccessDeniedException":
		cause, remedy = "its key cannot be used: the store answered "+code, "enable its key and let govd's credentials use it, or delete it"
	case "InvalidRequest":
		cause, remedy = "the store wants more than govd has, such as a customer's own key", "store it again without that key, or delete it"
	default:
		return nil
	}
	if id, _, old := storage.ParseOldVersion(name); old {
		cause = "this is its old version " + id + ", and " + cause
	}
	return storage.Refused("read", name, cause, remedy)
}
