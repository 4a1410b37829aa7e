package duckdb

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/govd/govd/internal/engine/sqltext"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
)

// maxRendered bounds the SQL of one expression.
const maxRendered = 64 << 20

// maxRecursion is Spark's default limit on the rounds of a recursive CTE.
const maxRecursion = 100

// renderer writes a plan as DuckDB's SQL. The first failure is kept in err, and the text is then void.
type renderer struct {
	*sqltext.Writer
	// conversions has the SQL of the callbacks that scans and writes share, by purpose.
	conversions map[string]string

	ctx    context.Context
	shared map[*plan.Shared]string
	size   planSize
	calls  []*callback
	// unchecked has the names of the files that the caller supplied, as opposed to files of tables.
	unchecked []string
	// releases give back what the scans hold.
	releases []func()
	err      error
}

func newRenderer(ctx context.Context) *renderer {
	r := &renderer{ctx: ctx, shared: map[*plan.Shared]string{}}
	r.Writer = sqltext.New(r.expr)
	return r
}

func (r *renderer) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// clauses is a SELECT that still lacks its list.
type clauses struct {
	from   string
	joined bool
	where  []string
	tail   string // ORDER BY and LIMIT
}

func (c clauses) selecting(items []string) string {
	if len(items) == 0 {
		items = []string{"1"}
	}
	sql := "SELECT " + strings.Join(items, ", ") + " FROM " + c.from
	if len(c.where) > 0 {
		sql += " WHERE " + strings.Join(c.where, " AND ")
	}
	return sql + c.tail
}

func (r *renderer) subquery(sql string) clauses {
	return clauses{from: "(" + sql + ") " + r.Fresh("t")}
}

// statement renders p with exactly the types that its columns declare.
func (r *renderer) statement(p *plan.Prepared) string {
	var with []string
	for _, s := range p.Shared {
		with = append(with, r.apart(func() string { return r.sharedQuery(s) }))
	}
	items := make([]string, len(p.Columns))
	for i, c := range p.Columns {
		items[i] = cast(r.Name(c), c.Type) + " AS " + r.Name(c)
	}
	root := p.Root
	if project, ok := root.(*plan.Project); ok {
		if _, ordered := unlimited(project.Input).(*plan.Sort); ordered && slices.Equal(p.Columns, project.Outputs()) &&
			keepsOnly(project) {
			root = project.Input // so that ORDER BY is outermost, where it is binding
		}
	}
	sql := r.node(root).selecting(items)
	if with == nil {
		return sql
	}
	return "WITH RECURSIVE " + strings.Join(with, ", ") + " " + sql
}

func unlimited(n plan.Node) plan.Node {
	if limit, ok := n.(*plan.Limit); ok {
		return limit.Input
	}
	return n
}

func keepsOnly(p *plan.Project) bool {
	return !slices.ContainsFunc(p.Items, func(item plan.Item) bool {
		ref, ok := item.Expr.(*plan.Ref)
		return !ok || ref.Column != item.Column
	})
}

func (r *renderer) sharedQuery(s *plan.Shared) string {
	r.shared[s] = r.Fresh("s")
	var columns []string
	for i := range s.Query.Columns {
		columns = append(columns, "v"+strconv.Itoa(i))
	}
	if s.Step == nil {
		once := "MATERIALIZED "
		if plan.Repeatable(s.Query.Root) {
			once = "" // the engine's choice
		}
		return fmt.Sprintf("%s(%s) AS %s(%s)", r.shared[s], strings.Join(columns, ", "), once, r.query(s.Query))
	}
	first := r.node(s.Query.Root).selecting(append(r.List(s.Query.Columns), "1"))
	next := fmt.Sprintf("(SELECT CASE WHEN max(round) > %d THEN "+
		"error('[RECURSION_LEVEL_LIMIT_EXCEEDED] a recursive CTE ran more than %[1]d rounds') "+
		"ELSE max(round) + 1 END FROM %s)", maxRecursion, r.shared[s])
	step := r.node(s.Step.Root).selecting(append(r.List(s.Step.Columns), next))
	return fmt.Sprintf("%s(%s, round) AS ((%s) UNION ALL (%s))", r.shared[s], strings.Join(columns, ", "), first, step)
}

func (r *renderer) query(q *plan.Query) string {
	if p, ok := q.Root.(*plan.Project); ok && slices.Equal(q.Columns, p.Outputs()) {
		return r.node(p.Input).selecting(r.Items(p.Items))
	}
	return r.node(q.Root).selecting(r.List(q.Columns))
}

// open renders n so that more clauses can be added to it.
func (r *renderer) open(n plan.Node) clauses {
	c := r.node(n)
	if c.tail != "" {
		return r.subquery(c.selecting(r.List(n.Outputs())))
	}
	return c
}

func (r *renderer) node(n plan.Node) clauses {
	if r.err != nil {
		return clauses{}
	}
	switch n := n.(type) {
	case *plan.Scan:
		sql, err := r.scan(n)
		r.fail(err)
		return r.subquery(sql)
	case *plan.Rows:
		return r.rows(n)
	case *plan.Range:
		return clauses{from: fmt.Sprintf("range(%d, %d, %d) %s(%s)", n.Start, n.End, n.Step, r.Fresh("t"), r.Name(n.Column))}
	case *plan.Use:
		items := make([]string, len(n.Columns))
		for i, c := range n.Columns {
			items[i] = fmt.Sprintf("v%d AS %s", n.Ordinals[i], r.Name(c))
		}
		return r.subquery(clauses{from: r.shared[n.Shared]}.selecting(items))
	case *plan.Project:
		return r.subquery(r.node(n.Input).selecting(r.Items(n.Items)))
	case *plan.Filter:
		c := r.open(n.Input)
		c.where = append(c.where, r.condition(n.Cond))
		return c
	case *plan.Fence:
		return r.fence(n)
	case *plan.Join:
		return r.join(n)
	case *plan.Aggregate:
		return r.aggregate(n)
	case *plan.Windows:
		return r.subquery(r.open(n.Input).selecting(append(r.List(n.Input.Outputs()), r.Items(n.Items)...)))
	case *plan.Explode:
		array := r.expr(n.Array)
		positions := "range(len(" + array + "))"
		if n.Outer { // the shorter list is padded with NULL
			positions = "CASE WHEN len(" + array + ") > 0 THEN " + positions + " ELSE [NULL] END"
		}
		return r.subquery(r.open(n.Input).selecting(append(r.List(n.Input.Outputs()),
			"unnest("+array+") AS "+r.Name(n.Element), "CAST(unnest("+positions+") AS INTEGER) AS "+r.Name(n.Position))))
	case *plan.Distinct:
		return r.subquery("SELECT DISTINCT" + strings.TrimPrefix(r.open(n.Input).selecting(r.List(n.Outputs())), "SELECT"))
	case *plan.Sort:
		c := r.open(n.Input)
		c.tail = r.OrderBy(n.Keys)
		return c
	case *plan.Limit:
		c := r.node(n.Input)
		if n.Count >= 0 {
			c.tail += fmt.Sprintf(" LIMIT %d", n.Count)
		}
		if n.Offset > 0 {
			c.tail += fmt.Sprintf(" OFFSET %d", n.Offset)
		}
		return c
	case *plan.SetOp:
		return r.setOp(n)
	}
	r.fail(fault.New(fault.Internal, "the engine cannot run a %T", n))
	return clauses{}
}

// fence renders an optimizer barrier, relying on DuckDB never pushing a filter past an OFFSET. Statistics do
// cross an OFFSET, and would let the minimum and maximum of hidden values decide whether a failing expression
// above is evaluated at all. So the rows are combined by UNION ALL with an empty branch about which DuckDB
// can infer nothing.
func (r *renderer) fence(n *plan.Fence) clauses {
	columns := n.Outputs()
	nothing := func(t types.Type) string {
		return r.callback(&callback{result: t, row: func([]any) (any, error) { return nil, nil }}, nil, true)
	}
	unknown := make([]string, len(columns))
	for i, c := range columns {
		unknown[i] = nothing(c.Type)
	}
	opaque := clauses{from: "range(1)", where: []string{nothing(types.Boolean)}}
	both := r.subquery("(" + r.fenced(n) + ") UNION ALL (" + opaque.selecting(unknown) + ")")
	return r.subquery(both.selecting(r.List(columns)) + " OFFSET 0")
}

// rows hands values over through callbacks, which is much faster than parsing them.
func (r *renderer) rows(n *plan.Rows) clauses {
	items := make([]string, len(n.Columns))
	for i, c := range n.Columns {
		if len(n.Values) == 1 {
			items[i] = r.expr(&plan.Literal{Value: n.Values[0][n.Ordinals[i]], Of: c.Type}) + " AS " + r.Name(c)
			continue
		}
		cell := &callback{params: []types.Type{types.BigInt}, result: c.Type, row: func(args []any) (any, error) {
			return n.Values[args[0].(int64)][n.Ordinals[i]], nil
		}}
		items[i] = r.callback(cell, []string{"i"}, false) + " AS " + r.Name(c)
	}
	return r.subquery(clauses{from: fmt.Sprintf("range(%d) r(i)", len(n.Values))}.selecting(items))
}

func (r *renderer) join(n *plan.Join) clauses {
	r.countJoin()
	left, right := r.open(n.Left), r.open(n.Right)
	if len(left.where) > 0 && (n.Kind == "RIGHT" || n.Kind == "FULL") {
		left = r.subquery(left.selecting(r.List(n.Left.Outputs())))
	}
	if len(right.where) > 0 || right.joined {
		right = r.subquery(right.selecting(r.List(n.Right.Outputs())))
	}
	if n.Lateral {
		right.from = "LATERAL " + right.from
	}
	switch left.joined = true; {
	case n.On != nil:
		left.from += " " + n.Kind + " JOIN " + right.from + " ON " + r.condition(n.On)
	case n.Kind == "INNER":
		left.from += " CROSS JOIN " + right.from
	default:
		left.from += " " + n.Kind + " JOIN " + right.from + " ON true"
	}
	return left
}

func (r *renderer) aggregate(n *plan.Aggregate) clauses {
	items, groupBy := r.Aggregate(n)
	if n.Sets != nil {
		groupBy += " HAVING count(*) > 0" // Spark gives no total of no rows
	}
	return r.subquery(r.open(n.Input).selecting(items) + groupBy)
}

func (r *renderer) setOp(n *plan.SetOp) clauses {
	op := " " + n.Op + " "
	if n.All {
		op += "ALL "
	}
	inputs := make([]string, len(n.Inputs))
	r.count(&r.size.branches, len(inputs), maxBranches, "branches of UNION, INTERSECT and EXCEPT")
	for i, q := range n.Inputs {
		inputs[i] = "(" + r.apart(func() string { return r.query(q) }) + ")"
	}
	c := r.subquery(strings.Join(inputs, op))
	if len(n.Columns) > 0 {
		c.from += "(" + strings.Join(r.List(n.Columns), ", ") + ")"
	}
	return c
}
