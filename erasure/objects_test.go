package erasure_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/govd/govd/internal/metastore/metastoretest"
	"github.com/govd/govd/internal/storage/s3/s3test"
	"github.com/govd/govd/internal/testenv"
	"github.com/govd/govd/internal/warehouse"
	"github.com/govd/govd/internal/warehouse/warehousetest"
)

// cluster is two replicas on PostgreSQL and a versioned bucket.
type cluster struct {
	site
	other  site
	bucket *s3test.Bucket
}

func newCluster(t testing.TB, b *s3test.Bucket) cluster {
	url, master := metastoretest.PostgresURL(t), filepath.Join(t.TempDir(), "key")
	shared := func(o *warehouse.Options) {
		o.MetastoreURL, o.Root, o.S3.Endpoint, o.Master.File = url, b.URL+"/govd", b.Endpoint, master
	}
	c := cluster{site: newSite(t, shared), bucket: b}
	options := warehouse.Options{Dir: t.TempDir()}
	quick(&options)
	shared(&options)
	c.other = site{warehousetest.Open(t, options, "")}
	c.SQL("CREATE EXTERNAL LOCATION lake URL '" + b.URL + "/lake'")
	return c
}

func (c cluster) residue(values ...string) (found string) {
	for _, dir := range []string{c.bucket.Download(), c.Dir, c.other.Dir} {
		found += testenv.Residue(c.T, dir, values...)
	}
	return found
}

func TestEveryShapeInAVersionedBucket(t *testing.T) {
	loadShapes(t)
	everyMode(t, func(t *testing.T, mode string) {
		c := newCluster(t, s3test.New(t))
		tables := map[string]string{}
		for _, shape := range deltalakeShapes {
			dir := filepath.Join(t.TempDir(), "t")
			testenv.Peer(t, shape+"(args[0])", dir)
			c.bucket.Upload(dir, "lake/"+shape)
			tables[shape] = fmt.Sprintf("CREATE TABLE s.%s LOCATION '%s/lake/%[1]s'", shape, c.bucket.URL)
		}
		for shape, steps := range govdShapes {
			tables[shape] = strings.ReplaceAll("CREATE TABLE s.t (id BIGINT, email STRING, street STRING, region STRING) "+steps[0]+";"+govdRows+steps[1], "s.t", "s."+shape)
		}
		inDepth := []string{"sidecar", "partition_value", "change_files", "beside_deletion_vector", "govd_history"}
		before, pasts := map[string][]string{}, []past{}
		for shape, create := range tables {
			c.SQL(create + strings.ReplaceAll(`; ALTER TABLE @ ALTER COLUMN email SET TAGS ('pii' = 'email', 'subject' = 'email');
				ALTER TABLE @ ALTER COLUMN street SET TAGS ('pii' = 'address'); ALTER TABLE @ SET TBLPROPERTIES (`+history(mode)+")", "@", "s."+shape))
			if before[shape] = c.other.others("s."+shape, ""); mode == standIns && slices.Contains(inDepth, shape) {
				pasts = append(pasts, c.other.past("s."+shape, "id <> 1"))
			}
		}
		if testenv.Residue(t, c.other.Dir, zoe) == "" {
			t.Fatal("the other replica has cached nothing of her")
		}
		if found := len(c.erase(zoe).Tables); found != len(tables) {
			t.Errorf("she was found in %d of %d tables", found, len(tables))
		}
		if found := c.residue(zoe, zoeStreet); found != "" {
			t.Error(found)
		}
		for _, p := range pasts {
			c.other.still(p)
		}
		for shape, rows := range before {
			peer := c.peerRows("read(args[0])", c.bucket.Current(c.location("s."+shape)))
			if want := strings.Join(rows, "\n"); want == "" || strings.Join(c.other.others("s."+shape, ""), "\n") != want || peer != want {
				t.Errorf("%s: govd reads %q, and deltalake %q; want %q", shape, c.other.others("s."+shape, ""), peer, want)
			}
		}
	})
}

func TestAnOverwrittenCommitKeepsItsTimeInABucket(t *testing.T) {
	c := newCluster(t, s3test.New(t))
	c.peopleInTheLog(history("keep")).SQL("INSERT INTO s.people VALUES (4, 'di@example.org', 'Dune Way 4')")
	past := c.past("s.people", "id <> 1")
	time.Sleep(time.Second) // a bucket's times may be whole seconds
	c.erase(zoe)
	c.other.still(past)
}

func TestWhatABucketKeepsOutOfSight(t *testing.T) {
	b, ctx := s3test.New(t), t.Context()
	c := newCluster(t, b)
	c.people()
	c.Must(os.WriteFile(filepath.Join(c.Landing, "more.csv"), []byte("email\n"+zoe+"\n"), 0o600))
	b.Upload(c.Landing, "lake/in")
	c.other.ExpectRows("SELECT email FROM read_files('"+b.URL+"/lake/in/*.csv')", zoe)
	c.SQL(`CREATE TABLE s.dropped AS SELECT email FROM read_files('` + b.URL + `/lake/in'); DROP TABLE s.dropped;
		CREATE TABLE s.vacuumed TBLPROPERTIES ('delta.deletedFileRetentionDuration' = 'interval 0 hours') AS SELECT * FROM s.people;
		TRUNCATE TABLE s.vacuumed; VACUUM s.vacuumed`)
	source := b.Versions()[slices.IndexFunc(b.Versions(), func(v types.ObjectVersion) bool { return *v.Key == "lake/in/more.csv" })]
	b.Must(b.API.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.Name, Key: source.Key, VersionId: source.VersionId}))
	folder := strings.TrimPrefix(c.location("s.people"), b.URL+"/")
	b.Must(b.API.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{Bucket: &b.Name, Key: aws.String(folder + "/half.parquet")}))
	lock := func(status types.ObjectLockLegalHoldStatus) {
		for _, v := range b.Versions() {
			if v.ETag != nil && strings.HasPrefix(*v.Key, folder+"/part-") {
				b.Must(b.API.PutObjectLegalHold(ctx, &s3.PutObjectLegalHoldInput{Bucket: &b.Name, Key: v.Key, VersionId: v.VersionId, LegalHold: &types.ObjectLockLegalHold{Status: status}}))
			}
		}
	}
	lock(types.ObjectLockLegalHoldStatusOn)
	r := c.ends(c.file(zoe), "partial")
	c.mentions(r, "object lock", "s.vacuumed")
	c.ExpectRows("SELECT id FROM s.people ORDER BY 1", "2", "3")

	lock(types.ObjectLockLegalHoldStatusOff)
	c.Must(second(c.Requests.Act(ctx, c.Caller("admin"), r.ID, "retry", "")))
	c.ends(r.ID, "erased")
	if found := c.residue(zoe, zoeStreet); found != "" {
		t.Error(found)
	}
	if uploads, err := b.API.ListMultipartUploads(ctx, &s3.ListMultipartUploadsInput{Bucket: &b.Name}); err != nil || len(uploads.Uploads) > 0 {
		t.Errorf("%v, %v", uploads, err)
	}
}

func TestLocalTablesKeepNoCachedCopyOfASourceInABucket(t *testing.T) {
	b := s3test.New(t)
	s := newSite(t, func(o *warehouse.Options) { o.S3.Endpoint = b.Endpoint }).people()
	s.Must(os.WriteFile(filepath.Join(s.Landing, "more.csv"), []byte("email\n"+zoe+"\n"), 0o600))
	b.Upload(s.Landing, "lake/in")
	s.Must(os.Remove(filepath.Join(s.Landing, "more.csv")))
	s.SQL("CREATE EXTERNAL LOCATION lake URL '" + b.URL + "/lake'")
	s.ExpectRows("SELECT email FROM read_files('"+b.URL+"/lake/in/*.csv')", zoe)
	s.erase(zoe)
	if found := testenv.Residue(t, s.Dir, zoe); found != "" {
		t.Error(found)
	}
}

func TestALoadFromABucketTouchesOnlyNewObjects(t *testing.T) {
	var asked atomic.Int64
	b := s3test.New(t)
	b.Endpoint = b.Proxy(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/in/1.csv") {
			asked.Add(1)
		}
		store.ServeHTTP(w, r)
	})
	c := newCluster(t, b)
	c.people()
	load := func(s site, name, email string) {
		dir := t.TempDir()
		c.Must(os.WriteFile(filepath.Join(dir, name), []byte("email\n"+email+"\n"), 0o600))
		b.Upload(dir, "lake/in")
		asked.Store(0)
		s.SQL(fmt.Sprintf(`CREATE OR REFRESH STREAMING TABLE s.streamed AS SELECT * FROM STREAM read_files('%s/lake/in');
			REFRESH STREAMING TABLE s.streamed; COPY INTO s.copied FROM '%[1]s/lake/in'`, b.URL))
	}
	c.SQL("CREATE TABLE s.copied (email STRING); ALTER TABLE s.copied ALTER COLUMN email SET TAGS ('subject' = 'email')")
	if load(c.site, "1.csv", zoe); asked.Load() == 0 {
		t.Fatal("the requests are not counted")
	}
	if load(c.other, "2.csv", "bo@example.com"); asked.Load() != 0 {
		t.Errorf("%d requests for an object that was loaded before", asked.Load())
	}
	c.ExpectRows("SELECT (SELECT count(*) FROM s.streamed), (SELECT count(*) FROM s.copied)", "2 | 2")
	c.SQL("DROP TABLE s.streamed")
	if kept := fmt.Sprint(c.ends(c.file(zoe), "erased").Report.Kept); !strings.Contains(kept, b.URL+"/lake/in/1.csv this source file still holds") {
		t.Error(kept)
	}
}

// BenchmarkStorageRequests counts those to a table of one live file, after a short
// history and a long one. The cold figures are of a replica that has read nothing yet.
func BenchmarkStorageRequests(b *testing.B) {
	for _, commits := range []int{20, 500} {
		b.Run(fmt.Sprint(commits), func(b *testing.B) {
			var requests atomic.Int64
			bucket := s3test.New(b)
			bucket.Endpoint = bucket.Proxy(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
				if strings.Contains(r.URL.String(), "tables") {
					requests.Add(1)
				}
				store.ServeHTTP(w, r)
			})
			c := newCluster(b, bucket)
			c.people()
			for i := range commits {
				c.SQL(fmt.Sprintf("ALTER TABLE s.people SET TBLPROPERTIES ('n' = '%d')", i))
			}
			count := func(name string, do func()) {
				requests.Store(0)
				do()
				b.ReportMetric(float64(requests.Load()), name)
			}
			for b.Loop() {
				count("cold-query", func() { c.other.SQL("SELECT * FROM s.people") })
				count("query", func() { c.other.SQL("SELECT * FROM s.people") })
				count("cold-erasure", func() { c.other.erase(zoe) })
				count("erasure", func() { c.other.erase("bo@example.org") })
			}
		})
	}
}
