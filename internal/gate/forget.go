package gate

import (
	"context"

	"github.com/govd/govd/internal/metastore"
)

// ForgetEverywhere makes every process drop its cached table state before its next request. Unlike Drain, it neither
// waits for running requests nor stops them.
func (g *Gate) ForgetEverywhere(ctx context.Context) error {
	g.config.Forget()
	return g.DB.Update(ctx, func(tx *metastore.Tx) error {
		_, err := tx.Bump(ctx, barrier)
		return err
	})
}
