package subjects

import (
	"context"
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/pii/identifier"
)

// index says, for one anchor, which people each value leads to.
type index struct {
	*anchor
	*lookup
}

// lookup maps values, in the normal form that an anchor compares, to the people they match.
type lookup struct {
	matches map[string][]match
	// wanted has every value ever indexed (of a composite key, its first column). It only grows, so its size tells
	// whether a file has been searched for all of them.
	wanted *identifier.Set
	// hashed is the Search's hashedPhones.
	hashed *atomic.Bool
	// spellings records how many spellings each identifier had when it was indexed, to notice new ones.
	spellings map[*Identifier]int
	// guessed has the phones without a country code whose likely spellings have been put in.
	guessed map[*Identifier]bool
}

type match struct {
	person int
	// key is, for a key, its value before any hashing or tokenizing. For an identifier it is the hash or token that
	// matched, or empty if the identifier itself did.
	key   Key
	claim Claim
	id    *Identifier
	// guess is the spelling behind key when that spelling is only a guess, such as a phone with an assumed country
	// code.
	guess string
	// lapsed is set for a row's own key when the table's latest version shows that the key is not the person's
	// alone.
	lapsed bool
}

// normal appends the form in which an anchor compares a value.
func (a *anchor) normal(out, value []byte) []byte {
	switch {
	case a.identity != "":
		return identifier.AppendKey(out, a.identity, value)
	case a.folded:
		return identifier.Append(out, "username", value)
	}
	return append(out, value...)
}

func (s *Search) newLookup(name string) *lookup {
	if s.wanted[name] == nil {
		s.wanted[name] = new(identifier.Set)
	}
	return &lookup{matches: map[string][]match{}, wanted: s.wanted[name], hashed: s.hashedPhones,
		spellings: map[*Identifier]int{}, guessed: map[*Identifier]bool{}}
}

func (s *Search) index(ctx context.Context, a *anchor) (*index, error) {
	if a.identity != "" {
		return s.identityIndex(ctx, a)
	}
	x := &index{a, s.newLookup(a.signature())}
	for i, p := range s.People {
		for key, claim := range p.Keys[a.set.id] {
			lapsed := a.kind == byKey && a.declared == a.set.table && s.disowned[possession{i, a.set.id, key}]
			if s.skips(a, i, key, claim) && !lapsed {
				continue
			}
			forms, err := s.keyForms(ctx, a, p, key)
			if err != nil {
				return nil, err
			}
			x.add(forms, match{person: i, key: key, claim: claim, lapsed: lapsed})
		}
	}
	return x, nil
}

func (s *Search) skips(a *anchor, person int, key Key, claim Claim) bool {
	switch a.kind {
	case watch:
		return false
	case byDependent:
		return !claim.Asked
	}
	return s.disowned[possession{person, a.set.id, key}] || claim.Shared && a.kind == byChild
}

// identityIndex returns the index of every identifier of the anchor's type, followed or not. Columns that store a
// type in the same way share one index, which grows as the search learns more.
func (s *Search) identityIndex(ctx context.Context, a *anchor) (*index, error) {
	tokens, _ := s.graph.byID[a.places[0].Object].declaresTokens(a.places[0])
	name := a.identity + " " + string(a.steps[0])
	if tokens {
		name += " as tokens"
	}
	if s.lookups[name] == nil {
		s.lookups[name] = s.newLookup(name)
	}
	x := &index{a, s.lookups[name]}
	for i, p := range s.People {
		for _, id := range p.Identifiers {
			if id.Type == a.identity && !id.Placeholder {
				if err := s.addIdentifier(ctx, x, match{person: i, id: id}, tokens); err != nil {
					return nil, err
				}
			}
		}
	}
	return x, nil
}

func (s *Search) addIdentifier(ctx context.Context, x *index, m match, holdsTokens bool) error {
	p, id, steps := s.People[m.person], m.id, x.steps[0]
	add := func(m match, spellings []string) error {
		forms, err := s.disguises(ctx, p, spellings, steps, holdsTokens)
		for _, form := range forms {
			m.key = Key(form)
			x.add([][]string{{form}}, m)
		}
		return err
	}
	if x.spellings[id] != len(id.Spellings) {
		if err := s.Encoder.learnSpellings(ctx, s.graph, p, id); err != nil {
			return err
		}
		if x.spellings[id] = len(id.Spellings); steps == "" {
			x.add([][]string{{string(id.Value)}}, m)
		}
		if err := add(m, id.Spellings.List()); err != nil {
			return err
		}
		// An id may have been stored all in upper or all in lower case. Other mixes of case may be other people's
		// ids.
		for _, m.guess = range identifier.Spellings("", string(id.Value)) {
			if id.Spellings[Key(m.guess)] && identifier.Same(id.Type, m.guess, string(id.Value)) || identifier.Rule(id.Type) != "other" {
				continue
			}
			if m.key = Key(m.guess); steps == "" {
				x.add([][]string{{m.guess}}, m)
			}
			if err := add(m, []string{m.guess}); err != nil {
				return err
			}
		}
	}
	// A hash cannot be compared with a phone that lacks its country code, so each country's is tried.
	if id.Type != "phone" || x.guessed[id] || steps == "" && !holdsTokens && !s.hashedPhones.Load() {
		return nil
	}
	x.guessed[id] = true
	for _, value := range id.Values() {
		for _, m.guess = range identifier.Guesses(id.Type, value) {
			if err := add(m, []string{m.guess}); err != nil {
				return err
			}
		}
	}
	return nil
}

// disguises returns the hashes and tokens that may represent the spellings in a column that was filled through
// steps.
func (s *Search) disguises(ctx context.Context, p *Person, spellings []string, steps catalog.Steps, holdsTokens bool) ([]string, error) {
	// A column may have been filled, or masked, with hashes that lineage never saw.
	forms, tokens, err := s.Encoder.disguise(ctx, s.graph, p, spellings)
	if err != nil {
		return nil, err
	}
	// A token that looks like a value could be someone's real one, unless the column is known to hold tokens.
	forms = append(forms, slices.DeleteFunc(tokens, func(token string) bool { return !holdsTokens && !Unmistakable(token) })...)
	if steps == "" {
		return forms, nil
	}
	return s.Encoder.through(ctx, p, steps, append(forms, spellings...))
}

// spells reports whether a stored value really is the match's identifier. Equal lookup keys do not prove that: a
// phone's key is only its last digits.
func (m match) spells(value string) bool {
	want := m.key
	if want == "" {
		want = m.id.Value
	}
	return string(want) == value || identifier.Same(m.id.Type, string(want), value)
}

// Unmistakable reports whether a token is too long to equal anyone's real value by chance: its letters and digits
// can encode at least 80 bits. No card number, phone number or 64-bit integer is that long.
func Unmistakable(token string) bool {
	bits := 0.0
	for _, c := range []byte(token) {
		if c-'0' < 10 {
			bits += math.Log2(10)
		} else if c|0x20-'a' < 26 {
			bits += math.Log2(26)
		}
	}
	return bits >= 80
}

func (s *Search) keyForms(ctx context.Context, a *anchor, p *Person, key Key) (forms [][]string, err error) {
	parts := []string{string(key)}
	if len(a.places) > 1 {
		parts = strings.SplitN(string(key), "\x00", len(a.places))
	}
	for i, part := range parts {
		values := []string{part}
		if a.steps[i] != "" && a.folded {
			values = identifier.Spellings("", part)
		}
		if values, err = s.Encoder.through(ctx, p, a.steps[i], values); err != nil {
			return nil, err
		}
		forms = append(forms, values)
	}
	return forms, nil
}

func (x *index) add(forms [][]string, m match) {
	for _, key := range x.combine(forms) {
		if !slices.Contains(x.matches[key], m) {
			x.matches[key] = append(x.matches[key], m)
		}
	}
	for _, first := range x.combine(forms[:1]) {
		x.wanted.Add(first)
	}
}

// combine gives each way to pick one value for every place, in normal form.
func (a *anchor) combine(values [][]string) []string {
	keys := []string{""}
	for i, choices := range values {
		var longer []string
		for _, v := range choices {
			normal := string(a.normal(nil, []byte(v)))
			for _, key := range keys {
				if i > 0 {
					key += "\x00"
				}
				if normal != "" {
					longer = append(longer, key+normal)
				}
			}
		}
		keys = longer
	}
	return keys
}
