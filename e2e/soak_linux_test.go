package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const soakSetUp = `
CREATE EXTERNAL LOCATION landing URL '@';
CREATE SECRET salt;
CREATE VAULT emails;
CREATE FUNCTION in_reach(region STRING) RETURN region = 'eu' OR is_member('global') OR current_user() = 'admin';
CREATE FUNCTION hide(note STRING) RETURN if(is_member('support') OR current_user() = 'admin', note, '***');
CREATE TABLE orders (id INT, email STRING, region STRING, note STRING MASK hide, updates INT) WITH ROW FILTER in_reach ON (region);
ALTER TABLE orders ALTER COLUMN email SET TAGS ('pii' = 'email', 'subject' = 'email');
GRANT USAGE ON SCHEMA default TO users`

const soakPipeline = `
CREATE OR REFRESH STREAMING TABLE bronze
AS SELECT * FROM STREAM read_files('${landing}/clicks', schema => 'id INT, email STRING, region STRING, note STRING, updates INT');
ALTER TABLE bronze ALTER COLUMN email SET TAGS ('pii' = 'email', 'subject' = 'email');
CREATE OR REFRESH STREAMING TABLE silver (hash STRING HASHED WITH salt AS 'email')
AS SELECT id, email AS hash, tokenize(email, 'emails') AS token, region, note, updates FROM STREAM bronze;
CREATE OR REFRESH MATERIALIZED VIEW gold AS SELECT region, count(*) AS n, sum(id) AS ids FROM silver GROUP BY region;`

// soak is a server, its clients, and their model of it.
type soak struct {
	*model
	site    *site
	landing string
	disk    disk
	// live is where the server listens, or nil while there is none.
	live atomic.Pointer[site]
	// healthy is off during a kill or a full disk.
	healthy fact
	// giveUp is when clients stop repeating what has failed.
	giveUp time.Time

	admin, scim, reader, readerID    string
	granted, active, global, support fact
	groups                           map[*fact]string
	checkpoints, backups             []string
	// restriction is the id of the objector's request, while that is in force.
	restriction string
}

// TestSoak runs every kind of client at once against a server that is killed
// and runs out of disk. GOVD_TEST_SOAK is its length, such as 20m.
func TestSoak(t *testing.T) {
	if rerunInNamespace(t) {
		return
	}
	length := must(time.ParseDuration(cmp.Or(os.Getenv("GOVD_TEST_SOAK"), "20s")))
	k := newSoak(t, length)
	defer t.Logf("in %v:\n%s", length, k.model)
	end := time.Now().Add(length)
	k.giveUp = end.Add(3 * time.Minute)
	running := func() bool { return time.Now().Before(end) && !t.Failed() }
	var clients sync.WaitGroup
	for _, client := range []struct {
		pause time.Duration
		act   func()
	}{
		{300, k.insert}, {800, k.update}, {4000, k.optimize}, {1200, k.load}, {1500, k.refresh}, {1000, k.erase}, {5000, k.switchHistory}, {500, k.provision}, {500, k.switchAccess},
		{200, k.query}, {1000, func() { k.inspect(soakTables[rand.N(len(soakTables))]) }}, {4000, k.checkpoint},
		{1500, k.switchRestriction}, {5000, k.backUp},
	} {
		clients.Go(func() {
			for time.Sleep(rand.N(client.pause * time.Millisecond)); running(); time.Sleep(rand.N(2 * client.pause * time.Millisecond)) {
				client.act()
			}
		})
	}
	// Now and then a calm stretch lets long jobs end.
	for turn := 0; running(); turn++ {
		calm := 4 * time.Second
		if turn%8 == 7 {
			calm *= 5
		}
		time.Sleep(min(rand.N(calm), time.Until(end)))
		k.healthy.set(true, func() bool { k.disturb(turn); return true })
	}
	clients.Wait()
	if !t.Failed() {
		k.settle()
	}
}

func newSoak(t *testing.T, length time.Duration) *soak {
	k := &soak{model: newModel(t), landing: t.TempDir(), disk: mountDisk(t)}
	if k.disk == "" {
		t.Log("with no file system of its own, the test has only a limit on the size of files for a full disk")
	}
	s := &site{t: t, dir: filepath.Join(cmp.Or(string(k.disk), t.TempDir()), "state")}
	k.site = s
	s.govd("init", "--dir", s.dir)
	t.Cleanup(func() { s.signal(syscall.SIGKILL) })
	for _, source := range []string{"orders", "clicks"} {
		must(0, os.Mkdir(filepath.Join(k.landing, source), 0o700))
	}
	// Each of a person's rows counts as a match, and a long run gives them many.
	s.env = []string{"GOVD_ERASURE_APPROVAL_ABOVE=1000000", "GOVD_ERASURE_STRAY_WAIT=200ms", "GOVD_LOG_LEVEL=warn"}
	token := func(who ...string) string {
		return s.govd(append([]string{"token", "create", "--dir", s.dir, "--ttl", (length + time.Hour).String()}, who...)...)
	}
	s.admin(strings.ReplaceAll(soakSetUp, "@", k.landing))
	s.govd("pipeline", "create", "flow", s.file(soakPipeline), "--set", "landing="+k.landing, "--dir", s.dir)
	s.govd("pipeline", "run", "flow", "--dir", s.dir)
	k.start()
	k.admin, k.scim = token("--user", "admin"), token("--scim")
	push := func(kind, body string) string {
		return s.expect(s.call(k.scim, "POST", "/scim/v2/"+kind, body), 201).field("id")
	}
	k.readerID = push("Users", `{"userName": "reader"}`)
	k.groups = map[*fact]string{&k.global: push("Groups", `{"displayName": "global"}`), &k.support: push("Groups", `{"displayName": "support"}`)}
	k.reader = token("--user", "reader")
	s.expect(s.sql(k.admin, "GRANT SELECT ON TABLE orders TO reader"), 200)
	for f, on := range map[*fact]bool{&k.healthy: true, &k.granted: true, &k.active: true, &k.global: false, &k.support: false} {
		f.on, f.since = on, time.Now()
	}
	k.backUp()
	return k
}

func (k *soak) start() {
	k.site.serve()
	k.live.Store(&site{t: k.t, url: k.site.url})
}

func (k *soak) stop(signal syscall.Signal) {
	k.live.Store(nil)
	server := k.site.server
	if status := k.site.signal(signal); status != 0 && server.ProcessState.Sys().(syscall.WaitStatus).Signal() != signal {
		k.t.Errorf("the server ended with %v", server.ProcessState)
	}
	if output := k.site.output.String(); strings.Contains(output, "@soak.example.org") || k.t.Failed() {
		k.t.Errorf("the server printed:\n%s", output)
	}
	k.site.output.Reset()
}

// disturb kills the server, or fills its disk, or kills it while its disk is full.
func (k *soak) disturb(turn int) {
	fill, kill := turn%3 != 0, turn%3 != 1
	if fill {
		// A little room cuts a write short, and lets smaller files through.
		if room := rand.N(uint64(1) << rand.N(18)); k.disk != "" && rand.N(4) > 0 {
			k.disk.leave(room)
			k.count("full disks")
		} else {
			k.site.limitFiles(room << rand.N(5))
			k.count("limits on file size")
		}
		time.Sleep(rand.N(2 * time.Second))
	}
	if kill {
		k.stop(syscall.SIGKILL)
		k.count("kills")
	}
	if k.disk != "" {
		k.disk.leave(4 << 30)
	}
	if kill {
		k.start()
	} else {
		k.site.limitFiles(unix.RLIM_INFINITY)
	}
}

// send makes one request. It must succeed or get an expected status, but for a
// broken connection or a 503 while the server is disturbed.
func (k *soak) send(what, token, method, path, body string, expected ...int) answer {
	began, server := time.Now(), k.live.Load()
	if server == nil {
		return answer{}
	}
	a := server.call(token, method, path, body)
	switch {
	case a.status/100 == 2:
		k.count(what)
	case slices.Contains(expected, a.status):
		k.count(fmt.Sprint(what, " refused with ", a.status))
	case k.healthy.was(true, began), a.status != 0 && a.status != 503:
		k.t.Errorf("%s %s %s: %d %s", method, path, body, a.status, a.body)
	default:
		k.count(fmt.Sprint("requests that a fault ended with ", a.status))
	}
	if a.status/100 == 2 || a.status == 403 {
		k.change(func() { k.requests = append(k.requests, a.header.Get("X-Request-Id")) })
	}
	return a
}

// run sends the owner's statement, which may lose a race.
func (k *soak) run(what, statement string, expected ...int) answer {
	return k.send(what, k.admin, "POST", "/api/v1/sql", statementBody(statement), append(expected, 409)...)
}

// insist repeats something until it works, and reports whether it did in time.
func (k *soak) insist(try func() bool) bool {
	for !try() {
		if k.t.Failed() {
			return false
		}
		if time.Now().After(k.giveUp) {
			k.t.Error("a client is still failing, long after the last fault")
			return false
		}
		time.Sleep(250 * time.Millisecond)
	}
	return true
}

// settle checks everything once more: after one last kill, and then after a restore.
func (k *soak) settle() {
	k.disturb(0)
	k.load()
	k.refresh()
	k.checkTables()
	k.checkUsers()
	k.restore()
	k.stop(syscall.SIGTERM)
	k.checkAudit()
	k.checkCoverage()
	k.t.(*testing.T).Run("residue", func(t *testing.T) { k.checkResidue(t) })
}

func (k *soak) checkTables() {
	for _, table := range soakTables {
		if !k.inspect(table) {
			k.t.Errorf("%s cannot be read", table[0])
		}
	}
	s := k.site
	s.rows(k.admin, "SELECT * FROM gold ORDER BY region", s.sql(k.admin, "SELECT region, count(*), sum(id) FROM silver GROUP BY region ORDER BY region").field("rows"))
	s.rows(k.admin, "SELECT count(*) FROM silver WHERE detokenize(token, 'emails') IS NULL", "[[0]]")
}

func (k *soak) checkUsers() {
	users := k.site.expect(k.site.sql(k.admin, "SHOW USERS"), 200).body
	for _, name := range k.users {
		if !strings.Contains(users, name) {
			k.t.Errorf("lost: the user %s", name)
		}
	}
}

func (k *soak) checkAudit() {
	s := k.site
	if o := s.try(append([]string{"audit", "verify", "--dir", s.dir, "--tables"}, k.checkpoints...)...); o.status != 0 {
		k.t.Errorf("the audit log does not verify: %+v", o)
		return
	}
	k.checkEvents(parseEvents(s.govd("audit", "tail", "--dir", s.dir)))
}

func (k *soak) checkCoverage() {
	for _, what := range []string{"inserts", "loads", "pipeline runs", "erasures filed", "kills", "holds", "restrictions filed", "restores"} {
		if k.counts[what] == 0 {
			k.t.Errorf("the soak had no %s", what)
		}
	}
}

func (k *soak) checkResidue(t testing.TB) {
	var erased []string
	for _, person := range k.people {
		if !person.erased.IsZero() {
			erased = append(erased, person.email)
		}
	}
	if found := residue([]*site{{t: t, dir: k.site.dir}}, erased...); found != "" {
		t.Errorf("someone erased is on disk:\n%s", found)
	}
}
