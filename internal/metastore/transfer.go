package metastore

import (
	"cmp"
	"context"
	"os"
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
			return copyComponents(ctx, q, tx, components, func(string, string) bool { return true })
		})
	})
}

// Excerpt calls use with a throwaway metastore that has every table of this one, and one consistent state of the rows
// of those that are wanted. Nothing that use does there waits for this metastore, or holds it up.
func (db *DB) Excerpt(ctx context.Context, wanted func(component, table string) bool, use func(*DB) error) error {
	db.mu.Lock()
	components := slices.Clone(db.components)
	db.mu.Unlock()
	dir, err := os.MkdirTemp(db.Scratch(), "excerpt-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	excerpt, err := Open(ctx, dir)
	if err != nil {
		return err
	}
	defer excerpt.Close()
	err = db.View(ctx, func(q Querier) error {
		return excerpt.UpdateUnsynced(ctx, func(tx *Tx) error { return copyComponents(ctx, q, tx, components, wanted) })
	})
	if err != nil {
		return err
	}
	return use(excerpt)
}

func copyComponents(ctx context.Context, from Querier, to *Tx, components []component, wanted func(component, table string) bool) error {
	for _, c := range components {
		if err := c.apply(ctx, to); err != nil {
			return err
		}
		for _, match := range createdTable.FindAllStringSubmatch(strings.Join(c.steps, "\n"), -1) {
			if !wanted(c.name, match[1]) {
				continue
			}
			if err := copyTable(ctx, from, to, match[1]); err != nil {
				return err
			}
		}
	}
	return nil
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
