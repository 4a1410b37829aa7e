package datasets

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/tables"
)

// replaceNode copies the plan from n down to old, and puts fresh in place of old. The extra columns of fresh are passed
// up through the copy.
func replaceNode(n, old, fresh plan.Node, extra []*plan.Column) plan.Node {
	if n == old {
		return fresh
	}
	switch n := n.(type) {
	case *plan.Project:
		return &plan.Project{Input: replaceNode(n.Input, old, fresh, extra), Items: slices.Concat(n.Items, plan.Keep(extra))}
	case *plan.Use:
		items := plan.Keep(extra)
		for i, c := range n.Columns {
			items = append(items, plan.Item{Column: c, Expr: &plan.Ref{Column: n.Shared.Query.Columns[n.Ordinals[i]]}})
		}
		return &plan.Project{Input: replaceNode(n.Shared.Query.Root, old, fresh, extra), Items: items}
	case *plan.Filter:
		return &plan.Filter{Input: replaceNode(n.Input, old, fresh, extra), Cond: n.Cond, Infallible: n.Infallible}
	case *plan.Explode:
		copied := *n
		copied.Input = replaceNode(n.Input, old, fresh, extra)
		return &copied
	case *plan.Fence:
		return &plan.Fence{Input: replaceNode(n.Input, old, fresh, extra), Rules: n.Rules}
	}
	return replaceNode(plan.InputOf(n), old, fresh, extra) // skips a sort, since a table keeps no order
}

// defineSigned defines the relation "signed". For each row that n produces it has the given values, and then 1 if the
// feed adds the row or -1 if the feed removes it. Without a feed, every row of the source counts as added.
func (b *batch) defineSigned(m *maintained, n plan.Node, values []plan.Expr, feed *bind.Relation) {
	sign := "1"
	if feed != nil {
		change := &plan.Column{Name: tables.ChangeTypeColumn, Type: types.String}
		columns := append(slices.Clone(m.scan.Columns[:len(m.scan.Columns)-2]), change) // without the two row-address columns
		var changes plan.Node = &plan.Scan{Source: feed.Source, Columns: columns, Ordinals: tables.Indexes(len(columns))}
		if feed.Source == nil {
			changes = &plan.Rows{Columns: columns, Ordinals: tables.Indexes(len(columns))}
		}
		sign = fmt.Sprintf("if(c%d IN ('insert', 'update_postimage'), 1, -1)", len(values))
		n, values = replaceNode(n, m.scan, changes, []*plan.Column{change}), append(slices.Clip(values), &plan.Ref{Column: change})
	}
	project := &plan.Project{Input: n}
	for _, value := range values {
		project.Items = append(project.Items, plan.Item{Column: &plan.Column{Type: value.Type()}, Expr: value})
	}
	items := tables.Indexes(len(values))
	if feed != nil {
		items = items[:len(items)-1]
	}
	b.inputs["signed"] = tables.Positional(&plan.Query{Root: project, Columns: project.Outputs()})
	b.define("signed", "SELECT %s%s FROM signed", each(items, "c%d, ", ""), sign)
}

func refs(columns []*plan.Column) (values []plan.Expr) {
	for _, c := range columns {
		values = append(values, &plan.Ref{Column: c})
	}
	return values
}

// updateRows applies a feed to a view without an aggregate: it inserts or deletes the net number of copies of each
// row.
func (b *batch) updateRows(m *maintained, feed *bind.Relation) error {
	n := len(b.places)
	b.keyColumns = tables.Indexes(n)
	b.defineSigned(m, m.query.Root, refs(m.query.Columns), feed)
	b.stage("net", "SELECT %s, sum(c%d) FROM signed GROUP BY %[1]s HAVING sum(c%[2]d) != 0", columnList(n), n)
	total, err := b.queryRow("SELECT coalesce(sum(-c%d), 0) FROM net WHERE c%[1]d < 0", n)
	if err != nil {
		return err
	}
	removals := total[0]
	query := fmt.Sprintf("SELECT NULL, NULL, 1, %s "+
		"FROM net LATERAL VIEW explode(sequence(1, c%d)) copies AS copy WHERE c%[2]d > 0", columnList(n), n)
	if removals != int64(0) {
		b.present()
		query += fmt.Sprintf(" UNION ALL SELECT p.c%d, p.c%d, 0, %s FROM present p JOIN net d ON %s "+
			"AND d.c%[1]d < 0 QUALIFY row_number() OVER (PARTITION BY %[3]s ORDER BY NULL) <= -d.c%[1]d",
			n, n+1, each(tables.Indexes(n), "d.c%d", ", "), b.sameKey("p", "d"))
	}
	err = b.replaceRows(false, "%s", query)
	if err == nil && removals != b.writer.Deleted {
		err = fault.New(fault.Data, "the view lacks rows that the change feed takes away")
	}
	return err
}

// state returns the hidden columns of an aggregate view: each group's row count and, for each aggregate, the count of
// non-NULL values and, unless it is a count, their sum.
func (m *maintained) state() (fields []types.Field) {
	if m.aggregate == nil {
		return nil
	}
	fields = []types.Field{{Name: statePrefix + "rows", Type: types.BigInt}}
	for i, argument := range m.arguments {
		if fields = append(fields, types.Field{Name: fmt.Sprint(statePrefix, "count", i), Type: types.BigInt}); m.function(i) != "count" {
			fields = append(fields, types.Field{Name: fmt.Sprint(statePrefix, "sum", i),
				Type: types.DecimalOf(types.MaxPrecision, argument.Type().Scale)})
		}
	}
	return fields
}

func (m *maintained) function(item int) string {
	return m.aggregate.Items[item].Expr.(*plan.AggregateCall).Call.Name
}

// updateGroups adds the feed's changes to the stored state of every group, and rewrites the view from that state.
// Without a feed, it computes the state from all rows of the source.
func (b *batch) updateGroups(ctx context.Context, m *maintained, feed *bind.Relation) error {
	keys, state := len(m.keys), m.state()
	b.defineSigned(m, m.aggregate.Input, slices.Concat(refs(m.aggregate.Keys), m.arguments), feed)
	sign, keyList := fmt.Sprint("c", keys+len(m.arguments)), each(tables.Indexes(keys), "c%d, ", "")
	// parts are what one row adds to each column of the state.
	parts, results := []string{sign}, []string{}
	total := func(part int) string { return fmt.Sprintf("coalesce(sum(c%d), 0)", keys+part) }
	for i := range m.arguments {
		result := total(len(parts))
		parts = append(parts, fmt.Sprintf("if(c%d IS NULL, 0, %s)", keys+i, sign))
		switch m.function(i) {
		case "sum":
			result = fmt.Sprintf("if(%s = 0, NULL, %s)", result, total(len(parts)))
		case "avg":
			result = fmt.Sprintf("CAST(%s AS DOUBLE) / nullif(%s, 0)", total(len(parts)), result)
		}
		if m.function(i) != "count" {
			parts = append(parts, fmt.Sprintf("if(%s > 0, %s, -%[2]s)", sign, exact(keys+i, m.arguments[i].Type())))
		}
		results = append(results, fmt.Sprintf("CAST(%s AS %s)", result, m.aggregate.Items[i].Column.Type))
	}
	for i := range state {
		results = append(results, total(i))
	}
	before, grouping := "", ""
	if feed != nil {
		b.present()
		before = " UNION ALL SELECT " +
			each(slices.Concat(m.keys, tables.Indexes(len(b.places))[len(m.query.Columns):]), "c%d", ", ") + " FROM present"
		b.writer.Clear()
	}
	if keys > 0 {
		grouping = fmt.Sprintf(" GROUP BY %s HAVING sum(c%d) != 0", columnList(keys), keys)
	}
	b.define("parts", "SELECT %s%s FROM signed%s", keyList, strings.Join(parts, ", "), before)
	groups := b.define("groups", "SELECT %s%s FROM parts%s", keyList, strings.Join(results, ", "), grouping)
	if b.err != nil {
		return b.err
	}
	outputs := m.aggregate.Outputs()
	extra, standIn := groups.Columns[len(outputs):], &plan.Project{Input: groups.Root}
	for i, c := range outputs {
		standIn.Items = append(standIn.Items, plan.Item{Column: c, Expr: &plan.Ref{Column: groups.Columns[i]}})
	}
	standIn.Items = append(standIn.Items, plan.Keep(extra)...)
	return b.writer.Insert(ctx, &plan.Query{Root: replaceNode(m.query.Root, m.aggregate, standIn, extra),
		Columns: slices.Concat(m.query.Columns, extra)}, b.places)
}

// exact returns SQL for a column, widened so that neither negating nor summing it overflows.
func exact(column int, t types.Type) string {
	if t.Kind == types.KindBigInt {
		return fmt.Sprintf("CAST(c%d AS DECIMAL(20,0))", column)
	} else if t.IsIntegral() {
		return fmt.Sprintf("CAST(c%d AS BIGINT)", column)
	}
	return fmt.Sprint("c", column)
}
