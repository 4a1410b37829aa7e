package bind

import (
	"slices"
	"strings"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/functions"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

// expr binds an expression. Aggregates and window functions stay in place, for
// the query that holds them to lift out.
func (e env) expr(x syntax.Expr, s *scope) plan.Expr {
	bound := e.bare(x, s)
	e.spend(x, plan.Size(bound)+weight(functions.ValueOf(bound)))
	return bound
}

// weight is the extra work charged for the size of a constant, since a short call can produce a large one.
func weight(v any) (n int) {
	switch v := v.(type) {
	case string:
		return len(v) / 8
	case []byte:
		return len(v) / 8
	case []any:
		for _, item := range v {
			n += 2 + weight(item)
		}
	}
	return n
}

func (e env) bare(x syntax.Expr, s *scope) plan.Expr {
	switch x := x.(type) {
	case *syntax.Literal:
		return &plan.Literal{Value: x.Value, Of: x.Type, Written: true}
	case *syntax.Param:
		c, ok := e.session.Parameters[x.Name]
		if !ok || e.nesting > 0 {
			e.invalid(x, "[UNBOUND_SQL_PARAMETER] no value was given for :%s", personal.Of(x.Name))
		}
		return literal(c.Value, c.Type)
	case *syntax.Ident:
		if value := e.lookup(x, s, x.Name, false); value != nil {
			return value
		}
		if name := strings.ToLower(x.Name.String()); slices.Contains(withoutParentheses, name) {
			return sessionFunctions[name](e, x, nil)
		}
		e.unresolved(x, s, x.Name)
	case *syntax.Hidden:
		if value := e.lookup(x, s, x.Name, true); value != nil {
			return value
		}
		e.unresolved(x, s, x.Name)
	case *syntax.Operator:
		if x.Op == "struct" {
			return e.structOf(x, e.named(x.Args, s))
		}
		return e.apply(x, x.Op, e.exprs(x.Args, s)...)
	case *syntax.Call:
		return e.call(x, s)
	case *syntax.Case:
		return e.caseExpr(x, s)
	case *syntax.Cast:
		cast, err := functions.Cast(e.expr(x.Value, s), x.Type, x.Try)
		e.check(x, err)
		return cast
	case *syntax.In:
		return e.in(x, s)
	case *syntax.Subquery:
		q := e.query(x.Query, s)
		if !x.Exists && len(q.Columns) != 1 {
			e.invalid(x, "a subquery that is used as a value must give one column, not %d", len(q.Columns))
		}
		return &plan.Subquery{Query: q, Exists: x.Exists, Outer: plan.Free(q.Root)}
	case *syntax.Index:
		value, index := e.expr(x.Value, s), e.expr(x.Index, s)
		if name, ok := functions.ValueOf(index).(string); ok && value.Type().Kind == types.KindStruct {
			return e.field(x, value, name)
		}
		return e.apply(x, "[]", value, index)
	case *syntax.Field:
		return e.field(x, e.expr(x.Value, s), x.Name)
	case *syntax.Named:
		if x.Alias {
			return e.expr(x.Value, s)
		}
	}
	e.invalid(x, "a *, a lambda or a named argument cannot stand here")
	return nil
}

func (e env) exprs(xs []syntax.Expr, s *scope) (bound []plan.Expr) {
	for _, x := range xs {
		if star, ok := x.(*syntax.Star); ok {
			for _, b := range e.star(star, s) {
				bound = append(bound, b.value)
			}
		} else {
			bound = append(bound, e.expr(x, s))
		}
	}
	return bound
}

// rowExpr binds an expression in a place that sees one row at a time.
func (e env) rowExpr(x syntax.Expr, s *scope, place string) plan.Expr {
	bound := e.expr(x, s)
	if summarizes(bound) {
		e.invalid(x, "%s cannot hold an aggregate or a window function", place)
	}
	return bound
}

func (e env) boolean(at syntax.Node, cond plan.Expr, place string) plan.Expr {
	if kind := cond.Type().Kind; kind != types.KindBoolean && kind != types.KindNull {
		e.invalid(at, "%s must be a boolean, not %s", place, kind)
	}
	return e.cast(at, cond, types.Boolean)
}

func (e env) condition(x syntax.Expr, s *scope, place string) plan.Expr {
	return e.boolean(x, e.rowExpr(x, s, place), place)
}

func (e env) apply(at syntax.Node, name string, args ...plan.Expr) plan.Expr {
	result, err := functions.Apply(name, args...)
	e.check(at, err)
	return result
}

func (e env) cast(at syntax.Node, value plan.Expr, to types.Type) plan.Expr {
	result, err := functions.Cast(value, to, false)
	e.check(at, err)
	return result
}

func (e env) field(at syntax.Node, value plan.Expr, name string) plan.Expr {
	return e.apply(at, ".", value, literal(name, types.String))
}

func (e env) caseExpr(x *syntax.Case, s *scope) plan.Expr {
	var args []plan.Expr
	name := "case"
	if x.Operand != nil {
		name, args = "case of", []plan.Expr{e.expr(x.Operand, s)}
	}
	for _, when := range x.Whens {
		args = append(args, e.expr(when.Cond, s), e.expr(when.Then, s))
	}
	if x.Else == nil {
		return e.apply(x, name, append(args, literal(nil, types.Null))...)
	}
	return e.apply(x, name, append(args, e.expr(x.Else, s))...)
}

func (e env) in(x *syntax.In, s *scope) plan.Expr {
	if x.Query == nil {
		return e.apply(x, "in", append([]plan.Expr{e.expr(x.Value, s)}, e.exprs(x.List, s)...)...)
	}
	values, q := e.exprs(syntax.Item{Expr: x.Value}.Row(), s), e.query(x.Query, s)
	if len(values) != len(q.Columns) {
		e.invalid(x, "IN compares %d values with a subquery of %d columns", len(values), len(q.Columns))
	}
	to := make([]types.Type, len(values))
	for i := range values {
		to[i] = e.wider(x, values[i].Type(), q.Columns[i].Type)
		values[i] = e.cast(x, values[i], to[i])
	}
	return &plan.Subquery{Query: e.castColumns(x, q, to), In: values, Outer: plan.Free(q.Root)}
}

func (e env) wider(at syntax.Node, a, b types.Type) types.Type {
	t, ok := types.Wider(a, b)
	if !ok {
		e.invalid(at, "[DATATYPE_MISMATCH] %s and %s have no common type; cast one of them", a.Kind, b.Kind)
	}
	return t
}

func (e env) castColumns(at syntax.Node, q *plan.Query, to []types.Type) *plan.Query {
	if slices.EqualFunc(q.Columns, to, func(c *plan.Column, t types.Type) bool { return c.Type.Equal(t) }) {
		return q
	}
	items := make([]plan.Item, len(to))
	for i, c := range q.Columns {
		items[i] = define(c.Name, e.cast(at, ref(c), to[i]))
	}
	return project(q.Root, items)
}

// constant works out x, which may use the constant parameters in s.
func (e env) constant(x syntax.Expr, s *scope) Constant {
	value := e.rowExpr(x, s, "a constant")
	if l, ok := value.(*plan.Literal); ok {
		return Constant{l.Value, l.Of}
	}
	q := project(plan.OneRow(), []plan.Item{define("value", value)})
	// The engine would evaluate this before the statement is audited, so it must read no table and use no
	// key.
	if e.session.Evaluate == nil || len(plan.Free(q.Root)) > 0 || plan.Has[*plan.Subquery](value) || plan.Has[*plan.Keyed](value) {
		e.invalid(x, "this must be a constant")
	}
	v, err := e.session.Evaluate(e.ctx, q)
	e.check(x, err)
	return Constant{v, value.Type()}
}

func (e env) constantAs(x syntax.Expr, s *scope, to types.Type, what string) any {
	c := e.constant(x, s)
	if c.Value == nil || c.Type.Kind != types.KindString && !types.CanAssign(c.Type, to) ||
		to.IsIntegral() && c.Type.IsNumeric() && !c.Type.IsIntegral() {
		e.invalid(x, "%s must be a %s", what, to)
	}
	v, err := types.Cast(c.Value, c.Type, to)
	e.check(x, err)
	return v
}

func (e env) count(x syntax.Expr, s *scope, what string) int64 {
	n := e.constantAs(x, s, types.BigInt, what).(int64)
	if n < 0 {
		e.fail(x, fault.Invalid, "%s cannot be negative", what)
	}
	return n
}

func (e env) asOf(clause *syntax.AsOf) *AsOf {
	switch {
	case clause == nil:
		return nil
	case clause.Version != nil:
		return &AsOf{Version: new(e.count(clause.Version, nil, "a version"))}
	}
	return &AsOf{Timestamp: new(e.constantAs(clause.Timestamp, nil, types.Timestamp, "TIMESTAMP AS OF").(time.Time))}
}
