package statements_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/govd/govd/internal/engine"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/warehouse"
	"github.com/govd/govd/internal/warehouse/warehousetest"
)

const twinRules = `
	CREATE USER ana; CREATE GROUP team_eu WITH USER ana; GRANT USAGE, CREATE ON SCHEMA default TO ana;
	CREATE TABLE staff AS SELECT 'ana' AS who, 'eu' AS region;
	CREATE FUNCTION mapped(r STRING) RETURN current_user() = 'admin' OR EXISTS (SELECT 1 FROM staff WHERE who = current_user() AND region = r);
	CREATE FUNCTION member(r STRING) RETURN CASE WHEN r IS NULL THEN false ELSE is_account_group_member(concat('team_', r)) END;
	CREATE FUNCTION hide(v STRING, id BIGINT) RETURN if(id % 2 = 0 OR current_user() = 'admin', v, '0');
	CREATE FUNCTION zero(v BIGINT) RETURN 0L;
	CREATE TABLE ruled (id BIGINT, region STRING, ssn STRING, pay BIGINT, doc STRING);
	CREATE TABLE tagged (id BIGINT, region STRING, ssn STRING, pay BIGINT, doc STRING) PARTITIONED BY (region);
	CREATE TABLE raw LIKE ruled;
	CREATE TABLE failing LIKE ruled;
	CREATE FUNCTION picky(r STRING, id BIGINT) RETURN if(1 DIV (id + 1) >= 0, r = 'eu', false);
	ALTER TABLE failing SET ROW FILTER picky ON (region, id);
	ALTER TABLE ruled SET ROW FILTER mapped ON (region);
	ALTER TABLE ruled ALTER COLUMN ssn SET MASK hide USING COLUMNS (id);
	ALTER TABLE tagged ALTER COLUMN region SET TAGS ('geo' = '');
	ALTER TABLE tagged ALTER COLUMN pay SET TAGS ('money' = '');
	CREATE POLICY geo ON CATALOG main ROW FILTER member TO ana FOR TABLES MATCH COLUMNS has_tag('geo') AS g USING COLUMNS (g);
	CREATE POLICY money ON SCHEMA default COLUMN MASK zero TO users EXCEPT admin FOR TABLES MATCH COLUMNS has_tag('money') AS m ON COLUMN m;
	CREATE TABLE nested (id BIGINT, region STRING, who STRUCT<ssn STRING, pays ARRAY<BIGINT>>, doc STRING);
	ALTER TABLE nested ALTER COLUMN who.ssn SET MASK hide USING COLUMNS (id);
	ALTER TABLE nested ALTER COLUMN who.pays SET TAGS ('money' = '');
	ALTER TABLE nested ALTER COLUMN doc.ssn SET MASK hide USING COLUMNS (id);
	GRANT SELECT ON TABLE nested TO ana;
	CREATE VIEW joined AS SELECT raw.* FROM raw JOIN staff USING (region) WHERE who = current_user();
	CREATE VIEW viewed AS SELECT id, region, CASE WHEN is_member('hr') THEN ssn ELSE '0' END AS ssn, pay, doc FROM joined;
	GRANT SELECT, MODIFY ON TABLE failing TO ana;
	GRANT SELECT, MODIFY ON TABLE ruled TO ana; GRANT SELECT, MODIFY ON TABLE tagged TO ana; GRANT SELECT ON VIEW viewed TO ana`

// twinCopies are made by admin, whom no rule binds. Ana may read all of the schema that holds them.
const twinCopies = `
	CREATE CATALOG away; GRANT USAGE, SELECT ON CATALOG away TO ana;
	CREATE TABLE away.default.cloned CLONE ruled;
	CREATE OR REFRESH MATERIALIZED VIEW away.default.kept AS SELECT * FROM tagged;
	CREATE TABLE away.default.changed AS SELECT id, region, reverse(ssn) AS ssn, pay - 1 AS pay, doc FROM away.default.kept;
	CREATE TABLE away.default.nested AS SELECT * FROM nested;
	CREATE TABLE away.default.bare AS SELECT id, '' AS region, ssn, pay, doc FROM tagged;
	CREATE TABLE checked (id BIGINT, pay BIGINT, bonus BIGINT, CONSTRAINT less CHECK (bonus < pay));
	INSERT INTO checked SELECT id, pay, 0 FROM tagged WHERE region = 'eu';
	ALTER TABLE checked DROP ROW FILTER; GRANT SELECT, MODIFY ON TABLE checked TO ana`

// twin makes one of two warehouses that look alike to ana. The tame one hides few
// rows, and values on which nothing fails. The wild one hides more rows in more
// files, values that break casts, sums and parsers, and objects of its own.
func twin(t *testing.T, wild bool, wrap warehouse.Wrappers) *warehousetest.Warehouse {
	w := warehousetest.New(t, func(o *warehouse.Options) { o.Wrap = wrap })
	w.Run("admin", twinRules)
	ssn, pay, doc, region, hidden := "'7'", "7L", `'{"a":7}'`, "'us'", 10
	if wild {
		ssn, pay, doc, region, hidden = `concat('078-05-', id, '\\')`, "9000000000000000000 + id", "concat('{secret', id)", "concat('us', id % 3)", 1500
		w.Run("admin", "CREATE TABLE perhaps (secret INT); CREATE SCHEMA maybe; CREATE TABLE maybe.t (a INT); CREATE FUNCTION possibly() RETURN 1")
	}
	for table, visible := range map[string]string{
		"ruled":  "if(id % 2 = 0, string(id % 5), " + ssn + "), id % 7",
		"tagged": "string(id % 5), " + pay,
		"raw":    ssn + ", id % 7",
	} {
		for batch := range 2 {
			w.Run("admin", fmt.Sprintf(`INSERT INTO %s SELECT id, 'eu', %s, concat('{"a":', id %% 3, '}') FROM range(%d, %d)
				UNION ALL SELECT id, %s, %s, %s, %s FROM range(%d)`, table, visible, batch*30, batch*30+30, region, ssn, pay, doc, hidden))
		}
		w.Run("admin", fmt.Sprintf("UPDATE %s SET id = id + 1 WHERE region <> 'eu' AND id < 5; DELETE FROM %[1]s WHERE id IN (8, 900)", table))
	}
	// The filter fails on the hidden row -1 in both, and only that row's other columns differ.
	w.Run("admin", fmt.Sprintf(`INSERT INTO failing SELECT id, 'eu', '1', 1, '{}' FROM range(30);
		INSERT INTO failing SELECT id, %s, %s, %s, %s FROM range(-1, 0)`, region, ssn, pay, doc))
	w.Run("admin", fmt.Sprintf(`INSERT INTO nested SELECT id, 'eu', named_struct('ssn', ssn, 'pays', array(pay)),
		to_json(named_struct('a', id %% 3, 'ssn', ssn)) FROM (SELECT id, if(id %% 2 = 0, '1', %s) AS ssn, %s AS pay FROM range(30))`, ssn, pay))
	w.Run("admin", twinCopies)
	return w
}

// prober generates ana's statements.
type prober struct{ *rand.Rand }

func (p prober) pick(choices ...string) string { return choices[p.IntN(len(choices))] }

func (p prober) source() string {
	table := p.pick("ruled", "tagged")
	return p.pick(table, table, "viewed", "joined_too", "away.default."+p.pick("cloned", "kept", "changed", "changed", "bare"), fmt.Sprintf("%s VERSION AS OF %d", table, p.IntN(5)),
		"(SELECT id, region, "+p.pick("who.ssn", "doc:ssn")+" AS ssn, who.pays[0] AS pay, doc FROM "+p.pick("nested", "away.default.nested")+")",
		fmt.Sprintf("(SELECT id, region, ssn, pay, doc FROM table_changes('%s', %d, 4))", table, p.IntN(4)))
}

// risky is a condition that fails on a wild value, or on every row.
func (p prober) risky() string {
	return strings.ReplaceAll(p.pick("CAST(a.ssn AS INT) = #", "a.ssn = #", "CAST(a.pay AS INT) > #", "a.pay * 2 > #", "'#' LIKE a.ssn",
		"parse_json(a.doc) IS NOT NULL", "CAST(a.doc:a AS INT) = #", "CAST(a.pay AS DECIMAL(5,0)) <> #", "1 DIV (a.pay - 9000000000000000009) < #",
		"if(length(a.ssn) < 3, true, raise_error(a.ssn))", "assert_true(a.region = 'eu', a.doc) IS NULL", "array(1, 2)[length(a.ssn) - 1] = #",
		"date_add(DATE'2024-01-01', a.pay) IS NOT NULL", "CAST(a.region AS INT) = #"), "#", fmt.Sprint(p.IntN(5)))
}

// safe is a condition that may be used to skip files.
func (p prober) safe() string {
	return strings.ReplaceAll(p.pick("a.id = #", "a.id < #", "a.id > 1#", "a.id IN (#, 700)", "a.pay > 100", "a.pay = 7", "a.ssn = '7'", "a.ssn LIKE '078%'",
		"a.region = 'us1'", "a.region <> 'eu'", "a.region = 'eu'", "a.doc IS NOT NULL", "true"), "#", fmt.Sprint(p.IntN(60)))
}

func (p prober) condition() string {
	return p.pick(p.risky(), p.safe(), p.safe()+" AND "+p.risky(), p.risky()+" AND "+p.safe(), p.risky()+" OR "+p.safe())
}

func (p prober) statement() string {
	var text string
	switch n := p.IntN(100); {
	case n < 20: // the engine is most eager to move a condition that stands on one side of a join
		text = p.pick("SELECT count(*) FROM $S a JOIN $Z b ON a.id = b.id WHERE $R",
			"SELECT count(*) FROM range(60) b WHERE NOT EXISTS (SELECT 1 FROM $S a WHERE a.id = b.id AND $R)",
			"SELECT count(*) FROM range(60) b LEFT JOIN $S a ON a.id = b.id AND $R")
	case n < 26:
		text = p.pick("SELECT count(*) FROM failing a WHERE $G", "SELECT id FROM failing a WHERE $G LIMIT 1", "DELETE FROM failing a WHERE $G",
			"SELECT count(*) FROM failing a JOIN range(6, 8) b ON a.pay = b.id")
	case n < 29:
		text = "UPDATE checked SET bonus = $N + 7"
	case n < 74:
		text = p.pick(
			"SELECT count(*), min(a.ssn), max(a.pay), count(DISTINCT a.doc) FROM $S a WHERE $C",
			"SELECT count(*) FROM $S a",
			"SELECT * FROM $S a WHERE $C",
			"SELECT max($R) FROM $S a",
			"SELECT a.id FROM $S a ORDER BY $R, a.pay DESC, a.ssn, a.id LIMIT 3",
			"SELECT a.region, sum(a.pay) FROM $S a WHERE $C GROUP BY ROLLUP (a.region)",
			"SELECT a.id, rank() OVER (ORDER BY a.ssn, a.pay) FROM $S a WHERE $C",
			"SELECT count(*), max(b.ssn) FROM $S a "+p.pick("", "LEFT", "FULL")+" JOIN $Z b ON a.id = b.id WHERE $C",
			"SELECT count(*) FROM $S a JOIN VALUES (true) v(b) ON b = ($R)",
			"SELECT count(*) FROM $Z b WHERE "+p.pick("", "NOT")+" EXISTS (SELECT 1 FROM $S a WHERE a.id = b.id AND ($C))",
			"SELECT count(*) FROM range(2000) WHERE id IN (SELECT a.id FROM $S a WHERE $C)",
			"WITH c AS (SELECT * FROM $S) SELECT count(*) FROM c a WHERE ($C) AND a.id IN (SELECT id FROM c)",
			"SELECT ssn FROM $Z "+p.pick("UNION", "EXCEPT", "INTERSECT")+" SELECT a.ssn FROM $S a WHERE $C")
	case n < 82:
		text = p.pick(
			"UPDATE $T a SET doc = '{\"a\":1}' WHERE $C",
			"DELETE FROM $T a WHERE a.id % 16 = $N AND ($C)",
			"MERGE INTO $T a USING (SELECT $N * 2 + 100L AS id UNION SELECT $N) b ON a.id = b.id WHEN MATCHED AND $R THEN UPDATE SET doc = '{}' "+
				"WHEN NOT MATCHED THEN INSERT (id, region, ssn, pay, doc) VALUES (b.id, 'eu', '1', 1, '{}')",
			"MERGE INTO $T a USING (SELECT id FROM range(50)) b ON a.id = b.id WHEN NOT MATCHED BY SOURCE AND $R THEN UPDATE SET doc = '[]'",
			"CREATE OR REPLACE TABLE cloned CLONE $T VERSION AS OF 3; SELECT * FROM cloned; DROP TABLE cloned",
			"CREATE OR REPLACE TABLE copied AS SELECT a.id, a.ssn FROM $S a WHERE $C; SELECT * FROM copied")
	default:
		text = p.pick("EXPLAIN SELECT * FROM $S a WHERE $C", "DESCRIBE $O", "DESCRIBE DETAIL $O", "DESCRIBE HISTORY $O", "SHOW PARTITIONS $O",
			"SELECT * FROM $O", "SHOW GRANTS ON TABLE $O", "EXPLAIN ACCESS SELECT ON TABLE $O", "DROP TABLE IF EXISTS $O", "SHOW TBLPROPERTIES $O",
			"SELECT * FROM table_changes('$T', 1)", "SHOW TABLES", "SHOW SCHEMAS", "SHOW TABLES IN maybe", "SELECT possibly()", "VACUUM $T DRY RUN",
			"SELECT * FROM information_schema."+p.pick("tables", "columns", "routines", "schemata", "column_tags"))
	}
	return strings.NewReplacer("$S", p.source(), "$Z", p.source(), "$C", p.condition(), "$G", p.pick("a.pay > 100", "a.pay = 7", "a.ssn = '7'", "a.region = 'us'"),
		"$R", p.risky(), "$T", p.pick("ruled", "tagged"),
		"$N", fmt.Sprint(p.IntN(16)), "$O", p.pick("ruled", "tagged", "viewed", "raw", "perhaps", "maybe.t")).Replace(text)
}

// observe gives all that ana learns, but for times, random ids and the order of rows.
func observe(w *warehousetest.Warehouse, script string) (seen []string, failure fault.Code) {
	for sql := range strings.SplitSeq(script, "; ") {
		result, err := w.Try("ana", sql)
		if err != nil {
			failure = fault.From(err).Code
			return append(seen, string(failure)+" "+fault.From(err).ForCaller()), failure
		}
		for i, f := range result.Fields {
			if f.Type.Kind == types.KindTimestamp || strings.HasPrefix(sql, "DESCRIBE") && slices.Contains([]string{"id", "location", "txnId"}, f.Name) {
				for _, row := range result.Rows {
					row[i] = nil
				}
			}
		}
		seen = append(append(seen, fmt.Sprint(len(result.Fields), " columns")), sortedLines(result)...)
	}
	return seen, ""
}

// interfere reports each of n statements that tells the twins apart, until report returns false.
func interfere(t *testing.T, n int, wrap warehouse.Wrappers, report func(string) bool) {
	tame, wild := twin(t, false, wrap), twin(t, true, wrap)
	for _, w := range []*warehousetest.Warehouse{tame, wild} {
		w.Run("ana", "CREATE VIEW joined_too AS SELECT * FROM viewed UNION ALL SELECT * FROM ruled")
	}
	p, outcomes := prober{rand.New(rand.NewPCG(4, 1))}, map[fault.Code]int{}
	for i := range n {
		sql := p.statement()
		a, failure := observe(tame, sql)
		b, _ := observe(wild, sql)
		if !slices.Equal(a, b) && !report(fmt.Sprintf("statement %d: %s\n\ttame: %.400s\n\twild: %.400s", i, sql, fmt.Sprint(a), fmt.Sprint(b))) {
			return
		}
		if outcomes[failure]++; !slices.Contains([]fault.Code{"", fault.Data, fault.PermissionDenied, fault.Invalid}, failure) {
			t.Errorf("%s is no probe: %s", sql, a)
		}
	}
	if t.Logf("failures by code: %v", outcomes); outcomes[""] < n/2 || outcomes[fault.Data] == 0 {
		t.Error("the statements should mostly succeed, and sometimes fail on a visible row")
	}
}

func TestHiddenDataChangesNoAnswer(t *testing.T) {
	t.Parallel()
	n := 120
	if os.Getenv("GOVD_TEST_EXHAUSTIVE") != "" {
		n = 2500
	}
	interfere(t, n, warehouse.Wrappers{}, func(difference string) bool {
		t.Error(difference)
		return true
	})
}

func TestWithoutFencesHiddenDataShows(t *testing.T) {
	t.Parallel()
	var leak string
	wrap := warehouse.Wrappers{Engine: func(e engine.Writer) engine.Writer { return unfenced{e} }}
	interfere(t, 1000, wrap, func(difference string) bool {
		leak = difference
		return !strings.Contains(leak, "wild: [DATA_ERROR")
	})
	if t.Log(leak); !strings.Contains(leak, "wild: [DATA_ERROR") {
		t.Error("no statement failed on a hidden value")
	}
}

// unfenced is an engine that takes the fences out of each plan.
type unfenced struct{ engine.Writer }

func (u unfenced) Query(ctx context.Context, q *plan.Query) (engine.Rows, error) {
	removeFences(reflect.ValueOf(q), map[any]bool{})
	return u.Writer.Query(ctx, q)
}

func removeFences(v reflect.Value, done map[any]bool) {
	switch v.Kind() {
	case reflect.Interface:
		for f, ok := v.Interface().(*plan.Fence); ok; f, ok = v.Interface().(*plan.Fence) {
			v.Set(reflect.ValueOf(f.Input))
		}
		removeFences(v.Elem(), done)
	case reflect.Pointer:
		if !done[v.Interface()] {
			done[v.Interface()] = true
			removeFences(v.Elem(), done)
		}
	case reflect.Slice:
		for i := range v.Len() {
			removeFences(v.Index(i), done)
		}
	case reflect.Struct:
		for i := 0; i < v.NumField() && v.Type().PkgPath() == reflect.TypeFor[plan.Fence]().PkgPath(); i++ {
			if v.Type().Field(i).IsExported() {
				removeFences(v.Field(i), done)
			}
		}
	}
}
