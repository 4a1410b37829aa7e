package metastore

import (
	"context"
	"database/sql"
	"errors"
	"strings"
)

// Select returns one T per row. fields gives the scan targets inside a T.
func Select[T any](ctx context.Context, q Querier, fields func(*T) []any, query string, args ...any) ([]T, error) {
	if m, ok := q.(*Memo); ok {
		return remembered(m, query, args, func() ([]T, error) { return Select(ctx, m.Querier, fields, query, args...) })
	}
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, explain(err)
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		var item T
		if err := rows.Scan(fields(&item)...); err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, explain(rows.Err())
}

// Column is Select for a query with one column.
func Column[T any](ctx context.Context, q Querier, query string, args ...any) ([]T, error) {
	return Select(ctx, q, func(v *T) []any { return []any{v} }, query, args...)
}

// In gives the text "(?, ?, …)" and its arguments. An empty list matches nothing.
func In[T any](values []T) (string, []any) {
	if len(values) == 0 {
		return "(NULL)", nil
	}
	args := make([]any, len(values))
	for i, v := range values {
		args[i] = v
	}
	return "(?" + strings.Repeat(", ?", len(values)-1) + ")", args
}

// Revision reads a named counter, which starts at 0. A cache that reads it
// before each use is never stale, whichever process made the change.
func Revision(ctx context.Context, q Querier, name string) (int64, error) {
	var n int64
	err := q.QueryRowContext(ctx, "SELECT value FROM revisions WHERE name = ?", name).Scan(&n)
	if errors.Is(err, sql.ErrNoRows) {
		return 0, nil
	}
	return n, explain(err)
}

// Bump adds one to a named counter and returns the new value.
func (tx *Tx) Bump(ctx context.Context, name string) (int64, error) {
	var n int64
	err := tx.QueryRowContext(ctx, `INSERT INTO revisions VALUES (?, 1)
		ON CONFLICT (name) DO UPDATE SET value = revisions.value + 1 RETURNING value`, name).Scan(&n)
	return n, err
}
