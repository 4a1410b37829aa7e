// Package outside finds the places outside the registered tables that may hold a person: the files that tables were
// loaded from, and Delta tables that nobody has registered.
package outside

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog/location"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/storage"
)

const (
	// maxListed bounds the entries that are listed of one external location, or under one source.
	maxListed = 500_000
	// folderCost is how many entries a folder counts as: in a bucket, it takes a request.
	folderCost = 100
)

// explorer lists an external location, within a budget, and without following a link.
type explorer struct {
	store  storage.Browser
	budget int
	// searched are the folders that a request reads as tables.
	searched []string
	layout   location.Layout
}

func explore(layout location.Layout, area string, searched []*subjects.Folder) (*explorer, error) {
	if err := layout.CheckNoLinks(area); err != nil {
		return nil, err
	}
	store, err := layout.Stores.At(area)
	if err != nil {
		return nil, err
	}
	browser, ok := store.(storage.Browser)
	if !ok {
		return nil, fault.New(fault.Unsupported, "its folders cannot be listed")
	}
	e := &explorer{store: browser, budget: maxListed, layout: layout}
	for _, f := range searched {
		e.searched = append(e.searched, layout.Of(f.Object))
	}
	return e, nil
}

// list returns a folder's entries. It returns none for the folder of a searched table, or for govd's own folders.
func (e *explorer) list(ctx context.Context, folder string) ([]storage.Entry, error) {
	if e.passesOver(folder) {
		return nil, nil
	}
	if e.budget -= folderCost; e.budget < 0 {
		return nil, storage.ErrTooMany
	}
	entries, err := e.store.Browse(ctx, folder, e.budget)
	if e.budget -= len(entries); errors.Is(err, storage.ErrTooMany) {
		e.budget = 0
	}
	return entries, err
}

func (e *explorer) passesOver(name string) bool {
	inside := func(folder string) bool { return location.Inside(e.path(name), folder) }
	return inside(e.layout.StateDir) || inside(e.layout.Own("")) || slices.ContainsFunc(e.layout.Private, inside) ||
		slices.ContainsFunc(e.searched, inside)
}

// path is the absolute path or the URL of a name in the location.
func (e *explorer) path(name string) string {
	if name == "" {
		return e.store.Location()
	}
	return strings.TrimSuffix(e.store.Location(), "/") + "/" + name
}
