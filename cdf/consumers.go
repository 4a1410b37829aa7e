package cdf

import (
	"context"
	"strings"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/personal"
)

// Consumer is a named reader of one table's feed.
type Consumer struct {
	TableID string
	Name    string // matched without regard to case
	// Owner is the id of the principal who advances the consumer's offset, or "" for govd itself.
	Owner string
	// Next is the first version that it has not yet processed.
	Next int64
	// ResyncFrom is greater than Next when changes that the consumer had not read were purged. The consumer must
	// then read the whole table again, at version ResyncFrom-1 or later.
	ResyncFrom int64
	Updated    time.Time
}

// MustResync reports whether c has missed changes for good.
func (c Consumer) MustResync() bool { return c.Next < c.ResyncFrom }

// Pending is the range that c has yet to process.
func (c Consumer) Pending() (Range, error) {
	if c.MustResync() {
		return Range{}, fault.New(fault.Conflict, "the consumer %s missed changes that have since been purged; read "+
			"the table afresh, and acknowledge that version (%d or later)",
			personal.Of(c.Name), c.ResyncFrom-1)
	}
	return Range{From: Bound{Version: &c.Next}}, nil
}

// Migrate makes the metastore ready for consumers.
func Migrate(ctx context.Context, db *metastore.DB) error {
	return db.Migrate(ctx, "cdf", `
CREATE TABLE feed_consumers (
	table_id TEXT NOT NULL, name_key TEXT NOT NULL, name TEXT NOT NULL, owner TEXT NOT NULL,
	next_version BIGINT NOT NULL, resync_from BIGINT NOT NULL, updated BIGINT NOT NULL,
	PRIMARY KEY (table_id, name_key))`)
}

// Register stores a new consumer.
func Register(ctx context.Context, tx *metastore.Tx, c Consumer) error {
	n, err := tx.Exec(ctx, `INSERT INTO feed_consumers VALUES (?, ?, ?, ?, ?, 0, ?) ON CONFLICT DO NOTHING`,
		c.TableID, strings.ToLower(c.Name), c.Name, c.Owner, c.Next, time.Now().UnixMilli())
	if err == nil && n == 0 {
		return fault.New(fault.AlreadyExists, "the table already has a consumer named %s", personal.Of(c.Name))
	}
	return err
}

// Consumers lists a table's consumers by name.
func Consumers(ctx context.Context, q metastore.Querier, tableID string) ([]Consumer, error) {
	type row struct {
		Consumer
		updated int64
	}
	rows, err := metastore.Select(ctx, q, func(r *row) []any {
		return []any{&r.TableID, &r.Name, &r.Owner, &r.Next, &r.ResyncFrom, &r.updated}
	},
		`SELECT table_id, name, owner, next_version, resync_from, updated FROM feed_consumers WHERE table_id = ? ORDER BY name_key`,
		tableID)
	consumers := make([]Consumer, len(rows))
	for i, r := range rows {
		consumers[i] = r.Consumer
		consumers[i].Updated = time.UnixMilli(r.updated).UTC()
	}
	return consumers, err
}

// Find returns one consumer.
func Find(ctx context.Context, q metastore.Querier, tableID, name string) (Consumer, error) {
	consumers, err := Consumers(ctx, q, tableID)
	if err != nil {
		return Consumer{}, err
	}
	for _, c := range consumers {
		if strings.EqualFold(c.Name, name) {
			return c, nil
		}
	}
	return Consumer{}, fault.New(fault.NotFound, "the table has no consumer named %s", personal.Of(name))
}

// Acknowledge records that c has processed every change through a version. An
// offset never moves back, so a late or repeated call does no harm.
func (c Consumer) Acknowledge(ctx context.Context, tx *metastore.Tx, version int64) error {
	_, err := tx.Exec(ctx,
		`UPDATE feed_consumers SET next_version = ?, updated = ? WHERE table_id = ? AND name_key = ? AND next_version <= ?`,
		version+1, time.Now().UnixMilli(), c.TableID, strings.ToLower(c.Name), version)
	return err
}

// Abandon records that the changes through a version are about to be purged,
// whether or not c has read them.
func (c Consumer) Abandon(ctx context.Context, tx *metastore.Tx, version int64) error {
	_, err := tx.Exec(ctx, `UPDATE feed_consumers SET resync_from = ? WHERE table_id = ? AND name_key = ? AND resync_from <= ?`,
		version+1, c.TableID, strings.ToLower(c.Name), version)
	return err
}

// Drop removes c.
func (c Consumer) Drop(ctx context.Context, tx *metastore.Tx) error {
	_, err := tx.Exec(ctx, `DELETE FROM feed_consumers WHERE table_id = ? AND name_key = ?`, c.TableID, strings.ToLower(c.Name))
	return err
}
