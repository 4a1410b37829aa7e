// Package console serves govd's web console: static pages, a sign-in that keeps a token in an HttpOnly cookie, and a
// relay from that cookie to the HTTP API. The console has no privileges of its own: all that a page shows comes from
// the API, as the person signed in.
package console

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"sync"

	"github.com/govd/govd/internal/config"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/server"
	"github.com/govd/govd/internal/server/api"
	"github.com/govd/govd/internal/server/httpapi"
)

//go:embed assets
var assets embed.FS

const (
	// Path is where the console is served.
	Path = "/console/"
	// front is this front end's name in metrics and the audit log.
	front = "console"
	// scriptHeader is sent by the console's own scripts. No other site can add it.
	scriptHeader = "Govd-Console"
)

// policy is the Content-Security-Policy. A page may load only govd's own files, and may not turn strings into markup
// or code.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; " +
	"form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// reachable lists the API routes that can be called with the session cookie.
var reachable = []string{"sql", "sql/pages/", "requests", "requests/", "audit/verify", "audit/verification", "certificate-key"}

// Console serves its pages under Path, and passes every other request to the API.
type Console struct {
	api    *httpapi.Server
	config config.Config
	secret string
	mux    server.Mux
	// links holds a token for each code that Link has made.
	links sync.Map
}

// New builds the routes.
func New(s *httpapi.Server, c config.Config) (_ *Console, err error) {
	con := &Console{api: s, config: c}
	if con.secret, err = readSecret(c.Console.ClientSecretFile); err != nil {
		return nil, err
	}
	for _, route := range reachable {
		con.mux.Handle(Path+"api/v1/"+route, fromScript(con.relay))
	}
	con.mux.Handle("GET "+Path+"session", fromScript(con.getSession))
	con.mux.Handle("POST "+Path+"session", fromScript(con.startSession))
	con.mux.Handle("DELETE "+Path+"session", fromScript(con.endSession))
	con.mux.HandleFunc("GET "+Path+"enter/{code}", con.enter)
	con.mux.HandleFunc("GET "+Path+"login", con.login)
	con.mux.HandleFunc("GET "+Path+"callback", con.callback)
	return con, con.addAssets()
}

// Routes lists the pattern of every route under Path.
func (c *Console) Routes() []string { return c.mux.Patterns }

func (c *Console) addAssets() error {
	files, err := fs.ReadDir(assets, "assets")
	for _, f := range files {
		content, err := assets.ReadFile("assets/" + f.Name())
		if err != nil {
			return err
		}
		tag := fmt.Sprintf(`"%x"`, sha256.Sum256(content))
		c.mux.HandleFunc("GET "+Path+strings.Replace(f.Name(), "index.html", "{$}", 1), func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Cache-Control", "no-cache")
			w.Header().Set("ETag", tag)
			http.ServeFileFS(w, r, assets, "assets/"+f.Name())
		})
	}
	return err
}

func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Method == http.MethodGet && (r.URL.Path == "/" || r.URL.Path+"/" == Path):
		http.Redirect(w, r, Path, http.StatusFound)
	case strings.HasPrefix(r.URL.Path, Path):
		h := w.Header()
		h.Set("Content-Security-Policy", policy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		c.mux.ServeHTTP(w, r)
	default:
		c.api.ServeHTTP(w, r)
	}
}

var sameOrigin = http.NewCrossOriginProtection()

// fromScript guards against cross-site request forgery: it refuses a request that the console's own scripts did not
// send, before the cookie is read.
func fromScript(handle func(http.ResponseWriter, *http.Request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var err error = fault.New(fault.PermissionDenied, "only the console's own pages may call this")
		if r.Header.Get(scriptHeader) != "" && sameOrigin.Check(r) == nil {
			err = handle(w, r)
		}
		if err != nil {
			api.ProblemOf(err).Send(w)
		}
	})
}

// relay calls the API with the cookie's token.
func (c *Console) relay(w http.ResponseWriter, r *http.Request) error {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+cookie(r, sessionCookie))
	http.StripPrefix(strings.TrimSuffix(Path, "/"), c.api).ServeHTTP(w, r)
	return nil
}
