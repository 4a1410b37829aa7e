package console

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"net/http"
	"os"
	"strings"

	"github.com/govd/govd/internal/authn"
	"github.com/govd/govd/internal/config"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/personal"
)

const (
	// loginCookie ties a sign-in to the browser that began it.
	loginCookie = "govd_login"
	// sessionComment marks the tokens that the console has made.
	sessionComment = "console session"
)

func readSecret(file config.Path) (string, error) {
	if file == "" {
		return "", nil
	}
	secret, err := os.ReadFile(string(file))
	if err != nil {
		return "", fault.New(fault.Invalid, "cannot read console.client_secret_file: %w", err)
	}
	return strings.TrimSpace(string(secret)), nil
}

// attempt builds a sign-in from the three random values in the login cookie: state, nonce and PKCE verifier.
func (c *Console) attempt(r *http.Request, secrets []string) authn.Login {
	return authn.Login{Issuer: c.config.Console.Issuer, ClientID: c.config.Console.ClientID, ClientSecret: c.secret,
		RedirectURL: c.origin(r) + Path + "callback", State: secrets[0], Nonce: secrets[1], Verifier: secrets[2]}
}

func (c *Console) login(w http.ResponseWriter, r *http.Request) {
	secrets := []string{rand.Text(), rand.Text(), rand.Text() + rand.Text()}
	address, err := c.api.Tokens.LoginURL(r.Context(), c.attempt(r, secrets))
	if err != nil {
		c.refuseSignIn(w, r, c.api.NewCaller(r), err)
		return
	}
	// The cookie must be SameSite=Lax: the provider's redirect is a cross-site request, which a Strict cookie would
	// miss.
	c.setCookie(w, r, loginCookie, strings.Join(secrets, "."), http.SameSiteLaxMode)
	http.Redirect(w, r, address, http.StatusFound)
}

func (c *Console) callback(w http.ResponseWriter, r *http.Request) {
	caller, secrets, query := c.api.NewCaller(r), strings.Split(cookie(r, loginCookie), "."), r.URL.Query()
	c.setCookie(w, r, loginCookie, "", http.SameSiteLaxMode)
	if len(secrets) != 3 || subtle.ConstantTimeCompare([]byte(secrets[0]), []byte(query.Get("state"))) != 1 || query.Get("code") == "" {
		c.refuseSignIn(w, r, caller, fault.New(fault.Unauthenticated, "the sign-in was declined, or did not begin in this browser"))
		return
	}
	bearer, err := c.api.Tokens.FinishLogin(r.Context(), c.attempt(r, secrets), query.Get("code"))
	if caller.ID = bearer.Principal.ID; err != nil {
		c.api.RefuseSignIn(r.Context(), front, err, caller, bearer.Unknown)
		showFailure(w, r, err)
		return
	}
	var token personal.Text
	err = c.api.Gate.Do(r.Context(), caller, gate.Call{Service: front, Action: "startSession"},
		func(_ context.Context, request *gate.Request) (gate.Step, error) {
			request.OpenToAll() // starting a session is signing in
			return gate.Change(func(ctx context.Context, tx *metastore.Tx) (err error) {
				var made authn.Token
				made, token, err = c.api.Tokens.Issue(ctx, tx, caller.ID, sessionComment, c.config.Console.SessionLifetime)
				request.Note("token", made.ID)
				return err
			}), nil
		})
	if err != nil {
		showFailure(w, r, err)
		return
	}
	c.setCookie(w, r, sessionCookie, token.Reveal(), http.SameSiteStrictMode)
	http.Redirect(w, r, Path, http.StatusFound)
}

// refuseSignIn audits a sign-in that failed before reaching the gate, and shows the failure page.
func (c *Console) refuseSignIn(w http.ResponseWriter, r *http.Request, caller gate.Caller, cause error) {
	c.api.RefuseSignIn(r.Context(), front, cause, caller, authn.UnknownUser{})
	showFailure(w, r, cause)
}

// showFailure redirects to the failure page with only the error's code. Anyone can craft such a link, so it carries
// no text to display.
func showFailure(w http.ResponseWriter, r *http.Request, cause error) {
	http.Redirect(w, r, Path+"#/failed/"+string(fault.From(cause).Code), http.StatusFound)
}
