package datasets

import (
	"context"
	"fmt"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements/tablewrite"
	"github.com/govd/govd/internal/tables"
)

// deletedColumn is the last column of an APPLY CHANGES flow's rows. It says whether the row is a delete.
const deletedColumn = "govd$deleted"

// withExpectationFlags returns a flow's rows with these columns: the given fields; with APPLY CHANGES, whether the row
// is a delete; and for each expectation, whether the row fails it.
func (r *refresh) withExpectationFlags(ctx context.Context, f *flow, fields []types.Field) (*plan.Query, error) {
	c, own := compose(ctx), types.StructOf(f.fields...)
	c.inputs["t"] = tables.Positional(f.rows)
	aligned, items := &bind.Relation{}, make([]string, len(fields))
	for i, field := range fields {
		if items[i] = fmt.Sprint("c", own.FieldIndex(field.Name)); own.FieldIndex(field.Name) < 0 {
			items[i] = fmt.Sprintf("CAST(NULL AS %s)", field.Type)
		}
		aligned.Columns = append(aligned.Columns, bind.Column{Name: field.Name})
	}
	if r.changes != nil {
		items, aligned.Columns = append(items, fmt.Sprint("c", len(f.fields))), append(aligned.Columns, bind.Column{Name: deletedColumn})
	}
	if aligned.Plan = c.define("t", "SELECT %s FROM t", strings.Join(items, ", ")); c.err != nil || len(r.Expectations) == 0 {
		return aligned.Plan, c.err
	}
	given := &tablewrite.ExtraRelations{Resolver: r.request.Resolver()}
	body := &syntax.Select{From: given.Add(r.Pos, aligned), Items: []syntax.Item{{Expr: &syntax.Star{}}}}
	passes, fails := &syntax.Literal{Value: false, Type: types.Boolean}, &syntax.Literal{Value: true, Type: types.Boolean}
	for _, e := range r.Expectations {
		verdict := &syntax.Case{Pos: e.Condition.Position(), Else: fails}
		if r.changes != nil { // a delete brings no values to judge
			verdict.Whens = []syntax.When{{Cond: &syntax.Ident{Name: syntax.Name{deletedColumn}}, Then: passes}}
		}
		verdict.Whens = append(verdict.Whens, syntax.When{Cond: e.Condition, Then: passes})
		body.Items = append(body.Items, syntax.Item{Expr: verdict, Text: "fails"})
	}
	return r.request.BindWith(ctx, given, &syntax.Query{Body: body})
}

// enforce applies the expectations to the relation "offered", whose columns from index first on say which ones a row
// fails. It counts the failures, quarantines rows, and defines "kept" as the rows that remain.
func (b *batch) enforce(ctx context.Context, first int) error {
	counts, keeps, broken := []string{"count(*)"}, "true", []string{}
	for i, e := range b.Expectations {
		counts = append(counts, fmt.Sprintf("count_if(c%d)", first+i))
		if e.Action == "DROP" || e.Action == "QUARANTINE" {
			keeps += fmt.Sprintf(" AND NOT c%d", first+i)
		}
		if e.Action == "QUARANTINE" {
			broken = append(broken, fmt.Sprintf("if(c%d, %s, NULL)", first+i, syntax.QuoteString(e.Name)))
		}
	}
	if b.define("kept", "SELECT %s FROM offered WHERE %s", columnList(first), keeps); b.err != nil || len(b.Expectations) == 0 {
		return b.err
	}
	totals, err := b.queryRow("SELECT %s FROM offered", strings.Join(counts, ", "))
	if err != nil {
		return err
	}
	var quarantined int64
	for i, e := range b.Expectations {
		failed, _ := totals[i+1].(int64)
		b.outcome.Expectations = append(b.outcome.Expectations,
			Tally{e.Name, strings.ToLower(e.Action), totals[0].(int64) - failed, failed})
		if e.Action == "FAIL" && failed > 0 {
			err = fault.New(fault.Data, "%d rows fail the expectation %s; nothing was changed", failed, personal.Of(e.Name))
		} else if e.Action == "QUARANTINE" {
			quarantined += failed
		}
	}
	if err != nil || len(broken) == 0 {
		return err
	}
	return b.quarantine(ctx, "array_compact(array("+strings.Join(broken, ", ")+"))", quarantined > 0)
}

// batchNumber names the mark that counts the commits of a table with a quarantine.
const batchNumber = "batch"

// quarantine commits the failing rows to the quarantine table, before the dataset commits. Each row carries its batch
// number, so a retry replaces the rows of an attempt that the dataset never committed.
func (b *batch) quarantine(ctx context.Context, violations string, hasRows bool) error {
	number := b.mark(batchNumber) + 1
	b.setMark(batchNumber, number)
	t, err := b.companion(ctx, quarantineRole)
	if err != nil {
		return err
	}
	last, _ := t.Txn(b.application(batchNumber))
	if !hasRows && last < number && (b.outcome.Mode != Full || len(t.Files()) == 0) {
		return nil
	}
	rows := b.define("quarantined", "SELECT * FROM (SELECT %s, %s AS violations, %dL FROM offered) q "+
		"WHERE size(violations) > 0", columnList(len(b.places)), violations, number)
	if b.err != nil {
		return b.err
	}
	more := []types.Field{{Name: "_violations", Type: types.ArrayOf(types.String)}, {Name: "_batch", Type: types.BigInt}}
	return b.commitCompanion(ctx, t, b.places, more, number, func(w *tables.Writer, places []int) error {
		if last >= number && b.outcome.Mode != Full {
			b.inputs["earlier"] = tables.Numbered(t.Relation())
			column, _ := tablewrite.Column(t.Schema(), "_batch")
			if stale := b.define("stale", "SELECT f, r, 0 FROM earlier WHERE c%d >= %d", column, number); b.err != nil {
				return b.err
			} else if err := w.Apply(ctx, tables.ChangeSet{Rows: stale, Clauses: []tables.Clause{{Verb: tables.Delete}}}); err != nil {
				return err
			}
		}
		return w.Insert(ctx, rows, places)
	})
}
