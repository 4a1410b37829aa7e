package unity

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/server"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/tables"
)

// result collects a statement's rows.
type result [][]any

func (*result) Columns([]types.Field) error { return nil }

func (r *result) Row(values []any) error {
	*r = append(*r, slices.Clone(values))
	return nil
}

func (s *Server) execute(r request, session statements.Session, sql string) (rows result, err error) {
	err = s.Execute(r.Context(), server.Statement{Front: front, Caller: r.caller, Session: &session, Call: statements.Call{SQL: sql}}, &rows)
	return rows, err
}

// create runs a CREATE statement, and replies with the new object. Short names in a view or function are those of its
// own schema.
func (s *Server) create(r request, name syntax.Name, sql string) (any, error) {
	var session statements.Session
	if len(name) == 3 {
		session = statements.Session{Catalog: name[0], Schema: name[1]}
	}
	if _, err := s.execute(r, session, sql); err != nil {
		return nil, err
	}
	return s.getNamed(r, name)
}

func (s *Server) createContainer(r request) (any, error) {
	var c struct {
		containerInfo
		StorageRoot string `json:"storage_root"`
	}
	if err := r.decode(&c); err != nil {
		return nil, err
	}
	name, err := c.full(r.kind)
	if err != nil {
		return nil, err
	} else if c.StorageRoot != "" {
		return nil, reject(fault.Unsupported, "govd keeps all managed tables in one place, so it takes no storage_root")
	}
	return s.create(r, name, "CREATE "+securable(r.kind, name)+commentClause(c.Comment)+propertiesClause("WITH PROPERTIES", c.Properties))
}

func (s *Server) updateContainer(r request) (any, error) {
	var c struct {
		Comment    *string           `json:"comment"`
		Properties map[string]string `json:"properties"`
		NewName    string            `json:"new_name"`
		Owner      string            `json:"owner"`
	}
	name, err := r.name()
	if err != nil {
		return nil, err
	} else if err := r.decode(&c); err != nil {
		return nil, err
	} else if c.Owner != "" { // which Databricks' edition takes, so it must not seem to have worked
		return nil, reject(fault.Unsupported, "an owner is changed in SQL, with ALTER … OWNER TO")
	}
	target, renamed := securable(r.kind, name), slices.Clone(name)
	err = s.ExecuteAll(r.Context(), front, r.caller, r.call, func(ctx context.Context, g *gate.Request) (script []string, _ error) {
		o, err := g.Use(ctx, acl.Manage, r.kind, name)
		if err != nil {
			return nil, err
		}
		if c.Comment != nil {
			script = append(script, "COMMENT ON "+target+" IS "+syntax.QuoteString(*c.Comment))
		}
		if len(c.Properties) > 0 {
			script = append(script, "ALTER "+target+propertiesClause("SET PROPERTIES", replacing(o.Properties, c.Properties)))
		}
		if c.NewName != "" && c.NewName != o.Name {
			renamed[len(name)-1] = c.NewName
			script = append(script, "ALTER "+target+" RENAME TO "+renamed.Quoted())
		}
		return script, nil
	})
	if err != nil {
		return nil, err
	}
	return s.getNamed(r, renamed)
}

// replacing gives the properties to set so that wanted take the place of the current ones; an empty value removes one.
// govd's own properties protect data, so leaving one out does not remove it.
func replacing(current, wanted map[string]string) map[string]string {
	set := map[string]string{}
	for key := range current {
		if !tables.IsOwnProperty(key) {
			set[key] = ""
		}
	}
	maps.Copy(set, wanted)
	return set
}

func (s *Server) drop(r request) (any, error) {
	name, err := r.name()
	if err != nil {
		return nil, err
	}
	kind, cascade := r.kind, ""
	if kind == acl.Table { // a view has a statement of its own
		_, err = s.read(r, func(ctx context.Context, g *gate.Request) (any, error) {
			o, err := g.Use(ctx, acl.Manage, acl.Table, name)
			if err == nil {
				g.SetAction("getTable")
				kind = o.Kind
			}
			return nil, err
		})
	} else if kind != acl.Function && strings.EqualFold(r.URL.Query().Get("force"), "true") {
		cascade = " CASCADE"
	}
	if err == nil {
		_, err = s.execute(r, statements.Session{}, "DROP "+securable(kind, name)+cascade)
	}
	return struct{}{}, err
}
