// Package verify checks an erasure by reading every file of every table, and the catalog's own text, for mentions
// of the people's identifiers. One such reading is called a sweep. It is independent of the search that found the
// rows: it uses none of its tags, keys or pruning, and trusts no log and no statistic.
package verify

import (
	"context"
	"errors"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/textsearch"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/tables"
)

// File is what a sweep found in one file.
type File struct {
	storage.Info
	textsearch.Result
	// Err says why it could not be read in full.
	Err error

	cuts []cutBound
}

// Mentions reports whether the file mentions a person.
func (f File) Mentions(person int) bool {
	for place := range f.Result.Mentions {
		if place.Owner == person {
			return true
		}
	}
	return false
}

// Sweeper searches tables' files and caches the results. It reads a file again only if the file, the needles or the
// watched values have changed.
type Sweeper struct {
	size   int
	values Values
	known  map[fileID]File
}

type fileID struct {
	table string
	storage.Info
}

// Forget drops what was found in a table, whose files were replaced in place.
func (s *Sweeper) Forget(table string) {
	for id := range s.known {
		if id.table == table {
			delete(s.known, id)
		}
	}
}

// Folder reads every file in a table's folder, as the store lists it now.
func (s *Sweeper) Folder(ctx context.Context, f *subjects.Folder, n *Needles) ([]File, error) {
	if s.known == nil || s.size != n.size {
		s.known, s.size = map[fileID]File{}, n.size
	}
	if f.Snapshot == nil {
		return nil, nil
	}
	store := f.Snapshot.Table.Store()
	infos, err := storage.Everything(ctx, store)
	if err != nil {
		return nil, f.Note(err)
	}
	searched := f.FilesByName()
	var mu sync.Mutex
	files := make([]File, len(infos))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, info := range infos {
		group.Go(func() error {
			mu.Lock()
			file, known := s.known[fileID{f.ID, info}]
			mu.Unlock()
			if !known {
				file.Info = info
				if _, name, _ := storage.ParseOldVersion(info.Name); subjects.IsLog(name) || info.Name == tables.BlankedFile {
					if file.Result, file.Err = n.Log.InFile(ctx, store, info, textsearch.Options{Log: true}); file.Err == nil {
						file.Err = file.searchBounds(ctx, store, n)
					}
				} else {
					options := s.watching(f, searched[info.Name])
					options.Also = n.Shared
					file.Result, file.Err = n.Data.InFile(ctx, store, info, options)
				}
			}
			switch {
			case errors.Is(file.Err, storage.ErrNotFound):
				file.Err = nil
			case fault.Is(file.Err, fault.Corrupt), fault.Is(file.Err, fault.Unsupported):
			case file.Err != nil:
				return file.Err
			}
			mu.Lock()
			defer mu.Unlock()
			files[i], s.known[fileID{f.ID, info}] = file, file
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	countCuts(f.Snapshot.Table, files)
	return files, nil
}
