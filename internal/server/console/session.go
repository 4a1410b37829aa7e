package console

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
)

const (
	sessionCookie = "govd_session"
	// maxTokenBytes is what browsers are sure to keep in a cookie.
	maxTokenBytes = 4000
)

// session is what the pages know of who is signed in.
type session struct {
	User string `json:"user,omitempty"`
	// Privacy makes the console open on the privacy page. It grants nothing.
	Privacy bool `json:"privacy"`
	SSO     bool `json:"sso"`
}

func cookie(r *http.Request, name string) string {
	if found, err := r.Cookie(name); err == nil {
		return found.Value
	}
	return ""
}

// setCookie sets a cookie that lasts until the browser closes. An empty value deletes the cookie.
func (c *Console) setCookie(w http.ResponseWriter, r *http.Request, name, value string, site http.SameSite) {
	set := &http.Cookie{Name: name, Value: value, Path: Path, HttpOnly: true,
		SameSite: site, Secure: strings.HasPrefix(c.origin(r), "https:")}
	if value == "" {
		set.MaxAge = -1
	}
	http.SetCookie(w, set)
}

// origin is the server's address as the browser knows it.
func (c *Console) origin(r *http.Request) string {
	switch {
	case c.config.Server.PublicURL != "":
		return strings.TrimSuffix(c.config.Server.PublicURL, "/")
	case r.TLS != nil:
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

// as authenticates a token, and runs one gate request as its bearer.
func (c *Console) as(r *http.Request, token, action string,
	prepare func(context.Context, *gate.Request, gate.Caller) (gate.Step, error)) error {
	caller := c.api.NewCaller(r)
	if err := c.api.Authenticate(r.Context(), front, token, &caller); err != nil {
		return err
	}
	return c.api.Gate.Do(r.Context(), caller, gate.Call{Service: front, Action: action},
		func(ctx context.Context, request *gate.Request) (gate.Step, error) {
			return prepare(ctx, request, caller)
		})
}

func (c *Console) identify(r *http.Request, token, action string) (s session, err error) {
	err = c.as(r, token, action, func(ctx context.Context, request *gate.Request, _ gate.Caller) (gate.Step, error) {
		s.User = request.Who().Name
		manages, err := request.May(ctx, acl.Manage, catalog.Root())
		if err == nil && !manages {
			s.Privacy, err = request.May(ctx, acl.ManagePrivacy, catalog.Root())
		}
		return gate.Nothing(), err
	})
	return s, err
}

func (c *Console) writeSession(w http.ResponseWriter, s session) error {
	s.SSO = c.config.Console.Issuer != ""
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(s)
}

func (c *Console) getSession(w http.ResponseWriter, r *http.Request) error {
	token := cookie(r, sessionCookie)
	if token == "" {
		return c.writeSession(w, session{})
	}
	s, err := c.identify(r, token, "getSession")
	if fault.Is(err, fault.Unauthenticated) {
		c.setCookie(w, r, sessionCookie, "", http.SameSiteStrictMode)
	} else if err != nil {
		return err
	}
	return c.writeSession(w, s)
}

func (c *Console) startSession(w http.ResponseWriter, r *http.Request) error {
	var in struct{ Token string }
	if json.NewDecoder(http.MaxBytesReader(w, r.Body, maxTokenBytes)).Decode(&in) != nil {
		return fault.New(fault.Invalid, "send a token of less than %d bytes", maxTokenBytes)
	}
	token := strings.TrimSpace(in.Token)
	s, err := c.identify(r, token, "startSession")
	if err != nil {
		return err
	}
	c.setCookie(w, r, sessionCookie, token, http.SameSiteStrictMode)
	return c.writeSession(w, s)
}

// endSession clears the cookie, and revokes the token if the console issued it. A token that the user pasted in stays
// valid.
func (c *Console) endSession(w http.ResponseWriter, r *http.Request) error {
	c.setCookie(w, r, sessionCookie, "", http.SameSiteStrictMode)
	err := c.as(r, cookie(r, sessionCookie), "endSession",
		func(ctx context.Context, request *gate.Request, caller gate.Caller) (gate.Step, error) {
			request.OpenToAll() // anyone may sign out
			if caller.TokenID == "" {
				return gate.Nothing(), nil
			}
			t, err := c.api.Tokens.Get(ctx, request.DB(), caller.TokenID)
			if t.Comment != sessionComment {
				return gate.Nothing(), err
			}
			return gate.Change(func(ctx context.Context, tx *metastore.Tx) error { return c.api.Tokens.Revoke(ctx, tx, t.ID) }), err
		})
	if err != nil && !fault.Is(err, fault.Unauthenticated) {
		return err
	}
	return c.writeSession(w, session{})
}

// Link returns a path that signs in whoever opens it, using the given token. The path works until the process ends.
// It is for the demo.
func (c *Console) Link(token string) string {
	code := rand.Text()
	c.links.Store(code, token)
	return Path + "enter/" + code
}

func (c *Console) enter(w http.ResponseWriter, r *http.Request) {
	if token, ok := c.links.Load(r.PathValue("code")); ok {
		c.setCookie(w, r, sessionCookie, token.(string), http.SameSiteStrictMode)
	}
	http.Redirect(w, r, Path, http.StatusFound)
}
