package gate

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/catalog/location"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/storage"
)

// objectFiles is Files for an object store. It returns local copies, which keep the objects' names and modification
// times, and are deleted when the request ends.
func (r *Request) objectFiles(ctx context.Context, area *catalog.Object,
	pattern string, tables []*catalog.Object, wanted FileFilter) ([]string, error) {
	store, err := r.gate.Layout.Stores.At(area.Location)
	if err != nil {
		return nil, err
	}
	found, err := storage.ParsePattern(pattern[len(area.Location):]).Files(ctx, store)
	if err != nil {
		return nil, err
	}
	guarded := func(url string) bool {
		return r.gate.Layout.OverlapsOwnFiles(url) ||
			slices.ContainsFunc(tables, func(t *catalog.Object) bool { return location.Inside(url, t.Location) })
	}
	names := make([]string, len(found))
	for i, f := range found {
		names[i] = f.Name
	}
	switch {
	case slices.ContainsFunc(tables, func(t *catalog.Object) bool { return location.Inside(pattern, t.Location) }),
		slices.ContainsFunc(names, func(name string) bool { return guarded(area.Location + "/" + name) }):
		return nil, r.refuse("%s reaches into a table's folder; read the table by its name", personal.Of(pattern))
	case len(found) == 0:
		return nil, fault.New(fault.NotFound, "there is no file at %s", personal.Of(pattern))
	case len(found) > maxFiles:
		return nil, fault.New(fault.LimitExceeded, "%s names more than %d files", personal.Of(pattern), maxFiles)
	}
	names, found = nil, slices.DeleteFunc(found, func(f storage.Info) bool { return !wanted(area.Location+"/"+f.Name, f.Size) })
	for _, f := range found {
		names = append(names, f.Name)
	}
	cached, release, err := store.Local(ctx, names)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(r.gate.DB.Scratch(), "objects-")
	r.cleanups = append(r.cleanups, func() { _ = os.RemoveAll(dir); release() })
	_, folder, _ := strings.Cut(area.Location, "://")
	for i, f := range found {
		names[i] = filepath.Join(dir, folder, f.Name)
		if err == nil {
			err = errors.Join(os.MkdirAll(filepath.Dir(names[i]), 0o700),
				os.Link(cached[i], names[i]), os.Chtimes(names[i], f.Modified, f.Modified))
		}
	}
	if err != nil {
		return nil, fault.New(fault.Unavailable, "cannot copy the files: %s", personal.Of(err.Error()))
	}
	r.paths = append(r.paths, pattern)
	return names, nil
}

// finish deletes the local files that the request copied.
func (r *Request) finish() {
	for _, cleanup := range r.cleanups {
		cleanup()
	}
}
