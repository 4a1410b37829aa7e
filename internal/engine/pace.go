package engine

import "context"

// Pacer waits for a statement's turn to run, and then runs part, a piece of its work. If ctx ends first, it
// runs part at once.
type Pacer func(ctx context.Context, part func())

type pacerKey struct{}

// WithPacer gives a context under which Rows compute each further batch through pace.
func WithPacer(ctx context.Context, pace Pacer) context.Context {
	return context.WithValue(ctx, pacerKey{}, pace)
}

// Paced runs part through the context's Pacer, if it has one.
func Paced(ctx context.Context, part func()) {
	if pace, ok := ctx.Value(pacerKey{}).(Pacer); ok {
		pace(ctx, part)
	} else {
		part()
	}
}
