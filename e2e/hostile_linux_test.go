package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const (
	crossJoin = "SELECT sum(a.id * b.id % 7) FROM range(100000000) a, range(100000000) b"
	// The server is killed past either cap, which fails whatever is asked of it next.
	memoryCap = 1536 << 20
	timeCap   = 3 * time.Minute
)

// series joins n copies of a pattern, in which # is the copy's number.
func series(n int, pattern, separator string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = strings.ReplaceAll(pattern, "#", fmt.Sprint(i))
	}
	return strings.Join(parts, separator)
}

// hostile are statements that any user can send, and what their answers must hold.
var hostile = []struct{ name, sql, want string }{
	{"LongStrings", "SELECT max(length(concat(cast(id AS STRING), repeat('a', 16000000)))) FROM range(2048)", "LIMIT_EXCEEDED"},
	{"LongArrays", "SELECT max(size(array_repeat(id, 1000000))) FROM range(2048)", "LIMIT_EXCEEDED"},
	{"NestedLambdas", `SELECT transform(sequence(1, 100), a -> transform(sequence(1, 100), b ->
		transform(sequence(1, 100), c -> transform(sequence(1, 100), d -> a + b + c + d))))`, "LIMIT_EXCEEDED"},
	{"Branches", series(4000, "SELECT #", " UNION ALL "), "LIMIT_EXCEEDED"},
	{"Ors", "SELECT count(*) FROM range(10) WHERE " + series(50000, "id = #", " OR "), `"rows":[[10]]`},
	{"InList", "SELECT count(*) FROM range(10) WHERE id IN (" + series(50000, "#", ", ") + ")", `"rows":[[10]]`},
}

// contested is a server on which eve, who has no grants, is hostile, and ana works.
type contested struct {
	*site
	eve, ana, boss string
}

func newContested(t testing.TB) contested {
	s := newSite(t)
	s.env = []string{"GOVD_ENGINE_MEMORY_LIMIT=256MB", "GOVD_LIMITS_RUNNING_STATEMENTS=16", "GOVD_LIMITS_QUEUE_TIMEOUT=5m"}
	s.admin(`CREATE USER eve; CREATE USER ana; CREATE TABLE t AS SELECT * FROM range(100000);
		GRANT USAGE, SELECT ON SCHEMA default TO ana`)
	s.serve()
	go func(server *os.Process, deadline time.Time) {
		for ; t.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
			var size, resident int
			stats, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", server.Pid))
			if _, _ = fmt.Sscan(string(stats), &size, &resident); resident*os.Getpagesize() > memoryCap || time.Now().After(deadline) {
				_ = server.Kill()
			}
		}
	}(s.server.Process, time.Now().Add(timeCap))
	return contested{s, s.token("eve"), s.token("ana"), s.token("admin")}
}

// beside has ana query, one query after another, until do returns. It gives her median latency.
func (c contested) beside(do func()) time.Duration {
	var latencies []time.Duration
	var ana sync.WaitGroup
	ctx, stop := context.WithCancel(c.t.Context())
	ana.Go(func() {
		for more := true; more && !c.t.Failed(); more = ctx.Err() == nil {
			began := time.Now()
			c.rows(c.ana, "SELECT sum(id) FROM t WHERE id % 1000 = 1", "[[4950100]]")
			latencies = append(latencies, time.Since(began))
		}
	})
	do()
	stop()
	ana.Wait()
	slices.Sort(latencies)
	return append(latencies, 0)[len(latencies)/2]
}

// await waits for a metric to have a value.
func (c contested) await(series string, want float64) {
	for c.metric(c.boss, series) != want && !c.t.Failed() {
		time.Sleep(10 * time.Millisecond)
	}
}

// crowd sends sixteen endless statements of eve's, and returns once they have all arrived.
func (c contested) crowd() (answers chan answer) {
	answers = make(chan answer, 16)
	for range cap(answers) {
		go func() { answers <- c.sql(c.eve, crossJoin) }()
	}
	c.await("govd_statements_open", 16)
	return answers
}

func TestHostileStatementsStopNobodyElse(t *testing.T) {
	c := newContested(t)
	for _, h := range hostile {
		c.beside(func() {
			if a := c.sql(c.eve, h.sql); !strings.Contains(a.body, h.want) {
				t.Errorf("%s: %d %.300s", h.name, a.status, a.body)
			}
		})
	}

	// The work of a client that leaves ends.
	ctx, leave := context.WithCancel(t.Context())
	request := must(http.NewRequestWithContext(ctx, "POST", c.url+"/api/v1/sql", strings.NewReader(`{"statement": "`+crossJoin+`"}`)))
	request.Header.Set("Authorization", "Bearer "+c.eve)
	go func() { _, _ = http.DefaultTransport.RoundTrip(request) }() //nolint:bodyclose // no reply comes
	c.await("govd_statements_open", 1)
	leave()
	c.await("govd_statements_open", 0)

	answers := c.crowd()
	c.beside(func() {})
	var listed struct{ Statements []struct{ ID string } }
	for len(listed.Statements) < 8 && !t.Failed() {
		_ = json.Unmarshal([]byte(c.expect(c.call(c.boss, "GET", "/api/v1/statements", ""), 200).body), &listed)
	}
	if len(listed.Statements) != 8 {
		t.Fatalf("eve runs %d statements", len(listed.Statements))
	}
	c.expect(c.call(c.ana, "GET", "/api/v1/statements", ""), 200, `"statements":[]`)
	c.expect(c.call(c.ana, "DELETE", "/api/v1/statements/"+listed.Statements[0].ID, ""), 404)
	c.expect(c.call(c.boss, "DELETE", "/api/v1/statements/"+listed.Statements[0].ID, ""), 204)
	c.expect(<-answers, 408, "cancelled by")
	c.expect(c.sql(c.eve, "SHOW STATEMENTS"), 200, "range(")
	c.expect(c.sql(c.boss, "ALTER USER eve DEACTIVATE"), 200)
	for range 15 {
		c.expect(<-answers, 401)
	}
}

// Each figure is ana's median latency while eve repeats a statement, over that just before.
func BenchmarkBesideHostileStatements(b *testing.B) {
	const period = 4 * time.Second
	c := newContested(b)
	rest := func() { time.Sleep(period) }
	for _, h := range hostile {
		idle := c.beside(rest)
		b.ReportMetric(float64(c.beside(func() {
			for began := time.Now(); time.Since(began) < period; {
				c.sql(c.eve, h.sql)
			}
		}))/float64(idle), h.name+"/idle")
	}
	idle := c.beside(rest)
	c.crowd()
	b.ReportMetric(float64(c.beside(rest))/float64(idle), "CrossJoins/idle")
}

func TestAnEndlessWriteLeavesRoomForTheAuditLog(t *testing.T) {
	if rerunInNamespace(t) {
		return
	}
	small := mountDisk(t)
	if small == "" {
		t.Skip("skipped: needs a user namespace, for a disk of its own")
	}
	small.leave(160 << 20)
	s := &site{t: t, dir: filepath.Join(string(small), "state"), env: []string{"GOVD_ENGINE_MEMORY_LIMIT=64MB", "GOVD_ENGINE_THREADS=2"}}
	s.govd("init", "--dir", s.dir)
	s.serve()
	defer s.signal(syscall.SIGKILL)
	admin := s.token("admin")
	const rows = "SELECT rand() AS a, rand() AS b FROM range(1000000000000)"
	s.expect(s.sql(admin, "CREATE TABLE endless AS "+rows), 413, "before it filled the server's disk")
	s.expect(s.sql(admin, "SELECT * FROM ("+rows+") ORDER BY a"), 413, "more disk than it may spill to")
	s.expect(s.sql(admin, "CREATE TABLE modest AS SELECT rand() AS a FROM range(1000000)"), 200)

	small.leave(512 << 10) // less than a tenth of what is now on it
	s.expect(s.sql(admin, "INSERT INTO modest VALUES (1)"), 503, "kept for the audit log")
	s.expect(s.call(admin, "POST", "/api/v1/loads?table=modest&file=a.csv", "a\n1\n"), 503, "kept for the audit log")
	s.rows(admin, "SELECT count(*) FROM modest", "[[1000000]]")
}
