package bind

import (
	"slices"
	"strings"

	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

// unused is the visible columns of r that none of the expressions mention.
func unused(r source, exprs []plan.Expr) []binding {
	return slices.DeleteFunc(visible(r.bindings, nil), func(b binding) bool {
		return slices.ContainsFunc(exprs, func(x plan.Expr) bool {
			return plan.Any(x, func(part plan.Expr) bool { return plan.Same(part, b.value) })
		})
	})
}

// pivot groups by the columns it does not mention, with a filtered aggregate for each value.
func (e env) pivot(x *syntax.Pivot, outer *scope) source {
	input := e.relation(x.Input, outer)
	s := input.scope(outer)
	keys := e.exprs(x.For, s)
	var aggregates []plan.Expr
	for _, item := range x.Aggregates {
		a := e.expr(item.Expr, s)
		if aggregates = append(aggregates, a); !plan.Has[*plan.AggregateCall](a) || plan.Has[*plan.WindowCall](a) {
			e.invalid(item.Expr, "PIVOT takes aggregates")
		}
	}
	b, g := &block{node: input.node, outputs: unused(input, slices.Concat(keys, aggregates))}, &grouping{}
	for _, o := range b.outputs {
		g.add(o.value, input.node.Outputs())
	}
	for _, value := range x.Values {
		if len(value.Row()) != len(keys) {
			e.invalid(value.Expr, "each value of this PIVOT needs %d parts", len(keys))
		}
		var conds []plan.Expr
		var labels []string
		for i, part := range value.Row() {
			c := e.constant(part, nil)
			conds = append(conds, e.apply(part, "<=>", keys[i], e.cast(part, literal(c.Value, c.Type), keys[i].Type())))
			labels = append(labels, types.Text(c.Value, c.Type))
		}
		label, match := value.Alias, e.apply(x, "and", conds...)
		unnamed := label == "" && slices.ContainsFunc(keys, func(key plan.Expr) bool { return key.Type().Kind != types.KindBoolean })
		if label == "" {
			if label = strings.Join(labels, ", "); len(labels) > 1 {
				label = "{" + label + "}"
			}
		}
		for i, a := range aggregates {
			output := binding{name: label, value: e.pivoted(x, a, match)}
			if item := x.Aggregates[i]; len(aggregates) > 1 && item.Alias != "" {
				output.name += "_" + item.Alias
			} else if len(aggregates) > 1 {
				output.name += "_" + item.Text
			}
			if item := x.Aggregates[i]; unnamed || len(aggregates) > 1 && item.Alias == "" && holdsValue(item.Text) {
				e.naming.madeFromValue(output.name)
			} else {
				e.naming.choose(output.name)
			}
			b.outputs = append(b.outputs, output)
		}
	}
	e.aggregate(x, b, g)
	return e.materialize(source{b.node, b.outputs})
}

// pivoted restricts an aggregate to the rows that match. If no row matches, the result is NULL, even for a
// count.
func (e env) pivoted(at syntax.Node, aggregate, match plan.Expr) plan.Expr {
	restricted := replacer(func(part plan.Expr) plan.Expr {
		a, ok := part.(*plan.AggregateCall)
		if !ok {
			return nil
		}
		filtered := *a
		if filtered.Filter = match; a.Filter != nil {
			filtered.Filter = e.apply(at, "and", a.Filter, match)
		}
		return &filtered
	})(aggregate)
	present := &plan.AggregateCall{Call: e.apply(at, "bool_or", match).(*plan.Call)}
	return e.apply(at, "if", present, restricted, literal(nil, types.Null))
}

func (e env) unpivot(x *syntax.Unpivot, outer *scope) source {
	input := e.relation(x.Input, outer)
	var rows, mentioned []plan.Expr
	for _, group := range x.Groups {
		columns := e.named(group.Row(), input.scope(outer))
		if len(columns) != len(x.Values) {
			e.invalid(group.Expr, "each entry of this UNPIVOT needs %d columns", len(x.Values))
		}
		var names []string
		for i, c := range columns {
			if names, mentioned, columns[i].name = append(names, c.name), append(mentioned, c.value), x.Values[i]; summarizes(c.value) {
				e.invalid(group.Expr, "UNPIVOT takes columns")
			}
		}
		if group.Alias != "" {
			names = []string{group.Alias}
		}
		label := binding{name: x.Label, value: literal(strings.Join(names, "_"), types.String)}
		rows = append(rows, e.structOf(x, append([]binding{label}, columns...)))
	}
	array := e.apply(x, "array", rows...)
	g := &generator{array: array, position: &plan.Column{Type: types.Int},
		element: &plan.Column{Type: *array.Type().Elem, Lineage: plan.Lineage(array)}}
	made := e.materialize(source{g.over(input.node), e.fields(x, ref(g.element))})
	if !x.IncludeNulls {
		var present []plan.Expr
		for _, b := range made.bindings[1:] {
			present = append(present, e.apply(x, "isnotnull", b.value))
		}
		made.node = &plan.Filter{Input: made.node, Cond: e.apply(x, "or", present...)}
	}
	return source{made.node, append(unused(input, mentioned), made.bindings...)}
}
