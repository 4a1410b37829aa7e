package duckdb

import (
	"strconv"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
)

// expr renders e so that it can stand as an operand, with the DuckDB type that
// typeSQL gives for e's type.
func (r *renderer) expr(e plan.Expr) string {
	if r.err != nil {
		return ""
	}
	switch e := e.(type) {
	case *plan.Literal:
		r.count(&r.size.constantBytes, types.Size(e.Value, maxConstantBytes), maxConstantBytes, "bytes of constants")
		return literal(e.Value, e.Of)
	case *plan.Ref:
		return r.Name(e.Column)
	case *plan.Call:
		if r.count(&r.size.calls, 1, maxCalls, "operators and function calls"); isLongList(e) {
			return r.lookUp(e)
		}
		if isConnective(e) {
			return "(" + r.connective(e) + ")"
		}
		return "(" + r.call(e) + ")"
	case *plan.Keyed:
		return r.callback(&callback{keyed: e, params: []types.Type{types.String}, result: types.String},
			[]string{r.expr(e.Arg)}, true)
	case *plan.GoCall:
		return r.callback(&callback{goFunc: e.Func, params: typesOf(e.Args), result: e.Type()}, r.Exprs(e.Args), true)
	case *plan.Lambda:
		return "lambda " + strings.Join(r.List(e.Params), ", ") + ": " + r.expr(e.Body)
	case *plan.Subquery:
		r.countJoin()
		switch sql := "(" + r.apart(func() string { return r.query(e.Query) }) + ")"; {
		case e.Exists:
			return "(EXISTS " + sql + ")"
		case e.In != nil:
			return "((" + strings.Join(r.Exprs(e.In), ", ") + ") IN " + sql + ")"
		default:
			return sql
		}
	case *plan.AggregateCall:
		sql := r.call(e.Call)
		if e.Distinct {
			r.count(&r.size.distinct, 1, maxDistinct, "aggregates with DISTINCT")
			sql = strings.Replace(sql, "(", "(DISTINCT ", 1)
		}
		sql = strings.TrimSuffix(sql, ")") + r.OrderBy(e.Order) + ")"
		if e.Filter != nil {
			sql += " FILTER (WHERE " + r.expr(e.Filter) + ")"
		}
		return cast(sql, e.Type())
	case *plan.WindowCall:
		r.count(&r.size.windows, 1, maxWindows, "window functions")
		return cast(r.window(e), e.Type())
	}
	r.fail(fault.New(fault.Internal, "the engine cannot compute a %T", e))
	return ""
}

func typesOf(exprs []plan.Expr) (all []types.Type) {
	for _, e := range exprs {
		all = append(all, e.Type())
	}
	return all
}

// call fills in the template of c. Arguments are not searched for markers.
func (r *renderer) call(c *plan.Call) string {
	args, template := r.Exprs(c.Args), c.DuckDB
	if template == "" {
		template = "$G"
	}
	var sql strings.Builder
	for r.err == nil {
		before, after, found := strings.Cut(template, "$")
		if sql.WriteString(before); !found {
			break
		}
		digits := len(after) - len(strings.TrimLeft(after, "0123456789"))
		n, _ := strconv.Atoi(after[:digits])
		switch template = after[digits:]; {
		case strings.HasPrefix(template, "*"):
			sql.WriteString(strings.Join(args[max(n-1, 0):], ", "))
		case digits > 0:
			sql.WriteString(args[n-1])
			continue
		case template[0] == 'T':
			sql.WriteString(typeSQL(c.Of))
		default:
			call := &callback{row: c.Go, seesNulls: c.SeesNulls, params: typesOf(c.Args), result: c.Of}
			sql.WriteString(r.callback(call, args, c.Volatile))
		}
		template = template[1:]
	}
	if sql.Len() > maxRendered {
		r.fail(fault.New(fault.LimitExceeded, "an expression is too large once its functions are expanded"))
		return ""
	}
	return sql.String()
}

func (r *renderer) window(w *plan.WindowCall) string {
	sql := r.call(w.Call)
	if w.IgnoreNulls {
		sql = strings.TrimSuffix(sql, ")") + " IGNORE NULLS)"
	}
	return sql + r.Over(w, func(l *plan.Literal) string { return literal(l.Value, l.Of) })
}
