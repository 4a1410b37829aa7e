package spark

import (
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
)

// maxRendered bounds the SQL of one expression.
const maxRendered = 1 << 20

// alike lists the functions that take the same arguments in Spark as in a bound plan. A plan with a function
// that cannot be rendered for Spark runs on the embedded engine.
var alike = strings.Fields(`coalesce greatest least isnull isnotnull isnan abs negative equal_null mod pmod round sqrt pow power
	upper ucase lower lcase length len char_length character_length octet_length concat substring substr left right
	contains startswith endswith instr lpad rpad md5 sha1 crc32 ascii
	year quarter month day dayofmonth dayofweek dayofyear weekday weekofyear hour minute second datediff date_diff add_months last_day
	count sum avg mean min max bool_and every bool_or any some bit_and bit_or bit_xor stddev stddev_samp std stddev_pop variance var_samp var_pop grouping
	row_number rank dense_rank percent_rank cume_dist ntile nth_value lag lead`)

var infix = strings.Fields("= != < <= > >= <=> and or + - * / % div")

func quote(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(text) + "'"
}

func identifier(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func (r *renderer) cast(sql string, t types.Type) string {
	switch {
	case t.Kind == types.KindNull:
		return sql
	case t.Kind > types.KindTimestamp:
		return r.refuse("values of the type " + t.Kind.String())
	}
	return "CAST(" + sql + " AS " + t.String() + ")"
}

// literal spells text in hex, which no setting of the parser can misread.
func (r *renderer) literal(v any, t types.Type) string {
	switch v := v.(type) {
	case nil:
		return r.cast("NULL", t)
	case string, []byte:
		return r.cast(fmt.Sprintf("X'%x'", v), t)
	}
	return r.cast(quote(types.Text(v, t)), t)
}

func (r *renderer) expr(e plan.Expr) string {
	if r.refusal != "" {
		return ""
	}
	switch e := e.(type) {
	case *plan.Literal:
		return r.literal(e.Value, e.Of)
	case *plan.Ref:
		return r.Name(e.Column)
	case *plan.Call:
		sql := r.call(e, "")
		if len(sql) > maxRendered {
			return r.refuse("a very large expression")
		} else if e.Of.Kind == types.KindBoolean {
			return "(" + sql + ")"
		}
		return r.cast(sql, e.Of)
	case *plan.Subquery:
		switch sql := "(" + r.query(e.Query) + ")"; {
		case e.Exists:
			return "(EXISTS " + sql + ")"
		case len(e.In) > 1:
			return r.refuse("IN on several columns")
		case e.In != nil:
			return "(" + r.expr(e.In[0]) + " IN " + sql + ")"
		default:
			return sql
		}
	case *plan.AggregateCall:
		sql := r.call(e.Call, map[bool]string{true: "DISTINCT "}[e.Distinct])
		if e.Order != nil {
			return r.refuse("an ordered aggregate")
		} else if e.Filter != nil {
			sql += " FILTER (WHERE " + r.expr(e.Filter) + ")"
		}
		return r.cast(sql, e.Type())
	case *plan.WindowCall:
		return r.cast(r.window(e), e.Type())
	case *plan.Keyed:
		return r.refuse("a secret or a vault")
	case *plan.GoCall:
		return r.refuse("a check that only govd can make, such as for erased people")
	}
	return r.refuse("a lambda")
}

func (r *renderer) call(c *plan.Call, modifier string) string {
	if c.Name == plan.Let {
		// No function that gets this far is random, so the value can be repeated.
		body := c.Args[1].(*plan.Lambda)
		r.Rename(body.Params[0], r.expr(c.Args[0]))
		return r.expr(body.Body)
	}
	switch args := r.Exprs(c.Args); {
	case slices.Contains(infix, c.Name) && len(args) > 1:
		return strings.Join(args, " "+c.Name+" ")
	case slices.Contains(alike, c.Name):
		return c.Name + "(" + modifier + strings.Join(args, ", ") + ")"
	case c.Name == "cast":
		return r.cast(args[0], c.Of)
	case c.Name == "try_cast":
		return "TRY_" + r.cast(args[0], c.Of)
	case c.Name == "not":
		return "NOT " + args[0]
	case c.Name == "in":
		return args[0] + " IN (" + strings.Join(args[1:], ", ") + ")"
	case c.Name == "like" && !strings.Contains(c.DuckDB, "ESCAPE"):
		return args[0] + " LIKE " + args[1] + " ESCAPE " + quote(c.Args[2].(*plan.Literal).Value.(string))
	case len(args) == 1 && (c.Name == "trim" || c.Name == "ltrim" || c.Name == "rtrim"):
		return c.Name + "(" + args[0] + ")"
	case c.Name == "decimal average" && c.Args[0].Type().Precision <= 28: // with more, the quotient has too few digits to round
		return args[0] + " / " + args[1]
	case c.Name == "case":
		sql := "CASE"
		for ; len(args) > 1; args = args[2:] {
			sql += " WHEN " + args[0] + " THEN " + args[1]
		}
		return sql + " ELSE " + args[0] + " END"
	}
	return r.refuse("the function " + c.Name)
}

func (r *renderer) window(w *plan.WindowCall) string {
	return r.call(w.Call, "") + map[bool]string{true: " IGNORE NULLS"}[w.IgnoreNulls] + r.Over(w, func(l *plan.Literal) string {
		if !l.Of.IsIntegral() {
			return r.refuse("a window frame that is not counted in whole numbers")
		}
		return fmt.Sprint(l.Value)
	})
}
