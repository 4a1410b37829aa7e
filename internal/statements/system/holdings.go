package system

import (
	"context"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/statements"
)

// Holdings returns the tables of the grants in force, and of the objects whose owner was deleted or deactivated.
func Holdings() []Table {
	return []Table{{
		Schema: "access", Name: "grants", Comment: "Every grant in force",
		Columns: "principal STRING, privilege STRING, object_type STRING, object_name STRING, principal_id STRING, object_id STRING",
		Rows:    eachObject(grantsOn),
	}, {
		Schema: "access", Name: "orphaned_objects", Comment: "Objects whose owner was deleted or deactivated, to be given to another",
		Columns: "object_type STRING, object_name STRING, owner STRING, owner_state STRING, owner_id STRING",
		Rows:    eachObject(orphan),
	}}
}

func eachObject(rowsOf func(context.Context, *gate.Request, *catalog.Object) ([][]any,
	error)) func(context.Context, *gate.Request) ([][]any, error) {
	return func(ctx context.Context, r *gate.Request) (rows [][]any, _ error) {
		objects, err := catalog.Descendants(ctx, r.DB(), catalog.Root())
		for _, o := range append(objects, catalog.Root()) {
			more, err := rowsOf(ctx, r, o)
			if err != nil {
				return nil, err
			}
			rows = append(rows, more...)
		}
		return rows, err
	}
}

func grantsOn(ctx context.Context, r *gate.Request, o *catalog.Object) (rows [][]any, _ error) {
	grants, err := acl.Grants(ctx, r.DB(), []string{o.ID}, nil)
	for _, g := range grants {
		p, err := r.Directory().ByID(ctx, r.DB(), g.Principal)
		if err != nil {
			return nil, err
		}
		if !g.Deny && p.Deleted.IsZero() && !g.Lapsed(r.Now()) {
			rows = append(rows, []any{p.Name, string(g.Privilege), string(o.Kind), o.FullName(), p.ID, o.ID})
		}
	}
	return rows, err
}

func orphan(ctx context.Context, r *gate.Request, o *catalog.Object) ([][]any, error) {
	owner, err := statements.OwnerOf(ctx, r, o)
	if err != nil || owner.Active {
		return nil, err
	}
	state := "deactivated"
	if !owner.Deleted.IsZero() {
		state = "deleted"
	}
	return [][]any{{string(o.Kind), o.FullName(), owner.Name, state, owner.ID}}, nil
}
