package subjects

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/pii/identifier"
)

// Fate is what erasure does to a person's row.
type Fate uint8

// The fates, mildest first.
const (
	Kept Fate = iota + 1
	Redacted
	Deleted
)

// Claim is what is known of the row that a key came from.
type Claim struct {
	Fate Fate `json:"fate"`
	// Direct is set if the row held one of the person's identities.
	Direct bool `json:"direct,omitempty"`
	// Shared is set if the row is also someone else's. Its children are not followed.
	Shared bool `json:"shared,omitempty"`
	// Asked is set if the row held an identity that the request gave.
	Asked bool `json:"asked,omitempty"`
}

// Person holds everything that leads to someone's rows. A search adds what it learns, and erasure destroys the rows
// it was learned from, so store the Person, encrypted, before changing anything. Values that may not be text are
// stored in hex.
type Person struct {
	// Identifiers are all the values that are, or may be, their identities.
	Identifiers []*Identifier `json:"identifiers,omitempty"`
	// Identities has, by type, the spellings of the identifiers that are followed.
	Identities map[string]Strings `json:"identities"`
	// Keys has, for each set of key columns, the values in the person's rows.
	Keys map[string]byValue[Claim] `json:"keys"`
	// Tokens has, by vault and value, the tokens that were found.
	Tokens map[string]byValue[Strings] `json:"tokens"`
	// Traits has the names and birth dates in their rows, which tell them from others.
	Traits map[string]Strings `json:"traits,omitempty"`
	// Decided has, by table, whether an officer has said that its rows in doubt are the person's.
	Decided map[string]bool `json:"decided,omitempty"`
	// Granted are the places where a value makes a row the person's although that value is not followed elsewhere.
	Granted []catalog.Place `json:"granted,omitempty"`
	// Settled is set once the given identities are known to be one person's. From then on they are weighed like
	// found ones, so that someone who later acquires one of them is not mistaken for the person.
	Settled bool `json:"settled,omitempty"`

	byKey map[identityKey][]*Identifier
}

// UnmarshalJSON implements json.Unmarshaler. It also reads the older format without Identifiers, in which
// Identities held the given identities and Keys held the found ones.
func (p *Person) UnmarshalJSON(text []byte) error {
	type fields Person
	if err := json.Unmarshal(text, (*fields)(p)); err != nil || p.Identifiers != nil {
		return err
	}
	for _, kind := range slices.Sorted(maps.Keys(p.Identities)) {
		spellings := p.Identities[kind].List()
		for _, value := range append(identifier.Specific(kind, spellings), spellings...) {
			p.Identify(kind, value)
		}
	}
	for set, values := range p.Keys {
		if strings.HasPrefix(set, "alias") {
			for value := range values {
				if kind := set[strings.LastIndex(set, "]")+1:]; identifier.Identifies(kind, string(value)) {
					p.learn(kind, string(value), Found)
				}
			}
			delete(p.Keys, set)
		}
	}
	return nil
}

// Key is a value, or for several columns their values with a NUL between.
type Key string

// byValue is a map that JSON stores whole, whatever bytes its keys hold.
type byValue[V any] map[Key]V

// MarshalJSON implements json.Marshaler. It hex-encodes the keys itself, because encoding/json does not call
// MarshalText on a string key.
func (m byValue[V]) MarshalJSON() ([]byte, error) {
	encoded := make(map[string]V, len(m))
	for key, v := range m {
		encoded[hex.EncodeToString([]byte(key))] = v
	}
	return json.Marshal(encoded)
}

// MarshalText implements encoding.TextMarshaler.
func (k Key) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, []byte(k)), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (k *Key) UnmarshalText(text []byte) error {
	raw, err := hex.AppendDecode(nil, text)
	*k = Key(raw)
	return err
}

// Strings is a set of values.
type Strings map[Key]bool

// MarshalJSON implements json.Marshaler.
func (s Strings) MarshalJSON() ([]byte, error) { return byValue[bool](s).MarshalJSON() }

// Add puts values in the set, which it makes if need be.
func (s Strings) Add(values ...string) Strings {
	if s == nil {
		s = Strings{}
	}
	for _, v := range values {
		s[Key(v)] = true
	}
	return s
}

// List gives the values in order.
func (s Strings) List() []string {
	list := make([]string, 0, len(s))
	for v := range s {
		list = append(list, string(v))
	}
	slices.Sort(list)
	return list
}

// NewPerson returns someone of whom nothing is known yet.
func NewPerson() *Person {
	return &Person{Identities: map[string]Strings{}, Keys: map[string]byValue[Claim]{}, Tokens: map[string]byValue[Strings]{}}
}

// Merge makes one Person of the identities and keys of several, to erase them as one.
func Merge(people []*Person) *Person {
	all := NewPerson()
	for _, p := range people {
		for _, id := range p.Identifiers {
			merged, _ := all.learn(id.Type, string(id.Value), id.Origin)
			maps.Copy(merged.Spellings, id.Spellings)
			for _, seen := range id.Seen {
				merged.see(seen.Place, seen.Live)
			}
			merged.Shared, merged.Placeholder = merged.Shared || id.Shared, merged.Placeholder || id.Placeholder
			merged.Followed = (merged.Followed || id.Followed) && !merged.Shared && !merged.Placeholder
		}
		for trait, values := range p.Traits {
			all.addTrait(trait, values.List()...)
		}
		for table, theirs := range p.Decided {
			all.Decide(table, theirs)
		}
		for _, place := range p.Granted {
			all.grant(place)
		}
		for set, keys := range p.Keys {
			for key, claim := range keys {
				all.claim(set, key, claim)
			}
		}
	}
	for _, id := range all.Identifiers {
		if id.Followed {
			all.follow(id)
		}
	}
	return all
}

// Format keeps a Person out of logs and errors.
func (*Person) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "[a person]") }

// Decide records whether the rows of a table that are in doubt are the person's.
func (p *Person) Decide(table string, theirs bool) {
	if p.Decided == nil {
		p.Decided = map[string]bool{}
	}
	p.Decided[table] = theirs
}

// AsGiven is the person as their request names them, with nothing that a search has learned but tokens.
func (p *Person) AsGiven() *Person {
	given := NewPerson()
	given.Tokens = p.Tokens
	for _, id := range p.Identifiers {
		if id.Origin == Given {
			given.Identifiers = append(given.Identifiers,
				&Identifier{Type: id.Type, Value: id.Value, Spellings: maps.Clone(id.Spellings), Origin: Given})
		}
	}
	given.reconsider()
	return given
}

// KeysAlone returns the person reduced to their keys that the given tables' rows hold. The result has no identity,
// but still leads to the rows that an erasure keeps.
func (p *Person) KeysAlone(tables []*graph.Table) *Person {
	bare := NewPerson()
	for _, t := range tables {
		for _, a := range t.Anchors {
			if a.Set != nil && a.Owns() && p.Keys[a.Set.ID] != nil {
				bare.Keys[a.Set.ID] = maps.Clone(p.Keys[a.Set.ID])
			}
		}
	}
	return bare
}

func (p *Person) addTrait(trait string, values ...string) {
	if p.Traits == nil {
		p.Traits = map[string]Strings{}
	}
	p.Traits[trait] = p.Traits[trait].Add(values...)
}

func (p *Person) grant(place catalog.Place) {
	if !slices.Contains(p.Granted, place) {
		p.Granted = append(p.Granted, place)
	}
}

// claim records a key as the person's, and reports whether the Person changed.
func (p *Person) claim(set string, key Key, c Claim) bool {
	if p.Keys[set] == nil {
		p.Keys[set] = map[Key]Claim{}
	}
	old, known := p.Keys[set][key]
	if known {
		c = Claim{max(c.Fate, old.Fate), c.Direct || old.Direct, c.Shared && old.Shared, c.Asked || old.Asked}
	}
	p.Keys[set][key] = c
	return c != old
}

// clone copies everything that a search may need to roll back. Tokens are facts about vaults, so the copy shares
// them.
func (p *Person) clone() *Person {
	c := *p
	c.Identifiers, c.byKey, c.Granted = make([]*Identifier, len(p.Identifiers)), nil, slices.Clone(p.Granted)
	for i, id := range p.Identifiers {
		c.Identifiers[i] = id.clone()
	}
	c.Identities, c.Keys, c.Traits = cloneEach(p.Identities), cloneEach(p.Keys), cloneEach(p.Traits)
	return &c
}

func cloneEach[M ~map[Key]V, V any](all map[string]M) map[string]M {
	all = maps.Clone(all)
	for name, values := range all {
		all[name] = maps.Clone(values)
	}
	return all
}

// Own says that the row with a key is the person's.
func (p *Person) Own(set *graph.KeySet, key Key) {
	p.claim(set.ID, key, Claim{Fate: Deleted, Direct: true})
}
