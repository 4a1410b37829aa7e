package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

const keyedSetUp = "CREATE SECRET salt; CREATE VAULT v; CREATE TABLE t AS SELECT salted_hash('a', 'salt') AS h, tokenize('a', 'v') AS k"
const keyedCheck = "SELECT h = salted_hash('a', 'salt') AND detokenize(k, 'v') = 'a' AS ok FROM t"

func TestTheMasterKeyRotatesUnderARunningServer(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.admin(keyedSetUp + "; CREATE USER ana")
	admin, file := s.token("admin"), filepath.Join(s.dir, "master.key")
	s.serve()
	s.rows(admin, keyedCheck, "[[true]]")
	s.fails(1, "MANAGE", "key", "rotate", "--dir", s.dir, "--as", "ana")
	s.govd("key", "rotate", "--dir", s.dir)
	s.expect(s.sql(admin, "CREATE SECRET later"), 200)
	s.rows(admin, keyedCheck, "[[true]]")
	s.signal(syscall.SIGTERM)

	listed := strings.Fields(string(must(os.ReadFile(file))))
	must(0, os.WriteFile(file, []byte(listed[1]), 0o600))
	s.fails(1, "the master key is not the one", "sql", "--dir", s.dir, "-e", "SELECT 1")
	must(0, os.Remove(file))
	s.fails(1, "master key", "sql", "--dir", s.dir, "-e", "SELECT 1")
	s.fails(1, "already", "init", "--dir", s.dir)

	s.env = []string{"GOVD_MASTER_KEY=" + listed[0]}
	s.fails(1, "govd key generate", "key", "rotate", "--dir", s.dir)
	fresh := s.govd("key", "generate")
	s.env = []string{"GOVD_MASTER_KEY=" + fresh + " " + listed[0]}
	s.govd("key", "rotate", "--dir", s.dir)
	s.env = []string{"GOVD_MASTER_KEY=" + fresh}
	s.gives(keyedCheck+" WHERE salted_hash('a', 'later') IS NOT NULL", "true")
	if _, err := os.Stat(file); err == nil {
		t.Error("a new key was made")
	}
}

func TestARestoreKeepsErasuresAndTheAuditSequence(t *testing.T) {
	t.Parallel()
	s, backup := newSite(t), filepath.Join(t.TempDir(), "backup")
	s.admin(keyedSetUp + `; CREATE TABLE people AS SELECT * FROM VALUES ('zoe@example.org', '7 Quokka Lane'), ('bo@example.org', '1 High St') AS t (email, street);
		ALTER TABLE people ALTER COLUMN email SET TAGS ('pii' = 'email', 'subject' = 'email'); ALTER TABLE people ALTER COLUMN street SET TAGS ('pii' = 'address');
		CREATE TABLE tokens AS SELECT tokenize(email, 'v') AS email, tokenize(street, 'v') AS street FROM people`)
	hers := strings.Fields(s.admin("SELECT explode(array(tokenize('zoe@example.org', 'v'), tokenize('7 Quokka Lane', 'v')))"))[1:]
	people := filepath.Join(s.dir, regexp.MustCompile(`tables/[0-9a-f-]+`).FindString(s.admin("DESCRIBE DETAIL people")))
	oldFiles := t.TempDir()
	must(0, os.CopyFS(oldFiles, os.DirFS(people)))
	s.serve()
	s.govd("backup", "--dir", s.dir, backup)
	s.fails(1, "stop it first", "restore", "--dir", s.dir, "--replace", backup)
	s.signal(syscall.SIGTERM)
	s.govd("erase", "--dir", s.dir, "--id", "email=zoe@example.org", "--wait")
	s.admin("CREATE TABLE newer AS SELECT 1 AS n")
	s.govd("key", "rotate", "--dir", s.dir)
	checkpoint := s.file(s.govd("audit", "checkpoint", "--dir", s.dir) + "\n")
	ledger := string(must(os.ReadFile(filepath.Join(s.dir, "erasure-ledger.jsonl"))))

	for _, tablesToo := range []bool{false, true} {
		if tablesToo {
			must(0, os.Remove(filepath.Join(s.dir, "metastore.db")))
			must(0, os.RemoveAll(filepath.Join(s.dir, "policies")))
			must(0, os.RemoveAll(people))
			must(0, os.CopyFS(people, os.DirFS(oldFiles)))
		}
		s.govd("restore", "--dir", s.dir, "--replace", backup)
		s.expectNoResidue(s.dir, "zoe@example.org", "7 Quokka Lane")
		s.admin("SELECT * FROM newer")
		got := s.admin(keyedCheck + "; SELECT detokenize(street, 'v') AS s FROM tokens; SELECT email FROM people; " +
			"SELECT coalesce(detokenize('" + hers[0] + "', 'v'), detokenize('" + hers[1] + "', 'v'), 'gone') AS her; " +
			"SELECT max(seq) = count(*) AND count(DISTINCT event_id) = count(*) AND count_if(action_name = 'restore') > 0 AS gapless FROM system.access.audit")
		if want := "ok true s 1 High St email bo@example.org her gone gapless true"; strings.Join(strings.Fields(got), " ") != want {
			t.Errorf("got %q", got)
		}
		s.govd("audit", "verify", "--dir", s.dir, "--checkpoint", checkpoint)
		if !strings.HasPrefix(string(must(os.ReadFile(filepath.Join(s.dir, "erasure-ledger.jsonl")))), ledger) {
			t.Error("the ledger was rewritten")
		}
	}
}

func TestARestoreThatDoesNotFitChangesNothing(t *testing.T) {
	t.Parallel()
	s, other := newSite(t), newSite(t)
	backup, foreign, audit := filepath.Join(t.TempDir(), "backup"), filepath.Join(t.TempDir(), "foreign"), filepath.Join(s.dir, "audit")
	oldAudit := t.TempDir()
	must(0, os.CopyFS(oldAudit, os.DirFS(audit)))
	s.admin("SELECT 1; SELECT 2")
	s.govd("backup", "--dir", s.dir, backup)
	other.govd("backup", "--dir", other.dir, foreign)
	s.admin(keyedSetUp)
	s.fails(1, "exists", "backup", "--dir", s.dir, backup)
	s.fails(1, "outside the state folder", "backup", "--dir", s.dir, filepath.Join(s.dir, "backup"))
	s.fails(1, "--replace", "restore", "--dir", s.dir, backup)

	refused := func(saying, file string) {
		t.Helper()
		s.fails(1, saying, "restore", "--dir", s.dir, "--replace", file)
	}
	content := string(must(os.ReadFile(backup)))
	refused("damaged", s.file(content[:len(content)-1]))
	refused("is not a file that", s.file(""))
	refused("newer govd", s.file(strings.Replace(content, `"govd_backup":1`, `"govd_backup":2`, 1)))
	refused("the master key is not the one", foreign)
	s.env = []string{"GOVD_MASTER_KEY=" + string(must(os.ReadFile(filepath.Join(other.dir, "master.key"))))}
	refused("audit table", foreign)
	s.env = nil
	must(0, os.Rename(audit, audit+".away"))
	refused("no audit table", backup)
	must(0, os.CopyFS(audit, os.DirFS(oldAudit)))
	refused("put a newer copy", backup)
	must(0, os.RemoveAll(audit))
	must(0, os.Rename(audit+".away", audit))
	s.gives(keyedCheck, "true")
}
