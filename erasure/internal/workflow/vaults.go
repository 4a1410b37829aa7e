package workflow

import (
	"context"
	"slices"

	"github.com/govd/govd/erasure/internal/suppression"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/pii"
	"github.com/govd/govd/pii/identifier"
)

// vaultDeletion lists the entries of one vault that are to be deleted for one case.
type vaultDeletion struct {
	*Case
	vault  *pii.Vault
	tokens []string
}

func fold(value string) string { return identifier.Normalize("email", value) }

// vaultDeletions picks the vault entries to delete: the entries of the people's identities, and the entries of their
// other personal values unless someone else's row holds the value or its token.
func (p *Pass) vaultDeletions(ctx context.Context) (all []vaultDeletion, err error) {
	type candidate struct {
		doomed int
		token  string
		entryMatch
	}
	var candidates []candidate
	wanted := map[string]bool{}
	p.tokenDoubts = map[*Case][]catalog.Place{}
	for _, id := range p.graph.Vaults {
		vault, err := p.search.Encoder.Vault(ctx, id)
		if err != nil {
			return nil, err
		}
		for _, c := range p.cases {
			own, others, err := p.entriesOf(ctx, vault, c)
			if err != nil {
				return nil, err
			}
			for token, e := range others {
				candidates = append(candidates, candidate{len(all), token, e})
				wanted[fold(token)], wanted[fold(e.value)] = true, true
			}
			all = append(all, vaultDeletion{c, vault, own})
		}
	}
	used, err := p.inUse(ctx, wanted)
	for _, c := range candidates {
		switch d := &all[c.doomed]; {
		case used[fold(c.token)] || used[fold(c.value)]:
		case c.doubts != nil:
			p.tokenDoubts[d.Case] = append(p.tokenDoubts[d.Case], c.doubts...)
		default:
			d.tokens = append(d.tokens, c.token)
		}
	}
	if err != nil {
		return nil, err
	}
	return all, p.keepHeldTokens(ctx, all)
}

// keepHeldTokens keeps the entries whose tokens are in a held table.
func (p *Pass) keepHeldTokens(ctx context.Context, all []vaultDeletion) error {
	tokens := subjects.Strings{}
	for _, d := range all {
		tokens.Add(d.tokens...)
	}
	for _, f := range p.folders {
		for _, file := range f.Files {
			if p.held[f.ID] == nil || len(tokens) == 0 || file.Named == nil {
				continue
			}
			err := file.Each(ctx, tokenPlaces(f), func(text string) bool { return tokens[subjects.Key(text)] },
				func(_ int64, _ catalog.Place, text string) {
					for i, d := range all {
						if at := slices.Index(d.tokens, text); at >= 0 {
							all[i].tokens = slices.Delete(d.tokens, at, at+1)
							d.Record.Table(f.ID) // so that the hold is among its obstacles
						}
					}
				})
			if f.Note(err) != nil {
				return err
			}
		}
	}
	return nil
}

// tokenPlaces lists a table's personal and tokenized places.
func tokenPlaces(f *subjects.Folder) []catalog.Place {
	places := slices.Clone(f.Personal)
	for _, e := range f.Lineage {
		if e.Steps != "" {
			places = append(places, e.Target)
		}
	}
	return places
}

// entryMatch is a vault entry that matches a value in a person's rows.
type entryMatch struct {
	value string
	// doubts lists the places where the person's value equalled the entry's token, if none of them is known to hold
	// tokens.
	doubts []catalog.Place
}

// entriesOf gives the tokens of a person's identities, and by token, the other
// entries that their rows lead to.
func (p *Pass) entriesOf(ctx context.Context, vault *pii.Vault, c *Case) (own []string, others map[string]entryMatch, err error) {
	tokens, others := subjects.Strings{}, map[string]entryMatch{}
	for _, spellings := range c.Record.Person.Identities {
		found, err := vault.Find(ctx, spellings.List())
		if err != nil {
			return nil, nil, err
		}
		for _, entries := range found {
			for _, e := range entries {
				if spellings[subjects.Key(e.Value.Reveal())] {
					tokens.Add(e.Token.Reveal())
				}
			}
		}
	}
	cells := c.Record.Personal.List()
	found, err := vault.Find(ctx, cells)
	if err != nil {
		return nil, nil, err
	}
	for _, entries := range found {
		for _, e := range entries {
			others[e.Token.Reveal()] = entryMatch{value: e.Value.Reveal()}
		}
	}
	values, valid := slices.Clone(cells), slices.Repeat([]bool{true}, len(cells))
	err = vault.Detokenize(ctx, values, valid)
	for i, token := range cells {
		// A real value of the person's can be someone else's token of the same shape.
		switch _, reached := others[token]; {
		case !valid[i] || reached:
		case subjects.Unmistakable(token):
			others[token] = entryMatch{value: values[i]}
		case found[token] != nil || c.Record.Person.Spells(token):
		case !vault.Mimics():
			others[token] = entryMatch{value: values[i]}
		default:
			if certain, doubts := p.wasToken(c, token); certain || doubts != nil {
				others[token] = entryMatch{values[i], doubts}
			}
		}
	}
	for token := range tokens {
		delete(others, string(token))
	}
	return tokens.List(), others, err
}

// wasToken reports whether a person's short value came from a place known to hold tokens. If not, doubts lists the
// places that had the value and may or may not hold tokens.
func (p *Pass) wasToken(c *Case, value string) (certain bool, doubts []catalog.Place) {
	for _, t := range c.Record.Tables {
		for _, cells := range t.Short {
			if !cells.Values[subjects.Key(value)] {
				continue
			}
			if holds, known := p.graph.HoldsTokens(cells.Place); holds {
				return true, nil
			} else if !known {
				doubts = append(doubts, cells.Place)
			}
		}
	}
	return false, doubts
}

// inUse finds which of some folded values are in a personal or tokenized column
// of a row that stays.
func (p *Pass) inUse(ctx context.Context, wanted map[string]bool) (map[string]bool, error) {
	used := map[string]bool{}
	for _, f := range p.folders {
		places := tokenPlaces(f)
		for _, file := range f.Files {
			if len(wanted) == 0 || len(places) == 0 || file.Named == nil {
				continue
			}
			err := file.Others(ctx, places, func(text string) bool { return wanted[fold(text)] },
				func(_ catalog.Place, text string) { used[fold(text)] = true })
			if f.Note(err) != nil {
				return nil, err
			}
		}
	}
	return used, nil
}

// entryFingerprints returns the fingerprints of the vault entries about to be deleted. If a restored backup brings the
// entries back, the fingerprints find them even though no row leads to them.
func (p *Pass) entryFingerprints(ctx context.Context, all []vaultDeletion) (map[string][]suppression.Fingerprint, error) {
	fingerprints, hasher := map[string][]suppression.Fingerprint{}, p.Fingerprints.Hasher()
	for _, d := range all {
		values, valid := slices.Clone(d.tokens), slices.Repeat([]bool{true}, len(d.tokens))
		if err := d.vault.Detokenize(ctx, values, valid); err != nil {
			return nil, err
		}
		for i, token := range d.tokens {
			if valid[i] {
				fingerprints[d.ID] = append(fingerprints[d.ID], hasher.OfEntry(token, values[i]))
			}
		}
	}
	return fingerprints, nil
}

// purgeVaults deletes the people's vault entries. It also clears their mentions from catalog records that no
// statement can reach, and what dead processes have left behind.
func (p *Pass) purgeVaults(ctx context.Context, permit *gate.Permit) error {
	all, err := p.vaultDeletions(ctx)
	if err != nil {
		return err
	}
	fingerprints, err := p.entryFingerprints(ctx, all)
	if err != nil {
		return err
	}
	err = p.save(ctx, func(tx *metastore.Tx) error {
		if err := p.Fingerprints.Add(ctx, tx, fingerprints); err != nil {
			return err
		}
		for _, d := range all {
			removed, err := d.vault.Remove(ctx, tx, d.tokens)
			if err != nil {
				return err
			}
			d.Record.VaultEntries += removed
			permit.Count("vault_entries", removed)
		}
		return p.forgetCatalogText(ctx, tx)
	})
	if err != nil {
		return err
	}
	return p.Gate.DB.Sweep()
}
