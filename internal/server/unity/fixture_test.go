package unity_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/govd/govd/internal/config"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/server"
	"github.com/govd/govd/internal/server/httpapi"
	"github.com/govd/govd/internal/server/unity"
	"github.com/govd/govd/internal/warehouse/warehousetest"
)

type fixture struct {
	*warehousetest.Warehouse
	api     *unity.Server
	handler http.Handler
	tokens  map[string]string
}

func newFixture(t *testing.T, script string) *fixture {
	t.Parallel()
	f := &fixture{Warehouse: warehousetest.New(t), tokens: map[string]string{}}
	f.Run("admin", script)
	f.serve("127.0.0.1:0")
	return f
}

func (f *fixture) serve(s3Listen string) {
	c := config.Default()
	c.Server.S3Listen = s3Listen
	core := server.New(f.Warehouse.Warehouse, c.Limits)
	f.api = unity.New(core, c)
	f.handler = httpapi.New(core, c).Handler(f.api)
}

func (f *fixture) signIn(name, id string) {
	f.Must(f.DB.Update(f.T.Context(), func(tx *metastore.Tx) error {
		_, text, err := f.Tokens.Issue(f.T.Context(), tx, id, "", 10*time.Minute)
		f.tokens[name] = text.Reveal()
		return err
	}))
}

// call sends a request such as `POST /catalogs {"name": "c"}`.
func (f *fixture) call(user, request string) *httptest.ResponseRecorder {
	if _, known := f.tokens[user]; !known {
		f.signIn(user, f.Caller(user).ID)
	}
	parts := append(strings.SplitN(request, " ", 3), "")
	r, reply := httptest.NewRequest(parts[0], unity.Path+parts[1], strings.NewReader(parts[2])), httptest.NewRecorder()
	r.Header.Set("Authorization", "Bearer "+f.tokens[user])
	f.handler.ServeHTTP(reply, r)
	return reply
}

// expect checks a reply's status, and that its body has each part, or lacks one that starts with "!".
func (f *fixture) expect(user, request string, status int, parts ...string) string {
	f.T.Helper()
	reply := f.call(user, request)
	body := reply.Body.String()
	if reply.Code != status {
		f.T.Errorf("%s as %s: got %d, want %d: %s", request, user, reply.Code, status, body)
		return body
	}
	for _, part := range parts {
		if text, lacks := strings.CutPrefix(part, "!"); strings.Contains(body, text) == lacks {
			f.T.Errorf("%s as %s: want %s in %s", request, user, part, body)
		}
	}
	return body
}

// events gives the action and decision of each audit event of a request.
func (f *fixture) events(reply *httptest.ResponseRecorder) string {
	return strings.Join(f.SQL("SELECT concat(action_name, ' ', decision) FROM system.access.audit WHERE request_id = '"+
		reply.Header().Get("X-Request-Id")+"' ORDER BY 1"), ", ")
}

// field gives the first string of a name in a JSON body.
func field(body, name string) string {
	_, rest, _ := strings.Cut(body, `"`+name+`":"`)
	value, _, _ := strings.Cut(rest, `"`)
	return value
}
