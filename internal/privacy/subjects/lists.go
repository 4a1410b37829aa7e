package subjects

import (
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/pii/identifier"
)

// maxOwnValues is the most addresses or numbers that a list is taken to hold for one person.
const maxOwnValues = 10

// isList reports whether a reading's values may be several people's.
func (h *rowJudge) isList(r reading) bool {
	place := r.Places[0]
	return r.Kind == graph.BySubject && !h.table.HasTag(place, catalog.TagList, catalog.ListOfOne) &&
		(len(r.values) > 1 || h.lists[place] || h.table.ListsPeople(place))
}

// ofPeople reports whether a list is known to be of several people.
func (h *rowJudge) ofPeople(r reading) bool {
	place := r.Places[0]
	return h.table.ListsPeople(place) || graph.NamesPeople(place) ||
		len(r.values) > maxOwnValues || h.resolved[h.person].peopleLists[place]
}

// listsOthers reports whether a list holds an identity that is not known to be the person's.
func (h *rowJudge) listsOthers(r reading) bool {
	return h.isList(r) && slices.ContainsFunc(r.values, func(v stored) bool {
		id := v.identifier(h.person)
		return (id == nil || !id.theirs()) && h.canIdentify(r.Identity, v.text)
	})
}

// onlyListed reports whether the person is just one of several people in a list, so that the list does not make the
// row theirs.
func (h *rowJudge) onlyListed(r reading) bool {
	return h.listsOthers(r) || h.isList(r) && h.ofPeople(r) && h.namesAnyone(r.Role)
}

// namesAnyone reports whether anything but a list says whose a role is.
func (h *rowJudge) namesAnyone(r *graph.Role) bool {
	return slices.ContainsFunc(h.readings, func(x reading) bool {
		return x.Role == r && x.Owns() && (x.Kind == graph.ByChild || x.Kind == graph.BySubject && !h.isList(x))
	})
}

// unlist is the edit that takes the person out of a list.
func (h *rowJudge) unlist(r reading) Edit {
	theirs := Strings{}
	for _, v := range r.values {
		if id := v.identifier(h.person); id != nil && id.Followed {
			theirs.Add(v.text)
		}
	}
	return Edit{Place: r.Places[0], Drop: func(value string) bool { return theirs[Key(value)] }}
}

// canIdentify is Search.identifies for a judge that may run on several goroutines.
func (j *judge) canIdentify(kind, value string) bool {
	if j.readOnly {
		return identifier.Identifies(kind, value)
	}
	return j.identifies(kind, value)
}

// identifies reports whether a value can be somebody's identifier of a type.
func (s *Search) identifies(kind, value string) bool {
	can, known := s.identifying[[2]string{kind, value}]
	if !known {
		can = identifier.Identifies(kind, value)
		s.identifying[[2]string{kind, value}] = can
	}
	return can
}
