package gate

import (
	"context"
	"slices"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/dynamicviews"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/scim"
)

var _ dynamicviews.CopyHost = host{}

// Manages reports whether a principal may manage an object. A deleted principal is not an error.
func (r *Request) Manages(ctx context.Context, principal string, o *catalog.Object) (bool, error) {
	who, err := r.IdentityOf(ctx, principal)
	if err != nil && !fault.Is(err, fault.NotFound) {
		return false, err
	}
	v, err := r.askBuiltIn(ctx, who, acl.Manage, o)
	return v.Allow, err
}

// isRule reports whether an element of a Via runs as a filter or mask, rather than because a query names it.
func (h host) isRule(o *catalog.Object) bool {
	return o.Parent == nil || o.Kind == acl.Function && !slices.Contains(h.reached, o.ID)
}

func (h host) InRuleOfManager(ctx context.Context, via dynamicviews.Via, o *catalog.Object) (bool, error) {
	if len(via) == 0 || !h.isRule(via[len(via)-1]) {
		return false, nil
	}
	f, err := h.factsOf(ctx, via[len(via)-1])
	if err != nil {
		return false, err
	}
	return h.Manages(ctx, f.link.Owner, o)
}

// RequireDirectGrant refuses unless the caller owns the table or has a grant on the table itself; a grant on its
// schema or catalog does not count. The caller may also come through views or functions, if each step on the way is
// held directly in the same sense.
func (h host) RequireDirectGrant(ctx context.Context, via dynamicviews.Via, table *catalog.Object) error {
	for o, outer := table, via; ; o, outer = outer[len(outer)-1], outer[:len(outer)-1] {
		if direct, err := h.holdsDirectly(ctx, &h.who, o); direct || err != nil {
			return err
		}
		if len(outer) == 0 {
			break
		}
		definer := outer[len(outer)-1]
		owner, err := h.ownerOf(ctx, definer)
		if err != nil {
			return err
		}
		direct, err := h.holdsDirectly(ctx, owner, o)
		if err != nil || definer.Parent == nil || direct && h.isRule(definer) {
			return err
		}
		if !direct {
			break
		}
	}
	if len(via) > 0 {
		return h.refuse("this statement reads, through a view or function, a copy of filtered rows that cannot carry the filter; " +
			"that takes a grant on each table, view and function on the way, and not on their schema or catalog")
	}
	return h.refuse("%v is a copy of filtered rows without a column that the filter needs, so grants on its schema or catalog "+
		"do not reach it; ask its owner for SELECT on the table itself, "+
		"or to drop it and make it anew with that column in every write", table)
}

func (r *Request) holdsDirectly(ctx context.Context, who *scim.Identity, o *catalog.Object) (bool, error) {
	action := acl.Select
	if o.Kind == acl.Function {
		action = acl.Execute
	}
	in, err := r.input(ctx, who, action, o)
	if err != nil {
		return false, err
	}
	in.Chain[len(in.Chain)-1].DirectGrantsOnly = true
	d, err := r.rules.Decide(ctx, in)
	return d.Allow, err
}
