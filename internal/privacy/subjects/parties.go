package subjects

import (
	"slices"

	"github.com/govd/govd/internal/catalog"
)

// Party returns the index of the role that a place belongs to, for rows that are about several people.
func (t *Table) Party(place catalog.Place) int { return t.roleOf(place).id }

// ErasedWith lists the places that erasure sets to null for one party of a row that stays.
func (t *Table) ErasedWith(party int) []catalog.Place {
	r := t.roles[party]
	places := slices.Concat(r.personal, r.columns)
	for _, other := range t.roles {
		if other.goesWith(t, r) {
			places = append(places, other.personal...)
		}
	}
	return slices.DeleteFunc(places, func(p catalog.Place) bool { return t.ExemptReason(p) != "" })
}
