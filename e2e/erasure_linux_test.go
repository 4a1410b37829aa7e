package e2e

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/govd/govd/internal/testenv"
)

// clone copies the state folder, to be changed once.
func (s *site) clone() *site {
	copied := &site{t: s.t, dir: filepath.Join(s.t.TempDir(), "state")}
	must(0, os.CopyFS(copied.dir, os.DirFS(s.dir)))
	must(0, os.Chmod(filepath.Join(copied.dir, "master.key"), 0o600))
	syscall.Sync()
	return copied
}

// cost is what a command took.
type cost struct {
	wall, cpu time.Duration
	peakMB    float64
	// rewriting is the part of an erasure that writes and commits the new files.
	rewriting time.Duration
	// standIns is the size of all that an erasure leaves under _govd, and table that of the rest of the table's folder.
	standIns, table int64
}

// allErased matches the outcome of one request, or the summary of many.
var allErased = regexp.MustCompile(`: erased|: \d+ erased\.`)

func (s *site) timeErasure(args ...string) cost {
	copied := s.clone()
	defer os.RemoveAll(copied.dir)
	cmd, start := copied.command(append([]string{"erase", "--dir", copied.dir, "--wait"}, args...)...), time.Now()
	if out, err := cmd.CombinedOutput(); err != nil || !allErased.Match(out) || strings.Contains(string(out), "not_found") {
		s.t.Fatalf("%v\n%.2000s", err, out)
	}
	state := cmd.ProcessState
	c := cost{wall: time.Since(start), cpu: state.UserTime() + state.SystemTime(), peakMB: float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024}
	must(fmt.Sscanf(copied.admin(`SELECT 1000 * (unix_micros(max(event_time)) - unix_micros(min(start_time))) AS ns
		FROM system.access.audit WHERE action_name = 'erasure.delete'`), "ns\n%d", &c.rewriting))
	folder := copied.location("events")
	c.standIns = folderBytes(filepath.Join(folder, "_govd"))
	c.table = folderBytes(folder) - c.standIns
	return c
}

func folderBytes(dir string) (size int64) {
	must(0, filepath.Walk(dir, func(_ string, info os.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			size += info.Size()
		}
		return err
	}))
	return size
}

// timeCopy copies the table's files, and syncs each.
func (s *site) timeCopy() cost {
	copied := s.clone()
	defer os.RemoveAll(copied.dir)
	files, start := must(filepath.Glob(filepath.Join(copied.location("events"), "*.parquet"))), time.Now()
	for _, name := range files {
		from, to := must(os.Open(name)), must(os.Create(name+".copy"))
		must(io.Copy(to, from))
		must(0, errors.Join(to.Sync(), to.Close(), from.Close()))
	}
	return cost{wall: time.Since(start)}
}

// timePeer runs Python on a copy of the table, whose folder is in args[0].
func (s *site) timePeer(program string) cost {
	copied := s.clone()
	defer os.RemoveAll(copied.dir)
	var wall, cpu float64
	must(fmt.Sscan(testenv.Peer(s.t, "import deltalake, duckdb, glob, time\nbegan = time.time(), time.process_time()\n"+program+
		"\nprint(time.time() - began[0], time.process_time() - began[1])", copied.location("events")), &wall, &cpu))
	return cost{wall: time.Duration(wall * 1e9), cpu: time.Duration(cpu * 1e9)}
}

// BenchmarkErasure erases from a table of ten files, start-up and verification included.
func BenchmarkErasure(b *testing.B) {
	const everywhere = "everywhere@example.org"
	for _, rows := range []int{1e6, 1e7} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			s, perFile := newSite(b), rows/10
			script := `CREATE TABLE events (id BIGINT, email STRING, amount DOUBLE, at TIMESTAMP, page STRING);
				ALTER TABLE events ALTER COLUMN email SET TAGS ('pii' = 'email', 'subject' = 'email');`
			for from := 0; from < rows; from += perFile {
				script += fmt.Sprintf(`INSERT INTO events SELECT id, if(id = %d, '%s', concat('user', id, '@example.org')), round(rand() * 1000, 2),
					timestamp_seconds(1700000000 + id), concat('/shop/item/', CAST(rand() * 5000 AS INT)) FROM range(%d, %d);`, from+perFile/2, everywhere, from, from+perFile)
			}
			s.admin(script)
			thousand := "email\n"
			for i := range 1000 {
				thousand += fmt.Sprintf("user%d@example.org\n", i*(rows/1000)+7)
			}
			for b.Loop() {
				var turns [5][]cost
				for range 5 {
					duckdb := s.timePeer(`for f in glob.glob(args[0] + "/*.parquet"):
    duckdb.execute(f"COPY (FROM '{f}' WHERE email <> '` + everywhere + `') TO '{f}.new' (FORMAT parquet)")`)
					for i, c := range []cost{duckdb, s.timeErasure("--id", "email="+everywhere), s.timeCopy(),
						s.timeErasure("--id", "email=user7@example.org"), s.timeErasure("--ids", s.file(thousand))} {
						turns[i] = append(turns[i], c)
					}
				}
				duckdb, all, copying, one, many := typical(turns[0]), typical(turns[1]), typical(turns[2]), typical(turns[3]), typical(turns[4])
				deltalake := s.timePeer(`t = deltalake.DeltaTable(args[0])
t.delete("email = '` + everywhere + `'")
t.vacuum(0, dry_run=False, enforce_retention_duration=False, full=True)`)
				b.Logf("in one file %v\nin all %v\n1,000 people %v\ndeltalake %v\nDuckDB %v\nrewriting %v, copying %v", one, all, many, deltalake, duckdb, all.rewriting, copying.wall)
				// After a rewrite, the first version's files are not the ones that the delete copies, so each needs a stand-in of its own.
				rewritten := s.clone()
				rewritten.admin(fmt.Sprintf("UPDATE events SET amount = 0 WHERE id %% %d = 1", perFile))
				twice := rewritten.timeErasure("--id", "email="+everywhere)
				b.Logf("in all, and in an older copy of each %v", twice)
				for name, c := range map[string]cost{"one-file": one, "all": all, "thousand": many, "older-copies": twice} {
					b.Logf("stand-ins, %s: %d bytes beside a table of %d", name, c.standIns, c.table)
					b.ReportMetric(float64(c.standIns), name+"-stand-in-bytes")
				}
				for name, pair := range map[string][2]cost{"all/one-file": {all, one}, "thousand/one": {many, all}, "govd/deltalake": {all, deltalake}, "govd/duckdb": {all, duckdb},
					"rewrite/copy": {{wall: all.rewriting}, copying}} {
					b.ReportMetric(pair[0].wall.Seconds()/pair[1].wall.Seconds(), name)
				}
				b.ReportMetric(max(one.peakMB, all.peakMB, many.peakMB), "peak-MB")
			}
		})
	}
}

// typical has the median of each time, and the highest peak.
func typical(turns []cost) cost {
	var walls, cpus, rewritings []time.Duration
	var peak float64
	for _, c := range turns {
		walls, cpus, rewritings, peak = append(walls, c.wall), append(cpus, c.cpu), append(rewritings, c.rewriting), max(peak, c.peakMB)
	}
	median := func(times []time.Duration) time.Duration {
		slices.Sort(times)
		return times[len(times)/2]
	}
	return cost{median(walls), median(cpus), peak, median(rewritings), turns[0].standIns, turns[0].table}
}

func (c cost) String() string {
	return fmt.Sprintf("%.1f s, %.1f s of CPU, %.0f MB", c.wall.Seconds(), c.cpu.Seconds(), c.peakMB)
}
