package subjects

import (
	"fmt"
	"slices"

	"github.com/govd/govd/internal/catalog"
)

func placeWords(place catalog.Place) []string { return words(place.Column + "." + place.Path) }

// separateOtherParties gives a role of its own to a subject column that is named for
// someone else, as recipient_phone is beside the buyer's email.
func (b *roleBuilder) separateOtherParties() {
	for _, a := range b.t.anchors {
		place := a.places[0]
		if a.kind != bySubject || a.declared != b.t || b.node(place) != b.groups.find(restLabel) {
			continue
		}
		for _, party := range placeWords(place) {
			// If the table is named "agents", or the type is agent_id, then "agent" names the row's own person.
			if !slices.Contains(otherPartyWords, party) || hasWord(b.t.Name+" "+a.identity, []string{party}) {
				continue
			}
			if slices.ContainsFunc(b.t.anchors, func(other *anchor) bool {
				return (other.kind == bySubject || other.kind == byChild && other.owns()) &&
					!slices.Contains(placeWords(other.places[0]), party)
			}) {
				b.assign(place, fmt.Sprint(place))
				b.guessed[place] = a.identity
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
		if _, guessed := stems[place]; !guessed && b.node(place) != b.groups.find(restLabel) {
			continue
		}
		var named []catalog.Place
		for _, a := range b.t.anchors {
			subject, stem := a.places[0], stems[a.places[0]]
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
