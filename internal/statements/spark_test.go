package statements_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/govd/govd/internal/engine"
	"github.com/govd/govd/internal/engine/spark"
	"github.com/govd/govd/internal/testenv"
	"github.com/govd/govd/internal/warehouse"
	"github.com/govd/govd/internal/warehouse/warehousetest"
)

// onSpark sends Spark every plan that it can take.
func onSpark(t *testing.T) (w *warehousetest.Warehouse, e *spark.Engine) {
	w = warehousetest.New(t, func(o *warehouse.Options) {
		o.Spark = spark.Config{URL: testenv.Spark(t), Folder: t.TempDir()}
		o.Wrap.Engine = func(opened engine.Writer) engine.Writer { e = opened.(*spark.Engine); return opened }
	})
	return w, e
}

func TestSparkRunsTheScripts(t *testing.T) {
	paths, _ := filepath.Glob("testdata/access_*.sql")
	if os.Getenv("GOVD_TEST_EXHAUSTIVE") != "" {
		paths, _ = filepath.Glob("testdata/*.sql")
	}
	var jobs int64
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			w, engine := onSpark(t)
			w.Script(path)
			jobs += engine.Jobs.Load()
			t.Logf("Spark ran %d plans, and objected to %d", engine.Jobs.Load(), engine.Redone.Load())
		})
	}
	if testenv.Spark(t); jobs == 0 {
		t.Error("Spark ran nothing")
	}
}

const sparkFixture = `CREATE TABLE t (id INT, s STRING, n DECIMAL(9, 2), d DOUBLE, day DATE, at TIMESTAMP, wall TIMESTAMP_NTZ, b BINARY, part STRING)
		PARTITIONED BY (part) TBLPROPERTIES ('delta.columnMapping.mode' = 'id');
	INSERT INTO t VALUES (1, ' Straße ', 1.25, 2.5, '2024-01-31', '2024-03-10 02:30:00.000001', '1500-01-01 00:00:00', X'00ff', 'a''\\${x}'),
		(2, 'İ_%\\''😀', -7.75, double('NaN'), '1582-10-10', '1969-12-31 23:59:59', NULL, X'', '_b'), (3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
		(4, '', 0, -1e300, '9999-12-31', '2038-01-19 03:14:08', '2024-02-29 12:00:00', NULL, '_b');
	ALTER TABLE t ADD COLUMN later BIGINT; ALTER TABLE t RENAME COLUMN s TO name;
	INSERT INTO t (id, name, later, part) VALUES (5, 'ab', 9007199254740993, '_b')`

// Between them, these use every node and function that is rendered for Spark.
var sparkCases = strings.Split(`SELECT * FROM t ORDER BY id
SELECT id FROM t WHERE d > 5 OR name LIKE '%a_e%' OR part IN ('a''\\${x}', 'z') AND NOT n <=> 0 ORDER BY id DESC LIMIT 2 OFFSET 1
SELECT id, n / 3, n * n, n % 2, id div 2, -n + id, abs(d), round(n, 1), round(d), pmod(-id, 3), mod(id, 2), sqrt(id), pow(id, 2), isnan(d), greatest(n, id), least(id, later), equal_null(n, 0) FROM t
SELECT id, upper(name), lower(name), length(name), octet_length(b), concat(name, id), substr(name, -2), substring(name, 0, 2), left(name, 2), right(name, 2), trim(name), ltrim(name), rtrim(name), lpad(name, 4, 'x'), rpad(name, 4, 'x'), contains(name, 'a'), startswith(name, ' '), endswith(name, ''), instr(name, 'a'), md5(name), sha1(name), crc32(b), ascii(name) FROM t
SELECT id, year(day), quarter(day), month(day), day(day), dayofweek(day), dayofyear(day), weekday(day), weekofyear(day), hour(at), minute(at), second(at), datediff(day, DATE'2000-01-01'), add_months(day, -1), last_day(day), date_sub(day, 1) FROM t
SELECT id, CAST(n AS INT), CAST(d AS STRING), CAST(at AS STRING), CAST(at AS DATE), CAST(wall AS TIMESTAMP), try_cast(name AS INT), CAST(id AS BOOLEAN), nullif(upper(upper(name)), ''), coalesce(name, part), CASE WHEN n > 0 THEN 'up' WHEN n IS NULL THEN NULL ELSE 'down' END FROM t
SELECT part, grouping(part), count(*), count(DISTINCT n), sum(n), avg(n), avg(id), min(name), max(day), bool_and(id > 1), bool_or(id > 4), bit_and(id), bit_or(id), bit_xor(id), round(stddev(id), 9), round(var_pop(id), 9), sum(id) FILTER (WHERE n > 0) FROM t GROUP BY ROLLUP (part)
SELECT id, row_number() OVER w, rank() OVER w, dense_rank() OVER w, percent_rank() OVER w, cume_dist() OVER w, ntile(2) OVER w, nth_value(id, 2) OVER w, lag(n) OVER w, lead(id, 1, 0) OVER w, sum(n) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND CURRENT ROW) FROM t WINDOW w AS (PARTITION BY part ORDER BY id)
WITH c AS (SELECT part, max(id) AS m FROM t GROUP BY 1) SELECT a.part, b.m, v FROM c a FULL JOIN c b ON a.m = b.m + 2 LEFT JOIN VALUES (1, 'x'), (3, 'y') w(k, v) ON k = a.m
SELECT id, (SELECT max(id) FROM t u WHERE u.part = t.part) FROM t WHERE EXISTS (SELECT 1 FROM t u WHERE u.id > t.id) AND id NOT IN (SELECT id + 3 FROM range(2))
(SELECT DISTINCT part FROM t ANTI JOIN range(2) r USING (id) UNION ALL SELECT name FROM t) EXCEPT SELECT 'ab'
MERGE INTO t USING (SELECT id + 3 AS id FROM t WHERE id < 4) s ON t.id = s.id WHEN MATCHED AND t.id = 4 THEN DELETE WHEN MATCHED THEN UPDATE SET name = 'new' WHEN NOT MATCHED THEN INSERT (id) VALUES (s.id)
SELECT * EXCEPT (_commit_timestamp) FROM table_changes('t', 1)`, "\n")

func TestSparkGivesTheEmbeddedEnginesAnswers(t *testing.T) {
	w, engine := onSpark(t)
	embedded := warehousetest.New(t)
	w.Run("admin", sparkFixture)
	embedded.Run("admin", sparkFixture)
	for _, query := range sparkCases {
		jobs, redone := engine.Jobs.Load(), engine.Redone.Load()
		got, want := w.Run("admin", query), embedded.Run("admin", query)
		if !strings.Contains(query, " FROM t ORDER BY") && !strings.Contains(query, "LIMIT") {
			slices.Sort(got)
			slices.Sort(want)
		}
		if !slices.Equal(got, want) || engine.Jobs.Load() == jobs || engine.Redone.Load() > redone {
			t.Errorf("%s\n got %q\nwant %q\nSpark ran %d plans, and objected to %d", query, got, want, engine.Jobs.Load()-jobs, engine.Redone.Load()-redone)
		}
	}
	_, got := w.Try("admin", "SELECT CAST(name AS INT) FROM t WHERE id = 5")
	_, want := embedded.Try("admin", "SELECT CAST(name AS INT) FROM t WHERE id = 5")
	if got == nil || got.Error() != want.Error() {
		t.Errorf("got %v, want %v", got, want)
	}

	w.Run("admin", "CREATE FUNCTION odd(n INT) RETURN n % 2 = 1; ALTER TABLE t SET ROW FILTER odd ON (id)")
	jobs := engine.Jobs.Load()
	if w.Expect("admin", "SELECT count(*) FROM t", "3"); engine.Jobs.Load() > jobs {
		t.Error("Spark was given a plan under a row filter")
	}
}

func TestSparkReadsDeletionVectors(t *testing.T) {
	w, engine := onSpark(t)
	for _, table := range testenv.PublicTables(t) {
		if strings.Contains(table.Name, "dv") {
			w.Run("admin", "CREATE EXTERNAL LOCATION IF NOT EXISTS public URL '"+filepath.Dir(table.Dir)+"'; CREATE TABLE `"+table.Name+"` LOCATION '"+table.Dir+"'")
			w.Expect("admin", "SELECT count(*) FROM `"+table.Name+"`", fmt.Sprint(table.Rows))
		}
	}
	if engine.Jobs.Load() == 0 || engine.Redone.Load() > 0 {
		t.Errorf("Spark ran %d plans, and objected to %d", engine.Jobs.Load(), engine.Redone.Load())
	}
}
