package duckdb

import (
	"slices"
	"strings"

	"github.com/govd/govd/internal/sql/plan"
)

func isConnective(c *plan.Call) bool { return c.Name == "and" || c.Name == "or" }

// condition renders an expression for a place where only TRUE matters, such as WHERE. There DuckDB
// short-circuits AND and OR by itself, and it needs their operands unwrapped to plan joins and scans.
func (r *renderer) condition(e plan.Expr) string {
	c, ok := e.(*plan.Call)
	if !ok || !isConnective(c) {
		return r.expr(e)
	}
	return r.chain(c, " "+strings.ToUpper(c.Name)+" ", r.condition)
}

// chain joins the operands of an AND or OR, rendered as conditions. In a long chain, the operands are wrapped
// in CASE groups that DuckDB's optimizer does not look into. The first equalities of an AND stay unwrapped,
// since they may be join keys.
func (r *renderer) chain(c *plan.Call, operator string, render func(plan.Expr) string) string {
	operands := shortened(c)
	var bare, rest []string
	for _, operand := range operands {
		call, _ := operand.(*plan.Call)
		isKey := c.Name == "and" && call != nil && (call.Name == "=" || call.Name == "<=>") && !canFail(call)
		if len(operands) <= longChain || isKey && len(bare) < longChain {
			bare = append(bare, render(operand))
		} else {
			rest = append(rest, render(operand))
		}
	}
	for len(rest) > 0 {
		var groups []string
		for group := range slices.Chunk(rest, groupedOperands) {
			groups = append(groups, "CASE WHEN "+strings.Join(group, operator)+" THEN true ELSE false END")
		}
		if rest = groups; len(groups) == 1 {
			bare, rest = append(bare, groups[0]), nil
		}
	}
	return "(" + strings.Join(bare, operator) + ")"
}

// connective renders AND or OR as a value. DuckDB evaluates every operand there, whereas Spark
// short-circuits, so `n = 0 OR 1 / n > 2` needs a CASE to avoid dividing by zero.
func (r *renderer) connective(c *plan.Call) string {
	// The CASE evaluates the guarding operands twice, so it is used only if they are safe to repeat.
	unrepeatable := func(e plan.Expr) bool {
		return plan.IsVolatile(e) || plan.Has[*plan.Subquery](e) || plan.Has[*plan.Keyed](e) || plan.Has[*plan.GoCall](e)
	}
	operands := shortened(c)
	guards := operands[:len(operands)-1]
	all := strings.Join(r.Exprs(operands), " "+strings.ToUpper(c.Name)+" ")
	if !slices.ContainsFunc(operands[1:], canFail) || slices.ContainsFunc(guards, unrepeatable) {
		return all
	}
	var sql strings.Builder
	for _, guard := range guards {
		if c.Name == "or" {
			sql.WriteString(" WHEN " + r.condition(guard) + " THEN true")
		} else {
			sql.WriteString(" WHEN " + r.falsehood(guard) + " THEN false")
		}
	}
	return "CASE" + sql.String() + " ELSE " + all + " END"
}

// falsehood is a condition that holds where e is FALSE.
func (r *renderer) falsehood(e plan.Expr) string {
	c, ok := e.(*plan.Call)
	if !ok || !isConnective(c) {
		return "(NOT " + r.expr(e) + ")"
	}
	return r.chain(c, map[string]string{"and": " OR ", "or": " AND "}[c.Name], r.falsehood)
}

var infallible = []string{"and", "or", "not", "isnull", "isnotnull", "in", "=", "!=", "<", "<=", ">", ">=", "<=>"}

func canFail(e plan.Expr) bool {
	return plan.Any(e, func(e plan.Expr) bool {
		c, ok := e.(*plan.Call)
		return ok && !slices.Contains(infallible, c.Name)
	})
}
