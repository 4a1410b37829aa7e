package audit

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/govd/govd/audit/internal/outbox"
	"github.com/govd/govd/audit/internal/table"
	"github.com/govd/govd/audit/internal/tree"
	"github.com/govd/govd/audit/internal/verify"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/jobs"
	"github.com/govd/govd/lakehouse"
)

// retireAction is the action of the event that retention writes. That event's changes restate all access facts as
// of the last dropped event, whose seq is in the parameter last_seq.
const retireAction = "retireEvents"

// upkeepLease is separate from the drainer's lease, so that compaction and retention never hold up new events.
const upkeepLease = "audit-upkeep"

// Compact merges the table's small files, unless another process holds the upkeep lease.
func (l *Log) Compact(ctx context.Context) error {
	return jobs.IfFree(ctx, l.db, upkeepLease, l.table.Compact)
}

func (l *Log) prune(ctx context.Context) error {
	if days := l.options.RetainDays; days > 0 {
		if err := l.retire(ctx, time.Now().AddDate(0, 0, -days)); err != nil {
			return err
		}
	}
	return jobs.WhenFree(ctx, l.db, upkeepLease, func(ctx context.Context) error {
		_, err := l.table.Vacuum(ctx, 2*time.Hour)
		return err
	})
}

// retire drops the oldest events that are from before a date (UTC). It keeps their hashes, so every checkpoint can
// still be checked. It refuses to drop events that fail verification, since they are evidence.
func (l *Log) retire(ctx context.Context, before time.Time) error {
	date := before.UTC().Format(time.DateOnly)
	return jobs.WhenFree(ctx, l.db, upkeepLease, func(ctx context.Context) error {
		s, err := l.flushed(ctx)
		if err != nil {
			return err
		}
		old := table.Files(s)
		if i := slices.IndexFunc(old, func(f table.File) bool { return f.Date >= date }); i >= 0 {
			old = old[:i]
		}
		if len(old) == 0 {
			return nil
		}
		result, err := verify.Run(ctx, l.table, s, old, l.drainer.Signer.Key, nil)
		if err != nil {
			return err
		}
		defer result.Close()
		if len(result.Problems) > 0 {
			return fault.New(fault.Corrupt, "old audit events fail verification, and are kept: %v", result.Problems[0])
		}
		if result.Head.Size > result.Retired {
			if err := l.signRetirement(ctx, result, date); err != nil {
				return err
			}
		}
		_, err = l.table.Commit(ctx, s, lakehouse.Commit{Operation: "DELETE", Removes: table.Adds(old)})
		return err
	})
}

func (l *Log) signRetirement(ctx context.Context, verified *verify.Result, date string) error {
	c := tree.Checkpoint{Size: verified.Head.Size, Root: verified.Head.Root, Kind: tree.Retired, First: verified.Retired + 1}
	facts, _, err := l.replay(ctx, func(seq int64, _ time.Time) bool { return seq <= c.Size })
	if err != nil {
		return err
	}
	row := Event{Service: Service, Action: retireAction, Params: map[string]string{
		"first_seq": strconv.FormatInt(c.First, 10), "last_seq": strconv.FormatInt(c.Size, 10), "before": date}}.row()
	row.Changes = facts.Changes()
	if err := l.write(outbox.Encode(&row).Queue); err != nil {
		return err
	}
	leaves, root, err := verified.Leaves(c.First, c.Size)
	if err != nil {
		return err
	}
	c.RangeRoot = root
	signed, err := l.drainer.Signer.Seal(c)
	if err != nil {
		return err
	}
	return l.table.Retire(ctx, c.Size, leaves, signed)
}
