package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// shop is a site with a schema that ana may read in part, and one that she may not know of.
func shop(t *testing.T, env ...string) *site {
	s := newSite(t)
	s.env = env
	s.admin(`CREATE USER ana; CREATE SCHEMA shop; CREATE SCHEMA payroll; CREATE TABLE payroll.salaries (amount INT);
		CREATE TABLE shop.secrets (code STRING);
		CREATE TABLE shop.items (id INT NOT NULL COMMENT 'Its number', name STRING, price DECIMAL(8,2), added DATE, PRIMARY KEY (id)) COMMENT 'For sale';
		INSERT INTO shop.items VALUES (1, 'pen', 1.50, DATE '2024-03-05'), (2, 'ink', 12.25, NULL), (3, NULL, NULL, NULL);
		CREATE VIEW shop.cheap AS SELECT id, name FROM shop.items WHERE price < 2;
		GRANT USAGE ON SCHEMA shop TO ana; GRANT SELECT, MODIFY ON TABLE shop.items TO ana; GRANT SELECT ON VIEW shop.cheap TO ana`)
	return s
}

func (s *site) serveWire(args ...string) { s.serve(append(args, "--pg-listen", "127.0.0.1:0")...) }

// dsn takes a database and perhaps options, as "main?sslmode=require".
func (s *site) dsn(token, database string) string {
	return fmt.Sprintf("postgresql://token:%s@%s/%s", token, s.pg, database)
}

func (s *site) connect(token string) *pgx.Conn {
	s.t.Helper()
	conn, err := pgx.Connect(s.t.Context(), s.dsn(token, "main"))
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// portal opens one in a transaction, and gives the function that fetches its next value, a SQLSTATE or "closed".
func (s *site) portal(token, sql string) func() string {
	wire := s.connect(token).PgConn().Frontend()
	exchange := func(messages ...pgproto3.FrontendMessage) (got string) {
		for _, m := range messages {
			wire.Send(m)
		}
		for err := wire.Flush(); err == nil; {
			var reply pgproto3.BackendMessage
			reply, err = wire.Receive()
			switch m := reply.(type) {
			case *pgproto3.DataRow:
				got += string(m.Values[0])
			case *pgproto3.ErrorResponse:
				got = m.Code
			case *pgproto3.ReadyForQuery:
				return got
			}
		}
		return cmp.Or(got, "closed")
	}
	exchange(&pgproto3.Query{String: "BEGIN"})
	exchange(&pgproto3.Parse{Query: sql}, &pgproto3.Bind{DestinationPortal: "p"}, &pgproto3.Sync{})
	return func() string { return exchange(&pgproto3.Execute{Portal: "p", MaxRows: 1}, &pgproto3.Sync{}) }
}

func sqlState(err error) string {
	if failure := (*pgconn.PgError)(nil); errors.As(err, &failure) {
		return failure.Code
	}
	return fmt.Sprint(err)
}

// ask gives a query's rows as Go prints them, or its SQLSTATE.
func ask(conn *pgx.Conn, sql string, args ...any) string {
	rows, _ := conn.Query(context.Background(), sql, args...)
	all, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) ([]any, error) { return row.Values() })
	if err != nil {
		return sqlState(err)
	}
	return fmt.Sprint(all)
}

func expectAnswer(t *testing.T, conn *pgx.Conn, want, sql string, args ...any) {
	t.Helper()
	if got := ask(conn, sql, args...); got != want {
		t.Errorf("%s %v\n got %s\nwant %s", sql, args, got, want)
	}
}

func TestPgx(t *testing.T) {
	s := shop(t, "GOVD_SERVER_STOP_TIMEOUT=500ms")
	s.serveWire()
	conn, ctx := s.connect(s.token("ana")), t.Context()

	t.Run("values, in binary and in text", func(t *testing.T) {
		const hostile = `it's \'; DROP TABLE shop.items; --`
		for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeCacheStatement, pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol} {
			expectAnswer(t, conn, `[[true 1 2 3 4.5 +Inf é [0 255] <nil> [1 <nil>] [a b "  NULL] map[a:1] [[1]]]]`, `SELECT true, 1::tinyint, 2::int4, 3::int8, 4.5::float4,
				'Infinity'::double precision, 'é'::text, '\x00ff'::bytea, NULL, ARRAY[1, NULL], array('a b', '"', '', 'NULL'), struct(1 AS a), array(array(1))`, mode)
			expectAnswer(t, conn, `[[2 ink]]`, `SELECT "id", "i"."name" FROM "shop"."items" i WHERE id >= $1 AND name = ANY($2) ORDER BY 1 LIMIT $3`, mode, 1, []string{"ink", "x"}, 1)
			expectAnswer(t, conn, "[["+hostile+" [1 39]]]", `SELECT $1, $2::bytea`, mode, hostile, []byte{1, '\''})
			var price string
			var day, instant, wall time.Time
			var span time.Duration
			at := time.Date(2024, 3, 5, 14, 7, 9, 123456000, time.FixedZone("", 7200))
			err := conn.QueryRow(ctx, `SELECT -price, added, $1::timestamptz, TIMESTAMP_NTZ '1960-01-02 03:04:05.5', INTERVAL '-1 02:00:00.25' DAY TO SECOND
				FROM shop.items WHERE id = 1`, mode, at).Scan(&price, &day, &instant, &wall, &span)
			if got := fmt.Sprint(price, day, instant.Equal(at), wall, span, err); got != "-1.502024-03-05 00:00:00 +0000 UTC true 1960-01-02 03:04:05.5 +0000 UTC -26h0m0.25s <nil>" {
				t.Errorf("%v: %s", mode, got)
			}
		}
	})

	t.Run("SQLSTATEs", func(t *testing.T) {
		for sql, want := range map[string]string{"SELEC 1": "42601", "SELECT 'a": "42601", "SELECT * FROM information_schema.nothing": "42P01", "DROP TABLE shop.items": "42501",
			"SELECT 1 / 0": "22000", "SET role = admin": "42704", "SET TIME ZONE 'Asia/Tokyo'": "55P02", "BEGIN ISOLATION LEVEL SERIALIZABLE": "0A000",
			"SELECT " + strings.Repeat("(", 300): "54000", "": "[]", "SHOW server_version": "[[14.0]]"} {
			expectAnswer(t, conn, want, sql)
		}
		for dsn, want := range map[string]string{s.dsn("wrong", "main"): "28P01", s.dsn(s.token("admin"), "nowhere"): "3D000", s.dsn(s.token("scim"), "main"): "42501"} {
			if _, err := pgx.Connect(ctx, dsn); sqlState(err) != want {
				t.Errorf("got %v, want %s", err, want)
			}
		}
	})

	t.Run("a write is alone or refused", func(t *testing.T) {
		const insert = "INSERT INTO shop.items (id, name) VALUES (9, 'lost')"
		tx := must(conn.Begin(ctx))
		expectAnswer(t, conn, "[[3]]", "SELECT count(*) FROM shop.items")
		expectAnswer(t, conn, "25006", insert)
		expectAnswer(t, conn, "25P02", "SELECT 1")
		if err := tx.Commit(ctx); !errors.Is(err, pgx.ErrTxCommitRollback) {
			t.Errorf("the commit gave %v", err)
		}
		batch := &pgx.Batch{}
		batch.Queue(insert)
		batch.Queue("SELECT 1 / 0")
		_, inScript := conn.Exec(ctx, insert+"; SELECT 1 / 0")
		if inBatch := conn.SendBatch(ctx, batch).Close(); sqlState(inScript) != "25006" || sqlState(inBatch) != "25006" {
			t.Errorf("in a script: %v\nin a batch: %v", inScript, inBatch)
		}
		must(conn.Prepare(ctx, "never run", insert))
		if tag, err := conn.Exec(ctx, "INSERT INTO shop.items VALUES ($1, $2, $3, $4)", 4, "pad", 2.5, time.Date(2024, 1, 2, 0, 0, 0, 0, time.UTC)); tag.String() != "INSERT 0 1" {
			t.Errorf("%s, %v", tag, err)
		}
		expectAnswer(t, conn, "[[4 pad 2.50 2024-01-02]]", "SELECT id, name, price::text, added::text FROM shop.items WHERE id > 3")
	})

	t.Run("a prepared statement keeps neither a grant nor a shape", func(t *testing.T) {
		const all = "SELECT * FROM shop.cheap"
		expectAnswer(t, conn, "[[1 pen]]", all)
		s.admin("CREATE OR REPLACE VIEW shop.cheap AS SELECT 'one' AS id, 2 AS name; GRANT SELECT ON VIEW shop.cheap TO ana")
		expectAnswer(t, conn, "0A000", all)
		expectAnswer(t, conn, "[[one 2]]", all)
		s.admin("DENY SELECT ON VIEW shop.cheap TO ana")
		if got := ask(conn, all); got != "42501" {
			t.Errorf("after DENY: %s", got)
		}
	})

	t.Run("cancellation", func(t *testing.T) {
		const endless = "SELECT sum(hash(id)) FROM range(1000000000000)"
		answered := make(chan string)
		go func() { answered <- ask(conn, endless, pgx.QueryExecModeExec) }()
		for got := ""; got != "57014"; {
			select {
			case got = <-answered:
				if got != "57014" {
					t.Fatal(got)
				}
			case <-time.After(200 * time.Millisecond):
				must(0, conn.PgConn().CancelRequest(ctx))
			}
		}
		expectAnswer(t, conn, "[]", "SET statement_timeout = 100")
		expectAnswer(t, conn, "57014", endless, pgx.QueryExecModeExec)
		expectAnswer(t, conn, "[]", "RESET ALL")
	})

	t.Run("settings reach the gate", func(t *testing.T) {
		must(conn.Exec(ctx, "SET search_path TO shop, public; SET govd.purpose = 'billing'; SET application_name = 'Tableau'"))
		expectAnswer(t, conn, "[[shop pen]]", "SELECT current_schema, name FROM items WHERE name = 'pen'")
		want := "statement,user_agent,source_ip_address\n\"SELECT current_schema(), name FROM items WHERE name = ?\",Tableau,127.0.0.1"
		if got := s.admin("SELECT statement, user_agent, source_ip_address FROM system.access.audit WHERE action_name = 'select' AND request_params['purpose'] = 'billing'"); got != want {
			t.Error(got)
		}
	})

	t.Run("garbage ends only its own connection", func(t *testing.T) {
		for _, garbage := range []string{"GET / HTTP/1.1\r\n\r\n", "\x00\x00\x00\x00", "\x00\x00\x00\x08\x00\x02\x00\x00"} {
			socket := must(net.Dial("tcp", s.pg))
			must(io.WriteString(socket, garbage))
			if reply, _ := io.ReadAll(socket); len(reply) > 0 && !strings.Contains(string(reply), "08P01") {
				t.Errorf("%q got %q", garbage, reply)
			}
			_ = socket.Close()
		}
		expectAnswer(t, s.connect(s.token("ana")), "54000", "SELECT '"+strings.Repeat("x", 8<<20)+"'")
	})

	_, _ = s.connect(s.token("ana")).Query(ctx, "SELECT id AS unread FROM range(10000000000)")
	if status := s.signal(syscall.SIGTERM); status != 0 {
		t.Errorf("with a connection open, the server stopped with %d: %s", status, &s.output)
	}
	expectAnswer(t, conn, "57P01", "SELECT 2")
	s.gives("SELECT status_code FROM system.access.query_history WHERE action_name = 'select' AND statement LIKE '%unread%'", "408")
}

func TestOnePrincipalGetsHalfOfTheConnections(t *testing.T) {
	s := newSite(t)
	s.admin("CREATE SERVICE PRINCIPAL job")
	s.env = []string{"GOVD_LIMITS_PG_CONNECTIONS=4"}
	s.serveWire()
	job := s.token("job")
	s.connect(job)
	s.connect(job)
	if _, err := pgx.Connect(t.Context(), s.dsn(job, "main")); sqlState(err) != "53300" {
		t.Errorf("a third connection: %v", err)
	}
	expectAnswer(t, s.connect(s.token("admin")), "[[1]]", "SELECT 1")
}

func TestTheWireTakesOnlyTLSOnceItHasACertificate(t *testing.T) {
	s := newSite(t)
	s.fails(1, "not loopback", "serve", "--dir", s.dir, "--listen", "127.0.0.1:0", "--pg-listen", "0.0.0.0:0")
	cert, key := s.certificate()
	s.env = []string{"GOVD_LIMITS_PG_CONNECTIONS=1"}
	s.serveWire("--tls-cert", cert, "--tls-key", key)
	token := s.token("admin")
	if _, err := pgx.Connect(t.Context(), s.dsn(token, "main?sslmode=disable")); sqlState(err) != "28000" {
		t.Errorf("in clear: %v", err)
	}
	verified := s.dsn(token, "system?sslmode=verify-full&sslrootcert="+cert)
	conn := must(pgx.Connect(t.Context(), verified))
	defer conn.Close(t.Context())
	expectAnswer(t, conn, "[[admin system]]", "SELECT current_user, current_database()")
	s.admin("CREATE SERVICE PRINCIPAL job")
	if _, err := pgx.Connect(t.Context(), strings.Replace(verified, token, s.token("job"), 1)); sqlState(err) != "53300" {
		t.Errorf("one connection too many: %v", err)
	}
}
