package masks

import (
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/policy"
)

func describePolicy(ctx context.Context, r *statements.Request, s *syntax.DescribePolicy) (gate.Step, error) {
	on, err := r.Use(ctx, policy.Share, acl.Kind(s.Kind), s.Name)
	if err != nil {
		return gate.Step{}, err
	}
	policies, err := policiesOn(ctx, r, []*catalog.Object{on})
	if err != nil {
		return gate.Step{}, err
	}
	i := slices.IndexFunc(policies, func(p listed) bool { return strings.EqualFold(p.rule.Name, s.Policy) })
	if i < 0 {
		return gate.Step{}, fault.New(fault.NotFound, "%v has no policy named %s", on, personal.Of(s.Policy))
	}
	shown, err := policyRow(ctx, r, policies[i])
	if err != nil {
		return gate.Step{}, err
	}
	rule := policies[i].rule
	principals := func(names any) any {
		var spelled []string
		for _, name := range names.([]any) {
			spelled = append(spelled, syntax.SafeName(name.(string)))
		}
		return statements.OrNull(strings.Join(spelled, ", "))
	}
	when, match, masked, using := Clauses(rule)
	return r.Reply(statements.Columns("info_name STRING, info_value STRING"), [][]any{
		{"Name", rule.Name}, {"On Securable Type", string(on.Kind)}, {"On Securable Fullname", on.FullName()},
		{"To Principals", principals(shown[4])}, {"Except Principals", principals(shown[5])},
		{"For Securable Type", "TABLE"}, {"When Condition", statements.OrNull(when)}, {"Match Columns", statements.OrNull(match)},
		{"Policy Type", shown[1]}, {"Function Name", shown[3]}, {"On Column", statements.OrNull(masked)},
		{"Using Columns", statements.OrNull(using)}, {"Comment", statements.OrNull(rule.Comment)},
	}), nil
}

// Clauses spells what follows WHEN, MATCH COLUMNS, ON COLUMN and USING COLUMNS in a policy. A clause that it lacks is "".
func Clauses(policy catalog.Rule) (when, match, onColumn, using string) {
	if policy.When != nil {
		when = spellTest(*policy.When, "")
	}
	matches := make([]string, len(policy.Match))
	for i, m := range policy.Match {
		if matches[i] = spellTest(m.Test, ""); m.Alias != unnamedAlias(i) {
			matches[i] += " AS " + syntax.SafeName(m.Alias)
		}
	}
	if policy.Mask {
		onColumn = syntax.SafeName(policy.Column)
	}
	return when, strings.Join(matches, ", "), onColumn, Arguments(policy.Using)
}

// Arguments spells the arguments of a filter or mask, whose columns are given by name.
func Arguments(arguments []catalog.Argument) string {
	spelled := make([]string, len(arguments))
	for i, a := range arguments {
		if spelled[i] = a.Constant; a.Column != "" {
			spelled[i] = syntax.SafeName(a.Column)
		}
	}
	return strings.Join(spelled, ", ")
}

// spellTest spells a condition that is an operand of outer: AND, OR, NOT, or "" for none.
func spellTest(t catalog.TagTest, outer string) string {
	operator, parts := "AND", t.All
	switch {
	case t.Not != nil:
		return "NOT " + spellTest(*t.Not, "NOT")
	case t.Value != nil:
		return "has_tag_value(" + syntax.QuoteString(t.Tag) + ", " + syntax.QuoteString(*t.Value) + ")"
	case t.Tag != "":
		return "has_tag(" + syntax.QuoteString(t.Tag) + ")"
	case t.Any != nil:
		operator, parts = "OR", t.Any
	}
	operands := make([]string, len(parts))
	for i, part := range parts {
		operands[i] = spellTest(part, operator)
	}
	text := strings.Join(operands, " "+operator+" ")
	if outer == "" || outer == operator {
		return text
	}
	return "(" + text + ")"
}
