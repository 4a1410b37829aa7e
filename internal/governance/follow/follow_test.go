package follow_test

import (
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/warehouse"
	"github.com/govd/govd/internal/warehouse/warehousetest"
	"github.com/govd/govd/internal/webhooks"
)

// lake has a table t that another warehouse writes, as another engine would. A policy hides `pii` from ana.
type lake struct {
	*warehousetest.Warehouse
	outside  *warehousetest.Warehouse
	received chan string
}

func newLake(t *testing.T, properties string) lake {
	t.Parallel()
	l := lake{outside: warehousetest.New(t), received: make(chan string, 100)}
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		l.received <- string(body)
	}))
	t.Cleanup(receiver.Close)
	secret := filepath.Join(t.TempDir(), "secret")
	l.outside.Must(os.WriteFile(secret, []byte("whsec_"+base64.StdEncoding.EncodeToString(make([]byte, 32))), 0o600))
	l.Warehouse = warehousetest.New(t, func(o *warehouse.Options) {
		o.Notices = []webhooks.Endpoint{{Name: "ops", URL: receiver.URL, SecretFile: secret}}
	})
	location := "CREATE EXTERNAL LOCATION lake URL '" + l.Landing + "';"
	l.outside.SQL(location + `CREATE TABLE t (id INT, owner STRING, parts ARRAY<STRUCT<n INT, by STRING>>) LOCATION '` + l.Landing + `/t'
		TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true'` + properties + `);
		INSERT INTO t VALUES (1, 'shop@example.com', array(named_struct('n', 1, 'by', 'depot@example.com')))`)
	l.SQL(location + "SYNC SCHEMA default FROM '" + l.Landing + `';
		CREATE USER ana; GRANT USAGE, SELECT, MODIFY, CREATE TABLE ON CATALOG main TO ana;
		CREATE FUNCTION hide(v STRING) RETURN '***';
		CREATE POLICY personal ON CATALOG main COLUMN MASK hide TO users EXCEPT admin
		FOR TABLES MATCH COLUMNS has_tag('pii') AS p ON COLUMN p`)
	return l
}

func (l lake) notices() (all string) {
	l.Must(l.Notices.Work(l.T.Context()))
	for len(l.received) > 0 {
		all += <-l.received + "\n"
	}
	return all
}

const (
	findings = "SELECT source, object_name, column_name, pii_type, status FROM system.privacy.findings"
	scans    = "SELECT count(*) FROM system.access.audit WHERE action_name = 'scanNewColumns'"
)

func TestEveryWayToReadANewColumnScansItFirst(t *testing.T) {
	for name, sql := range map[string]string{
		"query":       "SELECT x FROM t WHERE id = 2",
		"condition":   "SELECT coalesce(max(x), '***') FROM t WHERE x LIKE 'bo%'",
		"change feed": "SELECT x FROM table_changes('t', 1) WHERE id = 2",
		"view":        "CREATE VIEW v AS SELECT * FROM t; SELECT x FROM v WHERE id = 2",
		"copy":        "CREATE TABLE c AS SELECT * FROM t; SELECT x FROM c WHERE id = 2",
		"delete":      "DELETE FROM t WHERE x LIKE 'bo%'; SELECT x FROM t WHERE id = 2",
		"stream":      "CREATE OR REFRESH STREAMING TABLE s AS SELECT * FROM STREAM t; SELECT x FROM s WHERE id = 2",
	} {
		t.Run(name, func(t *testing.T) {
			l := newLake(t, "")
			l.outside.SQL("ALTER TABLE t ADD COLUMN x STRING; INSERT INTO t (id, x) VALUES (2, 'bo@example.org')")
			l.Expect("ana", sql, "***")
		})
	}
}

func TestOnlyWhatIsNewAndPersonalIsTaggedAndReported(t *testing.T) {
	l := newLake(t, "")
	l.Expect("ana", "SELECT owner FROM t", "shop@example.com")
	l.ExpectRows(scans, "0")
	l.outside.SQL(`ALTER TABLE t ADD COLUMNS (parts.element.x STRING, colour STRING, doc STRING, m MAP<STRING, STRING>, birth_date DATE);
		INSERT INTO t VALUES (2, NULL, array(named_struct('n', 2, 'by', 'depot@example.com', 'x', 'bo@example.org')), 'red',
		'{"kind":"a","to":"bo@example.org"}', map('k', 'bo@example.org'), DATE'1990-01-02'),
		(3, NULL, NULL, 'blue', '{"kind":"b","to":"cy@example.org"}', NULL, NULL)`)
	l.Must(l.Follow.ScanAllNewColumns(t.Context()))
	l.ExpectRows(findings+" ORDER BY 3", "new column | main.default.t | birth_date | birth_date | applied",
		"new column | main.default.t | doc.to | email | applied", "new column | main.default.t | m | email | applied",
		"new column | main.default.t | parts.x | email | applied")
	l.Expect("ana", "SELECT parts[0].by, parts[0].x, colour, doc, m, birth_date FROM t WHERE id = 2",
		`depot@example.com | *** | red | {"kind":"a","to":"***"} | NULL | NULL`)
	l.Must(l.Follow.ScanAllNewColumns(t.Context()))
	l.ExpectRows(scans, "1")
	if sent := l.notices(); strings.Count(sent, "scan.findings") != 1 || !strings.Contains(sent, `"column":"parts.x"`) || strings.Contains(sent, "bo@") {
		t.Error(sent)
	}
}

func TestAColumnStaysNewWhileItHasOnlyPlaceholders(t *testing.T) {
	l := newLake(t, "")
	l.outside.SQL("ALTER TABLE t ADD COLUMNS (x STRING, code STRING)")
	l.Expect("ana", "SELECT x FROM t", "NULL")
	l.outside.SQL("INSERT INTO t (id, x, code) SELECT 2, 'unknown', concat('c', id) FROM range(50000)")
	l.Expect("ana", "SELECT max(x) FROM t", "unknown")
	// Rows that were deleted again before anyone looked can still be read by time travel.
	l.outside.SQL(`INSERT INTO t (id, x) SELECT 3, if(id = 777, 'bo@example.org', 'unknown') FROM range(50000);
		DELETE FROM t WHERE id = 3`)
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() { l.Expect("ana", "SELECT max(x) FROM t", "***") })
	}
	readers.Wait()
	l.Expect("ana", "SELECT max(x) FROM t VERSION AS OF 4", "***")
	l.ExpectRows(scans, "3")
	// One column is tagged, and the other has shown enough values.
	l.outside.SQL("INSERT INTO t (id, code) VALUES (4, 'c')")
	l.Expect("ana", "SELECT code FROM t WHERE id = 4", "c")
	l.ExpectRows(scans, "3")
}

func TestAColumnThatWasDroppedRetypedOrRewrittenIsScanned(t *testing.T) {
	l := newLake(t, ", 'delta.columnMapping.mode' = 'name'")
	l.outside.SQL("ALTER TABLE t ADD COLUMN x STRING; UPDATE t SET x = 'bo@example.org'; ALTER TABLE t DROP COLUMN x")
	l.Must(l.Follow.ScanAllNewColumns(t.Context()))
	l.Expect("ana", "SELECT x FROM t VERSION AS OF 3", "***")

	rewrite := func(query string) {
		l.outside.SQL("DROP TABLE t")
		l.Must(os.RemoveAll(l.Landing + "/t"))
		l.outside.SQL("CREATE TABLE t LOCATION '" + l.Landing + "/t' AS " + query)
	}
	rewrite("SELECT 1 AS id, 'none' AS y")
	l.Expect("ana", "SELECT * FROM t", "1 | none")
	rewrite("SELECT 'bo@example.org' AS id, 'cy@example.org' AS y")
	l.Expect("ana", "SELECT * FROM t", "*** | ***")
}

func TestValuesThatAnOverwriteOfTheSchemaLeftInOldVersionsAreScanned(t *testing.T) {
	l := newLake(t, "")
	l.outside.SQL(`CREATE OR REPLACE TABLE t LOCATION '` + l.Landing + `/t' AS SELECT 'a' AS n, 'bo@example.org' AS x;
		CREATE OR REPLACE TABLE t LOCATION '` + l.Landing + `/t' AS SELECT 1 AS n, array(1) AS x;
		CREATE OR REPLACE TABLE t LOCATION '` + l.Landing + `/t' AS SELECT array(2) AS n, 'none' AS x`)
	l.Must(l.Follow.ScanAllNewColumns(t.Context()))
	l.Expect("ana", "SELECT n, x FROM t VERSION AS OF 2", "a | ***")
}

func TestRowsBehindADeletionVectorAreScanned(t *testing.T) {
	l := newLake(t, "")
	l.outside.SQL("ALTER TABLE t ADD COLUMN x STRING; INSERT INTO t (id, x) SELECT id, if(id = 3, 'bo@example.org', 'none') FROM range(9)")
	log := l.Landing + "/t/_delta_log/0000000000000000000"
	insert, err := os.ReadFile(log + "3.json")
	l.Must(err)
	add := regexp.MustCompile(`\{"add":\{("path":"[^"]*")(.*)`).FindStringSubmatch(string(insert))
	const row3 = `{"storageType":"i","pathOrInlineDv":"^Bg9^0rr910000000000iXQKl0rr91000005c8Xg0@@r3","sizeInBytes":34,"cardinality":1}`
	l.Must(os.WriteFile(log+"4.json", []byte(`{"protocol":{"minReaderVersion":3,"minWriterVersion":7,`+
		`"readerFeatures":["deletionVectors"],"writerFeatures":["deletionVectors","changeDataFeed"]}}
		{"remove":{`+add[1]+`,"dataChange":true}}
		{"add":{"deletionVector":`+row3+`,`+add[1]+add[2]), 0o600))
	l.Expect("ana", "SELECT count(*) FROM t WHERE id = 3", "0")
	l.Expect("ana", "SELECT x FROM t VERSION AS OF 3 WHERE id = 3", "***")
}

func TestAFailedScanRefusesOnlyThoseUnderAPolicy(t *testing.T) {
	l := newLake(t, "")
	old, err := filepath.Glob(l.Landing + "/t/*.parquet")
	l.Must(err)
	l.outside.SQL("ALTER TABLE t ADD COLUMN x STRING; INSERT INTO t (id, x) VALUES (2, 'bo@example.org')")
	l.Must(os.WriteFile(old[0], []byte("damaged"), 0o600))
	if _, err := l.Try("ana", "SELECT x FROM t WHERE id = 2"); err == nil || !strings.Contains(err.Error(), "could not be scanned") {
		t.Error(err)
	}
	l.ExpectRows("SELECT x FROM t WHERE id = 2", "bo@example.org")
}

func TestARejectedTagIsNotSet(t *testing.T) {
	l := newLake(t, "")
	l.outside.SQL("ALTER TABLE t ADD COLUMN x STRING")
	l.SQL("ALTER TABLE t ALTER COLUMN x SET TAGS ('pii_rejected' = 'email')")
	l.outside.SQL("INSERT INTO t (id, x) VALUES (3, 'desk@example.org')")
	l.Expect("ana", "SELECT max(x) FROM t", "desk@example.org")
}

func TestATableWithNoRecordKnowsTheColumnsThatItWasRegisteredWith(t *testing.T) {
	l := newLake(t, "")
	l.Must(l.DB.Update(t.Context(), func(tx *metastore.Tx) error {
		_, err := tx.Exec(t.Context(), "DELETE FROM known_fields")
		return err
	}))
	l.outside.SQL("ALTER TABLE t ADD COLUMN x STRING; UPDATE t SET x = 'bo@example.org'")
	l.Expect("ana", "SELECT owner, x FROM t", "shop@example.com | ***")
}

func TestANewTableIsReportedAndScannedOnceRegistered(t *testing.T) {
	l := newLake(t, "")
	add := func(name string) {
		l.outside.SQL("CREATE TABLE " + name + " LOCATION '" + l.Landing + "/" + name + "' AS SELECT 'bo@example.org' AS x")
	}
	reported := func(want int) {
		t.Helper()
		l.Must(l.Follow.FindNewTables(t.Context()))
		if sent := l.notices(); strings.Count(sent, "schema.new_tables") != want || strings.Contains(sent, "leads") {
			t.Errorf("want %d notices, got %s", want, sent)
		}
	}
	reported(0)
	add("leads")
	reported(1)
	reported(0)
	l.ExpectRows(findings, "new tables | main.default | NULL | NULL | 1 not registered in "+l.Landing)
	l.SQL("SYNC SCHEMA default FROM '" + l.Landing + "'")
	add("more_leads")
	reported(1)
	l.SQL("SYNC SCHEMA default FROM '" + l.Landing + "'")
	reported(0)
	l.Expect("ana", "SELECT x FROM leads", "***")
	l.ExpectRows(findings, "new column | main.default.leads | x | email | applied")
}

func TestAScheduledScanReportsEachFindingOnceAndRunsAsWhoeverScheduledIt(t *testing.T) {
	l := newLake(t, "")
	after := func(d time.Duration) string {
		l.Must(l.Follow.RunScans(t.Context(), time.Now().Add(d)))
		return l.notices()
	}
	l.Refuses("ana", "SCAN SCHEMA default FOR PII SCHEDULE EVERY 1 DAY", fault.PermissionDenied, "MANAGE")
	l.Refuses("admin", "SCAN SCHEMA default FOR PII APPLY WITH SUBJECTS SCHEDULE EVERY 1 DAY", fault.Unsupported, "cannot be scheduled")
	l.Refuses("admin", "SCAN SCHEMA default FOR PII SCHEDULE CRON '0 0 31 2 *'", fault.Invalid, "five fields")
	l.Run("ana", "CREATE TABLE `her table` AS SELECT 'x' AS note; SCAN TABLE `her table` FOR PII MIN CONFIDENCE 0.6 APPLY SCHEDULE EVERY 1 HOUR")
	l.SQL("SCAN SCHEMA default FOR PII SAMPLE 100 ROWS SCHEDULE EVERY 1 DAY; GRANT SELECT ON SCHEMA default TO admin")
	if sent := after(0); !strings.Contains(sent, `"column":"owner"`) || !strings.Contains(sent, "suggested") || strings.Contains(sent, "shop@") {
		t.Error(sent)
	}
	l.Run("ana", "INSERT INTO `her table` VALUES ('bo@example.org')")
	if sent := after(time.Minute); sent != "" {
		t.Error(sent)
	}
	if sent := after(25 * time.Hour); !strings.Contains(sent, `"column":"note"`) || strings.Contains(sent, "owner") {
		t.Error(sent)
	}
	l.Expect("ana", "SELECT max(note) FROM `her table`", "***")
	if shown := l.Run("ana", "SHOW SCAN SCHEDULES"); len(shown) != 1 ||
		!strings.HasPrefix(shown[0], "SCAN TABLE main.default.`her table` FOR PII MIN CONFIDENCE 0.6 APPLY | every 1h0m0s | ana") {
		t.Error(shown)
	}
	l.SQL("DROP SCAN SCHEDULE ON SCHEMA default; REVOKE USAGE ON CATALOG main FROM ana; DENY USE CATALOG ON CATALOG main TO ana")
	if sent := after(2*time.Hour) + after(4*time.Hour); strings.Count(sent, "scan.failed") != 1 {
		t.Error(sent)
	}
	l.Refuses("admin", "DROP SCAN SCHEDULE ON SCHEMA default", fault.NotFound, "no scheduled scan")
}
