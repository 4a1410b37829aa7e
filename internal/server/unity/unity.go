// Package unity serves the Unity Catalog REST API, as its open edition specifies it:
// https://github.com/unitycatalog/unitycatalog/blob/main/api/all.yaml.
//
// It shows what SHOW and DESCRIBE would show the caller, and makes each change by a SQL statement.
package unity

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/config"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/server"
)

// Path is where the API is served.
const Path = "/api/2.1/unity-catalog"

const front = "unity"

// Server answers the API's requests.
type Server struct {
	*server.Core
	bodyBytes int64
	// hasS3 is set if there is an endpoint on which credentials work.
	hasS3 bool
	mux   http.ServeMux
}

// route is one operation. action names it in the audit log, and kind is that of the object that it is about.
type route struct {
	action string
	kind   acl.Kind
	handle func(request) (reply any, err error)
}

func (s *Server) routes() map[string]route {
	const permissions = " /permissions/{type}/{name}"
	return map[string]route{
		"GET /catalogs":            {"listCatalogs", acl.Catalog, s.list},
		"POST /catalogs":           {"createCatalog", acl.Catalog, s.createContainer},
		"GET /catalogs/{name}":     {"getCatalog", acl.Catalog, s.get},
		"PATCH /catalogs/{name}":   {"updateCatalog", acl.Catalog, s.updateContainer},
		"DELETE /catalogs/{name}":  {"deleteCatalog", acl.Catalog, s.drop},
		"GET /schemas":             {"listSchemas", acl.Schema, s.list},
		"POST /schemas":            {"createSchema", acl.Schema, s.createContainer},
		"GET /schemas/{name}":      {"getSchema", acl.Schema, s.get},
		"PATCH /schemas/{name}":    {"updateSchema", acl.Schema, s.updateContainer},
		"DELETE /schemas/{name}":   {"deleteSchema", acl.Schema, s.drop},
		"GET /tables":              {"listTables", acl.Table, s.list},
		"POST /tables":             {"createTable", acl.Table, s.createTable},
		"GET /tables/{name}":       {"getTable", acl.Table, s.get},
		"DELETE /tables/{name}":    {"deleteTable", acl.Table, s.drop},
		"GET /functions":           {"listFunctions", acl.Function, s.list},
		"POST /functions":          {"createFunction", acl.Function, s.createFunction},
		"GET /functions/{name}":    {"getFunction", acl.Function, s.get},
		"DELETE /functions/{name}": {"deleteFunction", acl.Function, s.drop},
		"GET" + permissions:        {"getPermissions", "", s.permissions},
		"PATCH" + permissions:      {"updatePermissions", "", s.updatePermissions},
		"GET /metastore_summary":   {"getMetastoreSummary", "", s.summary},

		"POST /temporary-table-credentials": {"generateTemporaryTableCredential", "", s.credential},
	}
}

// Routes lists the patterns of the operations that are served, without Path.
func (s *Server) Routes() []string { return slices.Sorted(maps.Keys(s.routes())) }

// unsupported says, by the first part of a path, why the rest of the specification is refused.
var unsupported = map[string]string{
	"volumes":                             "govd has no volumes",
	"temporary-volume-credentials":        "govd has no volumes",
	"models":                              "govd has no models",
	"temporary-model-version-credentials": "govd has no models",
	"temporary-path-credentials":          "a path's files have no filters or masks, so govd gives credentials only for tables",
	"credentials":                         "govd reaches storage with the credentials in its own configuration",
	"external-locations":                  "external locations are managed in SQL; see CREATE EXTERNAL LOCATION",
	"staging-tables":                      "other engines cannot write through govd; create the table, and write to it in SQL",
	"delta":                               "other engines cannot write through govd, so it coordinates no commits",
}

func noRoute(r request) (any, error) {
	first, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, Path+"/"), "/")
	if why := unsupported[first]; why != "" {
		return nil, reject(fault.Unsupported, "%s", why)
	}
	return nil, reject(fault.NotFound, "the Unity Catalog API has no such route")
}

// New builds the routes.
func New(core *server.Core, c config.Config) *Server {
	s := &Server{Core: core, bodyBytes: int64(c.Limits.BodyBytes), hasS3: c.Server.S3Listen != ""}
	for pattern, route := range s.routes() {
		s.handle(strings.Replace(pattern, "/", Path+"/", 1), route)
	}
	s.handle("/", route{"invalidRequest", "", noRoute})
	return s
}

type callerKey struct{}

// Serve implements httpapi.Protocol.
func (s *Server) Serve(w http.ResponseWriter, r *http.Request, caller *gate.Caller) {
	inner := r.WithContext(context.WithValue(r.Context(), callerKey{}, caller))
	inner.URL.Path, inner.URL.RawPath = path.Clean(r.URL.Path), "" // or the mux would redirect, with no audit event
	s.mux.ServeHTTP(w, inner)
	r.Pattern = inner.Pattern
}

func (s *Server) handle(pattern string, route route) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		caller := r.Context().Value(callerKey{}).(*gate.Caller)
		call := gate.Call{Service: front, Action: route.action}
		r.Body = http.MaxBytesReader(w, r.Body, s.bodyBytes)
		var reply any
		err := s.Authenticate(r.Context(), front, server.BearerToken(r), caller)
		if err == nil {
			reply, err = route.handle(request{r, *caller, call, route.kind})
		}
		if bad := (rejection{}); errors.As(err, &bad) {
			err = s.Reject(r.Context(), *caller, call, bad.error)
		}
		if err != nil {
			sendError(w, request{r, *caller, call, route.kind}, err)
		} else {
			sendJSON(w, http.StatusOK, reply)
		}
	})
}

// read answers a request that changes nothing, in one request to the gate.
func (s *Server) read(r request, answer func(context.Context, *gate.Request) (any, error)) (reply any, err error) {
	err = s.AdmitWork(r.Context(), front, r.caller, func(ctx context.Context) error {
		return s.Gate.Do(ctx, r.caller, r.call, func(ctx context.Context, g *gate.Request) (_ gate.Step, err error) {
			reply, err = answer(ctx, g)
			return gate.Nothing(), err
		})
	})
	return reply, err
}
