package scim

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	scimerrors "github.com/elimity-com/scim/errors"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/scim/internal/resource"
	"github.com/govd/govd/scim/internal/service"
)

// Path is where the endpoint expects to be mounted.
const Path = "/scim/v2"

// Gate authorizes and records every SCIM request, for the caller in ctx. It
// runs do only if the caller may provision. do adds to facts, which belong in
// the audit event: ids, names and counts, and no other attribute.
type Gate interface {
	// Read returns nil only once the event is durable.
	Read(ctx context.Context, action string, facts map[string]string, do func(metastore.Querier) error) error
	// Change writes the event in do's transaction, and rolls back if do fails.
	Change(ctx context.Context, action string, facts map[string]string, do func(*metastore.Tx) error) error
}

// Endpoint serves SCIM 2.0 (RFC 7643 and 7644) under Path.
type Endpoint struct {
	Gate Gate
	// PublicURL is the service's address as providers see it. If it is empty,
	// locations are made from each request's Host.
	PublicURL string
}

func (e Endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	path := strings.TrimPrefix(r.URL.Path, Path)
	request, err := e.parse(w, r)
	switch {
	case err != nil:
		send(w, e.refuse(r.Context(), err))
	case strings.EqualFold(strings.Trim(path, "/"), "Bulk") && r.Method == http.MethodPost:
		send(w, e.bulk(r.Context(), request))
	default:
		send(w, e.route(r.Context(), r.Method, path, request))
	}
}

// WriteError answers with err in SCIM's form, for middleware that refuses a request.
func WriteError(w http.ResponseWriter, err error) { send(w, service.Failure(err)) }

func (e Endpoint) parse(w http.ResponseWriter, r *http.Request) (service.Request, error) {
	request := service.Request{Base: strings.TrimRight(e.PublicURL, "/") + Path,
		IfMatch: r.Header.Get("If-Match"), IfNoneMatch: r.Header.Get("If-None-Match")}
	if e.PublicURL == "" && r.TLS != nil {
		request.Base = "https://" + r.Host + Path
	} else if e.PublicURL == "" {
		request.Base = "http://" + r.Host + Path
	}
	var err error
	request.Body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, service.MaxBodyBytes))
	if tooLarge := (*http.MaxBytesError)(nil); errors.As(err, &tooLarge) {
		return request, fault.New(fault.LimitExceeded, "a request may have at most %d bytes", tooLarge.Limit)
	} else if err != nil {
		return request, resource.Bad(scimerrors.ScimTypeInvalidSyntax, "the request's body was cut short")
	}
	request.Query, err = parseQuery(r.URL.RawQuery)
	return request, err
}

func parseQuery(raw string) (q service.Query, err error) {
	// A filter that was silently dropped would match everyone.
	values, err := url.ParseQuery(raw)
	if err != nil {
		return q, resource.Bad(scimerrors.ScimTypeInvalidSyntax, "the query is not properly URL-encoded")
	}
	for name := range values {
		value := values.Get(name)
		if value == "" {
			continue
		}
		switch strings.ToLower(name) {
		case "filter":
			q.Filter = value
		case "attributes":
			q.Attributes = strings.Split(value, ",")
		case "excludedattributes":
			q.ExcludedAttributes = strings.Split(value, ",")
		case "startindex":
			q.StartIndex, err = strconv.Atoi(value)
		case "count":
			q.Count = new(int)
			*q.Count, err = strconv.Atoi(value)
		}
		if err != nil {
			return q, resource.Bad(scimerrors.ScimTypeInvalidValue, "startIndex and count must be integers")
		}
	}
	return q, nil
}

func (e Endpoint) route(ctx context.Context, method, path string, r service.Request) service.Reply {
	r.Facts = map[string]string{}
	path = strings.Trim(path, "/")
	collection, id, _ := strings.Cut(path, "/")
	switch strings.ToLower(collection) {
	case "users":
		r.Type = resource.User
	case "groups":
		r.Type = resource.Group
	default:
		return e.routeOther(ctx, method, path, &r)
	}
	r.ID = id
	switch name := r.Type.Name; {
	case method == http.MethodGet && id == "":
		return e.read(ctx, "list"+name+"s", &r, r.Search)
	case method == http.MethodPost && id == ".search":
		return e.search(ctx, "list"+name+"s", &r)
	case method == http.MethodPost && id == "":
		return e.change(ctx, "create"+name, &r, r.Create)
	case id == "":
	case method == http.MethodGet:
		return e.read(ctx, "get"+name, &r, r.Get)
	case method == http.MethodPut:
		return e.change(ctx, "update"+name, &r, r.Replace)
	case method == http.MethodPatch:
		return e.change(ctx, "update"+name, &r, r.Patch)
	case method == http.MethodDelete:
		return e.change(ctx, "delete"+name, &r, r.Delete)
	}
	return e.refuse(ctx, &resource.Problem{Status: http.StatusMethodNotAllowed,
		Cause: fault.New(fault.Unsupported, "this path does not take that method")})
}

func (e Endpoint) routeOther(ctx context.Context, method, path string, r *service.Request) service.Reply {
	collection, _, _ := strings.Cut(path, "/")
	switch {
	case path == "Me":
		return e.refuse(ctx, &resource.Problem{Status: http.StatusNotImplemented,
			Cause: fault.New(fault.Unsupported, "a SCIM token is not a user, so there is no /Me")})
	case method == http.MethodPost && path == ".search":
		return e.search(ctx, "listResources", r)
	case method != http.MethodGet:
	case path == "":
		return e.read(ctx, "listResources", r, r.Search)
	case path == "ServiceProviderConfig":
		return e.read(ctx, "discover", r, func(context.Context, metastore.Querier) (service.Reply, error) { return r.Configuration(), nil })
	case collection == "Schemas" || collection == "ResourceTypes":
		return e.read(ctx, "discover", r, func(context.Context, metastore.Querier) (service.Reply, error) {
			return r.Discover(ctx, "/"+path)
		})
	}
	return e.refuse(ctx, fault.New(fault.NotFound, "SCIM has no such route; the base URL ends in %s", Path))
}

func (e Endpoint) search(ctx context.Context, action string, r *service.Request) service.Reply {
	if err := service.Decode(r.Body, &r.Query); err != nil {
		return e.refuse(ctx, err)
	}
	return e.read(ctx, action, r, r.Search)
}

func (e Endpoint) read(ctx context.Context, action string, r *service.Request,
	do func(context.Context, metastore.Querier) (service.Reply, error)) (reply service.Reply) {
	err := e.Gate.Read(ctx, action, r.Facts, func(q metastore.Querier) (err error) { reply, err = do(ctx, q); return err })
	if err != nil {
		return service.Failure(err)
	}
	return reply
}

func (e Endpoint) change(ctx context.Context, action string, r *service.Request,
	do func(context.Context, *metastore.Tx) (service.Reply, error)) (reply service.Reply) {
	err := e.Gate.Change(ctx, action, r.Facts, func(tx *metastore.Tx) (err error) { reply, err = do(ctx, tx); return err })
	if err != nil {
		return service.Failure(err)
	}
	return reply
}

// refuse sends even a malformed request through the gate, to be recorded.
func (e Endpoint) refuse(ctx context.Context, cause error) service.Reply {
	return service.Failure(e.Gate.Read(ctx, "invalidRequest", map[string]string{}, func(metastore.Querier) error { return cause }))
}

func send(w http.ResponseWriter, reply service.Reply) {
	if reply.Location != "" {
		w.Header().Set("Location", reply.Location)
	}
	if reply.ETag != "" {
		w.Header().Set("ETag", reply.ETag)
	}
	w.Header().Set("Content-Type", "application/scim+json")
	w.WriteHeader(reply.Status)
	if reply.Body != nil {
		_ = json.NewEncoder(w).Encode(reply.Body) // fails only if the client has gone
	}
}
