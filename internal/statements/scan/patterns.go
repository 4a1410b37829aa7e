package scan

import (
	"context"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/pii/detect"
)

const (
	maxPatterns   = 200
	maxNameLength = 64
)

// Patterns compiles the users' own patterns.
func Patterns(ctx context.Context, q metastore.Querier) ([]detect.Pattern, error) {
	stored, err := catalog.Patterns(ctx, q)
	compiled := make([]detect.Pattern, len(stored))
	for i, p := range stored {
		if err == nil {
			compiled[i], err = detect.Compile(p.Type, p.Values, p.Columns)
		}
	}
	return compiled, err
}

// createPattern takes MANAGE PRIVACY, since patterns decide what redact_pii hides in everyone's masks.
func createPattern(ctx context.Context, r *statements.Request, s *syntax.CreatePattern) (gate.Step, error) {
	if err := r.Require(ctx, acl.ManagePrivacy, catalog.Root()); err != nil {
		return gate.Step{}, err
	}
	if len(s.Name) > maxNameLength {
		return gate.Step{}, fault.New(fault.Invalid, "a pattern's name has at most %d bytes", maxNameLength)
	}
	_, err := detect.Compile(s.Type, s.Values, s.Columns)
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) error {
		if existed, err := catalog.DropPattern(ctx, tx, s.Name); err != nil {
			return err
		} else if existed && !s.OrReplace {
			return fault.New(fault.AlreadyExists, "the pattern %s already exists", s.Name)
		}
		if others, err := catalog.Patterns(ctx, tx); err != nil {
			return err
		} else if len(others) >= maxPatterns {
			return fault.New(fault.LimitExceeded, "a metastore has at most %d patterns", maxPatterns)
		}
		return catalog.AddPattern(ctx, tx, catalog.Pattern{Name: s.Name, Type: s.Type, Values: s.Values, Columns: s.Columns})
	}), err
}

func dropPattern(ctx context.Context, r *statements.Request, s *syntax.DropPattern) (gate.Step, error) {
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) error {
		existed, err := catalog.DropPattern(ctx, tx, s.Name)
		if err == nil && !existed && !s.IfExists {
			return fault.New(fault.NotFound, "there is no pattern named %s", personal.Of(s.Name))
		}
		return err
	}), r.Require(ctx, acl.ManagePrivacy, catalog.Root())
}

var patternColumns = statements.Columns("name STRING, pii_type STRING, matching STRING, columns STRING")

func showPatterns(ctx context.Context, r *statements.Request, _ *syntax.ShowPatterns) (gate.Step, error) {
	if err := r.Require(ctx, acl.ManagePrivacy, catalog.Root()); err != nil {
		return gate.Step{}, err
	}
	all, err := catalog.Patterns(ctx, r.DB())
	var rows [][]any
	for _, p := range all {
		rows = append(rows, []any{p.Name, p.Type, statements.OrNull(p.Values), statements.OrNull(p.Columns)})
	}
	return r.Reply(patternColumns, rows), err
}
