package audit

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/govd/govd/audit/internal/outbox"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
)

const (
	drainEvery   = time.Second
	compactEvery = 30 * time.Second
	pruneEvery   = time.Hour
	stopTimeout  = 10 * time.Second
)

// Flush returns once the table has every event that was finished before the
// call, in any process. It does not wait for unfinished ones.
func (l *Log) Flush(ctx context.Context) error {
	l.storeOutcomes()
	if err := l.settleOrphans(ctx); err != nil {
		return err
	}
	_, target, err := outbox.Span(ctx, l.db)
	if err != nil || target == 0 {
		return err
	}
	select {
	case l.draining <- struct{}{}:
		defer func() { <-l.draining }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for {
		if first, _, err := outbox.Span(ctx, l.db); err != nil || first == 0 || first > target {
			return err
		}
		held, err := l.db.WithLease(ctx, "audit-drain", func(ctx context.Context, _ *metastore.Lease) error { return l.drainer.Step(ctx) })
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if l.backedUp.Store(err != nil); err != nil {
			return err
		}
		if !held {
			time.Sleep(5 * time.Millisecond)
		}
	}
}

// Resume brings a just-restored metastore up to date with the audit table. No other process may have the metastore
// open. It fails if the table and the metastore do not belong together.
func (l *Log) Resume(ctx context.Context) error { return l.drainer.Resume(ctx) }

// Run drains the outbox, publishes checkpoints, compacts the table and applies retention, until ctx ends. Whatever
// fails is logged and tried again.
func (l *Log) Run(ctx context.Context) {
	var wg sync.WaitGroup
	wg.Go(func() { l.repeat(ctx, "write the audit table", drainEvery, l.Flush) })
	wg.Go(func() { l.repeat(ctx, "compact the audit table", compactEvery, l.Compact) })
	wg.Go(func() { l.repeat(ctx, "apply the audit log's retention", pruneEvery, l.prune) })
	wg.Go(func() {
		l.repeat(ctx, "send an audit checkpoint", max(l.options.CheckpointEvery, time.Second), l.Publish)
	})
	wg.Wait()
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	if err := errors.Join(l.Flush(last), l.Publish(last)); err != nil {
		l.options.Logger.Error("cannot finish the audit log's work; the next start will", "error", fault.From(err))
	}
}

// repeat logs only the start and the end of a run of failures.
func (l *Log) repeat(ctx context.Context, what string, every time.Duration, do func(context.Context) error) {
	for failing := false; ctx.Err() == nil; {
		err := do(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			l.options.Logger.Error("cannot "+what, "error", fault.From(err))
		} else if err == nil && failing {
			l.options.Logger.Info("can " + what + " again")
		}
		failing = err != nil
		select {
		case <-ctx.Done():
		case <-time.After(every):
		}
	}
}
