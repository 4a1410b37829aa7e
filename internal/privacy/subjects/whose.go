package subjects

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/privacy/textsearch"
	"github.com/govd/govd/pii/identifier"
)

// About reports whether the row is about the person, alone or with others.
func (v Verdict) About() bool { return v.Relation == Theirs || v.Relation == Shared }

// AboutPeople reports whether anything ties the table's rows to a subject.
func (t *Table) AboutPeople() bool { return t.distance < unreached }

// foreign is a role of a row that is not the person's. If taken is set, the role is known to be someone else's, and
// so are all its columns. Otherwise only its personal columns may be.
type foreign struct {
	*role
	taken bool
}

func (h *hearing) foreignRoles() (all []foreign) {
	for _, r := range h.table.roles {
		_, theirs := h.claims[r]
		theirs = theirs || h.listed[r] && !h.namesAnyone(r)
		taken := h.someoneElses(r)
		for own := range h.claims {
			theirs = theirs || !taken && r.goesWith(h.table, own)
		}
		if !theirs {
			all = append(all, foreign{r, taken})
		}
	}
	return all
}

// Shows reports whether a column of a row holds nothing of another person's.
func (t *Table) Shows(v Verdict, column string) bool {
	in := func(p catalog.Place) bool { return p.Column == column }
	whole := catalog.Place{Object: t.ID, Column: column}
	return v.About() && !slices.Contains(v.crowded, column) && !slices.ContainsFunc(v.foreign, func(f foreign) bool {
		return slices.ContainsFunc(f.personal, in) ||
			f.taken && (slices.ContainsFunc(f.columns, in) || t.madeFrom[column] == nil && t.roleOf(whole) == f.role)
	})
}

// Matched gives, for each type of a person's identities, how many people's live
// rows in the table hold one, as far as the table can tell people apart.
func (f *Folder) Matched(person int) map[string]int {
	people, counts, places := map[string]bool{}, map[string]int{}, f.tellsPeopleApart()
	for _, file := range f.Files {
		for _, h := range file.Hits {
			for _, v := range h.Verdicts {
				if v.Person != person || v.Identity == "" || !h.Live || !v.About() {
					continue
				}
				who := []string{v.Identity}
				for _, place := range places {
					who = append(who, file.Values(h, place)...)
				}
				if len(places) == 0 {
					who = append(who, fmt.Sprint(file.Name, h.Row))
				}
				if key := strings.Join(who, "\x00"); !people[key] {
					people[key] = true
					counts[v.Identity]++
				}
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

// Content returns a hit's whole row as text. The text is the same in any file that holds the row unchanged.
func (f *File) Content(ctx context.Context, h *Hit) (string, error) {
	r := &reader{File: f}
	defer r.close()
	if !f.whole {
		rows := make([]int64, len(f.Hits))
		for i, hit := range f.Hits {
			rows[i] = hit.Row
		}
		if err := r.load(ctx, rows, isOwnLeaf); err != nil {
			return "", err
		}
		f.whole = true
	}
	values := map[string][]string{}
	for column, value := range f.partition {
		values[column] = []string{value}
	}
	for i, leaf := range f.leaves {
		if isOwnLeaf(leaf) && f.partition[leaf.Column] == "" {
			values[leaf.Column] = append(values[leaf.Column], f.values[i][h.Row]...)
		}
	}
	maps.DeleteFunc(values, func(_ string, v []string) bool { return len(v) == 0 })
	return fmt.Sprintf("%q", values), nil
}

// Accounts reports whether a person's verdict on a row covers a whole column of it: the
// value goes with their erasure, stays by ON ERASE KEEP, or is reported as in doubt.
func (f *File) Accounts(person int, row int64, column catalog.Place) bool {
	i, found := slices.BinarySearchFunc(f.Hits, row, func(h *Hit, row int64) int { return int(h.Row - row) })
	return found && slices.ContainsFunc(f.Hits[i].Verdicts, func(v Verdict) bool {
		return v.Person == person && (v.Deletes() || v.Doubt != nil || v.About() && v.Fate == Kept || slices.Contains(v.Null, column))
	})
}

// Weighed returns the identities of a type that a search extracts from one stored text of a column.
func (t *Table) Weighed(column catalog.Place, kind, text string) (identities []string) {
	for _, a := range t.anchors {
		place := a.places[0]
		if a.identity != kind || place.Whole() != column || a.kind == byPersonal && hasWord(place.Column+"."+place.Path, otherPartyWords) {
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
