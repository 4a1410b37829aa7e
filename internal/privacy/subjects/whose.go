package subjects

import (
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/internal/privacy/textsearch"
	"github.com/govd/govd/pii/identifier"
)

// foreign is a role of a row that is not the person's. If taken is set, the role is known to be someone else's, and
// so are all its columns. Otherwise only its personal columns may be.
type foreign struct {
	*graph.Role
	taken bool
}

func (h *rowJudge) foreignRoles() (all []foreign) {
	for _, r := range h.table.Roles {
		_, theirs := h.claims[r]
		theirs = theirs || h.listed[r] && !h.namesAnyone(r)
		taken := h.someoneElses(r)
		for own := range h.claims {
			theirs = theirs || !taken && r.GoesWith(h.table, own)
		}
		if !theirs {
			all = append(all, foreign{r, taken})
		}
	}
	return all
}

// Shows reports whether a column of a row holds nothing of another person's.
func (f *Folder) Shows(v Verdict, column string) bool {
	in := func(p catalog.Place) bool { return p.Column == column }
	whole := catalog.Place{Object: f.ID, Column: column}
	return v.About() && !slices.Contains(v.listsOthers, column) && !slices.ContainsFunc(v.foreign, func(r foreign) bool {
		return slices.ContainsFunc(r.Personal, in) ||
			r.taken && (slices.ContainsFunc(r.Columns, in) || f.MadeFrom[column] == nil && f.RoleOf(whole) == r.Role)
	})
}

// Matched gives, for each person and each type of their identities, how many people's live
// rows in the table hold one, as far as the table can tell people apart.
func (f *Folder) Matched() map[int]map[string]int {
	people, counts, places := map[string]bool{}, map[int]map[string]int{}, f.TellsPeopleApart()
	for file, h := range f.Hits() {
		for _, v := range h.Verdicts {
			if v.Identity == "" || !h.Live || !v.About() {
				continue
			}
			who := []string{fmt.Sprint(v.Person), v.Identity}
			for _, place := range places {
				who = append(who, file.Values(h, place)...)
			}
			if len(places) == 0 {
				who = append(who, fmt.Sprint(file.Name, h.Row))
			}
			if key := strings.Join(who, "\x00"); !people[key] {
				if people[key] = true; counts[v.Person] == nil {
					counts[v.Person] = map[string]int{}
				}
				counts[v.Person][v.Identity]++
			}
		}
	}
	return counts
}

// Marks returns the identities and keys that are the person's alone. Two Persons that share a mark are the same
// person.
func (p *Person) Marks() Strings {
	marks := Strings{}
	for kind, spellings := range p.Identities {
		for spelling := range spellings {
			marks.Add(kind + "=" + identifier.Normalize(kind, string(spelling)))
			if kind != "phone" { // whose key is only a part of the number
				marks.Add(kind + "=" + identifier.Key(kind, string(spelling)))
			}
		}
	}
	for set, keys := range p.Keys {
		for key, claim := range keys {
			if strings.HasPrefix(set, "key") && claim.Direct && !claim.Shared {
				marks.Add(set + "=" + string(key))
			}
		}
	}
	return marks
}

// Among reports whether the person has any of some Marks.
func (p *Person) Among(marks Strings) bool {
	for mark := range p.Marks() {
		if marks[mark] {
			return true
		}
	}
	return false
}

// NamedIn reports whether text holds any of the person's distinctive identities.
func (p *Person) NamedIn(text string) bool {
	text = strings.ToLower(text)
	for _, spellings := range p.Identities {
		for spelling := range spellings {
			if textsearch.Distinctive(string(spelling)) && strings.Contains(text, string(spelling)) {
				return true
			}
		}
	}
	return false
}

// Accounts reports whether a person's verdict on a row covers a whole column of it: the
// value goes with their erasure, stays by ON ERASE KEEP, or is reported as in doubt.
func (f *File) Accounts(person int, row int64, column catalog.Place) bool {
	v := f.verdict(row, person)
	return v != nil && (v.Deletes() || v.Doubt != nil || v.About() && v.Fate == Kept || slices.Contains(v.Null, column))
}

// Weighed returns the identities of a type that a search extracts from one stored text of a column.
func (f *Folder) Weighed(column catalog.Place, kind, text string) (identities []string) {
	for _, a := range f.Anchors {
		place := a.Places[0]
		if a.Identity != kind || place.Whole() != column || a.Kind == graph.ByPersonal && graph.NamesOtherParty(place) {
			continue
		}
		// text is a leaf's value, so it lacks the first steps of the path. Try each suffix of the path as JSON.
		identities = append(identities, text)
		for steps := strings.Split(place.Path, "."); place.Path != "" && len(steps) > 0; steps = steps[1:] {
			values.InJSON([]byte(text), steps, func(value string) { identities = append(identities, value) })
		}
	}
	return identities
}
