// Package sharing serves Delta Sharing: https://github.com/delta-io/delta-sharing/blob/main/PROTOCOL.md.
package sharing

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"path"
	"strings"

	"github.com/govd/govd/internal/config"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/governance/governedfiles"
	"github.com/govd/govd/internal/server"
	"github.com/govd/govd/internal/server/api"
)

// Path is where the protocol is served.
const Path = api.SharingPath

const (
	front     = "sharing"
	filesPath = api.SharingPath + "/files/"
	// linkUse is the use for which a governedfiles.Link is sealed.
	linkUse = "link"
)

// Server answers recipients.
type Server struct {
	*server.Core
	publicURL string
	mux       http.ServeMux
}

// request is one that has been authenticated.
type request struct {
	*http.Request
	w      http.ResponseWriter
	caller gate.Caller
}

// invalid is a fault in a request that has not reached the gate.
type invalid struct{ error }

func invalidf(format string, args ...any) error {
	return invalid{fault.New(fault.Invalid, format, args...)}
}

type callerKey struct{}

// New builds the routes.
func New(core *server.Core, c config.Config) *Server {
	s := &Server{Core: core, publicURL: strings.TrimSuffix(c.Server.PublicURL, "/")}
	const table = "/shares/{share}/schemas/{schema}/tables/{table}"
	for pattern, handle := range map[string]func(request) error{
		"GET /shares":                                 s.listShares,
		"GET /shares/{share}":                         s.getShare,
		"GET /shares/{share}/schemas":                 s.listSchemas,
		"GET /shares/{share}/schemas/{schema}/tables": s.listTables,
		"GET /shares/{share}/all-tables":              s.listTables,
		"HEAD " + table:                               s.version,
		"GET " + table + "/version":                   s.version,
		"GET " + table + "/metadata":                  s.metadata,
		"POST " + table + "/query":                    s.query,
		"GET " + table + "/changes":                   s.changes,
		"/":                                           func(request) error { return invalid{fault.New(fault.NotFound, "Delta Sharing has no such route here")} },
	} {
		s.mux.HandleFunc(strings.Replace(pattern, "/", api.SharingPath+"/", 1), func(w http.ResponseWriter, r *http.Request) {
			caller := r.Context().Value(callerKey{}).(*gate.Caller)
			err := s.Authenticate(r.Context(), front, server.BearerToken(r), caller)
			if err == nil {
				err = handle(request{r, w, *caller})
			}
			s.fail(w, r, *caller, err)
		})
	}
	s.mux.HandleFunc("GET "+filesPath+"{link}/{name}", s.file)
	return s
}

// Serve implements httpapi.Protocol.
func (s *Server) Serve(w http.ResponseWriter, r *http.Request, caller *gate.Caller) {
	// A profile's endpoint may end in a slash, and clients then send two.
	inner := r.WithContext(context.WithValue(r.Context(), callerKey{}, caller))
	inner.URL.Path, inner.URL.RawPath = path.Clean(r.URL.Path), ""
	s.mux.ServeHTTP(w, inner)
	r.Pattern = inner.Pattern
}

// file takes no token: the link says whose it is.
func (s *Server) file(w http.ResponseWriter, r *http.Request) {
	caller := r.Context().Value(callerKey{}).(*gate.Caller)
	var link governedfiles.Link
	refused := s.Files.Unseal(linkUse, r.PathValue("link"), caller, &link)
	err := s.Arrive(r.Context(), front, *caller, refused)
	if err == nil {
		var content *governedfiles.Content
		if content, err = s.Files.Open(r.Context(), *caller, link); err == nil {
			server.SendContent(w, r, content)
		}
	}
	if fault.Is(err, fault.Unauthenticated) { // clients ask for new links after a 403, as from a store
		err = fault.New(fault.PermissionDenied, "%w", err)
	}
	s.fail(w, r, *caller, err)
}

// fail sends an error, if there is one. A recipient is an outsider, so they get no value that the error may carry.
func (s *Server) fail(w http.ResponseWriter, r *http.Request, caller gate.Caller, err error) {
	if bad := (invalid{}); errors.As(err, &bad) {
		err = s.Reject(r.Context(), caller, gate.Call{Service: gate.SharingService, Action: "invalidRequest"}, bad.error)
	}
	if err == nil {
		return
	}
	f := fault.From(err)
	message := f.Error()
	if f.Code == fault.Internal || f.Code == fault.Corrupt {
		slog.Error("a request failed", "request_id", caller.RequestID, "error", f)
		message = "the provider's server has failed; its log has the details under request " + caller.RequestID
	}
	sendJSON(w, f.Code.HTTPStatus(), map[string]string{"errorCode": string(f.Code), "message": message})
}

func sendJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client has gone
}

// base is the address under which the caller reaches this server.
func (s *Server) base(r *http.Request) string {
	scheme := "http://"
	if r.TLS != nil {
		scheme = "https://"
	}
	return cmp.Or(s.publicURL, scheme+r.Host)
}
