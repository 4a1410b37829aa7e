package datasets

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// maintained is a query that can be updated incrementally from a change feed: it reads one table row by row, and may
// then sum and count by group.
type maintained struct {
	query     *plan.Query
	scan      *plan.Scan
	aggregate *plan.Aggregate
	// keys has, for each GROUP BY key, its index among the query's columns.
	keys []int
	// arguments has what each item of the aggregate sums or counts.
	arguments []plan.Expr
	// signature differs whenever the plan would give other rows, as when a constant has changed.
	signature string
}

// analysis walks a plan, and notes the first reason why it cannot be updated incrementally.
type analysis struct {
	maintained
	ctx   context.Context
	why   string
	text  strings.Builder
	names map[*plan.Column]int
}

func (r *refresh) analyze(ctx context.Context, f *flow, sources []gate.Protected) (*maintained, string) {
	a := &analysis{ctx: ctx, maintained: maintained{query: f.rows}, names: map[*plan.Column]int{}}
	a.node(f.rows.Root, true)
	declared := types.StructOf(tables.SQLFields(r.table.Schema())...)
	for _, c := range f.rows.Columns {
		if a.column(c); r.declares(c.Name) && declared.FieldIndex(c.Name) >= 0 &&
			!declared.Fields[declared.FieldIndex(c.Name)].Type.Equal(c.Type) {
			a.refuse("a column that is declared with another type")
		} else if a.aggregate == nil && (c.Type.Contains(types.KindMap) || c.Type.Contains(types.KindVariant)) {
			a.refuse("a map or a variant, by which rows cannot be matched")
		}
	}
	switch {
	case a.why == "" && (len(sources) != 1 || sources[0].Table.Location == "" || a.scan == nil || !tables.IsSnapshot(a.scan.Source)):
		return nil, "its query reads something other than one Delta table"
	case len(r.Expectations) > 0:
		a.refuse("expectations, which are put to every row")
	case slices.ContainsFunc(r.table.Schema(), func(f lakehouse.Field) bool { return f.Text(tables.SealKey) != "" }):
		a.refuse("a column that is hashed or tokenized on write")
	case a.aggregate != nil:
		a.groups()
	}
	if a.why != "" {
		return nil, "it has " + a.why
	}
	a.signature = a.text.String()
	return &a.maintained, ""
}

func (a *analysis) refuse(why string) {
	a.why = cmp.Or(a.why, why)
}

func (a *analysis) column(c *plan.Column) {
	if a.names[c] == 0 {
		a.names[c] = len(a.names) + 1
	}
	fmt.Fprintf(&a.text, " #%d:%s", a.names[c], c.Type)
}

// node analyzes one plan node. An aggregate is accepted only while top is set, which means that no node above it
// drops or repeats a group.
func (a *analysis) node(n plan.Node, top bool) {
	fmt.Fprintf(&a.text, " %T", n)
	var items []plan.Item
	switch n := n.(type) {
	case *plan.Scan:
		a.scan = n
	case *plan.Use:
		if n.Shared.Step != nil {
			a.refuse("a recursive query")
			return
		}
		a.node(n.Shared.Query.Root, top)
		for i, c := range n.Columns {
			a.column(c)
			a.column(n.Shared.Query.Columns[n.Ordinals[i]])
		}
	case *plan.Project:
		items = n.Items
	case *plan.Filter:
		a.expr(n.Cond)
		top = false
	case *plan.Explode:
		a.expr(n.Array)
		top = false
	case *plan.Aggregate:
		if !top || n.Sets != nil {
			a.refuse("HAVING, grouping sets, or an aggregate inside the query")
		}
		a.aggregate, items, top = n, n.Items, false
	default:
		a.refuse(notRowByRow(n))
	}
	for _, item := range items {
		a.column(item.Column)
		a.expr(item.Expr)
	}
	if input := plan.InputOf(n); input != nil {
		a.node(input, top)
	} else if scan, ok := n.(*plan.Scan); ok {
		for _, c := range scan.Columns {
			a.column(c)
		}
	}
}

func (a *analysis) expr(e plan.Expr) {
	plan.Any(e, func(e plan.Expr) bool {
		switch e := e.(type) {
		case *plan.Ref:
			a.column(e.Column)
		case *plan.Literal:
			fmt.Fprintf(&a.text, " %s:%t:%q", e.Of, e.Value == nil, types.AppendJSON(nil, e.Value, e.Of))
		case *plan.Call:
			if fmt.Fprintf(&a.text, " %s/%d%q", e.Name, len(e.Args), e.DuckDB); e.Volatile && e.Name != "raise_error" {
				a.refuse("a random value")
			}
		case *plan.AggregateCall:
			a.text.WriteString(" " + e.Call.Name)
		case *plan.Subquery:
			a.refuse("a subquery")
		case *plan.GoCall:
			a.refuse("a filter for restricted people, whose results a request can change")
		case *plan.Keyed:
			if e.Digest == nil {
				a.refuse("tokenize or detokenize, whose results a vault can change")
				break
			}
			// Hashing a constant makes the signature change when the secret is rotated.
			probe, err := e.Digest(a.ctx, nil, []string{"signature"}, []bool{true})
			fmt.Fprintf(&a.text, " %v %s %v", e.Step, probe, err)
		}
		return false
	})
}

// groups checks that the aggregate can be updated incrementally from the state that is stored in the view's rows.
func (a *analysis) groups() {
	for _, key := range a.aggregate.Keys {
		// Each key must be an output column: tags could not reach a key kept in a hidden column.
		i := slices.IndexFunc(a.query.Columns, func(c *plan.Column) bool { return a.passedOn(a.query.Root, c) == key })
		if a.keys = append(a.keys, i); i < 0 {
			a.refuse("a GROUP BY key that is not among its columns")
		}
	}
	for _, item := range a.aggregate.Items {
		call := item.Expr.(*plan.AggregateCall)
		var argument plan.Expr = &plan.Literal{Value: true, Of: types.Boolean}
		if len(call.Call.Args) > 0 {
			argument = call.Call.Args[0]
		}
		if cast, ok := argument.(*plan.Call); ok && call.Call.Name == "avg" && cast.Name == "cast" &&
			cast.Args[0].Type().IsIntegral() && cast.Of.Kind == types.KindDouble {
			argument = cast.Args[0]
		}
		switch t := argument.Type(); {
		case call.Distinct || call.Filter != nil || len(call.Call.Args) > 1 ||
			!slices.Contains([]string{"count", "sum", "avg"}, call.Call.Name):
			a.refuse("an aggregate other than a plain sum, count or avg")
		case call.Call.Name != "count" && !t.IsIntegral() && t.Kind != types.KindDecimal:
			a.refuse("a sum of floating-point numbers, which would drift as rows are taken out; cast them to DECIMAL")
		}
		a.arguments = append(a.arguments, argument)
	}
}

// passedOn returns the aggregate's column of which c is a plain copy, or nil if c is computed.
func (a *analysis) passedOn(n plan.Node, c *plan.Column) *plan.Column {
	switch n := n.(type) {
	case *plan.Aggregate:
		return c
	case *plan.Use:
		return a.passedOn(n.Shared.Query.Root, n.Shared.Query.Columns[n.Ordinals[slices.Index(n.Columns, c)]])
	case *plan.Project:
		ref, ok := n.Items[slices.Index(n.Outputs(), c)].Expr.(*plan.Ref)
		if !ok {
			return nil
		}
		c = ref.Column
	}
	if input := plan.InputOf(n); input != nil {
		return a.passedOn(input, c)
	}
	return nil
}
