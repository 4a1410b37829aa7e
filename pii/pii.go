// Package pii pseudonymizes personal values: with keyed hashes under named secrets, or with random tokens whose
// values a vault keeps encrypted.
//
// Secrets and vaults are identified by the id of their securable. The package checks no privileges.
package pii

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/govd/govd/internal/keys"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/pii/internal/lookup"
)

// Func transforms strings in place: each values[i] where valid[i] is set. It
// clears valid[i] for NULL, keeps no string that it is given, and is safe for
// concurrent use.
type Func = func(ctx context.Context, values []string, valid []bool) error

// Store holds the secrets and vaults of one metastore.
type Store struct {
	db   *metastore.DB
	ring *keys.Ring
	// mirrors holds, by vault, the *mirror that this process has of it.
	mirrors   sync.Map
	resources lookup.Resources
}

// Open creates or upgrades the package's tables.
func Open(ctx context.Context, db *metastore.DB, ring *keys.Ring) (*Store, error) {
	resources := lookup.Resources{Dir: db.Scratch(), Memory: semaphore.NewWeighted(entryMemory), IndexSlots: indexSlots}
	return &Store{db: db, ring: ring, resources: resources}, db.Migrate(ctx, "pii", `
		CREATE TABLE secret_versions (
			secret TEXT NOT NULL, version BIGINT NOT NULL, mode TEXT NOT NULL, imported BIGINT NOT NULL, created BIGINT NOT NULL,
			PRIMARY KEY (secret, version));
		CREATE TABLE secret_normalizations (secret TEXT NOT NULL, kind TEXT NOT NULL, PRIMARY KEY (secret, kind));
		CREATE TABLE vaults (id TEXT PRIMARY KEY, format TEXT NOT NULL, quota BIGINT NOT NULL, revision BIGINT NOT NULL, entries BIGINT NOT NULL);
		CREATE TABLE vault_segments (
			vault TEXT NOT NULL, place BIGINT NOT NULL, revision BIGINT NOT NULL, sealed BLOB NOT NULL, PRIMARY KEY (vault, place));
		CREATE INDEX vault_segments_by_revision ON vault_segments (vault, revision);
		CREATE TABLE vault_usage (
			vault TEXT NOT NULL, principal TEXT NOT NULL, day BIGINT NOT NULL, used BIGINT NOT NULL, PRIMARY KEY (vault, principal));`)
}

// Close gives back the memory and scratch files of the vaults that this process has used.
func (s *Store) Close() error {
	for _, m := range s.mirrors.Range {
		m.(*mirror).release()
	}
	return nil
}
