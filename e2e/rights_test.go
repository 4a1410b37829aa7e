package e2e

import (
	"archive/zip"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// request runs a command that prints one request, and returns that.
func (s *site) request(status int, args ...string) answer {
	s.t.Helper()
	o := s.try(append(args, "--dir", s.dir, "--format", "json")...)
	if o.status != status {
		s.t.Fatalf("%q: %+v", args, o)
	}
	return answer{status: 200, body: o.stdout}
}

func TestAnOfficersDayOnChinook(t *testing.T) {
	const luis = "email=luisg@embraer.com.br"
	s := newSite(t)
	landing := s.chinook()
	s.admin(`CREATE TABLE shop.employee AS SELECT * FROM read_files('` + landing + `/Employee.csv');
		ALTER TABLE shop.employee ALTER COLUMN Email SET TAGS ('pii' = 'email', 'subject' = 'email');
		ALTER TABLE shop.customer ADD FOREIGN KEY (SupportRepId) REFERENCES shop.employee (EmployeeId) ON ERASE SET NULL`)
	s.expect(s.request(0, "request", "file", "rectification", "--id", luis, "--set", "shop.customer.Company==1+cmd|x", "--wait"), 200, `"values_corrected":1`)

	access := s.expect(s.request(0, "request", "file", "access", "--id", luis, "--received", "2026-01-31", "--wait"), 200,
		`"outcome":"fulfilled"`, `"expected_completion_time":"2026-02-28`).field("subject_request_id")
	zipped := filepath.Join(t.TempDir(), "luis.zip")
	s.govd("request", "export", access, zipped, "--dir", s.dir)
	archive, counts := must(zip.OpenReader(zipped)), ""
	defer archive.Close()
	for _, f := range archive.File {
		text := string(must(io.ReadAll(must(f.Open()))))
		if strings.HasSuffix(f.Name, ".csv") {
			counts += fmt.Sprint(f.Name, ":", len(must(csv.NewReader(strings.NewReader(text)).ReadAll()))-1, " ")
		}
		if strings.Contains(text, "Peacock") || strings.Contains(text, "chinookcorp") || f.Name == "data/main.shop.customer.csv" && !strings.Contains(text, ",'=1+cmd|x,") {
			t.Errorf("%s:\n%s", f.Name, text)
		}
	}
	if want := "data/main.shop.customer.csv:1 earlier/main.shop.customer.csv:1 data/main.shop.invoice.csv:7 data/main.shop.line.csv:38 "; counts != want {
		t.Errorf("the archive has %s", counts)
	}

	const counted = "SELECT count(*) AS n, (SELECT count(BillingAddress) FROM shop.invoice) AS billed FROM shop.customer"
	restriction := s.request(0, "request", "file", "restriction", "--id", luis, "--wait").field("subject_request_id")
	s.gives(counted, "58,405")
	s.request(0, "request", "lift", restriction)
	s.gives(counted, "59,412")

	s.admin("CREATE HOLD tax ON TABLE shop.invoice REASON 'a tax audit'")
	erasure := s.expect(s.request(3, "erase", "--id", luis, "--wait"), 200, `"outcome":"partial"`, "main.shop.invoice", "the legal hold tax").field("subject_request_id")
	s.gives(counted, "58,412")
	s.fails(1, "no archive", "request", "export", access, zipped, "--dir", s.dir)
	s.admin("DROP HOLD tax")
	s.expect(s.request(0, "request", "show", erasure, "--wait"), 200, `"outcome":"erased"`)
	s.gives(counted, "58,405")
	s.expect(s.request(0, "request", "list"), 200, erasure)
	if list := s.request(0, "request", "list").body; strings.Contains(list, `"holds_identities":true`) {
		t.Error(list)
	}
	s.expectNoResidue(s.dir, "luisg@embraer.com.br", "Av. Brigadeiro Faria Lima")
}

func TestABadLineOfABulkFileFilesNothing(t *testing.T) {
	s := newSite(t)
	const good = "Requests in May\n\nType;E-Mail;Purpose\nAccess;ana@example.com;\nobjection;bo@example.com;marketing\n"
	s.fails(1, "line 6: an objection takes a purpose", "request", "file", "--dir", s.dir, "--ids", s.file(good+"objection;cy@example.com;\n"))
	s.fails(1, "line 4: it is no erasure", "erase", "--dir", s.dir, "--ids", s.file(good))
	s.govd("request", "file", "--dir", s.dir, "--ids", s.file(good))
	s.gives("SELECT subject_request_type AS t FROM system.privacy.requests ORDER BY 1", "access\nobjection")
}

func TestNoticesOutlastAFailingReceiverAndARestart(t *testing.T) {
	const secret = "whsec_b25seSBmb3IgdGhpcyB0ZXN0LCBhbmQgbG9uZyBlbm91Z2g="
	var up atomic.Bool
	var refused atomic.Int64
	arrived := map[string]chan string{"/plain": make(chan string, 50), "/named": make(chan string, 50)}
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if err := must(standardwebhooks.NewWebhook(secret)).Verify(body, r.Header); err != nil || arrived[r.URL.Path] == nil {
			t.Errorf("%s: %v", r.URL.Path, err)
		} else if up.Load() {
			arrived[r.URL.Path] <- string(body)
		} else {
			refused.Add(1)
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		}
	}))
	defer receiver.Close()
	s := newSite(t)
	must(0, os.WriteFile(filepath.Join(s.dir, "govd.yaml"), fmt.Appendf(nil, `notices:
  - {name: plain, url: "%s/plain", secret_file: %s}
  - {name: named, url: "%[1]s/named", secret_file: %[2]s, events: [request.recipients], identities: true}`, receiver.URL, s.file(secret+"\n")), 0o600))
	s.request(0, "request", "file", "access", "--id", "email=bo@example.com", "--received", "2026-01-31", "--await-approval")
	s.admin(`CREATE TABLE t (email STRING, city STRING); ALTER TABLE t ALTER COLUMN email SET TAGS ('subject' = 'email');
		INSERT INTO t VALUES ('ana@example.com', 'Faro'), ('cy@example.com', 'Rome'), ('di@example.com', 'Oslo');
		CREATE HOLD suit FOR (email = 'di@example.com') REASON 'a suit'`)
	s.serve()
	// Recipients hear nothing of these two, which change nothing.
	s.request(0, "erase", "--id", "email=nobody@example.com", "--wait")
	s.request(3, "erase", "--id", "email=di@example.com", "--wait")
	s.request(0, "erase", "--id", "email=ana@example.com", "--wait")
	s.request(0, "request", "file", "rectification", "--id", "email=cy@example.com", "--set", "t.city=Porto", "--wait")
	await(t, "three deliveries to fail", func() bool { return refused.Load() >= 3 })
	s.expectNoResidue(s.dir, "ana@example.com")
	s.crash()
	up.Store(true)
	next := func(path string) string {
		select {
		case body := <-arrived[path]:
			return body
		case <-time.After(2 * time.Minute):
			t.Fatalf("nothing more came to %s", path)
			return ""
		}
	}
	s.expect(answer{status: 200, body: next("/named")}, 200, `"request.recipients"`, `"identity_value":"ana@example.com"`)
	s.expect(answer{status: 200, body: next("/named")}, 200, `"corrections":[{"column":"t.city","value":"Porto"}]`)
	s.expect(s.call(s.token("admin"), "POST", "/api/v1/requests", fmt.Sprintf(`{"subject_request_type": "access", "subject_request_id": "dsr",
		"subject_identities": [{"identity_type": "email", "identity_value": "cy@example.com"}], "extensions": {"shop.example": {"store": 7}},
		"status_callback_urls": ["%s/named", "%[1]s/not-configured"]}`, receiver.URL)), 201, `"ignored_callbacks":1`)
	s.expect(answer{status: 200, body: next("/named")}, 200, `"request_status":"pending"`, `"status_callback_url":"`+receiver.URL+`/named"`, `"dsr"`)
	for awaited := map[string]bool{"request.overdue pending": true, "request.status completed": true, "request.recipients completed": true}; len(awaited) > 0; {
		var notice struct {
			Type string
			Data struct {
				Status string `json:"request_status"`
			}
		}
		body := next("/plain")
		if must(0, json.Unmarshal([]byte(body), &notice)); strings.Contains(body, "example.com") || strings.Contains(body, "Porto") {
			t.Error(body)
		}
		delete(awaited, notice.Type+" "+notice.Data.Status)
	}
}
