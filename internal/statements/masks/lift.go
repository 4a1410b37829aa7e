package masks

import (
	"context"
	"slices"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/policy"
)

// lift handles DROP MASK and DROP ROW FILTER on a table that has no such rule of its own but inherits some. It lifts
// each inherited rule whose original object the caller manages. handled is false if the statement is not such a case.
func lift(ctx context.Context, r *statements.Request, s *syntax.SetRule, what string) (step gate.Step, handled bool, err error) {
	shape, err := statements.FindShape(ctx, r, policy.Describe, s.Table)
	if err != nil {
		return step, true, err
	}
	table := shape.Object
	slot, err := Resolve(ctx, r, shape, s.Column, nil, s.Path...)
	if err != nil {
		return step, false, nil //nolint:nilerr // said once the caller is known to manage the table
	}
	own, err := catalog.Rules(ctx, r.DB(), table.ID)
	if err != nil || slices.ContainsFunc(own, func(rule catalog.Rule) bool { return rule.Slot() == slot.Slot() }) {
		return step, err != nil, err
	}
	inherited, err := catalog.InheritedRules(ctx, r.DB(), table, "")
	if err != nil {
		return step, true, err
	}
	inherited = slices.DeleteFunc(inherited, func(rule catalog.InheritedRule) bool { return rule.Column != slot.Column })
	// The operator's rules depend on the reader, so they are lifted whether or not they bind the caller.
	if possible, err := r.MayInheritFromOperator(ctx, table); err != nil {
		return step, true, err
	} else if possible {
		inherited = append(inherited, catalog.InheritedRule{RuleID: catalog.OperatorRuleID, Holder: catalog.Root()})
	}
	if len(inherited) == 0 {
		return step, false, nil
	}
	if len(s.Path) > 0 {
		return step, true, fault.New(fault.Invalid, "%v has no mask of its own on that field; "+
			"to lift the masks that a column inherits, drop them from the whole column", table)
	}
	r.SetAction("lift" + what)
	var lifted []catalog.Lifted
	for _, rule := range inherited {
		if may, err := r.May(ctx, acl.Manage, rule.Holder); err != nil {
			return step, true, err
		} else if may {
			r.NoteObject(rule.Holder)
			lifted = append(lifted, catalog.Lifted{Place: catalog.Place{Object: table.ID, Column: slot.Column}, Rule: rule.RuleID})
		}
	}
	if lifted == nil {
		return step, true, fault.New(fault.PermissionDenied,
			"%v has no such rule of its own, and may inherit one from a table that it was copied from; "+
				"only someone who manages the rule there can lift it", table)
	}
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) error {
		for _, l := range lifted {
			r.Note("lifted_rules", l.Rule)
			if err := catalog.Lift(ctx, tx, l); err != nil {
				return err
			}
		}
		return nil
	}), true, nil
}

// inheritRule undoes lift. It only hides more, so managing the copy is enough.
func inheritRule(ctx context.Context, r *statements.Request, s *syntax.InheritRule) (gate.Step, error) {
	shape, err := statements.FindShape(ctx, r, acl.Manage, s.Table)
	if err != nil {
		return gate.Step{}, err
	}
	slot, err := Resolve(ctx, r, shape, s.Column, nil)
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) error {
		return catalog.Unlift(ctx, tx, catalog.Place{Object: shape.ID, Column: slot.Column})
	}), err
}
