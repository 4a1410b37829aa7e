package spark

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/govd/govd/internal/engine/sqltext"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
)

// renderer writes a plan as Spark's SQL, with a name of its own for each column.
// Once it has a refusal or an error, the text is void.
type renderer struct {
	*sqltext.Writer
	// job is nil for a dry run, which touches no file.
	job    *job
	shared map[*plan.Shared]string
	// bytes is the size of the files to scan.
	bytes int64
	// refusal names something in the plan that is not rendered for Spark.
	refusal string
	err     error
}

func newRenderer(j *job) *renderer {
	r := &renderer{job: j, shared: map[*plan.Shared]string{}}
	r.Writer = sqltext.New(r.expr)
	return r
}

func (r *renderer) refuse(what string) string {
	r.refusal = cmp.Or(r.refusal, what)
	return ""
}

func (r *renderer) fail(err error) { r.err = cmp.Or(r.err, err) }

// clauses is a SELECT that still lacks its list.
type clauses struct{ from, tail string }

func (c clauses) selecting(items []string) string {
	return "SELECT " + cmp.Or(strings.Join(items, ", "), "1") + " FROM " + c.from + c.tail
}

func (r *renderer) subquery(sql string) clauses {
	return clauses{from: "(" + sql + ") " + r.Fresh("t")}
}

// statement names its columns by outputName.
func (r *renderer) statement(shared []*plan.Shared, q *plan.Query) string {
	var with []string
	for _, s := range shared {
		if r.shared[s] = r.Fresh("s"); s.Step != nil {
			return r.refuse("a recursive CTE")
		}
		with = append(with, r.shared[s]+" AS ("+r.numbered(s.Query)+")")
	}
	for _, c := range q.Columns {
		if c.Type.Kind == types.KindNull {
			r.refuse("a column that is always NULL")
		}
	}
	if len(with) == 0 {
		return r.numbered(q)
	}
	return "WITH " + strings.Join(with, ", ") + " " + r.numbered(q)
}

func (r *renderer) numbered(q *plan.Query) string {
	from, items := r.node(q.Root), make([]string, len(q.Columns))
	for i, c := range q.Columns {
		items[i] = r.cast(r.Name(c), c.Type) + " AS " + outputName(i)
	}
	return from.selecting(items)
}

func (r *renderer) query(q *plan.Query) string { return r.node(q.Root).selecting(r.List(q.Columns)) }

// closed renders n as something to select from, with no clause after it.
func (r *renderer) closed(n plan.Node) string {
	c := r.node(n)
	if _, joined := n.(*plan.Join); joined || c.tail != "" {
		c = r.subquery(c.selecting(r.List(n.Outputs())))
	}
	return c.from
}

// renumbered selects from a relation whose columns are named by outputName, and renames them for the given
// plan columns.
func (r *renderer) renumbered(from string, columns []*plan.Column, ordinals []int) clauses {
	items := make([]string, len(columns))
	for i, c := range columns {
		ordinal := i
		if ordinals != nil {
			ordinal = ordinals[i]
		}
		items[i] = r.cast(outputName(ordinal), c.Type) + " AS " + r.Name(c)
	}
	return r.subquery(clauses{from: from}.selecting(items))
}

func (r *renderer) node(n plan.Node) clauses {
	switch n := n.(type) {
	case *plan.Scan:
		return r.subquery(r.scan(n))
	case *plan.Rows:
		return r.rows(n)
	case *plan.Range:
		return r.subquery(fmt.Sprintf("SELECT id AS %s FROM range(%dL, %dL, %dL)", r.Name(n.Column), n.Start, n.End, n.Step))
	case *plan.Use:
		return r.renumbered(r.shared[n.Shared], n.Columns, n.Ordinals)
	case *plan.Project:
		return r.subquery(r.node(n.Input).selecting(r.Items(n.Items)))
	case *plan.Filter:
		return clauses{r.closed(n.Input), " WHERE " + r.expr(n.Cond)}
	case *plan.Join:
		return r.join(n)
	case *plan.Aggregate:
		from := r.closed(n.Input)
		items, groupBy := r.Aggregate(n)
		return r.subquery(clauses{from, groupBy}.selecting(items))
	case *plan.Windows:
		return r.subquery(clauses{from: r.closed(n.Input)}.selecting(append(r.List(n.Input.Outputs()), r.Items(n.Items)...)))
	case *plan.Distinct:
		return r.subquery("SELECT DISTINCT" + strings.TrimPrefix(clauses{from: r.closed(n.Input)}.selecting(r.List(n.Outputs())), "SELECT"))
	case *plan.Limit:
		return r.limit(n)
	case *plan.SetOp:
		inputs, operator := make([]string, len(n.Inputs)), " "+n.Op+map[bool]string{true: " ALL ", false: " "}[n.All]
		for i, q := range n.Inputs {
			inputs[i] = "(" + r.numbered(q) + ")"
		}
		return r.renumbered(r.subquery(strings.Join(inputs, operator)).from, n.Columns, nil)
	case *plan.Sort:
		r.refuse("an order that Spark's files would not keep")
	default:
		r.refuse("explode, or the like")
	}
	return clauses{}
}

func (r *renderer) limit(n *plan.Limit) (c clauses) {
	if sorted, ok := n.Input.(*plan.Sort); ok {
		c = clauses{r.closed(sorted.Input), r.OrderBy(sorted.Keys)}
	} else {
		c.from = r.closed(n.Input)
	}
	if n.Count > math.MaxInt32-n.Offset {
		r.refuse("a limit too large for Spark")
	} else if n.Count >= 0 {
		c.tail += fmt.Sprint(" LIMIT ", n.Count)
	}
	if n.Offset > 0 {
		c.tail += fmt.Sprint(" OFFSET ", n.Offset)
	}
	return r.subquery(c.selecting(r.List(n.Outputs())))
}

func (r *renderer) rows(n *plan.Rows) clauses {
	if len(n.Columns) == 0 {
		return r.subquery(fmt.Sprintf("SELECT 1 FROM range(%d)", len(n.Values)))
	}
	if slices.ContainsFunc(n.Columns, func(c *plan.Column) bool { return c.Type.Kind == types.KindNull }) {
		r.refuse("a column that is always NULL")
	}
	if r.job == nil || len(n.Values) == 0 {
		return r.subquery(r.nothing(n.Columns))
	}
	folder, err := r.job.store(n)
	r.fail(err)
	return r.renumbered(files(folder), n.Columns, nil)
}

func (r *renderer) join(n *plan.Join) clauses {
	if n.Lateral {
		r.refuse("a lateral join")
	}
	kind, on := n.Kind, "true"
	if kind == "SEMI" || kind == "ANTI" {
		kind = "LEFT " + kind
	}
	left, right := r.closed(n.Left), r.closed(n.Right)
	if n.On != nil {
		on = r.expr(n.On)
	}
	return clauses{from: left + " " + kind + " JOIN " + right + " ON " + on}
}
