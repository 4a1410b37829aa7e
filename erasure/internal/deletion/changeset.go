package deletion

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/privacy/rows"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// errNoEffect is returned when the edits would change nothing. Without it, each new search would ask for the same
// edits again.
var errNoEffect = fault.New(fault.Data, "a value holds the person in a form that govd cannot edit; UPDATE it")

// cell addresses one value of a live row.
type cell struct {
	rows.Address
	column int
}

func (c change) address() rows.Address { return rows.Address{File: int64(c.file), Row: c.row} }

// position returns the index of a place's column in the schema, or -1.
func position(schema []lakehouse.Field, p catalog.Place) int {
	return slices.IndexFunc(schema, func(field lakehouse.Field) bool { return tables.Key(field) == p.Column })
}

// changeSet turns row changes into a change set with one clause for deletes, and one for each set of columns to
// update.
func (d Deleter) changeSet(ctx context.Context, f *subjects.Folder, all []change) (set tables.ChangeSet, err error) {
	schema := f.Snapshot.Schema()
	stored, err := d.storedValues(ctx, f, all)
	if err != nil {
		return set, err
	}
	set.Sealed, set.Stored = true, true // each value is NULL, or made from what was stored
	edits := rows.Addressed("clause")
	var firstValue []int
	for _, c := range all {
		clause, values := tables.Clause{Verb: tables.Delete}, c.newValues(schema, stored)
		if len(values) > 0 {
			clause = tables.Clause{Verb: tables.Update, Columns: slices.Sorted(maps.Keys(values))}
		} else if len(c.edits) > 0 {
			continue
		}
		i := slices.IndexFunc(set.Clauses, func(known tables.Clause) bool { return slices.Equal(known.Columns, clause.Columns) })
		if i < 0 {
			i, set.Clauses, firstValue = len(set.Clauses), append(set.Clauses, clause), append(firstValue, len(edits.Columns))
			for _, column := range clause.Columns {
				edits.Columns = append(edits.Columns, bind.Column{Name: fmt.Sprint("v", len(edits.Columns)),
					Type: tables.StoredType(schema[column].Type)})
			}
		}
		row := append(make([]any, firstValue[i]), make([]any, len(clause.Columns))...)
		row[0], row[1], row[2] = int64(c.file), c.row, int64(i)
		for j, column := range clause.Columns {
			row[firstValue[i]+j] = values[column]
		}
		edits.Rows = append(edits.Rows, row)
	}
	if len(edits.Rows) == 0 {
		return set, errNoEffect
	}
	for i, row := range edits.Rows {
		edits.Rows[i] = append(row, make([]any, len(edits.Columns)-len(row))...)
	}
	set.Sparse = true
	set.Rows, err = bind.OwnSQL(ctx, bind.Session{}, bind.Inputs{"changes": edits}, "SELECT * FROM changes")
	return set, err
}

// newValues returns the row's values after the change, by column index. Columns that stay the same have no entry.
func (c change) newValues(schema []lakehouse.Field, stored map[cell]any) map[int]any {
	byColumn := map[int]any{}
	apply := func(place catalog.Place, e values.Edit) {
		column := position(schema, place)
		before, changed := byColumn[column]
		if !changed {
			before = stored[cell{c.address(), column}]
		}
		if after := e.Value(before, tables.SQLType(schema[column].Type)); e.Null || !same(before, after, schema[column]) {
			byColumn[column] = after
		}
	}
	for _, place := range c.null {
		apply(place, values.Edit{Path: place.Path, Null: true})
	}
	for _, e := range c.edits {
		apply(e.Place, e.OfValues())
	}
	return byColumn
}

// same compares two stored values by their JSON, in which NaN equals itself.
func same(a, b any, field lakehouse.Field) bool {
	t := tables.StoredType(field.Type)
	return slices.Equal(types.AppendJSON(nil, a, t), types.AppendJSON(nil, b, t))
}

// storedValues reads the values of which only a part is to change.
func (d Deleter) storedValues(ctx context.Context, f *subjects.Folder, all []change) (map[cell]any, error) {
	var columns []int
	var wanted []rows.Address
	for _, c := range all {
		parts := slices.DeleteFunc(slices.Clone(c.null), func(p catalog.Place) bool { return p.Path == "" })
		for _, e := range c.edits {
			parts = append(parts, e.Place)
		}
		for _, place := range parts {
			if i := position(f.Snapshot.Schema(), place); !slices.Contains(columns, i) {
				columns = append(columns, i)
			}
		}
		if len(parts) > 0 {
			wanted = append(wanted, c.address())
		}
	}
	values := map[cell]any{}
	return values, rows.ReadStored(ctx, d.Permit, f, wanted, columns, func(at rows.Address, row []any) {
		for i, column := range columns {
			values[cell{at, column}] = row[i]
		}
	})
}
