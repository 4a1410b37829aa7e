package e2e

import (
	"os"
	"path/filepath"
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
		CREATE TABLE s.newer AS SELECT 1 AS n; CREATE HOLD whole ON TABLE s.newer REASON 'an audit'`)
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
	if a := g.sql(g.tokens["kept"], "SELECT * FROM s.dropped"); a.status == 200 {
		g.t.Errorf("a dropped view is open again: %s", a.body)
	}
	g.signal(syscall.SIGTERM)
	g.prints("admin", "SELECT name FROM system.privacy.holds ORDER BY 1", "claim whole",
		"SELECT tag_value FROM information_schema.column_tags WHERE column_name = 'street'", "address")
	g.expect(g.request(0, "request", "show", g.calledOff), 200, `"cancelled"`)
}

func TestARestoreReopensNothing(t *testing.T) {
	t.Parallel()
	g := newBackedUp(t)
	for range 2 { // the second replays what the first has left
		g.lose("metastore.db*")
		g.fails(0, "main.s.dropped was dropped after the backup", "restore", "--dir", g.dir, g.backup)
		g.expectProtected()
		g.admin("REVOKE ALL PRIVILEGES ON VIEW s.dropped FROM users; DROP VIEW s.dropped")
	}
	g.expect(g.request(3, "erase", "--id", "email=p2@example.com", "--wait"), 200, "claim")
	g.request(0, "erase", "--id", "email=p5@example.com", "--wait")
	g.prints("admin", "SELECT count(*) FROM s.o", "0", "SELECT id FROM s.c ORDER BY id", "2 3 4 6")
	g.govd("audit", "verify", "--dir", g.dir)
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
