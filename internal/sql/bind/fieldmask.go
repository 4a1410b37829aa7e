package bind

import (
	"slices"

	"github.com/govd/govd/internal/sql/functions"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

// FieldMask masks what lies at a path in a column. Its one Missing value stands for the field. Where it cannot run on
// the field alone, it acts on the whole column as a PartialMask.
type FieldMask struct {
	PartialMask
	Path []string
}

// maskFields gives a column's value behind its field masks, and the input that this needs. The column's lineage is
// kept, so that its other fields can still be told from the masked ones. It also returns the masks that must act on
// the whole column.
func (e env) maskFields(at syntax.Node, masks []FieldMask, raw *scope, input plan.Node,
	column *plan.Column) (_ plan.Node, _ *plan.Column, whole []PartialMask) {
	own, others := column.Lineage, []plan.Origin(nil)
	var altered [][]string
	innermostFirst := func(a, b FieldMask) int { return len(b.Path) - len(a.Path) }
	for _, m := range slices.SortedStableFunc(slices.Values(masks), innermostFirst) {
		inner, stand := e.inside(at, m.Resolver), &plan.Column{Type: m.Missing[0].Type}
		mask := func(field plan.Expr) plan.Expr {
			bindings := append(slices.Clone(raw.bindings), binding{name: m.Missing[0].Name, value: field})
			return inner.rowExpr(m.Expr, &scope{bindings: bindings}, "a mask")
		}
		trial := mask(ref(stand))
		if PassedOn(trial) == stand {
			continue // it shows this caller everything
		}
		var subqueries []plan.Item
		edit := functions.FieldEdit{Path: m.Path, Arrays: stand.Type.Kind == types.KindArray}
		_, fits := edit.FieldType(column.Type)
		edit.Replace = func(field plan.Expr, inLambda bool) plan.Expr {
			result := fitMask(mask, field, stand.Type)
			if inLambda {
				result = outsideLambda(result, input.Outputs(), &subqueries)
				fits = !plan.Has[*plan.Subquery](result)
			}
			return result
		}
		var value plan.Expr
		if fits {
			var err error
			value, err = edit.Apply(&plan.Ref{Column: column})
			e.check(at, err)
		}
		if !fits {
			whole = append(whole, m.PartialMask)
			continue
		}
		item := define(column.Name, value)
		input, column = extend(extend(input, subqueries...), item), item.Column
		altered, others = append(altered, m.Path), plan.Merge(others, plan.Lineage(trial))
		column.Lineage = plan.Merge(plan.Trace(own, func(o *plan.Origin) { o.Masked, o.Altered, o.MaskedAt = true, true, altered }),
			plan.Trace(others, func(o *plan.Origin) { o.Flow = max(o.Flow, plan.Derived) }))
	}
	return input, column, whole
}

// fitMask casts a field to the type that its mask takes, and the result back. Where no cast works, it gives NULL.
func fitMask(mask func(plan.Expr) plan.Expr, field plan.Expr, takes types.Type) plan.Expr {
	if given, err := functions.Cast(field, takes, true); err == nil && field.Type().IsNested() == takes.IsNested() {
		if result, err := functions.Cast(mask(given), field.Type(), true); err == nil {
			return result
		}
	}
	return literal(nil, field.Type())
}

// outsideLambda replaces each subquery that needs only the given columns by a column of its own, and adds that to
// moved. The engine allows no subquery in a lambda.
func outsideLambda(x plan.Expr, columns []*plan.Column, moved *[]plan.Item) plan.Expr {
	if _, ok := x.(*plan.Subquery); !ok {
		return plan.MapOperands(x, func(operand plan.Expr) plan.Expr { return outsideLambda(operand, columns, moved) })
	}
	used := plan.Free(&plan.Filter{Input: plan.OneRow(), Cond: x})
	if slices.ContainsFunc(used, func(c *plan.Column) bool { return !slices.Contains(columns, c) }) {
		return x
	}
	item := define("subquery", x)
	*moved = append(*moved, item)
	return ref(item.Column)
}
