package syntax

import "strings"

type (
	// SetRule sets a table's row filter, or with a Column, that column's mask.
	// Without a Call it drops it.
	SetRule struct {
		Pos
		Table  Name
		Column string
		// Path is set for a mask on a field of the column.
		Path Name
		Call *RuleCall
	}
	// CreatePolicy is CREATE POLICY. With an OnColumn it is a mask.
	CreatePolicy struct {
		Pos
		Policy    string
		OrReplace bool
		Securable
		Comment    string
		Call       RuleCall
		To, Except []string
		When       Expr
		Match      []Item
		OnColumn   string
	}
	// DropPolicy is DROP POLICY.
	DropPolicy struct {
		Pos
		Policy   string
		IfExists bool
		Securable
	}
	// DescribePolicy is DESCRIBE POLICY.
	DescribePolicy struct {
		Pos
		Policy string
		Securable
	}
	// InheritRule puts back the inherited row filters that were lifted from a copy, or with a Column, its masks.
	InheritRule struct {
		Pos
		Table  Name
		Column string
	}
	// ShowPolicies lists the policies on an object, and if Effective those above it.
	ShowPolicies struct {
		Pos
		Securable
		Effective bool
	}
)

// RuleCall is the function of a filter or mask. Each argument is a column or a constant.
type RuleCall struct {
	Function Name
	Args     []Item
}

func init() {
	register("ALTER TABLE", (*parser).alterRule)
	register("CREATE POLICY", func(p *parser) Statement { return p.policy(false) })
	register("CREATE OR REPLACE POLICY", func(p *parser) Statement { return p.policy(true) })
	register("DROP POLICY", func(p *parser) Statement {
		return &DropPolicy{Pos: p.start(), IfExists: p.accept("IF EXISTS"), Policy: p.ident(), Securable: p.onSecurable()}
	})
	register("DESCRIBE POLICY", (*parser).describePolicy)
	register("DESC POLICY", (*parser).describePolicy)
	register("SHOW POLICIES", func(p *parser) Statement { return &ShowPolicies{p.start(), p.onSecurable(), false} })
	register("SHOW EFFECTIVE POLICIES", func(p *parser) Statement { return &ShowPolicies{p.start(), p.onSecurable(), true} })
}

func (p *parser) alterRule() Statement {
	s, what := &SetRule{Pos: p.start(), Table: p.name()}, "ROW FILTER"
	if p.acceptAny("ALTER COLUMN", "CHANGE COLUMN", "ALTER") != "" {
		name := p.name()
		s.Column, s.Path, what = name[0], name[1:], "MASK"
	}
	switch {
	case p.accept("SET " + what):
		s.Call = p.ruleCall()
	case len(s.Path) == 0 && p.accept("INHERIT "+what):
		return &InheritRule{s.Pos, s.Table, s.Column}
	case !p.accept("DROP " + what):
		return nil
	}
	return s
}

func (p *parser) describePolicy() Statement {
	if !p.isIdent() {
		return nil // a table or schema named policy
	}
	return &DescribePolicy{p.start(), p.ident(), p.onSecurable()}
}

// ruleCall reads "function [ON (…) | USING COLUMNS (…)]".
func (p *parser) ruleCall() *RuleCall {
	call := &RuleCall{Function: p.name()}
	if p.acceptAny("ON", "USING COLUMNS") != "" {
		call.Args = p.ruleArguments()
	}
	return call
}

func (p *parser) ruleArguments() []Item {
	if p.accept("( )") {
		return nil
	}
	return parenthesized(p, func() Item {
		start := p.mark()
		return Item{Expr: p.expr(), Text: p.textSince(start)}
	})
}

func (p *parser) policy(orReplace bool) Statement {
	s := &CreatePolicy{Pos: p.start(), OrReplace: orReplace, Policy: p.ident(), Securable: p.onSecurable(), Comment: p.optionalComment()}
	mask := p.expect("ROW FILTER", "COLUMN MASK") == "COLUMN MASK"
	s.Call.Function = p.name()
	p.expect("TO")
	if s.To = list(p, p.identOrString); p.accept("EXCEPT") {
		s.Except = list(p, p.identOrString)
	}
	p.expect("FOR TABLES")
	if p.accept("WHEN") {
		s.When = p.expr()
	}
	if p.accept("MATCH COLUMNS") {
		s.Match = list(p, func() Item {
			match := Item{Expr: p.expr()}
			if p.accept("AS") || p.isIdent() && !p.isAny("ON COLUMN", "USING COLUMNS") {
				match.Alias = strings.ToLower(p.ident())
			}
			return match
		})
	}
	if mask {
		p.expect("ON COLUMN")
		s.OnColumn = strings.ToLower(p.ident())
	}
	if p.accept("USING COLUMNS") {
		s.Call.Args = p.ruleArguments()
	}
	return s
}
