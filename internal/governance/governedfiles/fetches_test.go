package governedfiles_test

import (
	"archive/zip"
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/govd/govd/cdf"
	"github.com/govd/govd/internal/governance/governedfiles"
	"github.com/govd/govd/internal/privacy/requests"
	"github.com/govd/govd/internal/testenv"
	"github.com/govd/govd/internal/warehouse"
	"github.com/govd/govd/internal/webhooks"
)

const (
	tagEmail = "ALTER TABLE t ALTER COLUMN email SET TAGS ('pii' = 'email', 'subject' = 'email');"
	ownRows  = "CREATE FUNCTION own(r STRING) RETURN current_recipient('region') IS NULL OR r = current_recipient('region');" +
		"ALTER TABLE t SET ROW FILTER own ON (region);"
	surely = "[acme has fetched the person's rows of main.default.t]"
	maybe  = "[acme may have fetched the person's data from main.default.t]"
)

// request carries out a request, and returns it as it ended.
func (s site) request(sql string) requests.Request {
	s.T.Helper()
	id, _, _ := strings.Cut(s.SQL("CREATE REQUEST " + sql)[0], " | ")
	s.Must(s.Erasure.Work(s.T.Context()))
	s.Must(s.Privacy.Work(s.T.Context()))
	found, err := s.Requests.Get(s.T.Context(), s.Caller("admin"), id)
	if s.Must(err); found[0].Status != "completed" {
		s.T.Fatalf("%+v", found[0])
	}
	return found[0]
}

func since(version int64) governedfiles.Query {
	return governedfiles.Query{Span: governedfiles.Span{Changes: &cdf.Range{From: cdf.Bound{Version: &version}}}}
}

func TestAnErasureNamesOnlyTheRecipientsWhoGotThePerson(t *testing.T) {
	const history = "ALTER SHARE s ALTER TABLE t WITH HISTORY;"
	for name, c := range map[string]struct {
		before, table, after, person, want string
		query                              governedfiles.Query
	}{
		"whole file":   {"", "t", "", "bo", surely, governedfiles.Query{}},
		"another file": {"", "t", "", "bo", "[]", governedfiles.Query{Hints: []governedfiles.Hint{idAboveTwo}}},
		"filtered out": {ownRows, "t", "", "bo", "[]", governedfiles.Query{}},
		"filtered in":  {ownRows, "t", "", "al", surely, governedfiles.Query{}},
		"feed, out":    {ownRows + history, "t", "", "bo", "[]", since(1)},
		"feed, in":     {ownRows + history, "t", "", "al", surely, since(1)},
		"deletion vector": {`ALTER TABLE t SET TBLPROPERTIES ('delta.enableDeletionVectors' = 'true');
			INSERT INTO t SELECT id, id || '@example.org', 'eu' FROM range(1000, 2000); DELETE FROM t WHERE id = 1777`,
			"t", "", "1777", "[]", governedfiles.Query{}},
		"view":     {"CREATE VIEW v AS SELECT email FROM t; ALTER SHARE s ADD VIEW v", "v", "", "bo", maybe, governedfiles.Query{}},
		"vacuumed": {"", "t", "OPTIMIZE t; VACUUM t RETAIN 0 HOURS", "bo", maybe, governedfiles.Query{}},
		"dropped":  {"", "t", "DROP RECIPIENT acme", "bo", strings.Replace(surely, "acme", "acme (dropped)", 1), governedfiles.Query{}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, impatient)
			s.SQL("ALTER TABLE t SET TBLPROPERTIES ('delta.deletedFileRetentionDuration' = 'interval 0 hours');" + tagEmail + c.before)
			s.list("acme", "t") // a listing is no fetch
			s.rows("acme", c.table, c.query)
			if c.after != "" {
				s.SQL(c.after)
			}
			s.Must(s.Files.Sweep(t.Context()))
			r := s.request("ERASURE FOR (email = '" + c.person + "@example.org')")
			if got := fmt.Sprint(r.Report.Recipients); got != c.want || r.Outcome != "erased" {
				t.Errorf("%s: %s", r.Outcome, got)
			}
		})
	}
}

var idAboveTwo = func() (h governedfiles.Hint) {
	h.Column, h.Op, h.Values, h.ValueType = "id", ">", []string{"2"}, "int"
	return h
}()

func TestARecipientIsToldOnlyWhatTheyHaveFetched(t *testing.T) {
	for name, c := range map[string]struct{ rules, request, want string }{
		"erasure":     {"", "ERASURE FOR (email = 'Bo@example.org', email = 'cy@example.com')", "erasure [{Bo@example.org}]"},
		"restriction": {"", "RESTRICTION FOR (email = 'bo@example.org')", "restriction [{bo@example.org}]"},
		"masked":      {"ALTER TABLE t ALTER COLUMN email SET MASK hide", "ERASURE FOR (email = 'bo@example.org')", "erasure []"},
		"filtered":    {ownRows, "ERASURE FOR (email = 'bo@example.org')", ""},
	} {
		t.Run(name, func(t *testing.T) {
			var mu sync.Mutex
			got := map[string]string{}
			receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				var notice struct {
					Data struct {
						Type       string `json:"subject_request_type"`
						Identities []struct {
							Value string `json:"identity_value"`
						} `json:"subject_identities"`
						Recipients []struct{ Recipient string }
					}
				}
				_ = json.NewDecoder(r.Body).Decode(&notice) // a bad body fails the comparison
				mu.Lock()
				defer mu.Unlock()
				got[r.URL.Path] += fmt.Sprint(notice.Data.Type, " ", notice.Data.Identities)
				got[r.URL.Path+" names"] += strings.Trim(fmt.Sprint(notice.Data.Recipients), "[{}]")
			}))
			t.Cleanup(receiver.Close)
			secret := filepath.Join(t.TempDir(), "secret")
			s := newSite(t, func(o *warehouse.Options) {
				for _, name := range []string{"ACME", "other"} {
					o.Notices = append(o.Notices,
						webhooks.Endpoint{Name: name, URL: receiver.URL + "/" + name, SecretFile: secret, Identities: true, Recipient: name})
				}
				o.Notices = append(o.Notices,
					webhooks.Endpoint{Name: "own", URL: receiver.URL + "/own", SecretFile: secret, Events: []string{webhooks.RequestRecipients}})
			})
			s.Must(os.WriteFile(secret, []byte("whsec_"+base64.StdEncoding.EncodeToString(make([]byte, 32))), 0o600))
			s.SQL("CREATE RECIPIENT other; GRANT SELECT ON SHARE s TO RECIPIENT other;" + tagEmail + c.rules)
			s.rows("acme", "t")
			s.request(c.request)
			s.Must(s.Notices.Work(t.Context()))
			mu.Lock()
			defer mu.Unlock()
			if got["/ACME"] != c.want || got["/ACME names"]+got["/other"] != "" || (got["/own names"] == "acme") != (c.want != "") {
				t.Errorf("%q", got)
			}
		})
	}
}

func TestAnArchiveAndTheRecordOfProcessingNameRecipients(t *testing.T) {
	s := newSite(t)
	s.SQL("CREATE RECIPIENT other; GRANT SELECT ON SHARE s TO RECIPIENT other;" + tagEmail + ownRows)
	s.rows("acme", "t")
	s.SQL("REVOKE SELECT ON SHARE s FROM RECIPIENT acme")
	s.ExpectRows(`SELECT array_contains(recipients, 'acme'), array_contains(recipients, 'other'), array_contains(readers, 'acme')
		FROM system.privacy.processing`, "true | true | false")
	for person, want := range map[string]bool{"al": true, "bo": false} {
		zipped, err := s.Privacy.Export(t.Context(), s.Caller("admin"), s.request("ACCESS FOR (email = '"+person+"@example.org')").ID)
		s.Must(err)
		archive, err := zip.NewReader(bytes.NewReader(zipped), int64(len(zipped)))
		s.Must(err)
		text, err := fs.ReadFile(archive, "index.json")
		s.Must(err)
		var index struct {
			Tables []struct{ Recipients []string }
		}
		s.Must(json.Unmarshal(text, &index))
		if named := index.Tables[0].Recipients; slices.Contains(named, "acme") != want || slices.Contains(named, "other") {
			t.Errorf("%s is told of %q", person, named)
		}
	}
}

func TestASharedFeedShowsAnErasuresDelete(t *testing.T) {
	s := newSite(t)
	s.SQL(tagEmail + "ALTER SHARE s ALTER TABLE t WITH HISTORY")
	s.rows("acme", "t", since(1))
	s.SQL("CREATE REQUEST ERASURE FOR (email = 'bo@example.org')")
	s.Must(s.Erasure.Work(t.Context()))
	s.ExpectRows("SELECT step FROM system.privacy.requests", "awaiting_consumers")
	s.expect("acme", "t", "2 | bo@example.org | us | delete", since(3))
	s.Must(s.Erasure.Work(t.Context()))
	s.ExpectRows("SELECT outcome FROM system.privacy.requests", "erased")
	s.expect("acme", "t", "", since(3))
	if found := testenv.Residue(t, s.Dir, "bo@example.org"); found != "" {
		t.Error(found)
	}
}

func TestARecipientWhoMissesTheDeleteIsNamed(t *testing.T) {
	s := newSite(t, impatient)
	s.SQL(tagEmail + "ALTER SHARE s ALTER TABLE t WITH HISTORY")
	s.rows("acme", "t", since(1))
	if kept := fmt.Sprint(s.request("ERASURE FOR (email = 'bo@example.org')").Report.Kept); !strings.Contains(kept, "recipient acme of") {
		t.Error(kept)
	}
}

func impatient(o *warehouse.Options) { o.Erasure.ConsumerGrace = time.Nanosecond }
