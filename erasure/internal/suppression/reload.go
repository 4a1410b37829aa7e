package suppression

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// OfLink returns the fingerprint of an erased row's key. In a key of several columns, the values are separated by
// NULs.
func (p *Printer) OfLink(table string, columns []string, key string) Print {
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
	prints, err := r.Current(ctx)
	if len(prints) == 0 {
		return direct, err
	}
	return func(ctx context.Context, rows *plan.Query, schema []lakehouse.Field) (_ *plan.Query, err error) {
		if direct != nil {
			if rows, err = direct(ctx, rows, schema); err != nil {
				return nil, err
			}
		}
		l := linker{Inputs: bind.Inputs{"t": tables.Positional(rows)}, registry: r, prints: prints, keys: keys,
			types: make([][]types.Type, len(keys))}
		q, err := syntax.ParseQuery(l.query(len(rows.Columns), schema, tags))
		if err != nil {
			return nil, err
		}
		return bind.New(bind.Session{}, l).Query(ctx, q)
	}, nil
}

// linker gives the query engine one keyed function for each key. The function returns NULL unless the key's value
// references an erased row.
type linker struct {
	bind.Inputs
	registry *Registry
	prints   map[Print]bool
	keys     []catalog.Key
	// types holds the types of each key's columns. The query method fills it in.
	types [][]types.Type
}

func (l linker) query(width int, schema []lakehouse.Field, tags []catalog.Tag) string {
	items, tests, where := make([]string, width), "", "true"
	for i := range items {
		items[i] = fmt.Sprint("c", i)
	}
	for n, k := range l.keys {
		var parts []string
		for _, key := range k.Columns {
			if i := slices.IndexFunc(schema, func(f lakehouse.Field) bool { return tables.Key(f) == key }); i >= 0 {
				t := tables.SQLType(schema[i].Type)
				parts, l.types[n] = append(parts, values.AsText(fmt.Sprint("c", i), t)), append(l.types[n], t)
			}
		}
		if len(parts) < len(k.Columns) {
			continue
		}
		tests += fmt.Sprintf(", salted_hash(concat(%s), 'k%d') IS NULL AS stays%[2]d", strings.Join(parts, ", char(0), "), n)
		if k.OnErase == catalog.EraseDelete {
			where += fmt.Sprint(" AND stays", n)
			continue
		}
		for i, f := range schema {
			tagged := func(names ...string) bool {
				return slices.ContainsFunc(tags, func(t catalog.Tag) bool {
					return t.Column == tables.Key(f) && slices.Contains(names, t.Name)
				})
			}
			if slices.Contains(k.Columns, tables.Key(f)) || k.OnErase == catalog.EraseRedact &&
				tagged(catalog.TagPII, catalog.TagSubject) && !tagged(catalog.TagExempt) {
				items[i] = fmt.Sprintf("if(stays%d, %s, NULL)", n, items[i])
			}
		}
	}
	return fmt.Sprintf("SELECT %s FROM (SELECT *%s FROM t) t WHERE %s", strings.Join(items, ", "), tests, where)
}

func (l linker) Keyed(_ context.Context, call bind.KeyedCall) (*bind.Keyed, error) {
	n, err := strconv.Atoi(call.Object.Last()[1:])
	return &bind.Keyed{ObjectID: call.Object.Last(), Apply: func(_ context.Context, texts []string, valid []bool) error {
		printer, k := l.registry.Printer(), l.keys[n]
		for i, key := range texts {
			if !valid[i] {
				continue
			}
			parts := strings.SplitN(key, "\x00", len(k.Columns))
			for j, part := range parts {
				values.InText(part, l.types[n][j], "", func(value string) { parts[j] = value })
			}
			texts[i], valid[i] = "", l.prints[printer.OfLink(k.Parent, k.ParentColumns, strings.Join(parts, "\x00"))]
		}
		return nil
	}}, err
}
