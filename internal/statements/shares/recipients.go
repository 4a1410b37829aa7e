package shares

import (
	"context"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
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
