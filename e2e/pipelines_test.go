package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/govd/govd/internal/testenv"
)

// shop declares the example over a landing folder.
func (s *site) shop(landing string) {
	s.admin(fmt.Sprintf("CREATE EXTERNAL LOCATION landing URL '%s'; CREATE SCHEMA shop; CREATE SECRET shop.salt", landing))
	s.govd("pipeline", "create", "shop.events", filepath.Join(testenv.Root(), "examples/shop/pipeline.sql"), "--set", "landing="+landing, "--dir", s.dir)
}

func TestTheExampleForgets(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.shop(filepath.Join(testenv.Root(), "examples/shop/landing"))
	s.govd("pipeline", "run", "shop.events", "--dir", s.dir)
	const gold = "SELECT * FROM shop.daily_sales ORDER BY day"
	const counts = "SELECT (SELECT count(*) FROM shop.bronze), (SELECT count(*) FROM shop.users), (SELECT count(*) FROM shop.orders_quarantine)"
	s.gives(gold, "2025-03-01,2,32.50\n2025-03-02,2,107.25\n2025-03-03,1,30.00")
	s.gives(counts, "15,5,2")
	s.govd("audit", "verify", "--tables", "--dir", s.dir) // a refresh commits to a quarantine too
	s.gives("SELECT name, country FROM shop.current_users ORDER BY country", "REDACTED,BR\nREDACTED,SE")
	_, hash, _ := strings.Cut(s.admin("SELECT user_id FROM shop.current_users WHERE country = 'BR'"), "\n")
	hers := []string{s.dir, "ana@example.com", "Ana Quintanilha", hash}
	if status, _ := s.check("residue.py", hers...); status != 1 {
		t.Fatalf("the check ended with %d before the erasure", status)
	}

	erased := s.govd("erase", "--dir", s.dir, "--id", "email=ana@example.com", "--wait", "--format", "json")
	certificate := s.govd("certificate", "get", answer{body: erased}.field("subject_request_id"), "--dir", s.dir)
	if !strings.Contains(certificate, "2025-03-01.jsonl") || !strings.Contains(certificate, "2025-03-02.jsonl") || strings.Contains(certificate, "2025-03-03.jsonl") {
		t.Errorf("the certificate does not name just the files that hold her:\n%s", certificate)
	}
	for _, then := range [][]string{{"events"}, {"run"}, {"run", "--full"}} {
		s.govd(append([]string{"pipeline", then[0], "shop.events", "--dir", s.dir}, then[1:]...)...)
		s.gives(gold, "2025-03-01,1,12.50\n2025-03-02,1,7.25\n2025-03-03,1,30.00")
		s.gives(counts, "8,2,1")
	}
	if status, out := s.check("residue.py", hers...); status != 0 {
		t.Errorf("residue.py ended with %d:\n%s", status, out)
	}
}

func TestAKilledRunLosesAndDoublesNothing(t *testing.T) {
	t.Parallel()
	s, landing := newSite(t), t.TempDir()
	s.shop(landing)
	files, turns := 0, 12
	if os.Getenv("GOVD_TEST_EXHAUSTIVE") != "" {
		turns = 150
	}
	land := func() {
		var lines strings.Builder
		for i := files * 10; i < files*10+10; i++ {
			head := fmt.Sprintf(`"sent": "%s", "payload": {"email": "u%d@example.com"`, time.Unix(1e9+int64(i), 0).UTC().Format(time.RFC3339), i%7)
			fmt.Fprintf(&lines, `{"topic": "orders", %s, "order_id": %d, "amount": %d}}`+"\n", head, i, i%10)
			fmt.Fprintf(&lines, `{"topic": "users", %s, "action": "%s"}}`+"\n", head, map[bool]string{true: "close", false: "move"}[i%10 == 0])
		}
		if files++; os.WriteFile(filepath.Join(landing, fmt.Sprint(files, ".jsonl")), []byte(lines.String()), 0o600) != nil {
			t.Fatal("cannot write a file")
		}
	}
	run := []string{"pipeline", "run", "shop.events", "--dir", s.dir}
	land()
	began := time.Now()
	s.govd(run...)
	whole, killed := time.Since(began), 0
	for range turns {
		land()
		cmd, wait := s.command(run...), rand.N(whole)
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		timer := time.AfterFunc(wait, func() { _ = cmd.Process.Kill() })
		if err := cmd.Wait(); timer.Stop() {
			if whole = wait * 3 / 4; err != nil {
				t.Fatalf("a run failed by itself: %v", err)
			}
		} else {
			killed++
		}
	}
	t.Logf("%d of %d runs were killed", killed, turns)
	if s.govd(run...); killed == 0 {
		t.Fatal("no run was killed")
	}
	s.gives(`SELECT (SELECT count(*) FROM shop.bronze), (SELECT count(*) FROM shop.user_events), (SELECT count(*) FROM shop.users), (SELECT count(*) FROM shop.users_deletes),
		(SELECT count(*) FROM shop.orders_quarantine), orders, revenue FROM shop.daily_sales`, fmt.Sprintf("%d,%d,%d,%d,%[4]d,%[3]d,%[5]d.00", 20*files, 10*files, 9*files, files, 45*files))
	s.govd("audit", "verify", "--dir", s.dir)
}

func TestLoad(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	customers := testenv.Shared(t, "data/chinook/Customer.csv")
	first := s.try("load", customers, "customer", "--dir", s.dir, "--format", "csv", "--progress")
	if !strings.HasSuffix(first.stdout, "\n59,0,1,0,0\n") || !strings.Contains(first.stderr, "=] 100%") {
		t.Errorf("%+v", first)
	}
	s.admin("CREATE USER ana")
	admin, ana := s.token("admin"), s.token("ana")
	s.env = []string{"GOVD_LIMITS_UPLOAD_BYTES=10KB"}
	s.serve()
	s.env = []string{"GOVD_URL=" + s.url, "GOVD_TOKEN=" + admin}
	if again := s.govd("load", customers, "customer", "--format", "csv"); !strings.HasSuffix(again, "\n0,0,0,1,0") {
		t.Errorf("the same file again: %s", again)
	}
	s.govd("load", s.file("CustomerId;PostalCode\n60;0171\n"), "customer", "-o", "format=csv", "-o", "sep=;")
	s.fails(1, "line 3", "load", s.file("a,b\n1,2\n3\n"), "broken", "-o", "format=csv")
	s.fails(1, "upload_bytes", "load", testenv.Shared(t, "data/chinook/Invoice.csv"), "broken")
	s.expect(s.call(ana, "POST", "/api/v1/loads?table=customer&file=a.csv", "CustomerId\n61\n"), 403)
	s.expect(s.call(ana, "POST", "/api/v1/loads?table=hers&file=a.csv", "CustomerId\n61\n"), 403)
	s.rows(admin, "SELECT count(*), count_if(PostalCode = '0171') FROM customer", "[[60,2]]")
	s.expect(s.sql(admin, "SELECT * FROM broken"), 404)
}
