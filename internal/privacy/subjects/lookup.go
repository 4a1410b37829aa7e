package subjects

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/subjects/filescan"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/pii/identifier"
)

// lookup says, for one anchor, which people each value leads to.
type lookup struct {
	*graph.Anchor
	*valueMatches
}

// valueMatches maps values, in the normal form that an anchor compares, to the people they match.
type valueMatches struct {
	matches map[string][]match
	// wanted has every value ever indexed (of a composite key, its first column). It only grows, so its size tells
	// whether a file has been searched for all of them.
	wanted *identifier.Set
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
	// shared is set for a row's own key when the table's latest version shows that the key is not the person's
	// alone.
	shared bool
}

func (x *lookup) form() filescan.Form { return filescan.Form{Identity: x.Identity, Folded: x.Folded} }

func (s *Search) newValueMatches(name string) *valueMatches {
	if s.wanted[name] == nil {
		s.wanted[name] = new(identifier.Set)
	}
	return &valueMatches{matches: map[string][]match{}, wanted: s.wanted[name],
		spellings: map[*Identifier]int{}, guessed: map[*Identifier]bool{}}
}

func (s *Search) lookupFor(ctx context.Context, a *graph.Anchor) (*lookup, error) {
	if a.Identity != "" {
		return s.identityLookup(ctx, a)
	}
	x := &lookup{a, s.newValueMatches(a.Signature())}
	for i, p := range s.People {
		for key, claim := range p.Keys[a.Set.ID] {
			lapsed := a.Kind == graph.ByKey && a.Declared == a.Set.Table && s.sharedKeys[personKey{i, a.Set.ID, key}]
			if s.skips(a, i, key, claim) && !lapsed {
				continue
			}
			forms, err := s.keyForms(ctx, a, p, key)
			if err != nil {
				return nil, err
			}
			x.add(forms, match{person: i, key: key, claim: claim, shared: lapsed})
		}
	}
	return x, nil
}

func (s *Search) skips(a *graph.Anchor, person int, key Key, claim Claim) bool {
	switch a.Kind {
	case graph.ByOtherChild:
		return false
	case graph.ByDependent:
		return !claim.Asked
	}
	return s.sharedKeys[personKey{person, a.Set.ID, key}] || claim.Shared && a.Kind == graph.ByChild
}

// identityLookup returns the lookup of every identifier of the anchor's type, followed or not. Columns that store a
// type in the same way share one lookup, which grows as the search learns more.
func (s *Search) identityLookup(ctx context.Context, a *graph.Anchor) (*lookup, error) {
	tokens, _ := s.graph.Table(a.Places[0].Object).DeclaresTokens(a.Places[0])
	name := a.Identity + " " + string(a.Steps[0])
	if tokens {
		name += " as tokens"
	}
	if s.identityMatches[name] == nil {
		s.identityMatches[name] = s.newValueMatches(name)
	}
	x := &lookup{a, s.identityMatches[name]}
	for i, p := range s.People {
		for _, id := range p.Identifiers {
			if id.Type == a.Identity && !id.Placeholder {
				if err := s.addIdentifier(ctx, x, match{person: i, id: id}, tokens); err != nil {
					return nil, err
				}
			}
		}
	}
	return x, nil
}

func (s *Search) addIdentifier(ctx context.Context, x *lookup, m match, holdsTokens bool) error {
	p, id, steps := s.People[m.person], m.id, x.Steps[0]
	add := func(m match, spellings []string) error {
		forms, err := s.encodedForms(ctx, p, spellings, steps, holdsTokens)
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

// encodedForms returns the hashes and tokens that may represent the spellings in a column that was filled through
// steps.
func (s *Search) encodedForms(ctx context.Context, p *Person, spellings []string, steps catalog.Steps, holdsTokens bool) ([]string, error) {
	// A column may have been filled, or masked, with hashes that lineage never saw.
	forms, tokens, err := s.Encoder.encode(ctx, s.graph, p, spellings)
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

func (s *Search) keyForms(ctx context.Context, a *graph.Anchor, p *Person, key Key) (forms [][]string, err error) {
	parts := []string{string(key)}
	if len(a.Places) > 1 {
		parts = strings.SplitN(string(key), "\x00", len(a.Places))
	}
	for i, part := range parts {
		values := []string{part}
		if a.Steps[i] != "" && a.Folded {
			values = identifier.Spellings("", part)
		}
		if values, err = s.Encoder.through(ctx, p, a.Steps[i], values); err != nil {
			return nil, err
		}
		forms = append(forms, values)
	}
	return forms, nil
}

func (x *lookup) add(forms [][]string, m match) {
	for _, key := range combine(x.form(), forms) {
		if !slices.Contains(x.matches[key], m) {
			x.matches[key] = append(x.matches[key], m)
		}
	}
	for _, first := range combine(x.form(), forms[:1]) {
		x.wanted.Add(first)
	}
}

// combine gives each way to pick one value for every place, in normal form.
func combine(form filescan.Form, values [][]string) []string {
	keys := []string{""}
	for i, choices := range values {
		var longer []string
		for _, v := range choices {
			normal := string(form.Append(nil, []byte(v)))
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
