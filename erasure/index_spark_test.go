package erasure_test

import (
	"net"
	"testing"

	"github.com/govd/govd/internal/engine"
	"github.com/govd/govd/internal/engine/spark"
	"github.com/govd/govd/internal/testenv"
	"github.com/govd/govd/internal/warehouse"
	"github.com/govd/govd/internal/warehouse/warehousetest"
)

// withSpark opens the site again, in a process that has Spark at url.
func (s site) withSpark(url string) (_ site, cluster *spark.Engine) {
	options := warehouse.Options{Dir: s.Dir, Spark: spark.Config{URL: url, Folder: s.T.TempDir()}}
	options.Wrap.Engine = func(opened engine.Writer) engine.Writer { cluster = opened.(*spark.Engine); return opened }
	quick(&options)
	return site{warehousetest.Open(s.T, options, s.Landing)}, cluster
}

func TestAnErasureFindsEverythingByAnIndexThatSparkBuilt(t *testing.T) {
	url := testenv.Spark(t)
	loadFormats(t)
	s := newSite(t).people()
	s.foreign("filtered", "vacuum", "write_deltalake(args[0], rows(4)); categorical(args[0], (2, 1, 3), (0,))")
	s.SQL(`CREATE TABLE s.notes AS SELECT 'Write to ` + zoe + ` soon' AS body; CREATE TABLE s.other AS SELECT 'nobody' AS body;
		ALTER TABLE s.notes ALTER COLUMN body SET TAGS ('pii' = 'text')`)
	other, cluster := s.withSpark(url)
	if s.Must(other.Erasure.BuildIndex(t.Context())); cluster.Jobs.Load() < 4 {
		t.Errorf("Spark read %d files", cluster.Jobs.Load())
	}
	if v := verified(s.erase("cy@example.org"), "main.s.other"); v.FilesCleared != 1 {
		t.Errorf("verified %+v", v)
	}
	s.erase(zoe)
	s.clean(zoe, zoeStreet)
}

func TestTheIndexIsBuiltWhileSparkIsDown(t *testing.T) {
	closed, err := net.Listen("tcp", "127.0.0.1:0")
	s := newSite(t).people()
	s.Must(err)
	s.Must(closed.Close())
	other, _ := s.withSpark("sc://" + closed.Addr().String())
	if s.Must(other.Erasure.BuildIndex(t.Context())); len(s.entries()) != 1 {
		t.Errorf("there are %d entries", len(s.entries()))
	}
}
