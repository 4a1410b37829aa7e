package authn

import (
	"context"

	"github.com/govd/govd/internal/fault"
)

// Revoked reports whether one of govd's own tokens has been revoked or is no longer known. A token that has merely
// expired does not count as revoked.
func (a *Authority) Revoked(ctx context.Context, id string) (bool, error) {
	t, err := a.Get(ctx, a.db, id)
	if fault.Is(err, fault.NotFound) {
		return true, nil
	}
	return t.Revoked, err
}
