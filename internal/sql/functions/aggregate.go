package functions

import (
	"math"
	"slices"
	"strings"

	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
)

// An aggregate's template is one call, to which the engine adds DISTINCT, FILTER or OVER.
func init() {
	aggregates := []Function{
		{Names: "count", Sig: "any, any... -> bigint", DuckDB: "count($1)", Lineage: Anonymizes, Build: count},
		{Names: "count_if", Sig: "boolean", Macro: "count(nullif(_1, false))"},
		{Names: "approx_count_distinct", Sig: "any, const double? -> bigint", DuckDB: "count(DISTINCT $1)", Lineage: Anonymizes},
		{Names: "sum", Sig: "numeric", DuckDB: "sum($1)", Build: sum},
		{Names: "avg, mean", Sig: "numeric -> double", DuckDB: "avg($1)", Build: average},
		{Names: "try_sum", Sig: "integral", Macro: "try_cast(sum(CAST(_1 AS DECIMAL(20,0))) AS BIGINT)"},
		{Names: "try_sum", Sig: "numeric", Macro: "sum(_1)"},
		{Names: "try_avg", Sig: "numeric", Macro: "avg(_1)"},
		{Names: "sum, avg, mean", Sig: "interval", Build: intervalAggregate},
		{Names: "min", Sig: "any -> $1", DuckDB: "min($1)", Build: extreme},
		{Names: "max", Sig: "any -> $1", DuckDB: "max($1)", Build: extreme},
		{Names: "min_by", Sig: "any, any -> $1", DuckDB: "arg_min_null($1, $2)", Build: extremeBy},
		{Names: "max_by", Sig: "any, any -> $1", DuckDB: "arg_max_null($1, $2)", Build: extremeBy},
		{Names: "first, first_value, any_value", Sig: "any, const boolean=false -> $1", DuckDB: "first($1)",
			Build: skipping("any_value($1)")},
		{Names: "last, last_value", Sig: "any, const boolean=false -> $1", DuckDB: "last($1)", Build: skipping("")},
		{Names: "bool_and, every", Sig: "boolean -> boolean", DuckDB: "bool_and($1)"},
		{Names: "bool_or, any, some", Sig: "boolean -> boolean", DuckDB: "bool_or($1)"},
		{Names: "bit_and", Sig: "integral -> $1", DuckDB: "bit_and($1)"},
		{Names: "bit_or", Sig: "integral -> $1", DuckDB: "bit_or($1)"},
		{Names: "bit_xor", Sig: "integral -> $1", DuckDB: "bit_xor($1)"},
		{Names: "mode", Sig: "any -> $1", DuckDB: "mode($1)"},
		{Names: "stddev, stddev_samp, std", Sig: "double -> double", DuckDB: "stddev_samp($1)"},
		{Names: "variance, var_samp", Sig: "double -> double", DuckDB: "var_samp($1)"},
		{Names: "kurtosis", Sig: "double -> double", DuckDB: "kurtosis_pop($1)"},
		{Names: "corr", Sig: "double, double",
			Macro: "covar_samp(_1, _2) / (stddev(if(_2 IS NULL, NULL, _1)) * stddev(if(_1 IS NULL, NULL, _2)))"},
		{Names: "regr_count", Sig: "double, double", Macro: "count(_1, _2)"},
		{Names: "collect_list, array_agg", Sig: "any", Build: collect},
		{Names: "collect_set", Sig: "any", Macro: "array_distinct(collect_list(_1))"},
		{Names: "listagg, string_agg", Sig: "string, const string='' -> string", DuckDB: "string_agg($1, coalesce($2, ''))"},
		{Names: "median", Sig: "numeric", Macro: "percentile(_1, 0.5)"},
		{Names: "percentile", Sig: "double, const double -> double", DuckDB: "quantile_cont($1, $2)", Build: percentile},
		{Names: "percentile", Sig: "double, const array<double> -> array<double>", DuckDB: "quantile_cont($1, $2)", Build: percentile},
		{Names: "percentile_cont", Sig: "double, const double -> double", DuckDB: "quantile_cont($1, $2)", Build: percentile},
		{Names: "percentile_disc", Sig: "double, const double -> double", DuckDB: "quantile_disc($1, $2)", Build: percentile},
		{Names: "percentile_approx, approx_percentile", Sig: "any, const double, const int? -> $1",
			DuckDB: "quantile_disc($1, $2)", Build: percentile},
		{Names: "percentile_approx, approx_percentile", Sig: "any, const array<double>, const int?",
			DuckDB: "quantile_disc($1, $2)", Build: percentile},
		{Names: "grouping", Sig: "any -> tinyint", DuckDB: "grouping($1)", Lineage: Anonymizes},
		{Names: "grouping_id", Sig: "any... -> bigint", DuckDB: "grouping($*)", Lineage: Anonymizes},
	}
	for _, name := range []string{"stddev_pop", "var_pop"} {
		aggregates = append(aggregates, Function{Names: name, Sig: "double -> double", DuckDB: name + "($1)"})
	}
	for _, name := range []string{"covar_pop", "covar_samp", "regr_avgx", "regr_avgy", "regr_sxx", "regr_sxy", "regr_syy"} {
		aggregates = append(aggregates, Function{Names: name, Sig: "double, double -> double", DuckDB: name + "($1, $2)"})
	}
	aggregates = append(aggregates,
		Function{Names: "regr_slope", Sig: "double, double", Macro: "try_divide(covar_pop(_1, _2), var_pop(if(_1 IS NULL, NULL, _2)))"},
		Function{Names: "regr_r2", Sig: "double, double", Macro: `if(regr_sxx(_1, _2) = 0, NULL,
			if(regr_syy(_1, _2) = 0, 1D, pow(regr_sxy(_1, _2), 2) / (regr_sxx(_1, _2) * regr_syy(_1, _2))))`},
		Function{Names: "sample skewness", Sig: "double -> double", DuckDB: "skewness($1)"},
		Function{Names: "skewness", Sig: "double",
			Macro: "if(var_pop(_1) > 0, " +
				"coalesce(`sample skewness`(_1), 0) * (count(_1) - 2) / sqrt(count(_1) * (count(_1) - 1)), NULL)"},
		Function{Names: "regr_intercept", Sig: "double, double", Macro: "regr_avgy(_1, _2) - regr_slope(_1, _2) * regr_avgx(_1, _2)"},
	)
	for _, f := range aggregates {
		f.Kind = Aggregate
		add(f)
	}
	for name, result := range map[string]string{"row_number": "int", "rank": "int", "dense_rank": "int",
		"percent_rank": "double", "cume_dist": "double"} {
		add(Function{Names: name, Kind: Window, Sig: "-> " + result, DuckDB: name + "()"})
	}
	add(
		Function{Names: "ntile", Kind: Window, Sig: "const int=1 -> int", DuckDB: "ntile($1)"},
		Function{Names: "nth_value", Kind: Window, Sig: "any, const int -> $1", DuckDB: "nth_value($1, $2)"},
		Function{Names: "lag", Kind: Window, Sig: "any, const int=1, any=NULL -> $1", DuckDB: "lag($1, $2, $3)", Build: offset},
		Function{Names: "lead", Kind: Window, Sig: "any, const int=1, any=NULL -> $1", DuckDB: "lead($1, $2, $3)", Build: offset},
	)
}

// Clauses are what may follow an aggregate's arguments.
type Clauses struct {
	Distinct, IgnoreNulls bool
	Order                 []plan.SortKey // WITHIN GROUP
}

// Summarize is Apply for an aggregate or a window function. Within the result,
// each Call marked Aggregates is to be computed over the rows, in the returned order.
func Summarize(name string, args []plan.Expr, clauses Clauses) (result plan.Expr, order []plan.SortKey, err error) {
	defer catch(&err)
	switch name {
	case "percentile_cont", "percentile_disc":
		if len(clauses.Order) != 1 || len(args) != 1 {
			invalid("write %s(fraction) WITHIN GROUP (ORDER BY value)", name)
		}
		if key := clauses.Order[0]; key.Desc {
			return call("-", integer(0), call(name, call("negative", key.Expr), args[0])), nil, nil
		}
		return call(name, clauses.Order[0].Expr, args[0]), nil, nil
	case "listagg", "string_agg":
		order, clauses.Order = slices.Clone(clauses.Order), nil
		if clauses.Distinct && len(order) == 1 && len(args) > 0 && order[0].Expr.Type().Kind != types.KindString {
			unsupported("%s of DISTINCT values in the order of anything but that string", name)
		}
	case "first", "first_value", "last", "last_value", "any_value":
		if clauses.IgnoreNulls {
			args, clauses.IgnoreNulls = append(slices.Clip(args), constant(true, types.Boolean)), false
		}
	case "lag", "lead", "nth_value":
		clauses.IgnoreNulls = false // the window takes it
	case "corr", "regr_count", "regr_slope", "regr_intercept", "regr_r2", "approx_count_distinct":
		if clauses.Distinct {
			unsupported("%s with DISTINCT", name)
		}
	}
	if clauses.Order != nil || clauses.IgnoreNulls {
		unsupported("%s with WITHIN GROUP or IGNORE NULLS", name)
	}
	return call(name, args...), order, nil
}

func count(c *plan.Call) plan.Expr {
	if len(c.Args) > 1 {
		var fields []plan.Expr
		for _, arg := range c.Args {
			fields = append(fields, text(""), arg)
		}
		complete := call("and", mapped(c.Args, func(arg plan.Expr) plan.Expr { return call("isnotnull", arg) })...)
		c.Args = []plan.Expr{call("if", complete, call("named_struct", fields...), constant(nil, types.Null))}
	}
	return c
}

func extreme(c *plan.Call) plan.Expr {
	if c.Of.IsNested() {
		return call(c.Name+"_by", c.Args[0], c.Args[0])
	}
	return ordered(c)
}

func extremeBy(c *plan.Call) plan.Expr {
	ordered(scalar(c.Name, c.Args[1]))
	c.Args[1] = SortKey(c.Args[1])
	return c
}

func sum(c *plan.Call) plan.Expr {
	switch t := c.Args[0].Type(); {
	case t.IsIntegral():
		c.Of = types.BigInt
	case t.IsFloating():
		c.Of, c.Args[0] = types.Double, cast(c.Args[0], types.Double)
	default:
		c.Of = types.DecimalOf(min(t.Precision+10, types.MaxPrecision), t.Scale)
	}
	return c
}

// average builds avg. The average of decimals is an exact decimal, whereas DuckDB's is a double.
func average(c *plan.Call) plan.Expr {
	t := c.Args[0].Type()
	if t.Kind != types.KindDecimal {
		return c
	}
	result := types.DecimalOf(min(t.Precision+4, types.MaxPrecision), min(t.Scale+4, types.MaxPrecision))
	divide := decimalResult("/", result)
	sum, count := call("sum", c.Args[0]), call("count", c.Args[0])
	template := exactQuotient(sum.Type(), types.BigInt.AsDecimal(), result)
	return implement(inDuckDB(scalar("decimal average", sum, count), result, template), func(a Values) any {
		return divide(Values{a[0], types.NewDecimal(a.long(1), 0)})
	})
}

func intervalAggregate(c *plan.Call) plan.Expr {
	t, same := c.Args[0].Type(), func(a Values) any { return a[0] }
	total := inGo(scalar("to interval", call("sum", inGo(scalar("from interval", c.Args[0]), types.BigInt, same))), t, same)
	if c.Name == "sum" {
		return total
	}
	return call("/", total, call("count", c.Args[0]))
}

// skipping makes first or last pass over NULLs when its second argument is true.
func skipping(template string) func(*plan.Call) plan.Expr {
	return func(c *plan.Call) plan.Expr {
		switch {
		case ValueOf(c.Args[1]) != true:
			return c
		case template != "":
			return inDuckDB(c, c.Of, template)
		}
		return call("try_element_at", call("collect_list", c.Args[0]), integer(-1))
	}
}

// collect leaves out NULLs, and gives an empty array for no rows.
func collect(c *plan.Call) plan.Expr {
	t := types.ArrayOf(c.Args[0].Type())
	return inDuckDB(scalar("array_compact", inDuckDB(c, t, "list($1)")), t, "coalesce(list_filter($1, lambda x: x IS NOT NULL), [])")
}

func percentile(c *plan.Call) plan.Expr {
	fractions, many := ValueOf(c.Args[1]).([]any)
	if !many {
		fractions = []any{ValueOf(c.Args[1])}
	} else if strings.Contains(c.Name, "approx") {
		c.Of = types.ArrayOf(c.Args[0].Type())
	}
	for _, v := range fractions {
		if f, ok := v.(float64); !ok || f < 0 || f > 1 || math.IsNaN(f) {
			invalid("%s takes fractions from 0 to 1", c.Name)
		}
	}
	return c
}

func offset(c *plan.Call) plan.Expr {
	if !Coerces(c.Args[2].Type(), c.Of) {
		mismatch(c.Name, c.Args)
	}
	c.Args[2] = cast(c.Args[2], c.Of)
	return c
}
