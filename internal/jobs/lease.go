package jobs

import (
	"context"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
)

// A wait for a lease polls, with a pause that doubles between these bounds.
const (
	firstPoll   = 5 * time.Millisecond
	longestPoll = 100 * time.Millisecond
)

// IfFree runs do under the named lease, and does nothing if someone else holds it.
func IfFree(ctx context.Context, db *metastore.DB, lease string, do func(context.Context) error) error {
	_, err := db.WithLease(ctx, lease, do)
	return err
}

// WhenFree waits for the named lease, and runs do under it.
func WhenFree(ctx context.Context, db *metastore.DB, lease string, do func(context.Context) error) error {
	for pause := firstPoll; ; pause = min(2*pause, longestPoll) {
		if held, err := db.WithLease(ctx, lease, do); held || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return fault.From(ctx.Err())
		case <-time.After(pause):
		}
	}
}
