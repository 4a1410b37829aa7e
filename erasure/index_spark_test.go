package erasure_test

import (
	"net"
	"testing"

	"github.com/govd/govd/internal/engine"
	"github.com/govd/govd/internal/engine/spark"
	"github.com/govd/govd/internal/testenv"
	"github.com/govd/govd/internal/warehouse"
)

// indexingOn builds the index in a process that has Spark at url, unless that is empty.
func indexingOn(t testing.TB, s site, url string) (cluster *spark.Engine) {
	options := warehouse.Options{Dir: s.Dir, Spark: spark.Config{URL: url, Folder: t.TempDir()}}
	options.Wrap.Engine = func(opened engine.Writer) engine.Writer { cluster, _ = opened.(*spark.Engine); return opened }
	quick(&options)
	w, err := warehouse.Open(t.Context(), options)
	s.Must(err)
	s.Must(w.Erasure.BuildIndex(t.Context()))
	s.Must(w.Close())
	return cluster
}

func TestAnErasureFindsEverythingByAnIndexThatSparkBuilt(t *testing.T) {
	url := testenv.Spark(t)
	loadFormats(t)
	s := newSite(t).people()
	s.foreign("filtered", "vacuum", "write_deltalake(args[0], rows(4)); categorical(args[0], (2, 1, 3), (0,))")
	s.SQL(`CREATE TABLE s.notes AS SELECT 'Write to ` + zoe + ` soon' AS body; CREATE TABLE s.other AS SELECT 'nobody' AS body;
		ALTER TABLE s.notes ALTER COLUMN body SET TAGS ('pii' = 'text')`)
	if jobs := indexingOn(t, s, url).Jobs.Load(); jobs < 4 {
		t.Errorf("Spark read %d files", jobs)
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
	if indexingOn(t, s, "sc://"+closed.Addr().String()); len(s.entries()) != 1 {
		t.Errorf("there are %d entries", len(s.entries()))
	}
}
