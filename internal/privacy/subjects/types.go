package subjects

import (
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/pii/identifier"
)

// strength says how surely two rows that hold the same value are about one person.
type strength uint8

const (
	noLink     strength = iota
	shareable           // a phone or a device, which a household shares
	mailbox             // an email or a user name, which is seldom shared or recycled
	personalID          // a customer number, a national id or a row's key
)

// identityType says how much a type of identity proves about whose a row is.
type identityType struct {
	strength
	// overrules is the strongest link that two different values of this type outweigh. For example, two rows that
	// share a phone but have different emails may be two people's.
	overrules strength
	// unique is set if people have one value each.
	unique bool
}

// classify works out the graph's types of identity, and what its tables' keys stand for.
func (g *Graph) classify(all []*Table) {
	g.types, g.subjectTypes = map[string]identityType{}, map[string]bool{}
	for _, t := range all {
		for _, s := range t.Subjects() {
			g.subjectTypes[s.Identity] = true
			isKey := slices.ContainsFunc(t.sets, func(set *keySet) bool {
				return !set.upward && slices.Equal(set.places, []catalog.Place{s.Place})
			})
			if isKey && !hasWord(s.Identity, thingWords) && typeNamed(s.Identity).strength != mailbox {
				g.types[s.Identity] = identityType{personalID, personalID, true}
			}
		}
	}
	for _, t := range all {
		for _, s := range t.Subjects() {
			switch {
			case t.tagged(s.Place, catalog.TagUnique, "true"):
				g.types[s.Identity] = identityType{personalID, personalID, true}
			case t.tagged(s.Place, catalog.TagUnique, "false"):
				g.types[s.Identity] = identityType{strength: shareable}
			}
		}
	}
	for _, t := range all {
		t.grain = g.grainOf(t)
		for _, set := range t.sets {
			set.grain = t.grain
		}
	}
}

func (g *Graph) grainOf(t *Table) grain {
	named, child := grainOf(t.Name), false
	for _, a := range t.anchors {
		if a.kind == bySubject && a.declared == t && g.typeOf(a.identity).unique &&
			slices.ContainsFunc(t.sets, func(set *keySet) bool { return !set.upward && slices.Equal(set.places, a.places) }) {
			return personGrain
		}
		child = child || a.kind == byChild && a.declared == t && a.action != catalog.EraseSetNull
	}
	if child && named == unknownGrain {
		return eventGrain
	}
	return named
}

// isIdentity reports whether a `pii` value of a type can stand for a person.
func (g *Graph) isIdentity(kind string) bool {
	return slices.Contains(distinctiveTypes, kind) || g.subjectTypes[kind] && identifier.Rule(kind) == "other"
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

func (g *Graph) typeOf(kind string) identityType {
	if known, ok := g.types[kind]; ok {
		return known
	}
	return typeNamed(kind)
}

var namedTypes = map[string]identityType{
	"email":       {strength: mailbox, overrules: shareable},
	"username":    {strength: mailbox, overrules: shareable},
	"national_id": {personalID, personalID, true},
	"phone":       {strength: shareable},
}

// typeNamed guesses a type's properties from its name. For an unknown name it is cautious both ways: equal values
// are weak evidence of one person, and different values are strong evidence of two.
func typeNamed(kind string) identityType {
	if known, ok := namedTypes[kind]; ok {
		return known
	}
	switch {
	case hasWord(kind, []string{"email", "mail"}):
		return namedTypes["email"]
	case hasWord(kind, thingWords):
		return identityType{strength: shareable}
	case hasWord(kind, personWords):
		return identityType{personalID, personalID, true}
	}
	return identityType{strength: shareable, overrules: mailbox}
}

// distinctiveTypes are those of which one value is seldom in two people's rows by chance.
var distinctiveTypes = []string{"email", "phone", "username", "national_id", "iban", "credit_card"}

// IsDistinctive reports whether a value of a type, such as an email, is unlikely to be in two people's rows by
// chance.
func IsDistinctive(kind string) bool { return slices.Contains(distinctiveTypes, kind) }
