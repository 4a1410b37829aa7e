// Package show handles SHOW, DESCRIBE, EXPLAIN and information_schema. Each
// lists only what the caller may see.
package show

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

// Register adds the package's handlers.
func Register(r *statements.Runner) {
	statements.Handle(r, "list", showObjects)
	statements.Handle(r, "describe", showColumns)
	statements.Handle(r, "describe", describe)
	statements.Handle(r, "explain", explain)
}

func showObjects(ctx context.Context, r *statements.Request, s *syntax.ShowObjects) (gate.Step, error) {
	kind, in := acl.Kind(s.Kind), acl.Schema
	columns, row := "name STRING", func(o *catalog.Object) []any { return []any{o.FullName()} }
	inSchema := func(o *catalog.Object) []any { return []any{o.Parent.Name, o.Name, false} }
	switch kind {
	case acl.Catalog:
		in, columns = acl.Metastore, "catalog STRING"
	case acl.ExternalLocation:
		in, columns = acl.Metastore, "name STRING, url STRING, comment STRING"
		row = func(o *catalog.Object) []any { return []any{o.Name, o.Location, statements.OrNull(o.Comment)} }
	case acl.Share, acl.Recipient:
		in, columns = acl.Metastore, "name STRING, created_at TIMESTAMP, comment STRING"
		row = func(o *catalog.Object) []any { return []any{o.Name, o.Created, statements.OrNull(o.Comment)} }
	case acl.Schema:
		in, columns, row = acl.Catalog, "databaseName STRING", func(o *catalog.Object) []any { return []any{o.Name} }
	case acl.Table:
		columns, row = "database STRING, tableName STRING, isTemporary BOOLEAN", inSchema
	case acl.View:
		columns, row = "namespace STRING, viewName STRING, isTemporary BOOLEAN", inSchema
	case acl.Function:
		columns = "function STRING"
	}
	container, err := r.Use(ctx, policy.See, in, s.In)
	if err != nil {
		return gate.Step{}, err
	}
	all, err := catalog.Children(ctx, r.DB(), container)
	if err != nil {
		return gate.Step{}, err
	}
	like := statements.Like(s.Like)
	all, err = r.Visible(ctx, policy.See, slices.DeleteFunc(all, func(o *catalog.Object) bool {
		return o.Kind != kind && (kind != acl.Table || o.Kind != acl.View) || !like(o.Name)
	}))
	rows := make([][]any, len(all))
	for i, o := range all {
		rows[i] = row(o)
	}
	return r.Reply(statements.Columns(columns), rows), err
}

func showColumns(ctx context.Context, r *statements.Request, s *syntax.ShowColumns) (gate.Step, error) {
	o, err := r.Use(ctx, policy.Describe, acl.Table, s.Table)
	if err != nil {
		return gate.Step{}, err
	}
	fields, _, err := r.Describe(ctx, o)
	rows := make([][]any, len(fields))
	for i, f := range fields {
		rows[i] = []any{f.Name}
	}
	return r.Reply(statements.Columns("col_name STRING"), rows), err
}
