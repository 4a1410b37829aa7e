package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/govd/govd/internal/testenv"
)

// instant is a time that lies strictly between what came before and after.
func instant() string {
	time.Sleep(2 * time.Millisecond)
	defer time.Sleep(2 * time.Millisecond)
	return time.Now().UTC().Format("2006-01-02 15:04:05.000")
}

// TestTheAuditorsQuestions plays the story that docs/guides/auditing.md tells, and runs
// each of its queries. The answers must be those that the page shows.
func TestTheAuditorsQuestions(t *testing.T) {
	s := newSite(t)
	s.serve()
	admin, scim := s.token("admin"), s.token("scim")
	ana := s.provision(scim, "Users", `{"userName":"ana"}`)
	s.provision(scim, "Users", `{"userName":"bo"}`)
	team := s.provision(scim, "Groups", `{"displayName":"team","members":[{"value":%q}]}`, ana)
	s.provision(scim, "Groups", `{"displayName":"support","members":[{"value":%q}]}`, team)
	s.admin(`CREATE USER auditor; GRANT USAGE ON CATALOG system TO auditor; GRANT SELECT ON SCHEMA system.access TO auditor;
		CREATE SCHEMA shop; USE shop; CREATE TABLE customer (id INT, email STRING); INSERT INTO customer VALUES (1, 'a@x'), (2, 'b@x');
		ALTER TABLE customer ALTER COLUMN email SET TAGS ('pii' = 'email'); CREATE VIEW ids AS SELECT id FROM customer;
		GRANT USAGE ON SCHEMA shop TO users; GRANT SELECT ON TABLE customer TO support; GRANT SELECT ON VIEW ids TO bo`)
	s.rows(s.token("ana"), "SELECT email FROM shop.customer WHERE id = 1", `[["a@x"]]`)
	s.expect(s.sql(s.token("bo"), "SELECT email FROM shop.customer"), 403)
	s.expect(s.sql("stolen", "SELECT 1"), 401)
	then := instant()
	s.expect(s.call(scim, "PATCH", "/scim/v2/Groups/"+team, `{"Operations":[{"op":"remove","path":"members"}]}`), 204)
	s.expect(s.sql(admin, "REVOKE SELECT ON TABLE shop.customer FROM support"), 200)

	page := string(must(os.ReadFile(filepath.Join(testenv.Root(), "docs/guides/auditing.md"))))
	questions := regexp.MustCompile("(?s)```sql\n([^`]*)```\n```text\n(.*?)\n```").FindAllStringSubmatch(page, -1)
	if len(questions) == 0 || len(questions) != strings.Count(page, "```sql")-1 {
		t.Fatalf("%d queries have an answer; all but the grants should", len(questions))
	}
	s.env = []string{"GOVD_TOKEN=" + s.token("auditor")}
	for _, q := range questions {
		got := s.govd("sql", "--url", s.url, "-e", strings.ReplaceAll(q[1], "2026-03-01 09:00", then))
		if got = regexp.MustCompile(`(?m) +$`).ReplaceAllString(got, ""); got != q[2] {
			t.Errorf("%s\n%s\nbut the page shows\n%s", q[1], got, q[2])
		}
	}
	for _, statement := range []string{"DELETE FROM %s", "UPDATE %s SET decision = 'allow'", "INSERT INTO %[1]s SELECT * FROM %[1]s", "TRUNCATE TABLE %s",
		"DROP TABLE %s", "VACUUM %s RETAIN 0 HOURS", "OPTIMIZE %s", "RESTORE TABLE %s TO VERSION AS OF 1", "ALTER TABLE %s RENAME TO shop.taken",
		"ALTER TABLE %s SET TBLPROPERTIES ('a' = 'b')", "ALTER TABLE %s ADD COLUMN x INT", "CREATE OR REPLACE TABLE %s (x INT)",
		"DROP SCHEMA system.access CASCADE -- %s", "DROP CATALOG system CASCADE -- %s",
		"MERGE INTO %s a USING (SELECT 1 AS seq) b ON a.seq = b.seq WHEN MATCHED THEN DELETE"} {
		s.expect(s.sql(admin, fmt.Sprintf(statement, "system.access.audit")), 403)
	}
	s.govd("audit", "verify", "--url", s.url, "--tables")
}

// TestPastReadersMatchWhatWasAllowed compares the reconstruction, after the fact,
// with what each user really could read at each step.
func TestPastReadersMatchWhatWasAllowed(t *testing.T) {
	s := newSite(t)
	s.admin(`CREATE USER ana; CREATE USER bo; CREATE USER cy; CREATE GROUP g; CREATE GROUP h; CREATE SCHEMA s;
		CREATE TABLE s.t (x INT); CREATE TABLE s.other (x INT); CREATE VIEW s.v AS SELECT * FROM s.t; CREATE VIEW s.w AS SELECT * FROM s.v`)
	s.serve()
	tokens, was := map[string]string{}, map[string]string{}
	users := []string{"admin", "ana", "bo", "cy"}
	for _, user := range users {
		tokens[user] = s.token(user)
	}
	s.expect(s.sql(tokens["admin"], "INSERT INTO s.t VALUES (7)"), 200)
	for _, step := range []string{
		"GRANT SELECT ON SCHEMA s TO h", "ALTER GROUP g ADD USER ana", "ALTER GROUP h ADD GROUP g", "GRANT USAGE ON SCHEMA s TO users",
		"DENY SELECT ON TABLE s.t TO g", "GRANT SELECT ON VIEW s.w TO bo", "ALTER TABLE s.t OWNER TO cy", "GRANT SELECT ON TABLE s.t TO admin",
		"DROP GROUP g", "ALTER GROUP h ADD USER cy", "CREATE OR REPLACE VIEW s.v AS SELECT * FROM s.other", "ALTER TABLE s.t OWNER TO h",
		"DROP USER cy", "CREATE USER cy", "GRANT ALL PRIVILEGES ON CATALOG main TO users", "REVOKE ALL PRIVILEGES ON CATALOG main FROM users",
	} {
		s.expect(s.sql(tokens["admin"], step), 200)
		if step == "CREATE USER cy" {
			tokens["cy"] = s.token("cy")
		}
		var could []string
		for _, user := range users {
			for _, object := range []string{"t", "v", "w"} {
				if s.sql(tokens[user], "SELECT * FROM s."+object).field("rows") == "[[7]]" {
					could = append(could, fmt.Sprintf(`["%s","main.s.%s"]`, user, object))
				}
			}
		}
		was[instant()] = "[" + strings.Join(could, ",") + "]"
	}
	for at, want := range was {
		s.rows(tokens["admin"], "SELECT DISTINCT principal, coalesce(through_view, table_name) FROM readers_at('main.s.t', '"+at+"') ORDER BY 1, 2", want)
	}
	s.expect(s.sql(tokens["ana"], "SELECT * FROM readers_at('main.s.t', now())"), 403)
}
