package datasets

import (
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements/tableddl"
	"github.com/govd/govd/internal/statements/tablewrite"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// statePrefix starts the names of the columns in which a refresh keeps its state.
const statePrefix = "_govd_"

func isState(name string) bool { return strings.HasPrefix(name, statePrefix) }

// produced returns the union of the columns of all bound flows.
func (r *refresh) produced() []types.Field {
	all := types.StructOf()
	for _, f := range r.bound {
		for _, field := range f.fields {
			if i := all.FieldIndex(field.Name); i < 0 {
				all.Fields = append(all.Fields, field)
			} else if all.Fields[i].Type.Kind == types.KindNull {
				all.Fields[i].Type = field.Type
			}
		}
	}
	return all.Fields
}

// AddColumns gives a dataset the columns that its next refresh would, so that
// they can be tagged before a value arrives.
func (s *Service) AddColumns(ctx context.Context, o *catalog.Object) error {
	_, err := s.Refresh(ctx, o, Options{columnsOnly: true})
	return err
}

func (r *refresh) prepareColumns(ctx context.Context) (_ tablewrite.Action, err error) {
	r.trial, r.outcome.Mode = true, Unchanged
	if _, err = r.bindAll(ctx); err == nil {
		err = r.requireDeclared(r.produced())
	}
	if err == nil {
		r.schema, r.redefined, err = reshaped(r.table, r.produced(), func(lakehouse.Field) bool { return true }, false)
	}
	return tablewrite.Nothing, err
}

// requireDeclared refuses to add back a renamed or dropped column without the hashing, tokenizing or mask that it was
// declared with.
func (r *refresh) requireDeclared(wanted []types.Field) error {
	for _, c := range r.Columns {
		i, absent := tablewrite.Column(r.table.Schema(), c.Name)
		bare := absent != nil && (c.Seal != nil || c.Mask != nil) ||
			absent == nil && c.Seal != nil && r.table.Schema()[i].Text(tables.SealKey) == ""
		if bare && types.StructOf(wanted...).FieldIndex(c.Name) >= 0 {
			return fault.New(fault.Invalid, "the column %s was declared hashed, tokenized or masked, and has "+
				"been renamed or dropped; add it again like that, or leave it out of the query", personal.Of(c.Name))
		}
	}
	return nil
}

// requireNoRounding refuses a flow whose numbers would be rounded to fit a column, unless that column's type was
// declared.
func (r *refresh) requireNoRounding(f *flow) error {
	exact := func(t types.Type) bool { return t.IsIntegral() || t.Kind == types.KindDecimal }
	for i, place := range placesOf(r.schema, f.fields) {
		from, to := f.fields[i].Type, tables.SQLType(r.schema[place].Type)
		floats := from.Kind == types.KindDouble || from.Kind == types.KindFloat
		if name := f.fields[i].Name; !r.declares(name) && exact(to) && (floats || exact(from) && from.Scale > to.Scale) {
			return fault.New(fault.Conflict, "the column %s is %s, which would round the %s that a flow gives; "+
				"CAST it in the query, or give every flow one type and refresh with FULL", personal.Of(name), to, from)
		}
	}
	return nil
}

// reshape plans the schema change for the wanted columns. Unless the refresh is full, columns are only added.
func (r *refresh) reshape(ctx context.Context, wanted []types.Field) (err error) {
	if err := r.requireDeclared(wanted); err != nil {
		return err
	}
	fixed := func(f lakehouse.Field) bool {
		return r.outcome.Mode != Full || r.declares(f.Name) || f.Text(tables.SealKey) != ""
	}
	r.schema, r.redefined, err = reshaped(r.table, wanted, fixed, r.Materialized)
	for _, old := range r.table.Schema() {
		if _, absent := tablewrite.Column(r.schema, old.Name); absent != nil && err == nil {
			err = tableddl.MayLose(ctx, r.request, r.table, old)
		}
	}
	return err
}

// reshaped returns a table's schema with the wanted columns. An existing column for which fixed is true keeps its
// type, apart from new struct fields. With exact, the schema takes the wanted order and drops the other columns that
// are not fixed. next is nil if nothing changes.
func reshaped(t *tablewrite.Table, wanted []types.Field, fixed func(lakehouse.Field) bool,
	exact bool) (schema []lakehouse.Field, next *lakehouse.Snapshot, err error) {
	want := types.StructOf(wanted...)
	schema = slices.DeleteFunc(slices.Clone(t.Schema()), func(f lakehouse.Field) bool {
		return want.FieldIndex(f.Name) < 0 && len(wanted) > 0 && (f.Name == placeholder || exact && !fixed(f))
	})
	changed := len(schema) < len(t.Schema())
	for _, w := range wanted {
		i, absent := tablewrite.Column(schema, w.Name)
		if absent == nil && (fixed(schema[i]) || w.Type.Kind == types.KindNull || tables.SQLType(schema[i].Type).Equal(w.Type)) {
			grown, grew, err := withNewFields(schema[i].Type, w.Type)
			if schema[i].Type, changed = grown, changed || grew; err != nil {
				return nil, nil, err
			}
			continue
		}
		f, err := tables.NewField(tables.Loosened(w))
		if changed = true; err != nil {
			return nil, nil, err
		}
		if isState(w.Name) {
			f = f.With(tables.StateKey, "true")
		}
		if absent == nil {
			schema[i] = f.StoredAs(schema[i])
		} else {
			schema = append(schema, f)
		}
	}
	if !changed {
		return schema, nil, nil
	}
	if exact {
		place := func(f lakehouse.Field) int { return (want.FieldIndex(f.Name) + len(wanted) + 1) % (len(wanted) + 1) }
		slices.SortStableFunc(schema, func(a, b lakehouse.Field) int { return place(a) - place(b) })
	}
	d := t.Definition()
	d.Schema = schema
	if next, err = lakehouse.Define(t.Snapshot.Snapshot, d); err != nil {
		return nil, nil, err
	}
	return next.Schema(), next, nil
}

// placesOf returns the index in schema of each field. All the fields must be in the schema.
func placesOf(schema []lakehouse.Field, fields []types.Field) []int {
	places := make([]int, len(fields))
	for i, f := range fields {
		places[i], _ = tablewrite.Column(schema, f.Name)
	}
	return places
}

// noteLineage records where a flow's columns come from. State columns get no lineage: no statement reads them, and
// they are deleted with their row.
func (r *refresh) noteLineage(f *flow) {
	var values []*plan.Column
	var places []int
	for i, place := range placesOf(r.schema, f.fields) {
		if !isState(f.fields[i].Name) {
			values, places = append(values, f.rows.Columns[i]), append(places, place)
		}
	}
	r.write.Lineage = append(r.write.Lineage, r.table.Lineage(values, r.schema, places)...)
}

// withNewFields extends the structs in a column's type with the fields that wanted has after the existing ones.
func withNewFields(t lakehouse.Type, wanted types.Type) (_ lakehouse.Type, grew bool, err error) {
	if t.Element != nil && wanted.Kind == types.KindArray {
		element, grew, err := withNewFields(*t.Element, *wanted.Elem)
		t.Element = &element
		return t, grew, err
	}
	sameName := func(a lakehouse.Field, b types.Field) bool { return strings.EqualFold(a.Name, b.Name) }
	known := len(t.Fields)
	if t.Name != "struct" || len(wanted.Fields) < known || !slices.EqualFunc(t.Fields, wanted.Fields[:known], sameName) {
		return t, false, nil
	}
	t.Fields = slices.Clone(t.Fields)
	for i, f := range wanted.Fields {
		changed := true
		if i < known {
			t.Fields[i].Type, changed, err = withNewFields(t.Fields[i].Type, f.Type)
		} else {
			t.Fields = append(t.Fields, lakehouse.Field{})
			t.Fields[i], err = tables.NewField(tables.Loosened(f))
		}
		if grew = grew || changed; err != nil {
			return t, false, err
		}
	}
	return t, grew, nil
}
