package httpapi_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/govd/govd/internal/config"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/server/console"
	"github.com/govd/govd/internal/warehouse/warehousetest"
)

// openRoutes are the operations that do not answer 403 to a user who holds nothing, with the status that they give.
// None may reveal or touch what is someone else's.
var openRoutes = map[string]int{
	"getCertificateKey":  200, // a public key
	"listTokens":         200, // asks the policy whether to list more than the caller's own
	"listStatements":     200, // likewise
	"listAccessRequests": 200, // likewise
	"listAccessReviews":  200, // only those that the caller manages
	"cancelStatement":    404, // finds only what listStatements would list
	"getPage":            404, // a page goes only to whoever ran the statement, which passed the gate then
	"closeResult":        404, // likewise
}

// otherRoutes are those outside the document, by a regular expression for their patterns. Each has a request, and the
// status that it gets without a token and from a user who holds nothing.
var otherRoutes = []struct {
	patterns, request   string
	anonymous, signedIn int
}{
	{`/scim/v2/?`, "GET /scim/v2/Users", 401, 403},
	{`GET /openapi.*`, "GET /openapi.yaml", 401, 200},                                   // the same for every installation
	{`GET /metrics`, "GET /metrics", 401, 200},                                          // counts, with no names
	{``, "GET /healthz", 200, 200},                                                      // says only that the process is up
	{``, "GET /readyz", 200, 200},                                                       // and that it can serve
	{`/console/api/v1/.*`, "GET /console/api/v1/requests", 401, 403},                    // passed on to the API
	{`GET /console/(\{\$\}|\w+\.(js|css|svg))`, "GET /console/", 200, 200},              // static files
	{`(GET|POST|DELETE) /console/session`, "GET /console/session", 200, 200},            // the caller's own session
	{`GET /console/(login|callback|enter/\{code\})`, "GET /console/callback", 302, 302}, // signing in
}

// routeFixture is a warehouse that holds one of each thing that a route can name, all of them admin's.
type routeFixture struct {
	*warehousetest.Warehouse
	handler http.Handler
	// routes are the patterns that the API and the console serve.
	routes  []string
	schemas map[string]*schema
	// values has what to send for a required field or parameter, by its name. A path's parameter is named with the
	// part before it, as in "tokens/{id}".
	values map[string]any
}

type schema struct {
	Ref        string `json:"$ref"`
	Required   []string
	Properties map[string]*schema
	Items      *schema
}

type operation struct {
	OperationID string
	Parameters  []huma.Param
	RequestBody struct {
		Content map[string]struct{ Schema *schema }
	}
}

func (f *routeFixture) token(principal string) (id, secret string) {
	if err := f.DB.Update(f.T.Context(), func(tx *metastore.Tx) error {
		token, text, err := f.Tokens.Issue(f.T.Context(), tx, principal, "", time.Hour)
		id, secret = token.ID, text.Reveal()
		return err
	}); err != nil {
		f.T.Fatal(err)
	}
	return id, secret
}

func (f *routeFixture) call(token, method, path, body string) *httptest.ResponseRecorder {
	r, reply := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
	r.Header.Set("Authorization", "Bearer "+token)
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Govd-Console", "1")
	r.AddCookie(&http.Cookie{Name: "govd_session", Value: token})
	f.handler.ServeHTTP(reply, r)
	return reply
}

func newRouteFixture(t *testing.T) (f *routeFixture, admin string) {
	f = &routeFixture{Warehouse: warehousetest.New(t)}
	api := newServer(f.Warehouse)
	pages, err := console.New(api, config.Default())
	if err != nil {
		t.Fatal(err)
	}
	f.handler, f.routes = pages, slices.Concat(api.Routes(), pages.Routes())
	f.Run("admin", `CREATE USER nobody; CREATE SERVICE PRINCIPAL robot; CREATE VAULT safe;
		CREATE TABLE t AS SELECT 'p@example.org' AS email, 'text' AS note FROM range(2);
		ALTER TABLE t ALTER COLUMN email SET TAGS ('pii' = 'email', 'subject' = 'email');
		CREATE REQUEST ERASURE FOR (email = 'p@example.org') OPTIONS (id = 'filed', await_approval = 'true');
		REQUEST SELECT ON TABLE t UNTIL now() + INTERVAL 1 DAY REASON 'a report'; CREATE ACCESS REVIEW ON TABLE t`)
	_, admin = f.token(f.Caller("admin").ID)
	spare, _ := f.token(f.Caller("admin").ID)
	// A paged result is also a running statement.
	var first struct {
		Next string `json:"next_page"`
	}
	_ = json.Unmarshal(f.call(admin, "POST", "/api/v1/sql", `{"statement": "SELECT * FROM t", "page_size": 1}`).Body.Bytes(), &first)
	t.Cleanup(func() { f.call(admin, "DELETE", "/api/v1/sql/pages/"+first.Next, "") })
	checkpoint, err := f.Audit.Checkpoint(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	f.values = map[string]any{
		"requests/{id}": "filed", "tokens/{id}": spare, "vaults/{name}": "safe", "pages/{page}": first.Next,
		"statements/{id}": f.Run("admin", "SHOW STATEMENTS")[0][:36],
		"events/{id}":     f.Run("admin", "SELECT event_id FROM system.access.audit LIMIT 1")[0],
		"statement":       "SELECT * FROM t", "table": "t", "column": "t.note", "checkpoint": checkpoint,
		"subject_request_type": "erasure", "identity_type": "email", "identity_value": "p@example.org",
		"file":                 "GRANT SELECT ON TABLE t TO users",
		"access-requests/{id}": 1, "access-reviews/{id}": 1, "object_type": "TABLE", "object_name": "t", "privileges": []string{"SELECT"},
		"until": time.Now().Add(time.Hour), "reason": "a report", "decision": "revoke",
		"values": []string{"a"}, "tokens": []string{"a"},
	}
	return f, admin
}

// example makes the least value that a schema requires.
func (f *routeFixture) example(name string, s *schema) any {
	switch value, given := f.values[name]; {
	case given:
		return value
	case s != nil && s.Ref != "":
		s = f.schemas[strings.TrimPrefix(s.Ref, "#/components/schemas/")]
		fields := map[string]any{}
		for _, field := range s.Required {
			fields[field] = f.example(field, s.Properties[field])
		}
		return fields
	case s != nil && s.Items != nil:
		return []any{f.example("an item of "+name, s.Items)}
	}
	f.T.Fatalf("newRouteFixture needs a value for %q", name)
	return nil
}

func (f *routeFixture) request(path string, op operation) (url, body string) {
	parts := strings.Split(path, "/")
	for i, part := range parts {
		if strings.HasPrefix(part, "{") {
			parts[i] = fmt.Sprint(f.example(parts[i-1]+"/"+part, nil))
		}
	}
	url = strings.Join(parts, "/") + "?"
	for _, p := range op.Parameters {
		if p.In == "query" && p.Required {
			url += fmt.Sprint(p.Name, "=", f.example(p.Name, nil), "&")
		}
	}
	if s := op.RequestBody.Content["application/json"].Schema; s != nil {
		text, _ := json.Marshal(f.example("the body of "+op.OperationID, s))
		body = string(text)
	}
	return url, body
}

// expectEvent fails unless a reply has a status, and the gate audited its request once with that status.
func (f *routeFixture) expectEvent(name string, reply *httptest.ResponseRecorder, status int) {
	f.T.Helper()
	events := f.Run("admin", "SELECT response.status_code FROM system.access.audit WHERE service_name <> 'http' AND request_id = '"+
		reply.Header().Get("X-Request-Id")+"'")
	if reply.Code != status || !slices.Equal(events, []string{fmt.Sprint(status)}) {
		f.T.Errorf("%s: want %d, got %d with the events %q: %s", name, status, reply.Code, events, reply.Body)
	}
}

// checkOtherRoutes fails on a route that is neither in the document nor in otherRoutes.
func (f *routeFixture) checkOtherRoutes(nobody string) {
	for _, other := range otherRoutes {
		f.routes = slices.DeleteFunc(f.routes, regexp.MustCompile("^("+other.patterns+")$").MatchString)
		method, path, _ := strings.Cut(other.request, " ")
		anonymous, signedIn := f.call("", method, path, "").Code, f.call(nobody, method, path, "").Code
		if anonymous != other.anonymous || signedIn != other.signedIn {
			f.T.Errorf("%s: %d without a token, and %d with one", other.request, anonymous, signedIn)
		}
	}
	if len(f.routes) > 0 {
		f.T.Errorf("these routes are neither in the document nor in otherRoutes: %q", f.routes)
	}
}

// Each operation in the served document is called by a user who holds nothing, and must be refused by the policy. A
// route that skips the gate leaves no event, one that asks the policy nothing gets 500, and one that is open gets 200.
func TestEveryRouteAsksThePolicy(t *testing.T) {
	f, admin := newRouteFixture(t)
	_, nobody := f.token(f.Caller("nobody").ID)
	_, provisioner := f.token("")
	var document struct {
		Paths      map[string]map[string]operation
		Components struct{ Schemas map[string]*schema }
	}
	if err := json.Unmarshal(f.call(nobody, "GET", "/openapi.json", "").Body.Bytes(), &document); err != nil {
		t.Fatal(err)
	}
	f.schemas = document.Components.Schemas
	unseen := maps.Clone(openRoutes)
	for path, operations := range document.Paths {
		for method, op := range operations {
			url, body := f.request(path, op)
			method = strings.ToUpper(method)
			f.routes = slices.DeleteFunc(f.routes, func(route string) bool { return route == method+" "+path })
			if reply := f.call("", method, url, body); reply.Code != http.StatusUnauthorized {
				t.Errorf("%s without a token: %d", op.OperationID, reply.Code)
			}
			if code := f.call(provisioner, method, url, body).Code; code != http.StatusForbidden &&
				(code != http.StatusNotFound || openRoutes[op.OperationID] != code) {
				t.Errorf("%s with a SCIM token: %d", op.OperationID, code)
			}
			reply := f.call(nobody, method, url, body)
			f.expectEvent(op.OperationID, reply, cmp.Or(openRoutes[op.OperationID], http.StatusForbidden))
			if delete(unseen, op.OperationID); reply.Code == http.StatusOK && strings.Contains(reply.Body.String(), "admin") {
				t.Errorf("%s shows what is admin's: %s", op.OperationID, reply.Body)
			}
		}
	}
	if len(unseen) > 0 {
		t.Errorf("the document lacks %v", unseen)
	}
	f.checkOtherRoutes(nobody)
	// What the requests named exists, and is as it was.
	for path, holds := range map[string]string{
		"/access-requests/1": `"pending"`, "/access-reviews/1": `"open"`,
		"/requests/filed": `"pending"`, "/statements": f.values["statements/{id}"].(string),
		fmt.Sprint("/audit/events/", f.values["events/{id}"], "/proof"): "",
	} {
		if reply := f.call(admin, "GET", "/api/v1"+path, ""); reply.Code != http.StatusOK || !strings.Contains(reply.Body.String(), holds) {
			t.Errorf("%s: %d %s", path, reply.Code, reply.Body)
		}
	}
	if reply := f.call(admin, "GET", fmt.Sprint("/api/v1/sql/pages/", f.values["pages/{page}"]), ""); reply.Code != http.StatusOK {
		t.Errorf("the page: %d %s", reply.Code, reply.Body)
	}
}
