package gate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/dynamicviews"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/policy"
	"github.com/govd/govd/scim"
)

// host serves a request's dynamicviews.Resolver, and records the request's reliances. For each table, a Resolver calls
// Restrictions, Restricted and Protected, in that order. Between the last two it may bind a rule that reads other
// tables, so the calls nest.
type host struct{ *Request }

// Resolver resolves names in the statement's own text.
func (r *Request) Resolver() *dynamicviews.Resolver {
	return dynamicviews.New(host{r}, r.DB())
}

func (h host) Authorize(ctx context.Context, via dynamicviews.Via, p acl.Privilege,
	kind acl.Kind, name syntax.Name) (o *catalog.Object, err error) {
	defer func() {
		if err == nil {
			h.reached, h.creators = append(h.reached, o.ID), append(h.creators, o.Creator)
			h.definitions = append(h.definitions, o.Definition)
			h.relies.change(func(d *decisions) { d.named[o.ID] = o })
			if len(via) == 0 {
				h.direct = append(h.direct, o)
			}
		}
	}()
	if len(via) == 0 {
		return h.Use(ctx, p, kind, name)
	}
	scope := via[len(via)-1].Scope
	if scope[0] == "" {
		scope = [2]string{catalog.DefaultCatalog, catalog.DefaultSchema}
	}
	l, err := h.lookup(ctx, scope, kind, name)
	if err != nil {
		return nil, err
	}
	if err := h.requireBehind(ctx, via, p, l.object); err != nil {
		return nil, err
	}
	return l.object, h.requireTrusted(ctx, via[len(via)-1], l.object)
}

// requireBehind refuses unless the owner of the innermost view or function may still use o. The error does not name
// o, because the reader may not be allowed to see it.
func (r *Request) requireBehind(ctx context.Context, via dynamicviews.Via, p acl.Privilege, o *catalog.Object) error {
	definer := via[len(via)-1]
	allowed := o != nil
	if o != nil {
		r.NoteObject(o)
	}
	if o != nil && definer.Parent != nil {
		owner, err := r.ownerOf(ctx, definer)
		if err != nil {
			return err
		}
		v, err := r.askBuiltIn(ctx, owner, p, o)
		if err != nil {
			return err
		}
		if allowed = v.Allow; allowed {
			r.noteGrants(v)
		}
	}
	if !allowed {
		return r.refuse("a view, function, filter or mask that this statement needs uses an object that is gone, " +
			"or that its owner may no longer use")
	}
	in, err := r.input(ctx, &r.who, p, o)
	if err != nil {
		return err
	}
	// A steward can approve a view like a table, but cannot approve a function. So calling a function must not give
	// access to a table that awaits approval.
	link := in.Chain[len(in.Chain)-1]
	if link.AwaitsApproval && !r.ActsAs(link.Owner) && slices.Contains(r.reached, via[0].ID) &&
		!slices.ContainsFunc(via, func(outer *catalog.Object) bool { return outer.Kind != acl.Function }) {
		return r.refuse("%v reads personal data whose sharing a steward has yet to approve", via[0])
	}
	if _, err = r.restrict(ctx, via, in); err == nil {
		r.relyOn(via, p, o)
		r.authorize(p, o)
	}
	return err
}

func (r *Request) ownerOf(ctx context.Context, o *catalog.Object) (*scim.Identity, error) {
	if owner := r.owners[o.ID]; owner != nil {
		return owner, nil
	}
	f, err := r.factsOf(ctx, o)
	if err != nil {
		return nil, err
	}
	owner, err := r.IdentityOf(ctx, f.link.Owner)
	if err != nil && !fault.Is(err, fault.NotFound) { // a deleted owner is treated as inactive
		return nil, err
	}
	r.owners[o.ID] = owner
	return owner, nil
}

func (h host) ScanNewColumns(ctx context.Context, table *catalog.Object, rows *dynamicviews.Table) error {
	if h.InBatch() {
		return nil // it reads no rows
	}
	return h.gate.config.ScanNewColumns(ctx, table, rows)
}

func (h host) Restrictions(ctx context.Context, via dynamicviews.Via, table *catalog.Object,
	columns []policy.Column, policies []policy.TagPolicy) ([]string, policy.Restrictions, error) {
	h.protecting = append(h.protecting, tableRead{via: via, table: table})
	in, err := h.input(ctx, &h.who, acl.Select, table)
	if err != nil {
		return nil, policy.Restrictions{}, err
	}
	in.Columns, in.Policies = columns, policies
	var d policy.Decision
	if len(policies) > 0 {
		if d, err = h.decide(ctx, in); err != nil {
			return nil, policy.Restrictions{}, err
		}
	}
	restrictions, err := h.restrict(ctx, via, in)
	return d.Policies, restrictions, err
}

// Restricted returns a condition that is false for the rows that restrictions of processing hide from the caller, or
// nil if they hide none. rows can be any relation with some of the table's columns.
func (r *Request) Restricted(ctx context.Context, table *catalog.Object, rows *dynamicviews.Table) (*bind.Rule, error) {
	if r.InBatch() {
		return nil, nil // it reads no rows
	}
	filter := func() (*bind.Rule, error) { return r.gate.config.Restriction(ctx, r, table, rows) }
	if r.series == nil || r.series.tables[table.ID].value != rows {
		return filter()
	}
	return once(r.series.restricted, rows, filter)
}

func (h host) Restricted(ctx context.Context, table *catalog.Object, rows *dynamicviews.Table) (*bind.Rule, error) {
	rule, err := h.Request.Restricted(ctx, table, rows)
	read := &h.protecting[len(h.protecting)-1]
	if read.rows = rows; rule == nil {
		read.rules = nil
	}
	return rule, err
}

func (h host) Virtual(ctx context.Context, name syntax.Name) (*bind.Relation, error) {
	if len(name) < 2 || len(name) > 3 || !strings.EqualFold(name[len(name)-2], InformationSchema) {
		return nil, nil
	}
	list := h.gate.Sources.InformationSchema[strings.ToLower(name.Last())]
	if list == nil {
		return nil, fault.New(fault.NotFound, "%s has no table %s; it has %s", InformationSchema, personal.Of(name.Last()),
			strings.Join(slices.Sorted(maps.Keys(h.gate.Sources.InformationSchema)), ", "))
	}
	h.varies.always()
	if len(name) == 3 && strings.EqualFold(name[0], catalog.SystemCatalog) {
		return list(ctx, h.Request, catalog.Root())
	}
	in, err := h.Use(ctx, policy.See, acl.Catalog, name[:len(name)-2])
	if err != nil {
		return nil, err
	}
	return list(ctx, h.Request, in)
}

func (h host) Open(ctx context.Context, table *catalog.Object, asOf *bind.AsOf) (*dynamicviews.Table, error) {
	if table.System() {
		h.varies.always()
		if computed := h.gate.Sources.System[table.FullName()]; computed != nil {
			return computed(ctx, h.Request, table, asOf)
		}
	}
	rows, err := h.openTable(ctx, h.Access(table), asOf)
	if err == nil && asOf == nil && !table.System() {
		h.relies.change(func(d *decisions) { d.latest[table.ID] = cmp.Or(d.latest[table.ID], rows) })
	}
	return rows, err
}

func (h host) TableFunction(ctx context.Context, in *dynamicviews.Resolver, name string, args bind.Arguments) (*bind.Relation, error) {
	if f := h.gate.Sources.Functions[name]; f != nil {
		h.varies.always()
		return f(ctx, h.Request, in, args)
	}
	return nil, nil
}

func (h host) Keyed(ctx context.Context, o *catalog.Object, call bind.KeyedCall) (*bind.Keyed, error) {
	keyed, err := h.gate.config.Keyed(ctx, h.Request, o, call)
	if err == nil {
		h.varies.useKey(call, keyed)
	}
	return keyed, err
}

func (h host) Protected(table *catalog.Object, version int64, p dynamicviews.Protection) {
	h.tables = append(h.tables, Protected{table, version, p})
	h.noteRead(table, version, p)
	if table.Location != "" {
		h.Note("versions", fmt.Sprintf("%s@%d", table.FullName(), version))
	}
	for _, filter := range p.Filters {
		h.Note("row_filters", table.FullName()+"="+filter)
	}
	for _, column := range slices.Sorted(maps.Keys(p.Masks)) {
		h.Note("masks", table.FullName()+"."+column+"="+p.Masks[column])
	}
}
