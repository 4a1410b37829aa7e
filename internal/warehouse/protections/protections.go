// Package protections keeps a record, outside the metastore, of the latest state of everything that restricts access
// or protects data. Restoring an older metastore then cannot bring back access that was taken away.
//
// The record is a folder with one encrypted file for each metastore.Entity, and a head file that reveals a missing or
// outdated one. See docs/compatibility.md.
package protections

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/govd/govd/audit"
	"github.com/govd/govd/internal/catalog/location"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/keys"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/storage"
)

// timeout is how long a change waits to be written to the record. After that, a later Flush writes it.
const timeout = 20 * time.Second

// Recorder keeps the record of one metastore.
type Recorder struct {
	DB     *metastore.DB
	Ring   *keys.Ring
	Audit  *audit.Log
	Store  storage.Store
	Layout location.Layout
	// Staged is set for a metastore that is not in use yet, which writes no record.
	Staged bool

	key      *keys.Key
	flushing sync.Mutex
	seenOpen atomic.Bool
}

// state is the metastore's view of the record. Revisions are Unix milliseconds, made
// unique, so that those of a restored metastore and of the lost one can be compared.
type state struct {
	// revision is the revision of the last change, and written that of the last change that is in the record.
	revision, written int64
	// total is the sum of every entity's revision.
	total int64
	// closed is the reason why requests are refused, or "" if the metastore is open.
	closed string
}

func readState(ctx context.Context, q metastore.Querier) (s state, err error) {
	err = q.QueryRowContext(ctx, "SELECT revision, written, total, closed FROM protection_state").Scan(&s.revision,
		&s.written, &s.total, &s.closed)
	return s, err
}

// Migrate creates or upgrades the package's tables, and starts to watch the metastore.
func (rec *Recorder) Migrate(ctx context.Context) (err error) {
	err = rec.DB.Migrate(ctx, "protections", `
		CREATE TABLE protection_revisions (entity TEXT PRIMARY KEY, revision BIGINT NOT NULL);
		CREATE INDEX protections_by_revision ON protection_revisions (revision);
		CREATE TABLE protection_state (
			id BIGINT PRIMARY KEY, revision BIGINT NOT NULL, written BIGINT NOT NULL, total BIGINT NOT NULL, closed TEXT NOT NULL);
		INSERT INTO protection_state VALUES (1, 0, 0, 0, '');`)
	if err == nil {
		rec.key, err = rec.Ring.Lifelong(ctx, "protections")
	}
	if err == nil {
		rec.DB.Watch(rec)
	}
	return err
}

// Committing implements metastore.Watcher.
func (rec *Recorder) Committing(ctx context.Context, tx *metastore.Tx, touched []string) error {
	s, err := readState(ctx, tx)
	if err != nil {
		return err
	}
	s.revision = max(s.revision+1, time.Now().UnixMilli())
	for _, entity := range touched {
		if err := s.revise(ctx, tx, entity, s.revision); err != nil {
			return err
		}
	}
	_, err = tx.Exec(ctx, "UPDATE protection_state SET revision = ?, total = ?", s.revision, s.total)
	return err
}

func (s *state) revise(ctx context.Context, tx *metastore.Tx, entity string, revision int64) error {
	var earlier int64
	err := tx.QueryRowContext(ctx, "SELECT coalesce(max(revision), 0) FROM protection_revisions WHERE entity = ?", entity).Scan(&earlier)
	if err == nil {
		_, err = tx.Exec(ctx, "INSERT INTO protection_revisions VALUES (?, ?) "+
			"ON CONFLICT (entity) DO UPDATE SET revision = excluded.revision", entity, revision)
	}
	s.total += revision - earlier
	return err
}

// Committed implements metastore.Watcher. The change is already in force, even if recording it fails.
func (rec *Recorder) Committed(ctx context.Context) {
	ctx, cancel := context.WithTimeout(metastore.Detach(ctx), timeout)
	defer cancel()
	if err := rec.Flush(ctx); err != nil {
		slog.Warn("a change of access is in force, but a restore would not replay it yet", "cause", fault.From(err).Error())
	}
}

// Closed returns an error while the metastore is closed after a restore, and nil otherwise.
func (rec *Recorder) Closed(ctx context.Context) error {
	if rec.seenOpen.Load() {
		return nil // a metastore is only ever closed at startup
	}
	s, err := readState(ctx, rec.DB)
	if err == nil && s.closed != "" {
		return fault.New(fault.Unavailable,
			"govd is closed: its metastore was restored, and what was revoked or protected since is unknown, because %s. "+
				"Put the newest record back and restore again; or repeat those changes with --dir, and run `govd reopen`", s.closed)
	}
	rec.seenOpen.Store(err == nil)
	return err
}
