package rules

import (
	"context"
	"fmt"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements/masks"
)

// policyRule is a tag policy, whose To and Except are names.
func policyRule(on, function *catalog.Object, p catalog.Rule) *rule {
	return &rule{on: on, slot: "policy " + strings.ToLower(p.Name),
		put: func(s spelling) string {
			what := "ROW FILTER"
			if p.Mask {
				what = "COLUMN MASK"
			}
			when, match, masked, using := masks.Clauses(p)
			if using != "" {
				using = s.arguments(p.Using)
			}
			return "CREATE OR REPLACE POLICY " + s.name(p.Name) + " ON " + s.object(on) + comment(p.Comment) +
				"\n  " + what + " " + s.path(function) + " TO " + principals(p.To...) + clause("EXCEPT", principals(p.Except...)) +
				"\n  FOR TABLES" + clause("WHEN", when) + clause("MATCH COLUMNS", match) + clause("ON COLUMN", masked) +
				clause("USING COLUMNS", using)
		},
		remove: func(s spelling) string { return "DROP POLICY " + s.name(p.Name) + " ON " + s.object(on) }}
}

func storedPolicies(ctx context.Context, s *state, o *catalog.Object) (all []*rule, err error) {
	for _, p := range s.masks[o.ID] {
		if p.Name == "" {
			continue
		}
		if p.To, err = s.principalNames(ctx, p.To...); err != nil {
			return nil, err
		}
		if p.Except, err = s.principalNames(ctx, p.Except...); err != nil {
			return nil, err
		}
		r := policyRule(o, s.byID[p.Function], p)
		if p.To == nil || s.byID[p.Function] == nil {
			r = remark(o, r.slot, fmt.Sprintf("The policy %s on %v has lost its function, or everyone whom it was for.", p.Name, o))
		}
		all = append(all, r)
	}
	return all, nil
}

func declaredPolicy(ctx context.Context, r *reader, statement syntax.Statement) ([]*rule, error) {
	s, ok := statement.(*syntax.CreatePolicy)
	if !ok {
		return nil, nil
	}
	on, err := r.securable(ctx, s.Securable)
	if err != nil {
		return nil, err
	}
	function, err := r.function(ctx, s.Call.Function)
	if err != nil {
		return nil, err
	}
	p, err := masks.Conditions(s)
	if err != nil {
		return nil, err
	}
	p.Column, p.Using = s.OnColumn, declaredArguments(&s.Call)
	if p.To, err = r.storedNames(ctx, s.To); err != nil {
		return nil, err
	}
	if p.Except, err = r.storedNames(ctx, s.Except); err != nil {
		return nil, err
	}
	return one(policyRule(on, function, p))
}

// storedNames gives the names that the directory has for some principals.
func (r *reader) storedNames(ctx context.Context, typed []string) (names []string, err error) {
	for _, name := range typed {
		p, err := r.principal(ctx, name)
		if err != nil {
			return nil, err
		}
		names = append(names, p.Name)
	}
	return names, nil
}
