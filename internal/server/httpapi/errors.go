package httpapi

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"path"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/server/api"
	"github.com/govd/govd/scim"
)

func init() {
	huma.NewError = func(status int, message string, causes ...error) huma.StatusError {
		for _, cause := range causes {
			if detail := (*huma.ErrorDetail)(nil); errors.As(cause, &detail) {
				message += "; " + detail.Location + ": " + detail.Message
			}
		}
		return statusProblem(status, message)
	}
}

// publishedAs maps a package's name to the prefix of its OpenAPI schemas, where the two differ. Clients are generated
// from the schema names, so the prefixes must not change.
var publishedAs = map[string]string{"accesshistory": "history", "httpapi": "server", "store": "docket", "workflow": "pass"}

// schemaName prefixes a type's name with its package, to tell apart types of the same name.
func schemaName(t reflect.Type, hint string) string {
	name := huma.DefaultSchemaNamer(t, hint)
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if from := path.Base(t.PkgPath()); from != "api" && from != "." {
		from = cmp.Or(publishedAs[from], from)
		return strings.ToUpper(from[:1]) + from[1:] + name
	}
	return name
}

// statusProblem is for a request that fails before any route sees it.
func statusProblem(status int, detail string) *api.Problem {
	code := fault.Invalid
	switch {
	case status == http.StatusUnprocessableEntity:
		status = http.StatusBadRequest
	case status == http.StatusRequestEntityTooLarge, status == http.StatusRequestTimeout:
		code = fault.LimitExceeded
	case status == http.StatusMethodNotAllowed, status == http.StatusUnsupportedMediaType:
		code = fault.Unsupported
	case status >= http.StatusInternalServerError:
		code = fault.Internal
	}
	return &api.Problem{Title: http.StatusText(status), Status: status, Code: code, Detail: detail}
}

func problem(ctx context.Context, err error) *api.Problem {
	p := api.ProblemOf(err)
	p.RequestID = ctx.Value(stateKey{}).(*requestState).caller.RequestID
	if p.Code == fault.Internal || p.Code == fault.Corrupt {
		slog.Error("a request failed", "request_id", p.RequestID, "error", fault.From(err))
	}
	return p
}

// writeError writes a SCIM error on SCIM routes, and an RFC 9457 problem on all others.
func writeError(w http.ResponseWriter, r *http.Request, err error) {
	if strings.HasPrefix(r.URL.Path, scim.Path) {
		scim.WriteError(w, err)
	} else {
		problem(r.Context(), err).Send(w)
	}
}
