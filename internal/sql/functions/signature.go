package functions

import (
	"slices"
	"strings"

	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

type signature struct {
	params   []param
	variadic bool
	result   string
	returns  types.Type
}

type param struct {
	name, class     string
	typ             types.Type // if class is ""
	optional, fixed bool
	fallback        plan.Expr
}

var classes = []string{"any", "T", "text", "numeric", "integral", "interval", "array", "map", "struct", "lambda"}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func parseSignature(sig string) (s signature) {
	params, result, _ := strings.Cut(sig, "->")
	if s.result = strings.TrimSpace(result); s.result != "" && s.result != "T" && s.result != "$1" {
		s.returns = must(syntax.ParseType(s.result))
	}
	if params = strings.TrimSpace(params); params == "" {
		return s
	}
	for spec := range strings.SplitSeq(params, ", ") {
		var p param
		spec, fallback, hasFallback := strings.Cut(spec, "=")
		if name, rest, named := strings.Cut(spec, ":"); named && !strings.Contains(name, "<") {
			p.name, spec = strings.ToLower(name), rest
		}
		spec, s.variadic = strings.CutSuffix(spec, "...")
		spec, p.optional = strings.CutSuffix(spec, "?")
		spec, p.fixed = strings.CutPrefix(spec, "const ")
		if p.optional = p.optional || s.variadic || hasFallback; hasFallback {
			l := must(syntax.ParseExpr(fallback)).(*syntax.Literal)
			p.fallback = constant(l.Value, l.Type)
		}
		if slices.Contains(classes, spec) {
			p.class = spec
		} else {
			p.typ = must(syntax.ParseType(spec))
		}
		s.params = append(s.params, p)
	}
	return s
}

// Coerces reports whether an argument of one type is cast implicitly for a parameter of another.
func Coerces(from, to types.Type) bool {
	return types.Pairwise(from, to, func(from, to types.Type) bool {
		return types.CanAssign(from, to) || from.Kind == types.KindString && !to.IsNested() && to.Kind != types.KindVariant
	})
}

// accepts returns the type that an argument is cast to.
func (p param) accepts(arg plan.Expr) (types.Type, bool) {
	t := arg.Type()
	loose := t.Kind == types.KindNull || t.Kind == types.KindString
	if _, isLambda := arg.(*plan.Lambda); isLambda || p.class == "lambda" {
		return t, isLambda && p.class == "lambda"
	}
	switch {
	case p.class == "":
		return p.typ, Coerces(t, p.typ)
	case p.class == "text":
		return types.String, loose
	case p.class == "numeric" && loose:
		return types.Double, true
	case p.class == "numeric":
		return t, t.IsNumeric()
	case p.class == "integral" && loose:
		return types.BigInt, true
	case p.class == "integral":
		return t, t.IsIntegral()
	case p.class == "array" && t.Kind == types.KindNull:
		return types.ArrayOf(t), true
	case p.class == "map" && t.Kind == types.KindNull:
		return types.MapOf(types.String, t), true
	}
	return t, p.class == "any" || p.class == "T" || p.class == t.Kind.String()
}

func (s *signature) param(i int) param { return s.params[min(i, len(s.params)-1)] }

// match returns the types that args are cast to, and whether that changes no kind.
func (s *signature) match(args []plan.Expr) (to []types.Type, exact, ok bool) {
	if len(args) > len(s.params) && !s.variadic || len(args) < len(s.params) && !s.params[len(args)].optional {
		return nil, false, false
	}
	exact = true
	for i, arg := range args {
		t, ok := s.param(i).accepts(arg)
		if !ok {
			return nil, false, false
		}
		to, exact = append(to, t), exact && (t.Kind == arg.Type().Kind || t.IsIntegral() && arg.Type().IsIntegral())
	}
	return to, exact, true
}

// resolve picks a row of the table, and returns the arguments as it takes them.
func resolve(name string, args []plan.Expr) (*Function, []plan.Expr, types.Type) {
	var f *Function
	var to []types.Type
	for _, candidate := range table[name] {
		if t, exact, ok := candidate.match(args); ok && (exact || f == nil) {
			if f, to = candidate, t; exact {
				break
			}
		}
	}
	if f == nil {
		mismatch(name, args)
	}
	var shared types.Type
	for i, t := range to {
		if f.param(i).class == "T" {
			shared = wider(name, shared, t)
		}
	}
	args = slices.Clone(args)
	for i := range args {
		if f.param(i).class == "T" {
			to[i] = shared
		}
		if args[i] = cast(args[i], to[i]); f.param(i).fixed && varies(args[i]) {
			invalid("argument %d of %s must be a constant", i+1, name)
		}
	}
	for i := len(args); i < len(f.params) && f.params[i].fallback != nil; i++ {
		t, _ := f.params[i].accepts(f.params[i].fallback)
		args = append(args, cast(f.params[i].fallback, t))
	}
	switch f.result {
	case "T":
		return f, args, shared
	case "$1":
		return f, args, args[0].Type()
	}
	return f, args, f.returns
}

func mismatch(name string, args []plan.Expr) {
	given := mapped(args, func(arg plan.Expr) string { return arg.Type().Kind.String() })
	var forms []string
	for _, f := range table[name] {
		if params, _, _ := strings.Cut(f.Sig, "->"); !strings.Contains(params, "any") && !strings.Contains(params, "T") {
			forms = append(forms, "("+strings.TrimSpace(params)+")")
		}
	}
	hint := ""
	if forms != nil {
		hint = "; it takes " + strings.Join(forms, " or ")
	}
	invalid("[DATATYPE_MISMATCH] %s cannot take (%.200s)%s", name, strings.Join(given, ", "), hint)
}

func wider(name string, a, b types.Type) types.Type {
	t, ok := types.Wider(a, b)
	if !ok {
		invalid("[DATATYPE_MISMATCH] in %s, %s and %s have no common type; cast one of them", name, a.Kind, b.Kind)
	}
	return t
}

// unify casts the expressions to their common type, in place.
func unify(name string, exprs []plan.Expr) (t types.Type) {
	for _, e := range exprs {
		t = wider(name, t, e.Type())
	}
	for i := range exprs {
		exprs[i] = cast(exprs[i], t)
	}
	return t
}

// Arrange puts named arguments in their places after the positional ones.
func Arrange(name string, args []plan.Expr, named map[string]plan.Expr) (_ []plan.Expr, err error) {
	defer catch(&err)
	params := table[name][0].params
	for key := range named {
		if slices.IndexFunc(params, func(p param) bool { return p.name == key }) < len(args) {
			invalid("%s has no parameter %s that is still free", name, personal.Of(key))
		}
	}
	for i := len(args); len(named) > 0 && i < len(params); i++ {
		arg := named[params[i].name]
		if arg == nil {
			if arg = params[i].fallback; arg == nil {
				invalid("%s needs argument %d", name, i+1)
			}
		}
		args = append(args, arg)
	}
	return args, nil
}

// LambdaParams makes the n parameters of a lambda that follows the given arguments.
func LambdaParams(name string, before []plan.Expr, n int) (params []*plan.Column, err error) {
	defer catch(&err)
	f := table[name][0]
	if f.Lambda == nil || f.param(len(before)).class != "lambda" {
		invalid("%s takes no lambda in this place", name)
	}
	var lineage []plan.Origin
	before = slices.Clone(before)
	for i, arg := range before {
		t, ok := f.param(i).accepts(arg)
		if !ok {
			mismatch(name, before)
		}
		before[i], lineage = cast(arg, t), plan.Merge(lineage, plan.Lineage(arg))
	}
	offered := f.Lambda(before)
	if indexed := name == "transform" || name == "filter"; n != len(offered) && (!indexed || n != 1) {
		invalid("the lambda of %s takes %d parameters, not %d", name, len(offered), n)
	}
	for _, t := range offered[:n] {
		params = append(params, &plan.Column{Type: t,
			Lineage: plan.Trace(lineage, func(o *plan.Origin) { o.Flow = max(o.Flow, plan.Derived) })})
	}
	return params, nil
}
