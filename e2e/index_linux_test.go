package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/govd/govd/internal/engine/enginetest"
	"github.com/govd/govd/internal/storage/s3/s3test"
)

// measure runs a command on the state folder, and gives its time and the bytes that it read.
func (s *site) measure(args ...string) (wall time.Duration, read int64) {
	// A shell's counters include those of its finished children.
	cmd := exec.Command("sh", slices.Concat([]string{"-c", `"$@" >&2 && cat /proc/$$/io`, "sh", binary}, args, []string{"--dir", s.dir})...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	start := time.Now()
	out, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("%v\n%.2000s", err, &stderr)
	}
	wall = time.Since(start)
	must(fmt.Sscanf(string(out), "rchar: %d", &read))
	return wall, read
}

// textLake has a small table of people beside 200 tables of text.
func textLake(s *site, rowsEach int) *site {
	script := `CREATE TABLE people AS SELECT id, concat('user', id, '@example.org') AS email FROM range(1000);
		ALTER TABLE people ALTER COLUMN email SET TAGS ('pii' = 'email', 'subject' = 'email');`
	for i := range 200 {
		script += fmt.Sprintf(`CREATE TABLE logs%d AS SELECT id, md5(concat(id, '-%[1]d')) AS session,
			concat('GET /shop/item/', id %% 5000, ' took ', id %% 997, ' ms') AS line FROM range(%d);`, i, rowsEach)
	}
	s.admin(script)
	s.measure("find", "--id", "email=nobody@example.org") // which builds the index
	return s
}

// siteInBucket is a new site whose tables and index are in a bucket, with all its requests counted.
func siteInBucket(b *testing.B, traffic *s3test.Traffic) *site {
	s := &site{t: b, dir: b.TempDir(), bucket: s3test.New(b)}
	config := fmt.Appendf(nil, "storage: {root: %s/govd, s3_endpoint: %q}", s.bucket.URL, s.bucket.Proxy(traffic.Forward))
	must(0, os.WriteFile(filepath.Join(s.dir, "govd.yaml"), config, 0o600))
	s.govd("init", "--dir", s.dir)
	return s
}

func BenchmarkIndex(b *testing.B) {
	b.Run("lake", func(b *testing.B) {
		small, large := textLake(newSite(b), 10_000), textLake(newSite(b), 100_000)
		for person := 0; b.Loop(); {
			var walls [2][]time.Duration
			var read [2]int64
			for range 3 {
				person++
				for i, s := range []*site{small, large} {
					wall, n := s.measure("erase", "--wait", "--id", fmt.Sprintf("email=user%d@example.org", person))
					walls[i], read[i] = append(walls[i], wall), max(read[i], n)
				}
			}
			slices.Sort(walls[0])
			slices.Sort(walls[1])
			lake := folderBytes(filepath.Join(large.dir, "tables"))
			b.Logf("times %v, bytes read %v, lake %d, index %d", walls, read, lake, folderBytes(filepath.Join(large.dir, "index")))
			b.ReportMetric(100*float64(read[1])/float64(lake), "read-percent")
			b.ReportMetric(walls[1][1].Seconds()/walls[0][1].Seconds(), "large/small")
		}
	})
	b.Run("bucket", func(b *testing.B) {
		var traffic s3test.Traffic
		small, large := textLake(siteInBucket(b, &traffic), 5_000), textLake(siteInBucket(b, &traffic), 50_000)
		var lake int64
		for _, v := range large.bucket.Versions() {
			if v.Size != nil && strings.HasPrefix(*v.Key, "govd/tables/") {
				lake += *v.Size
			}
		}
		for person := 1; b.Loop(); person++ {
			var requests, fetched [2]int64
			for i, s := range []*site{small, large} {
				traffic.Take()
				// Each command starts with an empty cache.
				s.measure("erase", "--wait", "--id", fmt.Sprintf("email=user%d@example.org", person))
				requests[i], fetched[i] = traffic.Take()
			}
			b.Logf("requests %v, bytes fetched %v, lake %d", requests, fetched, lake)
			b.ReportMetric(100*float64(fetched[1])/float64(lake), "fetched-percent")
			b.ReportMetric(float64(requests[1])/float64(requests[0]), "large/small-requests")
		}
	})
	b.Run("tpcds", func(b *testing.B) {
		s, generator := newSite(b), enginetest.Direct(b, "CALL dsdgen(sf = 1)")
		s.loadTPCDS(generator)
		s.admin("ALTER TABLE tpcds.customer ALTER COLUMN c_email_address SET TAGS ('pii' = 'email', 'subject' = 'email')")
		folder, plan := filepath.Join(s.dir, "index"), []string{"erase", "--dry-run", "--id", "email=nobody@example.org"}
		for b.Loop() {
			var ratios []float64
			for range 3 {
				must(0, os.RemoveAll(folder))
				reading, _ := s.measure(append(plan, "--read-all")...)
				building, _ := s.measure(plan...)
				b.Logf("reading %v, building %v", reading, building)
				ratios = append(ratios, building.Seconds()/reading.Seconds())
			}
			slices.Sort(ratios)
			b.ReportMetric(ratios[1], "build/read")
			b.ReportMetric(100*float64(folderBytes(folder))/float64(folderBytes(filepath.Join(s.dir, "tables"))), "size-percent")
		}
	})
}
