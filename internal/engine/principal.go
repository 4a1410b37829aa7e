package engine

import "context"

type principalKey struct{}

// ForPrincipal says whose statements run under a context, so that the engine can share its memory among principals.
func ForPrincipal(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, principalKey{}, id)
}

// Principal gives the id that ForPrincipal set. It is empty for govd's own work.
func Principal(ctx context.Context) string {
	if id, ok := ctx.Value(principalKey{}).(string); ok && !IsOwnWork(ctx) {
		return id
	}
	return ""
}
