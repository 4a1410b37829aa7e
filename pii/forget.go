package pii

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/pii/identifier"
	"github.com/govd/govd/pii/internal/lookup"
	"github.com/govd/govd/pii/internal/segment"
)

// Entry is a token and the value that it stands for.
type Entry struct{ Token, Value personal.Text }

func entry(token, value string) Entry {
	return Entry{personal.Of(strings.Clone(token)), personal.Of(strings.Clone(value))}
}

// Find returns, for each value, the entries that equal it apart from case and surrounding spaces. It never creates
// an entry.
func (v *Vault) Find(ctx context.Context, values []string) (map[string][]Entry, error) {
	return v.find(ctx, values, func(value string) []string { return []string{value, identifier.Normalize("email", value)} },
		func(value, stored string) bool { return sameNormalized("email", value, stored) })
}

// FindAs is Find for the entries that are the same identity of some type, such
// as a phone number with other punctuation, or without its country code.
func (v *Vault) FindAs(ctx context.Context, kind string, values []string) (map[string][]Entry, error) {
	// Callers often give many spellings of one identity, whose other forms are worked out once.
	byKey, forms := map[string][]string{}, map[string][]string{}
	for _, value := range values {
		key := identifier.Key(kind, value)
		byKey[key] = append(byKey[key], value)
	}
	for key, spellings := range byKey {
		for _, value := range identifier.Specific(kind, spellings) {
			forms[key] = slices.Concat(forms[key], identifier.Spellings(kind, value), identifier.Guesses(kind, value))
		}
	}
	return v.find(ctx, values, func(value string) []string {
		normal := identifier.Normalize(kind, value)
		all := append([]string{value, normal}, forms[identifier.Key(kind, value)]...)
		if kind == "phone" { // 00 in front, or (0) after the country's code
			for _, spelling := range []string{normal, insertZero(normal, 1), insertZero(normal, 2), insertZero(normal, 3)} {
				all = append(all, spelling, "00"+spelling)
			}
		}
		return all
	}, func(value, stored string) bool {
		return sameNormalized(kind, value, stored) || identifier.Same(kind, value, stored)
	})
}

func sameNormalized(kind, a, b string) bool {
	normal := identifier.Normalize(kind, a)
	return a == b || normal != "" && normal == identifier.Normalize(kind, b)
}

// find looks up each form of each value in the index, which ignores case and punctuation, and keeps the entries for
// which same is true.
func (v *Vault) find(ctx context.Context, values []string, forms func(string) []string,
	same func(value, stored string) bool) (map[string][]Entry, error) {
	index, found := &v.mirror.ByValue, map[string][]Entry{}
	err := v.read(ctx, smallVault, func(r *lookup.Reader) {
		for _, value := range values {
			hashes := map[uint64]bool{}
			for _, form := range forms(value) {
				hashes[index.Hash(form)] = true
			}
			delete(found, value)
			for hash := range hashes {
				r.Probe(index, hash, func(token, stored string) bool {
					// A slot has only half of the hash, so the entry may belong to another form, or to none.
					if e := entry(token, stored); index.Hash(stored) == hash && same(value, e.Value.Reveal()) {
						found[value] = append(found[value], e)
					}
					return false
				})
			}
		}
	}, index)
	return found, err
}

func insertZero(digits string, at int) string {
	at = min(at, len(digits))
	return digits[:at] + "0" + digits[at:]
}

// Search gives the tokens of the entries that pass a test, which must not use the vault.
func (v *Vault) Search(ctx context.Context, test func(token, value string) bool) (tokens []string, err error) {
	var stopped error
	err = v.read(ctx, smallVault, func(r *lookup.Reader) {
		stopped = r.Each(func(token, value string) error {
			if token, value = strings.Clone(token), strings.Clone(value); test(token, value) {
				tokens = append(tokens, token)
			}
			return ctx.Err()
		})
	})
	return tokens, cmp.Or(err, stopped)
}

// Remove deletes entries by their tokens, and counts them. Once the metastore
// has been scrubbed, no named file holds them, encrypted or not. Another process drops them from its own copy, in
// memory or in an unnamed scratch file, before it next uses that.
func (v *Vault) Remove(ctx context.Context, tx *metastore.Tx, tokens []string) (removed int64, err error) {
	if len(tokens) == 0 {
		return 0, nil
	}
	index, places, doomed := &v.mirror.ByToken, map[int]bool{}, map[string]bool{}
	err = v.read(ctx, smallVault, func(r *lookup.Reader) {
		for _, wanted := range tokens {
			if at, found := r.Probe(index, index.Hash(wanted), func(token, _ string) bool { return token == wanted }); found {
				places[r.SegmentAt(at)], doomed[wanted] = true, true
			}
		}
	}, index)
	if err != nil {
		return 0, err
	}
	for place := range places {
		n, err := v.rewrite(ctx, tx, place, doomed)
		if err != nil {
			return 0, err
		}
		removed += n
	}
	return removed, nil
}

// rewrite removes the doomed tokens from one segment. It reads the segment in tx rather than from the mirror, since
// an earlier Remove in tx may have changed it.
func (v *Vault) rewrite(ctx context.Context, tx *metastore.Tx, place int, doomed map[string]bool) (removed int64, err error) {
	key, err := v.key(ctx, tx)
	if err != nil {
		return 0, err
	}
	old, err := v.segment(ctx, tx, key, place)
	if err != nil {
		return 0, err
	}
	var block segment.Builder
	for i := range old.Len() {
		token, value := old.Entry(i)
		if doomed[token] {
			token, value, removed = "", "", removed+1
		}
		block.Add(token, value)
	}
	revision, err := v.advance(ctx, tx, -removed)
	if err == nil {
		_, err = tx.Exec(ctx, "UPDATE vault_segments SET revision = ?, sealed = ? WHERE vault = ? AND place = ?",
			revision, key.Seal(block.Bytes(), label(place)), v.id, place)
	}
	return removed, err
}
