package shares

import (
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/scim"
)

func switchRecipient(ctx context.Context, r *statements.Request, s *syntax.SwitchRecipient) (gate.Step, error) {
	o, err := r.Use(ctx, acl.Manage, acl.Recipient, s.Recipient)
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) error {
		return r.Directory().SetActive(ctx, tx, o.ID, s.Active)
	}), err
}

// Dropping gives the cleanup that deletes a dropped recipient's principal, which ends its tokens.
func Dropping(directory *scim.Directory) func(context.Context, *metastore.Tx, *catalog.Object) error {
	return func(ctx context.Context, tx *metastore.Tx, o *catalog.Object) error {
		if o.Kind != acl.Recipient {
			return nil
		}
		return directory.Drop(ctx, tx, o.ID)
	}
}

// Recipients lists the active recipients whom a share's grants name. The policy may still refuse them.
func Recipients(ctx context.Context, r *gate.Request, share *catalog.Object) (all []*scim.Identity, err error) {
	grants, err := acl.Grants(ctx, r.DB(), []string{share.ID}, nil)
	for _, g := range grants {
		who, err := r.IdentityOf(ctx, g.Principal)
		if err != nil && !fault.Is(err, fault.NotFound) {
			return nil, err
		}
		if who.Kind == scim.Recipient && who.Active && !slices.ContainsFunc(all, func(other *scim.Identity) bool { return other.ID == who.ID }) {
			all = append(all, who)
		}
	}
	slices.SortFunc(all, func(a, b *scim.Identity) int { return strings.Compare(a.Name, b.Name) })
	return all, err
}
