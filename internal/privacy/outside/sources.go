package outside

import (
	"context"
	"path"
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/catalog/location"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/report"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/internal/privacy/textsearch"
	"github.com/govd/govd/internal/storage"
)

// Feeding picks the sources of some tables, given by id, and of the tables that those were made from.
func Feeding(g *graph.Graph, tables []string, all []catalog.Source) []catalog.Source {
	upstream := slices.Clone(tables)
	for i := 0; i < len(upstream); i++ {
		if t := g.Table(upstream[i]); t != nil {
			for _, e := range t.Lineage {
				if e.Source.Object != "" && !slices.Contains(upstream, e.Source.Object) {
					upstream = append(upstream, e.Source.Object)
				}
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(s catalog.Source) bool { return !slices.Contains(upstream, s.Table) })
}

// Uploads returns a finding for each source that was uploaded. The caller must withhold any text in them that names
// the person.
func Uploads(g *graph.Graph, sources []catalog.Source) (findings []report.Finding) {
	for _, source := range sources {
		file, when, ok := source.Upload()
		if !ok {
			continue
		}
		into := ""
		if t := g.Table(source.Table); t != nil {
			into = " into " + t.FullName()
		}
		findings = append(findings, report.Finding{Place: file, Code: report.Uploaded,
			Cause: "this file was uploaded" + into + " at " + when +
				"; govd has no copy to search, and the original may hold the person",
			Remedy: "have whoever uploaded it look for the person in it"})
	}
	return findings
}

// Holders is what the files under one source's path hold.
type Holders struct {
	// Files lists the paths of the files that mention someone, by that person's index in the search.
	Files map[int][]string
	// Incomplete is set if some could not be listed or read.
	Incomplete bool
}

// Search reads the files that a source's path or pattern names, as far as they are still in an external location.
func Search(ctx context.Context, q metastore.Querier, layout location.Layout, searched []*subjects.Folder, pattern string,
	identifiers *textsearch.Set) (Holders, error) {
	area, pattern, err := location.Enclosing(ctx, q, pattern)
	if err != nil || area == nil {
		return Holders{Incomplete: true}, err
	}
	e, err := explore(layout, area.Location, searched)
	if err != nil {
		return Holders{Incomplete: true}, ctx.Err()
	}
	s := &sourceSearch{Explorer: e, identifiers: identifiers, Holders: Holders{Files: map[int][]string{}}}
	// A copy in the cache of objects would be one more place that holds the person.
	ctx = storage.WithoutCaching(ctx)
	parts := storage.ParsePattern(pattern[len(area.Location):])
	if _, err := e.Store.Stat(ctx, path.Join(parts...)); err == nil {
		s.file(ctx, path.Join(parts...))
		return s.Holders, ctx.Err()
	}
	folder, rest := parts.Split()
	s.folder(ctx, folder, rest)
	return s.Holders, ctx.Err()
}

type sourceSearch struct {
	*location.Explorer
	Holders
	identifiers *textsearch.Set
}

// folder searches the entries that match the rest of a pattern, and all that is under them. Unlike a load, it also
// reads hidden files, since they may hold the person too.
func (s *sourceSearch) folder(ctx context.Context, folder string, pattern storage.Pattern) {
	entries, err := s.List(ctx, folder)
	s.Incomplete = s.Incomplete || err != nil
	step, steps := pattern.Next()
	for _, entry := range entries {
		switch matched, _ := path.Match(step, path.Base(entry.Name)); {
		case !matched && step != path.Base(entry.Name), ctx.Err() != nil:
		case entry.Irregular:
			s.Incomplete = true
		case entry.Folder:
			s.folder(ctx, entry.Name, steps)
		case len(steps) == 0:
			s.file(ctx, entry.Name)
		}
	}
}

func (s *sourceSearch) file(ctx context.Context, name string) {
	if s.Closed(name) {
		return
	}
	result, err := s.identifiers.InFile(ctx, s.Store, storage.Info{Name: name}, textsearch.Options{Numbers: true, Source: true})
	s.Incomplete = s.Incomplete || err != nil
	for place := range result.Mentions {
		if files := s.Files[place.Owner]; len(files) == 0 || files[len(files)-1] != s.Path(name) {
			s.Files[place.Owner] = append(files, s.Path(name))
		}
	}
}
