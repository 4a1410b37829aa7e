package catalog

import (
	"context"

	"github.com/govd/govd/internal/metastore"
)

// Migrate creates or upgrades the package's tables.
func Migrate(ctx context.Context, db *metastore.DB) error {
	if err := migratePatterns(ctx, db); err != nil {
		return err
	}
	err := db.Migrate(ctx, "catalog", `
		CREATE TABLE objects (
			id TEXT PRIMARY KEY, parent TEXT NOT NULL, kind TEXT NOT NULL, name TEXT NOT NULL,
			name_key TEXT, state TEXT NOT NULL, created BIGINT NOT NULL, details TEXT NOT NULL,
			UNIQUE (parent, name_key));
		CREATE INDEX objects_by_kind ON objects (kind);
		CREATE TABLE tags (
			object TEXT NOT NULL, column_key TEXT NOT NULL, path TEXT NOT NULL, name TEXT NOT NULL,
			value TEXT NOT NULL, inherited BIGINT NOT NULL,
			PRIMARY KEY (object, column_key, path, name, value));
		CREATE TABLE constraints (
			object TEXT NOT NULL, name_key TEXT NOT NULL, definition TEXT NOT NULL, PRIMARY KEY (object, name_key));
		CREATE TABLE rules (
			object TEXT NOT NULL, slot TEXT NOT NULL, function TEXT NOT NULL, definition TEXT NOT NULL,
			PRIMARY KEY (object, slot));
		CREATE INDEX rules_by_function ON rules (function);
		CREATE TABLE lineage (
			target TEXT NOT NULL, target_column TEXT NOT NULL, target_path TEXT NOT NULL,
			source TEXT NOT NULL, source_column TEXT NOT NULL, source_path TEXT NOT NULL,
			scan BIGINT NOT NULL, relation TEXT NOT NULL, steps TEXT NOT NULL,
			PRIMARY KEY (target, target_column, target_path, source, source_column, source_path, scan, relation, steps));
		CREATE INDEX lineage_by_source ON lineage (source);
		CREATE TABLE sources (target TEXT NOT NULL, path TEXT NOT NULL, PRIMARY KEY (target, path));`, copiesTables)
	if err != nil {
		return err
	}
	return trustPresentSources(ctx, db)
}
