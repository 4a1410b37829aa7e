package s3

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/govd/govd/internal/storage"
)

// listing collects the files that a listing finds, and their ETags for the cache.
type listing struct {
	*store
	began time.Time
	files []storage.Info
	etags map[string]string
	// markers are the empty objects by which some tools mark a folder.
	markers []string
}

func (s *store) newListing() *listing {
	return &listing{store: s, began: time.Now(), etags: map[string]string{}}
}

func (l *listing) add(name string, size *int64, modified *time.Time, etag *string) {
	if info := infoOf(name, size, modified, etag); info.Size == 0 && strings.HasSuffix("/"+name, "/") {
		l.markers = append(l.markers, name)
	} else {
		l.files, l.etags[name] = append(l.files, info), info.Stamp
	}
}

func (l *listing) sorted(whole bool) []storage.Info {
	l.Confirm(l.etags, l.began, whole)
	slices.SortFunc(l.files, func(a, b storage.Info) int { return strings.Compare(a.Name, b.Name) })
	return l.files
}

func (s *store) list(ctx context.Context, folder, from string, deep bool) (*listing, error) {
	prefix := s.prefix
	if folder != "" {
		key, _, err := s.object(folder)
		if err != nil {
			return nil, err
		}
		prefix = *key + "/"
	}
	request := &sdk.ListObjectsV2Input{Bucket: &s.bucket, Prefix: &prefix}
	if !deep {
		request.Delimiter = aws.String("/")
	}
	// S3 lists only the keys after StartAfter, so pass a key that sorts just before from.
	if last := len(from) - 1; last >= 0 && from[last] > '0' && from[last] <= '~' {
		request.StartAfter = aws.String(prefix + from[:last] + string(from[last]-1))
	} else if last > 0 {
		request.StartAfter = aws.String(prefix + from[:last])
	}
	l := s.newListing()
	for pages := sdk.NewListObjectsV2Paginator(s.api, request); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, s.failure("list", s.Folder+folder, err)
		}
		for _, o := range page.Contents {
			if *o.Key >= prefix+from {
				l.add((*o.Key)[len(s.prefix):], o.Size, o.LastModified, o.ETag)
			}
		}
	}
	return l, nil
}

func (s *store) List(ctx context.Context, folder, from string) ([]storage.Info, error) {
	l, err := s.list(ctx, folder, from, false)
	if err != nil {
		return nil, err
	}
	return l.sorted(false), nil
}

func (s *store) Walk(ctx context.Context, folder string) ([]storage.Info, error) {
	l, err := s.list(ctx, folder, "", true)
	if err != nil {
		return nil, err
	}
	return l.sorted(false), nil
}

// Browse implements storage.Browser.
func (s *store) Browse(ctx context.Context, folder string, limit int) (entries []storage.Entry, err error) {
	prefix := s.prefix
	if folder != "" {
		prefix += folder + "/"
	}
	add := func(key string, isFolder bool) {
		// The folder's own marker is no entry, and "a//" is not the folder "a".
		if name := strings.TrimSuffix(key[len(s.prefix):], "/"); key != prefix {
			entries = append(entries, storage.Entry{Name: name, Folder: isFolder && storage.ValidName(name),
				Irregular: !storage.ValidName(name)})
		}
	}
	request := &sdk.ListObjectsV2Input{Bucket: &s.bucket, Prefix: &prefix, Delimiter: aws.String("/")}
	for pages := sdk.NewListObjectsV2Paginator(s.api, request); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, s.failure("list", s.Folder+folder, err)
		}
		for _, o := range page.Contents {
			add(*o.Key, false)
		}
		for _, p := range page.CommonPrefixes {
			add(*p.Prefix, true)
		}
		if len(entries) > limit {
			return nil, storage.ErrTooMany
		}
	}
	slices.SortFunc(entries, func(a, b storage.Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, nil
}

// versions lists every version of every object, and picks out the old ones and the delete markers.
func (s *store) versions(ctx context.Context) (l *listing, old, markers []types.ObjectIdentifier, err error) {
	l = s.newListing()
	for pages := sdk.NewListObjectVersionsPaginator(s.api,
		&sdk.ListObjectVersionsInput{Bucket: &s.bucket, Prefix: &s.prefix}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, nil, nil, s.failure("list the versions of", s.Location(), err)
		}
		for _, v := range page.Versions {
			name := (*v.Key)[len(s.prefix):]
			if !aws.ToBool(v.IsLatest) {
				name, old = storage.OldVersion(*v.VersionId, name), append(old, types.ObjectIdentifier{Key: v.Key, VersionId: v.VersionId})
			}
			l.add(name, v.Size, v.LastModified, v.ETag)
		}
		for _, m := range page.DeleteMarkers {
			markers = append(markers, types.ObjectIdentifier{Key: m.Key, VersionId: m.VersionId})
		}
	}
	return l, old, markers, nil
}

// WalkVersions implements storage.Versioned.
func (s *store) WalkVersions(ctx context.Context) ([]storage.Info, error) {
	l, _, _, err := s.versions(ctx)
	if err != nil {
		return nil, err
	}
	return l.sorted(true), nil
}
