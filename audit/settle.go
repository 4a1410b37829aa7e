package audit

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/govd/govd/audit/internal/event"
	"github.com/govd/govd/audit/internal/outbox"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/lakehouse"
)

// settleOrphans finishes the events of processes that died.
func (l *Log) settleOrphans(ctx context.Context) error {
	_, orphaned, err := outbox.Begun(ctx, l.db)
	for _, id := range orphaned {
		row, err := outbox.Load(ctx, l.db, id)
		if err != nil {
			return err
		}
		if row == nil {
			continue
		}
		if row.Params == nil {
			row.Params = map[string]string{}
		}
		row.Params["interrupted"] = "true"
		intended := len(row.Commits)
		switch landed := l.settleCommits(ctx, row, false); {
		case intended == 0:
			row.Response = response(http.StatusInternalServerError,
				"the process ended before it recorded an outcome; rows may have been returned")
		case landed == intended:
			row.Response = response(http.StatusOK, "")
		default:
			row.Response = response(http.StatusInternalServerError,
				fmt.Sprintf("the process ended with %d of %d commits known to be made", landed, intended))
		}
		if err := l.finish(*row); err != nil {
			return err
		}
	}
	return err
}

// settleCommits checks in the Delta logs which of an event's commits succeeded, and returns how many did. For each
// that succeeded it records the digests of its log files. A commit that failed is dropped from the event, and one
// whose outcome is unknown is left as it is.
func (l *Log) settleCommits(ctx context.Context, row *event.Row, succeeded bool) (landed int) {
	for _, c := range slices.Clone(row.Commits) {
		name := lakehouse.CommitName(c.Version)
		store, err := l.options.Stores(c.Location)
		if err != nil {
			continue
		}
		t := lakehouse.Open(store)
		actions, err := t.ReadLogFile(ctx, name)
		switch {
		case errors.Is(err, storage.ErrNotFound):
			// Log cleanup may have taken a commit that did land.
			if h, err := t.History(ctx); !succeeded && (errors.Is(err, lakehouse.ErrNoTable) || err == nil && h.Latest() < c.Version) {
				forgetCommit(row, c.TableID, c.ID)
			}
		case err != nil:
		case slices.ContainsFunc(actions, func(a lakehouse.Action) bool { return a.CommitInfo != nil && a.CommitInfo.ID == c.ID }):
			landed++
			if content, _, err := storage.ReadAll(ctx, store, name); err == nil {
				row.Files = append(row.Files, storedFiles(c.TableID, c.ID, []File{{Path: name, SHA256: digest(content)}})...)
			}
			// Record the absence of a checkpoint too, so that a forged checkpoint cannot pass for govd's own.
			checkpoint := lakehouse.CheckpointName(c.Version)
			if sum, err := fileDigest(ctx, store, checkpoint); err == nil || errors.Is(err, storage.ErrNotFound) {
				row.Files = append(row.Files, storedFiles(c.TableID, c.ID, []File{{Path: checkpoint, SHA256: sum}})...)
			}
		default:
			forgetCommit(row, c.TableID, c.ID)
		}
	}
	return landed
}

// forgetCommit drops a commit and its files from an event. It matches the table as well as the id, since one
// request's commits to several tables may share an id.
func forgetCommit(row *event.Row, table, id string) {
	row.Commits = slices.DeleteFunc(row.Commits, func(c event.Commit) bool { return c.TableID == table && c.ID == id })
	row.Files = slices.DeleteFunc(row.Files, func(f event.File) bool { return f.TableID == table && f.CommitID == id })
}
