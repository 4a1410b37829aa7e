package dml

import (
	"context"
	"fmt"
	"slices"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements/tablewrite"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// shape is the columns that a write goes to: the table's own, and with schema
// evolution those that it adds.
type shape struct {
	table   *tablewrite.Table
	fields  []lakehouse.Field
	evolves bool
	evolved *lakehouse.Snapshot // nil while nothing has been added
}

func shapeOf(t *tablewrite.Table, evolves bool) *shape {
	return &shape{table: t, fields: t.Schema(), evolves: evolves}
}

// receive returns the index of the column that a value goes to. With schema evolution it adds the column, or the
// struct fields that the column lacks.
func (s *shape) receive(value types.Field) (int, error) {
	place, err := tablewrite.Column(s.fields, value.Name)
	if !s.evolves {
		if err != nil {
			err = fault.New(fault.Invalid, "%w; to add it, write the statement WITH SCHEMA EVOLUTION", err)
		}
		return place, err
	}
	grown, changed, err := grow(lakehouse.Type{Name: "struct", Fields: s.fields}, types.StructOf(value), true)
	if err != nil || !changed {
		return place, err
	}
	if err := s.table.RequireNames(value); err != nil {
		return 0, err
	}
	d := s.table.Definition()
	d.Schema = grown.Fields
	if s.evolved, err = lakehouse.Define(s.table.Snapshot.Snapshot, d); err != nil {
		return 0, err
	}
	s.fields = s.evolved.Schema()
	return tablewrite.Column(s.fields, value.Name)
}

// grow adds to a type the fields that only the value has.
func grow(t lakehouse.Type, value types.Type, top bool) (_ lakehouse.Type, changed bool, err error) {
	if t.Element != nil && value.Elem != nil {
		element, changed, err := grow(*t.Element, *value.Elem, false)
		t.Element = &element
		return t, changed, err
	}
	if t.Name != "struct" || !top && !sharesName(value, tables.SQLType(t)) {
		return t, false, nil
	}
	t.Fields = slices.Clone(t.Fields)
	for _, f := range value.Fields {
		grew := true
		if i, absent := tablewrite.Column(t.Fields, f.Name); absent == nil {
			t.Fields[i].Type, grew, err = grow(t.Fields[i].Type, f.Type, false)
		} else {
			var added lakehouse.Field
			added, err = tables.NewField(tables.Loosened(f))
			t.Fields = append(t.Fields, added)
		}
		if changed = changed || grew; err != nil {
			return t, false, err
		}
	}
	return t, changed, nil
}

func sharesName(a, b types.Type) bool {
	return slices.ContainsFunc(a.Fields, func(f types.Field) bool { return b.FieldIndex(f.Name) >= 0 })
}

func (s *shape) define(ctx context.Context, w *tables.Writer) error {
	if s.evolved == nil {
		return nil
	}
	return w.Define(ctx, s.evolved.Definition())
}

func (s *shape) requireEachOnce(places []int) error {
	for i, place := range places {
		if slices.Contains(places[:i], place) {
			return fault.New(fault.Invalid, "the column %s is given two values", personal.Of(s.fields[place].Name))
		}
	}
	return nil
}

// alignFields matches the fields of struct values to their columns by name, where a cast would match by position.
// Column first+i of q goes to table column places[i].
func (s *shape) alignFields(ctx context.Context, q *plan.Query, first int, places []int) (*plan.Query, error) {
	input, changed := tables.Positional(q), false
	items := make([]syntax.Expr, len(q.Columns))
	for i, c := range q.Columns {
		if items[i] = (&syntax.Ident{Name: syntax.Name{input.Columns[i].Name}}); i < first {
			continue
		}
		value, err := aligned(items[i], c.Type, tables.SQLType(s.fields[places[i-first]].Type), 0)
		if err != nil {
			return nil, err
		}
		items[i], changed = value, changed || value != items[i]
	}
	if !changed {
		return q, nil
	}
	return bind.New(bind.Session{}, bind.Inputs{"t": input}).Query(ctx, selectFrom(&syntax.Table{Name: syntax.Name{"t"}}, nil, items...))
}

// aligned returns an expression that puts a value's struct fields in the order of the type to. It returns value
// itself if nothing needs to change.
func aligned(value syntax.Expr, from, to types.Type, depth int) (syntax.Expr, error) {
	if from.Kind == to.Kind && from.Elem != nil {
		name := fmt.Sprint("item", depth)
		item := &syntax.Ident{Name: syntax.Name{name}}
		body, err := aligned(item, *from.Elem, *to.Elem, depth+1)
		switch {
		case err != nil || body == syntax.Expr(item):
			return value, err
		case from.Kind == types.KindMap:
			return call("transform_values", value, &syntax.Lambda{Params: []string{name + "key", name}, Body: body}), nil
		}
		return call("transform", value, &syntax.Lambda{Params: []string{name}, Body: body}), nil
	}
	if !sharesName(from, to) {
		return value, nil
	}
	for _, f := range from.Fields {
		if to.FieldIndex(f.Name) < 0 {
			return nil, fault.New(fault.Invalid, "the table's struct has no field %s; "+
				"to add it, write the statement WITH SCHEMA EVOLUTION", personal.Of(f.Name))
		}
	}
	var args []syntax.Expr
	changed := false
	for i, f := range to.Fields {
		part, at := null(syntax.Pos{}), from.FieldIndex(f.Name)
		if at >= 0 {
			field := &syntax.Field{Value: value, Name: f.Name}
			var err error
			if part, err = aligned(field, from.Fields[at].Type, f.Type, depth); err != nil {
				return nil, err
			}
			changed = changed || part != syntax.Expr(field)
		}
		args, changed = append(args, text(f.Name), part), changed || at != i
	}
	if !changed {
		return value, nil
	}
	return &syntax.Case{Whens: []syntax.When{{Cond: call("isnotnull", value), Then: call("named_struct", args...)}}}, nil
}
