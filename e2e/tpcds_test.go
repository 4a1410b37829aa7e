package e2e

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/govd/govd/internal/engine/enginetest"
)

// direct runs a query on a plain DuckDB, and returns its rows as text.
func direct(db *sql.DB, query string) (all [][]string) {
	rows := must(db.Query(query))
	defer rows.Close()
	for width := len(must(rows.Columns())); rows.Next(); {
		values, places, row := make([]any, width), make([]any, width), make([]string, width)
		for i := range values {
			places[i] = &values[i]
		}
		must(0, rows.Scan(places...))
		for i, v := range values {
			row[i] = fmt.Sprint(v)
		}
		all = append(all, row)
	}
	return must(all, rows.Err())
}

// race times a query on both sides in turn, and returns each side's median.
func (s *site) race(db *sql.DB, token string, turns int, query func(turn int) string) (ours, theirs time.Duration) {
	var times [2][]time.Duration
	for turn := range turns {
		text, start := query(turn), time.Now()
		want, middle := direct(db, text), time.Now()
		a := s.call(token, "POST", "/api/v1/sql", string(must(json.Marshal(map[string]string{"statement": strings.ReplaceAll(text, `"`, "`"), "schema": "tpcds"}))))
		times[0], times[1] = append(times[0], time.Since(middle)), append(times[1], middle.Sub(start))
		var rows []json.RawMessage
		if err := json.Unmarshal([]byte(a.field("rows")), &rows); err != nil || len(rows) != len(want) {
			s.t.Fatalf("%.200s\n gave %d rows for %d: %d %.300s", text, len(rows), len(want), a.status, a.body)
		}
	}
	slices.Sort(times[0])
	slices.Sort(times[1])
	return times[0][turns/2], times[1][turns/2]
}

// BenchmarkTPCDS sends the 99 queries at scale 1 over HTTP as a user who was granted
// SELECT. The peer is the same DuckDB, in process, on the same files.
func BenchmarkTPCDS(b *testing.B) {
	s, generator := newSite(b), enginetest.Direct(b, "CALL dsdgen(sf = 1)")
	db := enginetest.Direct(b, "SET GLOBAL default_null_order = 'nulls_first_on_asc_last_on_desc'")
	for _, name := range s.loadTPCDS(generator) {
		direct(db, fmt.Sprintf("CREATE VIEW %s AS FROM '%s/*.parquet'", name, s.location("tpcds."+name)))
	}
	s.admin(`CREATE SERVICE PRINCIPAL analyst;
		GRANT USE CATALOG ON CATALOG main TO analyst; GRANT USE SCHEMA, SELECT ON SCHEMA tpcds TO analyst`)
	queries, token := direct(generator, "SELECT query FROM tpcds_queries() ORDER BY query_nr"), s.token("analyst")
	must(0, generator.Close())
	s.serve()
	for b.Loop() {
		var logSum float64
		var each []string
		for i, query := range queries {
			ours, theirs := s.race(db, token, 3, func(int) string { return query[0] })
			logSum += math.Log(float64(ours) / float64(theirs))
			each = append(each, fmt.Sprintf("%d: %d/%d", i+1, ours.Milliseconds(), theirs.Milliseconds()))
		}
		ours, theirs := s.race(db, token, 201, func(turn int) string {
			return fmt.Sprint("SELECT * FROM customer WHERE c_customer_sk = ", 1+turn*487)
		})
		b.Logf("milliseconds, govd/DuckDB: %s\nlookup: %v/%v", strings.Join(each, ", "), ours, theirs)
		b.ReportMetric(math.Exp(logSum/float64(len(queries))), "queries/duckdb")
		b.ReportMetric(float64(ours)/float64(theirs), "lookup/duckdb")
	}
}

// loadTPCDS copies a generator's tables into the schema tpcds, and returns their names.
func (s *site) loadTPCDS(generator *sql.DB) (names []string) {
	landing := s.t.TempDir()
	s.admin("CREATE EXTERNAL LOCATION landing URL '" + landing + "'; CREATE SCHEMA tpcds")
	for _, table := range direct(generator, "SHOW TABLES") {
		name, file := table[0], filepath.Join(landing, table[0]+".parquet")
		direct(generator, fmt.Sprintf("COPY %s TO '%s'", name, file))
		s.admin(fmt.Sprintf("CREATE TABLE tpcds.%s AS SELECT * FROM read_files('%s')", name, file))
		names = append(names, name)
	}
	return names
}
