package catalog

import (
	"context"

	"github.com/govd/govd/internal/metastore"
)

// Source is a path outside every table that some of a table's rows were read from.
type Source struct{ Table, Path string }

// AddSource records a source, so that an erasure can report the files that it cannot reach.
func AddSource(ctx context.Context, tx *metastore.Tx, s Source) error {
	n, err := tx.Exec(ctx, "INSERT INTO sources VALUES (?, ?) ON CONFLICT DO NOTHING", s.Table, s.Path)
	if n > 0 {
		tx.Touch(metastore.Securable, s.Table)
	}
	return err
}

// ForgetSource removes the record of a source.
func ForgetSource(ctx context.Context, tx *metastore.Tx, s Source) error {
	tx.Touch(metastore.Securable, s.Table)
	_, err := tx.Exec(ctx, "DELETE FROM sources WHERE target = ? AND path = ?", s.Table, s.Path)
	return err
}

// Sources lists every source.
func Sources(ctx context.Context, q metastore.Querier) ([]Source, error) {
	return metastore.Select(ctx, q, func(s *Source) []any { return []any{&s.Table, &s.Path} },
		"SELECT target, path FROM sources ORDER BY path")
}
