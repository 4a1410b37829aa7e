package triggers

import (
	"context"
	"maps"
	"slices"

	"github.com/govd/govd/erasure/internal/suppression"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/subjects/graph"
)

// sighting is a row that holds an identity of an erased person.
type sighting struct {
	table   string
	columns []suppression.Column
	suppression.Verdict
}

// Returned finds erased people who are back, as after a restored backup or another engine's load. It reads every
// file of the tables that have a subject column of their own. It also finds rows that reference an erased person's
// row by an ON ERASE key.
func (w Watcher) Returned(ctx context.Context, p gate.RawPermit, registry *suppression.Registry) ([]Found, error) {
	matcher, err := registry.Matcher(ctx)
	if err != nil || matcher.Empty() {
		return nil, err
	}
	g, err := graph.Load(ctx, w.Gate.DB)
	if err != nil {
		return nil, err
	}
	var sightings []sighting
	for _, t := range g.Tables {
		if len(t.Subjects()) == 0 {
			continue
		}
		folder, err := subjects.List(ctx, w.Tables, p, t)
		if err != nil {
			return nil, err
		}
		seen, err := w.sightings(ctx, folder, matcher)
		if err != nil {
			return nil, err
		}
		sightings = append(sightings, seen...)
	}
	children, err := w.children(ctx, p, g, matcher)
	return append(peopleIn(sightings), children...), err
}

// sightings lists the rows of a folder's Files that hold an erased identity.
func (w Watcher) sightings(ctx context.Context, folder *subjects.Folder, matcher *suppression.Matcher) (all []sighting, err error) {
	tags, err := catalog.Tags(ctx, w.Gate.DB, folder.ID)
	if err != nil {
		return nil, err
	}
	columns := suppression.Columns(tags, folder.Table)
	for _, file := range folder.Files {
		rows, err := rowsOfErased(ctx, file, columns, matcher)
		if folder.Note(err) != nil {
			return nil, err
		}
		for _, position := range slices.Sorted(maps.Keys(rows)) {
			all = append(all, sighting{folder.FullName(), columns, matcher.Judge(columns, rows[position])})
		}
	}
	return all, nil
}

// children finds the people who are back only as rows that reference their erased row.
func (w Watcher) children(ctx context.Context, p gate.RawPermit, g *graph.Graph, matcher *suppression.Matcher) (found []Found, err error) {
	search := subjects.Search{Tables: w.Tables}
	children, err := search.ChildrenOfErased(ctx, p, g, erasedRow(matcher))
	for _, child := range children {
		found = append(found, Found{Person: child.Person, Origin: FoundAgain + child.Table.FullName(),
			erasedBy: erasersOf(matcher, child.Parent)})
	}
	return found, err
}

func erasersOf(matcher *suppression.Matcher, row subjects.RowKey) (requests []string) {
	return matcher.LeftBy(matcher.OfLink(row.Parent, row.Columns, string(row.Key)))
}

func erasedRow(matcher *suppression.Matcher) func(subjects.RowKey) bool {
	return func(row subjects.RowKey) bool { return erasersOf(matcher, row) != nil }
}

// rowsOfErased reads, by position, the rows that hold an erased identity.
func rowsOfErased(ctx context.Context, file *subjects.File, columns []suppression.Column,
	matcher *suppression.Matcher) (map[int64][]suppression.Value, error) {
	rows := map[int64][]suppression.Value{}
	for _, c := range columns {
		if c.Witness {
			continue
		}
		erased := func(text string) bool { return matcher.Match(c.Kind, text).Erased() }
		if err := file.Each(ctx, []catalog.Place{c.Place}, erased,
			func(row int64, _ catalog.Place, _ string) { rows[row] = nil }); err != nil {
			return nil, err
		}
	}
	for i := 0; i < len(columns) && len(rows) > 0; i++ {
		err := file.Each(ctx, []catalog.Place{columns[i].Place}, func(string) bool { return true },
			func(row int64, _ catalog.Place, text string) {
				if values, wanted := rows[row]; wanted {
					rows[row] = append(values, suppression.Value{Column: i, Text: text})
				}
			})
		if err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// peopleIn lists each person who is back. It prefers an identity that their original request gave, since the new
// request will find their other identities from that. It never uses an identity that has passed to someone else,
// whom the new request would erase.
func peopleIn(sightings []sighting) (found []Found) {
	marks, settled := identityMarks{}, map[string]bool{}
	for _, s := range sightings {
		for _, v := range s.Passed {
			settled[marks.of(s.columns[v.Column].Kind, v.Text)] = true
		}
	}
	for _, asked := range []bool{true, false} {
		for _, s := range sightings {
			for _, v := range s.Theirs {
				c := s.columns[v.Column]
				if v.Asked != asked {
					continue
				}
				if mark := marks.of(c.Kind, v.Text); !settled[mark] {
					p := subjects.NewPerson()
					p.Identify(c.Kind, v.Text)
					settled[mark], found = true, append(found, Found{Person: p, Origin: FoundAgain + s.table})
				} else if !asked {
					continue
				}
				for _, beside := range s.Theirs {
					if other := s.columns[beside.Column]; !beside.Asked && other.Party == c.Party && other.Kind != c.Kind {
						settled[marks.of(other.Kind, beside.Text)] = true
					}
				}
			}
		}
	}
	return found
}
