// Package outbox holds audit events in the metastore until the audit table has them.
//
// An event is either begun (its outcome is not known yet) or queued (it is finished). It moves from begun to queued
// at most once, however many processes try.
package outbox

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/govd/govd/audit/internal/event"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
)

// Migrate creates or upgrades the tables.
func Migrate(ctx context.Context, db *metastore.DB) error {
	return db.Migrate(ctx, "audit-outbox", `
		CREATE TABLE audit_begun (id TEXT PRIMARY KEY, process TEXT NOT NULL, event TEXT NOT NULL);
		CREATE TABLE audit_queue (place BIGINT PRIMARY KEY, id TEXT NOT NULL, micros BIGINT NOT NULL, event TEXT NOT NULL);
		CREATE TABLE audit_dropped (place BIGINT NOT NULL);
		INSERT INTO audit_dropped VALUES (0);`)
}

// Entry is an encoded event. Encode it before starting a transaction, so that other writers do not wait for the
// encoding.
type Entry struct{ id, text string }

// Encode makes an Entry.
func Encode(row *event.Row) Entry {
	text, _ := json.Marshal(row) // strings, numbers and this clock's times always encode
	return Entry{row.ID, string(text)}
}

// Begin stores an event whose outcome is to come.
func (e Entry) Begin(ctx context.Context, tx *metastore.Tx, process string) error {
	_, err := tx.Exec(ctx, "INSERT INTO audit_begun VALUES (?, ?, ?)", e.id, process, e.text)
	return err
}

// Amend updates a begun event. It fails if the event is finished, since nothing more can be recorded under it.
func (e Entry) Amend(ctx context.Context, tx *metastore.Tx) error {
	n, err := tx.Exec(ctx, "UPDATE audit_begun SET event = ? WHERE id = ?", e.text, e.id)
	if err == nil && n == 0 {
		return fault.New(fault.Internal, "the audit event %s is already finished", e.id)
	}
	return err
}

// Finish queues a begun event, unless that was done already.
func (e Entry) Finish(ctx context.Context, tx *metastore.Tx) error {
	if n, err := tx.Exec(ctx, "DELETE FROM audit_begun WHERE id = ?", e.id); err != nil || n == 0 {
		return err
	}
	return e.Queue(ctx, tx)
}

// Queue stores a finished event. Its time is taken here, where writers run one
// at a time, so that time and order agree.
func (e Entry) Queue(ctx context.Context, tx *metastore.Tx) error {
	_, err := tx.Exec(ctx, `INSERT INTO audit_queue VALUES (
		1 + coalesce((SELECT max(place) FROM audit_queue), (SELECT place FROM audit_dropped)), ?, ?, ?)`,
		e.id, time.Now().UnixMicro(), e.text)
	return err
}

// Span gives the first and last places in the queue, or zeros if it is empty.
func Span(ctx context.Context, q metastore.Querier) (first, last int64, err error) {
	err = q.QueryRowContext(ctx, `SELECT coalesce((SELECT min(place) FROM audit_queue), 0),
		coalesce((SELECT max(place) FROM audit_queue), 0)`).Scan(&first, &last)
	return first, last, err
}

// Peek returns the oldest queued events, up to a count and about a size in
// bytes, and the place of the last. They are of one date, so that retention can
// drop a date without splitting a signed batch.
func Peek(ctx context.Context, q metastore.Querier, count, size int) (batch []event.Row, place int64, err error) {
	rows, err := q.QueryContext(ctx, "SELECT place, micros, event FROM audit_queue ORDER BY place LIMIT ?", count)
	if err != nil {
		return nil, 0, err
	}
	defer rows.Close()
	for size > 0 && rows.Next() {
		var text []byte
		var next, micros int64
		if err := rows.Scan(&next, &micros, &text); err != nil {
			return nil, 0, err
		}
		row, err := decode(text)
		if err != nil {
			return nil, 0, fmt.Errorf("at place %d: %w", next, err)
		}
		if row.Time = time.UnixMicro(micros).UTC(); len(batch) > 0 && row.Date() != batch[0].Date() {
			break
		}
		batch, place, size = append(batch, row), next, size-len(text)
	}
	return batch, place, rows.Err()
}

// Drop removes the queued events through a position. Positions are never reused.
func Drop(ctx context.Context, tx *metastore.Tx, through int64) error {
	_, err := tx.Exec(ctx, "DELETE FROM audit_queue WHERE place <= ?", through)
	if err == nil {
		_, err = tx.Exec(ctx, "UPDATE audit_dropped SET place = ?", through)
	}
	return err
}

// Forget removes events, begun or queued, that the table turns out to have.
func Forget(ctx context.Context, tx *metastore.Tx, ids []string) error {
	list, args := metastore.In(ids)
	if _, err := tx.Exec(ctx, "DELETE FROM audit_begun WHERE id IN "+list, args...); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, "DELETE FROM audit_queue WHERE id IN "+list, args...)
	return err
}

// Begun lists the ids of unfinished events: as running if their process is alive, and as orphaned if it is not.
func Begun(ctx context.Context, db *metastore.DB) (running, orphaned []string, err error) {
	type entry struct{ id, process string }
	entries, err := metastore.Select(ctx, db, func(e *entry) []any { return []any{&e.id, &e.process} },
		"SELECT id, process FROM audit_begun ORDER BY id")
	alive := map[string]bool{db.Process(): true}
	for _, e := range entries {
		if _, known := alive[e.process]; !known {
			alive[e.process] = db.Alive(e.process)
		}
		if alive[e.process] {
			running = append(running, e.id)
		} else {
			orphaned = append(orphaned, e.id)
		}
	}
	return running, orphaned, err
}

// Load returns a begun event, or nil if it has been finished.
func Load(ctx context.Context, q metastore.Querier, id string) (*event.Row, error) {
	texts, err := metastore.Column[[]byte](ctx, q, "SELECT event FROM audit_begun WHERE id = ?", id)
	if err != nil || len(texts) == 0 {
		return nil, err
	}
	row, err := decode(texts[0])
	return &row, err
}

func decode(text []byte) (event.Row, error) {
	var row event.Row
	if json.Unmarshal(text, &row) != nil || row.Format != event.Format {
		return row, fault.New(fault.Corrupt, "an event in the audit outbox is damaged, or was written by a newer govd")
	}
	return row, nil
}
