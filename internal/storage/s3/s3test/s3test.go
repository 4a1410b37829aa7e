// Package s3test makes throwaway buckets in the loopback store that GOVD_TEST_S3 names.
package s3test

import (
	"crypto/rand"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/govd/govd/internal/testenv"
)

// The store's dummy keys.
const (
	Key    = "govd-test"
	Secret = "govd-test-only"
)

// Make every AWS client of a test, or of its child processes, use the dummy keys and look for no other
// credentials.
func init() {
	for name, value := range map[string]string{"AWS_ACCESS_KEY_ID": Key, "AWS_SECRET_ACCESS_KEY": Secret,
		"AWS_SESSION_TOKEN": "", "AWS_PROFILE": "",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull} {
		_ = os.Setenv(name, value)
	}
}

// Bucket keeps every version of its objects, and lets them be locked.
type Bucket struct {
	API                 *s3.Client
	Endpoint, Name, URL string

	t testing.TB
}

// New makes a bucket.
func New(t testing.TB) *Bucket {
	t.Helper()
	b := &Bucket{t: t, Endpoint: os.Getenv("GOVD_TEST_S3"), Name: "test-" + strings.ToLower(rand.Text())}
	if b.Endpoint == "" {
		testenv.Missing(t, "GOVD_TEST_S3, the URL of MinIO on loopback (see .ci/services)")
	}
	b.URL, b.API = "s3://"+b.Name, s3.New(s3.Options{BaseEndpoint: &b.Endpoint, UsePathStyle: true, Region: "us-east-1",
		Credentials: credentials.NewStaticCredentialsProvider(Key, Secret, "")})
	b.Must(b.API.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &b.Name, ObjectLockEnabledForBucket: aws.Bool(true)}))
	return b
}

// Must fails the test on an error.
func (b *Bucket) Must(_ any, err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// Upload copies a local folder's files under a prefix, and marks its empty folders.
func (b *Bucket) Upload(dir, prefix string) {
	b.t.Helper()
	b.Must(nil, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		var content []byte
		if inside, _ := os.ReadDir(filepath.Join(dir, name)); err != nil || len(inside) > 0 {
			return err
		} else if entry.IsDir() {
			name += "/"
		} else if content, err = os.ReadFile(filepath.Join(dir, name)); err != nil {
			return err
		}
		_, err = b.API.PutObject(b.t.Context(), &s3.PutObjectInput{Bucket: &b.Name, Key: aws.String(prefix + "/" + name),
			Body: strings.NewReader(string(content))})
		return err
	}))
}

// Versions lists every version of every object, and a delete marker as one with no ETag.
func (b *Bucket) Versions() []types.ObjectVersion { return b.versions("") }

func (b *Bucket) versions(prefix string) (all []types.ObjectVersion) {
	b.t.Helper()
	for pages := s3.NewListObjectVersionsPaginator(b.API,
		&s3.ListObjectVersionsInput{Bucket: &b.Name, Prefix: &prefix}); pages.HasMorePages(); {
		page, err := pages.NextPage(b.t.Context())
		b.Must(nil, err)
		all = append(all, page.Versions...)
		for _, m := range page.DeleteMarkers {
			all = append(all, types.ObjectVersion{Key: m.Key, VersionId: m.VersionId})
		}
	}
	return all
}

// Download copies all Versions to a new local folder.
func (b *Bucket) Download() string {
	b.t.Helper()
	dir := b.t.TempDir()
	b.download("", func(v types.ObjectVersion) string { return filepath.Join(dir, *v.VersionId, *v.Key) })
	return dir
}

func (b *Bucket) download(prefix string, to func(types.ObjectVersion) string) {
	b.t.Helper()
	for _, v := range b.versions(prefix) {
		path, content := to(v), []byte(nil)
		if path == "" {
			continue
		}
		if aws.ToInt64(v.Size) > 0 {
			reply, err := b.API.GetObject(b.t.Context(), &s3.GetObjectInput{Bucket: &b.Name, Key: v.Key, VersionId: v.VersionId})
			b.Must(nil, err)
			content, err = io.ReadAll(reply.Body)
			b.Must(reply.Body.Close(), err)
		}
		b.Must(nil, os.MkdirAll(filepath.Dir(path), 0o700))
		b.Must(nil, os.WriteFile(path, content, 0o600))
	}
}

// Proxy gives another endpoint for the store. Each request goes to handle, which may pass it on.
func (b *Bucket) Proxy(handle func(w http.ResponseWriter, r *http.Request, store http.Handler)) string {
	target, err := url.Parse(b.Endpoint)
	b.Must(nil, err)
	store := httputil.NewSingleHostReverseProxy(target)
	store.Transport, store.ErrorLog = &http.Transport{MaxIdleConnsPerHost: 64}, log.New(io.Discard, "", 0)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, store) }))
	b.t.Cleanup(server.Close)
	return server.URL
}

// Current copies the objects at a location in the bucket, as they are now, to a new local folder.
func (b *Bucket) Current(location string) string {
	b.t.Helper()
	dir, prefix := b.t.TempDir(), strings.TrimPrefix(location, b.URL+"/")+"/"
	b.download(prefix, func(v types.ObjectVersion) string {
		if !aws.ToBool(v.IsLatest) || strings.HasSuffix(*v.Key, "/") {
			return ""
		}
		return filepath.Join(dir, (*v.Key)[len(prefix):])
	})
	return dir
}
