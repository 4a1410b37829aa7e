package plan

import (
	"slices"

	"github.com/govd/govd/internal/sql/types"
)

// test is a Condition that is being pushed down to a scan.
type test struct {
	column *Column
	op     Op
	values []any
	// crossed is set once it has passed a Fence, which the engine would not do itself.
	crossed bool
}

var mirrored = map[string]Op{"=": Equal, "!=": NotEqual, "<": Greater, "<=": GreaterOrEqual, ">": Less, ">=": LessOrEqual}

// tests extracts the comparisons of a bare column with constants that cond implies. Only these may be pushed
// past a Fence: they have no cast or function, so they cannot fail.
func tests(cond Expr) (found []test) {
	if ref, ok := cond.(*Ref); ok {
		return []test{{column: ref.Column, op: Equal, values: []any{true}}}
	}
	c, ok := cond.(*Call)
	if !ok || len(c.Args) == 0 {
		return nil
	}
	op, args := Op(c.Name), c.Args
	switch c.Name {
	case "and":
		for _, arg := range args {
			found = append(found, tests(arg)...)
		}
		return found
	case "or":
		return alternatives(args)
	case "isnull":
		op = IsNull
	case "isnotnull":
		op = IsNotNull
	case "in":
		op = In
	default:
		if mirrored[c.Name] == "" {
			return nil
		}
		if _, constantFirst := args[0].(*Literal); constantFirst {
			op, args = mirrored[c.Name], []Expr{args[1], args[0]}
		}
	}
	ref, ok := args[0].(*Ref)
	if !ok || ref.Type().IsNested() || ref.Type().Kind == types.KindVariant {
		return nil
	}
	t := test{column: ref.Column, op: op}
	for _, arg := range args[1:] {
		constant, ok := arg.(*Literal)
		if !ok || constant.Value == nil || !constant.Of.Equal(ref.Type()) {
			return nil
		}
		t.values = append(t.values, constant.Value)
	}
	return []test{t}
}

// alternatives reads "a = 1 OR a = 2" as "a IN (1, 2)".
func alternatives(conds []Expr) []test {
	in := test{op: In}
	for _, cond := range conds {
		t := tests(cond)
		if len(t) != 1 || t[0].op != Equal && t[0].op != In || in.column != nil && in.column != t[0].column {
			return nil
		}
		in.column, in.values = t[0].column, append(in.values, t[0].values...)
	}
	return []test{in}
}

// carry renames the tests' columns, dropping those for which rename gives nil.
func carry(all []test, rename func(*Column) *Column) (kept []test) {
	for _, t := range all {
		if t.column = rename(t.column); t.column != nil {
			kept = append(kept, t)
		}
	}
	return kept
}

// only keeps the tests on the given columns.
func only(all []test, columns []*Column) []test {
	return slices.DeleteFunc(slices.Clone(all), func(t test) bool { return !slices.Contains(columns, t.column) })
}

func (t test) expr() Expr {
	c := &Call{Name: string(t.op), Args: []Expr{&Ref{t.column}}, Of: types.Boolean}
	for _, v := range t.values {
		c.Args = append(c.Args, &Literal{Value: v, Of: t.column.Type})
	}
	switch t.op {
	case In:
		c.Name, c.DuckDB = "in", "$1 IN ($2*)"
	case IsNull:
		c.Name, c.DuckDB = "isnull", "$1 IS NULL"
	case IsNotNull:
		c.Name, c.DuckDB = "isnotnull", "$1 IS NOT NULL"
	default:
		c.DuckDB = "$1 " + string(t.op) + " $2"
	}
	return c
}
