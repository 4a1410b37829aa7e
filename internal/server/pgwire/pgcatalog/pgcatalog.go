// Package pgcatalog provides the pg_catalog tables and functions that PostgreSQL clients use to discover schemas,
// tables and types. They are computed for each request, from the objects that the gate lets the caller see.
package pgcatalog

import (
	"context"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/policy"
)

// Connection holds the facts about a client's connection that pg_catalog reports.
type Connection struct {
	// Settings are keyed in lower case.
	Settings map[string]string
	// Schema is the one that the client chose. If none, tables of every schema are listed.
	Schema    string
	ProcessID uint32
}

// Names returns a resolver that tries pg_catalog's names first, and then the request's own resolver.
func (c Connection) Names(r *gate.Request) bind.Resolver {
	return &resolver{Resolver: r.Resolver(), request: r, connection: c}
}

type resolver struct {
	bind.Resolver
	request    *gate.Request
	connection Connection

	visible []entry
	loaded  bool
}

// entry is a catalog, or an object in the current catalog, that the caller may see.
type entry struct {
	*catalog.Object
	oid, parent, owner int64
	ownerName, schema  string
}

func own(name syntax.Name) string {
	if len(name) != 1 {
		return ""
	}
	return strings.ToLower(name[0])
}

func (r *resolver) Relation(ctx context.Context, name syntax.Name, asOf *bind.AsOf) (*bind.Relation, error) {
	t, ok := tables[own(name)]
	if !ok || asOf != nil {
		return r.Resolver.Relation(ctx, name, asOf)
	}
	return t.relation(ctx, r)
}

func (r *resolver) TableFunction(ctx context.Context, name syntax.Name, args bind.Arguments) (*bind.Relation, error) {
	if own(name) == "pg_get_keywords" {
		return keywords.relation(ctx, r)
	}
	return r.Resolver.TableFunction(ctx, name, args)
}

func (r *resolver) Function(ctx context.Context, name syntax.Name) (*bind.Function, error) {
	f, ok := functions[own(name)]
	if !ok {
		return r.Resolver.Function(ctx, name)
	}
	return f.define(ctx, r)
}

// entries lists the objects of the given kinds that the caller may see.
func (r *resolver) entries(ctx context.Context, kinds ...acl.Kind) ([]entry, error) {
	if !r.loaded {
		if err := r.load(ctx); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(slices.Clone(r.visible), func(e entry) bool { return !slices.Contains(kinds, e.Kind) }), nil
}

func (r *resolver) load(ctx context.Context) error {
	all, err := catalog.Descendants(ctx, r.request.DB(), catalog.Root())
	if err != nil {
		return err
	}
	all = slices.DeleteFunc(all, func(o *catalog.Object) bool {
		return o.Kind != acl.Catalog && (o.Kind != acl.Schema && o.Kind != acl.Table && o.Kind != acl.View ||
			!strings.EqualFold(o.Path()[0], r.request.Scope()[0]))
	})
	if all, err = r.request.Visible(ctx, policy.See, all); err != nil {
		return err
	}
	numbers := oids{map[string]int64{}, map[int64]bool{}}
	for _, o := range all {
		owner, err := statements.OwnerOf(ctx, r.request, o)
		if err != nil {
			return err
		}
		e := entry{Object: o, oid: numbers.of(o.FullName()), owner: numbers.of("role " + owner.ID), ownerName: owner.Name}
		if path := o.Path(); len(path) > 1 {
			e.schema, e.parent = path[1], numbers.of(o.Parent.FullName())
		}
		r.visible = append(r.visible, e)
	}
	r.loaded = true
	return nil
}

// firstOID is the first OID above the range that PostgreSQL reserves for itself.
const firstOID = 16384

// oids assigns OIDs by hashing names, so that an object has the same OID in a client's next query.
type oids struct {
	byName map[string]int64
	taken  map[int64]bool
}

func (o oids) of(name string) int64 {
	if o.byName[name] == 0 {
		h := fnv.New32a()
		_, _ = h.Write([]byte(name))
		oid := firstOID + int64(h.Sum32()>>2)
		for o.taken[oid] {
			oid++
		}
		o.byName[name], o.taken[oid] = oid, true
	}
	return o.byName[name]
}

// eachColumn visits the columns of the tables and views that the caller may describe, numbered from 1.
func (r *resolver) eachColumn(ctx context.Context, visit func(table entry, number int64, column types.Field)) error {
	all, err := r.entries(ctx, acl.Table, acl.View)
	if err != nil {
		return err
	}
	for _, e := range all {
		allowed, err := r.request.May(ctx, policy.Describe, e.Object)
		var columns []types.Field
		if allowed && err == nil {
			columns, _, err = r.request.Describe(ctx, e.Object)
		}
		// One unreadable table must not hide the others; DESCRIBE tells its cause.
		if err != nil && !fault.Is(err, fault.Corrupt) && !fault.Is(err, fault.Unsupported) && !fault.Is(err, fault.NotFound) {
			return err
		}
		for i, column := range columns {
			visit(e, int64(i+1), column)
		}
	}
	return nil
}
