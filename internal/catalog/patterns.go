package catalog

import (
	"context"

	"github.com/govd/govd/internal/metastore"
)

// Pattern is a user's own way to recognize a type of personal data.
type Pattern struct{ Name, Type, Values, Columns string }

func migratePatterns(ctx context.Context, db *metastore.DB) error {
	return db.Migrate(ctx, "catalog.patterns", `CREATE TABLE pii_patterns (
		name TEXT PRIMARY KEY, pii_type TEXT NOT NULL, value_form TEXT NOT NULL, column_form TEXT NOT NULL)`)
}

// Patterns lists all patterns, ordered by name.
func Patterns(ctx context.Context, q metastore.Querier) ([]Pattern, error) {
	return metastore.Select(ctx, q, func(p *Pattern) []any { return []any{&p.Name, &p.Type, &p.Values, &p.Columns} },
		"SELECT name, pii_type, value_form, column_form FROM pii_patterns ORDER BY name")
}

// AddPattern stores a pattern whose name is free.
func AddPattern(ctx context.Context, tx *metastore.Tx, p Pattern) error {
	_, err := tx.Exec(ctx, "INSERT INTO pii_patterns VALUES (?, ?, ?, ?)", p.Name, p.Type, p.Values, p.Columns)
	return err
}

// DropPattern removes a pattern, and reports whether there was one.
func DropPattern(ctx context.Context, tx *metastore.Tx, name string) (bool, error) {
	n, err := tx.Exec(ctx, "DELETE FROM pii_patterns WHERE name = ?", name)
	return n > 0, err
}
