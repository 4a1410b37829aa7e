// Package metastore is the SQL database that holds govd's own state: SQLite in
// the state folder, or PostgreSQL. Each package owns its tables and migrates
// them itself.
//
// Keep SQL portable: `?` placeholders, the types TEXT, BIGINT and BLOB, ON
// CONFLICT for upserts, times as Unix milliseconds, and no rowid. A transaction
// cannot go on after a failed statement, nor query while it has rows open.
package metastore

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mattn/go-sqlite3"

	"github.com/govd/govd/internal/fault"
)

// Querier reads, inside or outside a transaction.
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

type conn interface {
	Querier
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
}

// backend is what differs between databases.
type backend interface {
	reader() *sql.DB
	view(ctx context.Context) (*sql.Tx, error)
	// begin returns once no other process is writing.
	begin(ctx context.Context, synced bool) (*sql.Tx, error)
	// adapt makes a connection take portable SQL.
	adapt(conn) conn
	alive(process string) bool
	lost() <-chan struct{}
	scrub(ctx context.Context) error
	close() error
}

// ErrLost says that other processes consider this one dead, so it must exit.
var ErrLost = fault.New(fault.Unavailable, "this process lost its session with the metastore, and others may have "+
	"taken over its work; restart it")

// DB is an open metastore. As a Querier it sees everything committed so far.
type DB struct {
	Querier
	backend backend
	// turn queues this process's writers. Without it they would poll for SQLite's lock.
	turn    chan struct{}
	process *process
	leases  sync.Map // the names of the leases whose jobs run in this process
	raised  sync.Map // name → the last signal that this process broadcast
	watcher atomic.Pointer[Watcher]

	mu         sync.Mutex
	components []component
}

func open(ctx context.Context, dir string, connect func(*process) (backend, error)) (_ *DB, err error) {
	db := &DB{turn: make(chan struct{}, 1)}
	if db.process, err = register(dir); err != nil {
		return nil, err
	}
	if db.backend, err = connect(db.process); err != nil {
		return nil, errors.Join(explain(err), db.process.close())
	}
	db.Querier = db.backend.adapt(db.backend.reader())
	if err := db.bootstrap(ctx); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// Close releases the database, and with it every lease of this process.
func (db *DB) Close() error { return errors.Join(db.backend.close(), db.process.close()) }

// Lost returns a channel that is closed once every write would fail with ErrLost.
func (db *DB) Lost() <-chan struct{} { return db.backend.lost() }

// Tx is a write transaction. Writers run one at a time.
type Tx struct {
	Querier
	// Notes carry information within the transaction, from the code that makes a change to the code that
	// audits it. They are not stored.
	Notes   []any
	conn    conn
	touched map[string]bool
}

// Exec runs a statement and returns the number of rows it changed.
func (tx *Tx) Exec(ctx context.Context, query string, args ...any) (int64, error) {
	result, err := tx.conn.ExecContext(ctx, query, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// Update runs fn in a transaction, and returns once that is on disk. An error
// from fn rolls it back. fn must not start another write. It fails if ctx comes from a lease that has been lost.
func (db *DB) Update(ctx context.Context, fn func(*Tx) error) error { return db.write(ctx, true, fn) }

// UpdateUnsynced is Update without waiting for the disk. The transaction survives a crash of the process. It
// is sure to survive a power cut only once a later Update has returned.
func (db *DB) UpdateUnsynced(ctx context.Context, fn func(*Tx) error) error {
	return db.write(ctx, false, fn)
}

func (db *DB) write(ctx context.Context, synced bool, fn func(*Tx) error) error {
	var told Watcher
	err := db.transact(ctx, synced, func(tx *Tx) error {
		watcher := db.watcher.Load()
		if err := fn(tx); err != nil || !tx.Touched() {
			return err
		}
		if _, err := tx.Bump(ctx, Changes); err != nil || watcher == nil {
			return err
		}
		told = *watcher
		return told.Committing(ctx, tx, slices.Collect(maps.Keys(tx.touched)))
	})
	if err == nil && told != nil {
		told.Committed(ctx)
	}
	return err
}

func (db *DB) transact(ctx context.Context, synced bool, fn func(*Tx) error) error {
	select {
	case db.turn <- struct{}{}:
		defer func() { <-db.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	// Cancelling must not race the commit, or its outcome would be unknown.
	tx, err := db.backend.begin(context.WithoutCancel(ctx), synced)
	if err != nil {
		return explain(err)
	}
	defer func() { _ = tx.Rollback() }()
	c := db.backend.adapt(tx)
	if err := db.checkLeases(ctx, c); err != nil {
		return explain(err)
	}
	if err := fn(&Tx{Querier: c, conn: c}); err != nil {
		return explain(err)
	}
	return explain(tx.Commit())
}

// View runs fn against one consistent state of the database.
func (db *DB) View(ctx context.Context, fn func(Querier) error) error {
	tx, err := db.backend.view(ctx)
	if err != nil {
		return explain(err)
	}
	defer func() { _ = tx.Rollback() }()
	return explain(fn(db.backend.adapt(tx)))
}

// Scrub makes deleted rows unrecoverable from SQLite's files. It does nothing on PostgreSQL, whose files govd
// cannot reach.
func (db *DB) Scrub(ctx context.Context) error { return explain(db.backend.scrub(ctx)) }

// IsDuplicate reports whether err is the violation of a unique key.
func IsDuplicate(err error) bool { return sqliteDuplicate(err) || postgresDuplicate(err) }

// explain gives a database error a fault code. SQLite's messages are kept, since they name columns but never
// values.
func explain(err error) error {
	switch {
	case errors.As(err, new(*fault.Error)):
		return err
	case errors.As(err, new(sqlite3.Error)):
		return fault.New(fault.Unavailable, "the metastore failed: %w", err)
	}
	return postgresFailure(err)
}
