package tablewrite

import (
	"context"
	"slices"

	"github.com/govd/govd/dynamicviews"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/privacy/rows"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/syntax"
)

// Unrestricted gives the condition that is false of the rows which restrictions of processing
// hide from the caller, for any rows that have some of the table's columns. It is nil if they hide none.
func (t *Table) Unrestricted(ctx context.Context, rows *dynamicviews.Table) (*bind.Rule, error) {
	return t.store.Restriction(ctx, t.request.Request, t.Object, rows)
}

// Restricted is the stored rows that restrictions hide from the caller, or nil. It is for
// govd's own SQL: no expression of the caller's may run on it, and no value of it may reach them.
func (t *Table) Restricted(ctx context.Context) (*bind.Relation, error) {
	stored := t.Relation()
	rule, err := t.Unrestricted(ctx, Keyed(t.Snapshot, stored))
	if rule == nil || err != nil {
		return nil, err
	}
	rule.Expr = &syntax.Operator{Op: "not", Args: []syntax.Expr{rule.Expr}}
	stored.Filters = append(slices.Clip(stored.Filters), *rule)
	return stored, nil
}

// RequireNoneRestricted refuses to test a table's rows while some are hidden. Whether they
// pass would tell of their values, and to leave them out would break the constraint.
func (t *Table) RequireNoneRestricted(ctx context.Context, p *gate.Permit) error {
	hidden, err := t.Restricted(ctx)
	if hidden == nil {
		return err
	}
	q, err := rows.Query(ctx, bind.Inputs{"t": hidden}, "SELECT 1 FROM t LIMIT 1")
	if err != nil {
		return err
	}
	result, err := p.Query(ctx, q)
	if err != nil {
		return err
	}
	defer result.Close()
	if result.Next() {
		return fault.New(fault.Conflict, "this would test rows of %v that a restriction of processing hides; ask a privacy officer", t.Object)
	}
	return result.Err()
}
