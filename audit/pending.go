package audit

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"

	"github.com/govd/govd/audit/internal/event"
	"github.com/govd/govd/audit/internal/outbox"
	"github.com/govd/govd/internal/accesshistory"
	"github.com/govd/govd/internal/metastore"
)

// Pending is an event whose outcome is not known yet. It reaches the table exactly once: through Finish or, if the
// process dies first, through the drainer.
type Pending struct {
	log *Log
	id  string

	mu  sync.Mutex
	row event.Row
}

// Begin returns once the event is durable; only then may any row be returned to the user. The caller must call
// Finish.
func (l *Log) Begin(ctx context.Context, e Event) (*Pending, error) {
	if err := l.admit(ctx, l.db); err != nil {
		return nil, err
	}
	row := e.row()
	entry := outbox.Encode(&row)
	err := l.write(func(ctx context.Context, tx *metastore.Tx) error { return entry.Begin(ctx, tx, l.db.Process()) })
	if err != nil {
		return nil, err
	}
	return &Pending{log: l, id: row.ID, row: row}, nil
}

// ID is the event's id.
func (p *Pending) ID() string { return p.id }

// WillCommit durably records that a commit is about to be tried. If also is not nil, it runs in the same
// transaction. Call WillCommit again for each further commit or attempt. The finished event keeps the commits that
// succeeded.
func (p *Pending) WillCommit(ctx context.Context, c TableCommit, also func(*metastore.Tx) error) error {
	return p.amend(ctx, also, func(row *event.Row) {
		forgetCommit(row, c.TableID, c.CommitID)
		row.Commits = append(row.Commits,
			event.Commit{TableID: c.TableID, Table: c.Name, Location: c.Location, Version: c.Version, ID: c.CommitID})
		row.Files = append(row.Files, storedFiles(c.TableID, c.CommitID, c.Files)...)
	})
}

// WillReplace returns once the intent to overwrite or remove files of a table,
// data or log, is durable. VerifyTables then accepts their new content or absence.
func (p *Pending) WillReplace(ctx context.Context, tableID string, files []File) error {
	return p.amend(ctx, nil, func(row *event.Row) { row.Files = append(row.Files, storedFiles(tableID, "", files)...) })
}

func (p *Pending) amend(ctx context.Context, also func(*metastore.Tx) error, change func(*event.Row)) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	row := p.copy()
	change(&row)
	err := p.log.db.Update(ctx, func(tx *metastore.Tx) error {
		if also != nil {
			if err := also(tx); err != nil {
				return err
			}
		}
		row.Changes = append(row.Changes, accesshistory.Take(tx)...)
		return outbox.Encode(&row).Amend(ctx, tx)
	})
	if err == nil {
		p.row = row
	}
	return err
}

// Finish returns once the outcome is durable; extra joins the event's
// parameters, and status 403 makes its decision Deny. If it fails, the log keeps
// trying. After a Finish, or a FinishIn that committed, it does nothing.
func (p *Pending) Finish(ctx context.Context, status int, message string, extra map[string]string) error {
	row := p.finished(ctx, status, message, extra)
	err := p.log.finish(row)
	if err != nil {
		p.log.unstored.LoadOrStore(p.id, row)
	}
	return err
}

// FinishIn is Finish as part of a transaction, and adds the access changes that the transaction has made so far. If
// the transaction fails, call Finish.
func (p *Pending) FinishIn(ctx context.Context, tx *metastore.Tx, status int, message string, extra map[string]string) error {
	row := p.finished(ctx, status, message, extra)
	row.Changes = append(row.Changes, accesshistory.Take(tx)...)
	return outbox.Encode(&row).Finish(ctx, tx)
}

func (p *Pending) finished(ctx context.Context, status int, message string, extra map[string]string) event.Row {
	p.mu.Lock()
	row := p.copy()
	p.mu.Unlock()
	row.Response = response(status, message)
	if status == http.StatusForbidden {
		row.Decision = Deny
	}
	maps.Copy(row.Params, extra)
	p.log.settleCommits(context.WithoutCancel(ctx), &row, status < http.StatusBadRequest)
	return row
}

func (p *Pending) copy() event.Row {
	row := p.row
	row.Params = map[string]string{}
	maps.Copy(row.Params, p.row.Params)
	row.Changes, row.Commits, row.Files = slices.Clone(row.Changes), slices.Clone(row.Commits), slices.Clone(row.Files)
	return row
}

func (l *Log) finish(row event.Row) error { return l.write(outbox.Encode(&row).Finish) }

// storeOutcomes tries again to store the outcomes that Finish could not.
func (l *Log) storeOutcomes() {
	l.unstored.Range(func(id, row any) bool {
		if l.finish(row.(event.Row)) != nil {
			return false
		}
		l.unstored.Delete(id)
		return true
	})
}
