package tables

import (
	"context"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/lakehouse"
)

// Outline is what govd's bookkeeping may know of a table without a permit. It has no value, file name or statistic.
type Outline struct {
	Version int64
	Schema  []lakehouse.Field
	// Writable is false if the table uses a Delta feature that govd cannot write.
	Writable bool
}

// Outline describes a table's latest version.
func (ts *Tables) Outline(ctx context.Context, o *catalog.Object) (Outline, error) {
	table, err := ts.open(ts.config.Layout.Of(o))
	if err != nil {
		return Outline{}, err
	}
	latest, err := table.Latest(ctx)
	if err != nil {
		return Outline{}, err
	}
	return Outline{latest.Version(), latest.Schema(), latest.Writable() == nil}, nil
}

// CommitID reads the id of one commit from storage, past anything that this process remembers of the table.
func (ts *Tables) CommitID(ctx context.Context, location string, version int64) (string, error) {
	store, err := ts.config.Stores(location)
	if err != nil {
		return "", err
	}
	return lakehouse.Open(store).CommitID(ctx, version)
}
