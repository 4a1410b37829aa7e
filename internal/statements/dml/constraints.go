package dml

import (
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// refuseGuesses refuses an update whose outcome would reveal a masked value through a constraint, a generated column
// or an inherited mask. For example, with CHECK (bonus < pay), whether SET bonus = 5000 fails tells something about
// pay.
func (l *lowering) refuseGuesses(ctx context.Context, clauses []tables.Clause) error {
	if len(l.protection.Masks) == 0 {
		return nil
	}
	t := l.shape.table
	for _, c := range clauses {
		if c.Verb != tables.Update {
			continue
		}
		var changed []string
		for _, place := range c.Columns {
			changed = append(changed, l.shape.fields[place].Name)
		}
		for _, f := range t.Schema() {
			if tables.GeneratedFrom(f, changed...) {
				changed = append(changed, f.Name)
			}
		}
		for _, text := range rowExpressions(t.Snapshot) {
			for _, f := range t.Schema() {
				if l.protection.Masks[f.Name] == "" || slices.Contains(changed, f.Name) ||
					!syntax.HasName(text, f.Name) || !syntax.HasName(text, changed...) {
					continue
				}
				if err := l.requireKnown(ctx, f.Name, "a constraint or a generated column"); err != nil {
					return err
				}
			}
		}
		if err := l.refuseUnmasking(ctx, changed); err != nil {
			return err
		}
	}
	return nil
}

// refuseUnmasking refuses an update of a column that an inherited mask takes as an argument. For example, if each rep
// sees only their own customers' phones, SET rep = current_user() on a copy would unmask them all, without any
// privilege to change the source.
func (l *lowering) refuseUnmasking(ctx context.Context, changed []string) error {
	t := l.shape.table
	rules, err := l.request.InheritedRules(ctx, nil, t.Object)
	if err != nil {
		return err
	}
	names := map[string]string{}
	for _, f := range t.Schema() {
		names[tables.Key(f)] = f.Name
	}
	isChanged := func(a catalog.Argument) bool { return slices.Contains(changed, names[a.Column]) }
	for _, rule := range rules {
		masked := names[rule.Column]
		if l.protection.Masks[masked] == "" || slices.Contains(changed, masked) || !slices.ContainsFunc(rule.UsingAlike, isChanged) {
			continue
		}
		if err := l.requireKnown(ctx, masked, "an inherited mask"); err != nil {
			return err
		}
	}
	return nil
}

// rowExpressions lists the SQL that a table runs on each row that is written.
func rowExpressions(s *tables.Snapshot) (texts []string) {
	for key, condition := range s.Metadata().Configuration {
		if strings.HasPrefix(key, tables.CheckPrefix) {
			texts = append(texts, condition)
		}
	}
	lakehouse.Type{Fields: s.Schema()}.Walk(func(t lakehouse.Type) {
		for _, f := range t.Fields {
			texts = append(texts, f.Text(tables.GeneratedKey), tables.Invariant(f))
		}
	})
	return texts
}

// requireKnown refuses unless the column's masks show the caller its values, or the caller could lift them.
// tiedBy says what ties the column to the update.
func (l *lowering) requireKnown(ctx context.Context, column, tiedBy string) error {
	probe := selectFrom(l.target, nil, &syntax.Ident{Name: syntax.Name{column}})
	q, err := l.request.BindUnread(ctx, l.given, probe)
	if err != nil || !slices.ContainsFunc(q.Columns[0].Lineage, func(o plan.Origin) bool { return o.Altered }) {
		return err
	}
	if may, err := l.shape.table.MayLift(ctx, l.protection, column); may || err != nil {
		return err
	}
	return fault.New(fault.PermissionDenied, "%s ties what this update sets to %s, which is masked for `%s`; "+
		"its outcome would tell of that value, so set %[2]s too, or leave the update to someone who may see it",
		tiedBy, column, l.request.Who().Name)
}
