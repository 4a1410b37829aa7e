package gate

import (
	"context"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/catalog/location"
	"github.com/govd/govd/internal/catalog/securable"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/lakehouse"
)

// CreateTable stores a new table that Place returned, and gives it a managed folder unless TableFolder chose one. The
// catalog records the folder before write puts a file there, so that erasure can reach the file. The table's name
// appears only once write has succeeded, in one transaction with also, which may be nil.
func (p *Permit) CreateTable(ctx context.Context, table *catalog.Object,
	write func() error, also func(context.Context, *metastore.Tx) error) error {
	g, owner := p.request.gate, p.request.who.Principal
	if table.Location == "" {
		location.Manage(table)
	}
	table.State, table.Process = catalog.Pending, g.DB.Process()
	var predecessors []*catalog.Object
	err := p.Update(ctx, func(ctx context.Context, tx *metastore.Tx) error {
		others, err := location.ExternalTables(ctx, tx)
		if err != nil {
			return err
		}
		for _, other := range others {
			if table.Managed || !location.Overlap(other.Location, table.Location) {
				continue
			}
			if other.State != catalog.Dropped {
				return fault.New(fault.Conflict, "another table has just taken that folder")
			}
			predecessors = append(predecessors, other)
		}
		return catalog.Insert(ctx, tx, table)
	})
	if err != nil {
		return err
	}
	if err = write(); err == nil {
		err = p.Conclude(context.WithoutCancel(ctx), func(ctx context.Context, tx *metastore.Tx) error {
			err := catalog.Modify(ctx, tx, table.ID, func(o *catalog.Object) { o.State, o.Process = catalog.Live, "" })
			if err != nil {
				return err
			}
			securable.NoteName(tx, table)
			for _, old := range predecessors {
				if err := catalog.TransferFolder(ctx, tx, old, table); err != nil {
					return err
				}
			}
			if err := securable.SetOwner(ctx, tx, table, owner); err != nil || also == nil {
				return err
			}
			return also(ctx, tx)
		})
	}
	if err != nil {
		// If this cleanup fails, the next start of govd finishes it.
		_ = securable.Abandon(metastore.Detach(ctx), g.DB, g.Layout, table)
	}
	return err
}

// RecordExistingFiles records in the audit log the content of the existing files of a table that is being registered.
func (p *Permit) RecordExistingFiles(ctx context.Context, tableID string, table *lakehouse.Table) error {
	return p.pending.RecordExistingFiles(ctx, tableID, table)
}
