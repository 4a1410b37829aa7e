package duckdb

import (
	"slices"

	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
)

// Long lists of constants, and long chains of AND and OR, as programs write them.
// DuckDB takes kilobytes to parse each item, and compares each operand with every other.
const (
	// longList is where a list is better looked up in Go.
	longList = 1000
	// longChain is how many operands of an AND or OR DuckDB's optimizer gets to see together.
	longChain = 64
	// groupedOperands is how many go in each group of a longer one.
	groupedOperands = 16
)

// isLongList reports whether c is an IN with many constants.
func isLongList(c *plan.Call) bool {
	return c.Name == "in" && len(c.Args) > longList && !slices.ContainsFunc(c.Args[1:], func(item plan.Expr) bool {
		_, constant := item.(*plan.Literal)
		return !constant
	})
}

// lookUp renders an IN whose constants stay out of the SQL.
func (r *renderer) lookUp(c *plan.Call) string {
	var values []any
	var otherwise any = false
	for _, item := range c.Args[1:] {
		if value := item.(*plan.Literal).Value; value != nil {
			values = append(values, value)
		} else {
			otherwise = nil
		}
	}
	t := c.Args[0].Type()
	has := setOf(values, t)
	return r.callback(&callback{params: []types.Type{t}, result: types.Boolean, row: func(args []any) (any, error) {
		if has(args[0]) {
			return true, nil
		}
		return otherwise, nil
	}}, []string{r.expr(c.Args[0])}, false)
}

func setOf(values []any, t types.Type) (has func(any) bool) {
	if t.IsIntegral() || t.Kind == types.KindString {
		set := make(map[any]bool, len(values))
		for _, value := range values {
			set[value] = true
		}
		return func(value any) bool { return set[value] }
	}
	slices.SortFunc(values, types.Compare)
	return func(value any) bool {
		_, found := slices.BinarySearchFunc(values, value, types.Compare)
		return found
	}
}

// shortened gives the operands of an AND or OR. In a long one, `a = 1 OR a = 2`
// becomes `a IN (1, 2)`, and `a != 1 AND a != 2` its negation. Those cannot fail,
// so their place among the others does not matter.
func shortened(c *plan.Call) []plan.Expr {
	if len(c.Args) <= longChain {
		return c.Args
	}
	operator := map[string]string{"or": "=", "and": "!="}[c.Name]
	lists := map[*plan.Column]*plan.Call{}
	var operands []plan.Expr
	for _, operand := range c.Args {
		column, constant := comparesWithConstant(operand, operator)
		if column == nil {
			operands = append(operands, operand)
			continue
		}
		list := lists[column.Column]
		if list == nil {
			list = &plan.Call{Name: "in", Args: []plan.Expr{column}, Of: types.Boolean, Impl: plan.Impl{DuckDB: "$1 IN ($2*)"}}
			if lists[column.Column] = list; c.Name == "or" {
				operands = append(operands, list)
			} else {
				operands = append(operands, &plan.Call{Name: "not", Args: []plan.Expr{list}, Of: types.Boolean,
					Impl: plan.Impl{DuckDB: "NOT $1"}})
			}
		}
		list.Args = append(list.Args, constant)
	}
	return operands
}

func comparesWithConstant(e plan.Expr, operator string) (*plan.Ref, *plan.Literal) {
	if c, ok := e.(*plan.Call); ok && c.Name == operator {
		for i, arg := range c.Args {
			column, isColumn := arg.(*plan.Ref)
			if constant, isConstant := c.Args[1-i].(*plan.Literal); isColumn && isConstant && !column.Type().IsNested() {
				return column, constant
			}
		}
	}
	return nil, nil
}
