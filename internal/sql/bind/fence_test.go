package bind_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/govd/govd/internal/engine/enginetest"
	"github.com/govd/govd/internal/sql/bind"
)

const peopleSchema = "id BIGINT, region STRING, ssn STRING, pay BIGINT"

// twins are two worlds that differ only in rows of the region 'us'. In the second,
// those hold values on which the probes fail. There are enough rows, and few
// enough values, for the engine to work on a dictionary. The engine sees the
// statistics only of flat files, and plans differently when it does.
func twins(t *testing.T, protect func(*world, *bind.Relation), flat bool) (worlds [2]*world) {
	db, extra := enginetest.Direct(t), ""
	if !flat {
		extra = ", [1] AS unused"
	}
	for i, hidden := range []string{"'7' ELSE '1' END AS ssn, CASE WHEN hidden THEN 7", `'078-05-1120\' ELSE '1' END AS ssn, CASE WHEN hidden THEN 9000000000000000000`} {
		w := newWorld(t)
		w.rows("staff", "name STRING, region STRING", []any{"ana", "eu"}, []any{"bo", "us"})
		w.function("mine", "r STRING", "EXISTS (SELECT 1 FROM staff WHERE name = current_user() AND region = r)")
		protect(w, enginetest.Parquet(t, db, `SELECT id, CASE WHEN hidden THEN 'us' ELSE 'eu' END AS region, CASE WHEN hidden THEN `+hidden+
			` ELSE 1 END::BIGINT AS pay`+extra+` FROM (SELECT range AS id, range % 3 = 0 AS hidden FROM range(9000))`, peopleSchema).Relation())
		worlds[i] = w
	}
	return worlds
}

var protections = map[string]func(*world, *bind.Relation){
	"a filter on a mapping table": func(w *world, r *bind.Relation) {
		r.Filters, w.Inputs["t"] = []bind.Rule{w.rule("mine(region)")}, r
	},
	"a filter with CASE": func(w *world, r *bind.Relation) {
		r.Filters, w.Inputs["t"] = []bind.Rule{w.rule("CASE WHEN id < 0 THEN true ELSE upper(region) = 'EU' END")}, r
	},
	"a filter with IN": func(w *world, r *bind.Relation) {
		r.Filters, w.Inputs["t"] = []bind.Rule{w.rule("region IN (SELECT lower(region) FROM staff WHERE name = current_user()) OR id < 0")}, r
	},
	"a view with a join": func(w *world, r *bind.Relation) {
		w.Inputs["raw"] = r
		w.view("inner", "SELECT raw.* FROM raw JOIN staff USING (region) WHERE name = current_user()")
		w.view("t", "SELECT * FROM inner")
	},
	"masks": func(w *world, r *bind.Relation) {
		r.Columns[2].Mask, r.Columns[3].Mask = new(w.rule("if(region = 'eu', ssn, '0')")), new(w.rule("if(region = 'eu', pay, 0)"))
		w.Inputs["t"] = r
	},
}

func probes() (all []string) {
	for _, fails := range []string{
		"CAST(ssn AS INT) = 1", "CAST(pay AS INT) = 1", "pay * 2 = 2", "pay + 9000000000000000000 > 0", "'1' LIKE ssn", "ssn = 1", "1 DIV (pay - 9000000000000000000) = 0",
		"parse_json(ssn) IS NOT NULL", "CAST(pay AS DECIMAL(5,0)) = 1", "date_add(DATE '2024-01-01', pay) IS NOT NULL", "if(ssn = '1' OR length(ssn) = 1, true, raise_error(ssn))",
	} {
		all = append(all,
			"SELECT count(*) FROM t WHERE "+fails,
			"SELECT count(*) FROM t WHERE id < 10 AND ("+fails+" OR id = 1)",
			"SELECT max("+fails+") FROM t",
			"SELECT count(*) FROM t JOIN VALUES (true) v(b) ON b = ("+fails+")",
			"WITH c AS (SELECT * FROM t) SELECT count(*) FROM c WHERE "+fails+" AND id IN (SELECT id FROM c WHERE "+fails+")",
			"SELECT id FROM t ORDER BY "+fails+", id LIMIT 1",
		)
	}
	// These fail on a visible row, unless the engine concludes from the hidden
	// rows' statistics that it need not look.
	return append(all,
		"SELECT count(*) FROM (SELECT pay, sum(CAST(region AS INT)) OVER () AS s FROM t) WHERE pay > 100 AND s > 0",
		"SELECT count(*) FROM (SELECT max(pay) AS m, sum(CAST(region AS INT)) AS s FROM t GROUP BY id) WHERE m > 100 AND s > 0",
		"SELECT count(*) FROM (SELECT pay, sum(CAST(region AS INT)) AS s FROM t GROUP BY pay) WHERE pay + 1 > 100 AND s > 0",
		"SELECT max(CAST(region AS INT) = 1 AND pay > 100) FROM t",
		"SELECT count(*) FROM t WHERE CAST(region AS INT) = 1 AND pay - 1 > 100",
		"SELECT count(*) FROM t WHERE CAST(region AS INT) = 1 OR pay DIV 2 < 100",
		"SELECT count(*) FROM t WHERE CAST(id AS TINYINT) = 1 OR pay - id < 100",
		"SELECT count(*) FROM (SELECT CAST(region AS INT) AS r, pay FROM t LIMIT 100000) WHERE pay > 100 AND r > 0",
		"SELECT count(*) FROM (SELECT pay FROM t WHERE CAST(region AS INT) > 0 ORDER BY id LIMIT 5) a JOIN range(100, 200) ON pay = id",
		"SELECT count(*) FROM t a JOIN (SELECT CAST(name AS INT) AS n FROM staff) ON a.pay = n WHERE a.pay > 100",
	)
}

func TestHiddenValuesChangeNoResultOrError(t *testing.T) {
	for name, protect := range protections {
		t.Run(name, func(t *testing.T) {
			for _, flat := range []bool{true, false} {
				w := twins(t, protect, flat)
				for _, probe := range probes() {
					a, b := w[0].run(probe), w[1].run(probe)
					if a != b || strings.HasPrefix(a, "INTERNAL") || strings.HasPrefix(a, "INVALID") || strings.HasPrefix(a, "UNSUPPORTED") {
						t.Errorf("%s\n\t%s\n\t%s", probe, a, b)
					}
				}
			}
		})
	}
}

func TestWithoutTheFenceErrorsLeak(t *testing.T) {
	w := twins(t, protections["a filter with IN"], false)
	w[0].unfenced, w[1].unfenced = true, true
	var leaks []string
	for _, probe := range probes() {
		if a, b := w[0].run(probe), w[1].run(probe); a != b {
			leaks = append(leaks, b)
		}
	}
	t.Logf("%d of %d probes tell the worlds apart", len(leaks), len(probes()))
	if all := fmt.Sprint(leaks); !strings.Contains(all, "078-05-1120") {
		t.Errorf("no probe shows a hidden value, so they do not test the fence: %v", leaks)
	}
}

func TestAFailingRuleShowsNoValue(t *testing.T) {
	for _, rule := range []string{"CAST(ssn AS INT)", "CAST(pay AS INT)", "pay * 2", "raise_error(ssn)"} {
		w := twins(t, func(w *world, r *bind.Relation) { r.Columns[3].Mask, w.Inputs["t"] = new(w.rule(rule)), r }, true)[1]
		if got := w.run("SELECT sum(pay) FROM t"); !strings.HasPrefix(got, "DATA_ERROR") || strings.Contains(got, "078") || strings.Contains(got, "9000") {
			t.Errorf("%s: %s", rule, got)
		}
	}
}

func TestOnlySafeConditionsReachTheFiles(t *testing.T) {
	w := newWorld(t)
	file := enginetest.Parquet(t, enginetest.Direct(t), "SELECT 1::BIGINT AS id, 'eu' AS region, '1' AS ssn, 5::BIGINT AS pay", peopleSchema)
	r := file.Relation()
	r.Filters, r.Columns[2].Mask, w.Inputs["t"] = []bind.Rule{w.rule("length(region) = 2")}, new(w.rule("'***'")), r
	w.view("v", "SELECT id AS n, pay + 1 AS more FROM t")
	for sql, want := range map[string]string{
		"SELECT 1 FROM t WHERE id = 1":                                           "1 [{[0 1] [{0 = [1]}]}]",
		"SELECT 1 FROM t WHERE 2.0 > id AND id IN ('1', 3) AND pay IS NOT NULL":  "1 [{[0 1 3] [{0 < [2]} {0 IN [1 3]} {3 IS NOT NULL []}]}]",
		"SELECT 1 FROM t WHERE id = 1 OR id = 2":                                 "1 [{[0 1] [{0 IN [1 2]}]}]",
		"SELECT 1 FROM t WHERE ssn = '1'":                                        " [{[1] []}]",
		"SELECT 1 FROM t WHERE ssn = '***' AND id + 0 = 1 AND id < 1.5":          "1 [{[0 1] []}]",
		"SELECT 1 FROM v WHERE n BETWEEN 1 AND 2 AND more = 6":                   "1 [{[0 1 3] [{0 >= [1]} {0 <= [2]}]}]",
		"SELECT 1 FROM range(1) r LEFT JOIN t ON t.id = 1 WHERE t.pay IS NULL":   " [{[0 1 3] [{0 = [1]}]}]",
		"SELECT 1 FROM (SELECT id FROM t LIMIT 1) WHERE id = 2":                  " [{[0 1] []}]",
		"SELECT n FROM (SELECT id, count(*) OVER () n FROM t) WHERE id = 2":      " [{[0 1] []}]",
		"SELECT 1 FROM (SELECT id FROM t GROUP BY ROLLUP (id)) WHERE id IS NULL": "1 [{[0 1] []}]",
	} {
		if got := fmt.Sprint(w.run(sql), " ", file.Requests()); got != want {
			t.Errorf("%s\n\t got %s\n\twant %s", sql, got, want)
		}
	}
}
