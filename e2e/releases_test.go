package e2e

import (
	"archive/zip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/govd/govd/internal/metastore"
)

// release is an unpacked archive from testdata/releases: a state folder, and files beside it.
type release struct{ *site }

func unpack(t *testing.T, archive string) release {
	dir := t.TempDir()
	if out, err := exec.Command("tar", "-xzf", archive, "-C", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	s := &site{t: t, dir: filepath.Join(dir, "state"), env: []string{"GOVD_ERASURE_STRAY_WAIT=0s", "GOVD_ERASURE_CONSUMER_GRACE=1s"}}
	t.Cleanup(func() { s.signal(syscall.SIGKILL) })
	return release{s}
}

func (r release) path(name string) string { return filepath.Join(r.dir, "..", name) }
func (r release) text(name string) string {
	return strings.TrimSpace(string(must(os.ReadFile(r.path(name)))))
}

// prints fails the test unless each script gives what follows it, headings apart and with spaces between rows.
func (r release) prints(user string, pairs ...string) {
	r.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		_, rows, _ := strings.Cut(r.govd("sql", "--dir", r.dir, "--as", user, "--format", "csv", "-e", pairs[i]), "\n")
		if got := strings.ReplaceAll(rows, "\n", " "); got != pairs[i+1] {
			r.t.Errorf("%s\n got %q\nwant %q", pairs[i], got, pairs[i+1])
		}
	}
}

func TestEveryReleasesState(t *testing.T) {
	t.Parallel()
	archives := must(filepath.Glob("testdata/releases/*.tar.gz"))
	if len(archives) == 0 {
		t.Fatal("there is no archive")
	}
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			r := unpack(t, archive)
			// Reading comes first: a write may clear away history that has grown old.
			r.checkTables()
			r.checkAccess()
			r.checkLoading()
			r.checkPrivacy()
			r.checkAudit()
			r = unpack(t, archive)
			r.govd("restore", "--dir", r.dir, "--replace", r.path("backup"))
			r.prints("admin", "SELECT id FROM shop.mailing WHERE detokenize(token, 'shop.emails') IS NOT NULL ORDER BY id", "1 3")
			r.checkSuppression()
			r.checkAudit()
		})
	}
}

func (r release) checkTables() {
	r.prints("admin",
		"SELECT id, phone, note FROM shop.customer ORDER BY id", "1,+15550101,new 3,+15550103,old",
		"SELECT id, note FROM shop.customer VERSION AS OF 2 ORDER BY id", "1,old 3,old",
		"SELECT _change_type, note FROM table_changes('shop.customer', 3, 3) ORDER BY 1", "update_postimage,new update_preimage,old",
		"SELECT id, hash = salted_hash(email, 'shop.salt', 1), hash = salted_hash(email, 'shop.salt'), detokenize(token, 'shop.emails') FROM shop.mailing JOIN shop.customer USING (id) ORDER BY id",
		"1,true,false,kept@example.org 3,true,false,held@example.org")
	r.fails(0, "billing", "sql", "--dir", r.dir, "-e", "SHOW CONSUMERS ON TABLE shop.customer")
	r.fails(0, "main.shop.invoice", "sql", "--dir", r.dir, "-e", "SELECT * FROM system.privacy.retention")
}

func (r release) checkAccess() {
	r.prints("ana", "SELECT id, phone, note FROM shop.customer", "1,***,***", "SELECT * FROM shop.regions", "eu", "SELECT total FROM shop.invoice", "10")
	r.fails(1, "PERMISSION_DENIED", "sql", "--dir", r.dir, "--as", "ana", "-e", "SELECT * FROM shop.mailing")
	r.fails(1, "PERMISSION_DENIED", "sql", "--dir", r.dir, "--as", "bo", "-e", "SELECT * FROM shop.customer")
	r.serve()
	defer r.signal(syscall.SIGTERM)
	r.expect(r.call(r.token("scim"), "GET", "/scim/v2/Users", ""), 200, `"title":"Agent"`)
	for token, a := range map[string]answer{
		r.text("ana.token"):  r.sql(r.text("ana.token"), "SELECT 1"),
		r.text("scim.token"): r.call(r.text("scim.token"), "GET", "/scim/v2/Groups", ""),
	} {
		// No token outlives two years. It is called expired only once its signature is found good.
		var claims jwt.RegisteredClaims
		if _, _, err := jwt.NewParser().ParseUnverified(token, &claims); err == nil && claims.ExpiresAt.Before(time.Now()) {
			r.expect(a, 401, "expired")
		} else {
			r.expect(a, 200)
		}
	}
}

func (r release) checkLoading() {
	r.govd("load", r.path("clicks.csv"), "shop.clicks", "--dir", r.dir)
	r.admin("INSERT INTO shop.clicks VALUES (4); REFRESH PIPELINE shop.flow; INSERT INTO shop.coupon VALUES ('spring')")
	r.prints("admin", "SELECT n FROM shop.seen ORDER BY n", "1 2 4", "SELECT n FROM shop.total", "7",
		"SELECT count_if(code = salted_hash('spring', 'shop.salt')) FROM shop.coupon", "2")
}

func (r release) checkSuppression() {
	r.admin("INSERT INTO shop.customer (id, email) VALUES (8, 'erased@example.org'), (9, 'new@example.org')")
	r.prints("admin", "SELECT id FROM shop.customer WHERE id > 4", "9")
}

func (r release) checkPrivacy() {
	r.checkSuppression()
	r.govd("certificate", "verify", r.path("certificate.json"), "--key", r.file(r.govd("certificate", "key", "--dir", r.dir)))
	r.govd("certificate", "verify", r.file(r.govd("certificate", "get", r.text("erasure.id"), "--dir", r.dir)), "--key", r.path("certificate.pem"))
	r.govd("request", "export", r.text("access.id"), r.path("export.zip"), "--dir", r.dir)
	export := must(zip.OpenReader(r.path("export.zip")))
	defer export.Close()
	must(export.Open("data/main.shop.customer.csv"))

	r.request(0, "request", "lift", r.text("restriction.id"))
	r.expect(r.request(3, "erase", "--id", "email=held@example.org", "--wait"), 200, "the legal hold")
	// This one needs the stored tags, keys and lineage.
	r.expect(r.request(0, "erase", "--id", "email=kept@example.org", "--wait"), 200, `"outcome":"erased"`)
	r.prints("admin", "SELECT id FROM shop.mailing UNION ALL SELECT customer FROM shop.invoice ORDER BY 1", "3 3 4 4")
}

func (r release) checkAudit() {
	r.govd("audit", "verify", "--dir", r.dir, "--tables", "--checkpoint", r.path("audit.checkpoint"))
	r.govd("audit", "verify", "--copy", filepath.Join(r.dir, "audit"), "--key", r.path("audit.pub"))
	if later := parseEvents(r.govd("audit", "tail", "--dir", r.dir, "--cursor", r.path("audit.cursor"))); len(later) == 0 || later[0].Seq == 1 {
		r.t.Errorf("the cursor was not taken up: %+v", later)
	}
}

func TestStateOfANewerReleaseIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	ledger := filepath.Join(s.dir, "erasure-ledger.jsonl")
	must(0, os.WriteFile(ledger, []byte(`{"format": 2, "fingerprints": {"email": []}}`+"\n"), 0o600))
	s.fails(1, "newer govd", "sql", "--dir", s.dir, "-e", "SELECT 1")
	must(0, os.Remove(ledger))

	db := must(metastore.Open(t.Context(), s.dir))
	must(0, db.Update(t.Context(), func(tx *metastore.Tx) error {
		_, err := tx.Exec(t.Context(), "INSERT INTO migrations VALUES ('consents', 1)")
		return err
	}))
	must(0, db.Close())
	s.fails(1, "holds consents, which this govd does not know", "sql", "--dir", s.dir, "-e", "SELECT 1")
}
