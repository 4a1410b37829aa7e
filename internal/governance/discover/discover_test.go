package discover_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/govd/govd/internal/warehouse/warehousetest"
)

// customers makes 200 of them, whose ids are an expression of id.
func customers(table, key, domain string) string {
	return fmt.Sprintf("CREATE TABLE %s AS SELECT %s AS customer_id, concat('u', id, '@%s') AS email FROM range(200);", table, key, domain)
}

var brief = strings.NewReplacer("ALTER TABLE ", "", "main.", "", "ALTER COLUMN ", "", "SET TAGS ", "", "REFERENCES ", "", "'", "")

var constraintName = regexp.MustCompile(`ADD CONSTRAINT IF NOT EXISTS \S+ FOREIGN KEY `)

// suggest returns the sure statements, and in brief those by which erasure would reach the tables of schema t. A
// doubtful one starts with a question mark.
func suggest(w *warehousetest.Warehouse, user string) (sure, reaching []string) {
	w.T.Helper()
	result, err := w.Try(user, "SCAN CATALOG main FOR GOVERNANCE")
	w.Must(err)
	for _, row := range result.Rows {
		statement, _ := row[1].(string)
		line := brief.Replace(constraintName.ReplaceAllString(statement, ""))
		if row[3] != nil {
			line = "? " + line
		} else if statement != "" {
			sure = append(sure, statement)
		}
		if strings.HasPrefix(statement, "ALTER TABLE main.t.") && regexp.MustCompile("ON ERASE|subject|possible_key").MatchString(line) {
			reaching = append(reaching, line)
		}
	}
	return sure, reaching
}

func TestWhatErasureIsToldToFollow(t *testing.T) {
	dense, scattered := customers("crm.customers", "id + 1", "example.com"), customers("crm.customers", "id * id * 7 + 5003", "example.com")
	for name, c := range map[string]struct {
		tables string
		want   []string
	}{
		"totals by scattered ids are linked": {
			scattered + "CREATE TABLE t.totals AS SELECT id * id * 7 + 5003 AS k, 2.5 AS total FROM range(90)",
			[]string{"t.totals (k) crm.customers (customer_id) ON ERASE DELETE"}},
		"totals by small ids are in doubt, and show in coverage": {
			dense + "CREATE TABLE t.totals AS SELECT id + 1 AS k, 2.5 AS total FROM range(200)",
			[]string{"? t.totals (k) crm.customers (customer_id) ON ERASE DELETE", "t.totals k (pii = possible_key)"}},
		"unless lineage links them already": {
			dense + "CREATE TABLE t.totals AS SELECT customer_id AS k, 2.5 AS total FROM crm.customers", nil},
		"a doubt that was rejected stays away": {
			dense + `CREATE TABLE t.totals AS SELECT id + 1 AS k FROM range(200);
				ALTER TABLE t.totals ALTER COLUMN k SET TAGS ('pii_rejected' = 'possible_key')`, nil},
		"a value beside the id settles it": {
			dense + "CREATE TABLE t.x AS SELECT id + 1 AS c1, concat('U', id, '@example.com') AS c2 FROM range(100)",
			[]string{"t.x c1 (subject = customer_id)", "t.x c2 (pii = email, subject = email)", "t.x (c1) crm.customers (customer_id) ON ERASE DELETE"}},
		"own keys, quantities and other things' ids are not linked": {
			dense + `CREATE TABLE t.products AS SELECT id + 1 AS id, id % 150 + 1 AS quantity, 200 - id AS rank, id % 190 + 1 AS shelf_id,
				id % 5 + 1 AS c9 FROM range(200)`, nil},
		"one far key does not make the rest scattered": {
			customers("crm.customers", "if(id = 0, 999999999, id)", "example.com") + "CREATE TABLE t.x AS SELECT id % 40 + 1 AS k FROM range(90)", nil},
		"nor do keys in steps of ten": {
			customers("crm.customers", "id * 10 + 10", "example.com") + "CREATE TABLE t.x AS SELECT id % 40 * 10 + 10 AS k FROM range(90)", nil},
		"a name links across schemas": {
			dense + "CREATE TABLE t.visits AS SELECT id % 180 + 1 AS cust_no, id % 170 + 1 AS approved_by_customer_id FROM range(400)",
			[]string{"t.visits (cust_no) crm.customers (customer_id) ON ERASE DELETE",
				"t.visits (approved_by_customer_id) crm.customers (customer_id) ON ERASE SET NULL"}},
		"but not for a few small numbers": {
			dense + "CREATE TABLE t.visits AS SELECT id % 20 + 1 AS customer_id FROM range(400)",
			[]string{"? t.visits (customer_id) crm.customers (customer_id) ON ERASE DELETE", "t.visits customer_id (pii = possible_key)"}},
		"nor between two systems": {
			dense + customers("default.customers", "id + 1", "example.org") + "CREATE TABLE t.visits AS SELECT id % 200 + 1 AS customer_id FROM range(400)",
			[]string{"? t.visits (customer_id) crm.customers (customer_id) ON ERASE DELETE", "t.visits customer_id (pii = possible_key)"}},
		"two systems' ids are two types": {
			dense + customers("t.customers", "id + 1", "example.org") + "CREATE TABLE t.visits AS SELECT id % 200 + 1 AS customer_id FROM range(400)",
			[]string{"t.customers customer_id (subject = t_customer_id)", "t.customers email (pii = email, subject = email)",
				"t.visits (customer_id) t.customers (customer_id) ON ERASE DELETE"}},
		"ids as text get a key to the numbers, which can keep the row": {
			scattered + "CREATE TABLE t.orders AS SELECT string(id % 90 * (id % 90) * 7 + 5003) AS customer_id FROM range(400)",
			[]string{"t.orders (customer_id) crm.customers (customer_id) ON ERASE REDACT"}},
		"only the disguises that erasure follows are subjects": {
			dense + `CREATE TABLE t.x AS SELECT md5(m) AS c1, base64(unhex(sha2(m, 256))) AS c2, hex(m) AS c3
				FROM (SELECT concat('u', id, '@example.com') AS m FROM range(100))`,
			[]string{"t.x c1 (pii = email, subject = email)"}},
		"a row of two people is not deleted": {
			dense + "CREATE TABLE t.games AS SELECT id % 200 + 1 AS white_customer_id, id % 199 + 1 AS black_customer_id FROM range(400)",
			[]string{"t.games (white_customer_id) crm.customers (customer_id) ON ERASE SET NULL",
				"t.games (black_customer_id) crm.customers (customer_id) ON ERASE SET NULL"}},
		"a record that is kept is not deleted by its email": {
			dense + "CREATE TABLE t.invoices AS SELECT id % 200 + 1 AS customer_id, concat('u', id % 200, '@example.com') AS email FROM range(400)",
			[]string{"? t.invoices email (subject = email)",
				"t.invoices (customer_id) crm.customers (customer_id) ON ERASE REDACT"}},
		"a contact does not own what others point to": {
			`CREATE TABLE t.venues AS SELECT id, concat('v', id, '@example.com') AS email FROM range(20);
			CREATE TABLE t.concerts AS SELECT id, id % 20 AS venue_id, concat('a', id, '@example.com') AS agent_email FROM range(90)`,
			[]string{"? t.concerts agent_email (subject = email)", "? t.venues email (subject = email)"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := warehousetest.New(t)
			w.SQL("CREATE SCHEMA crm; CREATE SCHEMA t;" + c.tables)
			sure, got := suggest(w, "admin")
			if !slices.Equal(got, c.want) {
				t.Errorf("got  %q\nwant %q", got, c.want)
			}
			w.SQL(strings.Join(sure, ";\n"))
			if more, _ := suggest(w, "admin"); more != nil {
				t.Errorf("after applying them, there are more: %q", more)
			}
			if strings.Contains(strings.Join(got, ""), "possible_key") {
				w.ExpectRows("SELECT pii_type FROM system.privacy.coverage WHERE status = 'unreachable'", "possible_key")
			}
		})
	}
}

func TestDiscoveryReadsAsItsCaller(t *testing.T) {
	t.Parallel()
	w := warehousetest.New(t)
	w.SQL("CREATE SCHEMA crm; CREATE SCHEMA t;" + customers("crm.customers", "id * id * 7 + 5003", "example.com") + `
		CREATE TABLE t.totals AS SELECT id * id * 7 + 5003 AS k FROM range(50);
		CREATE USER ana; GRANT USAGE ON CATALOG main TO ana; GRANT SELECT ON SCHEMA t TO ana; GRANT BROWSE ON CATALOG main TO ana`)
	if got := w.Run("ana", "SCAN CATALOG main FOR GOVERNANCE"); len(got) != 1 || !strings.Contains(got[0], "not scanned: `ana` lacks SELECT") {
		t.Errorf("without SELECT: %q", got)
	}
	w.SQL(`GRANT SELECT ON SCHEMA crm TO ana; CREATE FUNCTION zero(n BIGINT) RETURN 0L;
		ALTER TABLE crm.customers ALTER COLUMN customer_id SET MASK zero`)
	got := strings.Join(w.Run("ana", "SCAN CATALOG main FOR GOVERNANCE"), "\n")
	if strings.Contains(got, "t.totals") || !strings.Contains(got, "behind filters or masks") || !strings.Contains(got, "has masks already") {
		t.Errorf("behind a mask:\n%s", got)
	}
}
