package metastore

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"hash/fnv"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/govd/govd/internal/fault"
)

const (
	// With the other pools and the session, a process has at most 17 connections: fewer than PgBouncer's default pool.
	readConnections = 12
	// holdsLock is true while some session has the advisory lock $1.
	holdsLock = `EXISTS (SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1 AND granted
		AND (classid::bigint << 32 | objid::bigint) = $1)`
)

// postgres is the PostgreSQL backend. It shows that its process is alive by holding an advisory lock on a
// dedicated connection. Once that lock is lost, other processes may take over its work, so it refuses all
// further writes.
type postgres struct {
	// Each kind of use has its own pool, so that a caller holding a connection of one kind cannot deadlock
	// waiting for another.
	readers, viewers, writer *sql.DB

	key     int64
	session *pgx.Conn
	stop    context.CancelFunc
	gone    chan struct{}
}

// OpenPostgres opens the metastore in the current schema of a PostgreSQL
// database, creating it if need be. dir is for this machine's scratch folders.
func OpenPostgres(ctx context.Context, dir, url string) (*DB, error) {
	config, err := pgx.ParseConfig(url)
	// A bare / in a password can make the rest of it the database's name, which errors repeat.
	if err != nil || strings.Contains(config.Database, "@") {
		return nil, fault.New(fault.Invalid, "the metastore's url is not a PostgreSQL connection string; "+
			"in a password, write / as %%2F") // its text may hold the password
	}
	// A machine that vanishes must lose its locks within a minute or two.
	for name, value := range map[string]string{"application_name": "govd", "tcp_keepalives_idle": "15",
		"tcp_keepalives_interval": "5", "tcp_keepalives_count": "3",
		"idle_in_transaction_session_timeout": "120s", "idle_session_timeout": "0", "synchronous_commit": "on",
		"default_transaction_isolation": "read committed"} {
		config.RuntimeParams[name] = cmp.Or(config.RuntimeParams[name], value)
	}
	setAfterConnecting(&config.Config)
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 15*time.Second)
	return open(ctx, dir, func(p *process) (backend, error) {
		pg := &postgres{key: lockKey(p.id), gone: make(chan struct{})}
		if pg.session, err = pgx.ConnectConfig(ctx, config); err != nil {
			return nil, err
		}
		if _, err := pg.session.Exec(ctx, "SELECT pg_advisory_lock($1)", pg.key); err != nil {
			return nil, errors.Join(err, pg.session.Close(ctx))
		}
		for pool, size := range map[**sql.DB]int{&pg.readers: readConnections, &pg.viewers: readConnections / 4, &pg.writer: 1} {
			*pool = stdlib.OpenDB(*config)
			(*pool).SetMaxOpenConns(size)
			(*pool).SetMaxIdleConns(size)
		}
		var watching context.Context
		watching, pg.stop = context.WithCancel(context.WithoutCancel(ctx))
		go func() {
			defer close(pg.gone)
			_, _ = pg.session.WaitForNotification(watching) // none comes: it returns when the connection ends
		}()
		return pg, nil
	})
}

// setAfterConnecting takes a connection's settings out of its start-up message,
// where a pooler such as PgBouncer refuses all but a few.
func setAfterConnecting(config *pgconn.Config) {
	var calls []string
	var args [][]byte
	for name, value := range config.RuntimeParams {
		if name == "application_name" || name == "options" { // the latter is no setting
			continue
		}
		calls = append(calls, fmt.Sprintf("set_config($%d, $%d, false)", len(args)+1, len(args)+2))
		args = append(args, []byte(name), []byte(value))
		delete(config.RuntimeParams, name)
	}
	config.AfterConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		return conn.ExecParams(ctx, "SELECT "+strings.Join(calls, ", "), args, nil, nil, nil).Read().Err
	}
}

func lockKey(process string) int64 {
	h := fnv.New64a()
	h.Write([]byte(process))
	return int64(h.Sum64() >> 1)
}

func (pg *postgres) reader() *sql.DB { return pg.readers }

func (pg *postgres) view(ctx context.Context) (*sql.Tx, error) {
	return pg.viewers.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
}

// begin always commits synchronously. Otherwise a crash of the server could lose a transaction while this
// process carries on.
func (pg *postgres) begin(ctx context.Context, _ bool) (*sql.Tx, error) {
	tx, err := pg.writer.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	// The lock queues the writers of every process.
	var alive bool
	if _, err = tx.ExecContext(ctx, "SELECT pg_advisory_xact_lock(hashtext('govd'), "+
		"hashtext(coalesce(current_schema(), '')))"); err == nil {
		err = tx.QueryRowContext(ctx, "SELECT "+holdsLock, pg.key).Scan(&alive)
	}
	if err == nil && !alive {
		err = ErrLost
	}
	if err != nil {
		_ = tx.Rollback()
		return nil, err
	}
	return tx, nil
}

func (pg *postgres) alive(process string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	var alive bool
	return pg.readers.QueryRowContext(ctx, "SELECT "+holdsLock, lockKey(process)).Scan(&alive) != nil || alive
}

func (pg *postgres) lost() <-chan struct{} { return pg.gone }

// scrub can do nothing: dead rows and the write-ahead log are the server's.
func (*postgres) scrub(context.Context) error { return nil }

func (pg *postgres) close() error {
	err := errors.Join(pg.readers.Close(), pg.viewers.Close(), pg.writer.Close())
	pg.stop()
	<-pg.gone
	// Closing alone would free the lock only a moment after this returns.
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	_, _ = pg.session.Exec(ctx, "SELECT pg_advisory_unlock_all()")
	_ = pg.session.Close(ctx)
	return err
}

func (*postgres) adapt(c conn) conn { return translating{c} }

// translating turns the metastore's portable SQL into PostgreSQL's.
type translating struct{ conn }

func (t translating) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return t.conn.QueryContext(ctx, translate(query), plain(args)...)
}

func (t translating) QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row {
	return t.conn.QueryRowContext(ctx, translate(query), plain(args)...)
}

func (t translating) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	return t.conn.ExecContext(ctx, translate(query), plain(args)...)
}

var translated = regexp.MustCompile(`'[^']*'|\?|\bTEXT\b|\bBLOB\b`)

// translate numbers the placeholders, and makes text sort by its bytes, as SQLite's does.
func translate(query string) string {
	n := 0
	return translated.ReplaceAllStringFunc(query, func(word string) string {
		switch word {
		case "?":
			n++
			return "$" + strconv.Itoa(n)
		case "TEXT":
			return `TEXT COLLATE "C"`
		case "BLOB":
			return "BYTEA"
		}
		return word
	})
}

// plain gives arguments the types that SQLite would store them as.
func plain(args []any) []any {
	converted := make([]any, len(args))
	for i, arg := range args {
		value, err := driver.DefaultParameterConverter.ConvertValue(arg)
		if flag, ok := value.(bool); ok {
			value = map[bool]int64{true: 1}[flag]
		} else if err != nil {
			value = arg
		}
		converted[i] = value
	}
	return converted
}

// postgresFailure keeps an error's code and, for a connection, its cause. Other
// messages may quote a value.
func postgresFailure(err error) error {
	var refusal *pgconn.PgError
	switch {
	case errors.As(err, new(*pgconn.ConnectError)):
		return fault.New(fault.Unavailable, "cannot reach the metastore: %w", err)
	case errors.As(err, &refusal) && refusal.Code == "22021":
		return fault.New(fault.Invalid, "a name or other text holds a NUL, or bytes that are not UTF-8")
	case errors.As(err, &refusal) && refusal.Code == "54000":
		return fault.New(fault.Invalid, "a name, path or other text is too long for the metastore to index; about 2,000 bytes fit")
	case errors.As(err, &refusal) && strings.ContainsAny(refusal.Code[:1], "0345"):
		return fault.New(fault.Unavailable, "the metastore failed: %w", err)
	case errors.As(err, &refusal):
		return fault.New(fault.Unavailable, "the metastore failed with SQLSTATE %s", refusal.Code)
	case errors.Is(err, driver.ErrBadConn), errors.As(err, new(*net.OpError)):
		return fault.New(fault.Unavailable, "the connection to the metastore broke")
	}
	return err
}

func postgresDuplicate(err error) bool {
	var e *pgconn.PgError
	return errors.As(err, &e) && e.Code == "23505"
}
