package pass

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/ingest"
	"github.com/govd/govd/internal/mention"
	"github.com/govd/govd/internal/requests/report"
	"github.com/govd/govd/internal/subjects"
)

// anyone is the person for a file that cannot be searched as text.
const anyone = -1

// sources names the files that the person's tables, and those upstream, were loaded from.
func (a account) sources(all []catalog.Source) {
	upstream := slices.Collect(maps.Keys(a.trail.Trail.Tables))
	for i := 0; i < len(upstream); i++ {
		if t := a.graph.Table(upstream[i]); t != nil {
			for _, e := range t.Lineage {
				if e.Source.Object != "" && !slices.Contains(upstream, e.Source.Object) {
					upstream = append(upstream, e.Source.Object)
				}
			}
		}
	}
	paths := subjects.Strings{}.Add(a.trail.Trail.Sources.List()...)
	for _, source := range all {
		if slices.Contains(upstream, source.Table) {
			paths.Add(source.Path)
		}
	}
	a.OutOfReach = paths.List()
}

// holders names the source files that still mention the person. known keeps, by
// path and person, what has been found for the other cases.
func (a account) holders(ctx context.Context, known map[string]map[int][]string) error {
	for _, path := range a.OutOfReach {
		if known[path] == nil && !a.expires() {
			known[path] = mentionsUnder(ctx, path, a.needles.Data.Finder())
		}
		for _, file := range known[path][a.person] {
			a.keepOnce(file, "this source file still holds the person", "remove them from it, or delete it; loading it again does not bring them back")
		}
		if n := len(known[path][anyone]); n > 0 {
			a.keepOnce(path, "some source files there are Parquet, in a bucket, behind a link or unreadable, and were not searched", "look for the person in them")
		}
	}
	return ctx.Err()
}

func (a account) keepOnce(place, cause, remedy string) {
	if !slices.Contains(a.Kept, report.Finding{Place: place, Cause: cause, Remedy: remedy}) {
		a.keep(place, cause, remedy)
	}
}

// mentionsUnder searches the regular files that a path or a pattern names.
func mentionsUnder(ctx context.Context, pattern string, finder *mention.Finder) map[int][]string {
	found := map[int][]string{}
	if !filepath.IsAbs(pattern) {
		return map[int][]string{anyone: {pattern}}
	}
	roots, _ := filepath.Glob(pattern)
	for _, root := range append(slices.DeleteFunc(roots, func(root string) bool { return root == pattern }), pattern) {
		// A link may lead out of the external location.
		if resolved, err := filepath.EvalSymlinks(root); errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil || resolved != root {
			found[anyone] = append(found[anyone], root)
			continue
		}
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.Type()&fs.ModeSymlink != 0 {
				found[anyone] = append(found[anyone], path)
			} else if entry.Type().IsRegular() {
				for person := range mentionsIn(path, finder) {
					found[person] = append(found[person], path)
				}
			}
			return ctx.Err()
		})
	}
	return found
}

func mentionsIn(path string, finder *mention.Finder) map[int]bool {
	in, err := ingest.Text(path)
	if err != nil {
		return map[int]bool{anyone: true}
	}
	defer in.Close()
	people, lines := map[int]bool{}, bufio.NewReaderSize(in, 1<<20)
	if magic, _ := lines.Peek(4); string(magic) == "PAR1" {
		return map[int]bool{anyone: true}
	}
	// Pieces overlap, so that a value is whole in one of them.
	const overlap = 1024
	for {
		piece, err := lines.Peek(lines.Size())
		if finder.Each(piece, func(person int) { people[person] = true }); err != nil {
			if !errors.Is(err, io.EOF) {
				people[anyone] = true
			}
			return people
		}
		_, _ = lines.Discard(len(piece) - overlap)
	}
}
