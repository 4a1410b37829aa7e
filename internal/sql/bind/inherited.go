package bind

import (
	"slices"

	"github.com/govd/govd/internal/sql/functions"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

// PartialMask is a mask written for values that the relation does not have, as when a column was computed
// from a masked column. Running the mask on other values could reveal what it hides, so only its decisions
// are used. Where the mask would return its value unchanged, the column is left alone. Where the mask's
// result needs no missing value, the column takes that result. Otherwise the column is NULL.
type PartialMask struct {
	Rule
	// Missing are the names by which Expr refers to the values that the relation lacks. The first is the
	// value that it masks.
	Missing []types.Field
}

// behind returns a column's value with a partial mask applied.
func (e env) behind(at syntax.Node, m PartialMask, raw *scope, value plan.Expr) plan.Expr {
	inner, s := e.inside(at, m.Resolver), &scope{bindings: slices.Clone(raw.bindings)}
	missing := make([]*plan.Column, len(m.Missing))
	for i, f := range m.Missing {
		missing[i] = &plan.Column{Name: f.Name, Type: f.Type}
	}
	s.add(nil, missing...)
	known := func(x plan.Expr) bool {
		used := plan.Free(&plan.Filter{Input: plan.OneRow(), Cond: x})
		return !slices.ContainsFunc(used, func(c *plan.Column) bool { return slices.Contains(missing, c) })
	}
	null := literal(nil, value.Type())
	if plan.Has[*plan.Subquery](value) && plan.CanFail(value) {
		value = null // a subquery runs for every row, also for those that this mask hides
	}
	var decide func(plan.Expr) plan.Expr
	decide = func(x plan.Expr) plan.Expr {
		if PassedOn(x) == missing[0] {
			return value
		}
		if known(x) {
			if fitted, err := functions.Cast(x, value.Type(), true); err == nil {
				return fitted
			}
		}
		c, ok := x.(*plan.Call)
		if !ok || c.Name != "case" {
			return null
		}
		result := decide(c.Args[len(c.Args)-1])
		for i := len(c.Args) - 3; i >= 0; i -= 2 {
			if known(c.Args[i]) {
				result = inner.apply(at, "if", c.Args[i], decide(c.Args[i+1]), result)
			} else {
				result = null
			}
		}
		return result
	}
	return inner.cast(at, decide(inner.rowExpr(m.Expr, s, "a mask")), value.Type())
}

// PassedOn is the column whose value x gives unchanged, or nil.
func PassedOn(x plan.Expr) *plan.Column {
	switch x := x.(type) {
	case *plan.Ref:
		return x.Column
	case *plan.Call:
		if x.Name == "cast" && x.Flow == plan.Copied {
			return PassedOn(x.Args[0])
		}
	}
	return nil
}
