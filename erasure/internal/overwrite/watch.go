// Package overwrite notices when another engine has overwritten a commit of govd's.
//
// govd creates each commit with a conditional put. Delta-Spark's default log store on S3 looks
// whether the version is free and then puts without a condition, so it can replace a commit
// that lands in between. Each commit is therefore read again, a few times over an hour.
package overwrite

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"math"
	"time"

	"github.com/govd/govd/erasure/internal/deletion"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/jobs"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/internal/webhooks"
	"github.com/govd/govd/lakehouse"
)

const (
	// A commit is first re-read after firstLook, then whenever its age has grown by the factor backOff, and for the
	// last time once it is older than watchFor.
	firstLook = 2 * time.Second
	backOff   = 4
	watchFor  = time.Hour
	// forgetAfter is how long an overdue commit stays on record. It bounds the record when no server runs to check
	// it.
	forgetAfter = 30 * 24 * time.Hour
)

// Watcher watches the commits of one metastore's tables.
type Watcher struct {
	Gate    *gate.Gate
	Tables  *tables.Tables
	Notices *webhooks.Outbox
}

// commit is a govd commit that is still being watched.
type commit struct {
	location, id, operation string
	version, madeMillis     int64
	// swap is a swap in JSON, for an erasure's commit.
	swap string
}

// Migrate creates or upgrades the package's table.
func Migrate(ctx context.Context, db *metastore.DB) error {
	return db.Migrate(ctx, "erasure.commits", `
		CREATE TABLE recent_commits (location TEXT NOT NULL, version BIGINT NOT NULL, id TEXT NOT NULL, operation TEXT NOT NULL,
			made BIGINT NOT NULL, due BIGINT NOT NULL, swap TEXT NOT NULL, PRIMARY KEY (location, version, id));
		CREATE INDEX recent_commits_by_due ON recent_commits (due);`)
}

// Watch starts to watch a commit. A failure is only logged, since the commit has already succeeded.
func Watch(ctx context.Context, db *metastore.DB, location string, version int64, c *lakehouse.Commit) {
	ctx, now := metastore.Detach(ctx), time.Now()
	var encoded []byte
	if c.Operation == deletion.Operation {
		encoded, _ = json.Marshal(swapOf(c)) // of strings and numbers, so it cannot fail
	}
	err := db.UpdateUnsynced(ctx, func(tx *metastore.Tx) error {
		if _, err := tx.Exec(ctx, "DELETE FROM recent_commits WHERE due < ?", now.Add(-forgetAfter).UnixMilli()); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, "INSERT INTO recent_commits VALUES (?, ?, ?, ?, ?, ?, ?)",
			location, version, c.ID, c.Operation, now.UnixMilli(), now.Add(firstLook).UnixMilli(), string(encoded))
		return err
	})
	if err != nil {
		slog.WarnContext(ctx, "could not start to watch a commit", "commit_id", c.ID, "error", fault.From(err))
	}
}

// CheckDue reads the commits whose time has come, and deals with those that were overwritten.
func (w Watcher) CheckDue(ctx context.Context, retries *jobs.Retries) error {
	return w.check(ctx, time.Now().UnixMilli(), retries)
}

// CheckAll is CheckDue for every commit that is watched.
func (w Watcher) CheckAll(ctx context.Context) error { return w.check(ctx, math.MaxInt64, nil) }

func (w Watcher) check(ctx context.Context, dueBy int64, retries *jobs.Retries) error {
	if due, err := w.due(ctx, dueBy); len(due) == 0 {
		return err
	}
	return jobs.IfFree(ctx, w.Gate.DB, "recent commits", func(ctx context.Context) error {
		due, err := w.due(ctx, dueBy)
		if err != nil {
			return err
		}
		// One table that cannot be read must not keep the others from being checked.
		var failures error
		suspect := map[string]bool{}
		var standing []commit
		for _, c := range due {
			lost, err := w.isLost(ctx, c)
			// A commit that could not be read stays due, however old it is.
			if failures = errors.Join(failures, err); lost {
				suspect[c.location] = true
			} else if err == nil {
				standing = append(standing, c)
			}
		}
		for location := range suspect {
			failures = errors.Join(failures, retries.Try(location, func() error { return w.recover(ctx, location) }))
		}
		return errors.Join(failures, w.postpone(ctx, standing))
	})
}

func (w Watcher) due(ctx context.Context, by int64) ([]commit, error) {
	return w.list(ctx, "due <= ?", by)
}

func (w Watcher) list(ctx context.Context, where string, arg any) ([]commit, error) {
	return metastore.Select(ctx, w.Gate.DB, func(c *commit) []any {
		return []any{&c.location, &c.version, &c.id, &c.operation, &c.madeMillis, &c.swap}
	}, "SELECT location, version, id, operation, made, swap FROM recent_commits WHERE "+where+" ORDER BY made, version", arg)
}

// isLost reports whether the log now has a different commit at c's version. A commit that log cleanup has removed
// does not count as lost.
func (w Watcher) isLost(ctx context.Context, c commit) (bool, error) {
	id, err := w.Tables.CommitID(ctx, c.location, c.version)
	if errors.Is(err, storage.ErrNotFound) {
		return false, nil
	}
	return err == nil && id != c.id, err
}

// postpone sets when each commit is read next, and forgets those that are old enough.
func (w Watcher) postpone(ctx context.Context, commits []commit) error {
	now := time.Now().UnixMilli()
	return w.Gate.DB.UpdateUnsynced(ctx, func(tx *metastore.Tx) (err error) {
		for _, c := range commits {
			if age := now - c.madeMillis; age > watchFor.Milliseconds() {
				err = c.forget(ctx, tx)
			} else {
				_, err = tx.Exec(ctx, "UPDATE recent_commits SET due = ? WHERE location = ? AND version = ? AND id = ?",
					c.madeMillis+max(backOff*age, firstLook.Milliseconds()), c.location, c.version, c.id)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (c commit) forget(ctx context.Context, tx *metastore.Tx) error {
	_, err := tx.Exec(ctx, "DELETE FROM recent_commits WHERE location = ? AND version = ? AND id = ?", c.location, c.version, c.id)
	return err
}
