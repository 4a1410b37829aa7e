package bind

import (
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/functions"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

// cte is one visible entry of a WITH clause, linked to those before it.
type cte struct {
	name   string
	shared *plan.Shared
	used   bool
	// rebind is set if it uses columns of an enclosing query, and so cannot be shared.
	rebind   func() *plan.Query
	previous *cte
}

func (c *cte) find(name syntax.Name) *cte {
	for c != nil && (len(name) != 1 || !strings.EqualFold(c.name, name[0])) {
		c = c.previous
	}
	return c
}

func (e env) useCTE(at syntax.Node, c *cte) source {
	var q *plan.Query
	switch {
	case c.rebind != nil:
		q = c.rebind()
	case c.shared.Query == nil:
		e.invalid(at, "a recursive CTE must be a first query that does not use it, UNION ALL, and a second that does")
	default:
		q, c.used = use(c.shared, c.used), true
	}
	return sourceOf(q.Root, syntax.Name{c.name}, q.Columns)
}

func (e env) with(x syntax.CTE, outer *scope) *cte {
	c := &cte{name: x.Name, shared: &plan.Shared{}, previous: e.ctes}
	named := func(q *plan.Query) *plan.Query {
		var items []plan.Item
		for _, b := range e.rename(x, sourceOf(q.Root, nil, q.Columns).bindings, "", x.Columns) {
			items = append(items, define(b.name, b.value))
		}
		return project(q.Root, items)
	}
	if x.Recursive {
		e.ctes = c
		if union, ok := x.Query.Body.(*syntax.SetOp); ok && union.Op == "UNION" && union.All && len(union.Inputs) == 2 &&
			x.Query.With == nil && x.Query.Order == nil && x.Query.Limit == nil && x.Query.Offset == nil {
			first := named(e.body(union.Inputs[0], nil))
			c.shared.Query = first
			if step := e.body(union.Inputs[1], nil); c.used {
				e.recursive(x, c.shared, step)
			} else {
				c.shared.Query = e.combine(union, []*plan.Query{first, step})
			}
			return c
		}
	}
	bind := func() *plan.Query { return named(e.query(x.Query, outer)) }
	if c.shared.Query = bind(); outer != nil && len(plan.Free(c.shared.Query.Root)) > 0 {
		c.rebind = bind
	}
	return c
}

func (e env) recursive(at syntax.Node, shared *plan.Shared, step *plan.Query) {
	var err error
	shared.Step, err = Assign(step, shared.Query.Fields())
	e.check(at, err)
	// A value can move to another column in each round, so every column gets the lineage of all columns.
	var all []plan.Origin
	for _, c := range slices.Concat(shared.Query.Columns, step.Columns) {
		all = plan.Merge(all, plan.Trace(c.Lineage, func(o *plan.Origin) { o.Flow = max(o.Flow, plan.Derived) }))
	}
	for _, c := range shared.Query.Columns {
		c.Lineage = all
	}
}

// query binds a query whose enclosing queries' columns are in outer. The result's
// columns are always new ones.
func (e env) query(x *syntax.Query, outer *scope) *plan.Query {
	for i, entry := range x.With {
		if slices.ContainsFunc(x.With[:i], func(c syntax.CTE) bool { return strings.EqualFold(c.Name, entry.Name) }) {
			e.invalid(entry, "WITH defines %s twice", personal.Of(entry.Name))
		}
		e.relations++
		e.spend(entry, 1)
		e.ctes = e.with(entry, outer)
	}
	if s, ok := x.Body.(*syntax.Select); ok {
		from := source{node: plan.OneRow()}
		if e.selecting = s; s.From != nil {
			from = e.relation(s.From, outer)
		}
		return e.selectFrom(from, s, x, outer)
	}
	q := e.body(x.Body, outer)
	if x.Order == nil && x.Limit == nil && x.Offset == nil {
		return q
	}
	all := &syntax.Select{Pos: x.Pos, Items: []syntax.Item{{Expr: &syntax.Star{Pos: x.Pos}}}}
	return e.selectFrom(sourceOf(q.Root, nil, q.Columns), all, x, outer)
}

func (e env) body(x syntax.Body, outer *scope) *plan.Query {
	switch x := x.(type) {
	case *syntax.Query:
		return e.query(x, outer)
	case *syntax.Values:
		return e.values(x, outer)
	case *syntax.SetOp:
		inputs := make([]*plan.Query, len(x.Inputs))
		for i, input := range x.Inputs {
			e.relations++
			inputs[i] = e.body(input, outer)
		}
		return e.combine(x, inputs)
	}
	return e.query(&syntax.Query{Pos: x.Position(), Body: x}, outer)
}

func (e env) combine(x *syntax.SetOp, inputs []*plan.Query) *plan.Query {
	to := make([]types.Type, len(inputs[0].Columns))
	for n, q := range inputs {
		if len(q.Columns) != len(to) {
			e.invalid(x.Inputs[n], "the queries of %s have %d and %d columns", x.Op, len(to), len(q.Columns))
		}
		for i, c := range q.Columns {
			to[i] = e.wider(x.Inputs[n], to[i], c.Type)
		}
	}
	set := &plan.SetOp{Op: x.Op, All: x.All}
	for i, c := range inputs[0].Columns {
		if set.Columns = append(set.Columns, &plan.Column{Name: c.Name, Type: to[i]}); x.Op != "UNION" || !x.All {
			e.comparable(x, to[i], "compared by "+x.Op)
		}
	}
	for n, q := range inputs {
		q = e.castColumns(x, q, to)
		set.Inputs = append(set.Inputs, q)
		for i, c := range set.Columns {
			if n == 0 || x.Op != "EXCEPT" {
				e.spend(x, len(c.Lineage)*len(q.Columns[i].Lineage)/16)
				c.Lineage = plan.Merge(c.Lineage, q.Columns[i].Lineage)
			}
		}
	}
	return &plan.Query{Root: set, Columns: set.Columns}
}

func (e env) values(x *syntax.Values, outer *scope) *plan.Query {
	cells := make([][]plan.Expr, len(x.Rows[0])) // by column
	to := make([]types.Type, len(cells))
	for _, row := range x.Rows {
		if len(row) != len(cells) {
			e.invalid(row[0], "this row has %d values, but the first has %d", len(row), len(cells))
		}
		for i, cell := range row {
			value := e.rowExpr(cell, &scope{outer: outer, boundary: true}, "VALUES")
			cells[i], to[i] = append(cells[i], value), e.wider(cell, to[i], value.Type())
		}
	}
	// A column that is not all constants picks its cell by the row's number.
	number := &plan.Column{Type: types.Int}
	rows := &plan.Rows{Columns: []*plan.Column{number}, Ordinals: sequence(len(cells) + 1), Values: make([][]any, len(x.Rows))}
	for r := range rows.Values {
		rows.Values[r] = append(make([]any, 0, len(cells)+1), int64(r))
	}
	items := make([]plan.Item, len(cells))
	for i, column := range cells {
		constant := true
		for r := range column {
			column[r] = e.cast(x.Rows[r][i], column[r], to[i])
			_, isLiteral := column[r].(*plan.Literal)
			constant, rows.Values[r] = constant && isLiteral, append(rows.Values[r], functions.ValueOf(column[r]))
		}
		rows.Columns = append(rows.Columns, &plan.Column{Type: to[i]})
		value := ref(rows.Columns[i+1])
		if !constant {
			value = e.apply(x, "[]", e.apply(x, "array", column...), ref(number))
		}
		name := fmt.Sprintf("col%d", i+1)
		if n, ok := x.Rows[0][i].(*syntax.Named); ok {
			name = n.Name
		}
		items[i] = define(name, value)
	}
	return project(rows, items)
}
