package tables

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/lakehouse"
)

// CheckPrefix starts the table property that holds a CHECK constraint.
const CheckPrefix = "delta.constraints."

// expression checks that SQL text from the table's definition is exactly one expression, and puts it in
// parentheses, so that it is safe to embed in a query.
func expression(text string) (string, error) {
	if _, err := syntax.ParseExpr(text); err != nil {
		return "", fault.New(fault.Unsupported, "govd cannot honour an expression in the table's definition: %w", fault.From(err).At(0, 0))
	}
	return "(" + text + "\n)", nil
}

// constraint is something that must be true of every row.
type constraint struct{ name, holds string }

func (w *Writer) constraints() (all []constraint, err error) {
	add := func(name, format, text string) {
		holds, parseErr := expression(text)
		if all = append(all, constraint{name, strings.Replace(format, "\x00", holds, 1)}); parseErr != nil {
			err = parseErr
		}
	}
	properties := w.table.Metadata().Configuration
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		if name, ok := strings.CutPrefix(key, CheckPrefix); ok {
			add("the CHECK constraint "+name, "\x00", properties[key])
		}
	}
	for _, f := range w.Schema() {
		if holds := notNull(quote(f.Name), f.Type, f.Nullable, 0); holds != "" {
			all = append(all, constraint{"NOT NULL on " + f.Name, holds})
		}
		if formula := f.Text(GeneratedKey); formula != "" {
			stored := "CAST(\x00 AS " + SQLType(f.Type).String() + ")"
			if f.Type.Name == "string" && w.table.Partitioned(f.Physical) {
				stored = "nullif(" + stored + ", '')"
			}
			add("the formula of the generated column "+f.Name, stored+" <=> "+quote(f.Name), formula)
		}
		var length int
		if _, err := fmt.Sscanf(strings.TrimPrefix(f.Text(DeclaredTypeKey), "var"), "char(%d)", &length); err == nil {
			all = append(all, constraint{"the length limit of " + f.Name,
				fmt.Sprintf("%s IS NULL OR length(rtrim(%[1]s)) <= %d", quote(f.Name), length)})
		}
	}
	lakehouse.Type{Fields: w.Schema()}.Walk(func(t lakehouse.Type) {
		for _, f := range t.Fields {
			if f.Text(invariantKey) != "" {
				add("the invariant of "+f.Name, "\x00", Invariant(f)) // an empty expression is refused
			}
		}
	})
	return all, err
}

const invariantKey = "delta.invariants"

// Invariant is the SQL of a field's invariant, or "" if it has none that can be read.
func Invariant(f lakehouse.Field) string {
	var invariant struct{ Expression struct{ Expression string } }
	_ = json.Unmarshal([]byte(f.Text(invariantKey)), &invariant)
	return invariant.Expression.Expression
}

// notNull returns a SQL condition that a value and its nested fields are NULL only where the schema allows.
// It returns "" if they are all nullable.
func notNull(value string, t lakehouse.Type, nullable bool, depth int) string {
	var parts []string
	for _, f := range t.Fields {
		parts = append(parts, notNull(value+"."+quote(f.Name), f.Type, f.Nullable, depth))
	}
	item := quote(fmt.Sprint("govd$item", depth))
	each := func(array string, t lakehouse.Type, nullable bool) {
		if holds := notNull(item, t, nullable, depth+1); holds != "" {
			parts = append(parts, fmt.Sprintf("forall(%s, %s -> %s)", array, item, holds))
		}
	}
	switch t.Name {
	case "array":
		each(value, *t.Element, t.ContainsNull)
	case "map":
		each("map_keys("+value+")", *t.Key, true)
		each("map_values("+value+")", *t.Element, t.ContainsNull)
	}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	switch {
	case !nullable:
		return "(" + strings.Join(append(parts, value+" IS NOT NULL"), " AND ") + ")"
	case len(parts) > 0:
		return "(" + value + " IS NULL OR " + strings.Join(parts, " AND ") + ")"
	}
	return ""
}

// check fails if a row breaks a constraint. It shows no value, since the caller
// may see that row only through a mask, or not at all.
func (w *Writer) check(ctx context.Context, rows *bind.Relation) error {
	all, err := w.constraints()
	if err != nil || len(all) == 0 {
		return err
	}
	var cases strings.Builder
	for i, c := range all {
		fmt.Fprintf(&cases, " WHEN (%s) IS NOT TRUE THEN %d", c.holds, i)
	}
	broken, err := w.collect(ctx, inputs{"t": rows}, "SELECT min(CASE%s END) FROM t", cases.String())
	if err != nil {
		return withoutValues(err)
	}
	if i, ok := broken[0][0].(int64); ok {
		return fault.New(fault.Data, "a row violates %s; nothing was changed", personal.Of(all[i].name))
	}
	return nil
}

// withoutValues replaces a data error from one of the table's own expressions with an error that quotes no value
// from the row.
func withoutValues(err error) error {
	if fault.Is(err, fault.Data) {
		return fault.New(fault.Data, "a constraint or a generated column of the table could not be computed for a row; nothing was changed")
	}
	return err
}

// Verify checks the rows that the table already has against its new definition.
func (w *Writer) Verify(ctx context.Context) error {
	w.base.noteScan(everyFile)
	under := &Snapshot{Snapshot: w.table, Table: w.base.Table, tables: w.base.tables}
	return w.check(ctx, under.FilesRelation(w.base.Files()))
}

// checkExpressions refuses a definition with an invalid CHECK constraint, generated column or default.
// Expressions that the table already had are checked again only if its schema changed.
func (w *Writer) checkExpressions(ctx context.Context) error {
	empty := Values(SQLFields(w.Schema()), nil)
	fits := func(what, text string, as types.Type, from string, banned ...string) error {
		value, err := expression(text)
		var q *plan.Query
		if err == nil {
			q, err = w.query(ctx, inputs{"t": empty}, "SELECT %s%s", value, from)
		}
		if err == nil && as.Kind == types.KindBoolean && q.Columns[0].Type.Kind != types.KindBoolean {
			err = fault.New(fault.Invalid, "it is not a condition")
		}
		if err == nil && banned != nil && (!isProjection(q) || syntax.HasWord(text, banned...)) {
			err = fault.New(fault.Invalid, "it must depend on its own row alone")
		}
		if err == nil {
			_, err = bind.Assign(q, []types.Field{{Name: what, Type: as}})
		}
		if err != nil {
			return fault.New(fault.From(err).Code, "%s would not be valid: %w", personal.Of(what), err)
		}
		return nil
	}
	var before lakehouse.Metadata
	if w.base.Snapshot != nil {
		before = *w.base.Metadata()
	}
	sameColumns := before.SchemaString == w.table.Metadata().SchemaString
	for key, text := range w.table.Metadata().Configuration {
		if name, ok := strings.CutPrefix(key, CheckPrefix); ok && (!sameColumns || text != before.Configuration[key]) {
			if err := fits("the CHECK constraint "+name, text, types.Boolean, " FROM t", volatileWords...); err != nil {
				return err
			}
		}
	}
	for _, f := range w.Schema() {
		var err error
		if text := f.Text(GeneratedKey); text != "" && !sameColumns {
			err = fits("the generated column "+f.Name, text, SQLType(f.Type), " FROM t", slices.Concat(volatileWords, clockWords)...)
		} else if text := f.Text(DefaultKey); text != "" && !sameColumns {
			err = fits("the default of "+f.Name, text, SQLType(f.Type), "")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isProjection reports whether a query neither aggregates nor has a window.
func isProjection(q *plan.Query) bool {
	node := q.Root
	for project, ok := node.(*plan.Project); ok; project, ok = node.(*plan.Project) {
		node = project.Input
	}
	_, plain := node.(*plan.Rows)
	return plain
}

// An expression that uses one of these words can give different results for the same row.
var (
	volatileWords = []string{"SELECT", "RAND", "RANDN", "RANDOM", "UUID", "SHUFFLE", "CURRENT_USER", "SESSION_USER",
		"IS_MEMBER", "IS_ACCOUNT_GROUP_MEMBER", "USER_ATTRIBUTE"}
	clockWords = []string{"NOW", "CURRENT_TIMESTAMP", "CURRENT_DATE", "CURDATE", "LOCALTIMESTAMP"}
)
