package index

import (
	"bytes"
	"errors"
	"net/http"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/govd/govd/internal/keys"
	"github.com/govd/govd/internal/metastore/metastoretest"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/storage/objectcache"
	"github.com/govd/govd/internal/storage/s3"
	"github.com/govd/govd/internal/storage/s3/s3test"
)

func TestAProbeOfABucketFetchesOnlyItsPage(t *testing.T) {
	b, ctx := s3test.New(t), t.Context()
	var traffic s3test.Traffic
	var denying atomic.Bool
	endpoint := b.Proxy(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if denying.Load() {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		traffic.Forward(w, r, store)
	})
	store, err := storage.Registry{s3.Scheme(s3.Options{Endpoint: endpoint}, objectcache.New(t.TempDir(), 1<<30))}.At(b.URL)
	b.Must(nil, err)
	master := keys.Master{File: filepath.Join(t.TempDir(), "key")}
	b.Must(nil, master.Generate())
	ring, err := keys.Open(ctx, metastoretest.New(t), master)
	b.Must(nil, err)
	x, err := Open(ctx, store, ring, 0, nil)
	b.Must(nil, err)
	const terms = 100_000
	_, filter := filterOf(terms)
	key := [keySize]byte{21} // that of filterOf
	b.Must(nil, store.Create(ctx, "entry", bytes.NewReader(x.encode("entry", header{Key: key[:], Terms: terms}, filter))))

	for probes, most := range map[uint64]struct{ requests, bytes int64 }{
		1: {3, 6 << 10}, 10: {21, 16 << 10}, 5000: {50, 2 * int64(len(filter))},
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
	denying.Store(true)
	if _, err := e.mayHaveAll(0); err == nil || errors.Is(err, errDamaged) {
		t.Errorf("a page that cannot be fetched: %v", err)
	}
}
