package metastore

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/mattn/go-sqlite3"

	"github.com/govd/govd/internal/fault"
)

// FileName is the database's name inside the state folder.
const FileName = "metastore.db"

type sqlite struct {
	readers, synced, unsynced *sql.DB
	process                   *process
}

// Open opens the SQLite metastore in dir, creating it if need be.
func Open(ctx context.Context, dir string) (*DB, error) {
	path, err := filepath.Abs(filepath.Join(dir, FileName))
	if err != nil {
		return nil, err
	}
	// SQLite would create the file readable by everyone. An existing one is not
	// opened: closing it would drop this process's POSIX locks on it.
	if f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600); err == nil {
		_ = f.Close()
	} else if !errors.Is(err, os.ErrExist) {
		return nil, fault.New(fault.Unavailable, "cannot create the metastore: %w", err)
	}
	return open(ctx, filepath.Dir(path), func(p *process) (backend, error) {
		return &sqlite{process: p, readers: pool(path, "_query_only=1", 16),
			synced:   pool(path, "_sync=FULL&_txlock=immediate&_journal=WAL", 1),
			unsynced: pool(path, "_sync=NORMAL&_txlock=immediate&_journal=WAL", 1)}, nil
	})
}

func pool(path, options string, idle int) *sql.DB {
	dsn := url.URL{Scheme: "file", Path: path,
		RawQuery: "_busy_timeout=30000&_secure_delete=on&_foreign_keys=on&_stmt_cache_size=128&" + options}
	db, _ := sql.Open("sqlite3", dsn.String()) // fails only for an unknown driver
	db.SetMaxIdleConns(idle)
	return db
}

func (s *sqlite) reader() *sql.DB { return s.readers }

func (s *sqlite) view(ctx context.Context) (*sql.Tx, error) { return s.readers.BeginTx(ctx, nil) }

func (s *sqlite) begin(ctx context.Context, synced bool) (*sql.Tx, error) {
	if synced {
		return s.synced.BeginTx(ctx, nil)
	}
	return s.unsynced.BeginTx(ctx, nil)
}

func (*sqlite) adapt(c conn) conn { return c }

func (s *sqlite) alive(process string) bool { return s.process.local(process) }

func (*sqlite) lost() <-chan struct{} { return nil }

const scrubTimeout = 30 * time.Second

// scrub empties the write-ahead log. Deleting zeroes rows in the database, but
// the log keeps the old pages.
func (s *sqlite) scrub(ctx context.Context) error {
	for deadline := time.Now().Add(scrubTimeout); ; time.Sleep(5 * time.Millisecond) {
		// SQLite waits for readers and writers, but answers "busy" at once if another checkpoint is running.
		var busy, pages, moved int
		if err := s.synced.QueryRowContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, &pages, &moved); err != nil || busy == 0 {
			return err
		}
		if time.Now().After(deadline) {
			return fault.New(fault.Unavailable, "a long read keeps the metastore's log from being emptied; try again")
		}
	}
}

func (s *sqlite) close() error {
	return errors.Join(s.readers.Close(), s.unsynced.Close(), s.synced.Close())
}

func sqliteDuplicate(err error) bool {
	var e sqlite3.Error
	return errors.As(err, &e) && (e.ExtendedCode == sqlite3.ErrConstraintUnique || e.ExtendedCode == sqlite3.ErrConstraintPrimaryKey)
}
