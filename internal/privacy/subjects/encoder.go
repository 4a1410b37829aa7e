package subjects

import (
	"context"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/pii"
	"github.com/govd/govd/pii/identifier"
)

// Encoder works out the hashes and tokens of a person's values, so that pseudonymized columns can be searched.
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
			// Match exactly: a key in different letter case is a different key, and an identity's variants are in
			// Spellings.
			if entry.Value.Reveal() == value {
				results[value] = append(results[value], entry.Token.Reveal())
			}
		}
	}
	return results, err
}

// Forms returns the spellings of a person's followed identities of one type, with their Disguises: hashes in plain,
// and vault tokens in tokens.
func (e *Encoder) Forms(ctx context.Context, g *graph.Graph, p *Person, kind string) (plain, tokens []string, err error) {
	for _, id := range p.Identifiers {
		if id.Type == kind && id.Followed {
			digests, more, err := e.Disguises(ctx, g, p, id)
			if err != nil {
				return nil, nil, err
			}
			plain, tokens = slices.Concat(plain, id.Spellings.List(), digests), append(tokens, more...)
		}
	}
	return plain, tokens, nil
}

// Disguises returns the forms that one step of hashing, base64 encoding or tokenizing can have given an identifier.
func (e *Encoder) Disguises(ctx context.Context, g *graph.Graph, p *Person, id *Identifier) (digests, tokens []string, err error) {
	if err := e.learnSpellings(ctx, g, p, id); err != nil {
		return nil, nil, err
	}
	return e.encode(ctx, g, p, id.Spellings.List())
}

func (e *Encoder) encode(ctx context.Context, g *graph.Graph, p *Person, spellings []string) (digests, tokens []string, err error) {
	for _, s := range spellings {
		// These recognize digests that others made; nothing relies on their strength.
		b := []byte(s)
		short, medium, long := md5.Sum(b), sha1.Sum(b), sha256.Sum256(b)
		digests = append(digests, hex.EncodeToString(short[:]), hex.EncodeToString(medium[:]), hex.EncodeToString(long[:]))
		if len(b) >= minEncoded {
			digests = append(digests, base64.StdEncoding.EncodeToString(b))
		}
	}
	for _, secret := range g.Secrets {
		hashes, err := e.through(ctx, p, catalog.Step("salted_hash", secret), spellings)
		if err != nil {
			return nil, nil, err
		}
		digests = append(digests, hashes...)
	}
	for _, vault := range g.Vaults {
		found, err := e.through(ctx, p, catalog.Step("tokenize", vault), spellings)
		if err != nil {
			return nil, nil, err
		}
		tokens = append(tokens, found...)
	}
	return digests, tokens, nil
}

// minEncoded is the shortest value whose base64 is unlikely to occur by chance.
const minEncoded = 9

// learnSpellings adds the spellings of an identifier that only a vault has seen.
func (e *Encoder) learnSpellings(ctx context.Context, g *graph.Graph, p *Person, id *Identifier) error {
	for _, vault := range g.Vaults {
		if err := e.learnSpellingsIn(ctx, vault, p, id); err != nil {
			return err
		}
	}
	return nil
}

func (e *Encoder) learnSpellingsIn(ctx context.Context, vaultID string, p *Person, id *Identifier) error {
	step, value := catalog.Step("spellings "+id.Type, vaultID), string(id.Value)
	if _, looked := e.known[encoded{step, value}]; !looked {
		vault, err := e.Vault(ctx, vaultID)
		if err != nil {
			return err
		}
		found, err := vault.FindAs(ctx, id.Type, id.Spellings.List())
		if err != nil {
			return err
		}
		var stored []string
		for _, entries := range found {
			for _, entry := range entries {
				if identifier.Same(id.Type, entry.Value.Reveal(), value) {
					stored = append(stored, entry.Value.Reveal())
				}
			}
		}
		if e.known == nil {
			e.known = map[encoded][]string{}
		}
		e.known[encoded{step, value}] = stored
	}
	for _, spelling := range e.known[encoded{step, value}] {
		p.spell(id, spelling)
	}
	return nil
}

// reveal gives the value behind a token of any vault, or "".
func (e *Encoder) reveal(ctx context.Context, g *graph.Graph, p *Person, token string) (string, error) {
	for _, vault := range g.Vaults {
		if values, err := e.through(ctx, p, catalog.Step("detokenize", vault), []string{token}); err != nil || len(values) > 0 {
			return strings.Join(values, ""), err
		}
	}
	return "", nil
}
