package subjects

import (
	"maps"
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/pii/identifier"
)

// Origin says how an identifier came to be known. A higher value is stronger evidence that it is the person's.
type Origin uint8

// The origins.
const (
	// Listed is a value that appears in a list beside one of the person's identities.
	Listed Origin = iota + 1
	// Possible is a value in a row that is, or may be, the person's, where nothing declares it to be their
	// identity: in a `pii` column, for example. A search never follows it on its own.
	Possible
	// Found is a `subject` value of one of the person's rows.
	Found
	// Given is named by the request.
	Given
)

// Identifier is one value that is, or may be, an identity of the person's.
type Identifier struct {
	Type string `json:"type"`
	// Value is the spelling that the request gave, or else the most specific spelling found.
	Value     Key     `json:"value"`
	Spellings Strings `json:"spellings"`
	Origin    Origin  `json:"origin"`
	// Seen has the places at which the person's own rows hold it.
	Seen []Seen `json:"seen,omitempty"`
	// Followed is set if every row that holds the identifier counts as the person's.
	Followed bool `json:"followed,omitempty"`
	// Shared is set once the identifier has been found to be someone else's too. Later searches do not clear it.
	Shared bool `json:"shared,omitempty"`
	// Placeholder is set if it identifies nobody, as "n/a" or a switchboard's number does.
	Placeholder bool `json:"placeholder,omitempty"`

	// contested is set while the latest weighing has found evidence against following the identifier.
	contested bool
	// number is set once a numeric column is seen to hold the identifier, which shows that leading zeros are not
	// significant.
	number bool
}

// Seen is a place at which a person's rows hold an identifier.
type Seen struct {
	Place catalog.Place `json:"place"`
	// Live is set if such a row was in the table's latest version.
	Live bool `json:"live,omitempty"`
}

// theirs reports whether the identifier is the person's, even if someone else shares it.
func (id *Identifier) theirs() bool { return id.Origin >= Found && !id.Placeholder }

// pending reports whether the identifier is the person's but is neither followed nor known to be shared yet.
func (id *Identifier) pending() bool { return id.theirs() && !id.Followed && !id.Shared }

// Values returns the identifier's most specific spellings. For example, a phone with its country code replaces the
// same number without one.
func (id *Identifier) Values() []string {
	return identifier.Specific(id.Type, append([]string{string(id.Value)}, id.Spellings.List()...))
}

func (id *Identifier) seenAt(place catalog.Place) (seen, live bool) {
	i := slices.IndexFunc(id.Seen, func(s Seen) bool { return s.Place == place })
	return i >= 0, i >= 0 && id.Seen[i].Live
}

func (id *Identifier) see(place catalog.Place, live bool) {
	if i := slices.IndexFunc(id.Seen, func(s Seen) bool { return s.Place == place }); i >= 0 {
		id.Seen[i].Live = id.Seen[i].Live || live
	} else {
		id.Seen = append(id.Seen, Seen{place, live})
	}
}

func (id *Identifier) clone() *Identifier {
	c := *id
	c.Spellings, c.Seen = maps.Clone(id.Spellings), slices.Clone(id.Seen)
	return &c
}

// Identify adds an identity that a request gives, and reports whether the Person changed.
func (p *Person) Identify(kind, value string) bool {
	id, changed := p.learn(kind, value, Given)
	changed = changed || !id.Followed
	id.Shared, id.Placeholder = false, false
	p.follow(id)
	return changed
}

// Asked reports whether a value is a spelling of an identity that the request gave,
// and not of one that a search found in the person's rows.
func (p *Person) Asked(kind, value string) bool {
	return slices.ContainsFunc(p.Identifiers, func(id *Identifier) bool {
		return id.Origin == Given && id.Type == kind && id.Spellings[Key(value)]
	})
}

// HasIdentity reports whether a value, however it is spelled, is one of the person's followed identities of a type.
func (p *Person) HasIdentity(kind, value string) bool {
	return slices.ContainsFunc(p.Identities[kind].List(), func(own string) bool { return identifier.Same(kind, own, value) })
}

// Spells reports whether a value is a spelling of one of the person's identities.
func (p *Person) Spells(value string) bool {
	for _, spellings := range p.Identities {
		if spellings[Key(value)] {
			return true
		}
	}
	return false
}

// identityKey indexes identities. All spellings of one identity have the same key, but so may those of two: a
// phone's key is only its last digits.
type identityKey struct{ kind, key string }

func keyOf(kind string, value Key) identityKey {
	return identityKey{kind, identifier.Key(kind, string(value))}
}

// is reports whether a value of the identifier's type is a spelling of it.
func (id *Identifier) is(value Key) bool {
	return identifier.Same(id.Type, string(id.Value), string(value))
}

// learn finds or adds the identifier of which value is a spelling, and reports whether the Person changed.
func (p *Person) learn(kind, value string, origin Origin) (id *Identifier, changed bool) {
	if p.byKey == nil {
		p.byKey = map[identityKey][]*Identifier{}
		for _, id := range p.Identifiers {
			key := keyOf(id.Type, id.Value)
			p.byKey[key] = append(p.byKey[key], id)
		}
	}
	key := keyOf(kind, Key(value))
	i := slices.IndexFunc(p.byKey[key], func(id *Identifier) bool { return id.Value == Key(value) || id.is(Key(value)) })
	if i < 0 {
		id = &Identifier{Type: kind, Value: Key(value)}
		p.Identifiers, p.byKey[key] = append(p.Identifiers, id), append(p.byKey[key], id)
	} else {
		id = p.byKey[key][i]
	}
	changed = p.spell(id, value) || origin > id.Origin
	id.Origin = max(id.Origin, origin)
	return id, changed
}

// spell adds a spelling to an identifier, and reports whether it is new. Every spelling is kept, since any of them
// may have been hashed.
func (p *Person) spell(id *Identifier, value string) bool {
	if id.Spellings[Key(value)] {
		return false
	}
	id.Spellings = id.Spellings.Add(append(identifier.Spellings(id.Type, value), value)...)
	if best := identifier.Specific(id.Type, []string{string(id.Value), value}); id.Origin != Given && len(best) == 1 {
		id.Value = Key(best[0])
	}
	if id.Followed {
		p.follow(id)
	}
	return true
}

func (p *Person) follow(id *Identifier) {
	if id.Followed = true; p.Identities[id.Type] == nil {
		p.Identities[id.Type] = Strings{}
	}
	maps.Copy(p.Identities[id.Type], id.Spellings)
}

// reconsider stops following the identifiers that earlier searches chose to follow, so that the next search decides
// again from the current tables.
func (p *Person) reconsider() {
	p.Identities = map[string]Strings{}
	for _, id := range p.Identifiers {
		if id.Followed, id.contested = false, false; id.Origin == Given && !id.Shared && !p.Settled {
			p.follow(id)
		}
	}
}

// FoundIdentities counts, by type, the identities that searches have followed beyond those given.
func (p *Person) FoundIdentities() map[string]int {
	var counts map[string]int
	for _, id := range p.Identifiers {
		if id.Followed && id.Origin != Given {
			if counts == nil {
				counts = map[string]int{}
			}
			counts[id.Type]++
		}
	}
	return counts
}

// Names reports whether a text that contains the identifier counts as a mention of the person. That is true of a
// followed identifier, and of a distinctive one that nobody shares, such as a phone in a `pii` column of their rows
// only.
func (id *Identifier) Names() bool { return id.Followed || id.distinctive() && !id.Shared }

// MayName reports whether a text that contains the identifier may be about either the person or someone who shares
// it.
func (id *Identifier) MayName() bool { return !id.Followed && id.distinctive() && id.Shared }

func (id *Identifier) distinctive() bool {
	return graph.IsDistinctive(id.Type) && !id.Placeholder && (len(id.Seen) > 0 || id.Origin == Given)
}
