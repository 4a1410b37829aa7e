package storage

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/govd/govd/internal/fault"
)

func TestBrowsingIsBoundedAndFollowsNoLink(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(os.Mkdir(dir+"/a", 0o700), os.WriteFile(dir+"/b", nil, 0o600), os.Symlink(filepath.Dir(dir), dir+"/c")); err != nil {
		t.Fatal(err)
	}
	store := Folder(dir).(Browser)
	want := []Entry{{Name: "a", Folder: true}, {Name: "b"}, {Name: "c", Irregular: true}}
	if got, err := store.Browse(t.Context(), "", 3); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := store.Browse(t.Context(), "", 2); !errors.Is(err, ErrTooMany) {
		t.Errorf("past the limit: %v", err)
	}
	if got, err := store.Browse(t.Context(), "c", 100); err == nil {
		t.Errorf("through a link: %v", got)
	}
}

func TestPermissionsRefuseAReadForGood(t *testing.T) {
	if err := readFailure("open", "a", fs.ErrPermission); !fault.Is(err, fault.Unsupported) || Remedy(err, "") == "" {
		t.Error(err)
	}
	if err := readFailure("open", "a", fs.ErrClosed); !fault.Is(err, fault.Unavailable) || Remedy(err, "") != "" {
		t.Error(err)
	}
}
