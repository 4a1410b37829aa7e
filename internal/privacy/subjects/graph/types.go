package graph

import (
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/pii/identifier"
)

// Strength says how surely two rows that hold the same value are about one person.
type Strength uint8

// The strengths, weakest first.
const (
	NoLink     Strength = iota
	Shareable           // a phone or a device, which a household shares
	Mailbox             // an email or a user name, which is seldom shared or recycled
	PersonalID          // a customer number, a national id or a row's key
)

// IdentityType says how much a type of identity proves about whose a row is.
type IdentityType struct {
	Strength
	// Overrules is the strongest link that two different values of this type outweigh. For example, two rows that
	// share a phone but have different emails may be two people's.
	Overrules Strength
	// Unique is set if people have one value each.
	Unique bool
}

// classify works out the graph's types of identity, and what its tables' keys stand for.
func (g *Graph) classify(all []*Table) {
	g.types, g.subjectTypes = map[string]IdentityType{}, map[string]bool{}
	for _, t := range all {
		for _, s := range t.Subjects() {
			g.subjectTypes[s.Identity] = true
			isKey := slices.ContainsFunc(t.KeySets, func(set *KeySet) bool {
				return !set.Upward && slices.Equal(set.Places, []catalog.Place{s.Place})
			})
			if isKey && !hasWord(s.Identity, thingWords) && typeNamed(s.Identity).Strength != Mailbox {
				g.types[s.Identity] = IdentityType{PersonalID, PersonalID, true}
			}
		}
	}
	for _, t := range all {
		for _, s := range t.Subjects() {
			switch {
			case t.HasTag(s.Place, catalog.TagUnique, "true"):
				g.types[s.Identity] = IdentityType{PersonalID, PersonalID, true}
			case t.HasTag(s.Place, catalog.TagUnique, "false"):
				g.types[s.Identity] = IdentityType{Strength: Shareable}
			}
		}
	}
	for _, t := range all {
		t.Grain = g.grainOf(t)
		for _, set := range t.KeySets {
			set.Grain = t.Grain
		}
	}
}

func (g *Graph) grainOf(t *Table) Grain {
	named, child := NamedGrain(t.Name), false
	for _, a := range t.Anchors {
		if a.Kind == BySubject && a.Declared == t && g.TypeOf(a.Identity).Unique &&
			slices.ContainsFunc(t.KeySets, func(set *KeySet) bool { return !set.Upward && slices.Equal(set.Places, a.Places) }) {
			return PersonGrain
		}
		child = child || a.Kind == ByChild && a.Declared == t && a.Action != catalog.EraseSetNull
	}
	if child && named == UnknownGrain {
		return EventGrain
	}
	return named
}

// IsIdentity reports whether a `pii` value of a type can stand for a person.
func (g *Graph) IsIdentity(kind string) bool {
	return slices.Contains(DistinctiveTypes, kind) || g.subjectTypes[kind] && identifier.Rule(kind) == "other"
}

// TypeOf returns what the tags and keys, or else its name, say of a type of identity.
func (g *Graph) TypeOf(kind string) IdentityType {
	if known, ok := g.types[kind]; ok {
		return known
	}
	return typeNamed(kind)
}

var namedTypes = map[string]IdentityType{
	"email":       {Strength: Mailbox, Overrules: Shareable},
	"username":    {Strength: Mailbox, Overrules: Shareable},
	"national_id": {PersonalID, PersonalID, true},
	"phone":       {Strength: Shareable},
}

// typeNamed guesses a type's properties from its name. For an unknown name it is cautious both ways: equal values
// are weak evidence of one person, and different values are strong evidence of two.
func typeNamed(kind string) IdentityType {
	if known, ok := namedTypes[kind]; ok {
		return known
	}
	switch {
	case hasWord(kind, []string{"email", "mail"}):
		return namedTypes["email"]
	case hasWord(kind, thingWords):
		return IdentityType{Strength: Shareable}
	case hasWord(kind, personWords):
		return IdentityType{PersonalID, PersonalID, true}
	}
	return IdentityType{Strength: Shareable, Overrules: Mailbox}
}

// DistinctiveTypes are those of which one value is seldom in two people's rows by chance.
var DistinctiveTypes = []string{"email", "phone", "username", "national_id", "iban", "credit_card"}

// IsDistinctive reports whether a value of a type, such as an email, is unlikely to be in two people's rows by
// chance.
func IsDistinctive(kind string) bool { return slices.Contains(DistinctiveTypes, kind) }
