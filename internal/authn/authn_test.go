package authn

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/keys"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/metastore/metastoretest"
	"github.com/govd/govd/scim"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// world is an authority, a provisioned user whose externalId is "oid", and an
// issuer on loopback.
type world struct {
	*Authority
	t         *testing.T
	user, url string
	published atomic.Pointer[map[string]*rsa.PrivateKey]
	fetches   atomic.Int32
}

var first, second = must(rsa.GenerateKey(rand.Reader, 2048)), must(rsa.GenerateKey(rand.Reader, 2048))

func newWorld(t *testing.T) *world {
	w, ctx, db := &world{t: t}, t.Context(), metastoretest.New(t)
	w.published.Store(&map[string]*rsa.PrivateKey{"first": first})
	server := httptest.NewServer(http.HandlerFunc(w.serveKeys))
	t.Cleanup(server.Close)
	w.url = server.URL
	master := keys.Master{File: filepath.Join(t.TempDir(), "key")}
	must(0, master.Generate())
	w.Authority = must(Open(ctx, db, must(keys.Open(ctx, db, master)), must(scim.Open(ctx, db)),
		[]Issuer{{URL: w.url, Audience: "app", Claim: "oid", Attribute: "externalId"}}))
	w.provision("POST", "", `{"userName":"ana","externalId":"oid"}`)
	w.user = must(w.directory.Lookup(ctx, db, "ana")).ID
	return w
}

func (w *world) serveKeys(out http.ResponseWriter, r *http.Request) {
	published := w.published.Load()
	if published == nil {
		out.WriteHeader(http.StatusBadGateway)
		return
	}
	if r.URL.Path == "/token" {
		w.serveToken(out, r)
		return
	}
	if r.URL.Path != "/keys" {
		fmt.Fprintf(out, `{"issuer":%q,"jwks_uri":"%[1]s/keys","authorization_endpoint":%[1]q,"token_endpoint":"%[1]s/token"}`, w.url)
		return
	}
	w.fetches.Add(1)
	set := []map[string]string{{"kty": "oct", "kid": "shared", "k": "c2VjcmV0"}, {"kty": "novel"}}
	for id, key := range *published {
		set = append(set, map[string]string{"kty": "RSA", "kid": id, "e": "AQAB", "n": base64.RawURLEncoding.EncodeToString(key.N.Bytes())})
	}
	_ = json.NewEncoder(out).Encode(map[string]any{"keys": set})
}

func (w *world) Read(ctx context.Context, _ string, _ map[string]string, do func(metastore.Querier) error) error {
	return w.db.View(ctx, do)
}

func (w *world) Change(ctx context.Context, _ string, _ map[string]string, do func(*metastore.Tx) error) error {
	return w.db.Update(ctx, do)
}

func (w *world) provision(method, id, body string) {
	out := httptest.NewRecorder()
	scim.Endpoint{Gate: w}.ServeHTTP(out, httptest.NewRequest(method, scim.Path+"/Users/"+id, strings.NewReader(body)))
	if out.Code >= 300 {
		w.t.Fatal(out.Body)
	}
}

func (w *world) setActive(active bool) {
	w.provision("PATCH", w.user, fmt.Sprintf(`{"Operations":[{"op":"replace","path":"active","value":%v}]}`, active))
}

func (w *world) update(do func(*metastore.Tx) error) { must(0, w.db.Update(w.t.Context(), do)) }

func (w *world) issue(principal string) (id, token string) {
	w.update(func(tx *metastore.Tx) error {
		t, secret, err := w.Issue(w.t.Context(), tx, principal, "", time.Hour)
		id, token = t.ID, secret.Reveal()
		return err
	})
	return id, token
}

// sign makes a good outside token, but for the changes; nil drops a claim.
func (w *world) sign(method jwt.SigningMethod, id string, key any, changes jwt.MapClaims) string {
	claims := jwt.MapClaims{"iss": w.url, "aud": "app", "oid": "oid", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, v any) bool { return v == nil })
	token := jwt.NewWithClaims(method, claims)
	token.Header["kid"] = id
	return must(token.SignedString(key))
}

func (w *world) accepts(token string) {
	w.t.Helper()
	if bearer, err := w.Verify(w.t.Context(), token); err != nil || bearer.Principal.ID != w.user || bearer.SCIM {
		w.t.Errorf("a good token gave %+v, %v", bearer, err)
	}
}

func (w *world) refuses(what, token, reason string) {
	w.t.Helper()
	if _, err := w.Verify(w.t.Context(), token); !fault.Is(err, fault.Unauthenticated) || !strings.Contains(err.Error(), reason) {
		w.t.Errorf("%s: %v, want a refusal with %q", what, err, reason)
	}
}

func TestForgedTokensAreRefused(t *testing.T) {
	w := newWorld(t)
	rs256 := func(changes jwt.MapClaims) string { return w.sign(jwt.SigningMethodRS256, "first", first, changes) }
	w.accepts(rs256(nil))
	public := pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: must(x509.MarshalPKIXPublicKey(&first.PublicKey))})
	id, _ := w.issue(w.user)
	own := jwt.MapClaims{"iss": self, "aud": self, "jti": id}
	ownKey := must(w.ring.Current(t.Context(), w.db, signingKey))
	w.accepts(w.sign(jwt.SigningMethodEdDSA, "1", ownKey.Signer(), own))
	for what, c := range map[string][2]string{
		"alg none":          {w.sign(jwt.SigningMethodNone, "first", jwt.UnsafeAllowNoneSignatureType, nil), "algorithm"},
		"HMAC, public key":  {w.sign(jwt.SigningMethodHS256, "first", public, nil), "algorithm"},
		"HMAC, listed key":  {w.sign(jwt.SigningMethodHS256, "shared", []byte("secret"), nil), "algorithm"},
		"wrong issuer":      {rs256(jwt.MapClaims{"iss": w.url + "/"}), "issuer"},
		"wrong audience":    {rs256(jwt.MapClaims{"aud": "other"}), "audience"},
		"no audience":       {rs256(jwt.MapClaims{"aud": nil}), "lacks"},
		"no expiry":         {rs256(jwt.MapClaims{"exp": nil}), "lacks"},
		"expired":           {rs256(jwt.MapClaims{"exp": time.Now().Unix() - 60}), "expired"},
		"early":             {rs256(jwt.MapClaims{"nbf": time.Now().Unix() + 60}), "not valid yet"},
		"no claim":          {rs256(jwt.MapClaims{"oid": nil}), "lacks the claim"},
		"stranger":          {rs256(jwt.MapClaims{"oid": "other"}), "must match"},
		"unknown key":       {w.sign(jwt.SigningMethodRS256, "second", second, nil), "does not publish"},
		"wrong key":         {w.sign(jwt.SigningMethodRS256, "first", second, nil), "signature"},
		"own, alg none":     {w.sign(jwt.SigningMethodNone, "1", jwt.UnsafeAllowNoneSignatureType, own), "algorithm"},
		"own, HMAC":         {w.sign(jwt.SigningMethodHS256, "1", []byte(ownKey.Signer()[32:]), own), "algorithm"},
		"own, unknown key":  {w.sign(jwt.SigningMethodEdDSA, "2", ownKey.Signer(), own), "unknown key"},
		"own, never issued": {w.sign(jwt.SigningMethodEdDSA, "1", ownKey.Signer(), jwt.MapClaims{"iss": self, "aud": self}), "did not issue"},
		"not a JWT":         {"abc", "not a JWT"},
	} {
		w.refuses(what, c[0], c[1])
	}
}

func TestABearerExpiresWithAnIssuersToken(t *testing.T) {
	w, end := newWorld(t), time.Now().Add(5*time.Minute).Unix()
	bearer := must(w.Verify(t.Context(), w.sign(jwt.SigningMethodRS256, "first", first, jwt.MapClaims{"exp": end})))
	if bearer.Expires.Unix() != end {
		t.Errorf("it expires at %v", bearer.Expires)
	}
}

func TestLeaversLoseAccess(t *testing.T) {
	w := newWorld(t)
	id, revoked := w.issue(w.user)
	_, kept := w.issue(w.user)
	outside := w.sign(jwt.SigningMethodRS256, "first", first, nil)
	w.update(func(tx *metastore.Tx) error { return w.Revoke(t.Context(), tx, id) })
	w.setActive(false)
	w.refuses("own token", kept, "deactivated")
	w.refuses("outside token", outside, "deactivated")
	w.setActive(true)
	w.accepts(kept)
	w.refuses("revoked, after reactivation", revoked, "revoked")
	w.provision("DELETE", w.user, "")
	w.provision("POST", "", `{"userName":"ana"}`)
	w.refuses("a namesake's token", kept, "deleted")
}

func TestSigningKeyRotation(t *testing.T) {
	w := newWorld(t)
	rotate := func(revoke bool) {
		w.update(func(tx *metastore.Tx) error { _, err := w.RotateKey(t.Context(), tx, revoke); return err })
	}
	oldKey := must(w.ring.Current(t.Context(), w.db, signingKey))
	_, before := w.issue(w.user)
	rotate(false)
	id, after := w.issue(w.user)
	w.accepts(before)
	w.accepts(after)
	w.refuses("a new token under the old key",
		w.sign(jwt.SigningMethodEdDSA, "1", oldKey.Signer(), jwt.MapClaims{"iss": self, "aud": self, "jti": id}), "did not issue")
	rotate(true)
	w.refuses("revoked with the key", after, "revoked")
}

func TestIssuerRotationAfterABurstOfUnknownKeys(t *testing.T) {
	w := newWorld(t)
	old := w.sign(jwt.SigningMethodRS256, "first", first, nil)
	w.accepts(old)
	var burst []string
	for i := range 100 {
		burst = append(burst, w.sign(jwt.SigningMethodRS256, fmt.Sprint(i), second, nil))
	}
	var wg sync.WaitGroup
	for _, token := range burst {
		wg.Go(func() { w.refuses("made-up key id", token, "does not publish") })
	}
	wg.Wait()
	if n := w.fetches.Load(); n > 10 {
		t.Errorf("the burst caused %d fetches", n)
	}
	w.published.Store(&map[string]*rsa.PrivateKey{"second": second})
	w.accepts(w.sign(jwt.SigningMethodRS256, "second", second, nil))
	w.refuses("withdrawn key", old, "does not publish")
}

func TestKeysOfAnIssuerThatIsDownExpire(t *testing.T) {
	w := newWorld(t)
	token := w.sign(jwt.SigningMethodRS256, "first", first, nil)
	w.accepts(token)
	w.published.Store(nil)
	w.issuers[w.url].fetched = time.Now().Add(-keysFresh)
	w.accepts(token)
	w.issuers[w.url].fetched = time.Now().Add(-keysStale)
	if _, err := w.Verify(t.Context(), token); !fault.Is(err, fault.Unavailable) {
		t.Errorf("stale keys gave %v", err)
	}
}

func TestIssuerSettings(t *testing.T) {
	if got := (Issuer{URL: "http://idp.example"}).Problems(); len(got) != 4 {
		t.Errorf("problems = %q", got)
	}
}

func TestAWithdrawnKeyIsRefusedAtOnceAfterAnIdleSpell(t *testing.T) {
	w := newWorld(t)
	token := w.sign(jwt.SigningMethodRS256, "first", first, nil)
	w.accepts(token)
	w.published.Store(&map[string]*rsa.PrivateKey{"second": second})
	w.issuers[w.url].fetched = time.Now().Add(-keysFresh)
	w.refuses("a withdrawn key", token, "does not publish")
}

func TestOnlyAGoodSignatureSaysWhoTried(t *testing.T) {
	w := newWorld(t)
	past := time.Now().Add(-time.Hour).Unix()
	for name, c := range map[string]struct {
		key    *rsa.PrivateKey
		claims jwt.MapClaims
		user   string
		who    UnknownUser
	}{
		"expired":       {first, jwt.MapClaims{"exp": past}, w.user, UnknownUser{}},
		"unprovisioned": {first, jwt.MapClaims{"oid": "other", "sub": "s-1"}, "", UnknownUser{w.url, "s-1"}},
		"with no sub":   {first, jwt.MapClaims{"oid": "other", "exp": past}, "", UnknownUser{w.url, "other"}},
		"forged":        {second, jwt.MapClaims{"exp": past, "sub": "s-1"}, "", UnknownUser{}},
	} {
		bearer, err := w.Verify(t.Context(), w.sign(jwt.SigningMethodRS256, "first", c.key, c.claims))
		if !fault.Is(err, fault.Unauthenticated) || bearer.Principal.ID != c.user || bearer.Unknown != c.who {
			t.Errorf("%s: %+v, %v", name, bearer, err)
		}
	}

	id, _ := w.issue(w.user)
	key := must(w.ring.Current(t.Context(), w.db, signingKey))
	expired := w.sign(jwt.SigningMethodEdDSA, "1", key.Signer(), jwt.MapClaims{"iss": self, "aud": self, "jti": id, "exp": past})
	if bearer, err := w.Verify(t.Context(), expired); !fault.Is(err, fault.Unauthenticated) || bearer.Principal.ID != w.user || bearer.TokenID != id {
		t.Errorf("govd's own: %+v, %v", bearer, err)
	}
}

// serveToken takes one code, from a client that has no secret.
func (w *world) serveToken(out http.ResponseWriter, r *http.Request) {
	out.Header().Set("Content-Type", "application/json")
	if r.FormValue("code") != "good" || r.FormValue("client_id") != "app" || r.Header.Get("Authorization") != "" {
		out.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(out, `{"error":"invalid_grant","error_description":"not for ana@example.com"}`)
		return
	}
	fmt.Fprintf(out, `{"access_token":"unused","id_token":%q}`, w.sign(jwt.SigningMethodRS256, "first", first, jwt.MapClaims{"nonce": "n"}))
}

func TestLoginOfAPublicClient(t *testing.T) {
	w := newWorld(t)
	login := Login{Issuer: w.url, ClientID: "app", Nonce: "n", Verifier: "v"}
	if bearer, err := w.FinishLogin(t.Context(), login, "good"); err != nil || bearer.Principal.ID != w.user {
		t.Errorf("%+v, %v", bearer, err)
	}
	_, err := w.FinishLogin(t.Context(), login, "bad")
	if !fault.Is(err, fault.Unauthenticated) || strings.Contains(fault.From(err).ForCaller(), "ana@") {
		t.Errorf("a refusal must not quote the issuer: %v", err)
	}
}
