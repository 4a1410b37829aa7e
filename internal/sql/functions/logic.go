package functions

import (
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
)

func init() {
	for op, holds := range map[string][3]bool{ // when less, equal, greater
		"=": {false, true, false}, "!=": {true, false, true}, "<": {true, false, false},
		"<=": {true, true, false}, ">": {false, false, true}, ">=": {false, true, true},
	} {
		add(Function{Names: op, Sig: "any, any -> boolean", DuckDB: "$1 " + op + " $2", Folds: true, Build: comparison,
			Go: func(a Values) any { return holds[types.Compare(a[0], a[1])+1] }})
	}
	add(
		Function{Names: "<=>, equal_null", Sig: "any, any -> boolean", DuckDB: "$1 IS NOT DISTINCT FROM $2", Folds: true, SeesNulls: true,
			Build: comparison, Go: func(a Values) any { return types.Compare(a[0], a[1]) == 0 }},
		Function{Names: "in", Sig: "any, any... -> boolean", DuckDB: "$1 IN ($2*)", Folds: true, SeesNulls: true,
			Build: comparison, Go: in},
		Function{Names: "between", Sig: "any, any, any", Macro: "_1 >= _2 AND _1 <= _3"},
		Function{Names: "and", Sig: "boolean... -> boolean", Build: connective(false)},
		Function{Names: "or", Sig: "boolean... -> boolean", Build: connective(true)},
		Function{Names: "not", Sig: "boolean -> boolean", DuckDB: "NOT $1", Folds: true, Go: func(a Values) any { return !a[0].(bool) }},
		Function{Names: "isnull", Sig: "any -> boolean", DuckDB: "$1 IS NULL", Folds: true, SeesNulls: true,
			Go: func(a Values) any { return a[0] == nil }},
		Function{Names: "isnotnull", Sig: "any -> boolean", DuckDB: "$1 IS NOT NULL", Folds: true, SeesNulls: true,
			Go: func(a Values) any { return a[0] != nil }},

		Function{Names: "case", Sig: "any, any, any, any...", Build: caseWhen},
		Function{Names: "if, iff", Sig: "any, any, any", Build: caseWhen},
		Function{Names: "case of", Sig: "any...", Build: func(c *plan.Call) plan.Expr { return caseOf("=", c.Args) }},
		Function{Names: "decode", Sig: "any, any, any, any...", Build: func(c *plan.Call) plan.Expr {
			if len(c.Args)%2 == 1 {
				c.Args = append(c.Args, constant(nil, types.Null))
			}
			return caseOf("<=>", c.Args)
		}},
		Function{Names: "coalesce", Sig: "any, any...", DuckDB: "coalesce($*)", Build: coalesce},
		Function{Names: "nvl, ifnull", Sig: "any, any", Macro: "coalesce(_1, _2)"},
		Function{Names: "nvl2", Sig: "any, any, any", Macro: "if(_1 IS NOT NULL, _2, _3)"},
		Function{Names: "nullif", Sig: "any, any", Macro: "if(_1 = _2, NULL, _1)"},
		Function{Names: "nullifzero", Sig: "numeric", Macro: "nullif(_1, 0)"},
		Function{Names: "zeroifnull", Sig: "any", Macro: "coalesce(_1, 0)"},
		Function{Names: "nanvl", Sig: "double, double", Macro: "if(isnan(_1), _2, _1)"},
		Function{Names: "greatest", Sig: "T, T, T... -> T", DuckDB: "greatest($*)", Build: ordered},
		Function{Names: "least", Sig: "T, T, T... -> T", DuckDB: "least($*)", Build: ordered},

		Function{Names: "raise_error", Sig: "string -> void", Volatile: true, SeesNulls: true, Go: func(a Values) any {
			fail("[USER_RAISED_EXCEPTION] %s", personal.Of(types.Text(a[0], types.String)))
			return nil
		}},
		Function{Names: "assert_true", Sig: "boolean, string='the condition is not true'", Macro: "if(_1, NULL, raise_error(_2))"},
	)
}

func ordered(c *plan.Call) plan.Expr {
	if t := c.Args[0].Type(); t.Contains(types.KindMap) || t.Contains(types.KindVariant) {
		invalid("[DATATYPE_MISMATCH] %s cannot compare maps or variants", c.Name)
	}
	return c
}

// comparison gives the operands one type. Where it can, it converts the constants
// and leaves a column bare, so that the test can skip files and cross a fence.
func comparison(c *plan.Call) plan.Expr {
	before := slices.Clone(c.Args)
	for i, arg := range c.Args[1:] { // rows compare by position
		if a, b := c.Args[0].Type(), arg.Type(); a.Kind == types.KindStruct && b.Kind == a.Kind && len(a.Fields) == len(b.Fields) {
			fields := slices.Clone(b.Fields)
			for n := range fields {
				fields[n].Name = a.Fields[n].Name
			}
			c.Args[i+1] = cast(arg, types.StructOf(fields...))
		}
	}
	wide := unify(c.Name, c.Args)
	if ordered(c); wide.IsNested() && c.Name != "=" && c.Name != "<=>" {
		c.DuckDB = "" // DuckDB puts a NULL inside last
	}
	at := slices.IndexFunc(before, varies)
	if at < 0 || wide.IsFloating() || !wide.IsNumeric() && !wide.IsDatetime() ||
		before[at].Type().Kind == types.KindString || before[at].Type().Kind == types.KindNull {
		return c
	}
	narrow := before[at].Type()
	for i, arg := range c.Args {
		if i == at {
			continue
		}
		v := types.TryCast(ValueOf(arg), wide, narrow)
		if v == nil || types.Compare(types.TryCast(v, narrow, wide), ValueOf(arg)) != 0 {
			return c
		}
		before[i] = constant(v, narrow)
	}
	c.Args = before
	return c
}

func in(a Values) any {
	switch {
	case a[0] != nil && slices.ContainsFunc(a[1:], func(v any) bool { return types.Compare(a[0], v) == 0 }):
		return true
	case slices.ContainsFunc(a, isNil):
		return nil
	}
	return false
}

func isNil(v any) bool { return v == nil }

// connective builds AND or OR. decisive is the operand value that settles the result: false for AND, and true
// for OR.
func connective(decisive bool) func(*plan.Call) plan.Expr {
	return func(c *plan.Call) plan.Expr {
		c.Args = slices.DeleteFunc(c.Args, func(arg plan.Expr) bool { return ValueOf(arg) == !decisive })
		switch {
		case len(c.Args) == 0:
			return constant(!decisive, types.Boolean)
		case slices.ContainsFunc(c.Args, func(arg plan.Expr) bool { return ValueOf(arg) == decisive }):
			return constant(decisive, types.Boolean)
		case len(c.Args) == 1:
			return c.Args[0]
		}
		return inDuckDB(c, types.Boolean, joined(len(c.Args), " "+strings.ToUpper(c.Name)+" "))
	}
}

// joined is a template of n arguments with an operator between them.
func joined(n int, operator string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = fmt.Sprintf("$%d", i+1)
	}
	return strings.Join(parts, operator)
}

// unifyBranches is unify, except that a text such as 'REDACTED' beside a date or
// a number makes every branch a string, where Spark would fail to cast it.
func unifyBranches(name string, branches []plan.Expr) types.Type {
	var t types.Type
	for _, b := range branches {
		t = wider(name, t, b.Type())
	}
	if slices.ContainsFunc(branches, func(b plan.Expr) bool {
		return b.Type().Kind == types.KindString && ValueOf(b) != nil && types.TryCast(ValueOf(b), types.String, t) == nil
	}) {
		t = types.String
	}
	for i := range branches {
		branches[i] = cast(branches[i], t)
	}
	return t
}

// caseWhen builds CASE from alternating conditions and results, followed by the ELSE result.
func caseWhen(c *plan.Call) plan.Expr {
	if len(c.Args)%2 == 0 {
		mismatch(c.Name, c.Args)
	}
	var conds, results []plan.Expr
	for i, arg := range c.Args {
		if i%2 == 1 || i == len(c.Args)-1 {
			results = append(results, arg)
		} else if conds = append(conds, arg); arg.Type().Kind != types.KindBoolean && arg.Type().Kind != types.KindNull {
			invalid("[DATATYPE_MISMATCH] a condition must be a boolean, not %s", arg.Type().Kind)
		}
	}
	t := unifyBranches(c.Name, results)
	otherwise := results[len(conds)]
	var template strings.Builder
	c.Name, c.Args = "case", nil
	for i, cond := range conds {
		if ValueOf(cond) == true {
			otherwise = results[i]
			break
		}
		if varies(cond) {
			c.Args = append(c.Args, cond, results[i])
			fmt.Fprintf(&template, " WHEN $%d THEN $%d", len(c.Args)-1, len(c.Args))
		}
	}
	if c.Args == nil {
		return otherwise
	}
	c.Args = append(c.Args, otherwise)
	return inDuckDB(c, t, fmt.Sprintf("CASE%s ELSE $%d END", &template, len(c.Args)))
}

func caseOf(equal string, args []plan.Expr) plan.Expr {
	return once(args, func(i int) bool { return i == 0 }, func(args []plan.Expr) plan.Expr {
		branches := slices.Clone(args[1:])
		for i := 0; i < len(branches)-1; i += 2 {
			branches[i] = call(equal, args[0], branches[i])
		}
		return call("case", branches...)
	})
}

func coalesce(c *plan.Call) plan.Expr {
	c.Of = unifyBranches(c.Name, c.Args)
	c.Args = slices.DeleteFunc(c.Args, func(arg plan.Expr) bool { return !varies(arg) && ValueOf(arg) == nil })
	switch {
	case len(c.Args) == 0:
		return constant(nil, c.Of)
	case len(c.Args) == 1 || !varies(c.Args[0]):
		return c.Args[0]
	}
	return c
}
