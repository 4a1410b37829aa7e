package subjects

import (
	"context"
	"maps"
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/subjects/graph"
)

// Succession says that a rectification put one identity in the place of another.
type Succession struct {
	Type  string        `json:"type"`
	Old   Key           `json:"old"`
	New   Key           `json:"new"`
	Place catalog.Place `json:"place"`
	// Left counts the person's rows that went on holding the old value.
	Left RowCounts `json:"left"`
}

// RowCounts has, by table id, how many rows of the latest version hold a value in a `subject` column.
// A table in which only old versions hold it has 0.
type RowCounts map[string]int

// add counts a record if it holds the identifier in a directly tagged column. Copies are no further evidence.
func (c RowCounts) add(r *record, id *Identifier) {
	if slices.ContainsFunc(r.values, func(v recordValue) bool { return v.id == id && v.Kind == graph.BySubject && v.Declared == r.table }) {
		rows := c[r.table.ID]
		if r.hit.Live {
			rows++
		}
		c[r.table.ID] = rows
	}
}

// Holding counts the rows of a person's in which the last Run found one of their identities.
func (s *Search) Holding(person int, kind, value string) RowCounts {
	counts := RowCounts{}
	for _, id := range s.People[person].Identifiers {
		if id.Type != kind || !id.is(Key(value)) {
			continue
		}
		rows := RowCounts{}
		for _, r := range s.resolved[person].records {
			if r.own {
				rows.add(r, id)
			}
		}
		maps.Copy(counts, rows)
	}
	return counts
}

// replacements lists the successions that put another value in the place of an identifier.
func (s *Search) replacements(id *Identifier) []Succession {
	return slices.DeleteFunc(slices.Clone(s.successions[keyOf(id.Type, id.Value)]), func(s Succession) bool { return !id.is(s.Old) })
}

// spreadSinceRectified reports whether an identity that a rectification replaced is now in more rows, with no other
// link to the person, than right after the rectification. Its real owner may have signed up since.
func (w *weighing) spreadSinceRectified(id *Identifier, others []*profile) bool {
	if id.Origin == Given {
		return false
	}
	return slices.ContainsFunc(w.replacements(id), func(s Succession) bool {
		if _, inUse := id.seenAt(s.Place); inUse {
			return false
		}
		now := RowCounts{}
		for _, p := range others {
			for _, r := range p.records {
				now.add(r, id)
			}
		}
		for table, rows := range now {
			if left, known := s.Left[table]; !known || rows > left {
				return true
			}
		}
		return false
	})
}

// loadSuccessions reads the successions, and indexes each by both its old and its new value.
func (s *Search) loadSuccessions(ctx context.Context) error {
	all, err := s.Successions(ctx)
	if err != nil {
		return err
	}
	s.successions = map[identityKey][]Succession{}
	for _, one := range all {
		for _, value := range []Key{one.Old, one.New} {
			key := keyOf(one.Type, value)
			s.successions[key] = append(s.successions[key], one)
		}
	}
	return nil
}

// addSuccessions uses the successions to add the person's earlier and later identities, and reports whether any is new. An
// earlier value counts as Found. A later one is only Possible: the value it replaced may have been the person's,
// typed into someone else's row.
func (w *weighing) addSuccessions() (more bool) {
	for _, id := range w.person.Identifiers {
		if !id.Followed || len(w.successions) == 0 {
			continue
		}
		for _, s := range w.successions[keyOf(id.Type, id.Value)] {
			value, origin := s.Old, Found
			if id.is(s.Old) {
				value, origin = s.New, Possible
			} else if !id.is(s.New) {
				continue
			}
			other, changed := w.person.learn(s.Type, string(value), origin)
			other.see(s.Place, false)
			more = more || changed
		}
	}
	return more
}

// Concerns reports whether the new value is an identity of any of some people.
func (s Succession) Concerns(people []*Person) bool {
	for _, p := range people {
		if slices.ContainsFunc(p.Identifiers, func(id *Identifier) bool {
			return id.Type == s.Type && id.theirs() && id.is(s.New)
		}) {
			return true
		}
	}
	return false
}
