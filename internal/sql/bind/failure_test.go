package bind_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/govd/govd/internal/engine/enginetest"
	"github.com/govd/govd/internal/sql/bind"
)

// oneBadRow is a table in whose last row ssn is no number, and pay is a secret.
func oneBadRow(t *testing.T, secret int) *enginetest.File {
	return enginetest.Parquet(t, enginetest.Direct(t), fmt.Sprintf(`SELECT range AS id, 'eu' AS region,
		CASE WHEN range = 19999 THEN 'board' ELSE '1' END AS ssn, CASE WHEN range = 19999 THEN %d ELSE range %% 10 END::BIGINT AS pay
		FROM range(20000)`, secret), peopleSchema)
}

// Each guess would pick the bad row if its pay were 5000, and no row if it were 3000.
var guesses = []string{
	"SELECT count(ssn) FROM t WHERE pay = 5000",
	"SELECT count(ssn) FROM t WHERE id = 19999 AND pay >= 4000",
	"SELECT count(ssn) FROM t WHERE pay IN (5000, 5001)",
	"SELECT count(ssn) FROM t JOIN range(5000, 5002) r ON pay = r.id",
	"SELECT count(ssn) FROM t JOIN range(5000, 5002) r ON pay = r.id + 0 AND t.id > 5",
	"SELECT count(ssn) FROM t WHERE pay IN (SELECT id FROM range(5000, 5002))",
	"SELECT count(ssn) FROM t WHERE pay = (SELECT max(id) FROM range(5001))",
	"SELECT count(*) FROM range(5000, 5002) r WHERE EXISTS (SELECT 1 FROM t WHERE pay = r.id AND ssn = '1')",
	"WITH c AS (SELECT * FROM t) SELECT count(ssn) FROM c WHERE pay = 5000 AND id IN (SELECT id FROM c WHERE pay = 5000)",
	"SELECT max(ssn) FROM t GROUP BY pay HAVING pay = 5000",
}

func TestNoConditionDecidesWhetherARuleFails(t *testing.T) {
	file := oneBadRow(t, 3000)
	for name, protect := range map[string]func(*world, *bind.Relation){
		"filter": func(w *world, r *bind.Relation) {
			r.Filters, w.Inputs["t"] = []bind.Rule{w.rule("CAST(ssn AS INT) < 2")}, r
		},
		"filter with a subquery": func(w *world, r *bind.Relation) {
			r.Filters, w.Inputs["t"] = []bind.Rule{w.rule("CAST(ssn AS INT) IN (SELECT id FROM range(2))")}, r
		},
		"mask": func(w *world, r *bind.Relation) {
			r.Columns[2].Mask, w.Inputs["t"] = new(w.rule("string(CAST(ssn AS INT) DIV 10)")), r
		},
		"view": func(w *world, r *bind.Relation) {
			w.Inputs["raw"] = r
			w.view("t", "SELECT * FROM raw WHERE CAST(ssn AS INT) < 2")
		},
		"view that filters what it computed": func(w *world, r *bind.Relation) {
			w.Inputs["raw"] = r
			w.view("t", "SELECT * EXCEPT (n) FROM (SELECT *, CAST(ssn AS INT) AS n FROM raw) WHERE n < 2")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			protect(w, file.Relation())
			probes := guesses
			if !strings.HasPrefix(name, "view") {
				probes = append([]string{"SELECT ssn FROM t LIMIT 1", "SELECT ssn FROM t ORDER BY id LIMIT 1"}, guesses...)
			}
			for _, sql := range probes {
				if got := w.run(sql); !strings.HasPrefix(got, "DATA_ERROR") || strings.Contains(got, "board") {
					t.Errorf("%s: a wrong guess avoids the failure, and gives %s", sql, got)
				}
			}
		})
	}
}

func TestOnlyRulesThatCannotFailSkipFiles(t *testing.T) {
	for rule, skips := range map[string]bool{
		"region = 'eu' OR is_member(concat('team_', region))":                  true,
		"upper(trim(region)) = user_attribute('region') OR id % 2 = 0":         true,
		"EXISTS (SELECT 1 FROM range(9) s WHERE s.id = pay) AND ssn LIKE '1%'": true,
		"try_cast(ssn AS INT) < 2 AND pay < (SELECT max(id) FROM range(9))":    true,
		"CAST(ssn AS INT) < 2": false,
		"'*' || right(ssn, 4) = regexp_replace(region, '[a-z]', '*')":                 true,
		"sha2(ssn, 256) = mask(region) OR pay BETWEEN 1 AND 2.5 OR region ILIKE 'e%'": true,
		"try_element_at(array(pay), length(ssn)) > 0":                                 false,
		"try_element_at(array(pay), 1) > 0":                                           true,
		"try_cast(ssn AS DECIMAL(38, 0)) DIV 2 > 0":                                   false,
		"pay + 1 > 0":     false,
		"id % pay = 0":    false,
		"region LIKE ssn": false,
		"pay = (SELECT s.id FROM range(9) s WHERE string(s.id) = ssn)":          false,
		"EXISTS (SELECT 1 FROM range(9) s WHERE s.id = CAST(region AS BIGINT))": false,
	} {
		w := newWorld(t)
		file := enginetest.Parquet(t, enginetest.Direct(t), "SELECT 1::BIGINT AS id, 'eu' AS region, '1' AS ssn, 5::BIGINT AS pay", peopleSchema)
		r := file.Relation()
		// The mask can fail, but the query does not use its column.
		r.Filters, r.Columns[3].Mask, w.Inputs["t"] = []bind.Rule{w.rule(rule)}, new(w.rule("pay * 2")), r
		w.run("SELECT 1 FROM t WHERE id = 77")
		if got := fmt.Sprint(file.Requests()); strings.Contains(got, "77") != skips {
			t.Errorf("under %s the scan asks for %s", rule, got)
		}
	}
}
