package sharing_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/govd/govd/internal/config"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/server"
	"github.com/govd/govd/internal/server/httpapi"
	"github.com/govd/govd/internal/server/sharing"
	"github.com/govd/govd/internal/warehouse/warehousetest"
)

const table = "/shares/S/schemas/Default/tables/T"

type site struct {
	*warehousetest.Warehouse
	api *httpapi.Server
	// token is acme's.
	token string
}

// newSite shares a table of three files, one in each partition, without its history.
func newSite(t *testing.T) site {
	t.Parallel()
	s, c := site{Warehouse: warehousetest.New(t)}, config.Default()
	s.api = httpapi.New(server.New(s.Warehouse.Warehouse, c.Limits), c)
	s.api.Mount(sharing.Path, sharing.New(s.api.Core, c))
	s.SQL(`CREATE TABLE t PARTITIONED BY (n) TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true') AS SELECT string(id) AS text, id AS n FROM range(3);
		CREATE TABLE u (id INT); CREATE SHARE s; ALTER SHARE s ADD TABLE t; ALTER SHARE s ADD TABLE u AS other.u; CREATE SHARE closed;
		CREATE RECIPIENT acme; CREATE RECIPIENT nobody; GRANT SELECT ON SHARE s TO RECIPIENT acme`)
	s.token = s.issue("acme", time.Hour)
	return s
}

func (s site) issue(principal string, lifetime time.Duration) (token string) {
	id := s.Caller(principal).ID
	s.Must(s.DB.Update(s.T.Context(), func(tx *metastore.Tx) error {
		_, text, err := s.Tokens.Issue(s.T.Context(), tx, id, "", lifetime)
		token = text.Reveal()
		return err
	}))
	return token
}

func (s site) send(token, request, body string, headers ...string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(request, " ")
	if !strings.HasPrefix(path, "http") {
		path = sharing.Path + path
	}
	r, reply := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
	r.Header.Set("Authorization", "Bearer "+token)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	s.api.ServeHTTP(reply, r)
	return reply
}

// actions is a reply's lines, by the name of their action.
type actions map[string][]map[string]any

func (s site) ask(request, body string, headers ...string) actions {
	s.T.Helper()
	reply, all := s.send(s.token, request, body, headers...), actions{}
	if reply.Code != http.StatusOK {
		s.T.Fatalf("%s %s: %d %s", request, body, reply.Code, reply.Body)
	}
	for lines := json.NewDecoder(reply.Body); ; {
		var line map[string]map[string]any
		if err := lines.Decode(&line); err == io.EOF {
			return all
		} else if s.Must(err); len(line) != 1 {
			s.T.Fatal(line)
		}
		for name, action := range line {
			all[name] = append(all[name], action)
		}
	}
}

func (s site) expect(token, request, body string, status int, saying string) {
	s.T.Helper()
	if reply := s.send(token, request, body); reply.Code != status || !strings.Contains(reply.Body.String(), saying) {
		s.T.Errorf("%s %s: want %d and %q, got %d %s", request, body, status, saying, reply.Code, reply.Body)
	}
}

func TestEveryRouteRefusesAndAuditsWhoeverWasNotGrantedTheShare(t *testing.T) {
	s := newSite(t)
	nobody, admin := s.issue("nobody", time.Hour), s.issue("admin", time.Hour)
	s.expect(nobody, "GET /shares", "", 200, `{"items":[]}`)
	for _, request := range []string{"GET /shares/s", "GET /shares/s/schemas", "GET /shares/s/schemas/default/tables", "GET /shares/s/all-tables",
		"HEAD " + table, "GET " + table + "/version", "GET " + table + "/version?startingTimestamp=2020-01-01T00:00:00Z",
		"GET " + table + "/metadata", "POST " + table + "/query", "GET " + table + "/changes?startingVersion=0", "GET /shares/missing"} {
		s.expect("", request, "", 401, "UNAUTHENTICATED")
		s.expect(admin, request, "", 403, "takes a recipient's token")
		s.expect(nobody, request, "", 403, "no such share, or")
	}
	s.ExpectRows("SELECT count(*) FROM system.access.audit WHERE service_name = 'sharing' AND response.status_code IN (401, 403)", "33")
	s.expect(s.token, "GET http://example.com/api/v1/tokens", "", 403, "only with Delta Sharing")
}

func TestListsComeInPages(t *testing.T) {
	s := newSite(t)
	var first struct{ NextPageToken string }
	s.Must(json.Unmarshal(s.send(s.token, "GET //shares/s/all-tables?maxResults=1", "").Body.Bytes(), &first))
	s.expect(s.token, "GET /shares/s/all-tables?pageToken="+first.NextPageToken, "", 200, `{"items":[{"name":"u","schema":"other"`)
	s.expect(s.token, "GET /shares/s/schemas", "", 200, `[{"name":"default","share":"s"},{"name":"other","share":"s"}]`)
	s.expect(s.token, "GET /shares?maxResults=-1", "", 400, "maxResults")
	s.expect(s.token, "GET /shares/s/schemas/none/tables", "", 404, "no such schema")
	s.SQL("DROP TABLE u")
	s.expect(s.token, "POST /shares/s/schemas/other/tables/u/query", "{}", 404, "no such table")
}

func TestPagesOfFilesComeFromOneVersion(t *testing.T) {
	s := newSite(t)
	first := s.ask("POST "+table+"/query", `{"maxFiles": 2, "includeRefreshToken": true}`)
	s.SQL("INSERT INTO t VALUES ('new', 0), ('new', 9)")
	end := first["endStreamAction"][0]
	next := fmt.Sprintf(`{"maxFiles": 2, "pageToken": %q}`, end["nextPageToken"])
	second := s.ask("POST "+table+"/query", next)
	refreshed := s.ask("POST "+table+"/query", fmt.Sprintf(`{"refreshToken": %q, "includeRefreshToken": true}`, end["refreshToken"]))
	if len(first["file"]) != 2 || len(second["file"]) != 1 || second["endStreamAction"][0]["nextPageToken"] != nil ||
		len(refreshed["file"]) != 3 || refreshed["file"][0]["id"] != first["file"][0]["id"] {
		t.Errorf("%v\n%v\n%v", first, second, refreshed)
	}
	s.expect(s.token, "POST /shares/s/schemas/other/tables/u/query", next, 400, "another query")
	s.expect(s.token, "POST "+table+"/query", `{"version": 0}`, 400, "not shared with its history")
	s.SQL("CREATE FUNCTION hide(v STRING) RETURN 'x'; ALTER TABLE t ALTER COLUMN text SET MASK hide")
	s.expect(s.token, "POST "+table+"/query", next, 403, "query it again")
}

func TestARefreshTokenOpensNoOldVersionOfWhatIsSharedLater(t *testing.T) {
	s := newSite(t)
	for _, change := range []string{"ALTER SHARE s ALTER TABLE t PARTITION (n = 2)", "ALTER SHARE s REMOVE TABLE t; ALTER SHARE s ADD TABLE v AS default.t"} {
		end := s.ask("POST "+table+"/query", `{"includeRefreshToken": true}`)["endStreamAction"][0]
		s.SQL("CREATE OR REPLACE TABLE v AS SELECT 'deleted' AS text; DELETE FROM v; " + change)
		s.expect(s.token, "POST "+table+"/query", fmt.Sprintf(`{"refreshToken": %q}`, end["refreshToken"]), 403, "query it again")
	}
}

func TestHintsLeaveOutOnlyFilesThatCannotMatch(t *testing.T) {
	s := newSite(t)
	tree := func(op, name, valueType, value string) string {
		text, _ := json.Marshal(fmt.Sprintf(`{"op":"and","children":[{"op":%q,"children":[{"op":"literal","value":%q,"valueType":%q},`+
			`{"op":"column","name":%q,"valueType":%[3]q}]},{"op":"unknown"}]}`, op, value, valueType, name))
		return `{"jsonPredicateHints": ` + string(text) + "}"
	}
	for body, want := range map[string]int{
		`{"predicateHints": ["n >= 1"]}`: 2, "{\"predicateHints\": [\"(`text` = '2')\"]}": 1, `{"predicateHints": ["n IS NULL"]}`: 0,
		`{"predicateHints": ["n = 1 OR n = 2", "?"]}`: 3, `{"limitHint": 1}`: 1, `{"limitHint": 1, "predicateHints": ["?"]}`: 3,
		tree("lessThan", "n", "long", "1"): 1, tree("greaterThan", "text", "int", "10"): 3, `{"jsonPredicateHints": "{"}`: 3,
	} {
		if got := len(s.ask("POST "+table+"/query", body)["file"]); got != want {
			t.Errorf("%s gives %d files, want %d", body, got, want)
		}
	}
}

func TestCommitsAndChangesInBothFormats(t *testing.T) {
	s := newSite(t)
	s.SQL("ALTER SHARE s ALTER TABLE t WITH HISTORY; UPDATE t SET text = 'changed' WHERE n = 1; INSERT INTO t VALUES ('3', 1); OPTIMIZE t")
	commits := s.ask("POST "+table+"/query", `{"startingVersion": 1}`)
	if len(commits["add"]) != 2 || len(commits["remove"]) != 1 || commits["remove"][0]["version"] != 1.0 {
		t.Error(commits)
	}
	const delta = "responseFormat=delta; readerfeatures=deletionvectors; includeEndStreamAction=true"
	changes := s.ask("GET "+table+"/changes?startingVersion=1&endingVersion=1", "", "delta-sharing-capabilities", delta)
	text, _ := json.Marshal(changes)
	for _, part := range []string{`"deltaProtocol":{"minReaderVersion":1,"minWriterVersion":4}`, `"delta.enableChangeDataFeed":"true"`,
		`"deltaSingleAction":{"cdc":{`, `"partitionValues":{"n":"1"}`, `"endStreamAction"`} {
		if !strings.Contains(string(text), part) {
			t.Errorf("no %s in %s", part, text)
		}
	}
	if got := s.send(s.token, "GET "+table+"/version", "").Header().Get("Delta-Table-Version"); got != "3" {
		t.Errorf("the version is %s", got)
	}
	link := "GET " + commits["remove"][0]["url"].(string)
	s.expect("", link, "", 200, "PAR1")
	s.SQL("ALTER SHARE s ALTER TABLE t WITHOUT HISTORY")
	s.expect("", link, "", 400, "not shared with its history")
}

func TestALinkEndsWithItsToken(t *testing.T) {
	s := newSite(t)
	link := "GET " + s.ask("POST "+table+"/query", "")["file"][0]["url"].(string)
	if reply := s.send("", link, "", "Range", "bytes=-4"); reply.Code != http.StatusPartialContent || reply.Body.String() != "PAR1" {
		t.Errorf("%d %s", reply.Code, reply.Body)
	}
	s.expect("", strings.Replace(link, "/files/", "/files/AAAA", 1), "", 403, "did not issue")
	s.Must(s.DB.Update(t.Context(), func(tx *metastore.Tx) error { return s.Tokens.RevokeAll(t.Context(), tx, s.Caller("acme").ID) }))
	s.expect("", link, "", 403, "revoked")

	s.token = s.issue("acme", 2*time.Second)
	file := s.ask("POST "+table+"/query", "")["file"][0]
	time.Sleep(min(time.Until(time.UnixMilli(int64(file["expirationTimestamp"].(float64)))), 4*time.Second))
	s.expect("", "GET "+file["url"].(string), "", 403, "has expired")
}
