package e2e

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// provider signs in whoever comes, with the claims that it is given. Its code is the request for it.
func provider(t *testing.T, claims *atomic.Value) string {
	public, private, _ := ed25519.GenerateKey(nil)
	encode := base64.RawURLEncoding.EncodeToString
	var issuer string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var reply object
		switch r.URL.Path {
		case "/.well-known/openid-configuration":
			reply = object{"issuer": issuer, "jwks_uri": issuer + "/keys", "authorization_endpoint": issuer + "/authorize", "token_endpoint": issuer + "/token"}
		case "/keys":
			reply = object{"keys": []object{{"kty": "OKP", "crv": "Ed25519", "kid": "1", "x": encode(public)}}}
		case "/authorize":
			w.Header().Set("Content-Type", "text/html")
			fmt.Fprintf(w, `<a href="%s?%s">Yes, it is me</a>`, r.FormValue("redirect_uri"), url.Values{"state": {r.FormValue("state")}, "code": {r.URL.RawQuery}}.Encode())
			return
		case "/token":
			asked, challenge := must(url.ParseQuery(r.FormValue("code"))), sha256.Sum256([]byte(r.FormValue("code_verifier")))
			if id, secret, _ := r.BasicAuth(); id != "console" || secret != "hush" || encode(challenge[:]) != asked.Get("code_challenge") || r.FormValue("redirect_uri") != asked.Get("redirect_uri") {
				w.WriteHeader(http.StatusBadRequest)
				return
			}
			all := jwt.MapClaims{"iss": issuer, "aud": "console", "sub": "ana", "nonce": asked.Get("nonce"), "exp": time.Now().Add(time.Minute).Unix()}
			maps.Copy(all, claims.Load().(object))
			token := jwt.NewWithClaims(jwt.SigningMethodEdDSA, all)
			token.Header["kid"] = "1"
			reply = object{"access_token": "unused", "token_type": "Bearer", "id_token": must(token.SignedString(private))}
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(reply)
	}))
	t.Cleanup(server.Close)
	// To a browser, this is another site than govd's.
	issuer = strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
	return issuer
}

func TestSingleSignOn(t *testing.T) {
	var claims atomic.Value
	b, s, issuer := newBrowser(t), newSite(t), provider(t, &claims)
	s.serve("--config", s.file(fmt.Sprintf("issuers: [{url: %q, audience: api, claim: sub, attribute: userName}]\nconsole: {issuer: %[1]q, client_id: console, client_secret_file: %q}",
		issuer, s.file("hush\n"))))
	s.provision(s.token("scim"), "Users", `{"userName":"ana"}`)
	signIn := func(with object) {
		claims.Store(with)
		b.open(s.url)
		b.press("Continue with single sign-on")
		b.press("Yes, it is me")
	}
	for _, wrong := range []object{{"nonce": "another"}, {"aud": "api"}, {"sub": "stranger"}} {
		signIn(wrong)
		b.shoot("sso-failed", "You were not signed in")
	}

	// A sign-in that began in another browser cannot be finished in this one.
	claims.Store(object{})
	b.open(s.call("", "GET", "/console/login", "").header.Get("Location"))
	b.press("Yes, it is me")
	b.see("You were not signed in")
	began := s.call("", "GET", "/console/login", "")
	cookie, _, _ := strings.Cut(began.header.Get("Set-Cookie"), ";")
	code := url.QueryEscape(must(url.Parse(began.header.Get("Location"))).RawQuery)
	if to := s.call("", "GET", "/console/callback?state=other&code="+code, "", "Cookie", cookie).header.Get("Location"); !strings.Contains(to, "failed") {
		t.Errorf("with the wrong state: %s", to)
	}

	signIn(object{})
	b.shoot("catalog-empty", "ana", "Nothing to see yet")
	b.press("Sign out")
	b.see("Access token")
	if tokens := s.govd("token", "list", "--dir", s.dir, "--format", "csv"); !strings.Contains(tokens, "revoked") {
		t.Errorf("signing out left:\n%s", tokens)
	}
	s.rows(s.token("admin"), "SELECT action_name, count(*) FROM system.access.audit WHERE service_name = 'console' AND action_name <> 'getSession' GROUP BY 1 ORDER BY 1",
		`[["endSession",1],["signIn",5],["startSession",1]]`)
}
