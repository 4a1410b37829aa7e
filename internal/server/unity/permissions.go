package unity

import (
	"context"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/policy"
)

// maxChanges bounds the statements of one request, since no other change is stored while they run.
const maxChanges = 1000

var securableTypes = map[string]acl.Kind{"metastore": acl.Metastore, "catalog": acl.Catalog, "schema": acl.Schema,
	"table": acl.Table, "function": acl.Function, "external_location": acl.ExternalLocation}

type assignment struct {
	Principal  string   `json:"principal"`
	Privileges []string `json:"privileges"`
}

type permissionsList struct {
	Assignments []assignment `json:"privilege_assignments"`
}

// securable is what the request's path names.
func (r request) securable() (acl.Kind, syntax.Name, error) {
	if r.kind = securableTypes[strings.ToLower(r.PathValue("type"))]; r.kind == "" {
		return "", nil, reject(fault.Unsupported, "permissions are on a metastore, catalog, schema, table, function or external_location")
	}
	name, err := r.name()
	return r.kind, name, err
}

// permissions gives what SHOW GRANTS does, without what is inherited from a container.
func (s *Server) permissions(r request) (any, error) {
	kind, name, err := r.securable()
	if err != nil {
		return nil, err
	}
	principal, whose := r.URL.Query().Get("principal"), ""
	if principal != "" {
		whose = syntax.Backticked(principal)
	}
	rows, err := s.execute(r, statements.Session{}, "SHOW GRANTS "+whose+" ON "+securable(kind, name))
	all := []assignment{}
	for _, row := range rows { // which are in order of principal
		to, privilege, on := row[0].(string), row[1].(string), acl.Kind(row[2].(string))
		if on != kind && on != acl.View || principal != "" && !strings.EqualFold(to, principal) {
			continue
		}
		if len(all) == 0 || all[len(all)-1].Principal != to {
			all = append(all, assignment{Principal: to})
		}
		last := &all[len(all)-1]
		last.Privileges = append(last.Privileges, privilege)
	}
	return permissionsList{all}, err
}

type permissionsChange struct {
	Principal string   `json:"principal"`
	Add       []string `json:"add"`
	Remove    []string `json:"remove"`
}

func (s *Server) updatePermissions(r request) (any, error) {
	var body struct {
		Changes []permissionsChange `json:"changes"`
	}
	kind, name, err := r.securable()
	if err != nil {
		return nil, err
	} else if err := r.decode(&body); err != nil {
		return nil, err
	}
	err = s.ExecuteAll(r.Context(), front, r.caller, r.call, func(ctx context.Context, g *gate.Request) ([]string, error) {
		o, err := g.Use(ctx, policy.Share, kind, name)
		if err != nil {
			return nil, err
		}
		return grantStatements(o.Kind, name, body.Changes)
	})
	if err != nil {
		return nil, err
	}
	reply, err := s.permissions(r)
	if fault.Is(err, fault.PermissionDenied) { // the caller has given up their own sight of the object
		return permissionsList{[]assignment{}}, nil
	}
	return reply, err
}

func grantStatements(kind acl.Kind, name syntax.Name, changes []permissionsChange) (script []string, _ error) {
	for _, c := range changes {
		for i, spelling := range append(c.Add, c.Remove...) {
			privileges, err := acl.ParsePrivilege(spelling, kind)
			if err != nil {
				return nil, err
			}
			verb, preposition := "GRANT ", " TO "
			if i >= len(c.Add) {
				verb, preposition = "REVOKE ", " FROM "
			}
			for _, p := range privileges {
				script = append(script, verb+string(p)+" ON "+securable(kind, name)+preposition+syntax.Backticked(c.Principal))
			}
			if len(script) > maxChanges {
				return nil, fault.New(fault.LimitExceeded, "a request can add and remove at most %d privileges", maxChanges)
			}
		}
	}
	return script, nil
}
