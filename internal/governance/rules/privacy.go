package rules

import (
	"context"
	"fmt"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/rights"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/policy"
)

// retentionRule is a rule of retention, whose column is given by name.
func retentionRule(on *catalog.Object, kept rights.Rule) *rule {
	return &rule{on: on, slot: "retention",
		put: func(s spelling) string {
			if kept.Unit == "" {
				return s.alter(on) + " SET RETENTION NONE"
			}
			unit := kept.Unit
			if kept.Amount != 1 {
				unit += "S"
			}
			return fmt.Sprintf("%s SET RETENTION %d %s ON %s", s.alter(on), kept.Amount, unit, s.name(kept.Column))
		},
		remove: func(s spelling) string { return s.alter(on) + " UNSET RETENTION" }}
}

func storedRetention(ctx context.Context, s *state, o *catalog.Object) ([]*rule, error) {
	if len(s.retention[o.ID]) == 0 {
		return nil, nil
	}
	kept := s.retention[o.ID][0]
	if kept.Unit != "" && o.Kind == acl.Table {
		names, err := s.columnNames(ctx, o, kept.Column)
		if err != nil {
			return nil, err
		}
		if names == nil {
			return one(remark(o, "retention", fmt.Sprintf("The retention of %v goes by a column that was dropped.", o)))
		}
		kept.Column = names[0]
	}
	return one(retentionRule(o, kept))
}

func declaredRetention(ctx context.Context, r *reader, statement syntax.Statement) ([]*rule, error) {
	s, ok := statement.(*syntax.SetRetention)
	if !ok || s.Unset {
		return nil, nil
	}
	on, err := r.object(ctx, policy.See, acl.Kind(s.Kind), s.Name)
	if err == nil && r.authorizes && !r.file.scope.covers(on) {
		err = r.request.Require(ctx, acl.ManagePrivacy, catalog.Root())
	}
	if err != nil {
		return nil, err
	}
	return one(retentionRule(on, rights.Rule{Amount: s.Amount, Unit: s.Unit, Column: s.Column}))
}

// patternRule is a PII pattern, which belongs to the metastore.
func patternRule(p catalog.Pattern) *rule {
	return &rule{on: catalog.Root(), slot: "pattern " + p.Name,
		put: func(s spelling) string {
			text := "CREATE OR REPLACE PII PATTERN " + s.name(p.Name) + " TYPE " + literal(p.Type)
			if p.Values != "" {
				text += " MATCHING " + literal(p.Values)
			}
			if p.Columns != "" {
				text += " COLUMNS " + literal(p.Columns)
			}
			return text
		},
		remove: func(s spelling) string { return "DROP PII PATTERN " + s.name(p.Name) }}
}

func storedPatterns(ctx context.Context, s *state, o *catalog.Object) (all []*rule, err error) {
	if o.Kind != acl.Metastore {
		return nil, nil
	}
	patterns, err := catalog.Patterns(ctx, s.request.DB())
	for _, p := range patterns {
		all = append(all, patternRule(p))
	}
	return all, err
}

func declaredPattern(ctx context.Context, r *reader, statement syntax.Statement) ([]*rule, error) {
	s, ok := statement.(*syntax.CreatePattern)
	if !ok {
		return nil, nil
	}
	if _, err := r.object(ctx, acl.ManagePrivacy, acl.Metastore, nil); err != nil {
		return nil, err
	}
	return one(patternRule(catalog.Pattern{Name: s.Name, Type: s.Type, Values: s.Values, Columns: s.Columns}))
}
