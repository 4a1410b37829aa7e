// Package sqltext writes the parts of a plan that DuckDB's and Spark's SQL spell alike.
package sqltext

import (
	"strconv"
	"strings"

	"github.com/govd/govd/internal/sql/plan"
)

// Writer writes parts of one statement. It gives each column a name that is unique in the statement, so that none
// has to be qualified or quoted.
type Writer struct {
	expr    func(plan.Expr) string
	columns map[*plan.Column]string
	serial  int
}

// New returns a Writer that leaves expressions to the engine's own function.
func New(expr func(plan.Expr) string) *Writer {
	return &Writer{expr: expr, columns: map[*plan.Column]string{}}
}

// Fresh returns a name that nothing else in the statement has.
func (w *Writer) Fresh(prefix string) string {
	w.serial++
	return prefix + strconv.Itoa(w.serial)
}

// Name returns a column's name, which is the same at every call.
func (w *Writer) Name(c *plan.Column) string {
	if w.columns[c] == "" {
		w.Rename(c, w.Fresh("c"))
	}
	return w.columns[c]
}

// Rename makes sql stand for a column from now on.
func (w *Writer) Rename(c *plan.Column, sql string) { w.columns[c] = sql }

// List returns the Name of each column.
func (w *Writer) List(columns []*plan.Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = w.Name(c)
	}
	return names
}

// Exprs returns the SQL of each expression.
func (w *Writer) Exprs(all []plan.Expr) []string {
	list := make([]string, len(all))
	for i, e := range all {
		list[i] = w.expr(e)
	}
	return list
}

// Items returns the entries of a select list.
func (w *Writer) Items(items []plan.Item) []string {
	list := make([]string, len(items))
	for i, item := range items {
		if list[i] = w.expr(item.Expr); list[i] != w.Name(item.Column) {
			list[i] += " AS " + w.Name(item.Column)
		}
	}
	return list
}

// OrderBy returns an ORDER BY clause with a space before it, or "" for no keys.
func (w *Writer) OrderBy(keys []plan.SortKey) string {
	if len(keys) == 0 {
		return ""
	}
	list := make([]string, len(keys))
	for i, key := range keys {
		if list[i] = w.expr(key.Expr); key.Desc {
			list[i] += " DESC"
		}
		if key.NullsFirst {
			list[i] += " NULLS FIRST"
		} else {
			list[i] += " NULLS LAST"
		}
	}
	return " ORDER BY " + strings.Join(list, ", ")
}

// Aggregate returns an aggregate's select list, and its GROUP BY clause, if any, with a space before it.
func (w *Writer) Aggregate(n *plan.Aggregate) (items []string, groupBy string) {
	if items = append(w.List(n.Keys), w.Items(n.Items)...); len(items) == 0 {
		items = []string{"count(*)"}
	}
	if n.Sets != nil {
		sets := make([]string, len(n.Sets))
		for i, set := range n.Sets {
			sets[i] = "(" + strings.Join(w.List(set), ", ") + ")"
		}
		groupBy = " GROUP BY GROUPING SETS (" + strings.Join(sets, ", ") + ")"
	} else if len(n.Keys) > 0 {
		groupBy = " GROUP BY " + strings.Join(w.List(n.Keys), ", ")
	}
	return items, groupBy
}

// Over returns a window call's OVER clause with a space before it. offset spells the distance of a frame's bound.
func (w *Writer) Over(call *plan.WindowCall, offset func(*plan.Literal) string) string {
	bound := func(b plan.Bound) string {
		distance := "UNBOUNDED"
		if b.Offset != nil {
			distance = offset(b.Offset)
		}
		return []string{distance + " PRECEDING", "CURRENT ROW", distance + " FOLLOWING"}[b.Direction+1]
	}
	sql := " OVER ("
	if len(call.Partition) > 0 {
		sql += "PARTITION BY " + strings.Join(w.Exprs(call.Partition), ", ")
	}
	if sql += w.OrderBy(call.Order); call.Frame == nil {
		return sql + ")"
	}
	mode := " RANGE"
	if call.Frame.Rows {
		mode = " ROWS"
	}
	return sql + mode + " BETWEEN " + bound(call.Frame.Start) + " AND " + bound(call.Frame.End) + ")"
}
