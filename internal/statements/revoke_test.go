package statements_test

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/warehouse"
	"github.com/govd/govd/internal/warehouse/warehousetest"
)

// The readers use a second opening of the state folder, as another process would.
func TestARevokeBindsEveryLaterStatement(t *testing.T) {
	t.Parallel()
	w := warehousetest.New(t)
	w.Run("admin", `CREATE USER ana; CREATE GROUP team WITH USER ana; CREATE TABLE t AS SELECT 1 AS id;
		GRANT USAGE ON SCHEMA default TO users; GRANT SELECT ON TABLE t TO team`)
	other := *w
	other.Warehouse = sure(warehouse.Open(t.Context(), warehouse.Options{Dir: w.Dir}))
	defer other.Close()

	// phase is 4n while access is granted, 4n+2 while it is revoked, and odd in between.
	var phase, judged atomic.Int64
	var done atomic.Bool
	var readers sync.WaitGroup
	defer readers.Wait()
	defer done.Store(true)
	for _, through := range []*warehousetest.Warehouse{w, &other, &other} {
		readers.Go(func() {
			for !done.Load() {
				began := phase.Load()
				_, err := through.Try("ana", "SELECT * FROM t")
				if began%2 == 1 || phase.Load() != began {
					continue
				}
				if began%4 == 2 && !fault.Is(err, fault.PermissionDenied) || began%4 == 0 && err != nil {
					t.Errorf("in phase %d: %v", began, err)
				}
				judged.Add(1)
			}
		})
	}
	for range 4 {
		for _, change := range []string{
			"REVOKE SELECT ON TABLE t FROM team", "GRANT SELECT ON TABLE t TO team",
			"ALTER GROUP team DROP USER ana", "ALTER GROUP team ADD USER ana",
			"DENY SELECT ON CATALOG main TO ana", "REVOKE SELECT ON CATALOG main FROM ana",
		} {
			phase.Add(1)
			w.Run("admin", change)
			phase.Add(1)
			for enough := judged.Load() + 6; judged.Load() < enough; {
				time.Sleep(time.Millisecond)
			}
		}
	}
}

func TestAGrantLapses(t *testing.T) {
	t.Parallel()
	w := warehousetest.New(t)
	w.Run("admin", "CREATE USER ana; CREATE TABLE t AS SELECT 1 AS id; GRANT USAGE ON SCHEMA default TO ana; GRANT SELECT ON TABLE t TO ana UNTIL '2999-01-01'")
	w.Expect("ana", "SELECT * FROM t", "1")
	w.Run("admin", "GRANT SELECT ON TABLE t TO ana UNTIL now() + INTERVAL '0.05' SECOND")
	time.Sleep(60 * time.Millisecond)
	w.Refuses("ana", "SELECT * FROM t", fault.PermissionDenied, "")
	w.Expect("admin", "SHOW GRANTS ON TABLE t")

	// A statement that began in time sends no row afterwards, though it is too young for a routine check.
	w.Run("admin", "GRANT SELECT ON TABLE t TO ana UNTIL now() + INTERVAL '0.4' SECOND")
	err := runAfter(w, w.Caller("ana"), "SELECT * FROM t", func(string) { time.Sleep(410 * time.Millisecond) })
	if !fault.Is(err, fault.PermissionDenied) {
		t.Errorf("a statement that outlasts its grant: %v", err)
	}
}
