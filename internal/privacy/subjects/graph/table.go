package graph

import (
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
)

// TellsPeopleApart lists the places whose values differ between two people who share an identity: the table's
// foreign keys to tables of people if it has any, and otherwise its own key and personal columns. If there are
// none, each row may be a different person.
func (t *Table) TellsPeopleApart() (places []catalog.Place) {
	for _, kind := range []AnchorKind{ByChild, ByKey} {
		for _, a := range t.Anchors {
			if a.Kind == kind && a.Owns() {
				places = append(places, a.Places...)
			}
		}
		if kind == ByChild && places != nil {
			return places
		}
	}
	if places != nil || len(t.Personal) > 1 {
		places = append(places, t.Personal...)
	}
	return places
}

// Holds says what kinds of personal data a place is tagged with.
func (t *Table) Holds(place catalog.Place) string {
	var kinds []string
	for _, tag := range t.tags {
		if tag.Place == place && (tag.Name == catalog.TagPII || tag.Name == catalog.TagSubject) && !slices.Contains(kinds, tag.Value) {
			kinds = append(kinds, tag.Value)
		}
	}
	return strings.Join(kinds, ", ")
}

// Subject is a column that was tagged `subject` directly.
type Subject struct {
	catalog.Place
	Identity string
}

// Subjects lists the table's own subject columns.
func (t *Table) Subjects() (all []Subject) {
	for _, tag := range t.tags {
		if tag.Name == catalog.TagSubject && !tag.Inherited {
			all = append(all, Subject{tag.Place, tag.Value})
		}
	}
	return all
}

// Keys lists the table's declared keys.
func (t *Table) Keys() []*KeySet {
	return slices.DeleteFunc(slices.Clone(t.KeySets), func(set *KeySet) bool { return set.Upward })
}

// OnePerson reports whether each of the table's rows is about a single person.
func (t *Table) OnePerson() bool {
	people := 0
	for _, r := range t.Roles {
		if r.OfPerson {
			people++
		}
	}
	return people == 1
}

// Declares reports whether a place is tagged as personal, or is one that ties rows to people.
func (t *Table) Declares(place catalog.Place) bool {
	return t.isPersonal(place) || slices.ContainsFunc(t.Anchors, func(a *Anchor) bool { return slices.Contains(a.Places, place) })
}

// LeadsFurther reports whether a new row in the table can lead to further rows of a person. It can if the table has a key,
// or has an identity beside another column that says whose the row is.
func (t *Table) LeadsFurther() bool {
	links, subject := 0, false
	for _, a := range t.Anchors {
		if a.Owns() || a.Kind == ByPersonal && IsDistinctive(a.Identity) {
			links, subject = links+1, subject || a.Kind == BySubject
		}
	}
	return len(t.KeySets) > 0 || subject &&
		(links > 1 || slices.ContainsFunc(t.tags, func(tag catalog.Tag) bool { return tag.Name == catalog.TagList }))
}

// Tagged lists the places that have a tag, their own or inherited.
func (t *Table) Tagged(name string) (places []catalog.Place) {
	for _, tag := range t.tags {
		if tag.Name == name && !slices.Contains(places, tag.Place) {
			places = append(places, tag.Place)
		}
	}
	return places
}

// AboutPeople reports whether anything ties the table's rows to a subject.
func (t *Table) AboutPeople() bool { return t.distance < Unreached }

// ListsPeople reports whether a tag says that a place lists several people.
func (t *Table) ListsPeople(place catalog.Place) bool {
	return t.HasTag(place, catalog.TagList, catalog.ListOfPeople)
}

// HoldsTokens says whether a place holds tokens, if a tag or its lineage tells.
func (g *Graph) HoldsTokens(at catalog.Place) (holds, known bool) {
	seen := map[catalog.Place]bool{}
	for queue := []catalog.Place{at.Whole()}; len(queue) > 0; queue = queue[1:] {
		t := g.byID[queue[0].Object]
		if t == nil || seen[queue[0]] {
			continue
		}
		seen[queue[0]] = true
		for _, e := range t.Lineage {
			switch steps := strings.Fields(string(e.Steps)); {
			case e.Target.Whole() != queue[0]:
			case len(steps) == 0:
				queue = append(queue, e.Source.Whole())
			case strings.HasPrefix(steps[len(steps)-1], "tokenize:"):
				return true, true
			}
		}
	}
	return g.byID[at.Object].DeclaresTokens(at)
}

// DeclaresTokens says whether a place holds tokens, if a tag tells. t may be nil.
func (t *Table) DeclaresTokens(at catalog.Place) (holds, known bool) {
	holds = t != nil && t.HasTag(at, catalog.TagTokenized, "true")
	return holds, holds || t != nil && t.HasTag(at, catalog.TagTokenized, "false")
}
