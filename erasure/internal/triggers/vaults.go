package triggers

import (
	"context"
	"slices"

	"github.com/govd/govd/erasure/internal/suppression"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/internal/privacy/textsearch"
	"github.com/govd/govd/pii"
)

// ClearVaults removes vault entries that are back after an erasure, as from a restored backup, and the entries of
// erased identities. It searches the vaults directly, since no row may lead to those entries any more.
func (w Watcher) ClearVaults(ctx context.Context, registry *suppression.Registry, store *pii.Store) error {
	matcher, err := registry.Matcher(ctx)
	if err != nil || matcher.Empty() {
		return err
	}
	g, err := graph.Load(ctx, w.Gate.DB)
	if err != nil || len(g.Vaults) == 0 {
		return err
	}
	kinds := []string{"email"}
	for _, t := range g.Tables {
		for _, s := range t.Subjects() {
			if !slices.Contains(kinds, s.Identity) {
				kinds = append(kinds, s.Identity)
			}
		}
	}
	for _, id := range g.Vaults {
		vault, err := store.Vault(ctx, id)
		if err != nil {
			return err
		}
		tokens, err := vault.Search(ctx, func(token, value string) bool {
			// Match by value only if it is distinctive and a request gave it. Erasing customer 42 says nothing
			// about an order 42 tokenized since, and an identity that was only followed may be someone else's by
			// now.
			return matcher.Has(matcher.OfEntry(token, value)) ||
				textsearch.Distinctive(value) && slices.ContainsFunc(kinds, func(kind string) bool {
					return matcher.Match(kind, value).Asked
				})
		})
		if err != nil {
			return err
		}
		err = w.Gate.DB.Update(ctx, func(tx *metastore.Tx) error {
			_, err := vault.Remove(ctx, tx, tokens)
			return err
		})
		if err != nil {
			return err
		}
	}
	return w.Gate.DB.Scrub(ctx)
}
