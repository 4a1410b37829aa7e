package objectddl

import (
	"context"
	"errors"
	"slices"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/catalog/securable"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/holds"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
)

// Cleanup is called for each object in the transaction that drops it. It removes what another package keeps for the
// object, or refuses.
type Cleanup func(context.Context, *metastore.Tx, *catalog.Object) error

// dropper handles DROP.
type dropper struct {
	db       *metastore.DB
	holds    *holds.Store
	cleanups []Cleanup
}

func (d dropper) drop(ctx context.Context, r *statements.Request, s *syntax.Drop) (gate.Step, error) {
	kind, find := acl.Kind(s.Kind), r.Use
	r.SetAction(action("drop", kind))
	if s.IfExists {
		find = r.UseIfExists
	}
	o, err := find(ctx, acl.Manage, kind, s.Name)
	if err != nil || o == nil {
		return gate.Nothing(), err
	}
	if o.Kind != kind {
		return gate.Step{}, fault.New(fault.Invalid, "%v is not a table; use DROP VIEW", o)
	}
	inside, err := catalog.Descendants(ctx, r.DB(), o)
	if err != nil {
		return gate.Step{}, err
	}
	for _, child := range inside {
		if !s.Cascade && (child.Kind != acl.Schema || child.Name != catalog.DefaultSchema) {
			return gate.Step{}, fault.New(fault.Invalid, "%v is not empty; add CASCADE to drop all that it holds", o)
		}
		if err := r.Require(ctx, acl.Manage, child); err != nil {
			return gate.Step{}, err
		}
	}
	if o.Dataset != nil {
		if inside, err = catalog.Companions(ctx, r.DB(), o); err != nil {
			return gate.Step{}, err
		}
	}
	dropped := append([]*catalog.Object{o}, inside...)
	if kind == acl.View || kind == acl.Function { // which have no files, and which no hold covers
		return gate.Change(func(ctx context.Context, tx *metastore.Tx) error { return d.dropAll(ctx, tx, dropped) }), nil
	}
	return gate.Run(func(ctx context.Context, p *gate.Permit) error {
		if err := d.holds.BeforeDropping(ctx, dropped); err != nil {
			return err
		}
		err := p.Conclude(ctx, func(ctx context.Context, tx *metastore.Tx) error { return d.dropAll(ctx, tx, dropped) })
		if err != nil {
			return err
		}
		for _, o := range dropped {
			err = errors.Join(err, securable.RemoveFolder(context.WithoutCancel(ctx), d.db, r.Layout(), o))
		}
		return err
	}), nil
}

// dropAll drops a container, which is first, and its contents.
func (d dropper) dropAll(ctx context.Context, tx *metastore.Tx, dropped []*catalog.Object) error {
	for _, o := range slices.Backward(dropped) {
		if left, err := catalog.Children(ctx, tx, o); err != nil {
			return err
		} else if len(left) > 0 {
			return fault.New(fault.Conflict, "something was created in %v meanwhile; try again", o)
		}
		for _, cleanup := range d.cleanups {
			if err := cleanup(ctx, tx, o); err != nil {
				return err
			}
		}
		if err := securable.Drop(ctx, tx, o); err != nil {
			return err
		}
	}
	for _, o := range dropped {
		if rules, err := catalog.RulesUsing(ctx, tx, o.ID); err != nil {
			return err
		} else if len(rules) > 0 {
			return fault.New(fault.Invalid, "%v is used by %d row filters, masks or policies; drop those first", o, len(rules))
		}
	}
	return nil
}
