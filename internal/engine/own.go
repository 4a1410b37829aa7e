package engine

import (
	"context"

	"github.com/govd/govd/internal/storage"
)

type ownWorkKey struct{}

// ForOwnWork marks a context as govd's own work, such as an erasure. Such work may use the disk's reserve,
// and is exempt from the limits on the size of a plan.
func ForOwnWork(ctx context.Context) context.Context {
	return context.WithValue(storage.WithReserve(ctx), ownWorkKey{}, true)
}

// IsOwnWork reports whether ForOwnWork has marked a context.
func IsOwnWork(ctx context.Context) bool { return ctx.Value(ownWorkKey{}) != nil }
