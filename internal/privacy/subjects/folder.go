package subjects

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/privacy/index"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// Folder is a table's folder as a search found it.
type Folder struct {
	*graph.Table
	// Snapshot is the table's latest version. Snapshot.Snapshot is nil if the folder has no Delta log.
	Snapshot *tables.Snapshot
	// Files are all the files in the folder, except the Delta log and govd's own records.
	Files []*File
	// Missing are the files that the log names and the folder lacks.
	Missing []*lakehouse.NamedFile
	// Problems say why some of the table could not be searched.
	Problems []error
	// Index has the entries of the Files. It is nil unless UseIndex has set it.
	Index *index.Table

	log *folderLog
}

// folderLog is what a table's log and govd's own records said of its files. They lie in the folder themselves, so
// this holds for as long as the folder's listing stays the same.
type folderLog struct {
	listing   []storage.Info
	inventory []*lakehouse.NamedFile
	blanked   map[string][]int64
}

// File is a file in a table's folder.
type File struct {
	storage.Info
	// Named is the log's entry for the file. It is nil if no retained commit names the file, or a file for which it
	// is a stand-in.
	Named *lakehouse.NamedFile
	// Live is the file's index among the latest snapshot's files, or -1 if it is not one of them.
	Live int
	// Hits are the rows that lead to anyone, in order.
	Hits []*Hit
	// Stale is for the caller to set on a live file that must be written afresh.
	Stale bool

	folder  *Folder
	blanked []int64
	skipped bool // it could not be read
	whole   bool // every leaf of its hits is loaded
	*content
}

// IsLog reports whether a name in a table's folder belongs to its log, or to what erasures have kept of that.
func IsLog(name string) bool { return lakehouse.IsLogFile(name) }

// List reads a table's folder and log. A lasting failure to read them is added to Problems; a temporary one is
// returned.
func List(ctx context.Context, ts *tables.Tables, p gate.RawPermit, t *graph.Table) (*Folder, error) {
	return relist(ctx, ts, p, t, nil)
}

// relist is List, but does not read the log again if nothing has changed since an earlier listing, which may be nil.
func relist(ctx context.Context, ts *tables.Tables, p gate.RawPermit, t *graph.Table, earlier *folderLog) (*Folder, error) {
	f := &Folder{Table: t, log: earlier}
	var err error
	if f.Snapshot, err = ts.Open(p.Access(t.Object)); err == nil {
		err = f.list(ctx)
	}
	return f, f.Note(err)
}

// WriteOptions keep the statistics of the table's personal columns out of a commit.
func (f *Folder) WriteOptions() tables.Options {
	return tables.Options{Personal: func(key string) bool {
		return slices.ContainsFunc(f.Personal, func(p catalog.Place) bool { return p.Column == key })
	}}
}

// Lasting reports whether err is a failure to read that retrying cannot help, as with a corrupt file.
func Lasting(err error) bool {
	lasting := []fault.Code{fault.Corrupt, fault.Unsupported, fault.Invalid, fault.Data, fault.PermissionDenied}
	return err != nil && slices.Contains(lasting, fault.From(err).Code)
}

// Note adds a Lasting err to Problems, and then returns nil. It returns any other error.
func (f *Folder) Note(err error) error {
	if !Lasting(err) {
		return err
	}
	f.Problems = append(f.Problems, err)
	return nil
}

// list reads the log before and after the folder, so that a file which was
// committed meanwhile is not taken for an orphan.
func (f *Folder) list(ctx context.Context) error {
	table := f.Snapshot.Table
	latest, err := table.Latest(ctx)
	if errors.Is(err, lakehouse.ErrNoTable) {
		if f.State == "live" {
			f.Problems = append(f.Problems, fault.New(fault.Corrupt, "its folder has no Delta log"))
		}
	} else if err != nil {
		return err
	}
	infos, err := storage.Everything(ctx, table.Store())
	if err != nil {
		return err
	}
	if f.log == nil || latest == nil || !slices.Equal(infos, f.log.listing) {
		if f.log, err = readLog(ctx, table, infos, latest != nil); err != nil {
			return err
		}
	}
	inventory, blanked, live := f.log.inventory, f.log.blanked, map[string]int{}
	if latest != nil {
		for i, add := range latest.Files() {
			name, err := table.FileName(add.Path)
			if live[name] = i; err != nil {
				f.Problems = append(f.Problems, err)
			}
		}
	}
	named := map[string]*lakehouse.NamedFile{}
	for _, n := range inventory {
		named[n.Name] = n
	}
	f.Snapshot.Snapshot = latest
	for _, info := range infos {
		n := named[info.Name]
		delete(named, info.Name)
		position, isLive := live[info.Name]
		if !isLive {
			position = -1
		}
		// What a later commit added is for the next search.
		tooNew := n != nil && n.Mentioned.From > latest.Version() && !isLive
		if !IsLog(info.Name) && info.Name != tables.BlankedFile && !tooNew {
			f.Files = append(f.Files, &File{Info: info, Named: n, Live: position, folder: f, blanked: blanked[info.Name]})
		}
	}
	for _, n := range inventory {
		if _, isLive := live[n.Name]; named[n.Name] == n && n.Mentioned.From <= latest.Version() {
			if f.Missing = append(f.Missing, n); isLive && n.Name != "" {
				f.Problems = append(f.Problems, fault.New(fault.Corrupt, "its log names the file %s, which is missing",
					personal.Of(n.Name)))
			}
		}
	}
	return nil
}

func readLog(ctx context.Context, table *lakehouse.Table, listing []storage.Info, hasLog bool) (r *folderLog, err error) {
	r = &folderLog{}
	if hasLog {
		if r.inventory, err = table.Inventory(ctx); err != nil {
			return nil, err
		}
		r.listing = listing
	}
	if r.blanked, err = tables.Blanked(ctx, table); err != nil {
		return nil, err
	}
	return r, nil
}

// Newer reports whether a commit after the snapshot names the file.
func (f *File) Newer() bool {
	return f.Named != nil && f.Named.Mentioned.Through > f.folder.Snapshot.Version()
}

// Open opens the file as Parquet.
func (f *File) Open(ctx context.Context) (*values.File, error) {
	return values.Open(ctx, f.folder.Snapshot.Table.Store(), f.Name, f.folder.Snapshot.Snapshot)
}

// Partition gives the file's partition values by column key: from the log, or
// for a file that the log has none for, from its folders' names.
func (f *File) Partition() map[string]string {
	partition := map[string]string{}
	if f.Named != nil && len(f.Named.PartitionValues) > 0 {
		for name, value := range f.Named.PartitionValues {
			partition[strings.ToLower(name)] = value
		}
	} else {
		for part := range strings.SplitSeq(path.Dir(f.Name), "/") {
			if plain, err := url.PathUnescape(part); err == nil {
				part = plain
			}
			if name, value, ok := strings.Cut(part, "="); ok && value != "__HIVE_DEFAULT_PARTITION__" {
				partition[strings.ToLower(name)] = value
			}
		}
	}
	for key, value := range partition {
		if field, ok := f.folder.Field(key); ok {
			partition[key] = values.FromLog(field.Type, value)
		}
	}
	return partition
}

// Field finds a column of the latest version by its key.
func (f *Folder) Field(key string) (lakehouse.Field, bool) {
	if f.Snapshot.Snapshot != nil {
		schema := f.Snapshot.Schema()
		if i := slices.IndexFunc(schema, func(field lakehouse.Field) bool { return tables.Key(field) == key }); i >= 0 {
			return schema[i], true
		}
	}
	return lakehouse.Field{}, false
}

// liveness tells which of the file's rows are in the latest version.
func (f *File) liveness(ctx context.Context) (live func(row int64) bool, err error) {
	var deleted []int64
	if snapshot := f.folder.Snapshot; f.Live >= 0 {
		deleted, err = snapshot.Table.DeletedRows(ctx, snapshot.Files()[f.Live].DeletionVector)
	}
	return func(row int64) bool {
		_, gone := slices.BinarySearch(deleted, row)
		_, blanked := slices.BinarySearch(f.blanked, row)
		return f.Live >= 0 && !gone && !blanked
	}, err
}

// FilesByName indexes the folder's files.
func (f *Folder) FilesByName() map[string]*File {
	files := make(map[string]*File, len(f.Files))
	for _, file := range f.Files {
		files[file.Name] = file
	}
	return files
}

// Label is the table's full name, and says if it was dropped.
func (f *Folder) Label() string {
	if f.State == catalog.Live {
		return f.FullName()
	}
	return fmt.Sprintf("%s (%s)", f.FullName(), f.State)
}

// ColumnName is the full name of a place, or for a dropped column its key.
func (f *Folder) ColumnName(place catalog.Place) string {
	var schema []lakehouse.Field
	if f.Snapshot.Snapshot != nil {
		schema = f.Snapshot.Schema()
	}
	return f.Label() + "." + NameIn(schema, place)
}

// NameIn is ColumnName without the table's name.
func NameIn(schema []lakehouse.Field, place catalog.Place) string {
	name := place.Column
	if i := slices.IndexFunc(schema, func(f lakehouse.Field) bool { return tables.Key(f) == place.Column }); i >= 0 {
		name = schema[i].Name
	}
	return strings.TrimSuffix(name+"."+place.Path, ".")
}

// LiveRows counts the rows of the table's latest version, by its files' footers.
func (f *Folder) LiveRows(ctx context.Context) (n int64, err error) {
	for _, file := range f.Files {
		if file.Live < 0 {
			continue
		}
		opened, err := file.Open(values.ByRanges(ctx))
		if err != nil {
			return 0, err
		}
		n += opened.Rows()
		if err := opened.Close(); err != nil {
			return 0, err
		}
		if vector := f.Snapshot.Files()[file.Live].DeletionVector; vector != nil {
			n -= vector.Cardinality
		}
	}
	return n, nil
}

// FileOf returns a File for a data or change file that a commit names, for reading with Each.
func (f *Folder) FileOf(name string, partition map[string]string) *File {
	return &File{Info: storage.Info{Name: name}, Named: &lakehouse.NamedFile{PartitionValues: partition}, Live: -1,
		folder: f, content: &content{}}
}

// Hits yields every hit in the folder, with its file.
func (f *Folder) Hits() iter.Seq2[*File, *Hit] {
	return func(yield func(*File, *Hit) bool) {
		for _, file := range f.Files {
			for _, h := range file.Hits {
				if !yield(file, h) {
					return
				}
			}
		}
	}
}
