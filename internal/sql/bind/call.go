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

func (e env) call(x *syntax.Call, s *scope) plan.Expr {
	name := strings.ToLower(x.Name.String())
	if functions.KindOf(name) != functions.Scalar {
		return e.summary(x, name, s)
	}
	if x.Distinct || x.IgnoreNulls || x.Filter != nil || x.Within != nil || x.Over != nil {
		e.invalid(x, "%s is not a built-in aggregate or window function", personal.Of(name))
	}
	switch {
	case name == "identifier":
		return e.expr(&syntax.Ident{Pos: x.Pos, Name: e.identifier(x, x.Args)}, s)
	case name == "generalize":
		return e.generalize(x, s)
	case name == "detect_pii", name == "redact_pii":
		return e.discover(x, name, s)
	case name == "age_band":
		return e.ageBand(x, e.exprs(x.Args, s))
	case name == "struct":
		return e.structOf(x, e.named(x.Args, s))
	case sessionFunctions[name] != nil:
		return sessionFunctions[name](e, x, e.exprs(x.Args, s))
	case slices.Contains(keyedFunctions, name):
		return e.keyed(x, name, e.exprs(x.Args, s))
	case slices.Contains(generators, name):
		e.invalid(x, "%s makes rows, so it must stand alone in a select list, in FROM or in LATERAL VIEW", name)
	case !functions.Exists(name):
		return e.sqlFunction(x, s)
	}
	result := e.apply(x, name, e.arguments(x, name, s)...)
	if name != "arrays_zip" {
		return result
	}
	fields := slices.Clone(result.Type().Elem.Fields) // which take the names of columns
	for i, arg := range x.Args {
		if own := ownName(arg); own != "" {
			fields[i].Name = own
		}
	}
	return e.cast(x, result, types.ArrayOf(types.StructOf(fields...)))
}

// identifier reads the name that IDENTIFIER(…) spells, which a parameter may supply.
func (e env) identifier(at syntax.Node, args []syntax.Expr) syntax.Name {
	if len(args) == 1 {
		if name, err := syntax.ParseName(e.constantAs(args[0], nil, types.String, "a name").(string)); err == nil {
			return name
		}
	}
	e.invalid(at, "IDENTIFIER takes one constant string that spells a name")
	return nil
}

// arguments binds the arguments of a built-in function, in the order of its parameters.
func (e env) arguments(x *syntax.Call, name string, s *scope) (args []plan.Expr) {
	named := map[string]plan.Expr{}
	for _, arg := range x.Args {
		if n, ok := arg.(*syntax.Named); ok && !n.Alias {
			if named[strings.ToLower(n.Name)] != nil {
				e.invalid(n, "this argument is given twice")
			}
			named[strings.ToLower(n.Name)] = e.expr(n.Value, s)
		} else if len(named) > 0 {
			e.invalid(arg, "an argument without a name cannot follow a named one")
		} else if lambda, ok := arg.(*syntax.Lambda); ok {
			args = append(args, e.lambda(lambda, name, args, s))
		} else {
			args = append(args, e.exprs([]syntax.Expr{arg}, s)...)
		}
	}
	args, err := functions.Arrange(name, args, named)
	e.check(x, err)
	return args
}

func (e env) lambda(x *syntax.Lambda, function string, before []plan.Expr, s *scope) plan.Expr {
	params, err := functions.LambdaParams(function, before, len(x.Params))
	e.check(x, err)
	inner := &scope{outer: s}
	for i, param := range params {
		param.Name = x.Params[i]
		inner.add(nil, param)
	}
	body := e.expr(x.Body, inner)
	if plan.Has[*plan.Subquery](body) {
		e.unsupported(x, "a subquery in a lambda")
	}
	return &plan.Lambda{Params: params, Body: body}
}

// named binds the arguments of struct(…) with the names its fields get.
func (e env) named(args []syntax.Expr, s *scope) (fields []binding) {
	for _, arg := range args {
		name := ownName(arg)
		if star, ok := arg.(*syntax.Star); ok {
			fields = append(fields, e.star(star, s)...)
			continue
		}
		if name == "" {
			name = fmt.Sprintf("col%d", len(fields)+1)
		}
		fields = append(fields, binding{name: name, value: e.expr(arg, s)})
	}
	return fields
}

// ownName is the name that an expression brings with it, or "".
func ownName(x syntax.Expr) string {
	switch x := x.(type) {
	case *syntax.Ident:
		return x.Name.Last()
	case *syntax.Hidden:
		return x.Name.Last()
	case *syntax.Field:
		return x.Name
	case *syntax.Named:
		return x.Name
	}
	return ""
}

// summary binds an aggregate or a window function. The function table may give
// an expression over several aggregates, each of which takes the call's clauses.
func (e env) summary(x *syntax.Call, name string, s *scope) plan.Expr {
	for x.Over == nil && s != nil && s.outputs {
		s = s.outer
	}
	var args []plan.Expr
	if star, ok := firstOf(x.Args).(*syntax.Star); ok && name == "count" && len(x.Args) == 1 && star.Qualifier == nil && !x.Distinct {
		args = []plan.Expr{literal(int64(1), types.Int)}
	} else {
		args = e.arguments(x, name, s)
	}
	var filter plan.Expr
	if x.Filter != nil {
		filter = e.condition(x.Filter, s, "FILTER")
	}
	order := e.sortKeys(x.Within, s)
	for _, arg := range args {
		if plan.Has[*plan.WindowCall](arg) || x.Over == nil && summarizes(arg) {
			e.invalid(x, "aggregates and window functions cannot be nested like this; use a subquery")
		}
	}
	result, order, err := functions.Summarize(name, args, functions.Clauses{Distinct: x.Distinct, IgnoreNulls: x.IgnoreNulls, Order: order})
	e.check(x, err)
	var window *plan.WindowCall
	if x.Over != nil {
		if x.Distinct || filter != nil || order != nil || strings.HasPrefix(name, "grouping") {
			e.unsupported(x, "DISTINCT, FILTER, WITHIN GROUP or grouping() with OVER")
		}
		window = e.window(x, name, s)
	} else if functions.KindOf(name) == functions.Window {
		e.invalid(x, "%s needs an OVER clause", name)
	}
	var attach func(plan.Expr) plan.Expr
	attach = func(part plan.Expr) plan.Expr {
		c, ok := part.(*plan.Call)
		switch {
		case !ok || !c.Aggregates:
			return plan.MapOperands(part, attach)
		case window == nil:
			return &plan.AggregateCall{Call: c, Distinct: x.Distinct, Filter: filter, Order: order}
		}
		w := *window
		w.Call = c
		return &w
	}
	return attach(result)
}

func firstOf(args []syntax.Expr) syntax.Expr {
	if len(args) == 0 {
		return nil
	}
	return args[0]
}

func (e env) sortKeys(order []syntax.Order, s *scope) (keys []plan.SortKey) {
	for _, o := range order {
		keys = append(keys, e.sortKey(o, e.expr(o.Expr, s)))
	}
	return keys
}

func (e env) sortKey(o syntax.Order, value plan.Expr) plan.SortKey {
	e.comparable(o.Expr, value.Type(), "sorted")
	return plan.SortKey{Expr: functions.SortKey(value), Desc: o.Desc, NullsFirst: o.NullsFirst}
}

func (e env) comparable(at syntax.Node, t types.Type, use string) {
	if t.Contains(types.KindMap) || t.Contains(types.KindVariant) {
		e.invalid(at, "maps and variants cannot be %s", use)
	}
}

func (e env) window(x *syntax.Call, name string, s *scope) *plan.WindowCall {
	over := x.Over
	for hops := 0; over.Name != ""; hops++ {
		owner := s
		for owner != nil && !owner.boundary {
			owner = owner.outer
		}
		if owner == nil || owner.windows[strings.ToLower(over.Name)] == nil || hops > len(owner.windows) {
			e.invalid(over, "the WINDOW clause does not define %s", personal.Of(over.Name))
		}
		over = owner.windows[strings.ToLower(over.Name)]
	}
	ranks := functions.KindOf(name) == functions.Window
	w := &plan.WindowCall{IgnoreNulls: x.IgnoreNulls && ranks, Partition: e.exprs(over.Partition, s), Order: e.sortKeys(over.Order, s)}
	if ranks && w.Order == nil {
		e.invalid(x, "%s needs an ORDER BY in its window", name)
	}
	if slices.ContainsFunc(w.Partition, plan.Has[*plan.WindowCall]) ||
		slices.ContainsFunc(w.Order, func(k plan.SortKey) bool { return plan.Has[*plan.WindowCall](k.Expr) }) {
		e.unsupported(x, "a window function in another's window")
	}
	if f := over.Frame; f != nil {
		if f.Start.Direction > f.End.Direction || f.Start.Direction > 0 && f.Start.Offset == nil ||
			f.End.Direction < 0 && f.End.Offset == nil {
			e.invalid(over, "the window's frame ends before it starts")
		}
		w.Frame = &plan.Frame{Rows: f.Rows, Start: e.bound(f.Start, f.Rows, w.Order), End: e.bound(f.End, f.Rows, w.Order)}
	}
	return w
}

func (e env) bound(b syntax.Bound, rows bool, order []plan.SortKey) plan.Bound {
	if b.Offset == nil {
		return plan.Bound{Direction: b.Direction}
	}
	if rows {
		return plan.Bound{Direction: b.Direction,
			Offset: &plan.Literal{Value: e.count(b.Offset, nil, "a number of rows"), Of: types.BigInt}}
	}
	if len(order) != 1 {
		e.invalid(b.Offset, "a RANGE frame with an offset needs exactly one ORDER BY key")
	}
	key, c := order[0].Expr.Type(), e.constant(b.Offset, nil)
	switch {
	case c.Value == nil:
	case key.IsNumeric() && c.Type.IsNumeric():
		v, err := types.Cast(c.Value, c.Type, key)
		e.check(b.Offset, err)
		return plan.Bound{Direction: b.Direction, Offset: &plan.Literal{Value: v, Of: key}}
	case key.Kind == types.KindDate && c.Type.IsIntegral():
		return plan.Bound{Direction: b.Direction,
			Offset: &plan.Literal{Value: min(c.Value.(int64), 1e8) * types.Day.Size(), Of: types.DayTime}}
	case key.IsDatetime() && c.Type.IsInterval():
		return plan.Bound{Direction: b.Direction, Offset: &plan.Literal{Value: c.Value, Of: c.Type}}
	}
	e.invalid(b.Offset, "a RANGE over %s cannot take an offset of %s", key.Kind, c.Type.Kind)
	return plan.Bound{}
}
