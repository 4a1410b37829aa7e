package audit

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/govd/govd/audit/internal/outbox"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/jobs"
)

const stopTimeout = 10 * time.Second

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
		held, err := l.db.WithLease(ctx, "audit-drain", l.drainer.Step)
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

// Jobs lists the log's background work. Call Stop once it has ended.
func (l *Log) Jobs() []jobs.Job {
	return []jobs.Job{
		{Name: "write the audit table", Every: time.Second, Do: l.Flush},
		{Name: "compact the audit table", Every: 30 * time.Second, Do: l.Compact},
		{Name: "apply the audit log's retention", Every: time.Hour, Do: l.prune},
		{Name: "send an audit checkpoint", Every: max(l.options.CheckpointEvery, time.Second), Do: l.Publish},
	}
}

// Stop writes the last events to the table and publishes their checkpoint, even if ctx has ended. The events are
// durable either way, so a failure is only logged.
func (l *Log) Stop(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	if err := errors.Join(l.Flush(ctx), l.Publish(ctx)); err != nil {
		slog.Error("cannot finish the audit log's work; the next start will", "error", fault.From(err))
	}
}
