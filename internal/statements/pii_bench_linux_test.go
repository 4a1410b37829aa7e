package statements_test

import (
	"database/sql"
	"fmt"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	_ "github.com/duckdb/duckdb-go/v2"

	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/warehouse"
	"github.com/govd/govd/internal/warehouse/warehousetest"
)

// cost is seconds by the clock, and of this process's processor time, which other work disturbs less.
type cost struct{ wall, cpu float64 }

func costOf(do func()) cost {
	cpu := func() float64 {
		var u syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &u) // fails only for a bad argument
		return float64(u.Utime.Nano()+u.Stime.Nano()) / 1e9
	}
	start, before := time.Now(), cpu()
	do()
	return cost{time.Since(start).Seconds(), cpu() - before}
}

// race runs two sides in turn, and reports the median ratios.
func race(b *testing.B, name string, ours, theirs func()) {
	const rounds = 7
	var wall, cpu []float64
	for range rounds {
		x, y := costOf(ours), costOf(theirs)
		wall, cpu = append(wall, x.wall/y.wall), append(cpu, x.cpu/y.cpu)
	}
	slices.Sort(wall)
	slices.Sort(cpu)
	b.ReportMetric(wall[rounds/2], name)
	b.ReportMetric(cpu[rounds/2], name+"-cpu")
	b.ReportMetric(0, "ns/op")
}

// peakMiB is the most memory that the process held during do.
func peakMiB(b *testing.B, do func()) float64 {
	debug.FreeOSMemory()
	if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
		b.Log("the peak is that of the whole run:", err)
	}
	do()
	return sure(strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(sure(os.ReadFile("/proc/self/status")))[1]), 64)) / 1024
}

func emails(w *warehousetest.Warehouse, table string, n int) {
	w.Run("admin", fmt.Sprintf("CREATE TABLE %s AS SELECT concat('user', id, '@example.com') AS email FROM range(%d)", table, n))
}

// bareDuckDB runs queries on the same engine with nothing in between. A table's name in braces stands for its files.
func bareDuckDB(b *testing.B, w *warehousetest.Warehouse) func(query string) func() {
	duck := sure(sql.Open("duckdb", ""))
	b.Cleanup(func() { _ = duck.Close() })
	return func(query string) func() {
		query = regexp.MustCompile(`\{\w+\}`).ReplaceAllStringFunc(query, func(table string) string {
			return "read_parquet('" + locationOf(w, table[1:len(table)-1]) + "/*.parquet')"
		})
		return func() { sure(duck.Exec(query)) }
	}
}

func BenchmarkSaltedHash(b *testing.B) {
	w := warehousetest.New(b)
	emails(w, "t", 5e6)
	w.Run("admin", "CREATE SECRET salt")
	for b.Loop() {
		race(b, "hash/sha256", func() { w.Run("admin", "SELECT max(salted_hash(email, 'salt')) FROM t") }, bareDuckDB(b, w)("SELECT max(sha256(email)) FROM {t}"))
	}
}

// BenchmarkVault tokenizes distinct emails into empty vaults, and detokenizes
// five million in another order. The peer's lookup table is in memory.
func BenchmarkVault(b *testing.B) {
	for b.Loop() {
		w := warehousetest.New(b)
		tokenize := func(name string, n int) (c cost, peak float64) {
			emails(w, name, n)
			w.Run("admin", "CREATE VAULT "+name)
			peak = peakMiB(b, func() {
				c = costOf(func() {
					w.Run("admin", fmt.Sprintf("CREATE TABLE %s_tokens AS SELECT tokenize(email, '%[1]s') AS token FROM %[1]s", name))
				})
			})
			return c, peak
		}
		small, _ := tokenize("small", 5e5)
		large, peak := tokenize("large", 5e6)
		b.ReportMetric(large.cpu, "tokenize-cpu-s")
		b.ReportMetric(large.wall/small.wall, "5M/500k")
		b.ReportMetric(large.cpu/small.cpu, "5M/500k-cpu")
		b.ReportMetric(peak, "peak-MiB")

		w.Run("admin", "CREATE TABLE mixed AS SELECT token FROM large_tokens ORDER BY token")
		peer := bareDuckDB(b, w)
		peer("CREATE TABLE lookup AS SELECT token, 'user' || (row_number() OVER () - 1) || '@example.com' AS email FROM {large_tokens}")()
		join := peer("SELECT count(email), max(email) FROM {mixed} JOIN lookup USING (token)")
		detokenize := func(w *warehousetest.Warehouse) {
			w.Expect("admin", "SELECT count(v), max(v) FROM (SELECT detokenize(token, 'large') AS v FROM mixed)", "5000000 | user9@example.com")
		}
		race(b, "detokenize/join", func() { detokenize(w) }, join)
		race(b, "cold/join", func() {
			fresh := &warehousetest.Warehouse{Warehouse: sure(warehouse.Open(b.Context(), warehouse.Options{Dir: w.Dir})), T: b}
			defer fresh.Close()
			detokenize(fresh)
		}, join)
	}
}

// BenchmarkLargeVault fills a vault with 20 million emails. Then a second opening of the warehouse, which has to make
// its own copy, uses the vault in each way that statements and erasures do.
func BenchmarkLargeVault(b *testing.B) {
	for b.Loop() {
		w, ctx, peak := warehousetest.New(b), b.Context(), 0.0
		step := func(name string, do func()) {
			var c cost
			used := peakMiB(b, func() { c = costOf(do) })
			b.Logf("%s: %.0f MiB, %.1f s, %.1f s of processor time", name, used, c.wall, c.cpu)
			peak = max(peak, used)
		}
		emails(w, "people", 20e6)
		w.Run("admin", "CREATE VAULT large")
		step("tokenize", func() { w.Run("admin", "CREATE TABLE tokens AS SELECT tokenize(email, 'large') AS token FROM people") })
		_ = w.PII.Close()
		w.Run("admin", "CREATE TABLE mixed AS SELECT token FROM tokens WHERE token < 'tok_4' LIMIT 1000000")

		other := &warehousetest.Warehouse{Warehouse: sure(warehouse.Open(ctx, warehouse.Options{Dir: w.Dir})), T: b}
		step("detokenize", func() {
			other.Expect("admin", "SELECT count(v), max(v) FROM (SELECT detokenize(token, 'large') AS v FROM tokens)",
				"20000000 | user9@example.com")
		})
		step("detokenize a million scattered", func() {
			other.Expect("admin", "SELECT count(detokenize(token, 'large')) FROM mixed", "1000000")
		})
		vault := sure(other.PII.Vault(ctx, sure(metastore.Column[string](ctx, other.DB, "SELECT id FROM vaults"))[0]))
		step("find, search and remove", func() {
			const person = "user12345678@example.com"
			found := sure(vault.Find(ctx, []string{person}))[person]
			tokens := sure(vault.Search(ctx, func(_, value string) bool { return value == person }))
			err := other.DB.Update(ctx, func(tx *metastore.Tx) error { _, err := vault.Remove(ctx, tx, tokens); return err })
			if err != nil || len(found) != 1 || len(sure(vault.Find(ctx, []string{person}))) != 0 {
				b.Fatalf("found %d entries, and did not remove them: %v", len(found), err)
			}
		})
		step("rotate", func() { other.Run("admin", "ALTER VAULT large ROTATE") })
		_ = other.Close()
		b.ReportMetric(peak, "peak-MiB")
	}
}
