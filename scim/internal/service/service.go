// Package service carries out SCIM requests on the store. It sees provisioned
// principals only: to a provider, local ones do not exist.
package service

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	scimerrors "github.com/elimity-com/scim/errors"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/scim/internal/resource"
	"github.com/govd/govd/scim/internal/store"
)

// Request is one operation, sent alone or in a bulk.
type Request struct {
	// Base is the endpoint's URL.
	Base string
	// Type is nil for a search of all types.
	Type *resource.Type
	ID   string
	Body []byte
	// IfMatch and IfNoneMatch are the headers of those names.
	IfMatch, IfNoneMatch string
	Query
	// Facts receives what the audit log may know: ids, names and counts.
	Facts map[string]string
}

// Query is a request's parameters, from its URL or the body of a search.
type Query struct {
	Filter             string
	Attributes         []string
	ExcludedAttributes []string
	StartIndex         int
	Count              *int
}

// Reply is the answer to a Request.
type Reply struct {
	Status         int
	Body           any
	Location, ETag string
}

// Failure is the reply for an error, in SCIM's form.
func Failure(err error) Reply {
	cause := fault.From(err)
	body := scimerrors.ScimError{Status: cause.Code.HTTPStatus(), Detail: cause.ForCaller()}
	if problem := (*resource.Problem)(nil); errors.As(err, &problem) {
		body.Status, body.ScimType = problem.Status, problem.Type
	} else if cause.Code == fault.AlreadyExists {
		body.ScimType = scimerrors.ScimTypeUniqueness
	} else if cause.Code == fault.Invalid {
		body.ScimType = scimerrors.ScimTypeInvalidValue
	} else if cause.Code == fault.Internal {
		body.Detail = cause.Error()
	}
	return Reply{Status: body.Status, Body: body}
}

// Decode reads a JSON body. Names match without regard to case.
func Decode(body []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(body, []byte("\xef\xbb\xbf"))))
	decoder.UseNumber()
	err := decoder.Decode(into)
	if err == nil && decoder.More() {
		err = errors.New("text follows the object")
	}
	if err != nil {
		return resource.Bad(scimerrors.ScimTypeInvalidSyntax,
			"the body is not the JSON object that this request takes: %s", personal.Of(err.Error()))
	}
	return nil
}

// Get returns one resource.
func (r *Request) Get(ctx context.Context, q metastore.Querier) (Reply, error) {
	row, err := r.find(ctx, q)
	if err != nil {
		return Reply{}, err
	}
	if hasTag(r.IfNoneMatch, row) {
		return r.bare(http.StatusNotModified, row), nil
	}
	return r.full(ctx, q, http.StatusOK, row)
}

func (r *Request) find(ctx context.Context, q metastore.Querier) (store.Row, error) {
	row, err := provisioned(ctx, q, r.ID)
	if fault.Is(err, fault.NotFound) || err == nil && typeOf(row) != r.Type {
		return row, fault.New(fault.NotFound, "no %s has the id %s", r.Type.Name, personal.Of(r.ID))
	} else if err != nil {
		return row, err
	}
	r.describe(row)
	if r.IfMatch != "" && !hasTag(r.IfMatch, row) {
		return row, &resource.Problem{Status: http.StatusPreconditionFailed,
			Cause: fault.New(fault.Conflict, "the %s has changed: its version is now %s", r.Type.Name, etag(row))}
	}
	return row, nil
}

func (r *Request) describe(row store.Row) {
	r.Facts["principal_id"], r.Facts["principal"] = row.ID, row.Name
}

func provisioned(ctx context.Context, q metastore.Querier, id string) (store.Row, error) {
	row, err := store.Live(ctx, q, strings.ToLower(id))
	if err == nil && row.Local {
		return store.Row{}, fault.New(fault.NotFound, "the principal is local")
	}
	return row, err
}

func typeOf(row store.Row) *resource.Type {
	if row.Kind == store.Group {
		return resource.Group
	}
	return resource.User
}

func kindOf(t *resource.Type) string {
	if t == resource.Group {
		return store.Group
	}
	return store.User
}

func etag(row store.Row) string { return fmt.Sprintf(`W/"%d"`, row.Version) }

func hasTag(header string, row store.Row) bool {
	for tag := range strings.SplitSeq(header, ",") {
		if tag = strings.TrimSpace(tag); tag == "*" || tag == etag(row) || "W/"+tag == etag(row) {
			return true
		}
	}
	return false
}

func (r *Request) location(row store.Row) string { return r.Base + typeOf(row).Endpoint + "/" + row.ID }

func (r *Request) bare(status int, row store.Row) Reply {
	return Reply{Status: status, Location: r.location(row), ETag: etag(row)}
}

func (r *Request) full(ctx context.Context, q metastore.Querier, status int, row store.Row) (Reply, error) {
	reply := r.bare(status, row)
	var err error
	reply.Body, err = r.show(ctx, q, row)
	return reply, err
}

// show is a resource as the request asked to see it.
func (r *Request) show(ctx context.Context, q metastore.Querier, row store.Row) (resource.Document, error) {
	projection := typeOf(row).Projection(r.Attributes, r.ExcludedAttributes)
	doc, err := r.render(ctx, q, row, nil, projection.Wants(relation(typeOf(row))))
	if err != nil {
		return nil, err
	}
	return projection.Apply(doc), nil
}

// relation names the attribute that is stored as memberships: a group's members, or a user's groups.
func relation(t *resource.Type) string {
	if t == resource.Group {
		return "members"
	}
	return "groups"
}

// render returns a whole resource. Its members or groups are all included if all is set, and otherwise only
// those with the ids in some.
func (r *Request) render(ctx context.Context, q metastore.Querier, row store.Row, some []string, all bool) (resource.Document, error) {
	t := typeOf(row)
	doc, err := writable(row)
	if err != nil {
		return nil, err
	}
	schemas := []any{t.Schema.ID}
	for _, extension := range t.Extensions {
		if doc[extension.ID] != nil {
			schemas = append(schemas, extension.ID)
		}
	}
	stamp := func(ms int64) string { return time.UnixMilli(ms).UTC().Format("2006-01-02T15:04:05.000Z") }
	doc["id"], doc["schemas"] = row.ID, schemas
	doc["meta"] = resource.Document{"resourceType": t.Name, "created": stamp(row.Created), "lastModified": stamp(row.Modified),
		"location": r.location(row), "version": etag(row)}
	if all || len(some) > 0 {
		related, err := store.Related(ctx, q, row, some, all)
		if err != nil {
			return nil, err
		}
		elements := make([]any, len(related))
		for i, other := range related {
			elements[i] = r.reference(row, other)
		}
		doc[relation(t)] = elements
	}
	return doc, nil
}

func (r *Request) reference(from, to store.Row) resource.Document {
	kind := "direct"
	if from.Kind == store.Group {
		kind = typeOf(to).Name
	}
	return resource.Document{"value": to.ID, "display": to.Name, "type": kind, "$ref": r.location(to)}
}

// writable is the part of a resource that a client can change, less members.
func writable(row store.Row) (resource.Document, error) {
	var doc resource.Document
	if err := json.Unmarshal([]byte(row.Attributes), &doc); err != nil {
		return nil, fault.New(fault.Corrupt, "the stored attributes of `%s` are damaged", row.Name)
	}
	doc[typeOf(row).NameAttribute] = row.Name
	if row.Kind != store.Group {
		doc["active"] = row.Active
	}
	return doc, nil
}
