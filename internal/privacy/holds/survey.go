package holds

import (
	"context"
	"slices"

	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/lakehouse"
)

// Survey knows where the held rows are.
type Survey struct {
	// Revision is the holds' revision at the time they were read.
	Revision int64

	store      *Store
	restricted bool
	tables     map[string]*Hold
	people     []*Hold // by their place in the search
	search     subjects.Search
	folders    map[string]*subjects.Folder
	rows       map[address]*Hold
}

type address struct {
	table, file string
	row         int64
}

// Survey returns a new survey, which is empty until Update is called. If restricted is true, people under a
// restriction of processing count as held.
func (s *Store) Survey(restricted bool) *Survey {
	return &Survey{store: s, restricted: restricted, search: s.Search()}
}

// Update reads the holds, and searches for the held people, if there are any.
func (v *Survey) Update(ctx context.Context) error {
	db := v.store.Requests.DB
	if err := db.View(ctx, func(q metastore.Querier) error { return v.read(ctx, q) }); err != nil || len(v.people) == 0 {
		return err
	}
	g, err := graph.Load(ctx, db)
	if err != nil {
		return err
	}
	var folders []*subjects.Folder
	err = v.store.reading(ctx, func(ctx context.Context, p gate.RawPermit) (err error) {
		folders, err = v.search.Run(ctx, p, g)
		return err
	})
	for _, f := range folders {
		v.folders[f.ID] = f
		for file, h := range f.Hits() {
			for _, verdict := range h.Verdicts {
				// A legal hold comes first in the list, and is the one to name.
				if at := (address{f.ID, file.Name, h.Row}); keeps(verdict) && v.rows[at] == nil {
					v.rows[at] = v.people[verdict.Person]
				}
			}
		}
	}
	return err
}

func (v *Survey) read(ctx context.Context, q metastore.Querier) (err error) {
	v.tables, v.folders, v.rows, v.people, v.search.People = map[string]*Hold{}, map[string]*subjects.Folder{},
		map[address]*Hold{}, nil, nil
	if v.Revision, err = Revision(ctx, q); err != nil {
		return err
	}
	all, err := v.store.List(ctx, q)
	if err == nil && v.restricted {
		restrictions, err := v.store.Requests.Restrictions(ctx, q)
		if err != nil {
			return err
		}
		for _, c := range restrictions {
			// An objection to one purpose is no reason to keep anything.
			if c.Purpose == "" {
				all = append(all, &Hold{Name: c.ID, Person: c.Record.Person, Restriction: true})
			}
		}
	}
	for _, h := range all {
		if h.Person == nil {
			v.tables[h.Table] = h
		} else {
			v.people, v.search.People = append(v.people, h), append(v.search.People, h.Person)
		}
	}
	return err
}

// Any reports whether anything is held.
func (v *Survey) Any() bool { return len(v.tables)+len(v.people) > 0 }

// Table gives the hold on a whole table, or nil.
func (v *Survey) Table(id string) *Hold { return v.tables[id] }

// Person gives the hold on someone whom a search has found, or nil.
func (v *Survey) Person(p *subjects.Person) *Hold {
	if len(v.people) == 0 {
		return nil
	}
	marks := p.Marks()
	if i := slices.IndexFunc(v.people, func(h *Hold) bool { return h.Person.Among(marks) }); i >= 0 {
		return v.people[i]
	}
	return nil
}

// Row gives the hold on a row of a file, or nil.
func (v *Survey) Row(table, file string, row int64) *Hold {
	if h := v.tables[table]; h != nil {
		return h
	}
	return v.rows[address{table, file, row}]
}

// Within returns a hold that covers a table or any of its rows, or nil. If latest is true, only rows of the latest
// version count. If a table about people could not be searched in full, it counts as held.
func (v *Survey) Within(table string, latest bool) *Hold {
	f := v.folders[table]
	switch {
	case v.tables[table] != nil || f == nil:
		return v.tables[table]
	case len(f.Problems) > 0 && f.AboutPeople():
		return v.people[0]
	}
	for file, h := range f.Hits() {
		if hold := v.Row(table, file.Name, h.Row); hold != nil && (h.Live || !latest && !hold.Restriction) {
			return hold
		}
	}
	return nil
}

// Irreplaceable picks the files in doomed that must stay for a legal hold. A held row that the latest version
// lacks, or has changed, can be read only from an old version. That needs the row's own file, and the other files
// of the last version that had the row.
func (v *Survey) Irreplaceable(ctx context.Context, table string, doomed []string) (map[string]*Hold, error) {
	found, f := map[string]*Hold{}, v.folders[table]
	if f == nil {
		return found, nil
	}
	going, current := subjects.Strings{}.Add(doomed...), map[string]bool{}
	last := map[*subjects.File]*Hold{}
	for _, live := range []bool{true, false} {
		for file, h := range f.Hits() {
			hold := v.rows[address{table, file.Name, h.Row}]
			if hold == nil || hold.Restriction || h.Live != live {
				continue
			}
			content, err := file.Content(ctx, h)
			if err != nil {
				return nil, err
			}
			if live {
				current[content] = true
			} else if !current[content] {
				last[file] = hold
			}
		}
	}
	for file, hold := range last {
		for _, name := range neededWith(f, file) {
			if going[subjects.Key(name)] {
				found[name] = hold
			}
		}
	}
	return found, nil
}

// neededWith lists a file and the files that are read along with it, in the last version or the change feed commit
// that has it.
func neededWith(f *subjects.Folder, file *subjects.File) []string {
	names := []string{file.Name}
	if file.Named == nil || len(file.Named.Live) == 0 {
		return names
	}
	// A row hidden by a deletion vector may last have been visible in any version that had the file.
	from, through := file.Named.Live[0].From, file.Named.Live[len(file.Named.Live)-1].Through
	if file.Named.Vectors == nil && (file.Named.Add == nil || file.Named.Add.DeletionVector == nil) {
		from = through
	}
	for _, other := range f.Files {
		if other.Named != nil && other.Named.IsChangeFile == file.Named.IsChangeFile &&
			slices.ContainsFunc(other.Named.Live, func(s lakehouse.Span) bool { return s.From <= through && from <= s.Through }) {
			names = append(append(names, other.Name), other.Named.Vectors...)
		}
	}
	return names
}
