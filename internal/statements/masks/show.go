package masks

import (
	"context"
	"slices"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/policy"
)

const policyColumns = "policy_name STRING, policy_type STRING, on_securable STRING, function STRING, " +
	"to_principals ARRAY<STRING>, except_principals ARRAY<STRING>, comment STRING"

// listed is one row of SHOW POLICIES.
type listed struct {
	rule   catalog.Rule
	holder *catalog.Object
	// column is the column that the policy masks, in a listing for a table or view.
	column string
}

func showPolicies(ctx context.Context, r *statements.Request, s *syntax.ShowPolicies) (gate.Step, error) {
	o, err := r.Use(ctx, policy.Share, acl.Kind(s.Kind), s.Name)
	if err != nil {
		return gate.Step{}, err
	}
	columns := policyColumns
	if s.Effective {
		columns += ", column_name STRING"
	}
	var policies []listed
	switch {
	case !s.Effective:
		policies, err = policiesOn(ctx, r, []*catalog.Object{o})
	case o.Kind == acl.Table:
		policies, err = effectiveOnTable(ctx, r, o)
	case o.Kind == acl.View:
		policies, err = effectiveOnView(ctx, r, o)
	default:
		policies, err = policiesOn(ctx, r, o.Chain())
	}
	if err != nil {
		return gate.Step{}, err
	}
	rows := make([][]any, len(policies))
	for i, p := range policies {
		if rows[i], err = policyRow(ctx, r, p); err != nil {
			return gate.Step{}, err
		}
		if s.Effective {
			rows[i] = append(rows[i], statements.OrNull(p.column))
		}
	}
	return r.Reply(statements.Columns(columns), rows), nil
}

func policiesOn(ctx context.Context, r *statements.Request, holders []*catalog.Object) (policies []listed, err error) {
	for _, holder := range holders {
		rules, err := catalog.Rules(ctx, r.DB(), holder.ID)
		if err != nil {
			return nil, err
		}
		for _, rule := range rules {
			if rule.Name != "" {
				policies = append(policies, listed{rule: rule, holder: holder})
			}
		}
	}
	return policies, nil
}

// addOnce adds a row unless the list has one for that policy and column.
func addOnce(policies []listed, next listed) []listed {
	if slices.ContainsFunc(policies, func(p listed) bool { return p.rule.ID() == next.rule.ID() && p.column == next.column }) {
		return policies
	}
	return append(policies, next)
}

// effectiveOnView lists the policies of the tables beneath a view, wherever those lie. A mask is listed once
// for each of the view's columns that is made from the masked one.
func effectiveOnView(ctx context.Context, r *statements.Request, view *catalog.Object) (policies []listed, err error) {
	read, err := r.PreviewAsOwner(ctx, view)
	if err != nil {
		return nil, err
	}
	for _, source := range read.Tables {
		beneath, err := effectiveOnTable(ctx, r, source.Table)
		if err != nil {
			return nil, err
		}
		for _, p := range beneath {
			outputs := []string{""}
			if p.rule.Mask {
				outputs = read.Outputs[catalog.Place{Object: source.Table.ID, Column: p.rule.Column}]
			}
			for _, output := range outputs {
				policies = addOnce(policies, listed{p.rule, p.holder, output})
			}
		}
	}
	return policies, nil
}

// effectiveOnTable lists the policies that match a table's tags, once for each column that they mask, and
// those that it inherits as a copy.
func effectiveOnTable(ctx context.Context, r *statements.Request, o *catalog.Object) (policies []listed, err error) {
	candidates, err := policiesOn(ctx, r, o.Chain())
	if err != nil {
		return nil, err
	}
	shape, err := statements.ShapeOf(ctx, r.Request, o)
	if err != nil {
		return nil, err
	}
	tags, err := catalog.Tags(ctx, r.DB(), o.ChainIDs()...)
	if err != nil {
		return nil, err
	}
	lifted, err := catalog.LiftedOn(ctx, r.DB(), o.ID)
	if err != nil {
		return nil, err
	}
	add := func(rule catalog.Rule, holder *catalog.Object) {
		if rule.Name != "" && (!rule.Mask || slices.Contains(shape.Keys, rule.Column)) &&
			!lifted[catalog.Lifted{Place: catalog.Place{Object: o.ID, Column: rule.Column}, Rule: rule.ID()}] {
			policies = addOnce(policies, listed{rule, holder, shape.NameOfMasked(rule)})
		}
	}
	for _, candidate := range candidates {
		instances, _ := candidate.rule.Instances(shape.Keys, tags)
		for _, instance := range instances {
			add(instance, candidate.holder)
		}
	}
	inherited, err := catalog.InheritedRules(ctx, r.DB(), o, "")
	for _, rule := range inherited {
		add(rule.Rule, rule.Holder)
	}
	return policies, err
}

func policyRow(ctx context.Context, r *statements.Request, p listed) ([]any, error) {
	function, err := catalog.ByID(ctx, r.DB(), p.rule.Function)
	if err != nil {
		return nil, err
	}
	seen, err := r.May(ctx, policy.See, p.holder)
	if err != nil {
		return nil, err
	}
	row := []any{p.rule.Name, "ROW_FILTER", nil, function.FullName()}
	if p.rule.Mask {
		row[1] = "COLUMN_MASK"
	}
	if seen {
		row[2] = p.holder.String()
	}
	for _, ids := range [][]string{p.rule.To, p.rule.Except} {
		names := []any{}
		for _, id := range ids {
			principal, err := r.Directory().ByID(ctx, r.DB(), id)
			if err != nil {
				return nil, err
			}
			if principal.Deleted.IsZero() {
				names = append(names, principal.Name)
			}
		}
		row = append(row, names)
	}
	return append(row, statements.OrNull(p.rule.Comment)), nil
}
