package e2e

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/govd/govd/audit"
	"github.com/govd/govd/internal/testenv"
)

type event struct {
	Seq       int64
	RequestID string            `json:"request_id"`
	Action    string            `json:"action_name"`
	Params    map[string]string `json:"request_params"`
	Commits   []any
}

func parseEvents(lines string) (all []event) {
	for line := range strings.Lines(lines) {
		var e event
		must(0, json.Unmarshal([]byte(line), &e))
		all = append(all, e)
	}
	return all
}

func TestFiftyKills(t *testing.T) {
	s := newSite(t)
	s.admin("CREATE TABLE t (x INT); CREATE USER ana")
	admin := s.token("admin")
	// Reading the audit table keeps the drainer busy, so that kills hit it too.
	load := []string{"INSERT INTO t VALUES (1)", "INSERT INTO t VALUES (1)", "GRANT SELECT ON TABLE t TO ana", "SELECT 1", "SELEC",
		"SELECT seq FROM system.access.audit WHERE seq = 1"}
	var acknowledged sync.Map
	for round := range 50 {
		s.serve()
		var clients sync.WaitGroup
		answered := make(chan bool, len(load))
		for i, statement := range load {
			clients.Go(func() {
				for first := true; ; first = false {
					a := s.sql(admin, statement)
					if first && i == round%len(load) {
						answered <- true
					}
					if a.status == 0 {
						return
					}
					if acknowledged.Store(a.header.Get("X-Request-Id"), true); a.status != 200 && statement != "SELEC" {
						t.Errorf("%s: %s", statement, a.body)
					}
				}
			})
		}
		<-answered
		time.Sleep(rand.N(30 * time.Millisecond))
		s.signal(syscall.SIGKILL)
		clients.Wait()
	}
	s.govd("audit", "verify", "--dir", s.dir, "--tables")
	events, times, inserted, interrupted := parseEvents(s.govd("audit", "tail", "--dir", s.dir)), map[any]int{}, 0, 0
	for i, e := range events {
		if times[e.RequestID]++; e.Seq != int64(i+1) || e.RequestID != "" && times[e.RequestID] > 1 {
			t.Fatalf("event %d is out of sequence, or its request's second: %+v", i+1, e)
		}
		if e.Action == "insert" {
			inserted += len(e.Commits)
		}
		if e.Params["interrupted"] != "" {
			interrupted++
		}
	}
	for id := range acknowledged.Range {
		if times[id] != 1 {
			t.Errorf("the acknowledged request %s has no event", id)
		}
	}
	if got := s.admin("SELECT count(*) AS n FROM t"); got != fmt.Sprint("n\n", inserted) || interrupted == 0 {
		t.Errorf("the table has %q rows, and the log %d commits and %d interrupted statements", got, inserted, interrupted)
	}
	t.Logf("%d events, %d commits, %d interrupted", len(events), inserted, interrupted)
}

func TestValuesLeaveNoTrace(t *testing.T) {
	const word, number = "Zebulonia", "7355608123"
	s := newSite(t)
	s.admin("CREATE TABLE t (s STRING); CREATE USER ana")
	s.serve()
	admin, ana, scim := s.token("admin"), s.token("ana"), s.token("scim")
	fill := strings.NewReplacer("WORD", word, "NUMBER", number).Replace
	s.expect(s.sql(admin, fill("INSERT INTO t VALUES ('WORD'), ('NUMBER')")), 200)
	s.expect(s.sql(admin, "SELECT CAST(s AS INT) FROM t"), 400)
	for _, statement := range []string{
		"SELECT 'WORD', \"WORD\", r'WORD', NUMBER, NUMBER.5D, -NUMBERL", "SELECT 1 -- WORD", "SELECT /* WORD /* NUMBER */ */ 1", "SELECT /*+ WORD */ 1",
		"SELECT * FROM t WHERE s = WORD", "SELECT * FROM t WHERE s = `WORD`", "SELECT * FROM t WHERE s = WORD@example.com", "SELECT * FROM WORD",
		"SELECT 'WORD", "SELECT /* WORD", "WORD", "SELECT 1 WORD WORD NUMBER", "SELECT WORD(1)", "SELECT :WORD", "SELECT CAST(1 AS WORD)",
		"SELECT CAST('WORD' AS INT)", "SELECT DATE 'WORD'", "SELECT X'WORD'", "SELECT INTERVAL 'WORD' DAY", "SELECT CAST(NUMBER AS INT)",
		"SELECT raise_error(s) FROM t", "SELECT to_date(s) FROM t", "SELECT 'a' RLIKE '(WORD'", "SELECT 1 ORDER BY NUMBER", "SELECT 1 LIMIT -NUMBER",
		"SELECT * FROM t VERSION AS OF NUMBER", "SELECT * FROM t TIMESTAMP AS OF 'WORD'", "SELECT * FROM read_files('/WORD.csv')",
		"SELECT * FROM readers_at('WORD', '2020-01-01')", "UPDATE t SET s = 'WORD2' WHERE s = 'WORD'", "DELETE FROM t WHERE s = 'WORD2'",
		"ALTER TABLE t ADD CONSTRAINT c CHECK (s <> 'NUMBER')", "COMMENT ON TABLE t IS 'WORD'", "GRANT SELECT ON TABLE t TO `WORD`",
		"CREATE OR REPLACE VIEW v AS SELECT 'WORD' AS w", "SELECT * FROM v", "SHOW TABLES LIKE 'WORD'", "USE WORD", "SELECT 'WORD' FROM t",
		"CREATE TABLE a AS SELECT s = 'WORD' FROM t", "SELECT * FROM a", "CREATE TABLE b AS SELECT 'WORD' UNION SELECT s FROM t", "SELECT * FROM b",
		"ALTER TABLE t SET TBLPROPERTIES ('delta.feature.WORD' = 'supported')",
		"SELECT named_struct('WORD', 1).x", "SELECT 'WORD' + array(1)", "SELECT * FROM (SELECT 'WORD') WHERE nothing",
	} {
		for _, token := range []string{admin, ana, scim} {
			if a := s.sql(token, fill(statement)); a.status == 0 || a.status >= 500 {
				t.Errorf("%s: %d %s", statement, a.status, a.body)
			}
		}
	}
	for _, request := range [][4]string{
		{admin, "POST", "/api/v1/sql", `{"statement":"SELECT :a, CAST(:b AS INT)","parameters":{"a":NUMBER,"b":"WORD"}}`},
		{admin, "POST", "/api/v1/sql", `{"statement":"SELECT 1","parameters":{"WORD":{"WORD":[1,"WORD"]}}}`},
		{admin, "POST", "/api/v1/sql", `{"statement":"SELECT * FROM t","schema":"WORD"}`},
		{admin, "POST", "/api/v1/sql", `{"WORD":WORD}`},
		{admin, "GET", "/WORD?WORD"}, {admin, "DELETE", "/api/v1/tokens/WORD"}, {"WORD", "GET", "/api/v1/tokens"},
		{scim, "GET", "/scim/v2/Users?filter=userName+eq+%22WORD%22"}, {scim, "GET", "/scim/v2/Users?filter=WORD"}, {scim, "GET", "/scim/v2/Users/WORD"},
		{scim, "POST", "/scim/v2/Users", `{"userName":"bo","active":"WORD"}`}, {scim, "POST", "/scim/v2/Groups", `{"displayName":"g","members":["WORD"]}`},
	} {
		s.call(fill(request[0]), request[1], fill(request[2]), fill(request[3]))
	}
	s.signal(syscall.SIGTERM)
	if status, _ := s.check("residue.py", filepath.Join(s.dir, "tables"), word, number); status == 0 {
		t.Fatal("the check does not even find the values in the table")
	}
	for _, dir := range []string{filepath.Join(s.dir, "audit"), filepath.Dir(s.file(s.output.String()))} {
		s.expectNoResidue(dir, word, strings.ToLower(word), strings.ToUpper(word), number)
	}
	for line := range strings.Lines(s.govd("audit", "tail", "--dir", s.dir)) {
		if regexp.MustCompile("(?i)" + word + "|" + number).MatchString(line) {
			t.Error(line)
		}
	}
}

func TestVerifyFromTheCommandLine(t *testing.T) {
	s := newSite(t)
	s.admin("CREATE TABLE t AS SELECT 1 AS x")
	backup, second := filepath.Join(t.TempDir(), "backup"), t.TempDir()
	must(0, os.CopyFS(backup, os.DirFS(s.dir)))
	s.env = []string{"GOVD_AUDIT_CHECKPOINTS=" + second}
	location := strings.Split(s.admin("DESCRIBE DETAIL t"), "\n")[1]
	s.admin("INSERT INTO t VALUES (2)")
	s.env = nil
	key, checkpoint := s.file(s.govd("audit", "key", "--dir", s.dir)), s.file(s.govd("audit", "checkpoint", "--dir", s.dir))
	s.govd("audit", "verify", "--dir", s.dir, "--tables", "--checkpoint", checkpoint, "--checkpoint", second)
	s.fails(1, "rolled back", "audit", "verify", "--dir", backup, "--checkpoint", checkpoint)
	s.fails(1, "rolled back", "audit", "verify", "--dir", backup, "--checkpoint", second)
	s.fails(1, "not signed", "audit", "verify", "--dir", s.dir, "--checkpoint", key)

	copied := filepath.Join(t.TempDir(), "copy")
	must(0, os.CopyFS(copied, os.DirFS(filepath.Join(s.dir, "audit"))))
	s.govd("audit", "verify", "--copy", copied, "--key", key, "--checkpoint", checkpoint)
	testenv.RunPython(t, `import sys, deltalake
deltalake.DeltaTable(sys.argv[1]).update({"action_name": "'nothing'"}, predicate="seq = 3")
deltalake.DeltaTable(sys.argv[2]).delete("x = 1")`, copied, regexp.MustCompile(`/[^,]*/tables/[^,]*`).FindString(location))
	s.fails(1, "seq 3: the event does not match", "audit", "verify", "--copy", copied, "--key", key)
	s.fails(1, `main.default.t: version 2 ("DELETE"`, "audit", "verify", "--dir", s.dir, "--tables")
}

func TestTailResumesAndFollows(t *testing.T) {
	s := newSite(t)
	backup, cursor := filepath.Join(t.TempDir(), "backup"), filepath.Join(t.TempDir(), "cursor")
	must(0, os.CopyFS(backup, os.DirFS(s.dir)))
	s.admin("CREATE USER ana; CREATE USER bo")
	seen := parseEvents(s.govd("audit", "tail", "--dir", s.dir, "--cursor", cursor))
	s.serve()
	admin := s.token("admin")
	s.env = []string{"GOVD_TOKEN=" + admin}
	follower := s.command("audit", "tail", "--url", s.url, "--cursor", cursor, "--follow")
	lines := bufio.NewScanner(must(follower.StdoutPipe()))
	must(0, follower.Start())
	defer func() { _ = follower.Process.Kill() }()
	for asked := ""; lines.Scan(); {
		e := parseEvents(lines.Text())[0]
		if seen = append(seen, e); e.Seq != int64(len(seen)) {
			t.Fatalf("event %d has seq %d", len(seen), e.Seq)
		}
		if asked == "" {
			asked = s.sql(admin, "SELECT 1").header.Get("X-Request-Id")
		} else if e.RequestID == asked {
			s.govd("token", "rotate-key", "--dir", s.dir, "--revoke-earlier")
		}
	}
	if _ = follower.Wait(); follower.ProcessState.ExitCode() != 1 || seen[len(seen)-1].Action == "rotateKey" {
		t.Errorf("a follower whose token was revoked: %v", follower.ProcessState)
	}
	s.fails(1, "rolled back", "audit", "tail", "--dir", backup, "--cursor", cursor)
}

func TestProofsOverHTTP(t *testing.T) {
	s, admin := newServer(t)
	earlier := s.expect(s.call(admin, "GET", "/api/v1/audit/checkpoint", ""), 200)
	id := strings.Split(s.admin("SELECT event_id FROM system.access.audit WHERE action_name = 'createToken'"), "\n")[1]
	var proof audit.Proof
	var extension audit.Extension
	must(0, json.Unmarshal([]byte(s.govd("audit", "prove", "--dir", s.dir, id)), &proof))
	must(0, json.Unmarshal([]byte(s.expect(s.call(admin, "POST", "/api/v1/audit/extension", earlier.body), 200).body), &extension))
	key := earlier.field("public_key")
	if err := errors.Join(proof.Verify(key), extension.Verify(key)); err != nil || proof.Event.ID != id || len(extension.Path) == 0 {
		t.Errorf("%v: %+v, %+v", err, proof, extension)
	}
}

func TestTailIsNoWayAroundAFilter(t *testing.T) {
	s := newSite(t)
	must(0, os.WriteFile(filepath.Join(s.dir, "policies", "audit.rego"),
		[]byte("package govd.rules\n\nrow_filters contains \"seq = 1\" if input.object.name == \"system.access.audit\"\n"), 0o600))
	s.gives("SELECT seq FROM system.access.audit", "1")
	s.fails(1, "a filter or mask binds you", "audit", "tail", "--dir", s.dir)
}

func TestABackdatedCommitToARegisteredTable(t *testing.T) {
	s, dir := newSite(t), t.TempDir()
	const appendAt = `import sys, os, time, deltalake, pyarrow
deltalake.write_deltalake(sys.argv[1], pyarrow.table({"x": [1]}), mode="append")
for name in os.listdir(sys.argv[1] + "/_delta_log"):
    os.utime(sys.argv[1] + "/_delta_log/" + name, (time.time() + int(sys.argv[2]),) * 2)`
	testenv.RunPython(t, appendAt, dir+"/t", "3600")
	s.admin(fmt.Sprintf("CREATE EXTERNAL LOCATION l URL '%s'; CREATE TABLE t LOCATION '%[1]s/t'", dir))
	s.govd("audit", "verify", "--dir", s.dir, "--tables")
	testenv.RunPython(t, appendAt, dir+"/t", "-3600")
	s.fails(1, "main.default.t: version 1", "audit", "verify", "--dir", s.dir, "--tables")
}

func TestVerifyCoversCheckpointsAndOtherEnginesFiles(t *testing.T) {
	s, dir := newSite(t), t.TempDir()
	const prelude = `import sys, os, glob, json, shutil, deltalake, pyarrow as pa, pyarrow.parquet as pq
t = sys.argv[1]; checkpoint = t + "/_delta_log/%020d.checkpoint.parquet" % 2
def rewrite(change):
    old = pq.read_table(checkpoint)
    pq.write_table(pa.Table.from_pylist(change(old.to_pylist()), old.schema), checkpoint)
`
	python := func(program string) { testenv.RunPython(t, prelude+program, dir+"/t") }
	python(`for x in 1, 2: deltalake.write_deltalake(t, pa.table({"x": [x]}), mode="append")`)
	s.admin(fmt.Sprintf("CREATE EXTERNAL LOCATION l URL '%s'; CREATE TABLE t LOCATION '%[1]s/t'; INSERT INTO t VALUES (3)", dir))
	python(`deltalake.DeltaTable(t).create_checkpoint(); shutil.copytree(t, t + ".good")`)
	verify := []string{"audit", "verify", "--dir", s.dir, "--tables"}
	for _, c := range [][2]string{
		// This is first: no verification has read the file yet.
		{"was altered", `with open(glob.glob(t + "/*.snappy.parquet")[0], "r+b") as f: f.seek(10); f.write(b"x")`},
		{"about the table's files", `rewrite(lambda rows: [r for r in rows if not (r["add"] and "govd" in r["add"]["path"])])`},
		{"about a file's statistics", `rewrite(lambda rows: [{**r, "add": r["add"] and {**r["add"], "stats": '{"maxValues":{"x":0}}'}} for r in rows])`},
		{"commits to check it against are gone", `rewrite(lambda rows: [r for r in rows if not r["add"]]); os.remove(t + "/_delta_log/%020d.json" % 0)`},
		{"is in no version", `pq.write_table(pa.table({"x": [9]}), t + "/planted.parquet")`},
		{"has overwritten the commit that govd made", `open(t + "/_delta_log/%020d.json" % 2, "w").write('{"commitInfo":{}}')`},
	} {
		python(c[1])
		s.fails(1, c[0], verify...)
		python(`shutil.rmtree(t); shutil.copytree(t + ".good", t)`)
		s.govd(verify...)
	}
}
