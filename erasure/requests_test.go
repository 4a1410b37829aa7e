package erasure_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/govd/govd/erasure"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/testenv"
	"github.com/govd/govd/internal/warehouse"
)

func (s site) refused(code fault.Code, err error) {
	s.T.Helper()
	if !fault.Is(err, code) {
		s.T.Errorf("got %v, want %s", err, code)
	}
}

func second[T any](_ T, err error) error { return err }

func TestEachCallTakesItsPrivilege(t *testing.T) {
	s, ctx := newSite(t).people(), t.Context()
	s.SQL("CREATE USER nobody; CREATE USER clerk; GRANT ERASE ON METASTORE TO clerk; GRANT ALL PRIVILEGES ON CATALOG main TO nobody")
	id, e, nobody, clerk := s.file(zoe), s.Erasure, s.Caller("nobody"), s.Caller("clerk")
	for _, err := range []error{
		second(s.Requests.File(ctx, nobody, filing(zoe))), second(e.Plan(ctx, nobody, filing(zoe))), second(s.Requests.Get(ctx, nobody, id)),
		second(s.Requests.Act(ctx, nobody, id, "cancel", "")), second(s.Requests.Act(ctx, nobody, id, "retry", "")), second(e.Certificate(ctx, nobody, id)),
		second(s.Requests.Act(ctx, clerk, id, "approve", "")), second(s.Requests.Act(ctx, clerk, id, "close", "")), second(e.Recheck(ctx, clerk)),
		second(e.Find(ctx, clerk, filing(zoe).Identities)), second(e.Lift(ctx, clerk, filing(zoe).Identities)),
	} {
		s.refused(fault.PermissionDenied, err)
	}
	s.Must(second(s.Requests.File(ctx, clerk, filing(zoe))))
}

func TestFilingChecksItsInput(t *testing.T) {
	s := newSite(t).people()
	file := func(f ...erasure.Filing) error { return second(s.Requests.File(t.Context(), s.Caller("admin"), f...)) }
	for _, bad := range []erasure.Filing{filing(), filing("email= "), filing("emial=" + zoe), filing(strings.Repeat("x", 2000))} {
		s.refused(fault.Invalid, file(filing(zoe), bad))
	}
	if len(s.requests()) > 0 {
		t.Error("a batch with a bad request filed some")
	}
	f := filing(zoe)
	f.ID = "ticket-1"
	s.Must(file(f))
	s.Must(file(f))
	f.Identities = filing("bo@example.org").Identities
	if s.refused(fault.Conflict, file(f)); len(s.requests()) != 1 {
		t.Error("a repeat filed another request")
	}
}

func TestOnlyAPendingRequestCanBeCancelled(t *testing.T) {
	s := newSite(t).people()
	id := s.file(zoe)
	s.Must(second(s.Requests.Act(t.Context(), s.Caller("admin"), id, "cancel", "")))
	s.work()
	s.ExpectRows("SELECT count(*) FROM s.people", "3")
	id = s.file(zoe)
	s.ends(id, "erased")
	s.refused(fault.Conflict, second(s.Requests.Act(t.Context(), s.Caller("admin"), id, "cancel", "")))
}

func TestAnIdentityOfManyPeopleWaitsForApproval(t *testing.T) {
	s := newSite(t).people()
	// Nothing says that a key of this table is a person, so only their number speaks against the rows.
	s.SQL(`INSERT INTO s.people SELECT id, 'none@example.org', 'x' FROM range(100, 201);
		INSERT INTO s.people SELECT id, 'few@example.org', 'x' FROM range(300, 400); ALTER TABLE s.people RENAME TO s.t`)
	many, few := s.file("none@example.org"), s.file("few@example.org")
	s.ends(few, "erased")
	if r := s.requests(many)[0]; !r.AwaitsApproval() || !strings.Contains(r.Report.Approval, "101 people") {
		t.Fatal(show(r))
	}
	s.ExpectRows("SELECT count(*) FROM s.t", "104")
	s.Must(second(s.Requests.Act(t.Context(), s.Caller("admin"), many, "approve", "")))
	s.ends(many, "erased")
	s.ExpectRows("SELECT count(*) FROM s.t", "3")
}

func TestRequestsShareOneCommitAndTheFeedShowsOnlyThem(t *testing.T) {
	s := newSite(t).people(history("keep"))
	s.SQL("CREATE CONSUMER crm ON TABLE s.people")
	version, ids := s.version("s.people"), []string{s.file(zoe), s.file("bo@example.org")}
	s.work()
	if r := s.requests(ids...)[0]; r.Step != "awaiting_consumers" || s.version("s.people") != version+1 {
		t.Fatal(show(r))
	}
	s.ExpectRows("SELECT id, _change_type FROM table_changes('s.people', 3) ORDER BY 1", "1 | delete", "2 | delete")
	s.SQL("ALTER CONSUMER crm ON TABLE s.people ACKNOWLEDGE VERSION 3")
	for _, id := range ids {
		if r := s.ends(id, "erased"); len(r.Report.Kept) > 0 || r.Report.Tables[0].Deleted != 1 {
			t.Error(show(r))
		}
	}
	s.clean(zoe, "bo@example.org")
}

func TestAConsumerThatOutlastsTheGraceIsNamed(t *testing.T) {
	s := newSite(t, func(o *warehouse.Options) { o.Erasure.ConsumerGrace = time.Nanosecond }).people()
	s.SQL("CREATE CONSUMER crm ON TABLE s.people")
	id := s.file(zoe)
	s.work()
	s.ends(id, "erased")
	s.mentions(s.certificate(id), "consumer crm of main.s.people", "resynchronize")
	if consumers := s.SQL("SHOW CONSUMERS ON TABLE s.people"); !strings.HasSuffix(consumers[0], "true") {
		t.Errorf("it is not told to resynchronize: %q", consumers)
	}
}

func (s site) certificate(id string) erasure.Certificate {
	s.T.Helper()
	signed, err := s.Erasure.Certificate(s.T.Context(), s.Caller("admin"), id)
	s.Must(err)
	key, err := s.Erasure.PublicKey(s.T.Context(), s.Caller("admin"))
	s.Must(err)
	c, err := erasure.VerifyCertificate(signed, []byte(key))
	s.Must(err)
	return c
}

func TestACertificateVerifiesOnlyAsSignedAndNamesNobody(t *testing.T) {
	s, other := newSite(t).people(), newSite(t)
	s.SQL("CREATE TABLE s.`<b>x` AS SELECT * FROM read_files('" + s.WriteFile(zoe+".csv", "email\n"+zoe+"\n") + "'); ALTER TABLE s.`<b>x` ALTER COLUMN email SET TAGS ('subject' = 'email')")
	id := s.file(zoe)
	s.ends(id, "erased")
	s.mentions(s.certificate(id), "main.s.people", "Backups", "Disk blocks", "audit log", "a name that identifies the person")
	signed, _ := s.Erasure.Certificate(t.Context(), s.Caller("admin"), id)
	key, _ := s.Erasure.PublicKey(t.Context(), s.Caller("admin"))
	otherKey, _ := other.Erasure.PublicKey(t.Context(), other.Caller("admin"))
	var page bytes.Buffer
	if s.Must(erasure.WriteCertificatePage(&page, signed)); strings.Contains(page.String()+string(signed), "quillfeather") || strings.Contains(page.String(), "<b>x") {
		t.Errorf("it names her, or lets markup through:\n%s", &page)
	}
	for name, pair := range map[string][2]string{
		"another key":     {string(signed), otherKey},
		"another table":   {strings.Replace(string(signed), "main.s.people", "main.s.others", 1), key},
		"another outcome": {strings.Replace(string(signed), `"erased"`, `"partial"`, 1), key},
		"half of it":      {string(signed[:len(signed)/2]), key},
	} {
		if _, err := erasure.VerifyCertificate([]byte(pair[0]), []byte(pair[1])); err == nil {
			t.Errorf("it verifies with %s", name)
		}
	}
	if found := testenv.Residue(t, s.Dir, zoe); found != "" {
		t.Error(found)
	}
}

func TestThePersonStaysGoneUntilThatIsLifted(t *testing.T) {
	s := newSite(t).people(history("keep"))
	s.erase(zoe)
	const replay = "INSERT INTO s.people VALUES (1, upper('" + zoe + "'), 'x'), (4, 'di@example.org', 'y')"
	s.ExpectRows(replay, "1 | 1 | 1")
	s.SQL("UPDATE s.people SET street = 'z'; RESTORE s.people TO VERSION AS OF 2")
	s.ExpectRows("SELECT id FROM s.people ORDER BY 1", "2", "3")
	// A copy's inherited tag must not tell who was erased.
	s.SQL("CREATE TABLE s.sandbox AS SELECT email FROM s.people")
	s.ExpectRows("INSERT INTO s.sandbox VALUES ('"+zoe+"')", "1 | 1")
	s.Must(second(s.Erasure.Lift(t.Context(), s.Caller("admin"), filing(zoe).Identities)))
	s.ExpectRows(replay, "2 | 2")
}

func TestARestoredBackupIsErasedAgain(t *testing.T) {
	s := newSite(t).people()
	backup := s.copy(t)
	s.erase(zoe)
	ledger, err := os.ReadFile(filepath.Join(s.Dir, "erasure-ledger.jsonl"))
	s.Must(err)
	s.Must(os.WriteFile(filepath.Join(backup.Dir, "erasure-ledger.jsonl"), ledger, 0o600))
	restored := backup.copy(t)
	restored.holds(zoe)
	restored.work()
	restored.ExpectRows("SELECT id FROM s.people ORDER BY 1", "2", "3")
	restored.mentions(restored.requests(), "found again in main.s.people", `"outcome": "erased"`)
	restored.clean(zoe, zoeStreet)
}

func sourceWithTwoLevels(t *testing.T, marked string) (s site, path string) {
	loadShapes(t)
	s = newSite(t)
	path = filepath.Join(s.Landing, "t")
	testenv.Peer(t, "plain(args[0], configuration=FEED)", path)
	s.SQL("CREATE TABLE s.t LOCATION '" + path + "'")
	s.tag("t.email=!email t.street=address")
	s.SQL(`CREATE SECRET s.salt; CREATE TABLE s.silver AS SELECT * FROM s.t;
		CREATE TABLE s.gold AS SELECT salted_hash(email, 's.salt') AS person, street FROM s.silver;
		ALTER TABLE s.t SET TBLPROPERTIES ('govd.erasure.source' = '` + marked + `')`)
	return s, path
}

func TestADeleteOnASourceReachesTwoLevelsOnlyWhileItIsFollowed(t *testing.T) {
	for marked, want := range map[string]string{"true": "6 | 6", "false": "7 | 7"} {
		s, path := sourceWithTwoLevels(t, marked)
		testenv.Peer(t, `DeltaTable(args[0]).update(predicate="id = 2", new_values={"region": "r9"}); DeltaTable(args[0]).delete("id = 1")`, path)
		s.work()
		s.ExpectRows("SELECT (SELECT count(*) FROM s.silver), (SELECT count(*) FROM s.gold)", want)
		if marked == "false" {
			s.holds(zoe, zoeStreet)
			continue
		}
		s.clean(zoe, zoeStreet)
		if s.work(); len(s.requests()) != 1 || s.requests()[0].Outcome != "erased" {
			t.Error(show(s.requests()))
		}
	}
}

func TestAnOverwriteOfASourceWaitsForApproval(t *testing.T) {
	s, path := sourceWithTwoLevels(t, "true")
	testenv.Peer(t, `write_deltalake(args[0], rows(2, 3), mode="overwrite")`, path)
	s.work()
	s.ExpectRows("SELECT count(*) FROM s.gold", "7")
	r := s.requests()[0]
	s.mentions(r, "awaiting_approval", "removed 5 people")
	s.Must(second(s.Requests.Act(t.Context(), s.Caller("admin"), r.ID, "approve", "")))
	s.ends(r.ID, "erased")
	s.ExpectRows("SELECT id FROM s.silver ORDER BY 1", "2", "3")
}

func TestAnIdentityInADecimalColumnStaysGone(t *testing.T) {
	s := newSite(t)
	const load = "INSERT INTO s.t VALUES (42), (43)"
	s.SQL("CREATE TABLE s.t (id DECIMAL(10, 2)); ALTER TABLE s.t ALTER COLUMN id SET TAGS ('subject' = 'customer_id'); " + load)
	s.erase("customer_id=42")
	s.SQL(load)
	s.ExpectRows("SELECT * FROM s.t", "43.00", "43.00")
}
