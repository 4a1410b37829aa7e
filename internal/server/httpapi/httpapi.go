// Package httpapi is govd's HTTP front end. It authenticates callers and enforces limits, and leaves authorization
// and auditing to the gate.
//
// Each group of routes has a file with a function that calls route or serviceRoute. New calls those functions.
package httpapi

import (
	"context"
	"log/slog"
	"net/http"
	"path"
	"runtime/debug"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/govd/govd/internal/config"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/server"
	"github.com/govd/govd/internal/server/api"
	"github.com/govd/govd/internal/version"
	"github.com/govd/govd/scim"
)

const (
	requestIDHeader = "X-Request-Id"
	// front is this front end's name in logs, metrics and refusals.
	front = "http"
)

// Server answers HTTP requests for one warehouse.
type Server struct {
	*server.Core
	config    config.Config
	mux       server.Mux
	api       huma.API
	pages     pages
	mounted   map[string]http.Handler
	requests  *prometheus.CounterVec
	durations *prometheus.HistogramVec
	// stopping is closed at shutdown, to end the requests that are only waiting, such as long polls.
	stopping chan struct{}
}

// New builds the routes.
func New(core *server.Core, c config.Config) *Server {
	s := &Server{Core: core, config: c, stopping: make(chan struct{}), mounted: map[string]http.Handler{},
		pages: pages{timeout: c.Limits.TransferTimeout}}
	s.api = humago.New(&s.mux, huma.Config{
		OpenAPI: &huma.OpenAPI{OpenAPI: "3.1.0", Info: &huma.Info{Title: "govd", Version: version.String()},
			Security: []map[string][]string{{"bearer": {}}},
			Components: &huma.Components{Schemas: huma.NewMapRegistry("#/components/schemas/", schemaName),
				SecuritySchemes: map[string]*huma.SecurityScheme{"bearer": {Type: "http", Scheme: "bearer"}}}},
		OpenAPIPath: "/openapi", DefaultFormat: "application/json",
		Formats: huma.DefaultFormats,
	})
	s.metricsRoute()
	s.sqlRoutes()
	s.runningRoutes()
	s.loadRoutes()
	s.scimRoutes()
	s.tokenRoutes()
	s.vaultRoutes()
	s.keyRoutes()
	s.ruleRoutes()
	s.accessRequestRoutes()
	s.accessReviewRoutes()
	s.auditRoutes()
	s.requestRoutes()
	return s
}

// Routes lists the pattern of every route, but for the health checks.
func (s *Server) Routes() []string { return s.mux.Patterns }

// requestState is what is known of a request so far.
type requestState struct {
	caller gate.Caller
	// handled is set once a route has called callerOf. That route is then responsible for auditing the request.
	handled bool
}

type stateKey struct{}

// callerOf returns the request's caller. The route that calls it must pass the caller to the gate, which audits the
// request.
func callerOf(ctx context.Context) gate.Caller {
	v := ctx.Value(stateKey{}).(*requestState)
	v.handled = true
	return v.caller
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if protocol := s.mountedAt(r.URL.Path); protocol != nil {
		protocol.ServeHTTP(w, r)
	} else {
		s.serve(w, r, s.authenticate)
	}
}

// As serves every request as one principal, with no token. It is for a process
// that has the state folder, and could do anything anyway.
func (s *Server) As(principalID string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.serve(w, r, func(_ *http.Request, c *gate.Caller) error {
			c.ID, c.Impersonated = principalID, true
			return nil
		})
	})
}

// NewCaller returns what is known of a request's caller before authentication: address, user agent and purpose, with a
// new request id.
func (s *Server) NewCaller(r *http.Request) gate.Caller {
	// A request id sent by the caller is ignored, since it could put any text into the logs.
	return gate.Caller{RequestID: uuid.NewString(), Address: s.address(r),
		UserAgent: r.UserAgent(), Purpose: r.Header.Get(api.PurposeHeader)}
}

func (s *Server) begin(w http.ResponseWriter, r *http.Request) (*reply, *http.Request, *requestState) {
	v := &requestState{caller: s.NewCaller(r)}
	r = r.WithContext(context.WithValue(r.Context(), stateKey{}, v))
	w.Header().Set(requestIDHeader, v.caller.RequestID)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	return &reply{ResponseWriter: w, timeout: s.config.Limits.TransferTimeout}, r, v
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request, identify func(*http.Request, *gate.Caller) error) {
	reply, r, v := s.begin(w, r)
	defer s.logRequest(r, v, reply, time.Now())
	defer s.recoverPanic(reply, r, v)
	if s.health(reply, r) {
		return
	}
	if err := identify(r, &v.caller); err != nil {
		writeError(reply, r, err)
		return
	}
	// `curl -d` sends JSON with this content type. The API uses no cookies, so accepting it allows no cross-site
	// request forgery.
	if r.Header.Get("Content-Type") == "application/x-www-form-urlencoded" {
		r.Header.Set("Content-Type", "application/json")
	}
	// A failing request that reached no handler is audited before its error is sent.
	reply.before = func(status int) {
		if !v.handled && status >= http.StatusBadRequest {
			s.Refuse(r.Context(), front, "invalidRequest", status, v.caller)
		}
	}
	if strings.HasPrefix(r.URL.Path, scim.Path) {
		// A base URL pasted with a trailing slash gives a double slash, and identity providers do not follow
		// redirects.
		r.URL.Path, r.URL.RawPath = path.Clean(r.URL.Path), ""
	}
	if _, pattern := s.mux.Handler(r); pattern == "" {
		s.noRoute(reply, r)
		return
	}
	s.mux.ServeHTTP(reply, r)
}

// recoverPanic recovers from a handler's panic. It logs the stack but not the panic's value, which could contain personal
// data.
func (s *Server) recoverPanic(w *reply, r *http.Request, v *requestState) {
	cause := recover()
	if cause == nil {
		return
	}
	// The router panics when it cannot write. That request already has its event.
	if cause != any(http.ErrAbortHandler) && !w.broken {
		slog.Error("a request panicked", "request_id", v.caller.RequestID, "stack", string(debug.Stack()))
		s.Refuse(r.Context(), front, "panic", http.StatusInternalServerError, v.caller)
	}
	if w.started {
		panic(http.ErrAbortHandler)
	}
	v.handled = true
	writeError(w, r, fault.New(fault.Internal, "internal error; the server's log has the details under this request's id"))
}

func (s *Server) health(w http.ResponseWriter, r *http.Request) bool {
	if !isHealth(r) {
		return false
	}
	if r.URL.Path == "/readyz" {
		if err := s.Ready(r.Context()); err != nil {
			writeError(w, r, err)
			return true
		}
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write([]byte(`{"status":"ok"}` + "\n"))
	return true
}

func (s *Server) noRoute(w http.ResponseWriter, r *http.Request) {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
		if _, pattern := s.mux.Handler(&http.Request{Method: method, URL: r.URL, Host: r.Host}); pattern != "" {
			allowed = append(allowed, method)
		}
	}
	if allowed == nil {
		writeError(w, r, fault.New(fault.NotFound, "there is no such route; /openapi.json lists them, and SCIM is at %s", scim.Path))
		return
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	statusProblem(http.StatusMethodNotAllowed, "this route takes "+strings.Join(allowed, " or ")).Send(w)
}
