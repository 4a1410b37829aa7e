package s3

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"golang.org/x/sync/errgroup"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/storage"
)

func (s *store) cacheKey(name string) string { return s.Location() + "/" + name }

func (s *store) Stat(ctx context.Context, name string) (storage.Info, error) {
	key, version, err := s.object(name)
	if err != nil {
		return storage.Info{}, err
	}
	head, err := s.api.HeadObject(ctx, &sdk.HeadObjectInput{Bucket: &s.bucket, Key: key, VersionId: version})
	if err != nil {
		return storage.Info{}, s.failure("find", name, err)
	}
	return infoOf(name, head.ContentLength, head.LastModified), nil
}

// fetch returns a local copy of an object, which the caller must release. It asks the store whether a cached
// copy is current, since erasure may overwrite any file.
func (s *store) fetch(ctx context.Context, name string) (*copied, error) {
	key, version, err := s.object(name)
	if err != nil {
		return nil, err
	}
	request := &sdk.GetObjectInput{Bucket: &s.bucket, Key: key, VersionId: version}
	cached, confirmed := s.cache.take(s.cacheKey(name))
	if cached != nil {
		if storage.IsFresh(ctx, confirmed) {
			return cached, nil
		}
		request.IfNoneMatch = &cached.etag
	}
	began := time.Now()
	fresh, err := s.download(ctx, name, request)
	if cached != nil && status(err) == http.StatusNotModified {
		s.cache.confirm(map[string]string{cached.key: cached.etag}, began, "")
		return cached, nil
	}
	if cached != nil {
		s.cache.release(cached)
	}
	if status(err) == http.StatusNotFound {
		s.cache.drop(s.cacheKey(name))
	}
	return fresh, cmp.Or(refusal(name, err), s.failure("read", name, err))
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

// download starts again if the body breaks off, which the SDK leaves to its caller.
func (s *store) download(ctx context.Context, name string, request *sdk.GetObjectInput) (*copied, error) {
	for attempt := 1; ; attempt++ {
		e, f, err := s.cache.begin(s.cacheKey(name))
		if err != nil {
			return nil, cacheFailure(err)
		}
		reply, err := s.api.GetObject(ctx, request)
		var broken error
		if err == nil {
			e.etag, e.info = aws.ToString(reply.ETag), infoOf(name, reply.ContentLength, reply.LastModified)
			_, broken = io.Copy(f, reply.Body)
			_ = reply.Body.Close()
		}
		if broken = errors.Join(broken, f.Close()); err == nil && broken == nil {
			s.cache.keep(e)
			return e, nil
		}
		switch s.cache.release(e); {
		case err != nil:
			return nil, err
		case errors.As(broken, new(*os.PathError)):
			return nil, cacheFailure(broken)
		case attempt == attempts:
			return nil, broken
		}
		time.Sleep(pause(attempt))
	}
}

func cacheFailure(err error) error {
	return fault.New(fault.Unavailable, "cannot write to the local cache: %s", personal.Of(err.Error()))
}

type file struct {
	*os.File
	info    storage.Info
	release func()
}

func (f file) Info() storage.Info { return f.info }

func (f file) Close() error {
	defer f.release()
	return f.File.Close()
}

func (s *store) Open(ctx context.Context, name string) (storage.File, error) {
	e, err := s.fetch(ctx, name)
	if err != nil {
		return nil, err
	}
	f, err := os.Open(e.path)
	if err != nil {
		s.cache.release(e)
		return nil, cacheFailure(err)
	}
	return file{f, e.info, sync.OnceFunc(func() {
		if s.cache.release(e); !storage.MayCache(ctx) {
			s.cache.drop(e.key)
		}
	})}, nil
}

func (s *store) Local(ctx context.Context, names []string) ([]string, func(), error) {
	paths, copies := make([]string, len(names)), make([]*copied, len(names))
	release := sync.OnceFunc(func() {
		for _, e := range copies {
			if e != nil {
				s.cache.release(e)
			}
		}
	})
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for i, name := range names {
		group.Go(func() (err error) {
			if copies[i], err = s.fetch(ctx, name); err == nil {
				paths[i] = copies[i].path
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		release()
		return nil, nil, err
	}
	return paths, release, nil
}
