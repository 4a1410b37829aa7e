package storage_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/storage/storagetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFolderConforms(t *testing.T) {
	storagetest.Conformance(t, func(t *testing.T) storage.Store {
		return storage.Folder(filepath.Join(t.TempDir(), "not", "made", "yet"))
	})
}

func TestLinksOutOfTheFolderAreNotFollowed(t *testing.T) {
	ctx, outside, dir := t.Context(), t.TempDir(), t.TempDir()
	other := filepath.Join(outside, "other")
	must(t, os.WriteFile(other, []byte("x"), 0o600))
	must(t, os.Symlink(outside, filepath.Join(dir, "folder")))
	must(t, os.Symlink(other, filepath.Join(dir, "file")))
	store := storage.Folder(dir)
	for _, name := range []string{"file", "folder/other"} {
		_, openErr := store.Open(ctx, name)
		_, _, localErr := store.Local(ctx, []string{name})
		if openErr == nil || localErr == nil {
			t.Errorf("%s was reached: %v, %v", name, openErr, localErr)
		}
	}
	if store.Delete(ctx, "folder/other") == nil || store.Adopt(ctx, "folder/new", other) == nil {
		t.Error("a write went through a link")
	}
	files, err := store.Walk(ctx, "")
	if err != nil || len(files) != 2 || !files[0].Irregular || !files[1].Irregular {
		t.Errorf("Walk = %v, %v; want the two links", files, err)
	}
	if left, _ := os.ReadDir(outside); len(left) != 1 {
		t.Errorf("the outside folder now holds %v", left)
	}
}

func TestEmptyFoldersGo(t *testing.T) {
	dir := t.TempDir()
	store := storage.Folder(dir)
	must(t, store.Create(t.Context(), "email=a/day=1/f", strings.NewReader("")))
	must(t, store.Delete(t.Context(), "email=a/day=1/f"))
	if left, _ := os.ReadDir(dir); len(left) != 0 {
		t.Errorf("Delete left %v", left)
	}
	must(t, os.MkdirAll(filepath.Join(dir, "email=b", "day=2"), 0o700))
	must(t, store.Prune(t.Context(), nil))
	if left, err := os.ReadDir(dir); err != nil || len(left) != 0 {
		t.Errorf("Prune left %v, %v", left, err)
	}
}

func TestReplaceKeepsAChosenTime(t *testing.T) {
	store, then := storage.Folder(t.TempDir()), time.Unix(1e9, 0)
	must(t, store.Replace(t.Context(), "f", strings.NewReader(""), then))
	if info, err := store.Stat(t.Context(), "f"); err != nil || !info.Modified.Equal(then) {
		t.Errorf("Stat = %v, %v", info, err)
	}
}

func TestOnlyTheCallerSeesFileNames(t *testing.T) {
	_, err := storage.Folder(t.TempDir()).Open(t.Context(), "email=ana/f")
	if strings.Contains(err.Error(), "ana") || !strings.Contains(fault.From(err).ForCaller(), "email=ana/f") {
		t.Errorf("logged as %q, shown as %q", err, fault.From(err).ForCaller())
	}
}

// bucket is an object store that keeps no old versions.
type bucket struct{ storage.Store }

func (bucket) Location() string { return "test://bucket" }

func TestDestroyEmptiesAnObjectStoreWithoutVersions(t *testing.T) {
	store := bucket{storage.Folder(t.TempDir())}
	must(t, store.Create(t.Context(), "day=1/f", strings.NewReader("")))
	must(t, storage.Destroy(t.Context(), store))
	if left, err := store.Walk(t.Context(), ""); err != nil || len(left) != 0 {
		t.Errorf("Destroy left %v, %v", left, err)
	}
}
