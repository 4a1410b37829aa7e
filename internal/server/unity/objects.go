package unity

import (
	"cmp"
	"context"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/policy"
)

const maxResults = 100

// info is what every kind of object has. govd does not record when one was last changed, and Polars needs that field
// even so.
type info struct {
	named
	FullName  string `json:"full_name"`
	Comment   string `json:"comment,omitempty"`
	Owner     string `json:"owner"`
	CreatedAt int64  `json:"created_at"`
	UpdatedAt *int64 `json:"updated_at"`
}

type containerInfo struct {
	info
	CatalogID  string            `json:"id,omitempty"`
	SchemaID   string            `json:"schema_id,omitempty"`
	Properties map[string]string `json:"properties,omitempty"`
}

// describe gives an object that the caller may see. It has details only if they may also describe it.
func (s *Server) describe(ctx context.Context, g *gate.Request, o *catalog.Object, details bool) (any, error) {
	owner, err := statements.OwnerOf(ctx, g, o)
	if err != nil {
		return nil, err
	}
	containers := append(o.Parent.Path(), "")
	if o.Kind == acl.Catalog {
		containers[0] = ""
	}
	common := info{named: named{o.Name, containers[0], containers[1]},
		FullName: o.FullName(), Comment: o.Comment, Owner: owner.Name, CreatedAt: o.Created.UnixMilli()}
	container := containerInfo{info: common}
	switch o.Kind {
	case acl.Catalog:
		container.CatalogID = o.ID
	case acl.Schema:
		container.SchemaID = o.ID
	case acl.Function:
		return describeFunction(ctx, g, o, common, details)
	default:
		return s.describeTable(ctx, g, o, common, details)
	}
	if details {
		container.Properties = o.Properties
	}
	return container, nil
}

func (s *Server) get(r request) (any, error) {
	name, err := r.name()
	if err != nil {
		return nil, err
	}
	return s.getNamed(r, name)
}

// getNamed also gives the reply to a change, for which it leaves an audit event of its own.
func (s *Server) getNamed(r request, name syntax.Name) (any, error) {
	r.call.Action = "get" + string(r.kind[:1]) + strings.ToLower(string(r.kind[1:]))
	return s.read(r, func(ctx context.Context, g *gate.Request) (any, error) {
		o, err := g.Use(ctx, policy.Describe, r.kind, name)
		if err != nil {
			return nil, err
		}
		return s.describe(ctx, g, o, true)
	})
}

// list gives a page of a container's objects. A page token is the last name sent, so a change between two pages skips
// nothing.
func (s *Server) list(r request) (any, error) {
	query := r.URL.Query()
	size, badSize := strconv.ParseUint(cmp.Or(query.Get("max_results"), "0"), 10, 31)
	after, badToken := base64.RawURLEncoding.DecodeString(query.Get("page_token"))
	if badSize != nil || badToken != nil {
		return nil, reject(fault.Invalid, "max_results must not be negative, and page_token must be one of this server's")
	}
	size = min(cmp.Or(size, maxResults), maxResults)
	name, err := named{"any", query.Get("catalog_name"), query.Get("schema_name")}.full(r.kind)
	if err != nil {
		return nil, reject(fault.Invalid, "this listing needs %s", strings.Join(nameParts[r.kind][:len(nameParts[r.kind])-1], " and "))
	}
	in := name[:len(name)-1]
	return s.read(r, func(ctx context.Context, g *gate.Request) (any, error) {
		container, err := g.Use(ctx, policy.See, []acl.Kind{acl.Metastore, acl.Catalog, acl.Schema}[len(in)], in)
		if err != nil {
			return nil, err
		}
		all, err := visibleAfter(ctx, g, container, r.kind, string(after))
		if err != nil {
			return nil, err
		}
		page := map[string]any{"next_page_token": nil}
		if len(all) > int(size) {
			all = all[:size]
			page["next_page_token"] = base64.RawURLEncoding.EncodeToString([]byte(all[size-1].Name))
		}
		page[strings.ToLower(string(r.kind))+"s"], err = s.describeAll(ctx, g, all)
		return page, err
	})
}

func visibleAfter(ctx context.Context, g *gate.Request, container *catalog.Object, kind acl.Kind, after string) ([]*catalog.Object, error) {
	all, err := catalog.Children(ctx, g.DB(), container)
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(o *catalog.Object) bool {
		return o.Name <= after || o.Kind != kind && (kind != acl.Table || o.Kind != acl.View)
	})
	slices.SortFunc(all, func(a, b *catalog.Object) int { return strings.Compare(a.Name, b.Name) })
	return g.Visible(ctx, policy.See, all)
}

func (s *Server) describeAll(ctx context.Context, g *gate.Request, all []*catalog.Object) ([]any, error) {
	described := make([]any, len(all))
	for i, o := range all {
		details, err := g.May(ctx, policy.Describe, o)
		if err != nil {
			return nil, err
		}
		// A request of its own keeps a listing from counting as a use of each table's grants.
		described[i], err = s.describe(ctx, g.Through(g.DB()), o, details)
		if fault.Is(err, fault.Corrupt) || fault.Is(err, fault.Unsupported) || fault.Is(err, fault.NotFound) {
			described[i], err = s.describe(ctx, g, o, false) // one unreadable table must not hide the others
		}
		if err != nil {
			return nil, err
		}
	}
	return described, nil
}

func (s *Server) summary(r request) (any, error) {
	return s.read(r, func(ctx context.Context, g *gate.Request) (any, error) {
		return map[string]string{"metastore_id": catalog.Root().ID}, g.Require(ctx, policy.See, catalog.Root())
	})
}
