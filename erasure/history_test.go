package erasure_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/govd/govd/audit"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/testenv"
)

const (
	noRetention = "'delta.deletedFileRetentionDuration' = 'interval 0 hours'"
	// Version 2 of s.people rewrites Zoë's file, so that the erasure's own commit does not replace the first.
	moveCy = "UPDATE s.people SET street = 'Cedar Row 4' WHERE id = 3"
)

// peopleInTheLog is people with the columns tagged too late to keep Zoë out of the log's statistics.
func (s site) peopleInTheLog(properties ...string) site {
	s.T.Helper()
	s.SQL(`CREATE TABLE s.people (id INT PRIMARY KEY, email STRING, street STRING);
		INSERT INTO s.people VALUES (1, '` + zoe + `', '` + zoeStreet + `'), (2, 'bo@example.org', 'Birch Lane 2'), (3, 'cy@example.org', 'Cedar Row 3')`)
	s.tag("people.email=!email people.street=address")
	for _, p := range properties {
		s.SQL("ALTER TABLE s.people SET TBLPROPERTIES (" + p + ")")
	}
	return s
}

// Each table loses the rows that have the first value of its first column of a simple type.
func TestPublicTablesKeepTheirHistory(t *testing.T) {
	loadShapes(t)
	erased := 0
	for _, table := range testenv.PublicTables(t) {
		t.Run(table.Name, func(t *testing.T) {
			s := newSite(t)
			path := filepath.Join(s.Landing, "t")
			s.Must(os.Rename(table.Dir, path))
			result, err := s.Try("admin", "CREATE TABLE s.t LOCATION '"+path+"'; SELECT * FROM s.t LIMIT 1")
			if err != nil || len(result.Rows) == 0 || table.Version > 40 || table.Rows > 20000 {
				return // it is refused, empty, or too slow to read at each version
			}
			at := slices.IndexFunc(result.Rows[0], func(v any) bool {
				return regexp.MustCompile(`^(int64 \d+|string \w+)$`).MatchString(fmt.Sprintf("%T %[1]v", v))
			})
			if at < 0 {
				return
			}
			column, value := "`"+result.Fields[at].Name+"`", fmt.Sprint(result.Rows[0][at])
			s.SQL("ALTER TABLE s.t ALTER COLUMN " + column + " SET TAGS ('subject' = 'key')")
			if plan := s.plan("key=" + value); plan.Outcome() != "erased" || plan.Approval != "" {
				t.Log("it cannot be changed, or the value is too common")
				return
			}
			theirs := fmt.Sprintf("lower(CAST(%s AS STRING)) <=> lower('%s')", column, value)
			past, stored := s.past("s.t", "NOT ("+theirs+")"), s.digests(path)
			if done := s.erase("key=" + value).Tables[0]; done.Mode != standIns || len(done.VersionsLost)+len(done.ChangesLost) > 0 {
				t.Error(show(done))
			}
			s.still(past)
			s.notOverwritten(path, stored)
			for _, v := range past.readable {
				s.ExpectRows(fmt.Sprintf("SELECT count(*) FROM s.t VERSION AS OF %d WHERE %s", v, theirs), "0")
			}
			const count = `print(pa.table(QueryBuilder().register("t", DeltaTable(args[0])).execute("SELECT * FROM t").read_all()).num_rows)`
			if table.DeltalakeReads {
				s.ExpectRows("SELECT count(*) FROM s.t", testenv.Peer(t, count, path))
			}
			erased++
		})
	}
	t.Logf("%d tables were erased from", erased)
	if erased == 0 {
		t.Error("no table was erased from")
	}
}

func TestTheDeletesOwnFileIsTheStandIn(t *testing.T) {
	s := newSite(t).people(noRetention)
	s.erase(zoe)
	if copies := s.ownFiles("s.people", "stand-ins"); copies != nil {
		t.Errorf("it was copied: %q", copies)
	}
	// That file is now removed by a later commit, and still serves the first version.
	s.SQL("ALTER TABLE s.people UNSET TBLPROPERTIES ('delta.deletedFileRetentionDuration'); " + moveCy + "; VACUUM s.people")
	s.ExpectRows("SELECT id, street FROM s.people VERSION AS OF 1 ORDER BY 1", "2 | Birch Lane 2", "3 | Cedar Row 3")
	s.erase("bo@example.org")
	s.ExpectRows("SELECT id, street FROM s.people VERSION AS OF 1", "3 | Cedar Row 3")
	s.clean(zoe, "bo@example.org")
}

// gone fails the test unless a query is refused as NOT_FOUND, and gives the version that the error names.
func (s site) gone(query string) (first string) {
	s.T.Helper()
	_, err := s.Try("admin", query)
	named := regexp.MustCompile(`(?:earliest available is|start from version) (\d+)`).FindStringSubmatch(fmt.Sprint(err))
	if !fault.Is(err, fault.NotFound) || named == nil {
		s.T.Fatalf("%s gave %v", query, err)
	}
	return named[1]
}

func TestLostHistoryNamesTheFirstVersionThatReads(t *testing.T) {
	s := newSite(t)
	s.SQL("CREATE TABLE s.t (id BIGINT, email STRING, street STRING, region STRING) TBLPROPERTIES (" + history("vacuum") + ");" + tagEmailAndStreet + ";" + strings.ReplaceAll(govdRows, "'r1'", "NULL"))
	s.erase(zoe)
	s.SQL("INSERT INTO s.t VALUES (5, 'p5@example.org', 'Elm Road 5', 'r1')")
	for _, query := range []string{"SELECT * FROM s.t VERSION AS OF 2", "RESTORE s.t TO VERSION AS OF 2"} {
		if first := s.gone(query); first != "3" {
			t.Errorf("%s names version %s", query, first)
		}
	}
	s.ExpectRows("SELECT id FROM s.t VERSION AS OF 3 ORDER BY 1", "2", "3", "4")
	s.ExpectRows("SELECT id FROM table_changes('s.t', "+s.gone("SELECT * FROM table_changes('s.t', 0)")+")", "5")

	// The log now starts at a version whose files have since been vacuumed.
	s = newSite(t)
	s.peopleInTheLog(history("vacuum"), noRetention).erase(zoe)
	s.SQL(moveCy + "; VACUUM s.people")
	s.ExpectRows("SELECT street FROM s.people VERSION AS OF "+s.gone("SELECT * FROM s.people VERSION AS OF 1")+" WHERE id = 3", "Cedar Row 4")
	s.ExpectRows("SELECT count(id) FROM table_changes('s.people', "+s.gone("SELECT * FROM table_changes('s.people', 0)")+")", "0")
}

func TestStandInsAndCleanedCommitsExpireWithTheirVersions(t *testing.T) {
	s := newSite(t).peopleInTheLog()
	s.SQL(moveCy)
	s.erase(zoe)
	if s.SQL("VACUUM s.people"); s.ownFiles("s.people", "stand-ins") == nil || s.ownFiles("s.people", "log") == nil {
		t.Fatal("there are no stand-ins or no cleaned commits")
	}
	s.ExpectRows("SELECT street FROM s.people VERSION AS OF 1 ORDER BY id", "Birch Lane 2", "Cedar Row 3")

	s.SQL("ALTER TABLE s.people SET TBLPROPERTIES (" + noRetention + "); VACUUM s.people")
	if left := s.ownFiles("s.people", "stand-ins"); left != nil {
		t.Errorf("VACUUM left %q", left)
	}
	s.ExpectRows("SELECT count(*) FROM s.people VERSION AS OF "+s.gone("SELECT * FROM s.people VERSION AS OF 1"), "2")
	s.ExpectRows("SELECT min(version) FROM (DESCRIBE HISTORY s.people)", "0")

	s.SQL("ALTER TABLE s.people SET TBLPROPERTIES ('delta.logRetentionDuration' = 'interval 0 hours', 'delta.checkpointInterval' = '1')")
	time.Sleep(20 * time.Millisecond) // times in the log may run a little ahead of the clock
	s.SQL(moveCy)
	if left := s.ownFiles("s.people", "log"); left != nil {
		t.Errorf("the log's expiry left %q", left)
	}
	s.ExpectRows("SELECT count(*) FROM s.people", "2")
}

func TestCleanedCommitsExpireWhenAnotherEngineCleansTheLog(t *testing.T) {
	s := newSite(t).peopleInTheLog("'delta.checkpointInterval' = '1'")
	s.erase(zoe)
	cut, path := s.version("s.people"), s.location("s.people")
	s.SQL(moveCy)
	for _, suffix := range []string{"json", "checkpoint.parquet"} {
		s.Must(os.Remove(filepath.Join(path, "_delta_log", fmt.Sprintf("%020d.%s", cut, suffix))))
	}
	s.ExpectRows("SELECT version FROM (DESCRIBE HISTORY s.people)", fmt.Sprint(cut+1))
	for _, copied := range s.ownFiles("s.people", "log") {
		s.Must(os.Chtimes(copied, time.Time{}, time.Now().Add(-2*time.Hour)))
	}
	if s.SQL("VACUUM s.people"); s.ownFiles("s.people", "log") != nil {
		t.Error("VACUUM left the cleaned commits")
	}
}

func TestAnotherEnginesVacuumLeavesGovdsFiles(t *testing.T) {
	loadShapes(t)
	s := newSite(t).peopleInTheLog()
	s.SQL(moveCy)
	s.erase(zoe)
	testenv.Peer(t, "DeltaTable(args[0]).vacuum(0, dry_run=False, enforce_retention_duration=False, full=True)", s.location("s.people"))
	s.ExpectRows("SELECT street FROM s.people VERSION AS OF 1 ORDER BY id", "Birch Lane 2", "Cedar Row 3")
}

func TestARedactedRowMovesToAnotherPartitionInOldVersionsToo(t *testing.T) {
	s := newSite(t).people()
	s.SQL(`CREATE TABLE s.parcels (n INT, person INT REFERENCES s.people (id) ON ERASE REDACT, town STRING, note STRING) PARTITIONED BY (town);
		INSERT INTO s.parcels VALUES (1, 1, 'Zanzibar', 'fragile'), (2, 1, 'Oslo', 'heavy'), (3, 2, 'Oslo', 'a gift from ` + zoe + `'), (4, 3, 'Oslo', 'light')`)
	s.tag("parcels.town=address parcels.note=note")
	s.erasedAsPlanned(standIns, zoe)
	s.clean(zoe, "Zanzibar")
	want := []string{"1 | NULL | NULL | NULL", "2 | NULL | NULL | NULL", "3 | 2 | Oslo | a gift from [erased]", "4 | 3 | Oslo | light"}
	s.ExpectRows("SELECT * FROM s.parcels VERSION AS OF 1 ORDER BY n", want...)
	s.ExpectRows("SELECT n FROM s.parcels VERSION AS OF 1 WHERE person IS NULL AND town IS NULL ORDER BY n", "1", "2")
	s.ExpectRows("SELECT n FROM table_changes('s.parcels', 1, 1) WHERE town = 'Oslo' ORDER BY n", "3", "4")

	s.erasedAsPlanned(standIns, "bo@example.org")
	want[2] = "3 | NULL | NULL | NULL"
	s.ExpectRows("SELECT * FROM s.parcels VERSION AS OF 1 ORDER BY n", want...)
	s.ExpectRows("TRUNCATE TABLE s.parcels; RESTORE s.parcels TO VERSION AS OF 1; SELECT * FROM s.parcels ORDER BY n", want...)
	if found := testenv.Residue(t, filepath.Join(s.location("s.parcels"), "_delta_log"), "_govd/"); found != "" {
		t.Errorf("RESTORE has committed a stand-in: %s", found)
	}
}

func TestMentionsThatOnlyOldVersionsHaveAreTakenOut(t *testing.T) {
	s := newSite(t).people()
	s.SQL(`UPDATE s.people SET email = email; ALTER TABLE s.people ADD COLUMN remark STRING;
		UPDATE s.people SET remark = 'knows ` + zoe + `' WHERE id = 2; UPDATE s.people SET remark = NULL;
		CREATE TABLE s.untagged (who STRING, street STRING) TBLPROPERTIES ('purpose' = 'asked for by ` + zoe + `');
		INSERT INTO s.untagged VALUES ('` + zoe + `', '` + zoeStreet + `'), ('someone', 'Elsewhere');
		DELETE FROM s.untagged WHERE who <> 'someone'; ALTER TABLE s.untagged UNSET TBLPROPERTIES ('purpose')`)
	s.erasedAsPlanned(standIns, zoe)
	s.clean(zoe, zoeStreet)
	s.ExpectRows("SELECT id, remark FROM s.people VERSION AS OF 4 ORDER BY 1", "2 | knows [erased]", "3 | NULL")
	s.ExpectRows("SELECT * FROM s.untagged VERSION AS OF 1", "someone | Elsewhere")
}

func TestATableMayChangeItsModeBetweenErasures(t *testing.T) {
	modes := []string{standIns, "keep", "vacuum"}
	for _, first := range modes[:2] {
		for _, next := range modes {
			t.Run(first+" then "+next, func(t *testing.T) {
				s := newSite(t).peopleInTheLog("'govd.erasure.history' = '" + first + "'")
				s.SQL(moveCy)
				s.erase(zoe)
				s.SQL("ALTER TABLE s.people SET TBLPROPERTIES ('govd.erasure.history' = '" + next + "')")
				s.erasedAsPlanned(next, "bo@example.org")
				s.clean(zoe, zoeStreet, "bo@example.org", "Birch Lane 2")
				if next == "vacuum" {
					s.gone("SELECT * FROM s.people VERSION AS OF 1")
				} else {
					s.ExpectRows("SELECT id, street FROM s.people VERSION AS OF 1", "3 | Cedar Row 3")
				}
			})
		}
	}
}

func TestAHeldRowOfAnOldVersionStaysReadable(t *testing.T) {
	s := newSite(t).peopleInTheLog()
	s.SQL(moveCy + "; CREATE HOLD suit FOR (email = 'cy@example.org') REASON 'a suit'")
	s.erase(zoe)
	s.SQL("ALTER TABLE s.people SET TBLPROPERTIES (" + noRetention + "); VACUUM s.people")
	s.ExpectRows("SELECT street FROM s.people VERSION AS OF 1 WHERE id = 3", "Cedar Row 3")
}

func TestAConsumerThatHasSeenTheDeleteIsNeitherAwaitedNorAbandoned(t *testing.T) {
	s := newSite(t).peopleInTheLog()
	s.SQL(`CREATE CONSUMER crm ON TABLE s.people; DELETE FROM s.people WHERE id = 1; ALTER CONSUMER crm ON TABLE s.people ACKNOWLEDGE VERSION 2;
		INSERT INTO s.people VALUES (4, 'di@example.org', 'Dune Way 4')`)
	if done := s.erase(zoe); len(done.Kept) > 0 || s.ownFiles("s.people", "log") == nil {
		t.Errorf("the log was not cut, or %s", show(done))
	}
	if consumers := s.SQL("SHOW CONSUMERS ON TABLE s.people"); !strings.HasSuffix(consumers[0], "false") {
		t.Errorf("it is told to resynchronize: %q", consumers)
	}
	s.ExpectRows("SELECT id, _change_type FROM table_changes('s.people', 3)", "4 | insert")
}

func TestATableWithoutChangeFilesKeepsItsFeedAcrossAnErasure(t *testing.T) {
	s := newSite(t).people("'delta.enableChangeDataFeed' = 'false'")
	s.erase(zoe)
	s.SQL("INSERT INTO s.people VALUES (4, 'di@example.org', 'Dune Way 4')")
	s.ExpectRows("SELECT id, _change_type FROM table_changes('s.people', 0) ORDER BY 1", "2 | insert", "3 | insert", "4 | insert")
}

func TestAStreamReadsOnThroughStandIns(t *testing.T) {
	s := newSite(t).peopleInTheLog()
	s.SQL(`CREATE USER eve; GRANT USAGE, SELECT, CREATE TABLE ON SCHEMA s TO eve; INSERT INTO s.people VALUES (4, 'di@example.org', 'Dune Way 4')`)
	s.Run("eve", "CREATE STREAMING TABLE s.ids AS SELECT id FROM STREAM s.people WITH (ignoreDeletes)")
	// The erasure cannot bring the stream up to date before it purges.
	s.SQL("INSERT INTO s.people VALUES (1, '" + zoe + "', 'x'), (6, 'flo@example.org', 'Fir Close 6'); DENY SELECT ON TABLE s.people TO eve")
	s.erase(zoe)
	s.clean(zoe)
	s.SQL("REVOKE SELECT ON TABLE s.people FROM eve")
	s.Expect("eve", "REFRESH STREAMING TABLE s.ids; SELECT id FROM s.ids ORDER BY 1", "2", "3", "4", "6")
}

func TestTheAuditLogVouchesForStandIns(t *testing.T) {
	s := newSite(t).peopleInTheLog()
	s.SQL(moveCy)
	s.erase(zoe)
	s.erase("bo@example.org")
	id := filepath.Base(s.location("s.people"))
	verify := func() []audit.TableProblem {
		problems, err := s.Gate.Audit.VerifyTables(t.Context(), []audit.Table{{ID: id, Name: "people", Location: s.location("s.people")}})
		s.Must(err)
		return problems
	}
	if problems := verify(); problems != nil {
		t.Fatal(problems)
	}
	s.Must(os.WriteFile(s.ownFiles("s.people", "stand-ins")[0], []byte("other rows"), 0o600))
	s.mentions(verify(), "was altered")
}

func TestARecordFromANewerReleaseIsRefused(t *testing.T) {
	s := newSite(t).people()
	s.erase(zoe)
	s.Must(os.WriteFile(filepath.Join(s.location("s.people"), "_govd/history.json"), []byte(`{"format": 2, "files": {}}`), 0o600))
	for _, statement := range []string{"SELECT * FROM s.people VERSION AS OF 1", "VACUUM s.people"} {
		if _, err := s.Try("admin", statement); !strings.Contains(fmt.Sprint(err), "newer govd") {
			t.Errorf("%s gave %v", statement, err)
		}
	}
	s.ExpectRows("SELECT count(*) FROM s.people", "2")
}
