package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/govd/govd/internal/testenv"
)

const guarded = `CREATE USER ana; CREATE USER ben; CREATE GROUP support WITH USER ana; CREATE SCHEMA s;
	CREATE TABLE s.people (id INT, region STRING, email STRING); CREATE TABLE s.closed (n INT); CREATE TABLE s.denied (n INT);
	INSERT INTO s.people VALUES (1, 'north', 'a@example.org'), (2, 'south', 'b@example.org');
	CREATE FUNCTION s.mine(region STRING) RETURN is_member('support') OR region = 'north';
	CREATE FUNCTION s.hide(email STRING) RETURN if(is_member('support'), email, 'hidden');
	ALTER TABLE s.people SET ROW FILTER s.mine ON (region); ALTER TABLE s.people ALTER COLUMN email SET MASK s.hide;
	CREATE VIEW s.sizes AS SELECT coalesce(sum(n), 0) AS n FROM s.closed; CREATE VIEW s.copy AS SELECT id FROM s.people;
	GRANT USAGE ON SCHEMA s TO users; GRANT SELECT ON TABLE s.people TO users; GRANT SELECT ON VIEW s.sizes TO support;
	GRANT SELECT ON VIEW s.copy TO ana;
	GRANT SELECT ON TABLE s.denied TO users; GRANT APPLY TAG ON TABLE s.people TO ana; DENY SELECT ON TABLE s.denied TO ben`

// accessCases give what ana and ben each get: rows, or an error's code.
var accessCases = []struct{ sql, ana, ben string }{
	{"SELECT current_user()", "ana", "ben"},
	{"SELECT id, email FROM s.people ORDER BY id", "1,a@example.org;2,b@example.org", "1,hidden"},
	{"SELECT id FROM s.people WHERE email = 'a@example.org'", "1", ""},
	{"SELECT max(email) FROM s.people VERSION AS OF 1", "b@example.org", "hidden"},
	{"SELECT count(*), min(email) FROM table_changes('s.people', 0)", "2,a@example.org", "1,hidden"},
	{"SELECT 1 / (id - 2) < 0 FROM s.people ORDER BY id", "DATA_ERROR", "true"},
	{"SELECT n FROM s.sizes", "0", "PERMISSION_DENIED"},
	{"SELECT * FROM s.closed", "PERMISSION_DENIED", "PERMISSION_DENIED"},
	{"SELECT count(*) FROM s.denied", "0", "PERMISSION_DENIED"},
	{"SELECT table_name FROM information_schema.tables WHERE table_name IN ('sizes', 'closed', 'people') ORDER BY 1", "people;sizes", "people"},
	{"SELECT table_name, source_table FROM information_schema.table_lineage", "copy,main.s.people", ""},
	{"SHOW USERS IN GROUP support", "ana,true,true", "ana,true,true"},
	{"SELECT * FROM system.access.audit", "PERMISSION_DENIED", "PERMISSION_DENIED"},
	{"DELETE FROM s.people", "PERMISSION_DENIED", "PERMISSION_DENIED"},
	{"GRANT SELECT ON TABLE s.closed TO ben", "PERMISSION_DENIED", "PERMISSION_DENIED"},
	{"ALTER TABLE s.people ALTER COLUMN email SET TAGS ('pii_rejected' = 'email')", "PERMISSION_DENIED", "PERMISSION_DENIED"},
	{"SELEC 1", "SYNTAX_ERROR", "SYNTAX_ERROR"},
}

func flat(rows [][]any) string {
	lines := make([]string, len(rows))
	for i, row := range rows {
		for _, cell := range row {
			lines[i] += "," + fmt.Sprint(cell)
		}
		lines[i] = lines[i][1:]
	}
	return strings.Join(lines, ";")
}

func flatJSON(result string) string {
	var reply struct {
		Rows [][]any
		Code string
	}
	must(0, json.Unmarshal([]byte(result), &reply))
	return reply.Code + flat(reply.Rows)
}

// frontEnds opens each way in as a user, and gives the function that runs a statement there.
func frontEnds(s *site, b *browser, user string) map[string]func(sql string) string {
	token := s.token(user)
	conn := s.connect(token)
	b.signIn(s, token)
	b.press("SQL editor")
	cli := func(target ...string) func(string) string {
		return func(sql string) string {
			s.env = []string{"GOVD_TOKEN=" + token}
			o := s.try(append([]string{"sql", "--format", "json", "-e", sql}, target...)...)
			if o.status != 0 {
				return strings.TrimSpace(strings.Split(o.stderr, ":")[1])
			}
			return flatJSON(o.stdout)
		}
	}
	wire := func(conn *pgx.Conn, mode pgx.QueryExecMode) func(string) string {
		return func(sql string) string {
			rows, _ := conn.Query(s.t.Context(), sql, mode)
			all, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) ([]any, error) { return row.Values() })
			if failure := (*pgconn.PgError)(nil); errors.As(err, &failure) {
				return strings.Split(failure.Detail, ",")[0]
			}
			return flat(must(all, err))
		}
	}
	return map[string]func(string) string{
		"HTTP": func(sql string) string { return flatJSON(s.sql(token, sql).body) },
		"CLI":  cli("--url", s.url), "CLI in process": cli("--dir", s.dir, "--as", user),
		"wire, simple": wire(s.connect(token), pgx.QueryExecModeSimpleProtocol), "wire, prepared": wire(conn, pgx.QueryExecModeCacheStatement),
		"console": func(sql string) string {
			b.run(sql)
			return b.eval(`$(".output [role=alert] small")?.textContent.split(" ")[0] ??
				[...document.querySelectorAll(".output tbody tr")].map((row) => [...row.cells].map((cell) => cell.textContent).join()).join(";")`).(string)
		},
	}
}

func TestEveryFrontEndGivesTheSameAccess(t *testing.T) {
	b, s := newBrowser(t), newSite(t)
	s.admin(guarded)
	s.serveWire()
	var open map[string]func(string) string
	for _, user := range []string{"ben", "ana"} {
		open = frontEnds(s, b, user)
		for name, run := range open {
			for _, c := range accessCases {
				if got, want := run(c.sql), map[string]string{"ana": c.ana, "ben": c.ben}[user]; got != want {
					t.Errorf("%s as %s by %s\n got %s\nwant %s", c.sql, user, name, got, want)
				}
			}
		}
	}

	// ana also has a paged result, and a portal, half read.
	token := s.token("ana")
	page := s.call(token, "POST", "/api/v1/sql", `{"statement": "SELECT * FROM s.people", "page_size": 1}`).field("next_page")
	fetch := s.portal(token, "SELECT * FROM range(3)")
	if got := fetch() + fetch(); got != "01" {
		t.Errorf("the portal gave %s", got)
	}
	s.admin("ALTER USER ana DEACTIVATE")
	for name, run := range open {
		if name == "console" {
			b.press("Run")
			b.see("Access token")
		} else if got := run(accessCases[1].sql); got != "UNAUTHENTICATED" {
			t.Errorf("once deactivated, by %s: %s", name, got)
		}
	}
	s.expect(s.call(token, "GET", "/api/v1/sql/pages/"+page, ""), 401)
	if got := fetch() + " " + fetch(); got != "28P01 closed" {
		t.Errorf("once deactivated, the portal gave %s", got)
	}
}

// A recipient is in no group, as ben is in none that a rule names. They cannot send SQL, so govd runs each case on the
// rows that they got.
func TestARecipientGetsTheRowsOfTheAccessCases(t *testing.T) {
	t.Parallel()
	testenv.PythonWith(t, "delta_sharing")
	const fetch = `
import sys, requests, delta_sharing as ds
profile, saved = sys.argv[1:]
people = profile + "#p.s.people"
ds.load_as_pandas(people).to_parquet(saved + "/current.parquet")
ds.load_as_pandas(people, version=1).to_parquet(saved + "/first.parquet")
ds.load_table_changes_as_pandas(people, starting_version=0).to_parquet(saved + "/changes.parquet")
try:
    ds.load_as_pandas(profile + "#closed.s.closed")
except requests.HTTPError as refusal:
    print(refusal.response.json()["errorCode"], end="")`
	s, saved := newSite(t), t.TempDir()
	s.admin(guarded + `; CREATE RECIPIENT acme; CREATE SHARE p; ALTER SHARE p ADD TABLE s.people WITH HISTORY;
		GRANT SELECT ON SHARE p TO RECIPIENT acme; CREATE SHARE closed; ALTER SHARE closed ADD TABLE s.closed;
		CREATE EXTERNAL LOCATION saved URL '` + saved + "'")
	s.serve()
	refusal := testenv.RunPython(t, fetch, s.file(s.govd("token", "create", "--dir", s.dir, "--recipient", "acme", "--profile")), saved)
	file := func(name string) string { return "read_files('" + saved + "/" + name + ".parquet')" }
	fetched := strings.NewReplacer("s.people VERSION AS OF 1", file("first"), "table_changes('s.people', 0)", file("changes"), "s.people", file("current"))
	token, compared := s.token("admin"), 0
	for _, c := range accessCases {
		got := refusal
		if strings.HasPrefix(c.sql, "SELECT") && strings.Contains(c.sql, "s.people") {
			got = flatJSON(s.sql(token, fetched.Replace(c.sql)).body)
		} else if c.sql != "SELECT * FROM s.closed" {
			continue
		}
		if compared++; got != c.ben {
			t.Errorf("%s\n got %s\nwant %s", c.sql, got, c.ben)
		}
	}
	if compared < 6 {
		t.Errorf("only %d cases were compared", compared)
	}
}
