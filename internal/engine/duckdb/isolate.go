package duckdb

import "github.com/govd/govd/internal/sql/plan"

// fenced renders what lies beneath a fence. Filters and masks that can fail run on all
// rows before any comes out, so that no LIMIT above stops short of the failure.
func (r *renderer) fenced(n *plan.Fence) string {
	columns := r.List(n.Outputs())
	sql := r.open(n.Input).selecting(columns)
	if !n.Isolated || !n.Rules {
		return sql
	}
	total := r.Fresh("c")
	counted := r.subquery(r.subquery(sql).selecting(append(r.List(n.Outputs()), "count(*) OVER () AS "+total)))
	counted.where = []string{total + " > random()"} // always true, which DuckDB cannot know
	return counted.selecting(columns)
}
