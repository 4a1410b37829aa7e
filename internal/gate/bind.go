package gate

import (
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/dynamicviews"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/engine"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/scim"
)

// Session is what the binder may know of the caller.
func (r *Request) Session() bind.Session {
	scope := r.Scope()
	s := bind.Session{User: r.who.Name, Attributes: r.who.Attributes, Catalog: scope[0], Schema: scope[1],
		Now: r.now, Parameters: r.call.Parameters, Patterns: r.gate.config.Patterns, Evaluate: engine.Evaluator(r.gate.engine),
		WithoutRows: r.previewing || r.InBatch(), ReadsClock: r.varies.readClock}
	if r.who.Kind == scim.Recipient {
		// Whoever makes a recipient picks its name and properties, so they must not pass for a user's.
		s.User, s.Attributes, s.Recipient = "recipient:"+r.who.Name, nil, r.who.Attributes
	}
	for _, g := range r.who.Groups {
		if s.Groups = append(s.Groups, strings.ToLower(g.Name)); g.ID == scim.EveryoneID {
			s.Groups = append(s.Groups, "account users")
		}
	}
	return s
}

// Binder binds expressions and constants as the caller. For a query, call Bind.
func (r *Request) Binder() *bind.Binder { return bind.New(r.Session(), r.Resolver()) }

// Bind authorizes a query and returns its plan as the caller may run it.
func (r *Request) Bind(ctx context.Context, q *syntax.Query) (*plan.Query, error) {
	return r.BindWith(ctx, r.Resolver(), q)
}

// BindWith is Bind with a resolver that wraps the request's own, as for the
// target of a write.
func (r *Request) BindWith(ctx context.Context, resolver bind.Resolver, q *syntax.Query) (*plan.Query, error) {
	bound, err := r.BindUnread(ctx, resolver, q)
	if err != nil {
		return nil, err
	}
	for _, read := range bound.Reads() {
		if column, ok := read.ID.(dynamicviews.Origin); ok {
			if r.Note("columns", column.Name); column.PII {
				r.Note("pii_columns", column.Name)
			}
		}
	}
	return bound, nil
}

// BindUnread is BindWith for a query that will not run, so the audit event does not list its columns as read.
func (r *Request) BindUnread(ctx context.Context, resolver bind.Resolver, q *syntax.Query) (*plan.Query, error) {
	return r.bind(ctx, r.Session(), resolver, q)
}

// BindDefinition binds SQL that is to be stored, such as a view's query. It checks the caller's privileges, but does
// not assume that the caller will be the reader.
func (r *Request) BindDefinition(ctx context.Context, resolver bind.Resolver, q *syntax.Query) (*plan.Query, error) {
	session := r.Session()
	session.Parameters, session.Anyone = nil, true
	return r.bind(ctx, session, resolver, q)
}

func (r *Request) bind(ctx context.Context, session bind.Session, resolver bind.Resolver, q *syntax.Query) (*plan.Query, error) {
	binder := bind.New(session, resolver)
	bound, err := binder.Query(ctx, q)
	r.valueNames = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.valueNames, binder.ValueNames()))))
	return bound, err
}

// Describe lists the columns of a table or view, and their keys in the catalog.
// It gives no way to the rows, and checks no privilege.
func (r *Request) Describe(ctx context.Context, o *catalog.Object) (columns []types.Field, keys []string, err error) {
	if o.Definition != "" || len(o.Columns) > 0 {
		for _, c := range o.Columns {
			t, err := syntax.ParseType(c.Type)
			if err != nil {
				return nil, nil, err
			}
			columns, keys = append(columns, types.Field{Name: c.Name, Type: t, Comment: c.Comment}), append(keys, strings.ToLower(c.Name))
		}
		return columns, keys, nil
	}
	table, err := r.openTable(ctx, Access{o}, nil)
	if err != nil {
		return nil, nil, err
	}
	for i, key := range table.Keys {
		if c := table.Relation.Columns[i]; key != "" {
			columns, keys = append(columns, types.Field{Name: c.Name, Type: c.Type,
				NotNull: c.NotNull, Comment: c.Comment}), append(keys, key)
		}
	}
	return columns, keys, nil
}

// Protected is a table that a statement reads, with the filters and masks that apply to the reader.
type Protected struct {
	Table   *catalog.Object
	Version int64
	dynamicviews.Protection
}

// Tables lists the tables that the request has bound so far, including those behind views.
func (r *Request) Tables() []Protected { return r.tables }

// Named lists the tables and views that the queries bound so far name directly, not through a view or function.
func (r *Request) Named() (names []string) {
	for _, o := range r.direct {
		if o.Kind == acl.Table || o.Kind == acl.View {
			names = append(names, o.FullName())
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Reached reports whether a query bound so far names an object, at any depth.
func (r *Request) Reached(o *catalog.Object) bool { return slices.Contains(r.reached, o.ID) }

// Definitions joins the SQL of the views and functions that queries bound so far use.
func (r *Request) Definitions() string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(r.definitions))), "\n;")
}

// Preview is what someone would get by reading a table or view.
type Preview struct {
	Tables []Protected
	// Columns are the stored columns whose values reach that reader.
	Columns []Exposed
	// Masked maps a table's id to the output columns that pass through one of its masks.
	Masked map[string][]string
	// Outputs gives, by stored column, the outputs that it reaches.
	Outputs map[catalog.Place][]string
	// Definitions is the SQL of the views and functions that the read names, at any depth.
	Definitions string
}

// Exposed is a stored column, and how much of it a reader gets.
type Exposed struct {
	dynamicviews.Origin
	Relation catalog.Relation
}

// PreviewAs binds `SELECT *` from a table or view as another principal, to learn what they would see. It runs and
// records nothing. Even on error, the result lists the tables that were reached.
func (r *Request) PreviewAs(ctx context.Context, who *scim.Identity, o *catalog.Object) (Preview, error) {
	return r.as(who).preview(ctx, nil, o)
}

// as returns a request that stands for another principal in one preview.
func (r *Request) as(who *scim.Identity) *Request {
	other := r.gate.request(r.caller, r.call)
	other.who, other.rules, other.facts, other.previewing = *who, r.rules, r.facts, true
	other.db, other.opened = r.db, r.opened
	return other
}

// preview binds a read of o. With a share, it is a recipient's read through that share.
func (r *Request) preview(ctx context.Context, share, o *catalog.Object) (_ Preview, err error) {
	defer r.finish()
	resolver := r.Resolver()
	if share != nil {
		if err = r.Require(ctx, acl.Select, share); err == nil {
			err = r.RequireApprovedForRecipients(ctx, o)
		}
		if err == nil {
			resolver, err = resolver.Inside(share)
		}
		if err != nil {
			return Preview{}, err
		}
	}
	all := &syntax.Select{Items: []syntax.Item{{Expr: &syntax.Star{}}}, From: &syntax.Table{Name: o.Path()}}
	bound, err := r.BindWith(ctx, resolver, &syntax.Query{Body: all})
	if err == nil && share != nil {
		err = r.RequireRuledTablesManaged(ctx, share)
	}
	result := Preview{Tables: r.tables, Definitions: r.Definitions()}
	if err != nil {
		return result, err
	}
	result.Masked, result.Outputs = MaskedOutputs(bound), map[catalog.Place][]string{}
	for _, c := range bound.Columns {
		for _, from := range c.Lineage {
			stored, ok := from.ID.(dynamicviews.Origin)
			if !ok {
				continue
			}
			if !slices.Contains(result.Columns, Exposed{stored, relation(from)}) {
				result.Columns = append(result.Columns, Exposed{stored, relation(from)})
			}
			result.Outputs[stored.Place] = append(result.Outputs[stored.Place], c.Name)
		}
	}
	return result, nil
}

// PreviewAsOwner is PreviewAs for the owner of a view.
func (r *Request) PreviewAsOwner(ctx context.Context, view *catalog.Object) (Preview, error) {
	owner, err := r.ownerOf(ctx, view)
	if err != nil {
		return Preview{}, err
	}
	return r.PreviewAs(ctx, owner, view)
}

// MaskedOutputs maps a table's id to the output columns of a query that pass through one of that table's masks.
func MaskedOutputs(q *plan.Query) map[string][]string {
	outputs := map[string][]string{}
	for _, c := range q.Columns {
		for _, from := range c.Lineage {
			if stored, ok := from.ID.(dynamicviews.Origin); ok && from.Masked && !slices.Contains(outputs[stored.Place.Object], c.Name) {
				outputs[stored.Place.Object] = append(outputs[stored.Place.Object], c.Name)
			}
		}
	}
	return outputs
}

// EngineFor says which engine would run a plan, or "" if there is only one.
func (r *Request) EngineFor(q *plan.Query) string {
	if chooser, ok := r.gate.engine.(engine.Chooser); ok {
		return chooser.Choice(q)
	}
	return ""
}
