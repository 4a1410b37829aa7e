package erasure_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/govd/govd/erasure"
	"github.com/govd/govd/internal/privacy/report"
	"github.com/govd/govd/internal/storage/s3/s3test"
	"github.com/govd/govd/internal/testenv"
	"github.com/govd/govd/internal/warehouse"
)

// kept lists the places of a report's findings whose cause has a phrase.
func kept(r *report.Report, phrase string) (places []string) {
	for _, finding := range r.Kept {
		if strings.Contains(finding.Cause, phrase) {
			places = append(places, finding.Place)
		}
	}
	return places
}

func TestUnregisteredTablesAndUploadsAreNamed(t *testing.T) {
	loadFormats(t)
	s := newSite(t).people()
	s.foreign("registered", "vacuum", "write_deltalake(args[0], rows(4))")
	elsewhere := t.TempDir()
	for _, dir := range []string{s.Landing + "/team/copy", s.Landing + "/for " + zoe, elsewhere + "/linked"} {
		testenv.Peer(t, "write_deltalake(args[0], rows(1, 2), partition_by=['region'])", dir)
	}
	s.Must(os.Symlink(elsewhere, filepath.Join(s.Landing, "link")))
	s.Upload("admin", "s.raw", "march.csv", "email\n"+zoe+"\n")
	s.Upload("admin", "s.raw", zoe+".csv", "email\nbo@example.org\n")
	s.Upload("admin", "s.weather", "rain.csv", "mm\n3\n")
	s.SQL("ALTER TABLE s.raw ALTER COLUMN email SET TAGS ('subject' = 'email')")

	plan := s.plan(zoe)
	done := s.ends(s.file(zoe), "erased")
	for _, r := range []*report.Report{plan, done.Report} {
		if got, want := fmt.Sprint(kept(r, "not registered")), fmt.Sprint([]string{report.Withheld, s.Landing + "/team/copy"}); got != want {
			t.Errorf("the unregistered tables are %s, want %s", got, want)
		}
		if got, want := fmt.Sprint(kept(r, "was uploaded")), fmt.Sprint([]string{"march.csv", report.Withheld}); got != want || len(r.OutOfReach) > 0 {
			t.Errorf("the uploads are %s, want %s; out of reach are %s", got, want, r.OutOfReach)
		}
	}
	document, err := s.Erasure.Certificate(t.Context(), s.Caller("admin"), done.ID)
	s.Must(err)
	var page strings.Builder
	s.Must(erasure.WriteCertificatePage(&page, document))
	for _, text := range []string{string(document), page.String()} {
		if !strings.Contains(text, "/team/copy") || !strings.Contains(text, "march.csv") || strings.Contains(text, "quillfeather") {
			t.Error(text)
		}
	}
	if found := testenv.Residue(t, s.Dir, zoe); found != "" {
		t.Error(found)
	}
}

func bucketSite(t *testing.T, b *s3test.Bucket, endpoint string) site {
	s := newSite(t, func(o *warehouse.Options) { o.S3.Endpoint = endpoint })
	s.SQL("CREATE EXTERNAL LOCATION lake URL '" + b.URL + "/lake'")
	return s
}

func TestParquetSourcesInABucketAreSearchedAndNotCached(t *testing.T) {
	loadFormats(t)
	b, dir := s3test.New(t), t.TempDir()
	testenv.Peer(t, `os.mkdir(args[0] + "/in")
pq.write_table(rows(1, 2), args[0] + "/in/1.parquet", compression="zstd")
pq.write_table(rows(3), args[0] + "/in/2.parquet")
pq.write_table(rows(1), args[0] + "/in/unloaded.pq")
write_deltalake(args[0] + "/old/copy", rows(1))`, dir)
	b.Upload(dir, "lake")
	s := bucketSite(t, b, b.Endpoint)
	s.SQL("CREATE TABLE s.t AS SELECT * FROM read_files('" + b.URL + "/lake/in/*.parquet');" + tagEmailAndStreet)
	done := s.erase(zoe)
	if got, want := fmt.Sprint(kept(done, "still holds"), kept(done, "not searched")), fmt.Sprintf("[%s/lake/in/1.parquet] [%[1]s/lake/old/copy]", b.URL); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	s.clean(zoe)
}

func TestAnObjectThatTheStoreRefusesMakesAnErasurePartial(t *testing.T) {
	loadFormats(t)
	for code, remedy := range map[string]string{"InvalidObjectState": "restore it", "AccessDenied": "let govd's credentials read it"} {
		for _, tagged := range []bool{false, true} {
			var refusing atomic.Bool
			b, dir := s3test.New(t), t.TempDir()
			testenv.Peer(t, "write_deltalake(args[0], rows(4)); pq.write_table(rows(5), args[0] + '/twice.parquet')", dir)
			b.Upload(dir, "lake/t")
			b.Upload(dir, "lake/t")
			s := bucketSite(t, b, b.Proxy(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
				if refusing.Load() && r.Method == http.MethodGet && r.URL.Query().Has("versionId") && strings.HasSuffix(r.URL.Path, "twice.parquet") {
					http.Error(w, "<Error><Code>"+code+"</Code></Error>", http.StatusForbidden)
					return
				}
				store.ServeHTTP(w, r)
			})).people()
			if s.SQL("CREATE TABLE s.t LOCATION '" + b.URL + "/lake/t'"); tagged {
				s.SQL(tagEmailAndStreet)
			}
			refusing.Store(true)
			s.mentions(s.plan(zoe).Obstacles, "s.t, file twice.parquet")
			s.mentions(s.ends(s.file(zoe), "partial").Report.Obstacles, "s.t, file twice.parquet", "its old version", remedy)
			s.ExpectRows("SELECT count(*) FROM s.people", "2")
		}
	}
}

func TestATableThatIsRegisteredAgainKeepsItsSourceFiles(t *testing.T) {
	s := newSite(t)
	source := s.WriteFile("signups.csv", "email\n"+zoe+"\n")
	s.SQL(fmt.Sprintf(`CREATE TABLE s.t LOCATION '%s/t' AS SELECT * FROM read_files('%s');
		ALTER TABLE s.t ALTER COLUMN email SET TAGS ('subject' = 'email');
		DROP TABLE s.t; CREATE TABLE s.again LOCATION '%[1]s/t'`, s.Landing, source))
	s.mentions(s.erase(zoe), "signups.csv")
}
