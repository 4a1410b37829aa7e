package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

const endlessRows = "SELECT id, repeat('x', 100) FROM range(10000000000)"

// stall starts a result over HTTP and reads none of it. It gives the status.
func (s *site) stall(token string) int {
	request := must(http.NewRequestWithContext(s.t.Context(), "POST", s.url+"/api/v1/sql", strings.NewReader(`{"statement": "`+endlessRows+`"}`)))
	request.Header.Set("Authorization", "Bearer "+token)
	response := must(http.DefaultTransport.RoundTrip(request)) //nolint:bodyclose // it is closed when the test ends
	s.t.Cleanup(func() { _ = response.Body.Close() })
	return response.StatusCode
}

func TestABusyServerSaysSo(t *testing.T) {
	s := shop(t, "GOVD_LIMITS_RUNNING_STATEMENTS=1", "GOVD_LIMITS_OPEN_STATEMENTS=4", "GOVD_LIMITS_QUEUE_TIMEOUT=200ms")
	s.serveWire()
	ana, admin := s.token("ana"), s.token("admin")
	if got := fmt.Sprint(s.stall(ana), s.stall(ana), s.stall(ana)); got != "200 200 503" {
		t.Errorf("ana's slow readers got %s", got)
	}
	expectAnswer(t, s.connect(ana), "53000", "SELECT 1")
	// A long statement is not even parsed, or its mistake would be found.
	expectAnswer(t, s.connect(ana), "53000", "SELECT "+strings.Repeat("1, ", 10000)+")")
	s.rows(admin, "SELECT 1", "[[1]]")

	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	conn := must(pgx.Connect(ctx, s.dsn(admin, "main")))
	go func() { _, _ = conn.Exec(ctx, "SELECT sum(hash(id)) FROM range(1000000000000)") }()
	await(t, "the statement to run", func() bool { return s.metric(admin, "govd_statements_running") > 0 })
	if busy := s.expect(s.sql(admin, "SELECT 1"), 503, "the server is busy"); busy.header.Get("Retry-After") == "" {
		t.Error(busy.header)
	}
	leave()
	await(t, "the statement of a client that left to end", func() bool { return s.sql(admin, "SELECT 1").status == 200 })
}

// Half the clients use HTTP and half the wire, beside more stalled readers than statements may run at once.
func TestTwoHundredClients(t *testing.T) {
	const clients, users, stalled = 200, 10, 20
	duration, exhaustive := 4*time.Second, os.Getenv("GOVD_TEST_EXHAUSTIVE") == "1"
	if exhaustive {
		duration = time.Minute
	}
	s := newSite(t)
	s.env = []string{"GOVD_LIMITS_TRANSFER_TIMEOUT=5m", "GOVD_LIMITS_RUNNING_STATEMENTS=16"}
	script := `CREATE TABLE t AS SELECT id, 'u' || id % 10 AS owner FROM range(100000);
		CREATE FUNCTION own(owner STRING) RETURN owner = current_user(); ALTER TABLE t SET ROW FILTER own ON (owner);
		GRANT USAGE, SELECT ON SCHEMA default TO users;`
	for u := range users {
		script += fmt.Sprintf("CREATE USER u%d;", u)
	}
	s.admin(script)
	s.serveWire()
	admin, tokens := s.token("admin"), make([]string, users)
	for u := range tokens {
		tokens[u] = s.token(fmt.Sprint("u", u))
	}
	for range stalled / 2 {
		if s.stall(admin) != 200 {
			t.Fatal("a slow reader was refused")
		}
		_, _ = s.connect(admin).Query(t.Context(), endlessRows)
	}

	var correct, busy atomic.Int64
	var running sync.WaitGroup
	var end time.Time
	begun := make(chan struct{})
	for i := range clients {
		u := i / 2 % users
		run := func(sql string) string {
			if a := s.sql(tokens[u], sql); a.status != 503 || !strings.Contains(a.body, "busy") {
				return strings.ReplaceAll(a.field("rows")+a.field("detail"), ",", " ")
			}
			return "53000"
		}
		if i%2 == 1 {
			conn := s.connect(tokens[u])
			run = func(sql string) string { return ask(conn, sql, pgx.QueryExecModeExec) }
		}
		running.Go(func() {
			<-begun
			for n := i + 1; n == i+1 || time.Now().Before(end); n += 7 {
				switch got := run(fmt.Sprintf("SELECT count(*), sum(id) FROM t WHERE id < %d", 10*n)); got {
				case fmt.Sprintf("[[%d %d]]", n, 5*n*(n-1)+u*n):
					correct.Add(1)
				case "53000":
					busy.Add(1)
				default:
					t.Errorf("u%d, for %d rows: %s", u, n, got)
					return
				}
			}
		})
	}
	end = time.Now().Add(duration)
	close(begun)
	var megabytes []int
	for ; time.Now().Before(end); time.Sleep(duration / 12) {
		megabytes = append(megabytes, int(s.metric(admin, "process_resident_memory_bytes"))>>20)
	}
	running.Wait()
	t.Logf("%d correct answers and %d busy in %v; resident MiB: %v", correct.Load(), busy.Load(), duration, megabytes)
	if open := s.metric(admin, "govd_statements_open"); correct.Load() == 0 || open < stalled {
		t.Errorf("%d correct answers, with %v slow readers left", correct.Load(), open)
	}
	// A short run ends while memory is still being taken up.
	if third := len(megabytes) / 3; exhaustive && slices.Max(megabytes[2*third:]) > slices.Max(megabytes[:2*third])*115/100 {
		t.Error("memory does not level off")
	}
}
