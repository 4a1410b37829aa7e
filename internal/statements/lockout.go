package statements

import (
	"context"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/scim"
)

// CheckAdministered fails if no active principal could act as the metastore's owner. No later statement could repair
// that.
func CheckAdministered(ctx context.Context, q metastore.Querier, d *scim.Directory) error {
	root := catalog.Root().ID
	owners, err := acl.Owners(ctx, q, root)
	if err != nil {
		return err
	}
	for queue := []string{owners[root]}; len(queue) > 0; queue = queue[1:] {
		who, err := d.Identity(ctx, q, queue[0])
		switch {
		case fault.Is(err, fault.NotFound):
		case err != nil:
			return err
		case who.Kind != scim.Group && who.Active, who.ID == scim.EveryoneID:
			return nil
		case who.Kind == scim.Group:
			members, err := d.Members(ctx, q, who.ID)
			if err != nil {
				return err
			}
			for _, m := range members {
				queue = append(queue, m.ID)
			}
		}
	}
	return fault.New(fault.Invalid, "that would leave the metastore with no active owner")
}
