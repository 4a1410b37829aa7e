package subjects

import (
	"context"
	"slices"

	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/privacy/index"
	"github.com/govd/govd/internal/privacy/subjects/filescan"
	"github.com/govd/govd/internal/privacy/textsearch"
)

// UseIndex sets the folder's Index. listing may be nil.
func (f *Folder) UseIndex(listing *index.Listing) {
	if f.Snapshot != nil && f.Snapshot.Table != nil {
		f.Index = listing.Table(f.Table, f.Snapshot.Table.Store(), values.SchemaOf(f.Snapshot.Snapshot))
	}
}

// IndexEntries names the entries that the index may keep of some folders: those of the files that are there.
func IndexEntries(folders ...*Folder) map[string]bool {
	names := map[string]bool{}
	for _, f := range folders {
		for _, file := range f.Files {
			names[f.Index.EntryName(file.Info)] = true
		}
	}
	return names
}

// answer scans a file, unless the index shows that it has none of the values.
func (s *Search) answer(ctx context.Context, f *Folder, r filescan.Request) (filescan.Result, error) {
	if !s.ReadAll {
		if result, cleared := f.Index.Scan(ctx, r); cleared {
			return result, nil
		}
	}
	return s.Scanner.Scan(ctx, f.Snapshot.Table.Store(), r)
}

// Mentionable returns a test that is false of a file which surely mentions none of some identifiers. The test is for
// one goroutine.
func (s *Search) Mentionable(ctx context.Context, identifiers *textsearch.Set) func(*File) bool {
	query := index.NewQuery(slices.Values([]string{}), identifiers)
	finder := identifiers.Finder()
	finder.Lenient = true
	return func(f *File) bool {
		// Partition values are in the log, and not in the file.
		for _, value := range f.Partition() {
			if finder.Any([]byte(value)) {
				return true
			}
		}
		if s.ReadAll {
			return true
		}
		_, cleared := f.folder.Index.Clears(ctx, f.Info, query)
		return !cleared
	}
}
