package unity

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/syntax"
)

// request is one that has been authenticated.
type request struct {
	*http.Request
	caller gate.Caller
	call   gate.Call
	kind   acl.Kind
}

// rejection is a fault in a request that has not reached the gate, and is yet to be audited.
type rejection struct{ error }

func reject(code fault.Code, format string, args ...any) error {
	return rejection{fault.New(code, format, args...)}
}

// decode reads the body. Clients send fields of later versions and of other editions, so unknown ones are ignored.
func (r request) decode(into any) error {
	body, err := io.ReadAll(r.Body)
	if tooLarge := (*http.MaxBytesError)(nil); errors.As(err, &tooLarge) {
		return reject(fault.LimitExceeded, "the request's body has more than %d bytes", tooLarge.Limit)
	}
	if err == nil {
		err = json.Unmarshal(body, into)
	}
	if err != nil {
		return reject(fault.Invalid, "the request's body is not the JSON that this route takes: %s", personal.Of(err.Error()))
	}
	return nil
}

// nameParts says what the full name of each kind of object is made of.
var nameParts = map[acl.Kind][]string{
	acl.Catalog: {"name"}, acl.ExternalLocation: {"name"}, acl.Schema: {"catalog_name", "name"},
	acl.Table: {"catalog_name", "schema_name", "name"}, acl.Function: {"catalog_name", "schema_name", "name"},
}

// name is the full name in the request's path. It has no quotes, and needs none, since no name holds a dot.
func (r request) name() (syntax.Name, error) {
	if r.kind == acl.Metastore {
		return nil, nil
	}
	return checkName(r.kind, strings.Split(r.PathValue("name"), "."))
}

func checkName(kind acl.Kind, parts []string) (syntax.Name, error) {
	unfit := func(part string) bool { return part == "" || !utf8.ValidString(part) || strings.ContainsRune(part, 0) }
	if len(parts) != len(nameParts[kind]) || slices.ContainsFunc(parts, unfit) {
		return nil, reject(fault.Invalid, "the %s must be named as %s", strings.ToLower(string(kind)), strings.Join(nameParts[kind], "."))
	}
	return parts, nil
}

// named is an object's name, as a body has it.
type named struct {
	Name    string `json:"name"`
	Catalog string `json:"catalog_name,omitempty"`
	Schema  string `json:"schema_name,omitempty"`
}

func (n named) full(kind acl.Kind) (syntax.Name, error) {
	return checkName(kind, append([]string{n.Catalog, n.Schema}[:len(nameParts[kind])-1], n.Name))
}
