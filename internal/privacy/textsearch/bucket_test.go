package textsearch

import (
	"maps"
	"net/http"
	"os"
	"sync/atomic"
	"testing"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/storage/objectcache"
	"github.com/govd/govd/internal/storage/s3"
	"github.com/govd/govd/internal/storage/s3/s3test"
	"github.com/govd/govd/internal/testenv"
)

// wideFiles have three row groups, each with many pages, and two adjacent text columns among twenty of numbers.
const wideFiles = `
import gzip, random, pyarrow, pyarrow.parquet
random.seed(1)
rows = range(30000)
columns = {f"n{i}": [random.random() for _ in rows] for i in range(10)}
columns["email"] = [f"user{i}@example.org" for i in rows]
columns["note"] = [f"ask user{i + 1}@example.org" for i in rows]
columns |= {f"m{i}": [random.random() for _ in rows] for i in range(10)}
for codec in "snappy", "lz4":
    pyarrow.parquet.write_table(pyarrow.table(columns), f"{args[0]}/{codec}.parquet", compression=codec,
        row_group_size=10000, data_page_size=4096, use_dictionary=False)
open(args[0] + "/stray.gz", "wb").write(gzip.compress(random.randbytes(200000).hex().encode() + b" user15000@example.org"))
`

func TestSearchingABucketByRanges(t *testing.T) {
	b, ctx, dir, cacheDir := s3test.New(t), t.Context(), t.TempDir(), t.TempDir()
	testenv.Peer(t, wideFiles, dir)
	b.Upload(dir, "t")
	var traffic s3test.Traffic
	// untilChange, if positive, counts down to the request that finds the object replaced.
	var untilChange atomic.Int64
	endpoint := b.Proxy(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if untilChange.Add(-1) == 0 {
			w.WriteHeader(http.StatusPreconditionFailed)
			return
		}
		traffic.Forward(w, r, store)
	})
	store, err := storage.Registry{s3.Scheme(s3.Options{Endpoint: endpoint}, objectcache.New(cacheDir, 1<<30))}.At(b.URL + "/t")
	b.Must(nil, err)
	s := New()
	s.Add("user15000@example.org", 0)

	// Besides the runs of chunks, there is a request for each end of the file.
	for name, most := range map[string]struct{ requests, percent int64 }{
		"snappy.parquet": {2 + 3, 10}, "lz4.parquet": {2 + 1, 100}, "stray.gz": {2 + 1, 100},
	} {
		file, err := storage.Folder(dir).Stat(ctx, name)
		b.Must(nil, err)
		want, err := s.InFile(ctx, storage.Folder(dir), file, Options{})
		b.Must(nil, err)
		traffic.Take()
		got, err := s.InFile(ctx, store, file, Options{})
		if err != nil || len(got.Mentions) == 0 || !maps.Equal(got.Mentions, want.Mentions) {
			t.Errorf("%s: found %v, want %v: %v", name, got.Mentions, want.Mentions, err)
		}
		requests, fetched := traffic.Take()
		if t.Logf("%s: %d requests for %d of %d bytes", name, requests, fetched, file.Size); requests > most.requests ||
			100*fetched > most.percent*file.Size {
			t.Errorf("%s: want at most %+v", name, most)
		}
		for request := int64(2); request <= requests; request++ {
			untilChange.Store(request)
			if _, err := s.InFile(ctx, store, file, Options{}); err == nil || fault.From(err).Code != fault.Unavailable {
				t.Errorf("%s, replaced before request %d: %v", name, request, err)
			}
		}
	}

	// The search for rows reads a key column, and then the rest of the rows that match.
	f, err := values.Open(values.ByRanges(ctx), store, "snappy.parquet", nil)
	b.Must(nil, err)
	traffic.Take()
	b.Must(nil, f.Read(ctx, f.Leaves[10], nil, func(int64, []byte) {}))
	if requests, fetched := traffic.Take(); requests != 3 || 20*fetched > f.Stored.Info().Size {
		t.Errorf("one column took %d requests and %d bytes", requests, fetched)
	}
	row := []int64{15000}
	f.ExpectRows(row, func(*values.Leaf) bool { return true })
	for _, leaf := range f.Leaves {
		b.Must(nil, f.Read(ctx, leaf, row, func(int64, []byte) {}))
	}
	if requests, fetched := traffic.Take(); requests != 1 || 5*fetched > 2*f.Stored.Info().Size {
		t.Errorf("one row took %d requests and %d bytes", requests, fetched)
	}
	untilChange.Store(1)
	if err := f.Read(ctx, f.Leaves[1], nil, func(int64, []byte) {}); err == nil || fault.From(err).Code != fault.Unavailable {
		t.Errorf("a column of a replaced file: %v", err)
	}
	b.Must(nil, f.Close())
	if left, _ := os.ReadDir(cacheDir); len(left) > 0 {
		t.Errorf("%d files are left", len(left))
	}
}
