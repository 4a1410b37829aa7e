package grants

import (
	"context"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/catalog/securable"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/policy"
)

func setOwner(ctx context.Context, r *statements.Request, s *syntax.SetOwner) (gate.Step, error) {
	o, err := r.Use(ctx, acl.Manage, acl.Kind(s.Kind), s.Name)
	if err != nil {
		return gate.Step{}, err
	}
	owner, err := r.Directory().Lookup(ctx, r.DB(), s.Owner)
	if err != nil {
		return gate.Step{}, err
	}
	r.Note("principals", owner.Name)
	// Stored SQL runs with its owner's privileges, so whoever gives it away could borrow the new owner's.
	if (o.Definition != "" || o.Kind == acl.Share) && !r.ActsAs(owner.ID) {
		if may, err := r.May(ctx, acl.Manage, catalog.Root()); err != nil {
			return gate.Step{}, err
		} else if !may {
			return gate.Step{}, fault.New(fault.PermissionDenied,
				"%v runs with its owner's rights, "+
					"so only a manager of the metastore can give it to anyone but yourself or a group of yours", o)
		}
	}
	if err := securable.CheckShareable(ctx, r.DB(), o); err != nil {
		// A steward may change the owner even without approval, as when the owner has left.
		if steward, _ := r.May(ctx, acl.ApproveSharing, o.Chain()[min(1, len(o.Chain())-1)]); !steward {
			return gate.Step{}, err
		}
	}
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) error {
		if err := securable.SetOwner(ctx, tx, o, owner); err != nil || o.Parent != nil {
			return err
		}
		all, err := catalog.Descendants(ctx, tx, o)
		for _, inside := range all {
			if err == nil && inside.System() {
				err = securable.SetOwner(ctx, tx, inside, owner)
			}
		}
		if err != nil {
			return err
		}
		return statements.CheckAdministered(ctx, tx, r.Directory())
	}), nil
}

func approve(ctx context.Context, r *statements.Request, s *syntax.ApproveSharing) (gate.Step, error) {
	o, err := r.Use(ctx, policy.See, acl.Kind(s.Kind), s.Name)
	if err != nil {
		return gate.Step{}, err
	}
	catalogs, err := catalog.StewardsOfShared(ctx, r.DB(), o)
	if err != nil {
		return gate.Step{}, err
	}
	if len(catalogs) == 0 {
		return gate.Step{}, fault.New(fault.Invalid, "%v needs no approval", o)
	}
	for _, c := range catalogs {
		if err := r.Require(ctx, acl.ApproveSharing, c); err != nil {
			return gate.Step{}, err
		}
	}
	steward := r.Who().ID
	if s.Withdraw {
		steward = ""
		r.SetAction("withdrawSharing")
	}
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) error {
		return catalog.Modify(ctx, tx, o.ID, func(o *catalog.Object) { o.SetProperty(catalog.PropertyApprovedBy, steward) })
	}), nil
}
