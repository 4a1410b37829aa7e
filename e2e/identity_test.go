package e2e

import (
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/govd/govd/internal/testenv"
)

func TestSCIMCases(t *testing.T) {
	s := newSite(t)
	s.serve()
	if status, out := s.check("scim_cases.py", s.url+"/scim/v2", s.token("scim"), testenv.Shared(t, "data/scim-cases.json")); status != 0 {
		t.Error(out)
	}
}

func (s *site) provision(token, collection, format string, args ...any) string {
	s.t.Helper()
	return s.expect(s.call(token, "POST", "/scim/v2/"+collection, fmt.Sprintf(format, args...)), 201).field("id")
}

func TestEachKindOfTokenStaysInItsPlace(t *testing.T) {
	s := newSite(t)
	s.admin("CREATE USER ana; CREATE SERVICE PRINCIPAL job")
	s.serve()
	admin, ana, scim := s.token("admin"), s.token("ana"), s.token("scim")
	s.provision(scim, "/Users/?aadOptscim062020", `{"userName":"x"}`)
	s.expect(s.sql(scim, "SELECT 1"), 403, "can only provision")
	s.expect(s.call(scim, "GET", "/api/v1/tokens", ""), 403)
	s.expect(s.call(admin, "POST", "/scim/v2/Users", `{"userName":"x"}`), 403, "scim:api:messages:2.0:Error")
	s.expect(s.call(admin, "POST", "/api/v1/tokens", `{"user":"ana"}`), 403, "--dir")
	job := s.expect(s.call(admin, "POST", "/api/v1/tokens", `{"user":"job"}`), 201)
	s.rows(job.field("token"), "SELECT current_user()", `[["job"]]`)
	if own := s.expect(s.call(ana, "GET", "/api/v1/tokens", ""), 200, `"ana"`); strings.Count(own.body, `"id"`) != 1 {
		t.Errorf("ana sees %s", own.body)
	}
	s.expect(s.call(ana, "DELETE", "/api/v1/tokens/"+job.field("id"), ""), 403)
	s.govd("token", "revoke", "--dir", s.dir, job.field("id"))
	s.expect(s.sql(job.field("token"), "SELECT 1"), 401, "revoked")
	s.govd("token", "rotate-key", "--dir", s.dir, "--revoke-earlier")
	s.expect(s.sql(admin, "SELECT 1"), 401)
	s.rows(s.token("admin"), "SELECT 1", "[[1]]")
}

func TestALeaverLosesAccessOnTheNextCall(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"issuer":"http://%s","jwks_uri":"http://%[1]s/keys","keys":[{"kty":"OKP","crv":"Ed25519","x":%q}]}`,
			r.Host, base64.RawURLEncoding.EncodeToString(public))
	}))
	defer issuer.Close()
	s := newSite(t)
	s.serve("--config", s.file("issuers: [{url: '"+issuer.URL+"', audience: govd, claim: oid, attribute: externalId}]"))
	admin, scim := s.token("admin"), s.token("scim")
	id := s.provision(scim, "Users", `{"userName":"ana","externalId":"42","title":"Marker","password":"Marker"}`)
	group := s.provision(scim, "Groups", `{"displayName":"support","members":[{"value":%q}]}`, id)
	s.admin("CREATE GROUP admins; CREATE SCHEMA hers; ALTER SCHEMA hers OWNER TO ana")
	own, outside := s.token("ana"), must(jwt.NewWithClaims(jwt.SigningMethodEdDSA, jwt.MapClaims{
		"iss": issuer.URL, "aud": "govd", "oid": "42", "groups": []string{"admins"}, "exp": time.Now().Add(time.Hour).Unix()}).SignedString(private))
	const who = "SELECT current_user(), is_member('support'), is_member('admins'), user_attribute('title')"
	s.rows(outside, who, `[["ana",true,false,"Marker"]]`)

	s.expect(s.call(scim, "PATCH", "/scim/v2/Users/"+id, `{"Operations":[{"op":"Replace","path":"active","value":"False"}]}`), 200)
	s.expect(s.sql(own, who), 401, "deactivated")
	s.expect(s.sql(outside, who), 401, "deactivated")
	s.expect(s.call(scim, "DELETE", "/scim/v2/Users/"+id, ""), 204)
	s.provision(scim, "Users", `{"userName":"ana"}`)
	s.expect(s.sql(own, who), 401)
	s.rows(s.token("ana"), who, `[["ana",false,false,null]]`)
	s.expect(s.sql(s.token("ana"), "DROP SCHEMA hers"), 403)

	var patches sync.WaitGroup
	for i := range 50 {
		patches.Go(func() {
			add := fmt.Sprintf(`{"Operations":[{"op":"add","path":"members","value":[{"value":%q}]}]}`, s.provision(scim, "Users", `{"userName":"u%d"}`, i))
			s.expect(s.call(scim, "PATCH", "/scim/v2/Groups/"+group, add), 204)
		})
	}
	patches.Wait()
	if n := strings.Count(s.call(scim, "GET", "/scim/v2/Groups/"+group, "").body, `"display"`); n != 50 {
		t.Errorf("%d members after 50 concurrent PATCHes", n)
	}
	s.rows(admin, "SELECT object_type, object_name, owner, owner_state FROM system.access.orphaned_objects", `[["SCHEMA","main.hers","ana","deleted"]]`)
	s.rows(admin, "SELECT user_identity.email FROM system.access.audit WHERE action_name = 'signIn' ORDER BY seq", `[["ana"],["ana"],["ana"]]`)
	if events := s.govd("audit", "tail", "--dir", s.dir); strings.Contains(events, "Marker") || !strings.Contains(events, `"deleteUser"`) {
		t.Error("the audit log holds an attribute's value, or lacks the deletion")
	}
}
