package service

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"

	elimity "github.com/elimity-com/scim"
	"github.com/elimity-com/scim/optional"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/scim/internal/resource"
)

const (
	// MaxBodyBytes is the largest request.
	MaxBodyBytes = 8 << 20
	// MaxBulkOperations is the most that one bulk request may hold.
	MaxBulkOperations = 1000
)

// Configuration is the ServiceProviderConfig resource.
func (r *Request) Configuration() Reply {
	type object = resource.Document
	return Reply{Status: http.StatusOK, Body: object{
		"schemas":        []string{"urn:ietf:params:scim:schemas:core:2.0:ServiceProviderConfig"},
		"patch":          object{"supported": true},
		"bulk":           object{"supported": true, "maxOperations": MaxBulkOperations, "maxPayloadSize": MaxBodyBytes},
		"filter":         object{"supported": true, "maxResults": MaxResults},
		"etag":           object{"supported": true},
		"sort":           object{"supported": false},
		"changePassword": object{"supported": false},
		"authenticationSchemes": []object{{"type": "oauthbearertoken", "name": "Bearer token", "primary": true,
			"description": "A token from `govd token create --scim`", "specUri": "https://www.rfc-editor.org/info/rfc6750"}},
		"meta": object{"resourceType": "ServiceProviderConfig", "location": r.Base + "/ServiceProviderConfig"},
	}}
}

// Discover answers /Schemas and /ResourceTypes from the schemas that requests
// are checked against.
func (r *Request) Discover(ctx context.Context, path string) (Reply, error) {
	if r.Filter != "" {
		return Reply{}, &resource.Problem{Status: http.StatusForbidden,
			Cause: fault.New(fault.Unsupported, "discovery takes no filter")}
	}
	args := elimity.ServerArgs{ServiceProviderConfig: &elimity.ServiceProviderConfig{}}
	for _, t := range []*resource.Type{resource.User, resource.Group} {
		described := elimity.ResourceType{ID: optional.NewString(t.Name), Name: t.Name, Description: t.Schema.Description,
			Endpoint: t.Endpoint, Schema: t.Schema}
		for _, extension := range t.Extensions {
			described.SchemaExtensions = append(described.SchemaExtensions, elimity.SchemaExtension{Schema: extension})
		}
		args.ResourceTypes = append(args.ResourceTypes, described)
	}
	server, err := elimity.NewServer(&args)
	if err != nil {
		return Reply{}, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "/", nil)
	if err != nil {
		return Reply{}, err
	}
	request.URL.Path = path
	var answer buffer
	server.ServeHTTP(&answer, request)
	if answer.status != http.StatusOK {
		return Reply{}, fault.New(fault.NotFound, "there is no such schema or resource type")
	}
	var body resource.Document
	err = json.Unmarshal(answer.Bytes(), &body)
	if resources, isList := body["Resources"].([]any); isList {
		body["itemsPerPage"] = len(resources)
	}
	return Reply{Status: http.StatusOK, Body: body}, err
}

type buffer struct {
	bytes.Buffer
	status int
}

func (*buffer) Header() http.Header      { return http.Header{} }
func (b *buffer) WriteHeader(status int) { b.status = status }
