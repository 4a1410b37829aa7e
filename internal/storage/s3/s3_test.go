package s3_test

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/storage/objectcache"
	"github.com/govd/govd/internal/storage/s3"
	"github.com/govd/govd/internal/storage/s3/s3test"
	"github.com/govd/govd/internal/storage/storagetest"
)

func open(t *testing.T, b *s3test.Bucket, o s3.Options) storage.Store {
	return openCached(b, o, objectcache.New(t.TempDir(), 1<<30))
}

func openCached(b *s3test.Bucket, o s3.Options, cache *objectcache.Cache) storage.Store {
	o.Endpoint = cmp.Or(o.Endpoint, b.Endpoint)
	store, err := storage.Registry{s3.Scheme(o, cache)}.At(b.URL + "/a folder")
	b.Must(nil, err)
	return store
}

func TestConformance(t *testing.T) {
	storagetest.Conformance(t, func(t *testing.T) storage.Store { return open(t, s3test.New(t), s3.Options{}) })
}

func TestAStoreThatIgnoresTheConditionIsRefused(t *testing.T) {
	b := s3test.New(t)
	store := open(t, b, s3.Options{Endpoint: b.Proxy(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if r.Header.Get("If-None-Match") == "" {
			store.ServeHTTP(w, r)
		}
	})})
	if err := store.Create(t.Context(), "f", strings.NewReader("")); !fault.Is(err, fault.Unsupported) || len(b.Versions()) > 0 {
		t.Errorf("%v, leaving %d objects", err, len(b.Versions()))
	}
}

func TestAWriteWhoseReplyIsLostKnowsItself(t *testing.T) {
	b, ctx := s3test.New(t), t.Context()
	var seen sync.Map
	store := open(t, b, s3.Options{PartBytes: 5 << 20, Endpoint: b.Proxy(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if _, repeated := seen.LoadOrStore(r.Method+r.URL.String(), true); !repeated && r.Header.Get("If-None-Match") == "*" {
			store.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		store.ServeHTTP(w, r)
	})})
	for _, size := range []int{10, 11 << 20} {
		name, content := fmt.Sprint(size), make([]byte, size)
		b.Must(rand.Read(content))
		b.Must(nil, store.Create(ctx, name, bytes.NewReader(content)))
		if err := store.Create(ctx, name, bytes.NewReader(content)); !errors.Is(err, storage.ErrExists) {
			t.Errorf("a second write of %d bytes: %v", size, err)
		}
		if got, _, err := storage.ReadAll(ctx, store, name); !bytes.Equal(got, content) {
			t.Errorf("%d bytes came back as %d: %v", size, len(got), err)
		}
	}
}

func TestListingsGoOnPastAPage(t *testing.T) {
	b := s3test.New(t)
	store := open(t, b, s3.Options{})
	var names []string
	var writers errgroup.Group
	writers.SetLimit(8)
	for i := range 1010 {
		name := fmt.Sprintf("d/%04d", i)
		names = append(names, name)
		writers.Go(func() error { return store.Replace(t.Context(), name, strings.NewReader(""), time.Time{}) })
	}
	b.Must(nil, writers.Wait())
	listed, err := store.List(t.Context(), "d", "0003")
	everything, _ := storage.Everything(t.Context(), store)
	if err != nil || len(listed) != 1007 || len(everything) != len(names) {
		t.Errorf("%d and %d files: %v", len(listed), len(everything), err)
	}
	if b.Must(nil, storage.Destroy(t.Context(), store)); len(b.Versions()) > 0 {
		t.Errorf("%d versions are left", len(b.Versions()))
	}
}

func TestTheCacheIsBoundedAndNeverStale(t *testing.T) {
	b, ctx, dir := s3test.New(t), t.Context(), t.TempDir()
	reader, writer := openCached(b, s3.Options{}, objectcache.New(dir, 3<<12)), open(t, b, s3.Options{})
	names := strings.Fields("a b c d e f")
	for _, name := range names {
		b.Must(nil, writer.Create(ctx, name, strings.NewReader("old")))
	}
	paths, release, err := reader.Local(ctx, names)
	b.Must(nil, err)
	for _, path := range paths {
		b.Must(os.Stat(path))
	}
	release()
	if kept, _ := os.ReadDir(dir); len(kept) != 3 {
		t.Errorf("the cache has %d files", len(kept))
	}
	b.Must(reader.Open(ctx, "f"))
	b.Must(nil, writer.Replace(ctx, "f", strings.NewReader("new"), time.Time{}))
	if got, _, err := storage.ReadAll(storage.SinceNow(ctx), reader, "f"); string(got) != "new" {
		t.Errorf("read %q: %v", got, err)
	}
}
