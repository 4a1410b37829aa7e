package s3_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/storage/objectcache"
	"github.com/govd/govd/internal/storage/s3"
	"github.com/govd/govd/internal/storage/s3/s3test"
)

const objectSize, tailSize = 1 << 20, 4096

type proxyHandler = func(w http.ResponseWriter, r *http.Request, store http.Handler)

// ranged is a bucket with the object "f", which reader reaches through a proxy and writer directly.
type ranged struct {
	*s3test.Bucket
	t              *testing.T
	ctx            context.Context
	reader, writer storage.Store
	cache          *objectcache.Cache
	cacheDir       string
	content        []byte
}

func newRanged(t *testing.T, handle proxyHandler) *ranged {
	r := &ranged{Bucket: s3test.New(t), t: t, cacheDir: t.TempDir(), content: make([]byte, objectSize),
		ctx: storage.ByRanges(t.Context(), storage.FirstRange{Bytes: tailSize, FromEnd: true})}
	r.cache = objectcache.New(r.cacheDir, 1<<30)
	r.reader = openCached(r.Bucket, s3.Options{Endpoint: r.Proxy(handle)}, r.cache)
	r.writer = open(t, r.Bucket, s3.Options{})
	r.Must(rand.NewChaCha8([32]byte{}).Read(r.content))
	r.put("f", r.content)
	return r
}

func (r *ranged) put(name string, content []byte) {
	r.Must(nil, r.writer.Replace(r.ctx, name, bytes.NewReader(content), time.Time{}))
}

func (r *ranged) open() storage.File {
	r.t.Helper()
	f, err := r.reader.Open(r.ctx, "f")
	r.Must(nil, err)
	r.t.Cleanup(func() { _ = f.Close() })
	return f
}

// check reads a range, which may pass the end, and compares it with the content.
func (r *ranged) check(f storage.File, offset, length int64) error {
	got, want := make([]byte, length), make([]byte, length)
	n, err := f.ReadAt(got, offset)
	if wantN, wantErr := bytes.NewReader(r.content).ReadAt(want, offset); n != wantN || !errors.Is(err, wantErr) || !bytes.Equal(got, want) {
		return fmt.Errorf("%d bytes at %d are wrong: read %d, %w", length, offset, n, err)
	}
	return nil
}

func expectTraffic(t *testing.T, traffic *s3test.Traffic, what string, maxRequests, maxBytes int64) {
	t.Helper()
	if requests, n := traffic.Take(); requests > maxRequests || n > maxBytes {
		t.Errorf("%s took %d requests and %d bytes; want at most %d and %d", what, requests, n, maxRequests, maxBytes)
	}
}

func TestRangesCostFewRequestsAndLeaveNothing(t *testing.T) {
	var traffic s3test.Traffic
	r := newRanged(t, traffic.Forward)
	f := r.open()
	if listed, err := r.writer.List(r.ctx, "", ""); err != nil || f.Info() != listed[0] {
		t.Errorf("opened %v, but listed %v: %v", f.Info(), listed, err)
	}
	r.Must(nil, r.check(f, objectSize-100, 200))
	expectTraffic(t, &traffic, "the tail", 1, tailSize)

	storage.Expect(f, storage.Range{Start: 100_000, End: 200_000}, storage.Range{Start: 200_000, End: 300_000},
		storage.Range{Start: 600_000, End: 700_000})
	for at := int64(100_000); at < 300_000; at += 1000 {
		r.Must(nil, r.check(f, at, 1000))
	}
	expectTraffic(t, &traffic, "two adjacent ranges", 1, 200_000)
	r.Must(nil, r.check(f, 10, 8))
	expectTraffic(t, &traffic, "a probe", 1, 1024)

	var readers errgroup.Group
	for seed := range uint64(4) {
		readers.Go(func() (err error) {
			random := rand.New(rand.NewPCG(seed, 0))
			for i := 0; i < 1000 && err == nil; i++ {
				err = r.check(f, random.Int64N(objectSize+100), 1+random.Int64N(3000))
			}
			return err
		})
	}
	r.Must(nil, readers.Wait())
	expectTraffic(t, &traffic, "4,000 probes", 50, 2*objectSize)

	ended, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if r.cache.Forget(ended, time.Now()) == nil {
		t.Error("Forget did not wait for the open file")
	}
	r.Must(nil, f.Close())
	if left, _ := os.ReadDir(r.cacheDir); len(left) > 0 {
		t.Errorf("%d files are left", len(left))
	}
}

func TestSmallObjectsTakeOneRequest(t *testing.T) {
	var traffic s3test.Traffic
	r := newRanged(t, traffic.Forward)
	for _, fromEnd := range []bool{false, true} {
		for size, requests := range map[int64]int64{0: 2, 1: 1, tailSize: 1, tailSize + 1: 2} {
			name := fmt.Sprint(size, fromEnd)
			r.put(name, r.content[:size])
			got, _, err := storage.ReadAll(storage.ByRanges(r.ctx, storage.FirstRange{Bytes: tailSize, FromEnd: fromEnd}), r.reader, name)
			if err != nil || !bytes.Equal(got, r.content[:size]) {
				t.Errorf("%s: %d bytes, %v", name, len(got), err)
			}
			expectTraffic(t, &traffic, name, requests, size+1024)
		}
	}
	if _, err := r.reader.Open(r.ctx, "missing"); !errors.Is(err, storage.ErrNotFound) {
		t.Error(err)
	}
}

func TestRangesComeFromACachedCopyOnlyIfItIsCurrent(t *testing.T) {
	var traffic s3test.Traffic
	r := newRanged(t, traffic.Forward)
	_, release, err := r.reader.Local(r.ctx, []string{"f"})
	r.Must(nil, err)
	release()
	traffic.Take()
	f := r.open()
	r.Must(nil, errors.Join(r.check(f, 0, objectSize), f.Close()))
	expectTraffic(t, &traffic, "a cached object", 1, 0)

	r.content[0]++
	r.put("f", r.content)
	f = r.open()
	r.Must(nil, errors.Join(r.check(f, 0, 10), f.Close()))
	if left, _ := os.ReadDir(r.cacheDir); len(left) > 0 {
		t.Error("the outdated copy is left")
	}
}

func TestAnObjectThatChangesWhileItIsOpenFailsTheRead(t *testing.T) {
	for _, change := range []string{"replaced", "emptied", "deleted", "replaced, and If-Match ignored"} {
		t.Run(change, func(t *testing.T) {
			r := newRanged(t, func(w http.ResponseWriter, request *http.Request, store http.Handler) {
				if request.Header.Get("If-Match") != "" && strings.HasSuffix(change, "ignored") {
					w.Header().Set("ETag", `"another"`)
					request.Header.Del("If-Match")
					http.ServeContent(w, request, "", time.Time{}, bytes.NewReader(make([]byte, objectSize)))
					return
				}
				store.ServeHTTP(w, request)
			})
			f := r.open()
			switch change {
			case "deleted":
				r.Must(nil, r.writer.Delete(r.ctx, "f"))
			case "emptied":
				r.put("f", nil)
			default:
				r.put("f", make([]byte, objectSize))
			}
			n, err := f.ReadAt(make([]byte, 10), 0)
			if n > 0 || !fault.Is(err, fault.Unavailable) || errors.Is(err, storage.ErrNotFound) || errors.Is(err, io.EOF) ||
				!errors.Is(storage.FetchError(f), err) {
				t.Errorf("read %d bytes: %v", n, err)
			}
		})
	}
}

func TestOldVersionsAreReadByRanges(t *testing.T) {
	var traffic s3test.Traffic
	r := newRanged(t, traffic.Forward)
	r.put("f", []byte("new"))
	all, err := storage.Everything(r.ctx, r.writer)
	r.Must(nil, err)
	f, err := r.reader.Open(r.ctx, all[0].Name)
	r.Must(nil, err)
	r.Must(nil, errors.Join(r.check(f, 0, 10), f.Close()))
	expectTraffic(t, &traffic, "an old version", 2, 2*tailSize)
}

func TestARangeThatBreaksOffIsFetchedAgain(t *testing.T) {
	var requests atomic.Int64
	var always atomic.Bool
	r := newRanged(t, func(w http.ResponseWriter, request *http.Request, store http.Handler) {
		if requests.Add(1)%2 == 0 && !always.Load() {
			store.ServeHTTP(w, request)
			return
		}
		reply := httptest.NewRecorder()
		store.ServeHTTP(reply, request)
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = w.Write(reply.Body.Next(reply.Body.Len() / 2))
	})
	f := r.open()
	if r.Must(nil, r.check(f, 500_000, objectSize)); requests.Load() != 4 {
		t.Errorf("%d requests", requests.Load())
	}
	always.Store(true)
	if _, err := f.ReadAt(make([]byte, 10), 0); !fault.Is(err, fault.Unavailable) || errors.Is(err, io.ErrUnexpectedEOF) {
		t.Error(err)
	}
}

func TestARefusedRangeKeepsItsCause(t *testing.T) {
	for code, cause := range map[string]string{"InvalidObjectState": "archived", "AccessDenied": "denies"} {
		var refusing atomic.Bool
		r := newRanged(t, func(w http.ResponseWriter, request *http.Request, store http.Handler) {
			if !refusing.Load() {
				store.ServeHTTP(w, request)
				return
			}
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
		})
		f := r.open()
		refusing.Store(true)
		_, reading := f.ReadAt(make([]byte, 10), 0)
		_, opening := r.reader.Open(r.ctx, "f")
		for _, err := range []error{reading, opening} {
			if !fault.Is(err, fault.Unsupported) || !strings.Contains(err.Error(), cause) {
				t.Errorf("%s: %v", code, err)
			}
		}
	}
}

func TestAStoreThatAnswersWithOtherRanges(t *testing.T) {
	for name, test := range map[string]struct {
		// later is the Range that the store takes every request but the first to have.
		later string
		works bool
	}{"the whole object": {"", true}, "too little": {"bytes=0-4", false}, "another part": {"bytes=5000-9000", false}} {
		var r *ranged
		r = newRanged(t, func(w http.ResponseWriter, request *http.Request, _ http.Handler) {
			if request.Header.Get("If-Match") != "" {
				request.Header.Set("Range", test.later)
			}
			w.Header().Set("ETag", `"one"`)
			http.ServeContent(w, request, "", time.Time{}, bytes.NewReader(r.content))
		})
		if err := r.check(r.open(), 0, 10); test.works != (err == nil) || !test.works && !fault.Is(err, fault.Unavailable) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestReadingWithoutCachingAddsNoCopyAndEvictsOnlyAStaleOne(t *testing.T) {
	r := newRanged(t, new(s3test.Traffic).Forward)
	read := func(ctx context.Context, copies int) {
		t.Helper()
		got, _, err := storage.ReadAll(ctx, r.reader, "f")
		if kept, _ := os.ReadDir(r.cacheDir); err != nil || !bytes.Equal(got, r.content) || len(kept) != copies {
			t.Errorf("read %d bytes and left %d copies, want %d: %v", len(got), len(kept), copies, err)
		}
	}
	uncached := storage.WithoutCaching(t.Context())
	read(uncached, 0)
	read(t.Context(), 1)
	read(uncached, 1)
	r.content = []byte("new")
	r.put("f", r.content)
	read(uncached, 0)
}
