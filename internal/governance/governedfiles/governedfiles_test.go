package governedfiles_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/govd/govd/cdf"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/parquet/fileschema"
	"github.com/govd/govd/internal/governance/governedfiles"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/testenv"
	"github.com/govd/govd/internal/warehouse"
	"github.com/govd/govd/internal/warehouse/warehousetest"
	"github.com/govd/govd/lakehouse"
)

type site struct{ *warehousetest.Warehouse }

// newSite has a table t in two files, which ana may read, and acme through the share s.
func newSite(t *testing.T, configure ...func(*warehouse.Options)) site {
	t.Parallel()
	s := site{warehousetest.New(t, configure...)}
	s.SQL("CREATE EXTERNAL LOCATION landing URL '" + s.Landing + `'; CREATE USER ana; CREATE USER ben; CREATE GROUP staff WITH USER ana;
		GRANT USAGE, SELECT ON SCHEMA default TO users;
		CREATE TABLE t (id INT PRIMARY KEY, email STRING, region STRING) TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true');
		INSERT INTO t VALUES (1, 'al@example.org', 'eu'), (2, 'bo@example.org', 'us'); INSERT INTO t VALUES (3, 'cy@example.org', 'us');
		CREATE FUNCTION hide(v STRING) RETURN 'x';
		CREATE SHARE s; ALTER SHARE s ADD TABLE t; CREATE RECIPIENT acme PROPERTIES (Region = 'eu'); GRANT SELECT ON SHARE s TO RECIPIENT acme`)
	return s
}

func target(user, table string) governedfiles.Target {
	if user == "acme" {
		return governedfiles.Target{Share: "s", Name: syntax.Name{"default", table}}
	}
	return governedfiles.Target{Name: syntax.Name{"main", "default", table}}
}

func (s site) try(user, table string, q governedfiles.Query) (*governedfiles.Listing, error) {
	return s.Files.List(s.T.Context(), s.Caller(user), target(user, table), q)
}

func (s site) list(user, table string, q ...governedfiles.Query) *governedfiles.Listing {
	s.T.Helper()
	l, err := s.try(user, table, append(q, governedfiles.Query{})[0])
	s.Must(err)
	return l
}

func (s site) fetch(user, table string, f governedfiles.File) ([]byte, error) {
	content, err := s.Files.Open(s.T.Context(), s.Caller(user), governedfiles.Link{Target: target(user, table), File: f.Name})
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}

// rows fetches a listing's files, and gives all that they hold.
func (s site) rows(user, table string, q ...governedfiles.Query) string {
	s.T.Helper()
	l := s.list(user, table, q...)
	dir, err := os.MkdirTemp(s.Landing, "fetched")
	s.Must(err)
	for _, f := range l.Files {
		content, err := s.fetch(user, table, f)
		s.Must(err)
		s.Must(os.WriteFile(filepath.Join(dir, f.Name), content, 0o600))
	}
	if len(l.Files) == 0 {
		return ""
	}
	defer os.RemoveAll(dir)
	return strings.Join(slices.Sorted(slices.Values(s.SQL("SELECT * FROM read_files('"+dir+"', format => 'parquet')"))), "; ")
}

func (s site) expect(user, table, want string, q ...governedfiles.Query) {
	s.T.Helper()
	if got := s.rows(user, table, q...); got != want {
		s.T.Errorf("%s reads of %s\n got %s\nwant %s", user, table, got, want)
	}
}

// made says how many files the last listing had to make.
func (s site) made(want string) {
	s.T.Helper()
	s.ExpectRows(`SELECT coalesce(request_params['files_made'], '0') FROM system.access.audit WHERE action_name = 'queryTable'
		ORDER BY event_time DESC LIMIT 1`, want)
}

const (
	everything = "1 | al@example.org | eu; 2 | bo@example.org | us; 3 | cy@example.org | us"
	masked     = "1 | x | eu; 2 | x | us; 3 | x | us"
)

func TestOnlyAFileThatHoldsNothingMoreIsPassedThrough(t *testing.T) {
	s := newSite(t)
	s.expect("ana", "t", everything)
	s.made("0")

	// Another engine has taken a column and a field out of the schema, and left them in the file.
	s.SQL("CREATE TABLE wide LOCATION '" + s.Landing + "/wide' AS SELECT 1 AS id, 'secret' AS gone, array(named_struct('a', 1, 'gone', 'secret')) AS items")
	first := filepath.Join(s.Landing, "wide", lakehouse.CommitName(0))
	commit, err := os.ReadFile(first)
	s.Must(err)
	const gone = `,{\"name\":\"gone\",\"type\":\"string\",\"nullable\":true,\"metadata\":{}}`
	before, after, _ := strings.Cut(string(commit), gone)
	for text, want := range map[string]string{before + after: `1 | [{"a":1,"gone":"secret"}]`, before + gone + strings.Replace(after, gone, "", 1): `1 | secret | [{"a":1}]`} {
		s.Must(os.WriteFile(first, []byte(text), 0o600))
		s.Tables.Forget()
		s.expect("ana", "wide", want)
	}
}

func TestFilesAreMadeOnceForAllWhoSeeTheSame(t *testing.T) {
	s := newSite(t)
	s.SQL(`CREATE FUNCTION own(r STRING) RETURN is_member('staff') OR r = 'eu'; ALTER TABLE t SET ROW FILTER own ON (region);
		ALTER TABLE t ALTER COLUMN email SET MASK hide`)
	s.expect("ana", "t", masked)
	s.made("2")
	s.expect("ben", "t", "1 | x | eu")
	s.made("2")
	s.SQL("ALTER GROUP staff ADD USER ben")
	s.expect("ben", "t", masked)
	s.made("0")
	s.SQL("INSERT INTO t VALUES (4, 'di@example.org', 'eu')")
	s.expect("ana", "t", masked+"; 4 | x | eu")
	s.made("1")
}

func TestWhatReadsTheClockOrChanceIsMadeEachTime(t *testing.T) {
	s := newSite(t)
	for i, query := range []string{"SELECT now() > DATE'2000-01-01' AS a", "WITH r AS (SELECT rand() < 2 AS a) SELECT max(r.a) AS a FROM r, r r2",
		"SELECT count(*) > 0 AS a FROM information_schema.tables"} {
		view := fmt.Sprint("v", i)
		s.SQL("CREATE VIEW " + view + " AS " + query)
		for range 2 {
			s.expect("ana", view, "true")
			s.made("1")
		}
	}
	s.SQL(`CREATE FUNCTION logged(r STRING) RETURN r NOT IN (SELECT action_name FROM system.access.audit);
		ALTER TABLE t SET ROW FILTER logged ON (region)`)
	for range 2 {
		s.expect("ana", "t", everything)
		s.made("2")
	}
}

func TestAFileIsRefusedAtOnceAfterAnyChangeThatHidesMore(t *testing.T) {
	const mapped = `CREATE TABLE regions AS SELECT 'eu' AS r UNION SELECT 'us';
		CREATE FUNCTION listed(v STRING) RETURN v IN (SELECT r FROM regions); ALTER TABLE t SET ROW FILTER listed ON (region)`
	const subject = "ALTER TABLE t ALTER COLUMN email SET TAGS ('pii' = 'email', 'subject' = 'email')"
	const copied = `CREATE FUNCTION first(a STRING, b STRING) RETURN a; ALTER TABLE t ALTER COLUMN email SET MASK first USING COLUMNS (region);
		ALTER TABLE t RENAME TO source; CREATE TABLE t AS SELECT * FROM source`
	for name, c := range map[string]struct{ user, before, change, after string }{
		"revoke":       {"ana", "", "REVOKE SELECT ON SCHEMA default FROM users", "refused"},
		"deactivation": {"ana", "", "ALTER USER ana DEACTIVATE", "refused"},
		"mask":         {"ana", "", "ALTER TABLE t ALTER COLUMN email SET MASK hide", masked},
		"group": {"ana", "CREATE FUNCTION m(v STRING) RETURN if(is_member('staff'), v, 'x'); ALTER TABLE t ALTER COLUMN email SET MASK m",
			"ALTER GROUP staff DROP USER ana", masked},
		"mapping table": {"ana", mapped, "DELETE FROM regions WHERE r = 'us'", "1 | al@example.org | eu"},
		"restriction":   {"ana", subject, "CREATE REQUEST RESTRICTION FOR (email = 'bo@example.org')", "1 | al@example.org | eu; 3 | cy@example.org | us"},
		"parameters of an inherited mask": {"ana", strings.ReplaceAll(copied, "first", "pick"),
			"CREATE OR REPLACE FUNCTION pick(b STRING, a STRING) RETURN a", "1 | eu | eu; 2 | us | us; 3 | us | us"},
		"share revoked":         {"acme", "", "REVOKE SELECT ON SHARE s FROM RECIPIENT acme", "refused"},
		"table removed":         {"acme", "", "ALTER SHARE s REMOVE TABLE t", "refused"},
		"recipient deactivated": {"acme", "", "ALTER RECIPIENT acme DEACTIVATE", "refused"},
		"owner's loss":          {"acme", "ALTER SHARE s OWNER TO ben", "DENY SELECT ON TABLE t TO ben", "refused"},
		"policy for a group": {"acme", subject,
			"CREATE POLICY p ON TABLE t COLUMN MASK hide TO staff FOR TABLES MATCH COLUMNS has_tag('pii') AS c ON COLUMN c", masked},
		"property": {"acme", "CREATE FUNCTION m(v STRING) RETURN if(current_recipient('region') = 'eu', v, 'x'); ALTER TABLE t ALTER COLUMN email SET MASK m",
			"ALTER RECIPIENT acme SET PROPERTIES (region = 'us')", masked},
		"approval": {"acme", "ALTER CATALOG main SET PROPERTIES ('govd.sharing.requireApproval' = 'true')", subject, "refused"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			if c.before != "" {
				s.SQL(c.before)
			}
			s.expect(c.user, "t", everything)
			file := s.list(c.user, "t").Files[0]
			s.SQL(c.change)
			s.Must(s.Privacy.Work(t.Context()))
			if _, err := s.fetch(c.user, "t", file); err == nil {
				t.Error("the file is still served")
			}
			if _, err := s.try(c.user, "t", governedfiles.Query{}); c.after != "refused" {
				s.expect(c.user, "t", c.after)
			} else if err == nil {
				t.Error("the table is still listed")
			}
		})
	}
}

func TestARestrictionThatComesToHideMoreHidesItInFilesToo(t *testing.T) {
	s := newSite(t)
	s.SQL(`CREATE TABLE orders (id INT PRIMARY KEY, buyer STRING, payer STRING);
		INSERT INTO orders VALUES (1, 'bo@example.org', NULL), (2, NULL, 'bo@example.org'), (3, NULL, NULL);
		CREATE TABLE items (order_id INT, FOREIGN KEY (order_id) REFERENCES orders (id) ON ERASE DELETE); INSERT INTO items VALUES (1), (3), (4);
		ALTER TABLE orders ALTER COLUMN buyer SET TAGS ('pii' = 'email', 'subject' = 'email');
		CREATE REQUEST RESTRICTION FOR (email = 'bo@example.org')`)
	for _, c := range []struct{ table, change string }{
		{"items", "INSERT INTO orders VALUES (4, 'bo@example.org', NULL)"},
		{"orders", "ALTER TABLE orders ALTER COLUMN payer SET TAGS ('pii' = 'email', 'subject' = 'email')"},
	} {
		s.Must(s.Privacy.Work(t.Context()))
		if before := s.rows("ana", c.table); strings.Count(before, ";") != 1 {
			t.Errorf("at first %s has %s", c.table, before)
		}
		s.SQL(c.change)
		s.Must(s.Privacy.Work(t.Context()))
		s.expect("ana", c.table, map[string]string{"items": "3", "orders": "3 | NULL | NULL"}[c.table])
	}
}

func TestAFileIsServedOnlyUnderTheRulesThatMadeIt(t *testing.T) {
	s := newSite(t)
	s.SQL("CREATE FUNCTION m(v STRING) RETURN if(is_member('staff'), v, 'x'); ALTER TABLE t ALTER COLUMN email SET MASK m; CREATE TABLE u CLONE t")
	file := s.list("ana", "t").Files[0]
	s.expect("ben", "t", masked)
	for user, table := range map[string]string{"ben": "t", "ana": "u"} {
		if _, err := s.fetch(user, table, file); err == nil {
			t.Errorf("%s got it as a file of %s", user, table)
		}
	}
}

func TestASharesPartitionsAndHistory(t *testing.T) {
	s := newSite(t)
	s.SQL(`CREATE TABLE p PARTITIONED BY (region) AS SELECT * FROM t; INSERT INTO p VALUES (4, 'di@example.org', 'uk');
		ALTER SHARE s ADD TABLE p PARTITION (region = CURRENT_RECIPIENT('region')), (region LIKE '%k')`)
	s.expect("acme", "p", "1 | al@example.org; 4 | di@example.org")
	hint := governedfiles.Hint{Condition: lakehouse.Condition{Column: "REGION", Op: "in", Values: []string{"uk"}}, ValueType: "string"}
	if l := s.list("acme", "p", governedfiles.Query{Hints: []governedfiles.Hint{hint}}); len(l.Files) != 1 || l.Files[0].Partition["region"] != "uk" {
		t.Errorf("%+v", l.Files)
	}
	s.SQL("ALTER TABLE p ALTER COLUMN region SET MASK hide")
	s.expect("ana", "p", strings.NewReplacer("eu", "x", "us", "x").Replace(everything)+"; 4 | di@example.org | x", governedfiles.Query{Hints: []governedfiles.Hint{hint}})
	if _, err := s.try("acme", "p", governedfiles.Query{}); !fault.Is(err, fault.Conflict) {
		t.Error(err)
	}

	s.SQL("UPDATE t SET region = 'eu' WHERE id = 3")
	spans := map[string]governedfiles.Span{
		"1 | al@example.org | eu; 2 | bo@example.org | us":                                      {AsOf: &bind.AsOf{Version: new(int64(1))}},
		"3 | cy@example.org | eu; 3 | cy@example.org | us":                                      {From: new(int64(3))},
		"3 | cy@example.org | eu | update_postimage; 3 | cy@example.org | us | update_preimage": {Changes: &cdf.Range{From: cdf.Bound{Version: new(int64(3))}}},
	}
	for _, span := range spans {
		if _, err := s.try("acme", "t", governedfiles.Query{Span: span}); !fault.Is(err, fault.Invalid) {
			t.Errorf("without history: %v", err)
		}
	}
	s.SQL("ALTER SHARE s ALTER TABLE t WITH HISTORY")
	for want, span := range spans {
		s.expect("acme", "t", want, governedfiles.Query{Span: span})
	}
}

func TestStatisticsOfHiddenValuesSkipNoFile(t *testing.T) {
	s := newSite(t)
	q := governedfiles.Query{Hints: []governedfiles.Hint{{Condition: lakehouse.Condition{Column: "id", Op: ">", Values: []string{"2"}}, ValueType: "int"}}}
	s.expect("ana", "t", "3 | cy@example.org | us", q)
	s.SQL("CREATE FUNCTION zero(n INT) RETURN 0; ALTER TABLE t ALTER COLUMN id SET MASK zero")
	if l := s.list("ana", "t", q); len(l.Files) != 2 || l.Files[0].Stats != `{"numRecords":2}` && l.Files[1].Stats != `{"numRecords":2}` {
		t.Errorf("%+v", l.Files)
	}
}

func TestAnErasurePurgesWhatMayHoldThePersonAndKeepsTheRest(t *testing.T) {
	s := newSite(t)
	s.SQL(`ALTER TABLE t ALTER COLUMN email SET TAGS ('pii' = 'email', 'subject' = 'email'); ALTER TABLE t ALTER COLUMN region SET MASK hide;
		CREATE VIEW v AS SELECT email FROM t;
		CREATE TABLE vacuumed TBLPROPERTIES ('delta.deletedFileRetentionDuration' = 'interval 0 hours')
		AS SELECT 'bo@example.org' AS a, 'b' AS b; ALTER TABLE vacuumed ALTER COLUMN b SET MASK hide`)
	files := s.list("ana", "t").Files
	s.list("ana", "v")
	s.list("ana", "vacuumed")
	s.SQL("DELETE FROM vacuumed; VACUUM vacuumed RETAIN 0 HOURS")
	s.Must(os.WriteFile(filepath.Join(s.Dir, "governed-files", "left-by-a-crash.parquet"), []byte("bo@example.org"), 0o600))
	s.SQL("CREATE REQUEST ERASURE FOR (email = 'bo@example.org')")
	s.Must(s.Erasure.Work(t.Context()))
	s.ExpectRows("SELECT outcome FROM system.privacy.requests", "erased")
	if found := testenv.Residue(t, s.Dir, "bo@example.org"); found != "" {
		t.Error(found)
	}
	if left := slices.DeleteFunc(files, func(f governedfiles.File) bool { _, err := s.fetch("ana", "t", f); return err != nil }); len(left) != 1 {
		t.Errorf("%d of the two files are still served", len(left))
	}
	s.expect("ana", "t", "1 | al@example.org | x; 3 | cy@example.org | x")
	s.made("1")
}

func (s site) cachedBytes() (size int64) {
	files, err := os.ReadDir(filepath.Join(s.Dir, "governed-files"))
	s.Must(err)
	for _, f := range files {
		info, _ := f.Info()
		size += info.Size()
	}
	return size
}

func TestTheCacheKeepsToItsSize(t *testing.T) {
	const limit = 2000
	s := newSite(t, func(o *warehouse.Options) { o.GovernedBytes = limit })
	for i := range 5 {
		s.SQL(fmt.Sprintf("CREATE OR REPLACE FUNCTION hide(v STRING) RETURN substr('x%d', 1, 1); ALTER TABLE t ALTER COLUMN email SET MASK hide", i))
		s.expect("ana", "t", masked)
	}
	if size := s.cachedBytes(); size == 0 || size > limit {
		t.Errorf("it has %d bytes", size)
	}
	s.SQL("INSERT INTO t SELECT id, '', uuid() FROM range(10, 1000)")
	if _, err := s.try("ana", "t", governedfiles.Query{}); !fault.Is(err, fault.LimitExceeded) {
		t.Error(err)
	}
}

func TestOneFailedReadIsEnoughWhenManyFilesAreLostOrTouched(t *testing.T) {
	s := newSite(t)
	failsOnce := func(want, folder string, change func(path string) error) {
		t.Helper()
		file := s.list("ana", "t").Files[0]
		s.Must(filepath.WalkDir(filepath.Join(s.Dir, folder), func(path string, _ os.DirEntry, err error) error {
			if filepath.Ext(path) == ".parquet" {
				return change(path)
			}
			return err
		}))
		if _, err := s.fetch("ana", "t", file); !fault.Is(err, fault.NotFound) {
			t.Error(err)
		}
		s.expect("ana", "t", want)
	}
	failsOnce(everything, "tables", func(path string) error { return os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)) })
	s.SQL("ALTER TABLE t ALTER COLUMN email SET MASK hide")
	failsOnce(masked, "governed-files", os.Remove)
}

func TestLogsCountAgainstTheCachesSizeAndAreSwept(t *testing.T) {
	const limit = 20_000
	s := newSite(t, func(o *warehouse.Options) { o.GovernedBytes = limit })
	s.SQL("CREATE TABLE e (id INT)")
	for i := range 8 {
		s.SQL(fmt.Sprint("ALTER TABLE e ADD COLUMN c", i, " INT"))
		_, err := s.Files.Folder(t.Context(), s.Caller("ana"), target("ana", "e"))
		s.Must(err)
	}
	if size := s.cachedBytes(); size == 0 || size > limit {
		t.Errorf("it has %d bytes", size)
	}
	s.Must(os.RemoveAll(filepath.Join(s.Dir, "governed-files")))
	s.Must(s.Files.Sweep(t.Context()))
	if logs, err := metastore.Column[string](t.Context(), s.DB, "SELECT object FROM governed_logs"); len(logs) > 0 || err != nil {
		t.Error(logs, err)
	}
}

func TestALogIsReadAtOnceAfterAChangeOfColumnsAndTheOldOneIsNot(t *testing.T) {
	s := newSite(t)
	open := func(path string) error {
		content, err := s.Files.OpenPath(t.Context(), s.Caller("ana"), target("ana", "t"), path,
			func(work func(context.Context) error) error { return work(t.Context()) })
		if err != nil {
			return err
		}
		return content.Close()
	}
	var checkpoints []string
	for i := range 2 {
		s.SQL(fmt.Sprint("ALTER TABLE t ADD COLUMN c", i, " INT"))
		objects, err := s.Files.Folder(t.Context(), s.Caller("ana"), target("ana", "t"))
		s.Must(err)
		checkpoints = append(checkpoints, objects[slices.IndexFunc(objects, func(o governedfiles.Object) bool {
			return strings.HasSuffix(o.Path, ".checkpoint.parquet")
		})].Path)
		s.Must(open(checkpoints[i]))
	}
	if err := open(checkpoints[0]); !fault.Is(err, fault.NotFound) {
		t.Error(err)
	}
}

func TestAViewIsMadeAgainWhenWhatItReadsSwapsNames(t *testing.T) {
	s := newSite(t)
	s.SQL(`CREATE TABLE a AS SELECT 1 AS n; CREATE TABLE b AS SELECT 2 AS n; CREATE VIEW v AS SELECT n FROM a EXCEPT SELECT n FROM b`)
	s.expect("ana", "v", "1")
	s.SQL("ALTER TABLE a RENAME TO c; ALTER TABLE b RENAME TO a; ALTER TABLE c RENAME TO b")
	s.expect("ana", "v", "2")
}

func TestTextThatLooksLikeACallHidesNoRealOne(t *testing.T) {
	s := newSite(t)
	s.SQL(`CREATE VIEW v AS SELECT concat('is_member(', current_user(), ')') AS a`)
	s.expect("ana", "v", "is_member(ana)")
	s.expect("ben", "v", "is_member(ben)")
}

func TestABinaryPartitionColumnIsServedInTheFiles(t *testing.T) {
	s := newSite(t)
	s.SQL("CREATE TABLE p PARTITIONED BY (b) AS SELECT 1 AS id, CAST('ab' AS BINARY) AS b")
	s.expect("ana", "p", s.SQL("SELECT * FROM p")[0])
}

func TestPagesDoNotGoOnAcrossAnErasureThatReplacesAFile(t *testing.T) {
	s := newSite(t)
	s.SQL("ALTER TABLE t ALTER COLUMN email SET TAGS ('pii' = 'email', 'subject' = 'email')")
	first := s.list("ana", "t", governedfiles.Query{Files: 1})
	next := governedfiles.Query{After: first.Next, Span: governedfiles.Span{AsOf: &bind.AsOf{Version: &first.Version}, Pinned: true}}
	s.list("ana", "t", next)
	s.SQL("CREATE REQUEST ERASURE FOR (email = 'bo@example.org')")
	s.Must(s.Erasure.Work(t.Context()))
	if _, err := s.try("ana", "t", next); !fault.Is(err, fault.PermissionDenied) {
		t.Errorf("the second page may repeat or skip a file: %v", err)
	}
}

func TestAnotherReplicaServesWhatOneHasListed(t *testing.T) {
	s := newSite(t)
	files := s.list("ana", "t").Files
	s.SQL("OPTIMIZE t")
	other := site{warehousetest.Open(t, warehouse.Options{Dir: s.Dir}, s.Landing)}
	for _, f := range files {
		if content, err := other.fetch("ana", "t", f); err != nil || int64(len(content)) != f.Size {
			t.Errorf("%d of %d bytes: %v", len(content), f.Size, err)
		}
	}
}

// These have deletion vectors, column mapping, widened types, variants and old calendars.
func TestOtherEnginesTablesGiveTheRowsOfAQuery(t *testing.T) {
	s, all := newSite(t), testenv.PublicTables(t)
	s.SQL("CREATE EXTERNAL LOCATION public URL '" + filepath.Dir(all[0].Dir) + "'")
	withVectors := 0
	for i, table := range all {
		name := fmt.Sprint("p", i)
		if _, err := s.Try("admin", "CREATE TABLE "+name+" LOCATION '"+table.Dir+"'"); err != nil || table.Rows > 100_000 || table.Files > 50 {
			continue
		}
		counted, unreadable := s.Try("ana", "SELECT * FROM "+name)
		l, err := s.try("ana", name, governedfiles.Query{})
		if unreadable != nil {
			continue
		} else if err != nil {
			t.Errorf("%s: %v", table.Name, err)
			continue
		}
		rows := int64(0)
		for _, f := range l.Files {
			content, err := s.fetch("ana", name, f)
			s.Must(err)
			root, err := fileschema.Read(bytes.NewReader(content), f.Size, "")
			s.Must(err)
			rows += root.Rows
			for _, column := range root.Fields {
				if !slices.ContainsFunc(counted.Fields, func(c types.Field) bool { return c.Name == column.Name }) {
					t.Errorf("%s: a file has the column %s", table.Name, column.Name)
				}
			}
		}
		if rows != int64(len(counted.Rows)) {
			t.Errorf("%s: %d rows in files, and %d by a query", table.Name, rows, len(counted.Rows))
		}
		if stored, err := lakehouse.OpenFolder(table.Dir).Latest(t.Context()); err == nil &&
			slices.ContainsFunc(stored.Files(), func(f *lakehouse.Add) bool { return f.DeletionVector != nil }) {
			withVectors++
		}
	}
	if withVectors == 0 {
		t.Error("no table had a deletion vector")
	}
}

func TestAReaderCannotSlipAMaskByBecomingARecipient(t *testing.T) {
	s := newSite(t)
	s.SQL(`CREATE FUNCTION m(v STRING) RETURN if(is_member('staff'), 'x', v); ALTER TABLE t ALTER COLUMN email SET MASK m;
		GRANT CREATE TABLE ON SCHEMA default TO ana; ALTER SHARE s OWNER TO ana`)
	s.Run("ana", "CREATE VIEW hers AS SELECT * FROM t; ALTER SHARE s ADD VIEW hers")
	if _, err := s.try("acme", "hers", governedfiles.Query{}); !fault.Is(err, fault.PermissionDenied) {
		t.Error(err)
	}
	s.SQL("GRANT MANAGE ON TABLE t TO ana")
	s.expect("acme", "hers", everything)
}
