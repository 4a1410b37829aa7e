package statements_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/engine/enginetest"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/warehouse/warehousetest"
)

// compare times two things in turn, and reports their medians.
func compare(b *testing.B, ours, base func() time.Duration) {
	var times [2][]time.Duration
	for b.Loop() {
		times[0], times[1] = append(times[0], ours()), append(times[1], base())
	}
	median := func(all []time.Duration) float64 {
		return slices.Sorted(slices.Values(all))[len(all)/2].Seconds() * 1000
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(times[0]), "ms")
	b.ReportMetric(median(times[1]), "base-ms")
	b.ReportMetric(median(times[0])/median(times[1]), "ratio")
}

func timed(do func()) func() time.Duration {
	return func() time.Duration {
		start := time.Now()
		do()
		return time.Since(start)
	}
}

// BenchmarkDecision looks up a table, fetches the facts and asks OPA, for a caller
// in 50 groups. Half of the grants are to others on that table and its containers,
// and half are to the caller's groups on other objects.
func BenchmarkDecision(b *testing.B) {
	among := func(grants int) func() time.Duration {
		w := warehousetest.New(b)
		w.Run("admin", "CREATE USER ana; CREATE TABLE t (id INT)")
		var groups, chain []string
		for i := range 50 {
			w.Run("admin", fmt.Sprintf("CREATE GROUP g%d WITH USER ana", i))
			groups = append(groups, w.Caller(fmt.Sprint("g", i)).ID)
		}
		w.Run("admin", "GRANT USAGE ON SCHEMA default TO g7; GRANT SELECT ON TABLE t TO g42")
		decide := func() (took time.Duration) {
			err := w.Gate.Do(b.Context(), w.Caller("ana"), gate.Call{Service: "sql", Action: "select"}, func(ctx context.Context, r *gate.Request) (gate.Step, error) {
				start := time.Now()
				table, err := r.Use(ctx, acl.Select, acl.Table, syntax.Name{"t"})
				if took = time.Since(start); err == nil {
					chain = table.ChainIDs()[1:]
				}
				return gate.Nothing(), err
			})
			return sure(took, err)
		}
		decide()
		return sure(decide, w.DB.Update(b.Context(), func(tx *metastore.Tx) (err error) {
			for i := 0; i < grants && err == nil; i++ {
				g := acl.Grant{Securable: chain[i%3], Principal: fmt.Sprintf("%08x", uint32(i)*2654435761), Privilege: acl.Select}
				if i%2 == 0 {
					g.Securable, g.Principal = g.Principal, groups[i/2%50]
				}
				err = acl.Put(b.Context(), tx, g)
			}
			return err
		}))
	}
	compare(b, among(100_000), among(1_000))
}

// guardedTable makes t, of ten files, with a row filter and a mask that bind ana.
func guardedTable(t testing.TB, rows int) *warehousetest.Warehouse {
	w := warehousetest.New(t)
	w.Run("admin", `CREATE USER ana; CREATE GROUP team_eu WITH USER ana; GRANT USAGE, SELECT ON SCHEMA default TO ana;
		CREATE TABLE staff AS SELECT 'ana' AS who, 'eu' AS region;
		CREATE FUNCTION by_group(r STRING) RETURN is_member('admins') OR r = 'eu' AND is_member('team_eu');
		CREATE FUNCTION by_computed_group(r STRING) RETURN is_account_group_member(concat('team_', r));
		CREATE FUNCTION by_mapping_table(r STRING) RETURN r IN (SELECT region FROM staff WHERE who = current_user());
		CREATE FUNCTION last4(v STRING) RETURN if(is_member('hr'), v, '***' || right(v, 4));
		CREATE TABLE t (id BIGINT, region STRING, ssn STRING MASK last4, pay BIGINT) WITH ROW FILTER by_mapping_table ON (region)`)
	for file := range 10 {
		w.Run("admin", fmt.Sprintf("INSERT INTO t SELECT id, if(id %% 2 = 0, 'eu', 'us'), concat('person', id), id %% 1000 FROM range(%d, %d)", file*rows/10, (file+1)*rows/10))
	}
	return w
}

func TestALookupThroughAFilterSkipsFiles(t *testing.T) {
	t.Parallel()
	w := guardedTable(t, 100)
	w.Run("admin", "CREATE VIEW v AS SELECT id, upper(ssn) AS ssn FROM t WHERE pay > 0")
	dir := locationOf(w, "t")
	for _, f := range latest(t, dir).Files()[1:] {
		if err := os.Remove(filepath.Join(dir, f.Path)); err != nil {
			t.Fatal(err)
		}
	}
	w.Expect("ana", "SELECT ssn FROM t WHERE id = 4", "***son4")
	w.Expect("ana", "SELECT ssn FROM v WHERE id IN (4, 5)", "***SON4")
	if _, err := w.Try("ana", "SELECT ssn FROM t WHERE id = 14"); err == nil {
		t.Error("a missing file was not missed")
	}
}

// BenchmarkGuardedScan times a whole statement, audit included, against the same
// logic written for DuckDB over the same files.
func BenchmarkGuardedScan(b *testing.B) {
	w, db := guardedTable(b, 10_000_000), enginetest.Direct(b)
	for _, c := range []struct{ name, filter, direct, where string }{
		{"group", "by_group", "region = 'eu'", "true"},
		{"computed-group", "by_computed_group", "lower('team_' || region) IN ('team_eu', 'users', 'account users')", "true"},
		{"mapping-table", "by_mapping_table", fmt.Sprintf("region IN (SELECT region FROM '%s/*.parquet' WHERE who = 'ana')", locationOf(w, "staff")), "true"},
		{"lookup", "by_group", "region = 'eu'", "id = 7654320"},
	} {
		b.Run(c.name, func(b *testing.B) {
			w.Run("admin", "ALTER TABLE t SET ROW FILTER "+c.filter+" ON (region)")
			direct := fmt.Sprintf("SELECT max('***' || right(ssn, 4)) || ' | ' || sum(pay) FROM '%s/*.parquet' WHERE %s AND %s", locationOf(w, "t"), c.direct, c.where)
			var got, want string
			compare(b, timed(func() { got = w.Run("ana", "SELECT max(ssn), sum(pay) FROM t WHERE "+c.where)[0] }), timed(func() {
				if err := db.QueryRowContext(b.Context(), direct).Scan(&want); err != nil || got != want {
					b.Fatalf("got %s, want %s: %v", got, want, err)
				}
			}))
		})
	}
}
