package tablewrite

import (
	"context"
	"slices"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/syntax"
)

// Restricted returns the stored rows that restrictions of processing hide from the caller, or nil. It is only for
// govd's own SQL: the caller's expressions must not run on these rows, and none of their values may reach the caller.
func (t *Table) Restricted(ctx context.Context) (*bind.Relation, error) {
	stored := t.Relation()
	rule, err := t.request.Restricted(ctx, t.Object, Keyed(t.Snapshot, stored))
	if rule == nil || err != nil {
		return nil, err
	}
	rule.Expr = &syntax.Operator{Op: "not", Args: []syntax.Expr{rule.Expr}}
	stored.Filters = append(slices.Clip(stored.Filters), *rule)
	return stored, nil
}

// RequireNoneRestricted refuses to test a constraint on a table while a restriction of processing hides some rows.
// Testing those rows would reveal something about them, and skipping them could leave the constraint broken.
func (t *Table) RequireNoneRestricted(ctx context.Context, p *gate.Permit) error {
	hidden, err := t.Restricted(ctx)
	if hidden == nil {
		return err
	}
	q, err := t.request.PlanSQL(ctx, bind.Inputs{"t": hidden}, "SELECT 1 FROM t LIMIT 1")
	if err != nil {
		return err
	}
	return p.EachRow(ctx, q, func([]any) error {
		return fault.New(fault.Conflict,
			"this would test rows of %v that a restriction of processing hides; ask a privacy officer", t.Object)
	})
}
