package suppression

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// OfLink returns the fingerprint of an erased row's key. In a key of several columns, the values are separated by
// NULs.
func (p *Hasher) OfLink(table string, columns []string, key string) Fingerprint {
	return p.Of("link", fmt.Appendf(nil, "%q%q%q", table, columns, key))
}

// Reloading is like Filter, for rows read again from a source that may still hold rows which referenced an erased
// person. It applies each foreign key's ON ERASE action to those rows. For a streaming table it also drops any row
// with the primary key of an erased row.
func (r *Registry) Reloading(ctx context.Context, table *catalog.Object) (Filter, error) {
	direct, err := r.Filter(ctx, table)
	if err != nil {
		return nil, err
	}
	keys, err := catalog.Keys(ctx, r.db, table.ID)
	for i, k := range keys {
		if k.Parent == "" && table.Dataset != nil && !table.Dataset.Materialized {
			keys[i] = catalog.Key{Columns: k.Columns, Parent: subjects.OwnRow(table.ID), ParentColumns: k.Columns,
				OnErase: catalog.EraseDelete}
		}
	}
	keys = slices.DeleteFunc(keys, func(k catalog.Key) bool {
		return k.OnErase != catalog.EraseDelete && k.OnErase != catalog.EraseRedact && k.OnErase != catalog.EraseSetNull
	})
	if len(keys) == 0 {
		return direct, err
	}
	tags, err := catalog.Tags(ctx, r.db, table.ID)
	if err != nil {
		return nil, err
	}
	fingerprints, err := r.Current(ctx)
	if len(fingerprints) == 0 {
		return direct, err
	}
	return func(ctx context.Context, rows *plan.Query, schema []lakehouse.Field) (_ *plan.Query, err error) {
		if direct != nil {
			if rows, err = direct(ctx, rows, schema); err != nil {
				return nil, err
			}
		}
		funcs := &bind.GoFuncs{Inputs: bind.Inputs{"t": tables.Positional(rows)}}
		items, tests, where := make([]string, len(rows.Columns)), "", "true"
		for i := range items {
			items[i] = fmt.Sprint("c", i)
		}
		for n, k := range keys {
			test, ok := r.referencesErased(funcs, fingerprints, k, schema)
			if !ok {
				continue
			}
			tests += fmt.Sprintf(", %s AS erased%d", test, n)
			if k.OnErase == catalog.EraseDelete {
				where += fmt.Sprint(" AND NOT erased", n)
				continue
			}
			for i, f := range schema {
				if setsToNull(k, tables.Key(f), tags) {
					items[i] = fmt.Sprintf("if(erased%d, NULL, %s)", n, items[i])
				}
			}
		}
		return bind.OwnSQL(ctx, bind.Session{}, funcs,
			fmt.Sprintf("SELECT %s FROM (SELECT *%s FROM t) t WHERE %s", strings.Join(items, ", "), tests, where))
	}, nil
}

// setsToNull reports whether a key's ON ERASE action empties a column of a row that stays.
func setsToNull(k catalog.Key, column string, tags []catalog.Tag) bool {
	tagged := func(names ...string) bool {
		return slices.ContainsFunc(tags, func(t catalog.Tag) bool { return t.Column == column && slices.Contains(names, t.Name) })
	}
	return slices.Contains(k.Columns, column) ||
		k.OnErase == catalog.EraseRedact && tagged(catalog.TagPII, catalog.TagSubject) && !tagged(catalog.TagExempt)
}

// referencesErased returns a SQL condition that is true if a row's key references an erased row. It returns false
// if the schema lacks a column of the key.
func (r *Registry) referencesErased(funcs *bind.GoFuncs, erased map[Fingerprint]bool, k catalog.Key,
	schema []lakehouse.Field) (string, bool) {
	texts, keyTypes := make([]string, len(k.Columns)), make([]types.Type, len(k.Columns))
	for n, column := range k.Columns {
		i := slices.IndexFunc(schema, func(f lakehouse.Field) bool { return tables.Key(f) == column })
		if i < 0 {
			return "", false
		}
		keyTypes[n] = tables.SQLType(schema[i].Type)
		texts[n] = values.AsText(fmt.Sprint("c", i), keyTypes[n])
	}
	name := funcs.Add(types.Boolean, func() plan.RowFunc {
		hasher, parts := r.Hasher(), make([]string, len(keyTypes))
		return func(args plan.Args) (any, error) {
			for i, t := range keyTypes {
				var filled bool
				if parts[i], filled = args.Text(i); !filled {
					return false, nil
				}
				values.InText(parts[i], t, "", func(value string) { parts[i] = value })
			}
			return erased[hasher.OfLink(k.Parent, k.ParentColumns, strings.Join(parts, "\x00"))], nil
		}
	})
	return name + "(" + strings.Join(texts, ", ") + ")", true
}
