package subjects

import (
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/pii/identifier"
)

// maxOwnValues is the most addresses or numbers that a list is taken to hold for one person.
const maxOwnValues = 10

// listsPeople reports whether a tag says that a place lists several people.
func (t *Table) listsPeople(place catalog.Place) bool {
	return t.tagged(place, catalog.TagList, catalog.ListOfPeople)
}

// isList reports whether a reading's values may be several people's.
func (h *hearing) isList(r reading) bool {
	place := r.places[0]
	return r.kind == bySubject && !h.table.tagged(place, catalog.TagList, catalog.ListOfOne) &&
		(len(r.values) > 1 || h.lists[place] || h.table.listsPeople(place))
}

// ofPeople reports whether a list is known to be of several people.
func (h *hearing) ofPeople(r reading) bool {
	place := r.places[0]
	return h.table.listsPeople(place) || hasWord(place.Column+"."+place.Path, crowdWords) ||
		len(r.values) > maxOwnValues || h.resolved[h.person].crowds[place]
}

// crowded reports whether a list holds an identity that is not known to be the person's.
func (h *hearing) crowded(r reading) bool {
	return h.isList(r) && slices.ContainsFunc(r.values, func(v stored) bool {
		id := v.identifier(h.person)
		return (id == nil || !id.theirs()) && h.canIdentify(r.identity, v.text)
	})
}

// onlyListed reports whether the person is just one of several people in a list, so that the list does not make the
// row theirs.
func (h *hearing) onlyListed(r reading) bool {
	return h.crowded(r) || h.isList(r) && h.ofPeople(r) && h.namesAnyone(r.role)
}

// namesAnyone reports whether anything but a list says whose a role is.
func (h *hearing) namesAnyone(r *role) bool {
	return slices.ContainsFunc(h.readings, func(x reading) bool {
		return x.role == r && x.owns() && (x.kind == byChild || x.kind == bySubject && !h.isList(x))
	})
}

// unlist is the edit that takes the person out of a list.
func (h *hearing) unlist(r reading) Edit {
	theirs := Strings{}
	for _, v := range r.values {
		if id := v.identifier(h.person); id != nil && id.Followed {
			theirs.Add(v.text)
		}
	}
	return Edit{Place: r.places[0], Drop: func(value string) bool { return theirs[Key(value)] }}
}

// canIdentify is Search.identifies for a judge that may run on several goroutines.
func (j *judge) canIdentify(kind, value string) bool {
	if j.frozen {
		return identifier.Identifies(kind, value)
	}
	return j.identifies(kind, value)
}
