package index

import (
	"bytes"
	"errors"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/storage/objectcache"
	"github.com/govd/govd/internal/storage/s3"
	"github.com/govd/govd/internal/storage/s3/s3test"
)

func TestAProbeOfABucketFetchesOnlyItsPage(t *testing.T) {
	b, ctx := s3test.New(t), t.Context()
	var traffic s3test.Traffic
	// untilDenied, if positive, counts down to the request that is denied.
	var untilDenied atomic.Int64
	endpoint := b.Proxy(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if untilDenied.Add(-1) == 0 {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		traffic.Forward(w, r, store)
	})
	store, err := storage.Registry{s3.Scheme(s3.Options{Endpoint: endpoint}, objectcache.New(t.TempDir(), 1<<30))}.At(b.URL)
	b.Must(nil, err)
	x := newIndex(t, store, nil)
	const terms = 100_000
	_, filter := filterOf(terms)
	key := [keySize]byte{21} // that of filterOf
	b.Must(nil, store.Create(ctx, "entry", bytes.NewReader(x.encode("entry", header{Key: key[:], Terms: terms}, filter))))

	for probes, most := range map[uint64]struct{ requests, bytes int64 }{
		1: {3, 5 << 10}, 10: {21, 7 << 10}, 5000: {50, 2 * int64(len(filter))},
	} {
		traffic.Take()
		e, err := x.open(ctx, "entry")
		b.Must(nil, err)
		for hash := range probes {
			if has, err := e.mayHaveAll(hash); !has || err != nil {
				t.Fatalf("term %d is missing: %v", hash, err)
			}
		}
		b.Must(nil, e.Close())
		if requests, fetched := traffic.Take(); requests > most.requests || fetched > most.bytes {
			t.Errorf("%d probes took %d requests and %d bytes", probes, requests, fetched)
		}
	}

	// A damaged entry is deleted, so one that cannot be fetched must not pass for that.
	e, err := x.open(ctx, "entry")
	b.Must(nil, err)
	defer e.Close()
	untilDenied.Store(1)
	if _, err := e.mayHaveAll(0); err == nil || errors.Is(err, errDamaged) {
		t.Errorf("a page that cannot be fetched: %v", err)
	}
	wide := header{Key: key[:], Terms: terms, SawHash: make([]bool, headerGuess)}
	b.Must(nil, store.Create(ctx, "wide", bytes.NewReader(x.encode("wide", wide, filter))))
	untilDenied.Store(2)
	if _, err := x.open(ctx, "wide"); err == nil || errors.Is(err, errDamaged) {
		t.Errorf("a header that cannot be fetched: %v", err)
	}
}

func TestAnObjectThatIsPutAgainIsIndexedFromItsCachedCopy(t *testing.T) {
	b, ctx, dir := s3test.New(t), t.Context(), t.TempDir()
	store, err := storage.Registry{s3.Scheme(s3.Options{Endpoint: b.Endpoint}, objectcache.New(t.TempDir(), 1<<30))}.At(b.URL + "/t")
	b.Must(nil, err)
	b.Must(nil, parquet.WriteFile(filepath.Join(dir, "f"), []struct{ Text string }{{strings.Repeat("word ", 5000)}}))
	b.Upload(dir, "t")
	_, cached, err := storage.ReadAll(ctx, store, "f")
	b.Must(nil, err)
	time.Sleep(time.Second) // a bucket's times may be whole seconds
	b.Upload(dir, "t")
	file, err := store.Stat(ctx, "f")
	b.Must(nil, err)
	table := newIndex(t, storage.Folder(t.TempDir()), nil).List(ctx).Table(&graph.Table{Object: &catalog.Object{ID: "t"}}, store, values.Schema{})
	if err := table.Build(ctx, file); err != nil || !table.Has(file) || file == cached {
		t.Errorf("%v has no entry, after %v was cached: %v", file, cached, err)
	}
}
