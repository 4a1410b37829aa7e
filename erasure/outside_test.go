package erasure_test

import (
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/storage/storagetest"
	"github.com/govd/govd/internal/warehouse/warehousetest"
)

// writtenOutside registers s.c and s.visits, and returns the warehouse that writes them as another engine would.
func (s site) writtenOutside() *warehousetest.Warehouse {
	outside := warehousetest.New(s.T)
	outside.SQL(`CREATE EXTERNAL LOCATION lake URL '` + s.Landing + `';
		CREATE TABLE c (id INT, email STRING, phone STRING) LOCATION '` + s.Landing + `/c'; INSERT INTO c VALUES ` + household + `;
		CREATE TABLE visits (customer INT, note STRING) PARTITIONED BY (customer) LOCATION '` + s.Landing + `/visits';
		INSERT INTO visits VALUES (1, 'a'), (2, 'bos-visit')`)
	s.SQL("SYNC SCHEMA s FROM '" + s.Landing + `'; ALTER TABLE s.c ADD PRIMARY KEY (id);
		ALTER TABLE s.visits ADD FOREIGN KEY (customer) REFERENCES s.c (id) ON ERASE DELETE`)
	s.tag("c.email=!email c.phone=!phone")
	s.follow()
	return outside
}

func (s site) follow() {
	s.T.Helper()
	s.Must(s.Erasure.FollowCommits(s.T.Context()))
	s.work()
}

const (
	outcomes  = "SELECT outcome, count(*) FROM system.privacy.requests GROUP BY 1"
	filesRead = "SELECT request_params['files'] FROM system.access.audit WHERE action_name = 'erasure.followCommits' ORDER BY event_time DESC LIMIT 1"
)

func TestAnErasedPersonWhomAnotherEngineWritesIsErasedAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	outside := s.writtenOutside()
	s.erase(bo)
	s.follow()
	outside.SQL("INSERT INTO c VALUES (5, 'new@example.org', NULL)")
	s.follow()
	s.ExpectRows(outcomes, "erased | 1")
	s.ExpectRows(filesRead, "1")

	for _, replay := range []string{
		"INSERT INTO c VALUES (2, upper('" + bo + "'), NULL); INSERT INTO visits VALUES (2, 'bos-visit')",
		"INSERT INTO c VALUES (9, '" + bo + "', NULL); DELETE FROM c WHERE id = 9",
	} {
		outside.SQL(replay)
		s.follow()
		s.follow()
		s.clean(bo, "bos-visit")
	}
	s.ExpectRows(outcomes, "erased | 3")
	s.ExpectRows("SELECT (SELECT count(*) FROM s.c), (SELECT count(*) FROM s.visits)", "4 | 1")

	// A table's old files are read once it is known whose rows they hold.
	outside.SQL("CREATE TABLE leads LOCATION '" + s.Landing + "/leads' AS SELECT '" + bo + "' AS a, '" + bo + "' AS b")
	s.SQL("SYNC SCHEMA s FROM '" + s.Landing + "'")
	s.follow()
	s.tag("leads.a=!email")
	s.follow()
	s.clean(bo)

	s.Must(second(s.Erasure.Lift(t.Context(), s.Caller("admin"), filing(bo).Identities)))
	outside.SQL("INSERT INTO c VALUES (6, '" + bo + "', NULL)")
	s.follow()
	s.ExpectRows("SELECT email FROM s.c WHERE id = 6", bo)
}

func TestRowsThatOnlyPointToAnErasedKeyWaitForApproval(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	outside := s.writtenOutside()
	s.erase(bo)
	for range 2 {
		outside.SQL("INSERT INTO visits VALUES (2, 'whose-visit')")
		s.follow()
	}
	s.holds("whose-visit")
	waiting := s.SQL("SELECT subject_request_id FROM system.privacy.requests WHERE outcome IS NULL")
	if len(waiting) != 1 {
		t.Fatalf("%d requests wait", len(waiting))
	}
	s.waits(waiting[0], "passed to someone else")
	for range 2 { // it asks again, since there are more rows than at first
		if s.requests(waiting[0])[0].AwaitsApproval() {
			s.steer(waiting[0], "approve", "")
			s.work()
		}
	}
	s.clean("whose-visit")
}

func TestAnErasureThatEndedPartialRunsAgainWhenThePersonIsBack(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	outside := s.writtenOutside()
	s.table("unreachable", "street STRING ?address", "('Elm Row 1')")
	s.ends(s.file(bo), "partial")
	for range 2 {
		outside.SQL("INSERT INTO c VALUES (2, '" + bo + "', NULL)")
		s.follow()
		s.clean(bo)
	}
	s.ExpectRows(outcomes, "partial | 1")
}

func TestRewritingRowsThatAnErasureLeftFilesNoMoreRequests(t *testing.T) {
	for name, c := range map[string]struct{ setup, want string }{
		"redacted": {`ALTER TABLE s.orders ADD FOREIGN KEY (customer) REFERENCES s.c (id) ON ERASE REDACT;
			ALTER TABLE s.orders ALTER COLUMN street SET TAGS ('pii' = 'address')`, "erased | 1"},
		"held": {`ALTER TABLE s.orders ADD FOREIGN KEY (customer) REFERENCES s.c (id) ON ERASE DELETE;
			CREATE HOLD tax ON TABLE s.orders REASON 'An audit'`, "partial | 1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			outside := s.writtenOutside()
			outside.SQL("CREATE TABLE orders LOCATION '" + s.Landing + "/orders' AS SELECT 2 AS customer, 'Elm Row 1' AS street, 0 AS n")
			s.SQL("SYNC SCHEMA s FROM '" + s.Landing + "';" + c.setup)
			s.file(bo)
			s.work()
			for range 2 {
				outside.SQL("UPDATE orders SET n = n + 1")
				s.follow()
			}
			s.ExpectRows(outcomes, c.want)
		})
	}
}

func TestATableThatWasWrittenAnewIsReadInFull(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	outside := s.writtenOutside()
	s.erase(bo)
	s.follow()
	outside.SQL("DROP TABLE visits; DROP TABLE c")
	s.Must(os.RemoveAll(s.Landing + "/c"))
	outside.SQL("CREATE TABLE c LOCATION '" + s.Landing + "/c' AS SELECT 7 AS id, '" + bo + "' AS email, 'none' AS phone;" +
		strings.Repeat("INSERT INTO c (id) VALUES (8);", 8))
	s.follow()
	s.clean(bo)
}

func TestSomeoneWhoseSuppressionIsLiftedWhileTheirRowIsReadStays(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var armed atomic.Bool
	lift := func(_, name string) {
		if strings.HasSuffix(name, ".parquet") && armed.CompareAndSwap(true, false) {
			if _, err := s.Erasure.Lift(t.Context(), s.Caller("admin"), filing(bo).Identities); err != nil {
				t.Error(err)
			}
		}
	}
	open := s.TableStores
	s.TableStores = func(location string) (storage.Store, error) {
		store, err := open(location)
		if err != nil || !strings.HasSuffix(location, "/c") {
			return store, err
		}
		return &storagetest.Faulty{Store: store, Before: lift}, nil
	}
	outside := s.writtenOutside()
	s.erase(bo)
	s.follow()
	outside.SQL("INSERT INTO c VALUES (6, '" + bo + "', NULL)")
	armed.Store(true)
	s.follow()
	s.follow()
	s.ExpectRows("SELECT email FROM s.c WHERE id = 6", bo)
}
