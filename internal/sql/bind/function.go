package bind

import (
	"slices"
	"strings"

	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/functions"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

// expansion remembers a call whose body holds a subquery, so that GROUP BY f(x)
// recognizes f(x) in the select list.
type expansion struct {
	name   string
	scope  *scope
	args   []binding
	result plan.Expr
}

// sqlFunction puts a function's body in the place of its call.
func (e env) sqlFunction(x *syntax.Call, s *scope) plan.Expr {
	f, err := e.names.Function(e.ctx, x.Name)
	e.check(x, err)
	if f.goFunc != nil {
		return &plan.GoCall{Func: f.goFunc, Args: e.exprs(x.Args, s)}
	}
	if f.Body == nil {
		e.invalid(x, "%s returns a table; call it in FROM", x.Name)
	}
	return e.inline(x, x.Name.String(), f, x.Args, s)
}

// inline expands a scalar function. Calls with the same name and arguments are one expression.
func (e env) inline(x *syntax.Call, name string, f *Function, args []syntax.Expr, s *scope) plan.Expr {
	inner := e.inside(x, f.Resolver)
	params := e.parameters(x, x.Name, f, args, s)
	for s != nil && !s.boundary {
		s = s.outer
	}
	for _, seen := range e.expansions {
		if seen.scope == s && seen.name == name &&
			slices.EqualFunc(seen.args, params.bindings, func(a, b binding) bool { return plan.Same(a.value, b.value) }) {
			return seen.result
		}
	}
	var expand func(i int) plan.Expr
	expand = func(i int) plan.Expr {
		if i == len(params.bindings) {
			return inner.expr(f.Body, params)
		}
		if !plan.IsVolatile(params.bindings[i].value) {
			return expand(i + 1)
		}
		return functions.Let(params.bindings[i].value, func(value plan.Expr) plan.Expr {
			params.bindings[i].value = value
			body := expand(i + 1)
			if plan.Has[*plan.Subquery](body) {
				e.unsupported(x, "passing a random value to a function that holds a subquery")
			}
			return body
		})
	}
	result := expand(0)
	if summarizes(result) && !slices.ContainsFunc(params.bindings, func(b binding) bool { return summarizes(b.value) }) {
		e.invalid(x, "the body of %s holds an aggregate or a window function outside a subquery", x.Name)
	}
	if f.Returns.Kind != types.KindNull {
		result = e.cast(x, result, f.Returns)
	}
	if s != nil && plan.Has[*plan.Subquery](result) {
		e.expansions = append(e.expansions, expansion{name, s, params.bindings, result})
	}
	return result
}

// parameters matches a call's arguments to a function's parameters.
func (e env) parameters(at syntax.Node, name syntax.Name, f *Function, args []syntax.Expr, s *scope) *scope {
	if len(args) > len(f.Params) {
		e.invalid(at, "%s takes %d arguments, not %d", name, len(f.Params), len(args))
	}
	values := make([]plan.Expr, len(f.Params))
	for i, arg := range args {
		if n, ok := arg.(*syntax.Named); ok && !n.Alias {
			if i, arg = slices.IndexFunc(f.Params, func(p Param) bool { return strings.EqualFold(p.Name, n.Name) }), n.Value; i < 0 {
				e.invalid(n, "%s has no parameter %s", name, personal.Of(n.Name))
			}
		}
		if values[i] != nil {
			e.invalid(arg, "this argument is given twice")
		}
		values[i] = e.expr(arg, s)
	}
	params := &scope{}
	for i, p := range f.Params {
		if values[i] == nil {
			if p.Default == nil {
				e.invalid(at, "%s needs a value for %s", name, p.Name)
			}
			values[i] = e.inside(at, f.Resolver).rowExpr(p.Default, nil, "a default")
		}
		if from := values[i].Type(); !functions.Coerces(from, p.Type) {
			e.invalid(at, "[DATATYPE_MISMATCH] %s takes %s for %s, not %s", name, p.Type, p.Name, from.Kind)
		}
		params.bindings = append(params.bindings, binding{table: name, name: p.Name, value: e.cast(at, values[i], p.Type)})
	}
	return params
}

func (e env) tableFunction(x *syntax.TableFunction, s *scope) source {
	switch name := strings.ToLower(x.Name.String()); {
	case name == "identifier":
		return e.relation(&syntax.Table{Pos: x.Pos, Name: e.identifier(x, x.Args)}, s)
	case name == "k_anonymize":
		return e.kAnonymize(x)
	case name == "anonymity_report":
		return e.anonymityReport(x)
	case name == "range":
		return e.rangeTable(x, s)
	case slices.Contains(generators, name):
		g := e.generator(&syntax.Call{Pos: x.Pos, Name: x.Name, Args: x.Args}, s)
		return e.materialize(source{g.over(plan.OneRow()), g.outputs})
	case name == "read_files" || name == "table_changes" ||
		!slices.ContainsFunc(x.Args, func(arg syntax.Expr) bool { return e.usesColumns(arg, s) }):
		r, err := e.names.TableFunction(e.ctx, x.Name, e.constants(x.Args, s))
		if e.check(x, err); r != nil {
			return e.resolved(x, x.Name, r)
		}
	}
	f, err := e.names.Function(e.ctx, x.Name)
	e.check(x, err)
	if f.Query == nil {
		e.invalid(x, "%s does not return a table", x.Name)
	}
	q := e.inside(x, f.Resolver).query(f.Query, e.parameters(x, x.Name, f, x.Args, s))
	if f.Returns.Kind == types.KindStruct {
		q, err = Assign(q, f.Returns.Fields)
		e.check(x, err)
	}
	return sourceOf(e.fence(q.Root, false), x.Name, q.Columns)
}

func (e env) usesColumns(arg syntax.Expr, s *scope) bool {
	if n, ok := arg.(*syntax.Named); ok {
		arg = n.Value
	}
	value := e.rowExpr(arg, s, "a table function's argument")
	return plan.Has[*plan.Ref](value) || plan.Has[*plan.Subquery](value)
}

func (e env) constants(args []syntax.Expr, s *scope) Arguments {
	all := Arguments{Named: map[string]Constant{}}
	for _, arg := range args {
		n, ok := arg.(*syntax.Named)
		if !ok {
			all.Positional = append(all.Positional, e.constant(arg, s))
			continue
		}
		if _, twice := all.Named[strings.ToLower(n.Name)]; twice {
			e.invalid(n, "this argument is given twice")
		}
		all.Named[strings.ToLower(n.Name)] = e.constant(n.Value, s)
	}
	return all
}

func (e env) rangeTable(x *syntax.TableFunction, s *scope) source {
	if len(x.Args) < 1 || len(x.Args) > 4 {
		e.invalid(x, "range takes an end, or a start, an end and perhaps a step")
	}
	bounds := []int64{0, 0, 1, 0}
	for i, arg := range x.Args {
		bounds[i] = e.constantAs(arg, s, types.BigInt, "an argument of range").(int64)
	}
	if len(x.Args) == 1 {
		bounds[0], bounds[1] = 0, bounds[0]
	}
	if bounds[2] == 0 {
		e.invalid(x, "the step of range cannot be 0")
	}
	r := &plan.Range{Column: &plan.Column{Name: "id", Type: types.BigInt}, Start: bounds[0], End: bounds[1], Step: bounds[2]}
	return sourceOf(r, nil, r.Outputs())
}
