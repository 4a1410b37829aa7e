package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/metastore/metastoretest"
	"github.com/govd/govd/internal/storage/s3/s3test"
)

// join gives the site the configuration of a cluster.
func (s *site) join(b *s3test.Bucket, url string) {
	s.bucket = b
	must(0, os.MkdirAll(s.dir, 0o700))
	must(0, os.WriteFile(filepath.Join(s.dir, "govd.yaml"), fmt.Appendf(nil,
		"metastore: {url: %q}\nstorage: {root: %s/govd, s3_endpoint: %q}\nerasure: {stray_wait: 1ms}", url, b.URL, b.Endpoint), 0o600))
}

// replica is another machine, with the site's configuration and master key and nothing else.
func (s *site) replica() *site {
	other := &site{t: s.t, dir: s.t.TempDir(), bucket: s.bucket}
	for _, name := range []string{"govd.yaml", "master.key"} {
		must(0, os.WriteFile(filepath.Join(other.dir, name), must(os.ReadFile(filepath.Join(s.dir, name))), 0o600))
	}
	s.t.Cleanup(func() { other.signal(syscall.SIGKILL) })
	return other
}

// newCluster serves two replicas.
func newCluster(t *testing.T, b *s3test.Bucket) (*site, *site) {
	first := &site{t: t, dir: t.TempDir()}
	first.join(b, metastoretest.PostgresURL(t))
	first.govd("init", "--dir", first.dir)
	t.Cleanup(func() { first.signal(syscall.SIGKILL) })
	second := first.replica()
	first.serve()
	second.serve()
	return first, second
}

func TestTheMainJobOnTwoReplicas(t *testing.T) {
	first, second := newCluster(t, s3test.New(t))
	mainJob(t, first, second)
}

func TestAFlakyStoreLosesAndDoublesNoCommit(t *testing.T) {
	b := s3test.New(t)
	var flaky atomic.Bool
	var faults atomic.Int64
	b.Endpoint = b.Proxy(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		switch luck := rand.N(100); {
		case !flaky.Load() || luck >= 30 || luck >= 8 && r.Method != http.MethodPut:
			store.ServeHTTP(w, r)
		case luck%2 == 0:
			faults.Add(1)
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			faults.Add(1)
			store.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
	})
	first, second := newCluster(t, b)
	admin := first.token("admin")
	first.expect(first.sql(admin, "CREATE TABLE t (n INT)"), 200)
	flaky.Store(true)
	var writers sync.WaitGroup
	for w, replica := range []*site{first, second, first, second} {
		writers.Go(func() {
			for i := range 10 {
				replica.expect(replica.sql(admin, fmt.Sprintf("INSERT INTO t VALUES (%d)", 10*w+i)), 200)
			}
		})
	}
	writers.Wait()
	flaky.Store(false)
	first.rows(admin, "SELECT count(*), count(DISTINCT n) FROM t", "[[40,40]]")
	second.rows(admin, "SELECT count(*) FROM system.access.audit WHERE action_name = 'insert'", "[[40]]")
	first.govd("audit", "verify", "--tables", "--dir", first.dir)
	if faults.Load() < 20 {
		t.Errorf("only %d requests failed", faults.Load())
	}
}

func TestAnotherReplicaFinishesTheErasureOfOneThatIsKilled(t *testing.T) {
	b := s3test.New(t)
	var armed atomic.Bool
	purging, killed := make(chan struct{}), make(chan struct{})
	b.Endpoint = b.Proxy(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if r.URL.Query().Has("delete") && armed.CompareAndSwap(true, false) {
			close(purging)
			<-killed
		}
		store.ServeHTTP(w, r)
	})
	first, second := newCluster(t, b)
	first.chinook()
	second.signal(syscall.SIGTERM)
	armed.Store(true)
	id := first.request(0, "erase", "--id", "email=luisg@embraer.com.br").field("subject_request_id")
	<-purging
	second.serve()
	first.signal(syscall.SIGKILL)
	close(killed)
	second.env = []string{"GOVD_TOKEN=" + second.token("admin")}
	second.expect(answer{status: 200, body: second.govd("request", "show", id, "--wait", "--url", second.url)}, 200, ": erased")
	second.govd("audit", "verify", "--tables", "--url", second.url)
	first.serve() // which sweeps away its cache
	if found := residue([]*site{first, second}, "luisg@embraer.com.br", "Av. Brigadeiro Faria Lima"); found != "" {
		t.Error(found)
	}
}

func TestMigratingASQLiteInstallation(t *testing.T) {
	b, url := s3test.New(t), metastoretest.PostgresURL(t)
	s := newSite(t)
	s.chinook()
	s.admin("CREATE VAULT safe; CREATE TABLE tokens AS SELECT CustomerId, tokenize(Email, 'safe') AS t FROM shop.customer")
	s.request(0, "erase", "--id", "email=luisg@embraer.com.br", "--wait")
	token, checkpoint := s.token("admin"), s.file(s.govd("audit", "checkpoint", "--dir", s.dir)+"\n")
	s.serve()
	s.join(b, url)
	s.fails(1, "govd migrate", "sql", "--dir", s.dir, "-e", "SELECT 1")
	s.fails(1, "stop it first", "migrate", "--dir", s.dir)
	s.signal(syscall.SIGTERM)
	s.govd("migrate", "--dir", s.dir)
	if status, found := s.check("residue.py", s.dir, "leonekohler@surfeu.de"); status != 0 {
		t.Errorf("rows stayed behind:\n%s", found)
	}
	works := func(replica *site) {
		t.Helper()
		replica.serve()
		replica.rows(token, "SELECT count(*), min(detokenize(t, 'safe')) FROM tokens", `[[58,"aaronmitchell@yahoo.ca"]]`)
		replica.rows(token, "INSERT INTO shop.customer (Email) VALUES ('luisg@embraer.com.br')", "[[0,0,1]]")
		replica.govd("audit", "verify", "--tables", "--checkpoint", checkpoint, "--dir", replica.dir)
	}
	other := s.replica()
	works(other)

	backup := filepath.Join(t.TempDir(), "backup")
	other.govd("backup", backup, "--dir", other.dir)
	other.signal(syscall.SIGTERM)
	restored := s.replica()
	restored.join(b, "")
	restored.govd("restore", backup, "--dir", restored.dir)
	restored.join(b, metastoretest.PostgresURL(t))
	restored.govd("migrate", "--dir", restored.dir)
	works(restored)
}

// The test takes later changes out of the tables, as pg_restore of an earlier dump would.
func TestAnOlderPostgreSQLMetastoreReopensNothing(t *testing.T) {
	b, url := s3test.New(t), metastoretest.PostgresURL(t)
	r := release{site: &site{t: t, dir: t.TempDir()}}
	r.join(b, url)
	r.govd("init", "--dir", r.dir)
	r.admin(`CREATE USER ana; CREATE TABLE c AS SELECT 'bo@example.org' AS email; ALTER TABLE c ALTER COLUMN email SET TAGS ('subject' = 'email');
		ALTER USER ana DEACTIVATE; CREATE HOLD claim FOR (email = 'bo@example.org') REASON 'a claim'; CREATE SECRET salt`)
	token := r.token("admin")
	r.govd("token", "revoke", strings.Split(strings.Fields(r.govd("token", "list", "--dir", r.dir, "--format", "csv"))[1], ",")[0], "--dir", r.dir)
	db := must(metastore.OpenPostgres(t.Context(), t.TempDir(), url))
	must(0, db.Update(t.Context(), func(tx *metastore.Tx) error {
		_, err := tx.Exec(t.Context(), `UPDATE principals SET active = 1; UPDATE tokens SET revoked = 0; DELETE FROM holds; DELETE FROM tags;
			UPDATE protection_state SET revision = 1, written = 1`)
		return err
	}))
	must(0, db.Close())
	r.fails(1, "deactivated", "sql", "--dir", r.dir, "--as", "ana", "-e", "SELECT 1")
	r.prints("admin", "SELECT name, status FROM system.privacy.holds", "claim,in_force")
	r.serve()
	defer r.signal(syscall.SIGTERM)
	r.expect(r.sql(token, "SELECT 1"), 401)
}

func TestAMigrationThatStopsHalfWayLeavesNoCopyUnseen(t *testing.T) {
	b, taken := s3test.New(t), metastoretest.PostgresURL(t)
	other := &site{t: t, dir: t.TempDir()}
	other.join(s3test.New(t), taken)
	other.govd("init", "--dir", other.dir)
	s := newSite(t)
	s.admin("CREATE TABLE t AS SELECT 'ana@example.com' AS email")
	tables := filepath.Join(s.dir, "tables")

	// A database that cannot be opened stops it before anything moves.
	s.join(b, taken+"&password=Marker&dbname=absent")
	if got := s.try("migrate", "--dir", s.dir); !strings.Contains(got.stderr, "cannot reach the metastore") || strings.Contains(got.stderr, "Marker") {
		t.Error(got.stderr)
	}
	must(0, os.Remove(filepath.Join(s.dir, "govd.yaml")))
	s.admin("SELECT * FROM t")

	s.join(b, taken)
	s.fails(1, "only the files have moved", "migrate", "--dir", s.dir)
	if _, err := os.Stat(tables); err == nil {
		t.Error("the tables stayed behind")
	}

	// A crash just after the move would leave them.
	must(0, os.Mkdir(tables, 0o700))
	s.join(b, "")
	s.fails(1, "still has a copy", "erase", "--dir", s.dir, "--id", "email=ana@example.com", "--wait")
	s.govd("migrate", "--dir", s.dir)
	s.gives("SELECT * FROM t", "ana@example.com")
}

func TestRotatingTheMasterKeyOfReplicas(t *testing.T) {
	first, second := newCluster(t, s3test.New(t))
	first.admin(keyedSetUp + "; ALTER VAULT v ROTATE")
	admin, old := first.token("admin"), string(must(os.ReadFile(filepath.Join(first.dir, "master.key"))))
	// A key that one replica made would be on no other, and perhaps on no lasting disk.
	first.fails(1, "for every process and replica", "key", "rotate", "--dir", first.dir)
	second.rows(admin, keyedCheck, "[[true]]")

	fresh := first.govd("key", "generate")
	give := func(s *site) {
		must(0, os.WriteFile(filepath.Join(s.dir, "master.key"), []byte(fresh+"\n"+old), 0o600))
	}
	give(first)
	first.govd("key", "rotate", "--dir", first.dir)
	second.expect(second.call("", "GET", "/readyz", ""), 503, "master key")
	give(second)
	second.expect(second.call("", "GET", "/readyz", ""), 200)
	second.rows(admin, keyedCheck, "[[true]]")

	// A pod has only the configuration and the key, and no state folder yet.
	first.env = []string{"GOVD_MASTER_KEY=" + fresh}
	first.govd("sql", "--dir", filepath.Join(t.TempDir(), "state"), "--config", filepath.Join(first.dir, "govd.yaml"), "-e", keyedCheck)
}
