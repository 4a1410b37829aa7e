package statements_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements/tablewrite"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/storage/storagetest"
	"github.com/govd/govd/internal/testenv"
	"github.com/govd/govd/internal/warehouse"
	"github.com/govd/govd/internal/warehouse/warehousetest"
	"github.com/govd/govd/lakehouse"
)

// faultyTable makes the table t, whose store fails on cue.
func faultyTable(t *testing.T, definition string) (*warehousetest.Warehouse, *storagetest.Faulty) {
	w, store := warehousetest.New(t), &storagetest.Faulty{}
	w.TableStores = func(location string) (storage.Store, error) {
		store.Store = storage.Folder(location)
		return store, nil
	}
	w.Run("admin", "CREATE TABLE t "+definition)
	return w, store
}

func TestAFaultAtEachStorageCallOfAWrite(t *testing.T) {
	t.Parallel()
	for _, mode := range storagetest.Modes {
		w, store := faultyTable(t, "TBLPROPERTIES (delta.checkpointInterval = 1) AS SELECT id, 0 AS n FROM range(2)")
		n := 0
		for call, reached := 1, true; reached; call++ {
			files := parquetFiles(t, store.Location())
			store.FailAt(call, mode)
			_, err := w.Try("admin", "UPDATE t SET n = n + 1 WHERE id = 1")
			reached = store.Calls() >= call
			store.FailAt(0, mode)
			if err == nil || errors.Is(err, lakehouse.ErrOutcomeUnknown) && latest(t, store.Location()).Version() > int64(n) {
				n++
			} else if left := parquetFiles(t, store.Location()); left != files && mode <= storagetest.LoseReply {
				t.Errorf("mode %d, call %d: the failed write left %d files", mode, call, left-files)
			}
			w.Expect("admin", "SELECT id, n FROM t UNION ALL SELECT 2, count(*) - 2 FROM table_changes('t', 0) ORDER BY 1", "0 | 0", fmt.Sprint("1 | ", n), fmt.Sprint("2 | ", 2*n))
			if !reached && call < 10 {
				t.Errorf("a write made only %d storage calls", call)
			}
		}
		if left := sure(filepath.Glob(filepath.Join(w.DB.Scratch(), "write-*"))); left != nil {
			t.Errorf("staged rows are left in %v", left)
		}
	}
}

func TestAWriteThatLosesARaceIsRunAgain(t *testing.T) {
	t.Parallel()
	w, store := faultyTable(t, "(id BIGINT GENERATED ALWAYS AS IDENTITY, n INT)")
	racedBy := func(sql string) {
		store.Before = func(method, _ string) {
			if method == "Create" {
				store.Before = nil
				w.Run("admin", sql)
			}
		}
	}
	racedBy("INSERT INTO t (n) VALUES (1)")
	w.Run("admin", "INSERT INTO t (n) VALUES (2)")
	racedBy("UPDATE t SET n = n * 10")
	w.Run("admin", "UPDATE t SET n = n + (SELECT max(n) FROM t)")
	w.Expect("admin", "SELECT * FROM t ORDER BY id", "1 | 30", "2 | 40")

	w, _ = faultyTable(t, "(id INT)")
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			w.Run("admin", "MERGE INTO t USING (SELECT 1 AS id) s ON t.id = s.id WHEN NOT MATCHED THEN INSERT *")
		})
	}
	writers.Wait()
	w.Expect("admin", "SELECT count(*) FROM t", "1")
}

func TestOnlyFilesWithAMatchAreReadOrRewritten(t *testing.T) {
	t.Parallel()
	w, store := faultyTable(t, "(id BIGINT, part STRING) PARTITIONED BY (part)")
	w.Run("admin", "INSERT INTO t SELECT id, 'a' FROM range(0, 10); INSERT INTO t SELECT id, 'a' FROM range(10, 20); INSERT INTO t SELECT id, 'b' FROM range(20, 30)")
	dir, files := store.Location(), latest(t, store.Location()).Files()
	w.Run("admin", "DELETE FROM t WHERE part = 'b'")
	if n := parquetFiles(t, dir); n != 3 {
		t.Errorf("a delete of a whole partition wrote %d files", n-3)
	}
	if err := os.Truncate(filepath.Join(dir, files[0].Path), 40); err != nil {
		t.Fatal(err)
	}
	w.Expect("admin", "DELETE FROM t WHERE id = 15", "1")
	if now := latest(t, dir).Files(); len(now) != 2 || now[0].Path != files[0].Path {
		t.Errorf("a file without a match was rewritten")
	}
	for range 2 { // cut short, then missing
		w.Refuses("admin", "SELECT * FROM t", fault.Corrupt, files[0].Path)
		_ = os.Remove(filepath.Join(dir, files[0].Path))
	}
	w.Expect("admin", "SELECT count(*) FROM t WHERE id >= 10", "9")
}

func TestALogCannotReachOutsideItsTable(t *testing.T) {
	t.Parallel()
	w := warehousetest.New(t)
	w.Run("admin", "CREATE TABLE other AS SELECT 1 AS id; CREATE TABLE t (id INT)")
	dir, other := locationOf(w, "t"), locationOf(w, "other")
	file := filepath.Join(other, latest(t, other).Files()[0].Path)
	if err := os.Symlink(file, filepath.Join(dir, "link.parquet")); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{file, sure(filepath.Rel(dir, file)), "link.parquet"} {
		s := latest(t, dir)
		sure(lakehouse.OpenFolder(dir).Commit(t.Context(), s, lakehouse.Commit{Removes: s.Files(), Adds: []*lakehouse.Add{{Path: path}}}))
		if result, err := w.Try("admin", "SELECT * FROM t"); err == nil {
			t.Errorf("%s was read: %v", path, result.Lines())
		}
	}
	w.Run("admin", "TRUNCATE t; ALTER TABLE t SET TBLPROPERTIES (delta.deletedFileRetentionDuration = '0 hours'); VACUUM t")
	w.Expect("admin", "SELECT * FROM other", "1")
}

func TestAVacuumedVersionIsNotFound(t *testing.T) {
	t.Parallel()
	w := warehousetest.New(t)
	w.Run("admin", "CREATE TABLE t AS SELECT 1 AS id; TRUNCATE t; ALTER TABLE t SET TBLPROPERTIES (delta.deletedFileRetentionDuration = '0 hours'); VACUUM t")
	w.Refuses("admin", "SELECT * FROM t VERSION AS OF 0", fault.NotFound, "vacuumed")
}

func TestTheLogHoldsNoPersonalValue(t *testing.T) {
	t.Parallel()
	w := warehousetest.New(t)
	w.Run("admin", `CREATE TABLE t (id INT, email STRING, city STRING) PARTITIONED BY (city);
		ALTER TABLE t ALTER COLUMN email SET TAGS ('pii' = 'email');
		INSERT INTO t VALUES (4711, 'ana@example.com', 'Oslo'), (2, 'bo@example.com', 'Oslo');
		CREATE TABLE copy AS SELECT id, upper(email) AS address FROM t;
		CREATE TABLE made (raw STRING, domain STRING GENERATED ALWAYS AS (lower(raw))); INSERT INTO made (raw) SELECT email FROM t;
		CREATE TABLE typed LIKE made;
		ALTER TABLE typed ALTER COLUMN raw SET TAGS ('pii' = 'email'); INSERT INTO typed (raw) VALUES ('di@example.com');
		DELETE FROM t WHERE email = 'bo@example.com'; UPDATE t SET email = 'cy@example.com'; RESTORE t VERSION AS OF 1`)
	for table, sign := range map[string]string{"t": "4711", "copy": "4711", "made": "numRecords", "typed": "numRecords"} {
		store, log := storage.Folder(locationOf(w, table)), ""
		for _, f := range sure(store.Walk(t.Context(), "")) {
			if strings.Contains(f.Name, "Oslo") {
				t.Errorf("%s has a partition value in its name", f.Name)
			} else if strings.HasPrefix(f.Name, "_delta_log/") {
				log += string(sure(os.ReadFile(filepath.Join(store.Location(), f.Name))))
			}
		}
		if strings.Contains(strings.ToLower(log), "@example") || !strings.Contains(log, sign) {
			t.Errorf("the log of %s should have statistics, but no address:\n%s", table, log)
		}
	}
}

func TestSuppressedRowsStayOut(t *testing.T) {
	t.Parallel()
	var filter tablewrite.Filter
	w := warehousetest.New(t, func(o *warehouse.Options) {
		o.Wrap.Suppression = func(tablewrite.Suppression) tablewrite.Suppression {
			return func(context.Context, *catalog.Object) (tablewrite.Filter, error) { return filter, nil }
		}
	})
	w.Run("admin", "CREATE TABLE t AS SELECT id FROM range(3); TRUNCATE t")
	filter = func(ctx context.Context, rows *plan.Query, _ []lakehouse.Field) (*plan.Query, error) {
		return bind.New(bind.Session{}, bind.Inputs{"r": {Plan: rows}}).Query(ctx, sure(syntax.ParseQuery("SELECT * FROM r WHERE id != 1")))
	}
	w.Run("admin", "RESTORE t VERSION AS OF 0")
	w.Expect("admin", "INSERT INTO t VALUES (1), (3)", "1 | 1 | 1")
	w.Expect("admin", "MERGE INTO t USING range(5) s ON t.id = s.id WHEN NOT MATCHED THEN INSERT *", "1 | 0 | 0 | 1 | 1")
	w.Refuses("admin", "UPDATE t SET id = 1 WHERE id = 2", fault.Data, "")
	w.Expect("admin", "SELECT id FROM t ORDER BY id", "0", "2", "3", "4")
}

func TestRewritesKeepWhatSQLCannotSee(t *testing.T) {
	t.Parallel()
	w, public := warehousetest.New(t), testenv.PublicTables(t)
	variants := public[slices.IndexFunc(public, func(p testenv.PublicTable) bool { return p.Name == "spark-variant-checkpoint" })].Dir
	w.Run("admin", fmt.Sprintf(`CREATE EXTERNAL LOCATION public URL '%s'; CREATE TABLE v LOCATION '%s'; UPDATE v SET id = id + 1000 WHERE id = 7; OPTIMIZE v;
		CREATE TABLE t TBLPROPERTIES (delta.enableRowTracking = true, delta.columnMapping.mode = 'name') AS SELECT id, id AS n, 'gone' AS dropped FROM range(4);
		DELETE FROM t WHERE id = 0; UPDATE t SET n = 20 WHERE id = 2; INSERT INTO t VALUES (4, 4, 'gone'); OPTIMIZE t; ALTER TABLE t DROP COLUMN dropped`, filepath.Dir(variants), variants))
	w.Expect("admin", "REORG TABLE t APPLY (PURGE)", "1 | 1")
	w.Expect("admin", "REORG TABLE t APPLY (PURGE)", "0 | 0")
	w.Expect("admin", "SELECT v, map_of_variants['7'], struct_of_array_of_variants.v[1] FROM v WHERE id = 1007", `{"key":7} | {"key":7} | {"key":7}`)
	got := testenv.RunPython(t, `
import deltalake, pyarrow.parquet as pq, sys
def rows(dir, version=None):
    return [row for uri in deltalake.DeltaTable(dir, version=version).file_uris() for row in pq.read_table(uri).to_pylist()]
def encodings(version):
    return sorted((row["id"] % 1000, row["v"]["metadata"], row["v"]["value"]) for row in rows(sys.argv[1], version))
print(encodings(2) == encodings(None), sorted(list(row.values()) for row in rows(sys.argv[2])))`, variants, locationOf(w, "t"))
	// Each row has its id and n, then the row id it was born with and the version that last changed it.
	if want := "True [[1, 1, 1, 0], [2, 20, 2, 2], [3, 3, 3, 0], [4, 4, 10, 3]]\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestZOrderNarrowsEveryColumn(t *testing.T) {
	t.Parallel()
	w := warehousetest.New(t)
	w.Run("admin", `CREATE TABLE t AS SELECT id % 200 AS x, id DIV 200 AS y, md5(string(id)) AS pad FROM range(40000) ORDER BY pad;
		ALTER TABLE t SET TBLPROPERTIES (delta.targetFileSize = '100kb'); OPTIMIZE t ZORDER BY (x, y)`)
	s := latest(t, locationOf(w, "t"))
	for _, column := range []string{"x", "y"} {
		matches := s.Matcher([]lakehouse.Condition{{Column: column, Op: "in", Values: []string{"10"}}})
		if read := len(slices.DeleteFunc(slices.Clone(s.Files()), func(f *lakehouse.Add) bool { return !matches(f) })); read > len(s.Files())/2 {
			t.Errorf("a lookup by %s reads %d of %d files", column, read, len(s.Files()))
		}
	}
	w.Expect("admin", "SELECT count(DISTINCT pad), count(*) FROM t", "40000 | 40000")
}

func TestParquetFilesFromPyarrow(t *testing.T) {
	t.Parallel()
	w := warehousetest.New(t)
	testenv.RunPython(t, `
import datetime, decimal, pyarrow as pa, pyarrow.parquet as pq, sys
at = datetime.datetime(2025, 1, 31, 8)
pq.write_table(pa.table({"n": pa.array([2**64 - 1], pa.uint64()), "d": [decimal.Decimal("1.98")], "at": pa.array([at], pa.timestamp("ms", "UTC")),
    "s": [{"l": [[1], None]}], "m": pa.array([[("k", at)]], pa.map_(pa.string(), pa.timestamp("us")))}), sys.argv[1] + "/a.parquet")
pq.write_table(pa.table({"N": pa.array([1], pa.uint64()), "more": ["x"]}), sys.argv[1] + "/b.parquet")`, w.Landing)
	w.Expect("admin", fmt.Sprintf("CREATE EXTERNAL LOCATION landing URL '%s'; SELECT * FROM read_files('%[1]s') ORDER BY n", w.Landing),
		"1 | NULL | NULL | NULL | NULL | x", `18446744073709551615 | 1.98 | 2025-01-31 08:00:00 | {"l":[[1],null]} | {"k":"2025-01-31 08:00:00"} | NULL`)
}

func TestHistoryAndErrorsShowNothingThatAMaskHides(t *testing.T) {
	t.Parallel()
	w := warehousetest.New(t)
	w.Run("admin", `CREATE TABLE t (n INT, secret STRING, CHECK (CASE WHEN n = 0 THEN true ELSE CAST(secret AS INT) > 0 END)); INSERT INTO t VALUES (0, 'swordfish')`)
	told := func() string {
		history, detail := sure(w.Try("admin", "DESCRIBE HISTORY t LIMIT 1")), sure(w.Try("admin", "DESCRIBE DETAIL t"))
		return fmt.Sprintln(len(history.Rows), history.Rows[0][2:5], history.Rows[0][8], detail.Rows[0][8])
	}
	if got, want := told(), "1 [admin WRITE [{mode Append}]] [{numAddedFiles 1} {numOutputRows 1} {numRemovedFiles 0}] 1\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
	w.Run("admin", "CREATE FUNCTION hide(s STRING) RETURN 'x'; ALTER TABLE t ALTER COLUMN secret SET MASK hide")
	if got, want := told(), "1 [admin WRITE <nil>] <nil> <nil>\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
	if _, err := w.Try("admin", "UPDATE t SET n = 1"); !fault.Is(err, fault.Data) || strings.Contains(fault.From(err).ForCaller(), "swordfish") {
		t.Errorf("a failing constraint gave %v", fault.From(err).ForCaller())
	}
}
