package bind

import (
	"slices"
	"strings"

	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
)

// grouping is a bound GROUP BY. A key that is a plain column stays that column,
// so that subqueries may go on using it.
type grouping struct {
	keys []plan.Item
	sets [][]*plan.Column
}

func (g *grouping) isKey(value plan.Expr) bool { return g != nil && lifted(g.keys, value) != nil }

func (g *grouping) add(value plan.Expr, inputs []*plan.Column) *plan.Column {
	if r, ok := value.(*plan.Ref); ok && !g.isKey(value) && slices.Contains(inputs, r.Column) {
		g.keys = append(g.keys, plan.Item{Column: r.Column, Expr: r})
	}
	return lift(&g.keys, value).(*plan.Ref).Column
}

func (e env) groupBy(x *syntax.Select, outputs []binding, input *scope) *grouping {
	var values []plan.Expr
	if x.Group.All {
		for _, o := range outputs {
			if !summarizes(o.value) {
				values = append(values, o.value)
			}
		}
	}
	aliases := &scope{outer: input, outputs: true, bindings: slices.DeleteFunc(slices.Clone(outputs), func(o binding) bool {
		return slices.ContainsFunc(input.bindings, func(c binding) bool { return !c.hidden && strings.EqualFold(c.name, o.name) })
	})}
	for _, key := range x.Group.Keys {
		value := e.ordinal(key, outputs)
		if value == nil {
			value = e.expr(key, aliases)
		}
		if summarizes(value) {
			e.invalid(key, "GROUP BY cannot hold an aggregate or a window function")
		}
		values = append(values, value)
	}
	var inputs []*plan.Column
	for _, b := range input.bindings {
		inputs = append(inputs, b.value.(*plan.Ref).Column)
	}
	g := &grouping{}
	columns := make([]*plan.Column, len(values))
	for i, value := range values {
		e.spend(x, i)
		e.comparable(x, value.Type(), "grouped on")
		columns[i] = g.add(value, inputs)
	}
	for _, set := range x.Group.Sets {
		keys := []*plan.Column{}
		for _, i := range set {
			if !slices.Contains(keys, columns[i]) {
				keys = append(keys, columns[i])
			}
		}
		g.sets = append(g.sets, keys)
	}
	return g
}

// aggregate groups the block, if it asks for that, and makes its expressions use the result.
func (e env) aggregate(at syntax.Node, b *block, g *grouping) {
	grouped := g != nil || b.having != nil
	b.rewrite(func(x plan.Expr) plan.Expr {
		grouped = grouped || plan.Has[*plan.AggregateCall](x)
		return x
	})
	if !grouped {
		return
	}
	if g == nil {
		g = &grouping{}
	}
	inputs := b.node.Outputs()
	computed := slices.DeleteFunc(slices.Clone(g.keys), func(key plan.Item) bool { return slices.Contains(inputs, key.Column) })
	node := &plan.Aggregate{Input: extend(b.node, computed...), Keys: plan.Defined(g.keys), Sets: g.sets}
	b.rewrite(replacer(func(x plan.Expr) plan.Expr {
		e.spend(at, len(g.keys)+len(node.Items))
		if _, constant := x.(*plan.Literal); constant && g.sets == nil {
			return x
		}
		if key := lifted(g.keys, x); key != nil {
			return key
		}
		if a, ok := x.(*plan.AggregateCall); ok {
			e.spend(at, 5*len(node.Items)) // it is compared with each of them
			return lift(&node.Items, e.checkAggregate(at, a, g, inputs))
		}
		for _, c := range columnsOf(x, inputs) {
			if !slices.Contains(node.Keys, c) {
				e.invalid(at, "[MISSING_AGGREGATION] %s is neither in GROUP BY nor inside an aggregate; "+
					"add it there, or use any_value", personal.Of(c.Name))
			}
		}
		return nil
	}))
	b.node = node
}

func (e env) checkAggregate(at syntax.Node, a *plan.AggregateCall, g *grouping, inputs []*plan.Column) plan.Expr {
	if !strings.HasPrefix(a.Call.Name, "grouping") {
		own := plan.Any(a, func(x plan.Expr) bool { return len(columnsOf(x, inputs)) > 0 })
		if !own && len(plan.Free(&plan.Filter{Input: plan.OneRow(), Cond: a})) > 0 {
			e.unsupported(at, "an aggregate of only an enclosing query's columns")
		}
		return a
	}
	if g.sets == nil {
		e.invalid(at, "%s needs GROUPING SETS, CUBE or ROLLUP", a.Call.Name)
	}
	call := *a.Call
	call.Args = nil
	for _, arg := range a.Call.Args {
		if !g.isKey(arg) {
			e.invalid(at, "%s takes only keys of the GROUP BY", call.Name)
		}
		call.Args = append(call.Args, lifted(g.keys, arg))
	}
	if call.Args == nil {
		for _, key := range g.keys {
			call.Args = append(call.Args, ref(key.Column))
		}
	}
	return &plan.AggregateCall{Call: &call}
}
