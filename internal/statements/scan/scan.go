// Package scan handles SCAN, which suggests where personal data and keys
// are, and the patterns that users add to it. A scan reads tables as its caller
// does, behind their filters and masks, and gives counts but never a value.
package scan

import (
	"context"
	"slices"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/policy"
)

// Register adds the package's handlers.
func Register(r *statements.Runner) {
	statements.Handle(r, "scanForPii", scanForPII)
	statements.Handle(r, "scanForKeys", scanForKeys)
	statements.Handle(r, "scanForGovernance", scanForGovernance)
	statements.Handle(r, "createPiiPattern", createPattern)
	statements.Handle(r, "dropPiiPattern", dropPattern)
	statements.Handle(r, "showPiiPatterns", showPatterns)
}

// tablesIn finds what a scan names, and the tables in it that the caller may see.
func tablesIn(ctx context.Context, r *statements.Request,
	on syntax.Securable) (named *catalog.Object, tables []*catalog.Object, err error) {
	if kind := acl.Kind(on.Kind); kind == acl.Table || kind == acl.View {
		named, err = r.Use(ctx, acl.Select, kind, on.Name)
		return named, []*catalog.Object{named}, err
	}
	if named, err = r.Use(ctx, policy.See, acl.Kind(on.Kind), on.Name); err == nil {
		tables, err = tablesUnder(ctx, r, named)
	}
	return named, tables, err
}

func tablesUnder(ctx context.Context, r *statements.Request, container *catalog.Object) ([]*catalog.Object, error) {
	all, err := catalog.Descendants(ctx, r.DB(), container)
	if err != nil {
		return nil, err
	}
	return r.Visible(ctx, policy.See, slices.DeleteFunc(all, func(o *catalog.Object) bool { return o.Kind != acl.Table || o.System() }))
}
