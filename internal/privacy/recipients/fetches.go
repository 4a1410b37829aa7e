// Package recipients records which rows each recipient of a share has fetched, and works out from that who has
// received a person's data.
//
// The record has no personal value: it knows a stored file by a digest of its name, and a row by its position.
package recipients

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/govd/govd/internal/metastore"
)

const namesAtOnce = 500

// Content is what a served file holds of one table.
type Content struct {
	// Table is the table's id.
	Table string
	// Source is the SourceOf the stored file that the rows are from. It is "" if the rows cannot be told, as for a view.
	Source string
	// Rows has their positions in that file. It is nil for all of them.
	Rows *roaring64.Bitmap
	// Clear has the keys of the columns that had no mask.
	Clear []string
	// Feed is set for a file of the change feed.
	Feed bool
}

// SourceOf identifies a stored file without its name, which can hold partition values.
func SourceOf(table, name string) string { return digest(table, name) }

func digest(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:16])
}

// Migrate creates or upgrades the package's tables. served_contents describes the files that can be fetched now, and
// recipient_fetches keeps for good what was fetched.
func Migrate(ctx context.Context, db *metastore.DB) error {
	return db.Migrate(ctx, "recipients", `
		CREATE TABLE served_contents (
			file TEXT NOT NULL, object TEXT NOT NULL, digest TEXT NOT NULL, source TEXT NOT NULL, positions BLOB NOT NULL,
			clear TEXT NOT NULL, feed BIGINT NOT NULL, PRIMARY KEY (file, object));
		CREATE TABLE recipient_fetches (
			object TEXT NOT NULL, recipient TEXT NOT NULL, digest TEXT NOT NULL, source TEXT NOT NULL, positions BLOB NOT NULL,
			clear TEXT NOT NULL, feed BIGINT NOT NULL, fetched BIGINT NOT NULL, PRIMARY KEY (object, recipient, digest));`)
}

// Described reports which of some served files have their contents recorded.
func Described(ctx context.Context, q metastore.Querier, files []string) (map[string]bool, error) {
	described := map[string]bool{}
	for some := range slices.Chunk(files, namesAtOnce) {
		list, args := metastore.In(some)
		found, err := metastore.Column[string](ctx, q, "SELECT file FROM served_contents WHERE file IN "+list, args...)
		if err != nil {
			return nil, err
		}
		for _, file := range found {
			described[file] = true
		}
	}
	return described, nil
}

// Describe records what a served file holds.
func Describe(ctx context.Context, tx *metastore.Tx, file string, contents []Content) error {
	for _, c := range contents {
		positions, feed := []byte{}, map[bool]int64{true: 1}[c.Feed]
		columns, err := json.Marshal(c.Clear)
		if c.Rows != nil && err == nil {
			c.Rows.RunOptimize()
			positions, err = c.Rows.ToBytes()
		}
		if err == nil {
			_, err = tx.Exec(ctx, "INSERT INTO served_contents VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
				file, c.Table, digest(c.Source, positions, columns, feed), c.Source, positions, string(columns), feed)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// NoteFetch durably records that a recipient fetches a file, unless they have fetched the same rows before. It reports
// false if the file's contents are not recorded, and the file must then not be served.
func NoteFetch(ctx context.Context, db *metastore.DB, recipient, file string) (described bool, err error) {
	const noted = `SELECT (SELECT count(*) FROM recipient_fetches f WHERE f.object = c.object AND f.recipient = ? AND f.digest = c.digest)
		FROM served_contents c WHERE file = ?`
	counts, err := metastore.Column[int64](ctx, db, noted, recipient, file)
	if slices.Contains(counts, 0) {
		err = db.Update(ctx, func(tx *metastore.Tx) error {
			_, err := tx.Exec(ctx, `INSERT INTO recipient_fetches
				SELECT object, CAST(? AS VARCHAR), digest, source, positions, clear, feed, CAST(? AS BIGINT) FROM served_contents WHERE file = ?
				ON CONFLICT DO NOTHING`, recipient, time.Now().UnixMilli(), file)
			if err == nil {
				counts, err = metastore.Column[int64](ctx, tx, noted, recipient, file)
			}
			return err
		})
	}
	return len(counts) > 0, err
}

// Prune forgets the contents of the files that served no longer lists. What was fetched stays recorded.
func Prune(ctx context.Context, db *metastore.DB, served func() ([]string, error)) error {
	files, err := metastore.Column[string](ctx, db, "SELECT DISTINCT file FROM served_contents")
	if len(files) == 0 {
		return err
	}
	kept, err := served()
	if err != nil {
		return err
	}
	slices.Sort(kept)
	files = slices.DeleteFunc(files, func(file string) bool { _, found := slices.BinarySearch(kept, file); return found })
	for some := range slices.Chunk(files, namesAtOnce) {
		list, args := metastore.In(some)
		err := db.UpdateUnsynced(ctx, func(tx *metastore.Tx) error {
			_, err := tx.Exec(ctx, "DELETE FROM served_contents WHERE file IN "+list, args...)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
