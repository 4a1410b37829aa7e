package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/govd/govd/internal/testenv"
)

// BenchmarkCSV turns a gigabyte of CSV into a table with one command, and into
// Parquet with DuckDB alone, whose start is not counted.
func BenchmarkCSV(b *testing.B) { benchmarkLoad(b, "orders.csv", 8_100_000) }

// BenchmarkJSON does the same with a gigabyte of JSON Lines.
func BenchmarkJSON(b *testing.B) { benchmarkLoad(b, "orders.json", 4_900_000) }

// benchmarkLoad takes a fiftieth of the rows with -short.
func benchmarkLoad(b *testing.B, name string, rows int) {
	if testing.Short() {
		rows /= 50
	}
	s, landing := newSite(b), b.TempDir()
	file := filepath.Join(landing, name)
	const prelude = "import duckdb, sys, time\nduckdb.sql('SET enable_progress_bar = false')\n"
	testenv.RunPython(b, prelude+`duckdb.sql(f"""COPY (SELECT i AS id, 'user' || hash(i) % 1000000 || '@example.com' AS email, lpad((i * 7 % 9999)::text, 4, '0') AS zip,
	TIMESTAMP '2024-01-01' + to_seconds(i) AS sold, (hash(i + 1) % 100000 / 100)::decimal(10,2) AS total, i % 9 AS quantity,
	hash(i + 2) % 500 || ' High Street, Flat ' || i % 40 AS address, md5(i::text) AS session FROM range({sys.argv[2]}) t(i)) TO '{sys.argv[1]}'""")`, file, fmt.Sprint(rows))
	s.admin(fmt.Sprintf("CREATE EXTERNAL LOCATION landing URL '%s'", landing))
	var ours, theirs, processor []float64
	var peak int64
	for b.Loop() {
		var clock, used float64
		must(fmt.Sscan(testenv.RunPython(b, prelude+`start, used = time.perf_counter(), time.process_time()
duckdb.sql(f"COPY (FROM '{sys.argv[1]}') TO '{sys.argv[2]}'")
print(time.perf_counter() - start, time.process_time() - used)`, file, filepath.Join(b.TempDir(), "out.parquet")), &clock, &used))
		cmd, start := s.command("sql", "--dir", s.dir, "-e", fmt.Sprintf("CREATE TABLE t AS SELECT * FROM read_files('%s')", file)), time.Now()
		must(cmd.Output())
		ours, peak = append(ours, time.Since(start).Seconds()), max(peak, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
		theirs, processor = append(theirs, clock), append(processor, (cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()).Seconds()/used)
		s.gives("SELECT count(*), min(zip) FROM t", fmt.Sprint(rows, ",0000"))
		s.admin("DROP TABLE t")
	}
	slices.Sort(ours)
	slices.Sort(theirs)
	slices.Sort(processor)
	b.ReportMetric(processor[b.N/2], "processor-ratio")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(must(os.Stat(file)).Size())/1e9, "file-GB")
	b.ReportMetric(ours[b.N/2], "govd-s")
	b.ReportMetric(theirs[b.N/2], "duckdb-s")
	b.ReportMetric(ours[b.N/2]/theirs[b.N/2], "govd/duckdb")
	b.ReportMetric(float64(peak)/1024, "peak-MiB")
}
