package adopt_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/govd/govd/internal/catalog/location"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/warehouse/warehousetest"
)

const firstCommit = `{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}
{"metaData":{"id":"1","format":{"provider":"parquet","options":{}},"partitionColumns":[],"configuration":{},` +
	`"schemaString":"{\"type\":\"struct\",\"fields\":[{\"name\":\"id\",\"type\":\"long\",\"nullable\":true,\"metadata\":{}}]}"}}
`

// newLake makes a warehouse whose landing folder is an external location, with an empty Delta table in each folder.
func newLake(t *testing.T, folders ...string) *warehousetest.Warehouse {
	w := warehousetest.New(t)
	w.SQL(fmt.Sprintf("CREATE EXTERNAL LOCATION lake URL '%s'; CREATE SCHEMA s", w.Landing))
	for _, folder := range folders {
		w.WriteFile(folder+"/_delta_log/00000000000000000000.json", firstCommit)
	}
	return w
}

// expectSync compares each row's folder, status and table.
func expectSync(w *warehousetest.Warehouse, user, sql string, want ...string) {
	w.T.Helper()
	result, err := w.Try(user, strings.ReplaceAll(sql, "$LANDING", w.Landing))
	w.Must(err)
	var got []string
	for _, row := range result.Rows {
		table, _ := row[0].(string)
		got = append(got, strings.TrimSpace(fmt.Sprint(strings.TrimPrefix(row[2].(string), w.Landing+"/"), ": ", row[1], " ", table)))
	}
	if !slices.Equal(got, want) {
		w.T.Errorf("%s\n got %q\nwant %q\n%s", sql, got, want, strings.Join(result.Lines(), "\n"))
	}
}

func TestSyncReportsEachFolder(t *testing.T) {
	t.Parallel()
	w := newLake(t, "orders", "orders/backup", "Orders", "it's `odd`", "a.b", "a_b", "eu/2024/sales", ".trash/old",
		"taken", "exports/ana@example.com")
	w.WriteFile("broken/_delta_log/00000000000000000000.json", "{")
	w.WriteFile("plain/day=1/a.parquet", "")
	w.WriteFile("plain/day=2/a.parquet", "")
	w.Must(os.Symlink(t.TempDir(), filepath.Join(w.Landing, "link")))
	w.SQL("CREATE VIEW s.taken AS SELECT 1 AS n")
	rows := func(status string) []string {
		return []string{".trash/old: skipped", "Orders: " + status + " main.s.Orders", "a.b: failed main.s.a_b",
			"a_b: " + status + " main.s.a_b", "broken: failed main.s.broken", "eu/2024/sales: " + status + " main.s.eu_2024_sales",
			"exports/ana@example.com: skipped", "it's `odd`: " + status + " main.s.it's `odd`", "link: skipped",
			"orders: failed main.s.orders", "orders/backup: skipped", "plain: skipped", "taken: failed main.s.taken"}
	}
	expectSync(w, "admin", "SYNC SCHEMA s FROM '$LANDING' DRY RUN", rows("would register")...)
	w.ExpectRows("SELECT count(*) FROM information_schema.tables WHERE table_schema = 's'", "1")
	expectSync(w, "admin", "SYNC SCHEMA s FROM '$LANDING/'", rows("registered")...)
	expectSync(w, "admin", "SYNC SCHEMA s FROM '$LANDING'", rows("already registered")...)
	w.ExpectRows("SELECT count(*) FROM s.`it's ``odd```", "0")
}

func TestSyncAgainAfterChanges(t *testing.T) {
	t.Parallel()
	w := newLake(t, "shop/gone", "shop/dropped", "shop/renamed")
	unsynced := func() (tables []string) {
		all, err := location.UnsyncedTables(t.Context(), w.DB, w.Gate.Layout)
		w.Must(err)
		for _, u := range all {
			w.Must(u.Err)
			tables = append(tables, u.Tables...)
		}
		return tables
	}
	w.SQL(fmt.Sprintf("SYNC SCHEMA s FROM '%s/shop' DRY RUN", w.Landing))
	if got := unsynced(); got != nil {
		t.Errorf("a dry run recorded its path: %q", got)
	}
	w.SQL(fmt.Sprintf("SYNC SCHEMA s FROM '%s/shop'; DROP TABLE s.dropped; ALTER TABLE s.renamed RENAME TO s.other", w.Landing))
	w.Must(os.RemoveAll(filepath.Join(w.Landing, "shop/gone")))
	w.WriteFile("shop/new/_delta_log/00000000000000000000.json", firstCommit)
	w.WriteFile("elsewhere/_delta_log/00000000000000000000.json", firstCommit)
	if got := unsynced(); !slices.Equal(got, []string{w.Landing + "/shop/new"}) {
		t.Errorf("unsynced: %q", got)
	}
	expectSync(w, "admin", "SYNC SCHEMA s FROM '$LANDING/shop'", "shop/dropped: skipped", "shop/gone: missing main.s.gone",
		"shop/new: registered main.s.new", "shop/renamed: already registered main.s.other")
	if got := unsynced(); got != nil {
		t.Errorf("unsynced: %q", got)
	}
	expectSync(w, "admin", "DROP SCHEMA s CASCADE; CREATE SCHEMA s; SYNC SCHEMA s FROM '$LANDING/shop/new'",
		"shop/new: registered main.s.new")
	w.Refuses("admin", fmt.Sprintf("SYNC SCHEMA s FROM '%s/typo'", w.Landing), fault.NotFound, "nothing at")
	w.Refuses("admin", fmt.Sprintf("SYNC SCHEMA s FROM '%s/shop/new/p=1'", w.Landing), fault.Invalid, "a table's folder")
	w.Refuses("admin", fmt.Sprintf("SYNC SCHEMA s FROM '%s'", t.TempDir()), fault.PermissionDenied, "no external location")
}

func TestSyncGivesNoWayIntoOthersTables(t *testing.T) {
	t.Parallel()
	w := newLake(t, "secret", "dropped", "free")
	w.SQL(fmt.Sprintf(`CREATE TABLE s.salaries LOCATION '%s/secret'; CREATE TABLE s.old LOCATION '%[1]s/dropped'; DROP TABLE s.old;
		CREATE USER ana; CREATE SCHEMA hers; GRANT USAGE ON CATALOG main TO ana; GRANT USAGE, CREATE TABLE ON SCHEMA hers TO ana;
		GRANT CREATE EXTERNAL TABLE ON EXTERNAL LOCATION lake TO ana`, w.Landing))
	expectSync(w, "ana", "SYNC SCHEMA hers FROM '$LANDING'",
		"dropped: failed main.hers.dropped", "free: registered main.hers.free", "secret: already registered")
	w.Expect("ana", "SELECT count(*) FROM hers.free", "0")
}
