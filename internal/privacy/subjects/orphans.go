package subjects

import (
	"context"
	"errors"
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/privacy/subjects/graph"
)

// Orphans are rows that reference a parent row which no file holds any more, and that have nothing else to say
// whose they are. Any of them may be the person's.
type Orphans struct {
	// Place is the first column of their key.
	Place catalog.Place
	// Parent is the table that had the row.
	Parent *graph.Table
	Rows   int

	set *graph.KeySet
	// earlier are the orphans by other keys of the same role. A person is told of a role's orphans once.
	earlier []Orphans
}

// Concern reports whether the rows may be a person's. They are not if they
// point to a table of people in which the person has another row.
func (o Orphans) Concern(p *Person) bool {
	_, decided := p.Decided[o.Place.Object]
	return !decided && (o.set.Grain != graph.PersonGrain || len(p.Keys[o.set.ID]) == 0) &&
		!slices.ContainsFunc(o.earlier, func(other Orphans) bool { return other.Concern(p) })
}

// Orphans finds, in the folders of the last Run, the orphans that may belong to any of the people. It leaves out
// rows already found to be theirs, and rows for whose missing parent known returns true.
func (s *Search) Orphans(ctx context.Context, folders []*Folder, known func(RowKey) bool) (all []Orphans, err error) {
	c := s.newParentKeys(folders, known)
	for _, f := range folders {
		counted := map[*graph.Role][]Orphans{}
		for _, a := range f.Anchors {
			o := Orphans{Place: a.Places[0], set: a.Set, earlier: counted[a.Role]}
			if !c.isLink(f, a) || !slices.ContainsFunc(s.People, o.Concern) {
				continue
			}
			o.Parent = a.Set.Table
			if o.Rows, err = c.count(ctx, f, a); f.Note(err) != nil {
				return nil, err
			} else if o.Rows > 0 {
				all, counted[a.Role] = append(all, o), append(counted[a.Role], o)
			}
		}
	}
	return all, nil
}

// parentKeys knows which keys each table still has, in any file.
type parentKeys struct {
	*Search
	folders map[string]*Folder
	// keys holds the sorted hashes of each keySet's values.
	keys  map[*graph.KeySet][]uint64
	seed  maphash.Seed
	known func(RowKey) bool
}

func (s *Search) newParentKeys(folders []*Folder, known func(RowKey) bool) parentKeys {
	c := parentKeys{Search: s, folders: map[string]*Folder{}, keys: map[*graph.KeySet][]uint64{}, seed: maphash.MakeSeed(), known: known}
	for _, f := range folders {
		c.folders[f.ID] = f
	}
	return c
}

// isLink reports whether an anchor holds another table's keys unchanged, and erasure changes rows by it.
func (c parentKeys) isLink(f *Folder, a *graph.Anchor) bool {
	plain := !a.Folded && !slices.ContainsFunc(a.Steps, func(s catalog.Steps) bool { return s != "" })
	copied := a.Kind == graph.ByKey && a.Set.Table != f.Table && a.From != nil && len(a.Role.Personal) > 0
	return a.Owns() && plain && (copied || a.Kind == graph.ByChild && a.Action != catalog.EraseKeep) &&
		c.folders[a.Set.Table.ID] != nil && len(c.folders[a.Set.Table.ID].Problems) == 0
}

func (c parentKeys) has(ctx context.Context, set *graph.KeySet, key string) (bool, error) {
	hashes, read := c.keys[set]
	if !read {
		for _, file := range c.folders[set.Table.ID].Files {
			err := file.eachKey(ctx, set.Places, func(string) bool { return true }, func(_ int64, key string) {
				hashes = append(hashes, maphash.String(c.seed, key))
			})
			if err != nil {
				return false, err
			}
		}
		slices.Sort(hashes)
		hashes = slices.Compact(hashes)
		c.keys[set] = hashes
	}
	_, found := slices.BinarySearch(hashes, maphash.String(c.seed, key))
	return found, nil
}

// count gives the orphans by one anchor: those of the latest version, or if it has none, of older files.
func (c parentKeys) count(ctx context.Context, f *Folder, a *graph.Anchor) (int, error) {
	var latest, older int
	for _, file := range f.Files {
		rows, err := c.orphansIn(ctx, file, a)
		if err != nil {
			return 0, err
		}
		if len(rows) == 0 {
			continue
		}
		live, err := file.liveness(ctx)
		if err != nil {
			return 0, err
		}
		for row := range rows {
			if _, blanked := slices.BinarySearch(file.blanked, row); live(row) {
				latest++
			} else if !blanked {
				older++
			}
		}
	}
	if latest > 0 {
		return latest, nil
	}
	return older, nil
}

// orphansIn gives the keys of a file's orphans by one anchor, by row.
func (c parentKeys) orphansIn(ctx context.Context, file *File, a *graph.Anchor) (map[int64]string, error) {
	// This reads the parent's keys, after which has cannot fail.
	if _, err := c.has(ctx, a.Set, ""); err != nil {
		return nil, err
	}
	lost, rows := func(key string) bool { found, _ := c.has(ctx, a.Set, key); return !found }, map[int64]string{}
	err := file.eachKey(ctx, a.Places, lost, func(row int64, key string) {
		if file.hitAt(row) == nil && !c.known(RowKey{a.Set.Table.ID, graph.ColumnsOf(a.Set.Places), Key(key)}) {
			rows[row] = key
		}
	})
	if err == nil && len(rows) > 0 {
		err = c.dropLinked(ctx, file, a, rows)
	}
	return rows, err
}

// Child is a person who is known only by a key that rows of a table still point to.
type Child struct {
	*Person
	Table *graph.Table
	// Parent is the row that they point to.
	Parent RowKey
}

// ChildrenOfErased finds the rows that point to an erased person's row, of which no file is left.
// It needs no Run, and gives one person for each key.
func (s *Search) ChildrenOfErased(ctx context.Context, permit gate.RawPermit, g *graph.Graph,
	erased func(RowKey) bool) (found []Child, err error) {
	s.begin(g)
	folders, err := s.list(ctx, permit)
	if err != nil {
		return nil, err
	}
	c, seen := s.newParentKeys(folders, func(l RowKey) bool { return !erased(l) }), map[personKey]bool{}
	for _, f := range folders {
		for _, a := range f.Anchors {
			if a.Kind != graph.ByChild || !c.isLink(f, a) {
				continue
			}
			keys, err := c.lostKeys(ctx, f, a)
			if f.Note(err) != nil {
				return nil, err
			}
			for _, key := range keys.List() {
				if at := (personKey{set: a.Set.ID, key: Key(key)}); !seen[at] {
					p := NewPerson()
					p.claim(at.set, at.key, Claim{Fate: Deleted})
					parent := RowKey{a.Set.Table.ID, graph.ColumnsOf(a.Set.Places), at.key}
					seen[at], found = true, append(found, Child{p, f.Table, parent})
				}
			}
		}
	}
	return found, nil
}

// References reports whether a row in the folder's Files points to a wanted row of another table. Unlike
// ChildrenOfErased, it reads no other table.
func (f *Folder) References(ctx context.Context, wanted func(RowKey) bool) (found bool, err error) {
	for _, a := range f.Anchors {
		if a.Kind != graph.ByChild || a.Action == catalog.EraseKeep {
			continue
		}
		columns := graph.ColumnsOf(a.Set.Places)
		test := func(key string) bool { return wanted(RowKey{a.Set.Table.ID, columns, Key(key)}) }
		for _, file := range f.Files {
			if err := f.Note(file.eachKey(ctx, a.Places, test, func(int64, string) { found = true })); found || err != nil {
				return found, err
			}
		}
	}
	return false, nil
}

func (c parentKeys) lostKeys(ctx context.Context, f *Folder, a *graph.Anchor) (keys Strings, err error) {
	for _, file := range f.Files {
		rows, err := c.orphansIn(ctx, file, a)
		if err != nil {
			return nil, err
		}
		keys = keys.Add(slices.Collect(maps.Values(rows))...)
	}
	return keys, nil
}

// dropLinked removes from rows each row that another identity or key still ties to someone.
func (c parentKeys) dropLinked(ctx context.Context, file *File, lost *graph.Anchor, rows map[int64]string) (err error) {
	for _, a := range lost.Role.Anchors {
		var failed error
		linked := func(value string) bool { return c.identifies(a.Identity, value) }
		if a.Kind != graph.BySubject {
			if a == lost || !c.isLink(file.folder, a) {
				continue
			}
			linked = func(key string) (found bool) {
				found, failed = c.has(ctx, a.Set, key)
				return found
			}
		}
		err = file.eachKey(ctx, a.Places, func(string) bool { return true }, func(row int64, key string) {
			if _, orphan := rows[row]; orphan && failed == nil && linked(key) {
				delete(rows, row)
			}
		})
		if err != nil || failed != nil {
			return errors.Join(err, failed)
		}
	}
	return nil
}

// eachKey visits each row whose key at places passes test. It skips a file that the log does not name.
func (f *File) eachKey(ctx context.Context, places []catalog.Place, test func(string) bool, visit func(row int64, key string)) error {
	if f.Named == nil || f.skipped {
		return nil
	}
	if len(places) == 1 {
		return f.Each(ctx, places, test, func(row int64, _ catalog.Place, key string) { visit(row, key) })
	}
	parts := map[int64][]string{}
	err := f.Each(ctx, places, func(string) bool { return true }, func(row int64, _ catalog.Place, part string) {
		parts[row] = append(parts[row], part)
	})
	for _, row := range slices.Sorted(maps.Keys(parts)) {
		if key := strings.Join(parts[row], "\x00"); len(parts[row]) == len(places) && test(key) {
			visit(row, key)
		}
	}
	return err
}
