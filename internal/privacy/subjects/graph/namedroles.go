package graph

import (
	"fmt"
	"slices"

	"github.com/govd/govd/internal/catalog"
)

func placeWords(place catalog.Place) []string { return words(place.Column + "." + place.Path) }

// separateOtherParties gives a role of its own to a subject column that is named for
// someone else, as recipient_phone is beside the buyer's email.
func (b *roleBuilder) separateOtherParties() {
	for _, a := range b.t.Anchors {
		place := a.Places[0]
		if a.Kind != BySubject || a.Declared != b.t || b.node(place) != b.groups.Find(restLabel) {
			continue
		}
		for _, party := range placeWords(place) {
			// If the table is named "agents", or the type is agent_id, then "agent" names the row's own person.
			if !slices.Contains(otherPartyWords, party) || hasWord(b.t.Name+" "+a.Identity, []string{party}) {
				continue
			}
			if slices.ContainsFunc(b.t.Anchors, func(other *Anchor) bool {
				return (other.Kind == BySubject || other.Kind == ByChild && other.Owns()) &&
					!slices.Contains(placeWords(other.Places[0]), party)
			}) {
				b.assign(place, fmt.Sprint(place))
				b.guessed[place] = a.Identity
			}
		}
	}
}

// gatherByName adds to each guessed role the personal columns that are named for the
// same party: to_name and to_phone go with to_email.
func (b *roleBuilder) gatherByName() {
	stems := map[catalog.Place][]string{}
	for place, kind := range b.guessed {
		stems[place] = slices.DeleteFunc(placeWords(place), func(word string) bool {
			return word == "id" || slices.Contains(ownWords, word) || slices.Contains(words(kind), word)
		})
	}
	for _, place := range b.t.Personal {
		if _, guessed := stems[place]; !guessed && b.node(place) != b.groups.Find(restLabel) {
			continue
		}
		var named []catalog.Place
		for _, a := range b.t.Anchors {
			subject, stem := a.Places[0], stems[a.Places[0]]
			if len(stem) > 0 && subject != place && !slices.Contains(named, subject) &&
				!slices.ContainsFunc(stem, func(word string) bool { return !slices.Contains(placeWords(place), word) }) {
				named = append(named, subject)
			}
		}
		// Two columns of one type stay two people: to_email and to_email2.
		kinds := []string{b.guessed[place]}
		for _, subject := range named {
			kinds = append(kinds, b.guessed[subject])
		}
		if slices.Sort(kinds); len(slices.Compact(kinds)) == len(named)+1 {
			for _, subject := range named {
				if _, guessed := stems[place]; !guessed || slices.Equal(stems[place], stems[subject]) {
					b.assign(place, subject)
				}
			}
		}
	}
}

// A trait is a name or a birth date. It identifies nobody, but two rows that
// differ in one are about two people. Traits are kept by "type/table".
const (
	TraitName  = "name"
	TraitBirth = "birth_date"
)

// findTraits gives each role the places that hold its person's name or birth date as it is.
func (t *Table) findTraits() {
	for _, tag := range t.tags {
		place := tag.Place
		altered := slices.ContainsFunc(t.Lineage, func(e catalog.Edge) bool {
			return e.Target.Whole() == place.Whole() && e.Source.Object != "" && (e.Steps != "" || e.Relation == catalog.Masked)
		})
		if tag.Name != catalog.TagPII || tag.Value != TraitName && tag.Value != TraitBirth || altered ||
			NamesOtherParty(place) {
			continue
		}
		r := t.RoleOf(place)
		if r.Traits == nil {
			r.Traits = map[string][]catalog.Place{}
		}
		r.Traits[tag.Value] = append(r.Traits[tag.Value], place)
	}
}
