package erasure

import (
	"context"

	"github.com/govd/govd/erasure/internal/overwrite"
	"github.com/govd/govd/erasure/internal/suppression"
	"github.com/govd/govd/erasure/internal/triggers"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/keys"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/lakehouse"
)

// Guards are erasure's part in every write. They are opened before the Service, because the Service itself writes.
type Guards struct {
	db       *metastore.DB
	registry *suppression.Registry
}

// OpenGuards opens the registry of erased people, and brings it up to date with the ledger.
func OpenGuards(ctx context.Context, db *metastore.DB, ring *keys.Ring, stores storage.Opener, o Options) (*Guards, error) {
	if err := overwrite.Migrate(ctx, db); err != nil {
		return nil, err
	}
	if err := triggers.Migrate(ctx, db); err != nil {
		return nil, err
	}
	var ledger suppression.Journal = suppression.File(o.Ledger)
	if o.Ledger == "" {
		store, err := stores(o.LedgerFolder)
		if err != nil {
			return nil, err
		}
		ledger = suppression.Pieces{Store: store}
	}
	registry, err := suppression.Open(ctx, db, ring, ledger)
	return &Guards{db, registry}, err
}

// Suppression gives the filter that keeps erased people out of a table, or nil.
func (g *Guards) Suppression(ctx context.Context, table *catalog.Object) (suppression.Filter, error) {
	return g.registry.Filter(ctx, table)
}

// Reloading is Suppression for rows that are read again from a source. It also applies the
// table's ON ERASE keys to the rows that point to an erased person.
func (g *Guards) Reloading(ctx context.Context, table *catalog.Object) (suppression.Filter, error) {
	return g.registry.Reloading(ctx, table)
}

// Committed must be called after each commit, so that WatchCommits notices if another engine overwrites it.
func (g *Guards) Committed(ctx context.Context, location string, version int64, c *lakehouse.Commit) {
	overwrite.Watch(ctx, g.db, location, version, c)
}

// Configured must be called when a privacy officer sets or unsets (value "") a table property. version is the
// table's version after that change. If the property marks an erasure source, Configured starts or stops following
// the table's deletes.
func (g *Guards) Configured(ctx context.Context, tx *metastore.Tx, table *catalog.Object, property, value string,
	version int64) error {
	if property != triggers.SourceProperty {
		return nil
	}
	return triggers.Mark(ctx, tx, table, value == "true", version+1)
}
