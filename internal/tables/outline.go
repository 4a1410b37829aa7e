package tables

import (
	"context"
	"errors"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/lakehouse"
)

// Outline is what govd's bookkeeping may know of a table without a permit. It has no value, file name or statistic.
type Outline struct {
	// ID is the Delta table's own. It changes when the table is deleted and written anew.
	ID      string
	Version int64
	Schema  []lakehouse.Field
	// Writable is false if the table uses a Delta feature that govd cannot write.
	Writable bool

	commit storage.Info
}

// Outline describes a table's latest version. For a table that has not changed it costs two calls to storage, so
// jobs can poll more tables than have their snapshots in memory.
func (ts *Tables) Outline(ctx context.Context, o *catalog.Object) (Outline, error) {
	location := ts.config.Layout.Of(o)
	if known, ok := ts.outlines.Get(location); ok && ts.isLatest(ctx, location, known) {
		return known, nil
	}
	table, err := ts.open(location)
	if err != nil {
		return Outline{}, err
	}
	latest, err := table.Latest(ctx)
	if err != nil {
		return Outline{}, err
	}
	outline := Outline{ID: latest.Metadata().ID, Version: latest.Version(), Schema: latest.Schema(), Writable: latest.Writable() == nil}
	if outline.commit, err = table.Store().Stat(ctx, lakehouse.CommitName(outline.Version)); err == nil {
		ts.outlines.Add(location, outline)
	}
	return outline, nil
}

func (ts *Tables) isLatest(ctx context.Context, location string, o Outline) bool {
	store, err := ts.config.Stores(location)
	if err != nil || ts.config.Layout.CheckNoLinks(location) != nil {
		return false
	}
	if _, err := store.Stat(ctx, lakehouse.CommitName(o.Version+1)); !errors.Is(err, storage.ErrNotFound) {
		return false
	}
	commit, err := store.Stat(ctx, o.commit.Name)
	return err == nil && commit == o.commit
}

// CommitID reads the id of one commit from storage, past anything that this process remembers of the table.
func (ts *Tables) CommitID(ctx context.Context, location string, version int64) (string, error) {
	store, err := ts.config.Stores(location)
	if err != nil {
		return "", err
	}
	return lakehouse.Open(store).CommitID(ctx, version)
}
