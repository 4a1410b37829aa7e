package infer

import (
	"context"
	"fmt"
	"strings"

	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

// Unchanged returns a query for the same rows that fails on any value that a cast to its column's type in to
// would change, such as 2.7 to BIGINT. Columns whose type in to is types.Null are not checked. With byName,
// structs are also rearranged by Conform.
func Unchanged(ctx context.Context, rows *plan.Query, to []types.Type, byName bool) (*plan.Query, error) {
	input := &bind.Relation{Plan: rows}
	var items, checks []string
	reordered := false
	for i, c := range rows.Columns {
		name := fmt.Sprint("c", i)
		value := "t." + name
		if byName {
			value = Conform(value, c.Type, to[i])
		}
		reordered = reordered || value != "t."+name
		input.Columns, items = append(input.Columns, bind.Column{Name: name}), append(items, value+" AS "+syntax.Name{c.Name}.String())
		checks = append(checks, check("t."+name, c.Name, c.Type, to[i])...)
	}
	if checks == nil && !reordered {
		return rows, nil
	}
	return query(ctx, input, items, where(checks))
}

// check is a WHEN clause that fails if a value would change, or nothing if none can.
func check(value, column string, from, to types.Type) []string {
	changes := changes(value, from, to, 0)
	if changes == "" {
		return nil
	}
	message := fmt.Sprintf("the values of %s do not all fit %s without change; change the column's type, or CAST it in a query", column, to)
	return []string{"WHEN " + changes + " THEN raise_error(" + syntax.QuoteString(message) + ")"}
}

func where(checks []string) string {
	if checks == nil {
		return ""
	}
	return " WHERE CASE " + strings.Join(checks, " ") + " ELSE true END"
}

// changes returns a SQL condition that is true if a value would not survive a round trip through the type to.
// It returns "" if there is nothing to check.
func changes(value string, from, to types.Type, depth int) string {
	var conditions []string
	inEach := func(list string, from, to types.Type) {
		item := fmt.Sprint("item", depth)
		if inner := changes(item, from, to, depth+1); inner != "" {
			conditions = append(conditions, fmt.Sprintf("exists(%s, %s -> %s)", list, item, inner))
		}
	}
	switch {
	case from.Equal(to):
	case from.IsNumeric() && to.IsNumeric(), from.IsDatetime() && to.Kind == types.KindDate:
		if from.IsIntegral() && to.IsIntegral() || from.Kind == types.KindFloat && to.Kind == types.KindDouble {
			return "" // what does not fit is an error already
		}
		there := fmt.Sprintf("try_cast(%s AS %s)", value, to)
		differs := func(converted string) string {
			return fmt.Sprintf("NOT (try_cast(%s AS %s) <=> %s)", converted, from, value)
		}
		if conditions = []string{differs(there)}; from.IsFloating() || to.IsFloating() {
			// 0.1 prints the same as a FLOAT and as a DOUBLE, although their bits differ.
			conditions[0] += " AND " + differs("CAST("+there+" AS STRING)")
		}
	case from.Kind != to.Kind:
	case from.Kind == types.KindArray:
		inEach(value, *from.Elem, *to.Elem)
	case from.Kind == types.KindMap:
		inEach("map_keys("+value+")", *from.Key, *to.Key)
		inEach("map_values("+value+")", *from.Elem, *to.Elem)
	case from.Kind == types.KindStruct && !sharesName(from, to):
		// The fields would be matched by position, which gives their values other names.
		conditions = []string{value + " IS NOT NULL"}
	case from.Kind == types.KindStruct:
		for _, f := range from.Fields {
			at := to.FieldIndex(f.Name)
			if at < 0 {
				continue
			}
			if inner := changes(value+"."+syntax.Name{f.Name}.String(), f.Type, to.Fields[at].Type, depth); inner != "" {
				conditions = append(conditions, inner)
			}
		}
	}
	if conditions == nil {
		return ""
	}
	return "(" + strings.Join(conditions, " OR ") + ")"
}

// columnOfT is SQL for a column of the relation that query reads.
func columnOfT(name string) string { return "t." + syntax.Name{name}.String() }

// query binds a SELECT from one relation, which is named t.
func query(ctx context.Context, t *bind.Relation, items []string, rest string) (*plan.Query, error) {
	return bind.OwnSQL(ctx, bind.Session{}, bind.Inputs{"t": t}, "SELECT "+strings.Join(items, ", ")+" FROM t"+rest)
}
