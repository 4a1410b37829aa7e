package subjects

import (
	"context"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/identity"
	"github.com/govd/govd/pii"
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
}

// Person is all that leads to someone's rows. A search adds what it learns, and
// erasure destroys the sources of that, so store a Person, encrypted, before
// changing anything. Values that need not be text are kept in hex.
type Person struct {
	// Identities has, by type, the spellings that were given and found.
	Identities map[string]Strings `json:"identities"`
	// Keys has, for each set of key columns, the values in the person's rows.
	Keys map[string]byValue[Claim] `json:"keys"`
	// Tokens has, by vault and value, the tokens that were found.
	Tokens map[string]byValue[Strings] `json:"tokens"`
}

// Key is a value, or for several columns their values with a NUL between.
type Key string

// byValue is a map that JSON stores whole, whatever bytes its keys hold.
type byValue[V any] map[Key]V

// MarshalJSON implements json.Marshaler, since it is not asked of a string key itself.
func (m byValue[V]) MarshalJSON() ([]byte, error) {
	encoded := make(map[string]V, len(m))
	for key, v := range m {
		encoded[hex.EncodeToString([]byte(key))] = v
	}
	return json.Marshal(encoded)
}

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
		for kind, spellings := range p.Identities {
			all.Identities[kind] = all.Identities[kind].Add(spellings.List()...)
		}
		for set, keys := range p.Keys {
			for key, claim := range keys {
				all.claim(set, key, claim)
			}
		}
	}
	return all
}

// Format keeps a Person out of logs and errors.
func (*Person) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "[a person]") }

// Identify adds an identity, and reports whether that spelling is new.
func (p *Person) Identify(kind, value string) bool {
	known := p.Identities[kind][Key(value)]
	if !known {
		p.Identities[kind] = p.Identities[kind].Add(identity.Spellings(kind, value)...)
	}
	return !known
}

// Asked reports whether a value is a spelling of an identity that the request gave,
// and not of one that a search found in the person's rows.
func (p *Person) Asked(kind, value string) bool { return p.Identities[kind][Key(value)] }

// Spells reports whether a value is a spelling of one of the person's identities.
func (p *Person) Spells(value string) bool {
	for _, spellings := range p.Identities {
		if spellings[Key(value)] {
			return true
		}
	}
	return false
}

// claim records a key, and reports whether that told anything new.
func (p *Person) claim(set string, key Key, c Claim) bool {
	if p.Keys[set] == nil {
		p.Keys[set] = map[Key]Claim{}
	}
	old, known := p.Keys[set][key]
	if known {
		c = Claim{max(c.Fate, old.Fate), c.Direct || old.Direct, c.Shared && old.Shared}
	}
	p.Keys[set][key] = c
	return c != old
}

func (p *Person) copyKeys() map[string]byValue[Claim] {
	keys := maps.Clone(p.Keys)
	for set, values := range keys {
		keys[set] = maps.Clone(values)
	}
	return keys
}

// Encoder repeats what keyed functions did to a person's values.
type Encoder struct {
	Store *pii.Store

	vaults map[string]*pii.Vault
	known  map[encoded][]string
}

type encoded struct {
	step  catalog.Steps
	value string
}

// Forget drops what is remembered, so that new tokens and key versions are seen.
func (e *Encoder) Forget() { e.vaults, e.known = nil, nil }

// Vault opens a vault once.
func (e *Encoder) Vault(ctx context.Context, id string) (v *pii.Vault, err error) {
	if v = e.vaults[id]; v == nil {
		if v, err = e.Store.Vault(ctx, id); err != nil {
			return nil, err
		}
		if e.vaults == nil {
			e.vaults = map[string]*pii.Vault{}
		}
		e.vaults[id] = v
	}
	return v, nil
}

// through gives what some steps make of values, under every version of each key.
func (e *Encoder) through(ctx context.Context, p *Person, steps catalog.Steps, values []string) ([]string, error) {
	err := steps.Each(func(function, object string) error {
		step, next := catalog.Step(function, object), Strings{}
		if err := e.learn(ctx, function, object, values); err != nil {
			return err
		}
		for _, v := range values {
			results := e.known[encoded{step, v}]
			if function == "tokenize" {
				if p.Tokens[object] == nil {
					p.Tokens[object] = map[Key]Strings{}
				}
				if len(results) > 0 {
					p.Tokens[object][Key(v)] = p.Tokens[object][Key(v)].Add(results...)
				}
				results = p.Tokens[object][Key(v)].List()
			}
			next.Add(results...)
		}
		values = next.List()
		return nil
	})
	return values, err
}

func (e *Encoder) learn(ctx context.Context, function, object string, values []string) error {
	step := catalog.Step(function, object)
	values = slices.DeleteFunc(slices.Clone(values), func(v string) bool { _, ok := e.known[encoded{step, v}]; return ok })
	if len(values) == 0 {
		return nil
	}
	results, err := e.apply(ctx, function, object, values)
	if e.known == nil {
		e.known = map[encoded][]string{}
	}
	for _, v := range values {
		if err == nil {
			e.known[encoded{step, v}] = results[v]
		}
	}
	return err
}

func (e *Encoder) apply(ctx context.Context, function, object string, values []string) (map[string][]string, error) {
	if function == "salted_hash" {
		return e.Store.Hashes(ctx, object, values)
	}
	vault, err := e.Vault(ctx, object)
	if err != nil {
		return nil, err
	}
	results := map[string][]string{}
	if function == "detokenize" {
		revealed, valid := slices.Clone(values), slices.Repeat([]bool{true}, len(values))
		err := vault.Detokenize(ctx, revealed, valid)
		for i, token := range values {
			if valid[i] {
				results[token] = revealed[i : i+1]
			}
		}
		return results, err
	}
	found, err := vault.Find(ctx, values)
	for value, entries := range found {
		for _, entry := range entries {
			// A key is another key in another case; Spellings has an identity's.
			if entry.Value.Reveal() == value {
				results[value] = append(results[value], entry.Token.Reveal())
			}
		}
	}
	return results, err
}

// Forms gives the spellings of a person's identities of one type, and all that
// one hash or one vault can have made of them.
func (e *Encoder) Forms(ctx context.Context, g *Graph, p *Person, kind string) (plain, tokens []string, err error) {
	for _, id := range g.Vaults {
		if err := e.learnSpellings(ctx, id, p, kind); err != nil {
			return nil, nil, err
		}
	}
	spellings := p.Identities[kind].List()
	plain = slices.Clone(spellings)
	for _, s := range spellings {
		// These recognize digests that others made; nothing relies on their strength.
		b := []byte(s)
		plain = append(plain, fmt.Sprintf("%x", md5.Sum(b)), fmt.Sprintf("%x", sha1.Sum(b)), fmt.Sprintf("%x", sha256.Sum256(b)))
		if len(b) >= minEncoded {
			plain = append(plain, base64.StdEncoding.EncodeToString(b))
		}
	}
	for _, id := range g.Secrets {
		hashes, err := e.through(ctx, p, catalog.Step("salted_hash", id), spellings)
		if err != nil {
			return nil, nil, err
		}
		plain = append(plain, hashes...)
	}
	for _, id := range g.Vaults {
		found, err := e.through(ctx, p, catalog.Step("tokenize", id), spellings)
		if err != nil {
			return nil, nil, err
		}
		tokens = append(tokens, found...)
	}
	return plain, tokens, nil
}

// minEncoded is the shortest value whose base64 is unlikely to occur by chance.
const minEncoded = 9

// learnSpellings adds the spellings of an identity that only a vault has seen.
func (e *Encoder) learnSpellings(ctx context.Context, id string, p *Person, kind string) error {
	step := catalog.Step("spellings "+kind, id)
	fresh := slices.DeleteFunc(p.Identities[kind].List(), func(v string) bool { _, ok := e.known[encoded{step, v}]; return ok })
	if len(fresh) == 0 {
		return nil
	}
	vault, err := e.Vault(ctx, id)
	if err != nil {
		return err
	}
	found, err := vault.FindAs(ctx, kind, fresh)
	if err != nil {
		return err
	}
	if e.known == nil {
		e.known = map[encoded][]string{}
	}
	for _, value := range fresh {
		e.known[encoded{step, value}] = nil
		for _, entry := range found[value] {
			if stored := entry.Value.Reveal(); identity.Normalize(kind, stored) == identity.Normalize(kind, value) {
				p.Identify(kind, stored)
			}
		}
	}
	return nil
}
