package subjects

import (
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/pii/identifier"
)

// reading is what one anchor's places hold in a row.
type reading struct {
	*lookup
	// found has the matches of a key.
	found []match
	// values are those of an identity's place.
	values []stored
}

// stored is a value that may be an identity, with the identifiers that have the same lookup key.
type stored struct {
	text string
	// same are the identifiers that the value is a spelling of. near are the rest, such as a phone with the same
	// last digits.
	same, near []match
}

// identifier returns the person's identifier that the value spells, or nil. Of several, it picks the highest
// Origin.
func (v stored) identifier(person int) (best *Identifier) {
	for _, m := range v.same {
		if m.person == person && (best == nil || m.id.Origin > best.Origin) {
			best = m.id
		}
	}
	return best
}

// read gives an anchor's reading of a row, and false if the row holds nothing there.
func (x *lookup) read(f *File, row int64) (reading, bool) {
	r := reading{lookup: x}
	if x.Identity == "" {
		keys := combine(x.form(), f.valuesAt(row, x.Places))
		for _, key := range keys {
			r.found = append(r.found, x.matches[key]...)
		}
		return r, len(keys) > 0
	}
	for _, text := range f.at(row, x.Places[0]) {
		key, v := identifier.Key(x.Identity, text), stored{text: text}
		for _, m := range x.matches[key] {
			if m.spells(text) {
				v.same = append(v.same, m)
			} else if m.key == "" {
				v.near = append(v.near, m)
			}
		}
		if key != "" {
			r.values = append(r.values, v)
		}
	}
	return r, len(r.values) > 0
}

func (c *content) valuesAt(row int64, places []catalog.Place) [][]string {
	values := make([][]string, len(places))
	for i, place := range places {
		values[i] = c.at(row, place)
	}
	return values
}

// people lists those whom the reading concerns, perhaps several times.
func (r reading) people() (all []int) {
	for _, m := range r.found {
		all = append(all, m.person)
	}
	for _, v := range r.values {
		for _, m := range slices.Concat(v.same, v.near) {
			all = append(all, m.person)
		}
	}
	return all
}

// match gives what ties the reading to a person: a key of theirs, or an identifier that is followed.
func (r reading) match(person int) (best match, found bool) {
	if i := slices.IndexFunc(r.found, func(m match) bool { return m.person == person && !m.shared }); i >= 0 {
		return r.found[i], true
	}
	for _, v := range r.values {
		if id := v.identifier(person); id != nil && id.Followed && !best.claim.Asked {
			best, found = match{person: person, id: id, claim: Claim{Fate: Deleted, Direct: true, Asked: id.Origin == Given}}, true
		}
	}
	return best, found
}
