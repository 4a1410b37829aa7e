package statements

import (
	"cmp"
	"context"
	"slices"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/scim"
)

// Held is a grant or denial with its object and principal.
type Held struct {
	acl.Grant
	On *catalog.Object
	To scim.Principal
}

// GrantsOn lists the grants and denials in force on an object, inherited ones
// included: to the given principals, or with nil to anyone.
func GrantsOn(ctx context.Context, r *gate.Request, o *catalog.Object, principals []string) ([]Held, error) {
	chain, ids := o.Chain(), o.ChainIDs()
	grants, err := acl.Grants(ctx, r.DB(), ids, principals)
	if err != nil {
		return nil, err
	}
	var held []Held
	for _, g := range grants {
		if g.Lapsed(r.Now()) || !slices.Contains(o.Kind.Privileges(), g.Privilege) {
			continue
		}
		to, err := r.Directory().ByID(ctx, r.DB(), g.Principal)
		if err != nil {
			return nil, err
		}
		if to.Deleted.IsZero() {
			held = append(held, Held{g, chain[slices.Index(ids, g.Securable)], to})
		}
	}
	slices.SortStableFunc(held, func(a, b Held) int {
		return cmp.Or(cmp.Compare(a.To.Name, b.To.Name), len(b.On.Chain())-len(a.On.Chain()), cmp.Compare(a.Privilege, b.Privilege))
	})
	return held, nil
}

// OwnerOf finds an object's owner, who may have been deleted.
func OwnerOf(ctx context.Context, r *gate.Request, o *catalog.Object) (scim.Principal, error) {
	owners, err := acl.Owners(ctx, r.DB(), o.ID)
	if err != nil {
		return scim.Principal{}, err
	}
	return r.Directory().ByID(ctx, r.DB(), owners[o.ID])
}
