package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/govd/govd/internal/testenv"
)

// complaints is a test whose failures are kept, and fail nothing.
type complaints struct {
	testing.TB
	said []string
}

func (c *complaints) Error(args ...any) { c.said = append(c.said, fmt.Sprint(args...)) }
func (c *complaints) Errorf(format string, args ...any) {
	c.said = append(c.said, fmt.Sprintf(format, args...))
}

// TestSoakNoticesEachFault does, behind the model's back, what a faulty govd would do.
func TestSoakNoticesEachFault(t *testing.T) {
	t.Parallel()
	testenv.Python(t)
	k, heard := newSoak(t, time.Minute), &complaints{TB: t}
	k.giveUp, k.t, k.site.t = time.Now().Add(time.Hour), heard, heard
	// notices runs a check until it complains, since some choose what they look at.
	notices := func(want string, check func()) {
		t.Helper()
		if len(heard.said) > 0 {
			t.Fatalf("before %q: %q", want, heard.said)
		}
		for tries := 0; tries < 60 && !slices.ContainsFunc(heard.said, func(s string) bool { return strings.Contains(s, want) }); tries++ {
			check()
		}
		if !strings.Contains(strings.Join(heard.said, "\n"), want) {
			t.Errorf("no check said %q, only %q", want, heard.said)
		}
		heard.said = nil
	}
	behind := func(statements string, args ...any) {
		t.Helper()
		for statement := range strings.SplitSeq(fmt.Sprintf(statements, args...), ";") {
			k.site.expect(k.site.sql(k.admin, statement), 200)
		}
	}
	orders := func() { k.inspect(soakTables[0]) }
	row := k.insertFor(k.people[0])
	k.updateRow(row)
	k.refresh()
	behind("UPDATE orders SET region = 'us'; CREATE TABLE saved AS SELECT * FROM orders")
	row.region = "us"

	for want, fault := range map[string]string{
		"lost: row 0 has 0 updates":    "UPDATE orders SET updates = 0",
		"doubled: row 0 has 2 updates": "UPDATE orders SET updates = 2",
		"doubled: row 0":               "INSERT INTO orders SELECT * FROM saved",
		"invented":                     "INSERT INTO orders (id) VALUES (99)",
		"lost: row 0":                  "DELETE FROM orders",
	} {
		behind("%s", fault)
		notices(want, orders)
		behind("DELETE FROM orders; INSERT INTO orders SELECT * FROM saved")
	}
	behind("ALTER TABLE orders ADD CONSTRAINT few CHECK (updates < 2)")
	notices("only someone who is being erased", func() { k.updateRow(row) })
	behind("ALTER TABLE orders DROP CONSTRAINT few; REVOKE SELECT ON TABLE orders FROM reader")
	notices("lost: the reader has a grant", k.query)
	k.setAccess(&k.granted, false)
	behind("GRANT SELECT ON TABLE orders TO reader")
	notices("answered without a grant", k.query)
	k.setAccess(&k.granted, true)
	behind("ALTER TABLE orders DROP ROW FILTER")
	notices("Region:us", k.query)
	k.setAccess(&k.global, true)
	behind("ALTER TABLE orders ALTER COLUMN note DROP MASK")
	notices("Note:secret", k.query)
	k.setAccess(&k.support, true)
	behind("CREATE FUNCTION always (note STRING) RETURN '***'; ALTER TABLE orders ALTER COLUMN note SET MASK always")
	notices("for a member of support", k.query)
	behind("ALTER TABLE orders ALTER COLUMN note DROP MASK")

	k.insertFor(k.objector)
	k.switchRestriction()
	k.site.expect(k.site.call(k.admin, "POST", "/api/v1/requests/"+k.restriction+"/lift", "{}"), 200)
	notices("is restricted", orders)
	k.switchRestriction()
	held := k.nextDoomed()
	k.insertFor(held)
	k.setHold(held, true)
	behind("DROP HOLD %s", holdName(held))
	id := k.fileErasure(held)
	notices("did not end partial", func() { k.await(id, "partial") })
	notices("is held", orders)
	held.held.on, held.erased = false, time.Now()
	k.people[0].erased = time.Now()
	notices("revived", orders)
	notices("someone erased is on disk", func() { k.checkResidue(heard) })
	k.people[0].erased = time.Time{}

	k.provision()
	k.users[0] = "never made"
	notices("lost: the user", k.checkUsers)
	notices("POST /api/v1/sql", func() { k.run("mistakes", "SELECT FROM") })
	behind("DROP VAULT emails; CREATE VAULT emails")
	notices("detokenize", k.checkTables)
	behind("DROP MATERIALIZED VIEW gold; CREATE TABLE gold AS SELECT 'eu' AS region, 0 AS n, 0 AS ids")
	notices("FROM gold", k.checkTables)
	behind("ALTER TABLE orders RENAME TO away")
	notices("orders cannot be read", k.checkTables)
	notices("the soak had no", k.checkCoverage)
	k.giveUp = time.Now()
	notices("still failing", func() { k.insist(func() bool { return false }) })
	k.checkpoint()
	k.stop(syscall.SIGTERM)

	k.start()
	must(0, k.site.server.Process.Kill())
	time.Sleep(time.Second)
	notices("the server ended with", func() { k.stop(syscall.SIGTERM) })
	k.site.output.WriteString(held.email)
	k.start()
	notices("the server printed", func() { k.stop(syscall.SIGTERM) })

	events := parseEvents(k.site.govd("audit", "tail", "--dir", k.site.dir))
	k.checkAudit()
	notices("has seq", func() { k.checkEvents(events[1:]) })
	k.requests = append(k.requests, "unrecorded")
	notices("has 0 events", k.checkAudit)
	other := newSite(t)
	k.checkpoints = append(k.checkpoints, "--checkpoint", other.file(other.govd("audit", "checkpoint", "--dir", other.dir)+"\n"))
	notices("does not verify", k.checkAudit)
	must(0, os.Remove(filepath.Join(k.site.dir, "master.key")))
	notices("a backup failed", k.backUp)
}
