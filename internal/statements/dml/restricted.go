package dml

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/dynamicviews"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// skipRestricted keeps a MERGE from inserting a second row for a person whose processing is restricted. The MERGE
// cannot see their stored row, so it treats the source row as new. An insert is skipped if the row is a restricted
// person's, and a hidden row equals it in the columns that ON compares. The caller's ON condition itself never runs
// on a hidden row.
func (l *lowering) skipRestricted(ctx context.Context, set *tables.ChangeSet, changes *plan.Query) (*plan.Query, error) {
	keys := l.comparedColumns(l.On)
	if l.Source == nil || keys == nil || !slices.ContainsFunc(set.Clauses, func(c tables.Clause) bool { return c.Verb == tables.Insert }) {
		return changes, nil
	}
	hidden, err := l.shape.table.Restricted(ctx)
	if hidden == nil {
		return changes, err
	}
	skip, first := len(set.Clauses), leading
	for n, clause := range set.Clauses {
		if clause.Verb == tables.Insert {
			if changes, err = l.skipIn(ctx, changes, hidden, keys, insertClause{n, skip, first, clause.Columns}); err != nil {
				return nil, err
			}
		}
		first += len(clause.Columns)
	}
	set.Clauses = append(set.Clauses, tables.Clause{Verb: tables.Skip})
	return changes, nil
}

// insertClause describes one INSERT clause of a MERGE. clause is its number, skip the number of the clause that skips
// rows, first the index of its first value in the change set, and columns the table columns that it sets.
type insertClause struct {
	clause, skip, first int
	columns             []int
}

func (l *lowering) skipIn(ctx context.Context, changes *plan.Query,
	hidden *bind.Relation, keys map[int]bool, in insertClause) (*plan.Query, error) {
	table := l.shape.table
	flagged, err := bind.OwnSQL(ctx, bind.Session{}, bind.Inputs{"t": tables.Positional(changes)}, "SELECT *, true FROM t")
	if err != nil {
		return nil, err
	}
	offered := &dynamicviews.Table{Relation: tables.Positional(flagged), Keys: make([]string, len(flagged.Columns))}
	var stored, equal []string
	for i, place := range in.columns {
		if place >= len(table.Schema()) {
			continue // a column that this MERGE adds
		}
		at, field := in.first+i, table.Schema()[place]
		offered.Keys[at], offered.Relation.Columns[at].Type = tables.Key(field), flagged.Columns[at].Type
		if folded, compared := keys[place]; compared {
			form, t := "%s", tables.SQLType(field.Type)
			if folded && t.Kind == types.KindString {
				form = "lower(trim(%s))"
			}
			stored = append(stored, fmt.Sprintf(form+" AS k%d", syntax.Name{field.Name}, at))
			equal = append(equal, fmt.Sprintf(form+" <=> k%d", fmt.Sprintf("try_cast(c%d AS %s)", at, t), at))
		}
	}
	shown, err := l.request.Restricted(ctx, table.Object, offered)
	if shown == nil || len(equal) < len(keys) {
		return changes, err
	}
	last := len(changes.Columns)
	offered.Relation.Columns[last].Mask = shown
	items := make([]string, last)
	for i := range items {
		items[i] = fmt.Sprint("c", i)
	}
	items[leading-1] = fmt.Sprintf("if(c%d = %d AND NOT c%d AND stored IS NOT NULL, %d, c%[1]d)", leading-1, in.clause, last, in.skip)
	return bind.OwnSQL(ctx, bind.Session{}, bind.Inputs{"offered": offered.Relation, "hidden": hidden},
		fmt.Sprintf("SELECT %s FROM offered LEFT JOIN (SELECT DISTINCT %s, true AS stored FROM hidden) h ON %s",
			strings.Join(items, ", "), strings.Join(stored, ", "), strings.Join(equal, " AND ")))
}

// comparedColumns finds the target columns that a condition tests for equality. It maps each column's index to
// whether a function such as lower is applied to the column first.
func (l *lowering) comparedColumns(condition syntax.Expr) (places map[int]bool) {
	var operand func(e syntax.Expr, wrapped bool)
	operand = func(e syntax.Expr, wrapped bool) {
		switch e := e.(type) {
		case *syntax.Cast:
			operand(e.Value, wrapped)
		case *syntax.Call:
			for _, argument := range e.Args {
				operand(argument, true)
			}
		case *syntax.Ident:
			name := l.unqualified(e.Name)
			place := slices.IndexFunc(l.shape.table.Schema(),
				func(f lakehouse.Field) bool { return len(name) == 1 && strings.EqualFold(f.Name, name[0]) })
			if place >= 0 {
				if places == nil {
					places = map[int]bool{}
				}
				places[place] = wrapped
			}
		}
	}
	for queue := []syntax.Expr{condition}; len(queue) > 0; queue = queue[1:] {
		if op, ok := queue[0].(*syntax.Operator); ok && op.Op == "and" {
			queue = append(queue, op.Args...)
		} else if ok && (op.Op == "=" || op.Op == "<=>") {
			operand(op.Args[0], false)
			operand(op.Args[1], false)
		}
	}
	return places
}
