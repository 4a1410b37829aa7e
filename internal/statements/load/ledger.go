package load

import (
	"context"
	"crypto/sha256"
	"encoding/hex"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/statements/tablewrite"
	"github.com/govd/govd/lakehouse"
)

// Migrate creates or upgrades the package's tables.
func Migrate(ctx context.Context, db *metastore.DB) error {
	return db.Migrate(ctx, "loading", `
		CREATE TABLE load_batches (
			id BIGINT PRIMARY KEY, target TEXT NOT NULL, reader TEXT NOT NULL, settled BIGINT NOT NULL, file_schema TEXT NOT NULL);
		CREATE INDEX load_batches_by_target ON load_batches (target, reader);
		CREATE TABLE loaded_files (batch BIGINT NOT NULL, file_key TEXT NOT NULL, size BIGINT NOT NULL, PRIMARY KEY (batch, file_key));`)
}

// Dropping forgets what was loaded into a table that is being dropped.
func Dropping(ctx context.Context, tx *metastore.Tx, o *catalog.Object) error {
	return forget(ctx, tx, "target = ?", o.ID)
}

func forget(ctx context.Context, tx *metastore.Tx, where string, args ...any) error {
	if _, err := tx.Exec(ctx,
		"DELETE FROM loaded_files WHERE batch IN (SELECT id FROM load_batches WHERE "+where+")", args...); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, "DELETE FROM load_batches WHERE "+where, args...)
	return err
}

// file identifies a loaded file. Its key is a digest, since a path can name a person.
type file struct {
	key  string
	size int64
}

func keyOf(name string) string {
	digest := sha256.Sum256([]byte(name))
	return hex.EncodeToString(digest[:])
}

// ledger is the record of the files that one reader has loaded into one table.
//
// A batch of files is stored first, and counts as loaded only once the Delta commit that holds its rows names it in a
// txn action. The next batch marks it settled before its own commit replaces that action. So after a crash or a
// commit conflict at any point, the ledger still agrees with the rows.
type ledger struct {
	table, reader string
	// last is the batch that the table's log names, or 0.
	last   int64
	schema string
	loaded map[string]int64
	// lost is set if the metastore is older than the table.
	lost bool
}

func (l *ledger) application() string { return "govd/" + l.table + "/files/" + l.reader }

func readLedger(ctx context.Context, q metastore.Querier, t *tablewrite.Table, reader string) (*ledger, error) {
	l := &ledger{table: t.Object.ID, reader: reader, loaded: map[string]int64{}}
	if !t.Exists() {
		return l, nil
	}
	l.last, _ = t.Txn(l.application())
	schemas, err := metastore.Column[string](ctx, q,
		"SELECT file_schema FROM load_batches WHERE id = ? AND target = ? AND reader = ?", l.last, l.table, reader)
	if err != nil {
		return nil, err
	}
	if l.lost = l.last != 0 && len(schemas) == 0; len(schemas) > 0 {
		l.schema = schemas[0]
	}
	files, err := metastore.Select(ctx, q, func(f *file) []any { return []any{&f.key, &f.size} }, `
		SELECT f.file_key, f.size FROM load_batches b JOIN loaded_files f ON f.batch = b.id
		WHERE b.target = ? AND b.reader = ? AND (b.settled = 1 OR b.id = ?) ORDER BY b.id`, l.table, reader, l.last)
	for _, f := range files {
		l.loaded[f.key] = f.size
	}
	return l, err
}

var errLost = fault.New(fault.Conflict, "the metastore is older than the table, "+
	"and does not know which files it holds; refresh it in full, or load the missing files with the option force")

// record stores a batch, and returns the txn action that marks it as loaded once committed.
func (l *ledger) record(ctx context.Context, p *gate.Permit, files []file, schema string) (txn lakehouse.Txn, err error) {
	txn.AppID = l.application()
	err = p.Update(ctx, func(ctx context.Context, tx *metastore.Tx) (err error) {
		if _, err := tx.Exec(ctx, "UPDATE load_batches SET settled = 1 WHERE id = ? AND target = ? AND reader = ?",
			l.last, l.table, l.reader); err != nil {
			return err
		}
		// Unsettled batches that began before the last one committed can never commit, so they are deleted.
		if err := forget(ctx, tx, "target = ? AND reader = ? AND settled = 0 AND id < ?", l.table, l.reader, l.last); err != nil {
			return err
		}
		for err == nil && txn.Version <= l.last {
			txn.Version, err = tx.Bump(ctx, "loading.batch")
		}
		if err == nil {
			_, err = tx.Exec(ctx, "INSERT INTO load_batches VALUES (?, ?, ?, 0, ?)", txn.Version, l.table, l.reader, schema)
		}
		for i := 0; err == nil && i < len(files); i++ {
			_, err = tx.Exec(ctx, "INSERT INTO loaded_files VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
				txn.Version, files[i].key, files[i].size)
		}
		return err
	})
	return txn, err
}
