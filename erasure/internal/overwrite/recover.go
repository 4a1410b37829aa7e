package overwrite

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"

	"github.com/govd/govd/audit"
	"github.com/govd/govd/erasure/internal/deletion"
	"github.com/govd/govd/erasure/internal/suppression"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/internal/webhooks"
)

// recover handles a table's overwritten commits. It reports each one, and resets govd's view of the table to what
// the log now says. If an erasure's commit was lost, recover redoes it where possible, and in any case schedules a
// check for erased people who are back.
func (w Watcher) recover(ctx context.Context, location string) error {
	watched, err := w.list(ctx, "location = ?", location)
	if err != nil {
		return err
	}
	table, err := w.tableAt(ctx, location)
	if err != nil {
		return err
	}
	var lost []commit
	var swaps []swap
	for _, c := range watched {
		var s swap
		if isLost, err := w.isLost(ctx, c); err != nil {
			return err
		} else if !isLost {
			continue
		}
		if lost = append(lost, c); json.Unmarshal([]byte(c.swap), &s) == nil && s.Removed != nil {
			swaps = append(swaps, s)
		}
	}
	redone := false
	if table != nil && lost != nil {
		touch := func(r *gate.Request) { r.NoteObject(table.Object) }
		err = w.Gate.Unattended(ctx, gate.Call{Service: "tables", Action: "recoverCommits"}, touch,
			func(ctx context.Context, p *gate.Permit) (err error) {
				if err = w.followLog(ctx, p.Raw().Access(table.Object), lost); err == nil && swaps != nil {
					redone, err = w.redo(ctx, p.Raw(), table, swaps)
				}
				return err
			})
		if err != nil {
			return err
		}
	}
	return w.Gate.DB.Update(ctx, func(tx *metastore.Tx) error {
		for _, c := range lost {
			// The folder of a dropped table may have been used again.
			if table != nil {
				if err := w.report(ctx, tx, table, c, redone); err != nil {
					return err
				}
			}
			if err := c.forget(ctx, tx); err != nil {
				return err
			}
		}
		return nil
	})
}

// followLog discards the cached snapshots and the checkpoints that were built on the lost commits. They would go on
// showing govd's rows, and hiding the other writer's.
func (w Watcher) followLog(ctx context.Context, access gate.Access, lost []commit) error {
	opened, err := w.Tables.Open(access)
	if err != nil {
		return err
	}
	first := slices.MinFunc(lost, func(a, b commit) int { return cmp.Compare(a.version, b.version) })
	// Clear the caches before the repair, so that no more wrong checkpoints are written, and again after it, to
	// drop what was read from the wrong ones.
	if err := w.Gate.ForgetEverywhere(ctx); err != nil {
		return err
	}
	if err := opened.Table.RepairCheckpoints(ctx, first.version); err != nil {
		return err
	}
	return w.Gate.ForgetEverywhere(ctx)
}

// tableAt gives nil if no table is at a location any more.
func (w Watcher) tableAt(ctx context.Context, location string) (*graph.Table, error) {
	g, err := graph.Load(ctx, w.Gate.DB)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(g.Tables, func(t *graph.Table) bool { return w.Gate.Layout.Of(t.Object) == location }); i >= 0 {
		return g.Tables[i], nil
	}
	return nil, nil
}

func (w Watcher) report(ctx context.Context, tx *metastore.Tx, table *graph.Table, c commit, redone bool) error {
	params := map[string]string{"version": fmt.Sprint(c.version), "operation": c.operation, "commit_id": c.id}
	data := map[string]any{"table": table.FullName(), "version": c.version, "operation": c.operation}
	if c.operation == deletion.Operation {
		params["redone"], data["redone"] = fmt.Sprint(redone), redone
		if err := suppression.SetRecheck(ctx, tx, true); err != nil {
			return err
		}
	}
	const message = "another writer has overwritten a commit of govd's"
	slog.WarnContext(ctx, message, "table_id", table.ID, "version", c.version, "operation", c.operation)
	return errors.Join(
		w.Gate.Audit.RecordIn(ctx, tx, audit.Event{Service: "tables", Action: "commitOverwritten", ActorName: "govd",
			Objects: []string{table.FullName()}, Params: params, Status: http.StatusConflict, Error: message}),
		w.Notices.Add(ctx, tx, webhooks.Notice{Event: webhooks.CommitOverwritten, Data: data}))
}

// redo repeats an erasure's overwritten commits. Without them the log again names the old files, which the erasure
// has since purged, so redo commits the erasure's replacement files in their place.
func (w Watcher) redo(ctx context.Context, raw gate.RawPermit, table *graph.Table, swaps []swap) (done bool, err error) {
	folder, err := subjects.List(ctx, w.Tables, raw, table)
	if err != nil || folder.Snapshot == nil || folder.Snapshot.Snapshot == nil {
		return false, err
	}
	removed, added, ok := against(folder.Snapshot.Snapshot, swaps)
	if !ok {
		return false, nil
	}
	// If the old files are still intact, leave the work to a new erasure, whose deletes also reach the change feed.
	if purged, err := tables.AnyPurged(ctx, folder.Snapshot.Table, removed); !purged {
		return false, err
	}
	touch := func(r *gate.Request) { r.NoteObject(table.Object) }
	err = w.Gate.Unattended(ctx, gate.Call{Service: "erasure", Action: "erasure.redo"}, touch,
		func(ctx context.Context, p *gate.Permit) error {
			return deletion.Deleter{Permit: p}.Commit(ctx, folder, func(writer *tables.Writer) error {
				return writer.Reinstate(ctx, removed, added)
			})
		})
	if errors.Is(err, storage.ErrNotFound) {
		return false, nil // a VACUUM has taken the erasure's files, which no commit named any more
	}
	return err == nil, err
}
