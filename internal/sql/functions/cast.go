package functions

import (
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

func init() {
	for _, name := range []string{"boolean", "tinyint", "smallint", "int", "bigint", "float", "double", "decimal",
		"string", "binary", "date", "timestamp"} {
		to := must(syntax.ParseType(name))
		add(Function{Names: name, Sig: "any", Build: func(c *plan.Call) plan.Expr { return cast(c.Args[0], to) }})
	}
	add(Function{Names: "typeof", Sig: "any", Build: func(c *plan.Call) plan.Expr { return text(c.Args[0].Type().String()) }})
}

// Cast is CAST, or with try, TRY_CAST.
func Cast(e plan.Expr, to types.Type, try bool) (result plan.Expr, err error) {
	defer catch(&err)
	if l, ok := e.(*plan.Literal); ok {
		e = constant(l.Value, l.Of)
	}
	return castAs(e, to, try), nil
}

// Assign is the cast that storing a value in a column makes. As on Databricks, a
// string is accepted for any type that it can be cast to.
func Assign(e plan.Expr, to types.Type) (result plan.Expr, err error) {
	defer catch(&err)
	if !Coerces(e.Type(), to) {
		invalid("[CANNOT_SAFELY_CAST] %s cannot be stored as %s without a CAST", e.Type().Kind, to)
	}
	return cast(e, to), nil
}

func cast(e plan.Expr, to types.Type) plan.Expr { return castAs(e, to, false) }

func castAs(e plan.Expr, to types.Type, try bool) plan.Expr {
	from := e.Type()
	switch {
	case from.Equal(to):
		return e
	case !types.CanCast(from, to):
		invalid("[DATATYPE_MISMATCH] %s cannot be cast to %s", from.Kind, to.Kind)
	case from.Kind == types.KindNull && !varies(e):
		return constant(nil, to)
	}
	c := inDuckDB(scalar("cast", e), to, nativeCast(from, to))
	switch {
	case from.Contains(types.KindStruct): // fields may change their names, and so their paths
	case types.Pairwise(from, to, lossless):
		c.Flow = plan.Copied
	case to.Kind == types.KindString && !from.IsNested(), from.Kind == types.KindString && to.IsIntegral(),
		from.IsIntegral() && to.IsIntegral(): // equal values stay equal, and others distinct
		c.Flow = plan.Normalized
	}
	implement(c, func(a Values) any { return convert(a[0], from, to) })
	if try {
		c.Name, c.DuckDB = "try_cast", ""
		implement(c, func(a Values) any { return types.TryCast(a[0], from, to) })
	}
	return finish(c, true)
}

func lossless(from, to types.Type) bool {
	if from.IsIntegral() && to.Kind == types.KindDecimal {
		from = from.AsDecimal()
	}
	return from.Equal(to) || from.Kind == types.KindNull || from.IsIntegral() && to.IsIntegral() && from.Kind < to.Kind ||
		from.Kind == types.KindDecimal && to.Kind == types.KindDecimal && from.Scale <= to.Scale &&
			from.Precision-from.Scale <= to.Precision-to.Scale
}

// nativeCast is a template where DuckDB's cast means what Spark's does, and otherwise "".
func nativeCast(from, to types.Type) string {
	exact := from.IsIntegral() || from.Kind == types.KindDecimal
	switch {
	case types.Pairwise(from, to, types.Type.Equal):
		return "$1"
	case from.IsNumeric() && to.Kind == types.KindBoolean:
		return "$1 <> 0"
	case from.IsNumeric() && !from.IsIntegral() && to.IsIntegral():
		return "CAST(trunc($1) AS $T)"
	case exact && to.IsNumeric(), from.IsFloating() && to.IsFloating(), from.IsDatetime() && to.IsDatetime(),
		from.Kind == types.KindBoolean && to.IsNumeric(),
		to.Kind == types.KindString && (from.IsIntegral() || from.Kind == types.KindBoolean || from.Kind == types.KindDate ||
			from.Kind == types.KindDecimal && from.Scale < from.Precision):
		return "CAST($1 AS $T)"
	case from.Kind == types.KindString && to.Kind == types.KindBinary:
		return "encode($1)"
	}
	return ""
}
