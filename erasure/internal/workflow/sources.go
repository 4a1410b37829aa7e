package workflow

import (
	"context"
	"maps"
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/outside"
	"github.com/govd/govd/internal/privacy/report"
	"github.com/govd/govd/internal/privacy/subjects"
)

// sources names the files that the person's tables, and those upstream, were loaded from.
func (a reportBuilder) sources(all []catalog.Source) {
	sources := outside.Feeding(a.graph, slices.Collect(maps.Keys(a.request.Record.Tables)), all)
	for _, path := range a.request.Record.Sources.List() {
		sources = append(sources, catalog.Source{Path: path})
	}
	paths := subjects.Strings{}
	for _, source := range sources {
		if _, _, uploaded := source.Upload(); !uploaded {
			paths.Add(source.Path)
		}
	}
	a.OutOfReach, a.Kept = paths.List(), append(a.Kept, outside.Uploads(a.graph, sources)...)
}

// outsideFindings caches what was found outside the registered tables, for all the reports of one pass.
type outsideFindings struct {
	// sources are by path. It is nil until the external locations have been listed.
	sources      map[string]outside.Holders
	unregistered []report.Finding
}

// holders names the source files that still mention the person, and the Delta tables that are not registered.
func (a reportBuilder) holders(ctx context.Context, known *outsideFindings) (err error) {
	if a.expires() {
		return nil // a retention is about no one
	}
	if known.sources == nil {
		if known.unregistered, err = outside.Unregistered(ctx, a.Gate.DB, a.Gate.Layout, a.folders); err != nil {
			return err
		}
		known.sources = map[string]outside.Holders{}
	}
	a.Kept = append(a.Kept, known.unregistered...)
	for _, path := range a.OutOfReach {
		found, searched := known.sources[path]
		if !searched {
			if found, err = outside.Search(ctx, a.Gate.DB, a.Gate.Layout, a.folders, path, a.needles.Data); err != nil {
				return err
			}
			known.sources[path] = found
		}
		for _, file := range found.Files[a.person] {
			a.keep(file, "this source file still holds the person",
				"remove them from it, or delete it; loading it again does not bring them back")
		}
		if found.Incomplete {
			a.keep(path, "some source files there are behind a link, unreadable, not UTF-8, perhaps of fixed width, too many, "+
				"or in no external location, and were not searched",
				"look for the person in them")
		}
	}
	return nil
}
