package subjects

import (
	"cmp"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/formats/parquet/values"
)

// Hit is a row that leads to some of the people.
type Hit struct {
	Row int64
	// Live is set if the row is in the table's latest version.
	Live     bool
	Verdicts []Verdict

	keyConflicts []keyConflict
	records      []*record
}

// Relation is what a row is to a person.
type Relation uint8

// The relations.
const (
	// Theirs is a row that is about the person and nobody else.
	Theirs Relation = iota + 1
	// Shared is a row that is about them and someone else.
	Shared
	// Linked is someone else's row, or nobody's, that points to one of theirs.
	Linked
	// Suspect is a row that matches the person only in a column that was also filled from other sources.
	Suspect
	// Doubtful is a row that may be theirs or someone else's. It is left as it is until an officer decides.
	Doubtful
	// Mentioning is someone else's row, or nobody's, that names the person in a text or a list.
	Mentioning
)

// Verdict is what a row is to one person, and what erasing them does to it.
type Verdict struct {
	Person   int
	Relation Relation
	Fate     Fate
	// Null are the places to empty, if the row stays. All of them hold a value.
	Null []catalog.Place
	// Edits take the person out of values that stay.
	Edits []Edit
	// Doubt is set if the row, or another part of it, may be the person's.
	Doubt *Doubt
	// Identity is set, to its type, if the row holds an identity that the request gave.
	Identity string

	foreign []foreign
	// listsOthers are the columns that list other identities beside the person's.
	listsOthers []string
}

// Edit takes a person out of the values at one place, and leaves the rest of them.
// One of its functions is set. Both are given values as a search reads them.
type Edit struct {
	Place catalog.Place
	// Drop picks the values to remove from a list. The innermost element, or entry
	// of a map, that holds such a value goes whole.
	Drop func(value string) bool
	// Rewrite gives a text without its mentions of the person.
	Rewrite func(text []byte) []byte
}

// Deletes reports whether the row goes.
func (v Verdict) Deletes() bool { return v.Relation == Theirs && v.Fate == Deleted }

// Changes reports whether the row still holds anything of the person's to erase.
func (v Verdict) Changes() bool { return v.Deletes() || len(v.Null) > 0 || len(v.Edits) > 0 }

// Edit combines the row's verdicts: whether it is deleted and, if not, which places are set to NULL.
func (h *Hit) Edit() (deleted bool, null []catalog.Place) {
	for _, v := range h.Verdicts {
		if v.Deletes() {
			return true, nil
		}
		null = append(null, v.Null...)
	}
	slices.SortFunc(null, func(a, b catalog.Place) int { return strings.Compare(a.Column+"."+a.Path, b.Column+"."+b.Path) })
	return false, slices.Compact(null)
}

// Changes reports whether erasure changes the row for any of the people.
func (h *Hit) Changes() bool { return slices.ContainsFunc(h.Verdicts, Verdict.Changes) }

// Changes reports whether erasure changes any of the file's rows.
func (f *File) Changes() bool { return slices.ContainsFunc(f.Hits, (*Hit).Changes) }

func (h *Hit) erasedForAnyone() bool {
	return slices.ContainsFunc(h.Verdicts, func(v Verdict) bool { return v.Relation == Theirs && v.Fate >= Redacted })
}

func (f *File) findHit(row int64) (i int, found bool) {
	return slices.BinarySearchFunc(f.Hits, row, func(h *Hit, row int64) int { return cmp.Compare(h.Row, row) })
}

func (f *File) hitAt(row int64) *Hit {
	if i, found := f.findHit(row); found {
		return f.Hits[i]
	}
	return nil
}

// verdict returns what a row is to a person, or nil if it is nothing to them.
func (f *File) verdict(row int64, person int) *Verdict {
	if h := f.hitAt(row); h != nil {
		if i := slices.IndexFunc(h.Verdicts, func(v Verdict) bool { return v.Person == person }); i >= 0 {
			return &h.Verdicts[i]
		}
	}
	return nil
}

// About reports whether the row is about the person, alone or with others.
func (v Verdict) About() bool { return v.Relation == Theirs || v.Relation == Shared }

// OfValues converts the edit to one on the column's stored values.
func (e Edit) OfValues() values.Edit {
	return values.Edit{Path: e.Place.Path, Drop: e.Drop, Rewrite: e.Rewrite}
}

// Edits gathers everyone's edits of a row that stays. Drops come before rewrites, since a drop matches values only
// as the search found them.
func (h *Hit) Edits() []Edit {
	var drops, rewrites []Edit
	for _, v := range h.Verdicts {
		if v.Deletes() {
			return nil
		}
		for _, e := range v.Edits {
			if e.Drop != nil {
				drops = append(drops, e)
			} else {
				rewrites = append(rewrites, e)
			}
		}
	}
	return append(drops, rewrites...)
}

// Alters reports whether the row goes, or its value of a column changes.
func (h *Hit) Alters(column string) bool {
	deleted, null := h.Edit()
	for _, place := range null {
		if place.Column == column {
			return true
		}
	}
	return deleted || slices.ContainsFunc(h.Edits(), func(e Edit) bool { return e.Place.Column == column })
}
