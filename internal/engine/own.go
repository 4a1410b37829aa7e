package engine

import (
	"context"

	"github.com/govd/govd/internal/storage"
)

type ownWorkKey struct{}

// ForOwnWork marks govd's own work, such as an erasure. That may write into the
// disk's reserve, and is not held to the limits on the size of a plan.
func ForOwnWork(ctx context.Context) context.Context {
	return context.WithValue(storage.WithReserve(ctx), ownWorkKey{}, true)
}

// IsOwnWork reports whether ForOwnWork has marked a context.
func IsOwnWork(ctx context.Context) bool { return ctx.Value(ownWorkKey{}) != nil }
