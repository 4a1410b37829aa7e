package follow

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/govd/govd/audit"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/catalog/location"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/webhooks"
)

// syncedPath is a path that SYNC SCHEMA has recorded for the schema with an id.
type syncedPath struct{ schema, path string }

// FindNewTables reports the Delta tables in synced paths that are not registered. It gives counts, since a folder's
// name may be personal. One goroutine at a time may call it.
func (s *Service) FindNewTables(ctx context.Context) (failures error) {
	all, err := location.UnsyncedTables(ctx, s.gate.DB, s.gate.Layout)
	if err != nil {
		return err
	}
	before, err := unsyncedCounts(ctx, s.gate.DB)
	if err != nil {
		return err
	}
	folders := map[string]bool{}
	for _, u := range all {
		at, unseen := syncedPath{u.Schema.ID, u.Path}, false
		count := before[at]
		delete(before, at)
		for _, folder := range u.Tables {
			folders[folder], unseen = true, unseen || s.unsynced != nil && !s.unsynced[folder]
		}
		if u.Err != nil {
			failures = errors.Join(failures, fault.New(fault.From(u.Err).Code, "a path of %v: %w", u.Schema, u.Err))
			if maps.Copy(folders, s.unsynced); int64(len(u.Tables)) <= count {
				continue
			}
		}
		if unseen || int64(len(u.Tables)) != count {
			err := s.gate.DB.Update(ctx, func(tx *metastore.Tx) error { return s.recordUnsynced(ctx, tx, u, unseen) })
			if err != nil {
				return err
			}
		}
	}
	s.unsynced = folders
	for at := range before {
		gone := location.Unsynced{Schema: &catalog.Object{ID: at.schema}, Path: at.path}
		failures = errors.Join(failures, s.gate.DB.Update(ctx, func(tx *metastore.Tx) error { return s.recordUnsynced(ctx, tx, gone, false) }))
	}
	return failures
}

// recordUnsynced stores a path's count. It sends a notice if that has risen, or if unseen says that a table is new
// all the same.
func (s *Service) recordUnsynced(ctx context.Context, tx *metastore.Tx, u location.Unsynced, unseen bool) error {
	counts, err := unsyncedCounts(ctx, tx)
	if err == nil {
		_, err = tx.Exec(ctx, "DELETE FROM unsynced_tables WHERE object = ? AND path = ?", u.Schema.ID, u.Path)
	}
	if err != nil || len(u.Tables) == 0 {
		return err
	}
	count := int64(len(u.Tables))
	_, err = tx.Exec(ctx, "INSERT INTO unsynced_tables VALUES (?, ?, ?, ?)", u.Schema.ID, u.Path, count, time.Now().UnixMilli())
	if err != nil || !unseen && count <= counts[syncedPath{u.Schema.ID, u.Path}] {
		return err
	}
	return errors.Join(
		s.gate.Audit.RecordIn(ctx, tx, audit.Event{Service: "sql", Action: "findNewTables", ActorName: "govd",
			Objects: []string{u.Schema.FullName()}}),
		s.notices.Add(ctx, tx, webhooks.Notice{Event: webhooks.NewTables,
			Data: map[string]any{"schema": u.Schema.FullName(), "tables": count}}))
}

func unsyncedCounts(ctx context.Context, q metastore.Querier) (map[syncedPath]int64, error) {
	type row struct {
		syncedPath
		tables int64
	}
	rows, err := metastore.Select(ctx, q, func(r *row) []any { return []any{&r.schema, &r.path, &r.tables} },
		"SELECT object, path, tables FROM unsynced_tables")
	counts := map[syncedPath]int64{}
	for _, r := range rows {
		counts[r.syncedPath] = r.tables
	}
	return counts, err
}
