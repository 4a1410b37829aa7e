// Package verify checks an erasure by searching every file of every table, and the catalog's own text, for mentions
// of the people's identifiers. One such search is called a sweep. It is independent of the search that found the
// rows: it uses none of its tags, keys or pruning, and trusts no log and no statistic. The only files that it does
// not read are those which, by the index, had none of the identifiers when they were read, and have not changed since.
package verify

import (
	"context"
	"errors"
	"maps"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/privacy/index"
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
	// Cleared is set if the file was not read, because an earlier reading has shown that it has no mention.
	Cleared bool

	cuts []cutBound
	// byIndex is set if the result comes from the index, and so lacks Used.
	byIndex bool
}

// Sweeper searches tables' files and caches the results. It reads a file again only if the file, the needles or the
// watched values have changed.
type Sweeper struct {
	// ReadAll keeps the sweeps from using the index.
	ReadAll bool

	query   *index.Query
	needles *Needles
	values  Values
	known   map[fileID]File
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

// Folder searches every file in a table's folder, as the store lists it now. If lasting is set, the files are not
// about to be replaced, so those that must be read are indexed too.
func (s *Sweeper) Folder(ctx context.Context, f *subjects.Folder, n *Needles, lasting bool) ([]File, error) {
	if s.known == nil || s.needles != n {
		s.known, s.needles = map[fileID]File{}, n
		s.query = index.NewQuery(maps.Keys(s.values), n.Data, n.Shared)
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
			if !known || file.byIndex && s.ReadAll {
				file = File{Info: info}
				if _, name, _ := storage.ParseOldVersion(info.Name); subjects.IsLog(name) || info.Name == tables.BlankedFile {
					if file.Result, file.Err = n.Log.InFile(ctx, store, info, textsearch.Options{Log: true}); file.Err == nil {
						file.Err = file.searchBounds(ctx, store, n)
					}
				} else if !s.clear(ctx, f, &file, lasting) {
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

// UsesIndex reports whether the last sweep could leave files unread.
func (s *Sweeper) UsesIndex() bool { return !s.ReadAll && s.query != nil }

// clear fills in a data file's result, if the index shows that it has nothing.
func (s *Sweeper) clear(ctx context.Context, f *subjects.Folder, file *File, lasting bool) bool {
	if !s.UsesIndex() {
		return false
	}
	indexed := f.Index.Has(file.Info)
	if !indexed && lasting {
		_ = f.Index.Build(ctx, file.Info) // If that fails, the file is read, and any fault of its own shows then.
	}
	filled, cleared := f.Index.Clears(ctx, file.Info, s.query)
	if cleared {
		file.Result = textsearch.Result{Mentions: map[textsearch.Place]int64{}, Filled: filled}
		file.byIndex, file.Cleared = true, indexed
	}
	return cleared
}
