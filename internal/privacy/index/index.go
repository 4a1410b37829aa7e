// Package index knows which data files may hold an identifier, so that a search for a person need not read the others.
// It may say "maybe" wrongly, but never "no".
//
// Each Parquet file has one entry: a filter of the terms that a search could match in it, and of the values of the
// columns that its table's tags and keys make a search look up. An entry holds no value, and says nothing without the
// index's key. Its name binds it to one state of the file, and to the rules by which it was read. So a file that has
// changed simply has no entry, and is read. The index can be deleted at any time.
package index

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/govd/govd/internal/engine/spark"
	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/keys"
	"github.com/govd/govd/internal/privacy/subjects/filescan"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/internal/privacy/textsearch"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/lakehouse"
	"github.com/govd/govd/pii/identifier"
)

// format is the version of an entry's layout.
const format = 1

// rules names all that decides an entry's content. The libraries that fold text and read phones are part of that.
var rules = sync.OnceValue(func() string {
	text := fmt.Sprint(format, textsearch.TermsVersion, identifier.KeyVersion, unicode.Version)
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			if module.Path == "golang.org/x/text" || module.Path == "golang.org/x/net" || strings.HasSuffix(module.Path, "/phonenumbers") {
				text += " " + module.Version
			}
		}
	}
	return text
})

// Index is the index of one warehouse. Any number of processes may use it at once.
type Index struct {
	store    storage.Store
	key      *keys.Key
	smallest int64
	spark    *spark.Engine
}

// Open opens the index in a store of its own. Files of fewer than smallest bytes get no entry: by default 16 KiB, below
// which an entry would cost as much to read as the file. cluster may be nil.
func Open(ctx context.Context, store storage.Store, ring *keys.Ring, smallest int64, cluster *spark.Engine) (*Index, error) {
	key, err := ring.Ensure(ctx, "privacy.index")
	return &Index{store: store, key: key, smallest: cmp.Or(smallest, 16<<10), spark: cluster}, err
}

// Listing is the index as one search finds it. It is safe for concurrent use.
type Listing struct {
	*Index
	// names lists the store when it is first needed. One listing spares a request for each file.
	names func() (map[string]bool, error)
	// added has the entries that were built since.
	added sync.Map
}

// List begins a search's use of the index. A nil Index gives a nil Listing, under which every file is read.
func (x *Index) List(ctx context.Context) *Listing {
	if x == nil {
		return nil
	}
	return &Listing{Index: x, names: sync.OnceValues(func() (map[string]bool, error) {
		files, err := storage.Everything(ctx, x.store)
		names := make(map[string]bool, len(files))
		for _, f := range files {
			names[f.Name] = true
		}
		return names, err
	})}
}

// ownName matches the name of an entry, or of a temporary file that was to become one. Its group is the table's id.
var ownName = regexp.MustCompile(`^([0-9a-f-]{36})/(?:[0-9a-f]{32}|\.\w+\.tmp)$`)

// tableOf returns the id of the table that an entry, or an old version of one, belongs to. It is empty for any other
// file: the folder may have been someone's before there was an index.
func tableOf(name string) string {
	_, current, _ := storage.ParseOldVersion(name)
	if match := ownName.FindStringSubmatch(current); match != nil {
		return match[1]
	}
	return ""
}

// Tables returns the ids of the tables that have entries.
func (l *Listing) Tables() (map[string]bool, error) {
	names, err := l.names()
	ids := map[string]bool{}
	for name := range names {
		ids[tableOf(name)] = true
	}
	delete(ids, "")
	return ids, err
}

// Lacks reports whether any of the entries with the given names is missing.
func (l *Listing) Lacks(entries []string) (bool, error) {
	names, err := l.names()
	return slices.ContainsFunc(entries, func(name string) bool { return !names[name] }), err
}

// Prune deletes every entry but those with the given names, and those of the spared tables, which are given by id. An
// entry must go when its file does, since with the key it would still confirm a guess at what the file held.
func (l *Listing) Prune(ctx context.Context, keep, spared map[string]bool) error {
	names, err := l.names()
	stale := slices.DeleteFunc(slices.Collect(maps.Keys(names)), func(name string) bool {
		if keep[name] {
			return true
		}
		table := tableOf(name)
		return table == "" || spared[table]
	})
	if len(stale) == 0 || err != nil {
		return err
	}
	return l.delete(ctx, stale...)
}

func (x *Index) delete(ctx context.Context, names ...string) error {
	err := x.store.Delete(ctx, names...)
	if versioned, ok := x.store.(storage.Versioned); ok && err == nil {
		return versioned.Expunge(ctx, func(name string) bool { return tableOf(name) != "" })
	}
	return err
}

// column is a place in a table whose values are looked up, in some form.
type column struct {
	Key, Path string
	Form      filescan.Form
}

// Table is the part of a Listing that is about one table. A nil Table has no entry for any file.
type Table struct {
	listing *Listing
	id      string
	store   storage.Store
	schema  values.Schema
	columns []column
	// personal has the keys of the columns that are tagged or looked up.
	personal map[string]bool
	// reading is a digest of all that decides how the table's files are read.
	reading []byte
}

// Table gives the entries of a table, whose files are in store.
func (l *Listing) Table(t *graph.Table, store storage.Store, schema values.Schema) *Table {
	if l == nil {
		return nil
	}
	table := &Table{listing: l, id: t.ID, store: store, schema: schema, personal: map[string]bool{}}
	columns := map[string]column{}
	for _, a := range t.Anchors {
		c := column{a.Places[0].Column, a.Places[0].Path, filescan.Form{Identity: a.Identity, Folded: a.Folded}}
		columns[fmt.Sprintf("%#v", c)] = c
		for _, place := range a.Places {
			table.personal[place.Column] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(columns)) {
		table.columns = append(table.columns, columns[name])
	}
	for _, place := range t.Personal {
		table.personal[place.Column] = true
	}
	mac := l.key.MAC("reading")
	if json.NewEncoder(mac).Encode([]any{rules(), t.ID, schema, storedNames(schema), table.columns}) != nil {
		return nil
	}
	table.reading = mac.Sum(nil)
	return table
}

// storedNames lists the name and id by which files know each field. A schema's JSON does not say that: the same fields
// have other names once column mapping is turned on or off.
func storedNames(schema values.Schema) (names []any) {
	lakehouse.Type{Fields: schema.Fields}.Walk(func(t lakehouse.Type) {
		for _, f := range t.Fields {
			names = append(names, f.Physical, f.ID)
		}
	})
	return names
}

// EntryName is the name that a file's entry has or would have. It is empty for a file that gets no entry.
func (t *Table) EntryName(file storage.Info) string {
	if t == nil || file.Size < t.listing.smallest || file.Stamp == "" || file.Irregular {
		return ""
	}
	mac := t.listing.key.MAC("entry")
	fmt.Fprintf(mac, "%x %q %d %d %q", t.reading, file.Name, file.Size, file.Modified.UnixNano(), file.Stamp)
	return t.id + "/" + hex.EncodeToString(mac.Sum(nil)[:16])
}

// Has reports whether a file has an entry.
func (t *Table) Has(file storage.Info) bool { return t.hasEntry(t.EntryName(file)) }

// lacks reports whether a file should get an entry, and has none.
func (t *Table) lacks(file storage.Info) bool {
	name := t.EntryName(file)
	return name != "" && !t.hasEntry(name)
}

func (t *Table) hasEntry(name string) bool {
	if name == "" {
		return false
	}
	names, _ := t.listing.names() // An index that cannot be listed has no entries.
	_, added := t.listing.added.Load(name)
	return added || names[name]
}

// probe opens a file's entry, and reports whether clears says that the file need not be read. An entry that cannot be
// read clears nothing, and a damaged one is deleted so that it is built again.
func (t *Table) probe(ctx context.Context, file storage.Info, clears func(*entry) (bool, error)) bool {
	cleared, name := false, t.EntryName(file)
	if !t.hasEntry(name) {
		return false
	}
	e, err := t.listing.open(ctx, name)
	if err == nil {
		cleared, err = clears(e)
		_ = e.Close()
	}
	if errors.Is(err, errDamaged) {
		_ = t.listing.delete(ctx, name)
	}
	return cleared && err == nil
}
