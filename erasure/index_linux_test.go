package erasure_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/govd/govd/internal/testenv"
	"github.com/govd/govd/internal/warehouse"
)

// logLines selects rows of free text, of which about a tenth is new words.
const logLines = `SELECT id, concat('user', id %% 50000, '@example.org asked for /shop/item/', id %% 4999, ' and was shown page ',
	id %% 997, ' of the catalogue in session ', md5(CAST(id div 8 AS STRING)), ' after waiting for ', id %% 313, ' ms') AS line FROM range(%d)`

func BenchmarkIndexing(b *testing.B) {
	b.Run("write", func(b *testing.B) {
		plain, indexed := newSite(b, func(o *warehouse.Options) { o.SmallestIndexed = math.MaxInt64 }), newSite(b)
		write := func(s site) float64 {
			began := time.Now()
			s.SQL("INSERT INTO s.logs " + fmt.Sprintf(logLines, 500_000))
			return time.Since(began).Seconds()
		}
		for _, s := range []site{plain, indexed} {
			s.SQL("CREATE TABLE s.logs (id BIGINT, line STRING)")
		}
		for b.Loop() {
			var idle, building []float64
			for range 15 {
				indexed.Must(indexed.Erasure.BuildIndex(b.Context()))
				without := write(plain)
				idle = append(idle, write(indexed)/without)
				built := make(chan error)
				go func() { built <- indexed.Erasure.BuildIndex(b.Context()) }()
				building = append(building, write(indexed)/without)
				indexed.Must(<-built)
			}
			b.ReportMetric(slices.Sorted(slices.Values(idle))[7], "indexed/plain")
			b.ReportMetric(slices.Sorted(slices.Values(building))[7], "building/plain")
		}
	})
	b.Run("spark", func(b *testing.B) {
		url, s := testenv.Spark(b), newSite(b)
		other, cluster := s.withSpark(url)
		s.SQL("CREATE TABLE s.logs AS " + fmt.Sprintf(logLines, 1_000_000))
		cost := func(builder site) float64 {
			builder.Erasure.EndIndexRest()
			s.Must(os.RemoveAll(filepath.Join(s.Dir, "index")))
			began, before := time.Now(), processorTime(b)
			s.Must(builder.Erasure.BuildIndex(b.Context()))
			b.Logf("%.2f s of govd's, %v in all", processorTime(b)-before, time.Since(began))
			return processorTime(b) - before
		}
		for b.Loop() {
			b.ReportMetric(cost(other)/cost(s), "spark/alone")
		}
		if cluster.Jobs.Load() == 0 {
			b.Fatal("Spark read nothing")
		}
	})
}
