package textsearch

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/storage"
)

// failingStore serves files of which a fetch times out after some reads. Every read after that fails too.
type failingStore struct {
	storage.Store
	reads int
}

type failingFile struct {
	storage.File
	store *failingStore
}

func (s *failingStore) Open(ctx context.Context, name string) (storage.File, error) {
	f, err := s.Store.Open(ctx, name)
	return failingFile{f, s}, err
}

func (f failingFile) ReadAt(into []byte, offset int64) (int, error) {
	if f.store.reads--; f.FetchError() != nil {
		return 0, f.FetchError()
	}
	return f.File.ReadAt(into, offset)
}

func (failingFile) Expect(...storage.Range) {}

func (f failingFile) FetchError() error {
	if f.store.reads < 0 {
		return context.DeadlineExceeded
	}
	return nil
}

// A damaged file is reported for good, or skipped if no commit names it. A failed fetch must be tried again.
func TestAFailedFetchIsNotTakenForDamage(t *testing.T) {
	ctx, folder := t.Context(), storage.Folder(t.TempDir())
	rows := make([]struct{ Text string }, 5000)
	var table, packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	for i := range rows {
		rows[i].Text = fmt.Sprint("user", i*i*i)
	}
	_, err := fmt.Fprint(packer, rows)
	if err := errors.Join(err, packer.Close(), parquet.Write(&table, rows), folder.Create(ctx, "table", &table),
		folder.Create(ctx, "packed", &packed)); err != nil {
		t.Fatal(err)
	}
	search := func(name string) func(storage.Store) error {
		return func(store storage.Store) error {
			_, err := New().InFile(ctx, store, storage.Info{Name: name}, Options{})
			return err
		}
	}
	readColumn := func(store storage.Store) error {
		f, err := values.Open(ctx, store, "table", nil)
		if err != nil {
			return err
		}
		defer f.Close()
		return f.Read(ctx, f.Leaves[0], nil, func(int64, []byte) {})
	}
	for name, read := range map[string]func(storage.Store) error{"gzip": search("packed"), "Parquet": search("table"), "a column": readColumn} {
		for reads := 0; ; reads++ {
			store := &failingStore{folder, reads}
			err := read(store)
			if store.reads >= 0 && err == nil && reads > 1 {
				break
			} else if store.reads >= 0 || !errors.Is(err, context.DeadlineExceeded) {
				t.Fatalf("%s, with a failure after %d reads: %v", name, reads, err)
			}
		}
	}
}
