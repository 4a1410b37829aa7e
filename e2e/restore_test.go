package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// backedUp is a site with a backup, and with one of each protection made after it.
type backedUp struct {
	release
	backup string
	// tokens are from before the backup, by user.
	tokens map[string]string
	// calledOff is an erasure that the backup has as waiting for its turn.
	calledOff string
}

func newBackedUp(t *testing.T) backedUp {
	g := backedUp{release: release{site: newSite(t)}, backup: filepath.Join(t.TempDir(), "backup"), tokens: map[string]string{}}
	g.admin(`CREATE SCHEMA s; CREATE GROUP team; CREATE GROUP gone;
		CREATE TABLE s.c AS SELECT id, 'p' || id || '@example.com' AS email, 'secret' AS note, 'street' AS street FROM range(1, 7) AS r (id);
		ALTER TABLE s.c ALTER COLUMN email SET TAGS ('subject' = 'email');
		CREATE TABLE s.o AS SELECT 1 AS n, 'p5@example.com' AS buyer; CREATE TABLE s.mine AS SELECT 1 AS n;
		CREATE VIEW s.narrowed AS SELECT id FROM s.c; CREATE VIEW s.dropped AS SELECT note FROM s.c;
		CREATE FUNCTION s.shown (id BIGINT) RETURN true; ALTER TABLE s.c SET ROW FILTER s.shown ON (id);
		CREATE VIEW s.inner AS SELECT 'secret' AS v; CREATE VIEW s.outer AS SELECT v FROM s.inner;
		CREATE VAULT s.safe; CREATE TABLE s.t AS SELECT tokenize('a', 's.safe') AS t;
		CREATE TABLE s.unrelated AS SELECT 'p55@example.com' AS word; ALTER TABLE s.unrelated ALTER COLUMN word SET TAGS ('subject' = 'email');
		CREATE PIPELINE s.flow AS 'CREATE OR REFRESH MATERIALIZED VIEW wide AS SELECT * FROM c';
		CREATE HOLD lifted FOR (email = 'p5@example.com') REASON 'over';
		GRANT USE SCHEMA ON SCHEMA s TO users; GRANT SELECT ON SCHEMA s TO team; GRANT SELECT ON SCHEMA s TO gone`)
	for _, user := range []string{"kept", "revoked", "denied", "deactivated", "robbed", "left", "orphaned", "owner", "granted"} {
		g.admin("CREATE USER " + user)
		g.tokens[user] = g.token(user)
	}
	g.admin(`ALTER GROUP team ADD USER kept, denied, deactivated, robbed, left; ALTER GROUP gone ADD USER orphaned;
		GRANT SELECT ON TABLE s.mine TO revoked; ALTER TABLE s.mine OWNER TO owner`)
	g.calledOff = g.request(0, "erase", "--id", "email=p4@example.com").field("subject_request_id")
	g.govd("backup", "--dir", g.dir, g.backup)

	g.request(0, "request", "cancel", g.calledOff)
	g.admin(`REVOKE SELECT ON TABLE s.mine FROM revoked; DENY SELECT ON TABLE s.mine TO denied; ALTER USER deactivated DEACTIVATE;
		ALTER GROUP team DROP USER left; DROP GROUP gone; GRANT SELECT ON TABLE s.mine TO granted; ALTER TABLE s.mine OWNER TO admin;
		CREATE SCHEMA later; CREATE FUNCTION later.hide (v STRING) RETURN '***'; ALTER TABLE s.c ALTER COLUMN note SET MASK later.hide;
		DROP VIEW s.dropped; CREATE OR REPLACE FUNCTION s.shown (id BIGINT) RETURN id <> 6 OR current_user() = 'admin';
		CREATE OR REPLACE VIEW s.narrowed AS SELECT id FROM s.c WHERE id = 3;
		ALTER TABLE s.c ALTER COLUMN street SET TAGS ('pii' = 'address'); ALTER TABLE s.o ALTER COLUMN buyer SET TAGS ('subject' = 'email');
		DROP HOLD lifted; CREATE HOLD claim FOR (email = 'p2@example.com') REASON 'a claim';
		DROP VIEW s.inner; CREATE VIEW s.inner AS SELECT 'hidden' AS v; DROP VAULT s.safe; DROP PIPELINE s.flow; CREATE VAULT s.lost; CREATE SECRET s.salt;
		ALTER TABLE s.unrelated ALTER COLUMN word UNSET TAGS ('subject'); ALTER TABLE s.unrelated ALTER COLUMN word SET TAGS ('erasure_exempt' = 'a sample');
		CREATE TABLE s.copy AS SELECT salted_hash(email, 's.salt') AS email FROM s.c;
		CREATE PIPELINE s.fresh AS 'CREATE OR REFRESH MATERIALIZED VIEW ids AS SELECT id FROM c'; REFRESH PIPELINE s.fresh;
		CREATE TABLE s.newer AS SELECT 1 AS n; CREATE HOLD whole ON TABLE s.newer REASON 'an audit'`)
	g.request(0, "request", "file", "rectification", "--id", "email=p5@example.com", "--set", "s.c.email=p55@example.com", "--wait")
	g.admin("INSERT INTO s.o VALUES (2, 'p5@example.com')")
	for line := range strings.Lines(g.govd("token", "list", "--dir", g.dir, "--format", "csv")) {
		if id, rest, _ := strings.Cut(line, ","); strings.HasPrefix(rest, "robbed,") {
			g.govd("token", "revoke", id, "--dir", g.dir)
		}
	}
	g.request(0, "request", "file", "restriction", "--id", "email=p1@example.com", "--wait")
	g.govd("key", "rotate", "--dir", g.dir)
	return g
}

func (g backedUp) lose(names ...string) {
	for _, name := range names {
		for _, path := range must(filepath.Glob(filepath.Join(g.dir, name))) {
			must(0, os.RemoveAll(path))
		}
	}
}

func (g backedUp) expectProtected() {
	g.t.Helper()
	g.serve()
	for user, status := range map[string]int{"kept": 200, "revoked": 403, "denied": 403, "left": 403, "orphaned": 403, "owner": 403, "granted": 403, "deactivated": 401, "robbed": 401} {
		if a := g.sql(g.tokens[user], "SELECT * FROM s.mine"); a.status != status && (status != 403 || a.status != 404) {
			g.t.Errorf("%s: %d %s", user, a.status, a.body)
		}
	}
	g.rows(g.tokens["kept"], "SELECT min(id), max(id), max(note) FROM s.c", `[[2,5,"***"]]`)
	g.rows(g.tokens["kept"], "SELECT * FROM s.narrowed", "[[3]]")
	g.rows(g.tokens["kept"], "SELECT * FROM s.outer", `[["hidden"]]`)
	if a := g.sql(g.tokens["kept"], "SELECT * FROM s.dropped"); a.status == 200 {
		g.t.Errorf("a dropped view is open again: %s", a.body)
	}
	g.signal(syscall.SIGTERM)
	for statement, refusal := range map[string]string{"REFRESH PIPELINE s.flow": "NOT_FOUND", "SELECT detokenize(t, 's.safe') FROM s.t": "NOT_FOUND", "DROP TABLE s.newer": "whole"} {
		g.fails(1, refusal, "sql", "--dir", g.dir, "-e", statement)
	}
	g.admin("REFRESH PIPELINE s.fresh")
	g.prints("admin", "SELECT name FROM system.privacy.holds ORDER BY 1", "claim whole",
		"SELECT tag_value FROM information_schema.column_tags WHERE column_name = 'street'", "address")
	g.expect(g.request(0, "request", "show", g.calledOff), 200, `"cancelled"`)
}

func TestARestoreReopensNothing(t *testing.T) {
	t.Parallel()
	g := newBackedUp(t)
	for range 2 { // the second replays what the first has left
		g.lose("metastore.db*")
		g.govd("restore", "--dir", g.dir, g.backup)
		g.expectProtected()
	}
	g.expect(g.request(3, "erase", "--id", "email=p2@example.com", "--wait"), 200, "claim")
	g.expect(g.request(3, "erase", "--id", "email=p55@example.com", "--wait"), 200, "the column is exempt",
		"may be someone else's too") // the row that came with the old address after its rectification
	g.prints("admin", "SELECT n FROM s.o", "2", "SELECT id FROM s.c ORDER BY id", "2 3 4 6",
		"SELECT count(*) FROM s.copy", "4", "SELECT count(*) FROM s.unrelated", "1")
	g.govd("audit", "verify", "--dir", g.dir)
}

func TestARestoreSalvagesWhatWasDroppedByMistake(t *testing.T) {
	t.Parallel()
	r, backup, files := release{site: newSite(t)}, filepath.Join(t.TempDir(), "backup"), t.TempDir()
	r.admin("CREATE SCHEMA s; CREATE VAULT s.v; CREATE TABLE s.t AS SELECT tokenize('a', 's.v') AS k; CREATE USER ana; GRANT USAGE, SELECT ON CATALOG main TO ana")
	must(0, os.CopyFS(files, os.DirFS(filepath.Join(r.dir, "tables"))))
	r.govd("backup", "--dir", r.dir, backup)
	r.admin("DROP SCHEMA s CASCADE; CREATE SCHEMA s")
	must(0, os.CopyFS(filepath.Join(r.dir, "tables"), os.DirFS(files)))
	said := r.try("restore", "--dir", r.dir, "--replace", backup).stderr
	named := func(kind string) string {
		return regexp.MustCompile(kind + ` (\S+) was dropped`).FindStringSubmatch(said)[1]
	}
	r.prints("admin", "SELECT detokenize(k, '"+named("VAULT")+"') FROM "+named("TABLE"), "a")
	r.fails(1, "", "sql", "--dir", r.dir, "--as", "ana", "-e", "SELECT * FROM "+named("TABLE"))
}

func TestARestoreWithoutTheRecordStartsClosed(t *testing.T) {
	t.Parallel()
	g := newBackedUp(t)
	record, saved := filepath.Join(g.dir, "protections"), t.TempDir()
	must(0, os.CopyFS(saved, os.DirFS(record)))
	hold := must(filepath.Glob(filepath.Join(record, "hold", "*")))[0]
	for cause, damage := range map[string]func(){
		"there is no record":      func() { g.lose("protections") },
		"are missing or outdated": func() { must(0, os.Remove(hold)) },
		"is damaged":              func() { must(0, os.WriteFile(hold, []byte("x"), 0o600)) },
	} {
		damage()
		for range 2 { // a closed metastore must leave no record that the next restore believes
			g.lose("metastore.db*")
			g.fails(0, cause, "restore", "--dir", g.dir, g.backup)
			g.admin("REVOKE SELECT ON TABLE s.mine FROM revoked")
		}
		g.serve()
		g.expect(g.sql(g.tokens["kept"], "SELECT 1"), 503, "govd is closed", cause)
		g.signal(syscall.SIGTERM)
		g.lose("protections")
		must(0, os.CopyFS(record, os.DirFS(saved)))
	}
	g.fails(1, "govd is closed", "erase", "--dir", g.dir, "--id", "email=p2@example.com", "--wait")
	g.prints("admin", "SELECT count(*) FROM s.c", "6") // the erasure that the backup has pending has not run

	g.govd("restore", "--dir", g.dir, "--replace", g.backup)
	g.expectProtected()
	g.fails(1, "not closed", "reopen", "--dir", g.dir)

	g.lose("metastore.db*", "protections")
	g.fails(0, "govd reopen", "restore", "--dir", g.dir, g.backup)
	g.request(0, "request", "cancel", g.calledOff)
	g.govd("reopen", "--dir", g.dir)
	g.admin("ALTER USER deactivated DEACTIVATE")
	g.lose("metastore.db*")
	g.fails(0, "still is", "restore", "--dir", g.dir, g.backup)
	g.serve()
	g.expect(g.sql(g.tokens["kept"], "SELECT 1"), 200)
	g.expect(g.sql(g.tokens["deactivated"], "SELECT 1"), 401)
}
