package scim

import (
	"context"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	scimerrors "github.com/elimity-com/scim/errors"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/scim/internal/resource"
	"github.com/govd/govd/scim/internal/service"
)

type bulkOperation struct {
	Method, Path, BulkID, Version string
	Data                          json.RawMessage
}

type bulkResult struct {
	Method   string `json:"method"`
	BulkID   string `json:"bulkId,omitempty"`
	Version  string `json:"version,omitempty"`
	Location string `json:"location,omitempty"`
	Status   string `json:"status"`
	Response any    `json:"response,omitempty"`
}

// bulkReference matches "bulkId:NAME" as a whole JSON string or the end of a path.
var bulkReference = regexp.MustCompile(`(["/])bulkId:([^"\\]+)`)

// bulk runs each operation as a request of its own (RFC 7644, section 3.7).
func (e Endpoint) bulk(ctx context.Context, r service.Request) service.Reply {
	var sent struct {
		FailOnErrors int
		Operations   []bulkOperation
	}
	err := e.Gate.Read(ctx, "bulk", map[string]string{}, func(metastore.Querier) error {
		err := service.Decode(r.Body, &sent)
		if len(sent.Operations) > service.MaxBulkOperations {
			return fault.New(fault.LimitExceeded, "a bulk request may have at most %d operations (maxOperations)",
				service.MaxBulkOperations)
		}
		return err
	})
	if err != nil {
		return service.Failure(err)
	}
	results, created, failures := []bulkResult{}, map[string]string{}, 0
	for todo := sent.Operations; len(todo) > 0 && ctx.Err() == nil && (sent.FailOnErrors <= 0 || failures < sent.FailOnErrors); {
		var op bulkOperation
		op, todo = nextOperation(todo)
		reply := e.bulkStep(ctx, r.Base, op, created)
		result := bulkResult{Method: op.Method, BulkID: op.BulkID, Version: reply.ETag, Location: reply.Location,
			Status: strconv.Itoa(reply.Status)}
		if reply.Status >= http.StatusBadRequest {
			result.Response = reply.Body
			failures++
			if !strings.EqualFold(op.Method, http.MethodPost) {
				result.Location = r.Base + op.Path
			}
		} else if reply.Status == http.StatusCreated {
			created[op.BulkID] = reply.Location[strings.LastIndex(reply.Location, "/")+1:]
		}
		results = append(results, result)
	}
	return service.Reply{Status: http.StatusOK, Body: resource.Document{
		"schemas": []string{"urn:ietf:params:scim:api:messages:2.0:BulkResponse"}, "Operations": results}}
}

// nextOperation removes and returns the operation to run next. That is the first, unless it refers to a
// bulkId that another pending operation creates, which then goes ahead of it. All others keep their order. If
// references form a cycle, one operation of the cycle runs first, and fails.
func nextOperation(todo []bulkOperation) (bulkOperation, []bulkOperation) {
	at, seen := 0, map[int]bool{}
	for !seen[at] {
		seen[at] = true
		for _, match := range bulkReference.FindAllStringSubmatch(todo[at].Path+`\`+string(todo[at].Data), -1) {
			if i := slices.IndexFunc(todo, func(op bulkOperation) bool { return op.BulkID == match[2] }); i >= 0 {
				at = i
				break
			}
		}
	}
	op := todo[at]
	return op, slices.Delete(todo, at, at+1)
}

func (e Endpoint) bulkStep(ctx context.Context, base string, op bulkOperation, created map[string]string) service.Reply {
	resolved := true
	resolve := func(text string) string {
		return bulkReference.ReplaceAllStringFunc(text, func(reference string) string {
			id, known := created[reference[len(`"bulkId:`):]]
			resolved = resolved && known
			return reference[:1] + id
		})
	}
	method, path, body := strings.ToUpper(op.Method), resolve(op.Path), resolve(string(op.Data))
	switch {
	case method == http.MethodGet || strings.Contains(path, ".search"):
		return e.refuse(ctx, resource.Bad(scimerrors.ScimTypeInvalidSyntax, "a bulk request takes only changes"))
	case !resolved:
		return e.refuse(ctx, fault.New(fault.Conflict, "the operation refers to a bulkId that is unknown, "+
			"that failed, or that refers back to it"))
	}
	// Asking for the id alone spares loading a group's members for a body that nobody sees.
	return e.route(ctx, method, path, service.Request{Base: base, Body: []byte(body), IfMatch: op.Version,
		Query: service.Query{Attributes: []string{"id"}}})
}
