package subjects

import (
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
)

// Hit is a row that leads to some of the people.
type Hit struct {
	Row int64
	// Live is set if the row is in the table's latest version.
	Live     bool
	Verdicts []Verdict

	objections []objection
	records    []*record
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
	// crowded are the columns that list other identities beside the person's.
	crowded []string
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

func (h *Hit) erasedForAnyone() bool {
	return slices.ContainsFunc(h.Verdicts, func(v Verdict) bool { return v.Relation == Theirs && v.Fate >= Redacted })
}
