package pii

import (
	"context"

	"github.com/govd/govd/internal/metastore"
)

// VaultRevisions returns, by vault, a number that rises whenever the vault gains or loses entries, in any process.
func (s *Store) VaultRevisions(ctx context.Context) (map[string]int64, error) {
	type row struct {
		vault    string
		revision int64
	}
	rows, err := metastore.Select(ctx, s.db, func(r *row) []any { return []any{&r.vault, &r.revision} },
		"SELECT id, revision FROM vaults")
	revisions := make(map[string]int64, len(rows))
	for _, r := range rows {
		revisions[r.vault] = r.revision
	}
	return revisions, err
}
