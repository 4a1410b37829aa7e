package tables

import (
	"context"

	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/lakehouse"
)

// StartLog writes version 0 in a folder that is no table of the catalog. It cannot change a table: where there is a
// log already, it fails with lakehouse.ErrConflict.
func StartLog(ctx context.Context, p *gate.Permit, folder storage.Store, commit lakehouse.Commit) error {
	commit.ID, commit.UserName = p.EventID(), p.Actor()
	commit.Before = func(ctx context.Context, _ int64) error { return p.Check(ctx) }
	_, err := lakehouse.Open(folder).Commit(ctx, nil, commit)
	return err
}
