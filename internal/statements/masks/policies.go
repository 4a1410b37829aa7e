package masks

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
)

func createPolicy(ctx context.Context, r *statements.Request, s *syntax.CreatePolicy) (gate.Step, error) {
	on, err := r.Use(ctx, acl.Manage, acl.Kind(s.Kind), s.Name)
	if err != nil {
		return gate.Step{}, err
	}
	if on.Kind != acl.Catalog && on.Kind != acl.Schema && on.Kind != acl.Table {
		return gate.Step{}, fault.New(fault.Invalid, "a policy goes on a catalog, a schema or a table")
	}
	rule, err := Conditions(s)
	if err != nil {
		return gate.Step{}, err
	}
	rule.Object = on.ID
	alias := func(name string) (string, error) {
		name = strings.ToLower(name)
		if !slices.ContainsFunc(rule.Match, func(m catalog.ColumnMatch) bool { return m.Alias == name }) {
			return "", fault.New(fault.Invalid, "MATCH COLUMNS gives no column the alias %s", personal.Of(name))
		}
		return name, nil
	}
	if rule.Mask {
		if rule.Column, err = alias(s.OnColumn); err != nil {
			return gate.Step{}, err
		}
	}
	if _, err := complete(ctx, r, on, &rule, &s.Call, alias); err != nil {
		return gate.Step{}, err
	}
	if rule.To, err = principalIDs(ctx, r, s.To); err != nil {
		return gate.Step{}, err
	}
	if rule.Except, err = principalIDs(ctx, r, s.Except); err != nil {
		return gate.Step{}, err
	}
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) error {
		if existed, err := catalog.DropRule(ctx, tx, rule); err != nil {
			return err
		} else if existed && !s.OrReplace {
			return fault.New(fault.AlreadyExists, "%v already has a policy named %s", on, s.Policy)
		}
		return catalog.PutRule(ctx, tx, rule)
	}), nil
}

// Conditions returns a policy with its name, its comment and its conditions on tags.
func Conditions(s *syntax.CreatePolicy) (catalog.Rule, error) {
	rule := catalog.Rule{Name: s.Policy, Comment: s.Comment, Mask: s.OnColumn != ""}
	if s.When != nil {
		test, err := tagTest(s.When)
		if err != nil {
			return rule, err
		}
		rule.When = &test
	}
	for i, m := range s.Match {
		test, err := tagTest(m.Expr)
		if err != nil {
			return rule, err
		}
		if m.Alias == "" || slices.ContainsFunc(rule.Match, func(earlier catalog.ColumnMatch) bool { return earlier.Alias == m.Alias }) {
			if m.Alias != "" {
				return rule, fault.New(fault.Invalid, "MATCH COLUMNS uses the alias %s twice", personal.Of(m.Alias))
			}
			m.Alias = unnamedAlias(i)
		}
		rule.Match = append(rule.Match, catalog.ColumnMatch{Alias: m.Alias, Test: test})
	}
	return rule, nil
}

// unnamedAlias is the alias of an entry of MATCH COLUMNS that was given none.
func unnamedAlias(position int) string { return fmt.Sprint("#", position) }

func tagTest(e syntax.Expr) (catalog.TagTest, error) {
	switch e := e.(type) {
	case *syntax.Operator:
		parts := make([]catalog.TagTest, len(e.Args))
		for i, arg := range e.Args {
			var err error
			if parts[i], err = tagTest(arg); err != nil {
				return parts[i], err
			}
		}
		switch e.Op {
		case "and":
			return catalog.TagTest{All: parts}, nil
		case "or":
			return catalog.TagTest{Any: parts}, nil
		case "not":
			return catalog.TagTest{Not: &parts[0]}, nil
		}
	case *syntax.Call:
		var texts []string
		for _, arg := range e.Args {
			if literal, ok := arg.(*syntax.Literal); ok {
				if text, ok := literal.Value.(string); ok && text != "" {
					texts = append(texts, text)
				}
			}
		}
		switch name := strings.ReplaceAll(strings.ToLower(e.Name.String()), "_", ""); {
		case name == "hastag" && len(e.Args) == 1 && len(texts) == 1:
			return catalog.TagTest{Tag: strings.ToLower(texts[0])}, nil
		case name == "hastagvalue" && len(e.Args) == 2 && len(texts) == 2:
			return catalog.TagTest{Tag: strings.ToLower(texts[0]), Value: &texts[1]}, nil
		}
	}
	at := e.Position()
	return catalog.TagTest{}, fault.New(fault.Unsupported,
		"a policy's condition is made of has_tag('name'), has_tag_value('name', 'value'), AND, OR and NOT").At(at.Line, at.Column)
}

func principalIDs(ctx context.Context, r *statements.Request, names []string) ([]string, error) {
	ids := make([]string, len(names))
	for i, name := range names {
		p, err := r.Directory().Lookup(ctx, r.DB(), name)
		if err != nil {
			return nil, err
		}
		ids[i] = p.ID
	}
	return ids, nil
}

func dropPolicy(ctx context.Context, r *statements.Request, s *syntax.DropPolicy) (gate.Step, error) {
	on, err := r.Use(ctx, acl.Manage, acl.Kind(s.Kind), s.Name)
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) error {
		existed, err := catalog.DropRule(ctx, tx, catalog.Rule{Object: on.ID, Name: s.Policy})
		if err == nil && !existed && !s.IfExists {
			return fault.New(fault.NotFound, "%v has no policy named %s", on, personal.Of(s.Policy))
		}
		return err
	}), err
}
