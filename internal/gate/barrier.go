package gate

import (
	"context"
	"slices"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
)

// The names of two counters in the metastore. Drain raises barrier, and each request reads it before resolving any
// name. If Drain tires of waiting, it raises abort to match, which stops every request that read a lower barrier.
const (
	barrier = "gate.barrier"
	abort   = "gate.abort"

	// abortWait is how long aborted requests get to end.
	abortWait = 30 * time.Second
)

var errAborted = fault.New(fault.Conflict, "the statement was stopped because an erasure could wait for it no longer; run it again")

// Drain returns once no request, in any process, can still act on a version of
// a table from before the call. Requests that outlast timeout are aborted. The
// caller must not be inside a request of its own.
func (g *Gate) Drain(ctx context.Context, timeout time.Duration) error {
	raised, err := g.raiseBarrier(ctx)
	if err != nil {
		return err
	}
	older, err := g.Audit.Running(ctx)
	if err != nil {
		return err
	}
	if older, err = g.await(ctx, older, timeout); err != nil || len(older) == 0 {
		return err
	}
	err = g.DB.Update(ctx, func(tx *metastore.Tx) error {
		at, err := metastore.Revision(ctx, tx, abort)
		for err == nil && at < raised {
			at, err = tx.Bump(ctx, abort)
		}
		return err
	})
	if err != nil {
		return err
	}
	if older, err = g.await(ctx, older, abortWait); err != nil || len(older) == 0 {
		return err
	}
	return fault.New(fault.Unavailable, "%d older statements will not stop", len(older))
}

// await waits up to limit for the requests with these audit event ids to end, and returns those still running.
func (g *Gate) await(ctx context.Context, events []string, limit time.Duration) ([]string, error) {
	for deadline := time.Now().Add(limit); len(events) > 0 && time.Now().Before(deadline); {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
		running, err := g.Audit.Running(ctx)
		if err != nil {
			return nil, err
		}
		events = slices.DeleteFunc(events, func(id string) bool { return !slices.Contains(running, id) })
	}
	return events, nil
}

// ForgetEverywhere makes every process drop its cached table state before its next request. Unlike Drain, it neither
// waits for running requests nor stops them.
func (g *Gate) ForgetEverywhere(ctx context.Context) error {
	g.config.Forget()
	_, err := g.raiseBarrier(ctx)
	return err
}

func (g *Gate) raiseBarrier(ctx context.Context) (raised int64, err error) {
	err = g.DB.Update(ctx, func(tx *metastore.Tx) (err error) {
		raised, err = tx.Bump(ctx, barrier)
		return err
	})
	return raised, err
}
