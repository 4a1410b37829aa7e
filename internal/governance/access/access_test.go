package access_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/govd/govd/erasure"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/governance/access"
	"github.com/govd/govd/internal/governance/rules"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/metastore/metastoretest"
	"github.com/govd/govd/internal/warehouse"
	"github.com/govd/govd/internal/warehouse/warehousetest"
	"github.com/govd/govd/internal/webhooks"
)

type site struct{ *warehousetest.Warehouse }

func newSite(t *testing.T, configure ...func(*warehouse.Options)) site {
	t.Parallel()
	s := site{warehousetest.New(t, configure...)}
	s.Run("admin", `CREATE USER ana; CREATE USER bo; CREATE SCHEMA hr; GRANT USE SCHEMA, BROWSE ON SCHEMA hr TO users;
		CREATE TABLE hr.pay AS SELECT 'cy@example.org' AS email`)
	return s
}

// ask files a user's request to read hr.pay for some days, and returns its id.
func (s site) ask(user string, days int) string {
	s.T.Helper()
	return strings.Fields(s.Run(user, fmt.Sprintf("REQUEST SELECT ON hr.pay UNTIL now() + INTERVAL %d DAYS REASON 'a report'", days))[0])[0]
}

func (s site) lend(user string, days int) {
	s.T.Helper()
	s.Run("admin", "ALTER ACCESS REQUEST "+s.ask(user, days)+" APPROVE")
}

// passDays moves the stored times of grants and requests back, as if that many days had passed.
func (s site) passDays(days int64) {
	s.Must(s.DB.Update(s.T.Context(), func(tx *metastore.Tx) (err error) {
		for table, columns := range map[string][]string{"grants": {"until", "requested", "standing"}, "access_requests": {"until", "created"}} {
			for _, column := range columns {
				if err == nil {
					_, err = tx.Exec(s.T.Context(), fmt.Sprintf("UPDATE %s SET %s = %[2]s - ? WHERE %[2]s > 1", table, column), days*24*3600*1000)
				}
			}
		}
		return err
	}))
}

func (s site) expectReads(user string, allowed bool) {
	s.T.Helper()
	if _, err := s.Try(user, "SELECT * FROM hr.pay"); allowed && err != nil || !allowed && !fault.Is(err, fault.PermissionDenied) {
		s.T.Errorf("%s should read: %v; got %v", user, allowed, err)
	}
}

// expectColumns compares some columns, by position, of a statement's rows.
func (s site) expectColumns(user, sql string, columns []int, want ...string) {
	s.T.Helper()
	var got []string
	for _, line := range s.Run(user, sql) {
		var picked []string
		for _, c := range columns {
			picked = append(picked, strings.Split(line, " | ")[c])
		}
		got = append(got, strings.Join(picked, " | "))
	}
	if !slices.Equal(got, want) {
		s.T.Errorf("%s: got %q, want %q", sql, got, want)
	}
}

func (s site) expectStatuses(want ...string) {
	s.T.Helper()
	s.expectColumns("admin", "SHOW ACCESS REQUESTS", []int{1}, want...)
}

func withEndpoint(t *testing.T) func(*warehouse.Options) {
	secret := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(secret, []byte("whsec_"+base64.StdEncoding.EncodeToString(make([]byte, 32))), 0o600); err != nil {
		t.Fatal(err)
	}
	return func(o *warehouse.Options) {
		// No job runs, so the notices stay in the outbox.
		o.Notices = []webhooks.Endpoint{{Name: "desk", URL: "https://desk.invalid", SecretFile: secret,
			Events: []string{webhooks.AccessRequestStatus, webhooks.AccessReviewStatus}}}
	}
}

func (s site) expectNotices(statuses ...string) (bodies []string) {
	s.T.Helper()
	bodies, err := metastore.Column[string](s.T.Context(), s.DB, "SELECT body FROM notices ORDER BY seq")
	s.Must(err)
	if !slices.EqualFunc(bodies, statuses, func(body, status string) bool { return strings.Contains(body, `"status":"`+status+`"`) }) {
		s.T.Errorf("want notices of %q, got %q", statuses, bodies)
	}
	return bodies
}

func TestAccessLapsesBeforeAnyJobRunsAndIsAnnouncedOnce(t *testing.T) {
	s := newSite(t, withEndpoint(t))
	s.lend("ana", 2)
	s.ask("bo", 2)
	s.passDays(1)
	s.Must(s.Access.Work(t.Context()))
	s.expectReads("ana", true)
	s.passDays(1)
	s.expectReads("ana", false)
	s.expectStatuses("expired", "lapsed")
	s.Expect("admin", "SHOW PENDING ACCESS REQUESTS")
	s.Refuses("admin", "ALTER ACCESS REQUEST 2 APPROVE", fault.Conflict, "expired")
	for range 2 {
		s.Must(s.Access.Work(t.Context()))
	}
	for _, body := range s.expectNotices("pending", "approved", "pending", "expired", "lapsed") {
		if strings.Contains(body, "a report") || strings.Contains(body, `"ana"`) || !strings.Contains(body, `"main.hr.pay"`) {
			t.Errorf("the notice is %s", body)
		}
	}
	s.ExpectRows("SELECT request_params['status'] FROM system.access.audit WHERE action_name = 'endAccessRequest' ORDER BY seq", "expired", "lapsed")
}

func TestARequestAndAStandingGrantNeverShortenEachOther(t *testing.T) {
	s := newSite(t)
	grant := func(until string) { s.Run("admin", "GRANT SELECT ON hr.pay TO ana "+until) }
	const inTwo, inFive = "UNTIL now() + INTERVAL 2 DAYS", "UNTIL now() + INTERVAL 5 DAYS"
	for name, give := range map[string]func(){
		"longer grant first":  func() { grant(inFive); s.lend("ana", 2) },
		"shorter grant first": func() { grant(inTwo); s.lend("ana", 5) },
		"longer grant last":   func() { s.lend("ana", 2); grant(inFive) },
		"shorter grant last":  func() { s.lend("ana", 5); grant(inTwo) },
		"two requests":        func() { s.lend("ana", 5); s.lend("ana", 2) },
	} {
		t.Log(name)
		give()
		s.passDays(4)
		s.Must(s.Access.Work(t.Context()))
		s.expectReads("ana", true)
		s.passDays(1)
		s.expectReads("ana", false)
	}
	grant("")
	s.lend("ana", 1)
	s.passDays(400)
	s.Must(s.Access.Work(t.Context()))
	s.expectReads("ana", true)
}

func TestGovernanceFilesLeaveRequestedGrantsAlone(t *testing.T) {
	s := newSite(t)
	files, admin := rules.Service{Gate: s.Gate, Runner: s.Statements}, s.Caller("admin")
	export := func() string {
		text, err := files.Export(t.Context(), admin, nil, []string{"hr"})
		s.Must(err)
		return text
	}
	bare := export()
	s.Run("admin", `GRANT SELECT ON hr.pay TO ana UNTIL now() + INTERVAL 1 DAY; GRANT ALL PRIVILEGES ON hr.pay TO bo`)
	granted := export()
	s.lend("ana", 3)
	s.lend("bo", 3)
	plan, err := files.Plan(t.Context(), admin, rules.File{Text: granted})
	if s.Must(err); len(plan.Changes) > 0 || export() != granted {
		t.Errorf("the requests show as drift: %v\n%s", plan.Changes, export())
	}
	// This revokes the same privilege from ana, and ALL PRIVILEGES from bo.
	plan, err = files.Apply(t.Context(), admin, rules.File{Text: bare}, "")
	if s.Must(err); len(plan.Changes) != 2 || export() != bare {
		t.Errorf("applied %v\n%s", plan.Changes, export())
	}
	s.expectStatuses("approved", "approved")
	s.expectReads("ana", true)
	s.expectReads("bo", true)
	_, err = files.Apply(t.Context(), admin, rules.File{Text: bare + "GRANT SELECT ON hr.pay TO bo;"}, "")
	s.Must(err)
	s.passDays(3)
	s.expectReads("ana", false)
	s.expectReads("bo", true)
}

func TestLimitsOnOneUser(t *testing.T) {
	s := newSite(t)
	const tail = " UNTIL now() + INTERVAL 9 DAYS REASON 'r'"
	for i := range 20 {
		s.Run("admin", fmt.Sprintf("CREATE FUNCTION hr.f%d() RETURN 1; CREATE ACCESS REVIEW ON SCHEMA hr", i))
		s.Run("ana", fmt.Sprintf("REQUEST EXECUTE ON FUNCTION hr.f%d", i)+tail)
	}
	s.Refuses("admin", "CREATE ACCESS REVIEW ON SCHEMA hr", fault.LimitExceeded, "20 open")
	s.Refuses("ana", "REQUEST SELECT ON hr.pay"+tail, fault.LimitExceeded, "20 pending")
	s.ask("bo", 1)
	s.Run("ana", "ALTER ACCESS REQUEST 1 WITHDRAW")
	for range 80 {
		s.Run("ana", "ALTER ACCESS REQUEST "+s.ask("ana", 1)+" WITHDRAW")
	}
	s.Refuses("ana", "REQUEST SELECT ON hr.pay"+tail, fault.LimitExceeded, "100 access requests")
	s.passDays(1)
	s.ask("ana", 1)
}

func TestARequestDoesNotFollowWhatItsMakerCanNoLongerSee(t *testing.T) {
	s := newSite(t)
	s.ask("ana", 1)
	s.Run("admin", "REVOKE BROWSE ON SCHEMA hr FROM users; ALTER TABLE hr.pay RENAME TO hr.layoffs")
	s.expectColumns("ana", "SHOW ACCESS REQUESTS", []int{1, 5}, "pending | NULL")
	s.expectColumns("admin", "SHOW ACCESS REQUESTS", []int{1, 5}, "pending | main.hr.layoffs")
}

func TestReasonsAreErasedAndARestoreBringsNothingBack(t *testing.T) {
	s := newSite(t)
	if metastoretest.OnPostgres() {
		t.Skip("a backup is restored to SQLite")
	}
	s.Run("admin", "ALTER TABLE hr.pay ALTER COLUMN email SET TAGS ('pii' = 'email', 'subject' = 'email')")
	s.Run("ana", "REQUEST MODIFY ON hr.pay UNTIL now() + INTERVAL 1 DAY REASON 'a complaint by CY@example.org about di@example.org'")
	s.lend("ana", 5)
	s.lend("bo", 5)
	backup := filepath.Join(t.TempDir(), "backup")
	s.Must(s.Backup(t.Context(), backup))
	s.Run("admin", `ALTER ACCESS REQUEST 1 REFUSE REASON 'cy@example.org withdrew it'; REVOKE SELECT ON hr.pay FROM ana;
		CREATE REQUEST ERASURE FOR (email = 'cy@example.org')`)
	s.Must(s.Erasure.Work(t.Context()))
	s.ExpectRows("SELECT outcome FROM system.privacy.requests", "erased")
	check := func() {
		s.expectColumns("ana", "SHOW ACCESS REQUESTS", []int{1, 7, 12}, "revoked | a report | NULL",
			"refused | a complaint by [erased] about di@example.org | [erased] withdrew it")
		s.ExpectRows("SELECT count(*) FROM system.access.audit WHERE to_json(struct(*)) ILIKE '%complaint%'", "0")
		s.Must(filepath.WalkDir(s.Dir, func(path string, _ fs.DirEntry, err error) error {
			if content, _ := os.ReadFile(path); bytes.Contains(bytes.ToLower(content), []byte("cy@example.org")) {
				t.Errorf("%s names the person", path)
			}
			return err
		}))
	}
	check()
	s.Must(s.Close())
	_, err := warehouse.Restore(t.Context(), warehouse.Options{Dir: s.Dir}, backup)
	s.Must(err)
	s = site{warehousetest.Open(t, warehouse.Options{Dir: s.Dir}, s.Landing)}
	check()
	s.expectReads("ana", false)
	s.expectReads("bo", true)
	s.passDays(5)
	s.expectReads("bo", false)
}

func TestLastUseCountsGroupsContainersAndViews(t *testing.T) {
	s := newSite(t)
	s.Run("admin", `CREATE USER vic; CREATE USER di; CREATE GROUP inner_team WITH USER ana; CREATE GROUP staff WITH GROUP inner_team;
		GRANT SELECT, MODIFY ON SCHEMA hr TO staff; GRANT SELECT ON hr.pay TO vic, di;
		CREATE VIEW outside AS SELECT * FROM hr.pay; ALTER VIEW outside OWNER TO vic; GRANT USE SCHEMA ON SCHEMA default TO bo;
		GRANT SELECT ON outside TO bo`)
	before := time.Now().Truncate(time.Millisecond)
	s.expectReads("ana", true)
	s.Refuses("di", "SELECT * FROM hr.pay, outside", fault.PermissionDenied, "outside") // so it uses nothing
	after := time.Now()
	s.Run("admin", "CREATE ACCESS REVIEW ON SCHEMA hr")
	uses := []string{"staff | MODIFY | unused", "staff | SELECT | used", "users | BROWSE | unknown", "users | USE SCHEMA | used",
		"di | SELECT | unused", "vic | SELECT | unused"}
	s.expectColumns("admin", "DESCRIBE ACCESS REVIEW 1", []int{1, 2, 6}, uses...)
	result, err := s.Try("admin", "DESCRIBE ACCESS REVIEW 1")
	if s.Must(err); result.Rows[1][7].(time.Time).Before(before) || result.Rows[1][7].(time.Time).After(after) {
		t.Errorf("used between %v and %v, and shown as %v", before, after, result.Rows[1][7])
	}
	s.Run("admin", "GRANT READ METADATA ON hr.pay TO di")
	s.ExpectRows("SELECT DISTINCT privilege FROM system.access.unused_grants WHERE object_name LIKE 'main.hr%' ORDER BY 1", "MODIFY", "SELECT")
	// A use after the review began counts, also in its record.
	s.Run("bo", "SELECT * FROM outside")
	uses[5] = "vic | SELECT | used"
	s.expectColumns("admin", "DESCRIBE ACCESS REVIEW 1", []int{1, 2, 6}, uses...)
	s.Run("admin", "ALTER ACCESS REVIEW 1 KEEP REST; ALTER ACCESS REVIEW 1 CLOSE")
	s.Run("ana", "INSERT INTO hr.pay VALUES ('too late to count')")
	s.expectColumns("admin", "DESCRIBE ACCESS REVIEW 1", []int{1, 2, 6}, uses...)
}

func (s site) record(user string) (document []byte, err error) {
	err = s.Gate.Do(s.T.Context(), s.Caller(user), gate.Call{}, func(ctx context.Context, r *gate.Request) (gate.Step, error) {
		return s.Access.Record(ctx, r, 1, func(signed []byte) error { document = signed; return nil })
	})
	return document, err
}

func TestARecordVerifiesAsSignedAndAsNothingElse(t *testing.T) {
	s := newSite(t, withEndpoint(t))
	s.Run("admin", "CREATE USER `<é&>`; GRANT SELECT ON hr.pay TO `<é&>`; ALTER TABLE hr.pay OWNER TO bo; CREATE ACCESS REVIEW ON SCHEMA hr")
	s.Run("bo", "ALTER ACCESS REVIEW 1 REVOKE REST")
	if _, err := s.record("admin"); !fault.Is(err, fault.Conflict) {
		t.Errorf("the record of an open review: %v", err)
	}
	s.Run("admin", "ALTER ACCESS REVIEW 1 KEEP REST; ALTER ACCESS REVIEW 1 CLOSE; ALTER TABLE hr.pay RENAME TO hr.later")
	s.expectNotices("open", "closed")
	if _, err := s.record("bo"); !fault.Is(err, fault.PermissionDenied) {
		t.Errorf("the record, for the owner of a part: %v", err)
	}
	s.Must(s.Access.Work(t.Context()))
	unsigned, err := metastore.Column[int64](t.Context(), s.DB, "SELECT review FROM access_review_records WHERE signed = 0")
	if s.Must(err); len(unsigned) > 0 {
		t.Error("the job has not signed the record")
	}
	document, err := s.record("admin")
	s.Must(err)
	key, err := s.Erasure.PublicKey(t.Context(), s.Caller("ana"))
	s.Must(err)
	v, err := access.VerifyRecord(document, []byte(key))
	s.Must(err)
	if i := v.Items[2]; i.Principal != "<é&>" || i.ObjectName != "main.hr.pay" || i.Decision != "revoked" || i.DecidedBy != "bo" {
		t.Errorf("the record has %+v", i)
	}
	forged := bytes.Replace(document, []byte(`"decision": "revoked"`), []byte(`"decision": "kept"`), 1)
	if _, err := access.VerifyRecord(forged, []byte(key)); !fault.Is(err, fault.Corrupt) {
		t.Errorf("a changed record: %v", err)
	}
	if _, err := erasure.VerifyCertificate(document, []byte(key)); err == nil || !strings.Contains(err.Error(), "signature is wrong") {
		t.Errorf("a record, as a certificate of erasure: %v", err)
	}
}
