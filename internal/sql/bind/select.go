package bind

import (
	"slices"
	"strings"

	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

// block is a SELECT whose clauses are bound but not yet arranged into nodes.
type block struct {
	node            plan.Node
	outputs         []binding
	generator       *generator
	having, qualify plan.Expr
	order           []plan.SortKey
}

// rewrite applies f to every expression that is computed after grouping.
func (b *block) rewrite(f func(plan.Expr) plan.Expr) {
	slots := []*plan.Expr{&b.having, &b.qualify}
	for i := range b.outputs {
		slots = append(slots, &b.outputs[i].value)
	}
	for i := range b.order {
		slots = append(slots, &b.order[i].Expr)
	}
	if b.generator != nil {
		slots = append(slots, &b.generator.array)
	}
	for _, slot := range slots {
		if *slot != nil {
			*slot = f(*slot)
		}
	}
}

// selectFrom binds a SELECT, with the ORDER BY, LIMIT and OFFSET of its query.
func (e env) selectFrom(from source, x *syntax.Select, q *syntax.Query, outer *scope) *plan.Query {
	input := from.scope(outer)
	input.windows = x.Windows
	b := &block{node: from.node}
	if x.Where != nil {
		b.filter(e.condition(x.Where, input, "WHERE"))
	}
	e.selectList(b, x, input)
	var g *grouping
	if x.Group != nil {
		g = e.groupBy(x, b.outputs, input)
	}
	// In HAVING and QUALIFY, an input column that is still available wins over an alias.
	aliases := func(available func(plan.Expr) bool) *scope {
		return &scope{outer: input, outputs: true, bindings: slices.DeleteFunc(slices.Clone(b.outputs), func(o binding) bool {
			return slices.ContainsFunc(input.bindings, func(c binding) bool {
				return !c.hidden && strings.EqualFold(c.name, o.name) && available(c.value)
			})
		})}
	}
	if x.Having != nil {
		if b.having = e.boolean(x.Having, e.expr(x.Having, aliases(g.isKey)), "HAVING"); plan.Has[*plan.WindowCall](b.having) {
			e.invalid(x.Having, "HAVING cannot hold a window function; use QUALIFY")
		}
	}
	if x.Qualify != nil {
		b.qualify = e.boolean(x.Qualify, e.expr(x.Qualify, aliases(func(c plan.Expr) bool { return g == nil || g.isKey(c) })), "QUALIFY")
	}
	e.orderBy(b, q.Order, &scope{outer: input, outputs: true, bindings: slices.Clone(b.outputs)})
	e.aggregate(x, b, g)
	b.filter(b.having)
	b.liftWindows()
	b.filter(b.qualify)
	if b.generator != nil {
		b.node = b.generator.over(b.node)
	}
	return e.finish(b, x, q, outer)
}

func (b *block) filter(cond plan.Expr) {
	if cond != nil {
		b.node = &plan.Filter{Input: b.node, Cond: cond}
	}
}

func (e env) selectList(b *block, x *syntax.Select, input *scope) {
	earlier := &scope{outer: input} // aliases that later items may use
	for _, item := range x.Items {
		if star, ok := item.Expr.(*syntax.Star); ok {
			if item.Alias != "" {
				e.invalid(star, "* cannot have an alias")
			}
			b.outputs = append(b.outputs, e.star(star, input)...)
			continue
		}
		if call, ok := asGenerator(item.Expr); ok {
			if b.generator != nil {
				e.unsupported(call, "a second function that makes rows in one select list")
			}
			if b.generator = e.generator(call, earlier); item.Alias != "" {
				item.Aliases = []string{item.Alias}
			}
			b.outputs = append(b.outputs, e.rename(call, b.generator.outputs, "", item.Aliases)...)
			continue
		}
		if item.Aliases != nil {
			e.invalid(item.Expr, "only a function that makes rows takes a list of aliases")
		}
		output := binding{name: item.Alias, value: e.expr(item.Expr, earlier)}
		if e.naming.choose(item.Alias); item.Alias == "" {
			output.name = e.nameOf(item)
		} else if !slices.ContainsFunc(input.bindings, func(c binding) bool { return !c.hidden && strings.EqualFold(c.name, item.Alias) }) {
			earlier.bindings = append(earlier.bindings, output)
		}
		b.outputs = append(b.outputs, output)
	}
	for i := range b.outputs {
		b.outputs[i].table, b.outputs[i].merged = nil, false
	}
}

// columnName names an item that has no alias.
func columnName(item syntax.Item) string {
	x := item.Expr
	for cast, ok := x.(*syntax.Cast); ok; cast, ok = x.(*syntax.Cast) {
		x = cast.Value
	}
	switch x := x.(type) {
	case *syntax.Literal:
		if text := types.Text(x.Value, x.Type); x == item.Expr && x.Type.Kind == types.KindString && text != "" {
			return text
		}
	case *syntax.Operator:
		if x.Op == ":" {
			path := x.Args[1].(*syntax.Literal).Value.(string)
			return strings.Trim(path[strings.LastIndexAny(path, ".["):], ".[]'")
		}
	case *syntax.Call:
		if strings.EqualFold(item.Text, "count(*)") {
			return "count(1)"
		}
	}
	if name := ownName(x); name != "" {
		return name
	}
	if item.Text == "" {
		return "col"
	}
	return item.Text
}

// ordinal reads a bare whole number as a place in the select list.
func (e env) ordinal(x syntax.Expr, outputs []binding) plan.Expr {
	l, ok := x.(*syntax.Literal)
	if !ok || l.Type.Kind != types.KindInt {
		return nil
	}
	n := l.Value.(int64)
	if n < 1 || n > int64(len(outputs)) {
		e.invalid(x, "this position is not in the select list, which has %d columns", len(outputs))
	}
	return outputs[n-1].value
}

func (e env) orderBy(b *block, order []syntax.Order, s *scope) {
	for _, o := range order {
		if name, ok := o.Expr.(*syntax.Ident); ok && len(order) == 1 && strings.EqualFold(name.Name.String(), "all") &&
			e.lookup(name, s, name.Name, false) == nil {
			for _, output := range b.outputs {
				b.order = append(b.order, e.sortKey(o, output.value))
			}
		} else if value := e.ordinal(o.Expr, b.outputs); value != nil {
			b.order = append(b.order, e.sortKey(o, value))
		} else {
			b.order = append(b.order, e.sortKey(o, e.expr(o.Expr, s)))
		}
	}
}

// lift returns a column that holds value, adding one to items if none does.
func lift(items *[]plan.Item, value plan.Expr) plan.Expr {
	if found := lifted(*items, value); found != nil {
		return found
	}
	*items = append(*items, define("", value))
	return ref((*items)[len(*items)-1].Column)
}

func lifted(items []plan.Item, value plan.Expr) plan.Expr {
	for _, item := range items {
		if plan.Same(item.Expr, value) {
			return ref(item.Column)
		}
	}
	return nil
}

// replacer returns a function that rewrites expressions from the top down: a
// part for which swap gives nil is descended into. A part that occurs twice is
// rewritten once, so a random value that is both selected and sorted on stays one value.
func replacer(swap func(plan.Expr) plan.Expr) func(plan.Expr) plan.Expr {
	done := map[plan.Expr]plan.Expr{}
	var replace func(plan.Expr) plan.Expr
	replace = func(x plan.Expr) plan.Expr {
		if done[x] == nil {
			if done[x] = swap(x); done[x] == nil {
				done[x] = plan.MapOperands(x, replace)
			}
		}
		return done[x]
	}
	return replace
}

func (b *block) liftWindows() {
	var items []plan.Item
	b.rewrite(replacer(func(x plan.Expr) plan.Expr {
		if _, ok := x.(*plan.WindowCall); ok {
			return lift(&items, x)
		}
		return nil
	}))
	if items != nil {
		b.node = &plan.Windows{Input: b.node, Items: items}
	}
}

// finish computes the outputs, then applies DISTINCT, ORDER BY and LIMIT.
func (e env) finish(b *block, x *syntax.Select, q *syntax.Query, outer *scope) *plan.Query {
	items := make([]plan.Item, len(b.outputs))
	for i, o := range b.outputs {
		items[i] = define(o.name, o.value)
	}
	result := project(b.node, items)
	if !x.Distinct && b.order == nil && q.Limit == nil && q.Offset == nil {
		return result
	}
	var keys []plan.Item
	if x.Distinct {
		for _, c := range result.Columns {
			e.comparable(x, c.Type, "compared by DISTINCT")
		}
		inputs := b.node.Outputs()
		fromOutputs := replacer(func(part plan.Expr) plan.Expr {
			found := lifted(items, part)
			if found == nil && len(columnsOf(part, inputs)) > 0 {
				e.invalid(q.Order[0].Expr, "with DISTINCT, ORDER BY can use only what is in the select list")
			}
			return found
		})
		for i := range b.order {
			b.order[i].Expr = lift(&keys, fromOutputs(b.order[i].Expr))
		}
		b.node = extend(&plan.Distinct{Input: result.Root}, keys...)
	} else {
		for i := range b.order {
			b.order[i].Expr = lift(&items, b.order[i].Expr)
		}
		b.node = &plan.Project{Input: b.node, Items: items}
	}
	if b.order != nil {
		b.node = &plan.Sort{Input: b.node, Keys: b.order}
	}
	if q.Limit != nil || q.Offset != nil {
		limit := &plan.Limit{Input: b.node, Count: -1}
		if q.Limit != nil {
			limit.Count = e.count(q.Limit, outer, "LIMIT")
		}
		if q.Offset != nil {
			limit.Offset = e.count(q.Offset, outer, "OFFSET")
		}
		b.node = limit
	}
	return project(b.node, plan.Keep(result.Columns))
}

// columnsOf lists the columns in among that x uses directly, rather than through its operands.
func columnsOf(x plan.Expr, among []*plan.Column) []*plan.Column {
	var used []*plan.Column
	switch x := x.(type) {
	case *plan.Ref:
		used = []*plan.Column{x.Column}
	case *plan.Subquery:
		used = slices.Clone(x.Outer)
	}
	return slices.DeleteFunc(used, func(c *plan.Column) bool { return !slices.Contains(among, c) })
}
