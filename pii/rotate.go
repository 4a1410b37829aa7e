package pii

import (
	"context"

	"github.com/govd/govd/internal/keys"
	"github.com/govd/govd/internal/metastore"
)

// RotateVault re-encrypts a vault's entries under a new key, and destroys the old key. Every process's mirror stays
// valid, since no entry changes and no mirror keeps the key.
func (s *Store) RotateVault(ctx context.Context, tx *metastore.Tx, id string) error {
	old, err := s.ring.Current(ctx, tx, vaultKey(id))
	if err != nil {
		return err
	}
	if err := s.ring.Destroy(ctx, tx, vaultKey(id)); err != nil {
		return err
	}
	key, err := s.ring.Add(ctx, tx, vaultKey(id), keys.Random())
	if err != nil {
		return err
	}
	places, err := metastore.Column[int](ctx, tx, "SELECT place FROM vault_segments WHERE vault = ?", id)
	for _, place := range places {
		sealed, err := sealedSegment(ctx, tx, id, place)
		if err != nil {
			return err
		}
		plain, err := old.OpenInPlace(sealed, label(place))
		if err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, "UPDATE vault_segments SET sealed = ? WHERE vault = ? AND place = ?",
			key.Seal(plain, label(place)), id, place); err != nil {
			return err
		}
	}
	return err
}

// Scrub clears destroyed keys from the metastore's files, as far as it can.
func (s *Store) Scrub(ctx context.Context) error { return s.db.Scrub(ctx) }
