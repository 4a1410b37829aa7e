// Package dml handles the statements that change a table's rows.
package dml

import (
	"cmp"
	"context"
	"slices"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/statements/tablewrite"
	"github.com/govd/govd/internal/tables"
)

// Register adds the package's handlers.
func Register(r *statements.Runner, store *tablewrite.Store) {
	tablewrite.Handle(r, store, "insert", insert)
	tablewrite.Handle(r, store, "merge", merge)
	tablewrite.Handle(r, store, "truncateTable", truncate)
}

func truncate(ctx context.Context, store *tablewrite.Store, r *statements.Request, s *syntax.Truncate) (*tablewrite.Write, error) {
	t, err := store.FindWritable(ctx, r, s.Table)
	if err != nil {
		return nil, err
	}
	return &tablewrite.Write{Table: t, Operation: tables.Operation{Name: "TRUNCATE"},
		Do: func(_ context.Context, _ *gate.Permit, w *tables.Writer) error {
			w.Clear()
			return nil
		}}, t.RequireReplaceAll(ctx)
}

// insertion is an INSERT while it is prepared.
type insertion struct {
	*syntax.Insert
	request *statements.Request
	shape   *shape
	// fixed are the partition columns that the PARTITION clause sets to constants.
	fixed []syntax.Assignment
}

func insert(ctx context.Context, store *tablewrite.Store, r *statements.Request, s *syntax.Insert) (*tablewrite.Write, error) {
	t, err := store.FindWritable(ctx, r, s.Table)
	if err != nil {
		return nil, err
	}
	ctx = t.Pin(ctx)
	in := &insertion{Insert: s, request: r, shape: shapeOf(t, s.Evolve)}
	rows, places, err := in.rows(ctx)
	if err != nil {
		return nil, err
	}
	mode := "Append"
	var deletes *tables.ChangeSet
	if s.Overwrite || s.Replace != nil {
		r.SetAction("insertOverwrite")
		mode = "Overwrite"
		if err := t.RequireReplaceAll(ctx); err != nil {
			return nil, err
		}
		if where := in.replaced(); where != nil {
			deletion := &syntax.Merge{Pos: s.Pos, On: where, Clauses: []syntax.MergeClause{{Pos: s.Pos, When: "MATCHED", Verb: "DELETE"}}}
			if deletes, _, err = lower(ctx, r, in.shape, deletion); err != nil {
				return nil, err
			}
		}
	}
	return &tablewrite.Write{
		Table: t, Operation: tables.Operation{Name: "WRITE", Parameters: map[string]string{"mode": mode}},
		Lineage: t.Lineage(rows.Columns, in.shape.fields, places), Done: tablewrite.Reply(r, "affected", "inserted"),
		Do: func(ctx context.Context, p *gate.Permit, w *tables.Writer) (err error) {
			if err := in.shape.define(ctx, w); err != nil {
				return err
			}
			if deletes != nil {
				err = w.Apply(ctx, *deletes)
			} else if s.Overwrite {
				w.Clear()
			}
			if err == nil {
				err = w.Insert(ctx, rows, places)
			}
			if err != nil || s.Replace == nil {
				return err
			}
			return in.checkReplacement(t.Pin(ctx), p, w)
		},
	}, nil
}

// Append is the write that adds a plan's rows to a table, matching columns by name.
func Append(ctx context.Context, r *statements.Request, t *tablewrite.Table, rows *plan.Query, evolve bool) (*tablewrite.Write, error) {
	in := &insertion{Insert: &syntax.Insert{ByName: true, Evolve: evolve}, request: r, shape: shapeOf(t, evolve)}
	for _, c := range rows.Columns {
		if _, err := tablewrite.Column(t.Schema(), c.Name); err != nil && !evolve {
			return nil, fault.New(fault.Invalid, "%w; to add it, give the option mergeSchema", err)
		}
	}
	places, err := in.match(rows, nil)
	if err == nil {
		rows, err = in.shape.alignFields(ctx, rows, 0, places)
	}
	if err = cmp.Or(err, in.shape.requireEachOnce(places), t.RequireWritable()); err != nil {
		return nil, err
	}
	return &tablewrite.Write{Table: t, Lineage: t.Lineage(rows.Columns, in.shape.fields, places),
		Do: func(ctx context.Context, _ *gate.Permit, w *tables.Writer) error {
			if err := in.shape.define(ctx, w); err != nil {
				return err
			}
			return w.Insert(ctx, rows, places)
		}}, nil
}

// replaced returns the condition for the rows that an overwrite deletes, or nil if it deletes all rows.
func (in *insertion) replaced() syntax.Expr {
	var conditions []syntax.Expr
	if in.Replace != nil {
		conditions = append(conditions, in.Replace)
	}
	for _, a := range in.fixed {
		column := &syntax.Ident{Pos: a.Pos, Name: a.Column}
		conditions = append(conditions, &syntax.Operator{Pos: a.Pos, Op: "<=>", Args: []syntax.Expr{column, a.Value}})
	}
	return allOf(in.Pos, conditions...)
}

func (in *insertion) checkReplacement(ctx context.Context, p *gate.Permit, w *tables.Writer) error {
	given, inserted := &tablewrite.ExtraRelations{Resolver: in.request.Resolver()}, w.InsertedRows()
	inserted.Name = in.shape.table.Object.Path()
	violations := selectFrom(given.Add(in.Pos, inserted), notTrue(in.Replace), null(in.Pos))
	violations.Limit = number(1)
	q, err := in.request.Plan(ctx, given, violations)
	if err != nil {
		return err
	}
	return p.EachRow(ctx, q, func([]any) error {
		return fault.New(fault.Data, "a new row does not meet the condition of REPLACE WHERE; nothing was changed")
	})
}

// rows binds the query, and gives the place in the table of each of its columns.
func (in *insertion) rows(ctx context.Context) (*plan.Query, []int, error) {
	places, err := in.listed()
	if err != nil {
		return nil, nil, err
	}
	var q *plan.Query
	if values, ok := in.Query.Body.(*syntax.Values); ok && !in.ByName && in.Query.Order == nil && len(values.Rows[0]) <= len(places) {
		q, places, err = in.bindValues(ctx, values, places)
	} else {
		q, err = in.request.Bind(ctx, in.Query)
	}
	if err != nil {
		return nil, nil, err
	}
	if places, err = in.match(q, places); err != nil {
		return nil, nil, err
	}
	if in.ByName || in.Evolve {
		if q, err = in.shape.alignFields(ctx, q, 0, places); err != nil {
			return nil, nil, err
		}
	}
	if in.fixed != nil {
		if q, places, err = in.withFixed(ctx, q, places); err != nil {
			return nil, nil, err
		}
	}
	return q, places, in.shape.requireEachOnce(places)
}

// listed gives the columns that the query fills by position.
func (in *insertion) listed() (places []int, err error) {
	var fixed []int
	for _, a := range in.Partition {
		place, err := tablewrite.Column(in.shape.table.PartitionFields(), a.Column[0])
		if err != nil {
			return nil, fault.New(fault.Invalid, "%s is not a partition column", personal.Of(a.Column[0]))
		}
		if a.Value != nil {
			a.Value = &syntax.Cast{Pos: a.Pos, Value: a.Value, Type: tables.SQLType(in.shape.table.PartitionFields()[place].Type)}
			place, _ = tablewrite.Column(in.shape.fields, a.Column[0])
			in.fixed, fixed = append(in.fixed, a), append(fixed, place)
		}
	}
	for _, name := range in.Columns {
		place, err := tablewrite.Column(in.shape.fields, name)
		if err != nil {
			return nil, err
		}
		places = append(places, place)
	}
	for place := range in.shape.fields {
		if in.Columns == nil && !tables.IsState(in.shape.fields[place]) && !slices.Contains(fixed, place) {
			places = append(places, place)
		}
	}
	return places, nil
}

// match settles where each of the query's columns goes, and evolves the schema.
func (in *insertion) match(q *plan.Query, listed []int) (places []int, err error) {
	if !in.ByName && (len(q.Columns) < len(listed) || len(q.Columns) > len(listed) && (!in.Evolve || in.Columns != nil)) {
		return nil, fault.New(fault.Invalid, "the table takes %d columns and the query gives %d; "+
			"list the columns, or use BY NAME", len(listed), len(q.Columns))
	}
	for i, f := range q.Fields() {
		if !in.ByName && i < len(listed) {
			f.Name = in.shape.fields[listed[i]].Name
		}
		place, err := in.shape.receive(f)
		if err != nil {
			return nil, err
		}
		places = append(places, place)
	}
	return places, nil
}

func (in *insertion) withFixed(ctx context.Context, q *plan.Query, places []int) (*plan.Query, []int, error) {
	given := &tablewrite.ExtraRelations{Resolver: in.request.Resolver()}
	items := []syntax.Expr{&syntax.Star{}}
	for _, a := range in.fixed {
		if _, err := in.request.Binder().Constant(ctx, a.Value); err != nil {
			return nil, nil, err
		}
		place, _ := tablewrite.Column(in.shape.fields, a.Column[0])
		items, places = append(items, a.Value), append(places, place)
	}
	q, err := in.request.BindWith(ctx, given, selectFrom(given.Add(in.Pos, &bind.Relation{Plan: q}), nil, items...))
	return q, places, err
}
