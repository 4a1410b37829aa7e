package functions

import (
	"fmt"
	"math"
	"strings"

	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
)

func init() {
	for op, names := range map[string][2]string{
		"+": {"+", "try_add"}, "-": {"-", "try_subtract"}, "*": {"*", "try_multiply"}, "/": {"/", "try_divide"}, "%": {"%, mod", "try_mod"},
	} {
		add(
			Function{Names: names[0], Sig: "any, any", Folds: true,
				Build: func(c *plan.Call) plan.Expr { return implement(c, arithmetic(c, op)) }},
			Function{Names: names[1], Sig: "any, any", Build: func(c *plan.Call) plan.Expr {
				row := orNull(arithmetic(c, op))
				return inGo(c, c.Of, row)
			}},
		)
	}
	add(
		Function{Names: "pmod", Sig: "any, any", Build: func(c *plan.Call) plan.Expr {
			row := arithmetic(c, "pmod")
			return inGo(c, c.Of, row)
		}},
		Function{Names: "div", Sig: "integral, integral -> bigint", DuckDB: "CAST($1 AS BIGINT) // $2"},
		Function{Names: "div", Sig: "numeric, numeric -> bigint", Build: func(c *plan.Call) plan.Expr {
			if c.Args[0].Type().IsFloating() || c.Args[1].Type().IsFloating() {
				mismatch(c.Name, c.Args)
			}
			c.Args = mapped(c.Args, asDecimal)
			return implement(c, func(a Values) any {
				return convert(a.decimal(0).Div(nonZero(a.decimal(1)), 0, types.Truncate), types.DecimalOf(38, 0), types.BigInt)
			})
		}},
		Function{Names: "negative", Sig: "numeric -> $1", DuckDB: "-$1", Folds: true, Build: negation},
		Function{Names: "negative", Sig: "interval -> $1", DuckDB: "-$1", Folds: true, Build: negation},
		Function{Names: "positive", Sig: "numeric", Macro: "_1"},
		Function{Names: "abs", Sig: "numeric -> $1", DuckDB: "abs($1)"},
		Function{Names: "abs", Sig: "interval -> $1", DuckDB: "greatest($1, -$1)"},
	)
}

func negation(c *plan.Call) plan.Expr {
	return implement(c, func(a Values) any {
		switch v := a[0].(type) {
		case float64:
			return -v
		case types.Decimal:
			return v.Neg()
		}
		return wholeResult("-", 0, a.long(0), c.Of)
	})
}

func asDecimal(e plan.Expr) plan.Expr {
	if l, ok := e.(*plan.Literal); ok && l.Written && l.Of.IsIntegral() && l.Of.Kind != types.KindTinyInt {
		return cast(e, types.NewDecimal(l.Value.(int64), 0).Type())
	}
	return cast(e, e.Type().AsDecimal())
}

func divisionByZero() {
	fail("[DIVIDE_BY_ZERO] division by zero; try_divide and try_mod give NULL instead")
}

func overflow() {
	fail("[ARITHMETIC_OVERFLOW] a result is out of range; the try_ functions give NULL instead")
}

func nonZero(d types.Decimal) types.Decimal {
	if d.Unscaled.Sign() == 0 {
		divisionByZero()
	}
	return d
}

// arithmetic sets the arguments, type and template of c, and returns its Go form.
func arithmetic(c *plan.Call, op string) func(Values) any {
	a, b := c.Args[0].Type(), c.Args[1].Type()
	if a.IsDatetime() || b.IsDatetime() || a.IsInterval() || b.IsInterval() {
		return temporalArithmetic(c, op)
	}
	t, ok := types.Wider(a, b)
	switch {
	case ok && t.Kind == types.KindDecimal:
		if a.Kind == types.KindNull || b.Kind == types.KindNull {
			unify(op, c.Args)
		}
		return decimalArithmetic(c, op)
	case !ok || !t.IsNumeric() && t.Kind != types.KindNull:
		mismatch(c.Name, c.Args)
	}
	if unify(op, c.Args); op == "/" || t.Kind == types.KindNull {
		t = types.Double
	}
	c.Args = mapped(c.Args, func(arg plan.Expr) plan.Expr { return cast(arg, t) })
	if inDuckDB(c, t, "$1 "+op+" $2"); t.IsIntegral() {
		return func(a Values) any { return wholeResult(op, a.long(0), a.long(1), t) }
	}
	if divisor, _ := ValueOf(c.Args[1]).(float64); (op == "/" || op == "%") && divisor == 0 {
		c.DuckDB = "CASE WHEN $2 = 0 THEN $G ELSE " + c.DuckDB + " END"
	}
	return func(a Values) any { return convert(floatResult(op, a.float(0), a.float(1)), types.Double, t) }
}

func wholeResult(op string, x, y int64, t types.Type) int64 {
	var n int64
	fits := true
	switch op {
	case "+":
		n = x + y
		fits = n > x == (y > 0)
	case "-":
		n = x - y
		fits = n < x == (y > 0)
	case "*":
		n = x * y
		fits = x == 0 || n/x == y && (x != -1 || y != math.MinInt64)
	default:
		if y == 0 {
			divisionByZero()
		}
		if n = x % y; n < 0 && op == "pmod" {
			n = (n + y) % y
		}
	}
	if !fits || t.IsIntegral() && !types.InRange(n, t) || t.Kind == types.KindYearMonth && !types.InRange(n, types.Int) {
		overflow()
	}
	return n
}

func floatResult(op string, x, y float64) float64 {
	switch {
	case op == "+":
		return x + y
	case op == "-":
		return x - y
	case op == "*":
		return x * y
	case y == 0:
		divisionByZero()
	case op == "/":
		return x / y
	}
	rest := math.Mod(x, y)
	if rest < 0 && op == "pmod" {
		return math.Mod(rest+y, y)
	}
	return rest
}

// fitted returns Spark's decimal type for a result with this precision and scale. Above 38 digits the scale
// is reduced to fit, but not below six.
func fitted(precision, scale int) types.Type {
	if precision <= types.MaxPrecision {
		return types.DecimalOf(precision, scale)
	}
	return types.DecimalOf(types.MaxPrecision, max(types.MaxPrecision-precision+scale, min(scale, 6)))
}

func decimalArithmetic(c *plan.Call, op string) func(Values) any {
	c.Args = mapped(c.Args, asDecimal)
	a, b := c.Args[0].Type(), c.Args[1].Type()
	wholeA, wholeB, scale := a.Precision-a.Scale, b.Precision-b.Scale, max(a.Scale, b.Scale)
	switch op {
	case "+", "-":
		if c.Of = fitted(max(wholeA, wholeB)+scale+1, scale); c.Of.Scale == scale {
			c.DuckDB = "CAST($1 " + op + " $2 AS $T)"
		}
	case "*":
		if c.Of = fitted(a.Precision+b.Precision+1, a.Scale+b.Scale); c.Of.Scale == a.Scale+b.Scale {
			if c.DuckDB = "CAST($1 * $2 AS $T)"; a.Precision+b.Precision > 18 { // DuckDB would overflow rather than widen
				c.DuckDB = strings.Replace(c.DuckDB, "$1", fmt.Sprintf("CAST($1 AS DECIMAL(%d,%d))", max(a.Precision, 19), a.Scale), 1)
			}
		}
	case "/":
		scale = max(6, a.Scale+b.Precision+1)
		c.Of = fitted(wholeA+b.Scale+scale, scale)
		c.DuckDB = exactQuotient(a, b, c.Of)
	default:
		c.Of = fitted(min(wholeA, wholeB)+scale, scale)
	}
	return decimalResult(op, c.Of)
}

// exactQuotient is a template that divides decimals as whole numbers, where DuckDB's
// own division gives a double. It is empty if the numbers may not fit.
func exactQuotient(a, b, result types.Type) string {
	shift := result.Scale + b.Scale - a.Scale
	if shift < 0 || a.Precision+shift > types.MaxPrecision {
		return ""
	}
	return fmt.Sprintf("CAST(CAST(scaled_quotient(CAST($1 AS DECIMAL(38,%d)), CAST($2 AS DECIMAL(38,%d)), "+
		"CAST('1%s' AS HUGEINT)) AS DECIMAL(38,0)) * CAST('%s' AS DECIMAL(38,%d)) AS $T)",
		a.Scale, b.Scale, strings.Repeat("0", shift), types.NewDecimal(1, result.Scale), result.Scale)
}

func decimalResult(op string, t types.Type) func(Values) any {
	remainder := func(x, y types.Decimal) types.Decimal {
		return x.Add(x.Div(nonZero(y), 0, types.Truncate).Mul(y).Neg())
	}
	return func(a Values) any {
		x, y := a.decimal(0), a.decimal(1)
		switch op {
		case "+":
			x = x.Add(y)
		case "-":
			x = x.Add(y.Neg())
		case "*":
			x = x.Mul(y)
		case "/":
			x = x.Div(nonZero(y), t.Scale, types.HalfUp)
		default:
			if x = remainder(x, y); op == "pmod" && x.Unscaled.Sign() < 0 {
				x = remainder(x.Add(y), y)
			}
		}
		if x = x.Round(t.Scale, types.HalfUp); !x.Fits(t.Precision) {
			overflow()
		}
		return x
	}
}
