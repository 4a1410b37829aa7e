package metastore

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/govd/govd/internal/fault"
)

var createdTable = regexp.MustCompile(`CREATE TABLE (\w+)`)

// CopyTo copies one consistent state of this metastore into an empty one, in a single transaction. Every
// package must already have run its migrations on this metastore.
func (db *DB) CopyTo(ctx context.Context, target *DB) error {
	db.mu.Lock()
	components := slices.Clone(db.components)
	db.mu.Unlock()
	return db.View(ctx, func(q Querier) error {
		if err := refuseUnknown(ctx, q, components); err != nil {
			return err
		}
		return target.Update(ctx, func(tx *Tx) error {
			if present, err := Column[string](ctx, tx, "SELECT component FROM migrations"); err != nil {
				return err
			} else if len(present) > 1 {
				return fault.New(fault.AlreadyExists, "the other metastore is not empty")
			}
			for _, c := range components {
				if err := c.apply(ctx, tx); err != nil {
					return err
				}
				for _, match := range createdTable.FindAllStringSubmatch(strings.Join(c.steps, "\n"), -1) {
					if err := copyTable(ctx, q, tx, match[1]); err != nil {
						return err
					}
				}
			}
			return nil
		})
	})
}

func copyTable(ctx context.Context, from Querier, to *Tx, table string) error {
	if _, err := to.Exec(ctx, "DELETE FROM "+table); err != nil {
		return err
	}
	return EachRow(ctx, from, func(_ []string, values []any) error {
		list, args := In(values)
		_, err := to.Exec(ctx, "INSERT INTO "+table+" VALUES "+list, args...)
		return err
	}, "SELECT * FROM "+table)
}

// EachRow runs a query whose columns are not known in advance, and calls visit for each row until it fails. visit must
// not keep the slices.
func EachRow(ctx context.Context, q Querier, visit func(columns []string, values []any) error, query string, args ...any) error {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	values, targets := make([]any, len(columns)), make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	for err == nil && rows.Next() {
		if err = rows.Scan(targets...); err == nil {
			err = visit(columns, values)
		}
	}
	return cmp.Or(err, rows.Err())
}
