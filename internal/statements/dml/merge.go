package dml

import (
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/dynamicviews"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/statements/tablewrite"
	"github.com/govd/govd/internal/tables"
)

// merge handles MERGE, UPDATE and DELETE.
func merge(ctx context.Context, store *tablewrite.Store, r *statements.Request, s *syntax.Merge) (*tablewrite.Write, error) {
	operation, counts := "MERGE", []string{"affected", "updated", "deleted", "inserted"}
	if s.Source == nil {
		operation, counts = s.Clauses[0].Verb, counts[:1]
	}
	r.SetAction(strings.ToLower(operation))
	t, err := store.FindWritable(ctx, r, s.Name)
	if err != nil {
		return nil, err
	}
	shape := shapeOf(t, s.Evolve)
	changes, lineage, err := lower(t.Pin(ctx), r, shape, s)
	if err != nil {
		return nil, err
	}
	return &tablewrite.Write{
		Table: t, Operation: tables.Operation{Name: operation}, Lineage: lineage, Done: tablewrite.Reply(r, counts...),
		Do: func(ctx context.Context, _ *gate.Permit, w *tables.Writer) error {
			if err := shape.define(ctx, w); err != nil {
				return err
			}
			return w.Apply(ctx, *changes)
		},
	}, nil
}

// address renames the target's hidden file and row columns, since a subquery may read another table that has them
// too.
var address = []string{"govd$target_file", "govd$target_row"}

// leading is how many columns of a change set come before the values: file, row and clause number.
const leading = 3

// lowering turns a statement into the query for its change set. That query reads
// the target as the caller sees it, so only visible rows can be addressed.
type lowering struct {
	*syntax.Merge
	request *statements.Request
	shape   *shape
	given   *tablewrite.ExtraRelations
	// protection has the filters and masks that apply to the caller on the target.
	protection dynamicviews.Protection

	target, source         syntax.Relation
	targetName, sourceName syntax.Name
	sourceRows             *plan.Query
}

func lower(ctx context.Context, r *statements.Request, shape *shape, s *syntax.Merge) (*tables.ChangeSet, []gate.Written, error) {
	l := &lowering{Merge: s, request: r, shape: shape, given: &tablewrite.ExtraRelations{Resolver: r.Resolver()}}
	if err := l.bindRelations(ctx); err != nil {
		return nil, nil, err
	}
	if err := l.requireStableConditions(ctx); err != nil {
		return nil, nil, err
	}
	set := &tables.ChangeSet{Repeats: !slices.ContainsFunc(s.Clauses, func(c syntax.MergeClause) bool {
		return c.When == "MATCHED" && (c.Verb != "DELETE" || c.Cond != nil)
	})}
	var values [][]syntax.Expr
	var places []int
	for _, c := range s.Clauses {
		columns, exprs, err := l.assignments(c)
		if err != nil {
			return nil, nil, err
		}
		verb := map[string]tables.Verb{"DELETE": tables.Delete, "UPDATE": tables.Update, "INSERT": tables.Insert}[c.Verb]
		set.Clauses, values, places = append(set.Clauses, tables.Clause{Verb: verb, Columns: columns}),
			append(values, exprs), append(places, columns...)
	}
	union := &syntax.SetOp{Pos: s.Pos, Op: "UNION", All: true}
	for i := range s.Clauses {
		union.Inputs = append(union.Inputs, l.branch(i, values).Body)
	}
	query := &syntax.Query{Pos: s.Pos, With: s.With, Body: union}
	if len(union.Inputs) == 1 {
		query.Body = union.Inputs[0]
	}
	rows, err := r.BindWith(ctx, l.given, query)
	if err != nil {
		return nil, nil, err
	}
	if err := l.refuseMasked(set.Clauses, rows.Columns[leading:]); err != nil {
		return nil, nil, err
	}
	if err := l.refuseGuesses(ctx, set.Clauses); err != nil {
		return nil, nil, err
	}
	changes, err := l.skipRestricted(ctx, set, rows)
	if err != nil {
		return nil, nil, err
	}
	set.Rows, err = shape.alignFields(ctx, changes, leading, places)
	return set, shape.table.Lineage(rows.Columns[leading:], shape.fields, places), err
}

func (l *lowering) bindRelations(ctx context.Context) error {
	t := l.shape.table
	if err := l.request.Require(ctx, acl.Select, t.Object); err != nil {
		return err
	}
	visible, protection, err := t.Visible(ctx)
	if l.protection = protection; err != nil {
		return err
	}
	for i, name := range address {
		visible.Columns[len(t.Schema())+i].Name = name
	}
	if l.Alias != "" {
		visible.Name = syntax.Name{l.Alias}
	}
	l.target, l.targetName = l.given.Add(l.Pos, visible), visible.Name
	if l.Source == nil {
		return nil
	}
	// The source is bound once, so that every clause sees the same rows.
	all := selectFrom(l.Source, nil, &syntax.Star{})
	all.With = l.With
	if l.sourceRows, err = l.request.Bind(ctx, all); err != nil {
		return err
	}
	l.sourceName = syntax.Name{"govd$source"}
	switch source := l.Source.(type) {
	case *syntax.Aliased:
		l.sourceName = syntax.Name{source.Alias}
	case *syntax.Table:
		scope := l.request.Scope()
		l.sourceName = slices.Concat(scope[:max(3-len(source.Name), 0)], source.Name)
	}
	l.source = l.given.Add(l.Source.Position(), &bind.Relation{Name: l.sourceName, Plan: l.sourceRows})
	return nil
}

// branch selects the changes of one clause. Each clause has a SELECT of its own,
// so that it sees only the columns it should, and a copied value stays a plain
// copy in the lineage.
func (l *lowering) branch(clause int, values [][]syntax.Expr) *syntax.Query {
	c := l.Clauses[clause]
	items := []syntax.Expr{&syntax.Hidden{Name: address[:1]}, &syntax.Hidden{Name: address[1:]}, number(clause)}
	var conditions []syntax.Expr
	if l.Source == nil && l.On != nil {
		conditions = append(conditions, l.On)
	}
	if c.When == "NOT MATCHED" {
		items[0], items[1] = null(c.Pos), null(c.Pos)
	}
	for _, earlier := range l.Clauses[:clause] {
		if earlier.When == c.When {
			conditions = append(conditions, notTrue(earlier.Cond))
		}
	}
	if c.Cond != nil {
		conditions = append(conditions, c.Cond)
	}
	for i, list := range values {
		for _, value := range list {
			if i != clause {
				value = null(c.Pos)
			}
			items = append(items, value)
		}
	}
	return selectFrom(l.rowsFor(c.When), allOf(c.Pos, conditions...), items...)
}

// rowsFor is the rows that the clauses of one kind choose among.
func (l *lowering) rowsFor(when string) syntax.Relation {
	switch {
	case l.Source == nil:
		return l.target
	case when == "MATCHED":
		return &syntax.Join{Pos: l.Pos, Kind: "INNER", Left: l.target, Right: l.source, On: l.On}
	case when == "NOT MATCHED":
		return &syntax.Join{Pos: l.Pos, Kind: "ANTI", Left: l.source, Right: l.target, On: l.On}
	}
	return &syntax.Join{Pos: l.Pos, Kind: "ANTI", Left: l.target, Right: l.source, On: l.On}
}

// requireStableConditions refuses random conditions, as Spark does. Each clause
// evaluates them anew, so a row could fall to two clauses, or to none.
func (l *lowering) requireStableConditions(ctx context.Context) error {
	if len(l.Clauses) == 1 {
		return nil
	}
	for _, c := range append([]syntax.MergeClause{{When: "MATCHED", Cond: l.On}}, l.Clauses...) {
		if c.Cond == nil {
			continue
		}
		probe := selectFrom(l.rowsFor(c.When), nil, c.Cond)
		probe.With = l.With
		q, err := l.request.BindWith(ctx, l.given, probe)
		if err != nil {
			return err
		}
		if p, ok := q.Root.(*plan.Project); ok && plan.IsRandom(p.Items[0].Expr) {
			return at(c.Cond.Position(),
				fault.New(fault.Unsupported, "a condition of MERGE cannot be random; compute the value in the source"))
		}
	}
	return nil
}

// refuseMasked refuses an update that would overwrite a real value with the output of a mask.
func (l *lowering) refuseMasked(clauses []tables.Clause, values []*plan.Column) error {
	for _, c := range clauses {
		for i, place := range c.Columns {
			if c.Verb == tables.Update && slices.ContainsFunc(values[i].Lineage, func(o plan.Origin) bool { return o.Altered }) {
				return fault.New(fault.PermissionDenied, "the new value of %s comes from a column that "+
					"is masked for `%s`, and would replace a real one; leave that column out of the update",
					l.shape.fields[place].Name, l.request.Who().Name)
			}
		}
		values = values[len(c.Columns):]
	}
	return nil
}
