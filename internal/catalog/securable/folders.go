package securable

import (
	"context"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/catalog/location"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/storage"
)

// Abandon drops a pending table whose creation failed. An external folder stays on record, as the folder of a dropped
// table, only if this attempt wrote rows to it.
func Abandon(ctx context.Context, db *metastore.DB, layout location.Layout, table *catalog.Object) error {
	err := db.Update(ctx, func(tx *metastore.Tx) error {
		written, err := catalog.Lineage(ctx, tx, table.ID)
		if err != nil {
			return err
		}
		return catalog.Modify(ctx, tx, table.ID, func(o *catalog.Object) {
			if o.State, o.Comment = catalog.Dropped, ""; !o.Managed && len(written) == 0 {
				o.Location = ""
			}
		})
	})
	if err != nil {
		return err
	}
	return RemoveFolder(ctx, db, layout, table)
}

// RemoveFolder deletes the files of a dropped table, if they are govd's to delete.
func RemoveFolder(ctx context.Context, db *metastore.DB, layout location.Layout, table *catalog.Object) error {
	if !table.Managed || table.Location == "" {
		return nil
	}
	store, err := layout.Stores.At(layout.Of(table))
	if err == nil {
		err = storage.Destroy(ctx, store)
	}
	if err != nil {
		return fault.New(fault.Unavailable, "%v is dropped, but not all its files could be removed: %s", table, personal.Of(err.Error()))
	}
	return db.Update(ctx, func(tx *metastore.Tx) error { return catalog.ForgetFolder(ctx, tx, table.ID) })
}

// Sweep cleans up after a crash: it abandons half-created tables, and removes the files of dropped managed tables.
func Sweep(ctx context.Context, db *metastore.DB, layout location.Layout) error {
	tables, err := catalog.OfKind(ctx, db, acl.Table)
	for _, t := range tables {
		switch {
		case err != nil:
			return err
		case t.State == catalog.Dropped:
			err = RemoveFolder(ctx, db, layout, t)
		case t.State == catalog.Pending && !db.Alive(t.Process):
			// The process may have finished the table, and then ended.
			if t, err = catalog.ByID(ctx, db, t.ID); err == nil && t.State == catalog.Pending {
				if err = Abandon(ctx, db, layout, t); fault.Is(err, fault.Conflict) {
					err = nil // another process got there first
				}
			}
		}
	}
	return err
}
