// Package system defines what the catalog `system` holds. Its objects are
// securables like any other, owned by the metastore's owner.
package system

import (
	"context"
	"reflect"
	"strings"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/dynamicviews"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/catalog/securable"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/scim"
)

// Table is a table or view in `system`. It has Rows, RowsAt, List, a View or a Location.
type Table struct {
	Schema, Name, Comment string
	// Columns are declared as for statements.Columns, except with a Location.
	Columns string
	// Rows computes the whole table. Whoever may read it sees every row.
	Rows func(context.Context, *gate.Request) ([][]any, error)
	// RowsAt is Rows for a table that can be read as of any time.
	RowsAt func(context.Context, time.Time) ([][]any, error)
	// List is Rows for a table that can leave out the rows that a query does not want.
	List func(context.Context, *gate.Request, bind.Wanted) ([][]any, error)
	// View is a query, in which short names are in the same schema.
	View string
	// Location is a Delta table's folder inside the state folder, and Refresh
	// brings it up to date before each read.
	Location string
	Refresh  func(context.Context) error
}

// Sources returns, for gate.Sources.System, the functions that produce the tables' rows.
func Sources(open gate.OpenTable, tables []Table) map[string]gate.Computed {
	sources := map[string]gate.Computed{}
	for _, t := range tables {
		name := catalog.SystemCatalog + "." + t.Schema + "." + t.Name
		if t.Rows != nil || t.RowsAt != nil || t.List != nil {
			sources[name] = t.compute
		} else if t.Refresh != nil {
			sources[name] = func(ctx context.Context, r *gate.Request, o *catalog.Object, asOf *bind.AsOf) (*dynamicviews.Table, error) {
				if !r.InBatch() {
					if err := t.Refresh(ctx); err != nil {
						return nil, err
					}
				}
				return open(ctx, r.Access(o), asOf)
			}
		}
	}
	return sources
}

func (t Table) compute(ctx context.Context, r *gate.Request, o *catalog.Object, asOf *bind.AsOf) (*dynamicviews.Table, error) {
	var rows [][]any
	var err error
	switch {
	case asOf != nil && (t.RowsAt == nil || asOf.Timestamp == nil):
		return nil, fault.New(fault.Unsupported, "%v has no versions", o)
	case r.InBatch():
	case asOf != nil:
		rows, err = t.RowsAt(ctx, *asOf.Timestamp)
	case t.RowsAt != nil:
		rows, err = t.RowsAt(ctx, r.Now())
	case t.Rows != nil:
		rows, err = t.Rows(ctx, r)
	}
	table := &dynamicviews.Table{Relation: tables.Values(statements.Columns(t.Columns), rows)}
	if t.List != nil {
		table.Relation.List = func(ctx context.Context, wanted bind.Wanted) ([][]any, error) { return t.List(ctx, r, wanted) }
	}
	for _, f := range table.Relation.Columns {
		table.Keys = append(table.Keys, strings.ToLower(f.Name))
	}
	return table, err
}

func (t Table) details() catalog.Details {
	d := catalog.Details{Comment: t.Comment, Definition: t.View, Location: t.Location, Managed: t.Location != ""}
	if t.View != "" {
		// The view's sources are govd's own, which have no creator.
		d.Scope, d.Trusts = [2]string{catalog.SystemCatalog, t.Schema}, []string{""}
	}
	if t.Location == "" {
		for _, f := range statements.Columns(t.Columns) {
			d.Columns = append(d.Columns, catalog.Column{Name: f.Name, Type: f.Type.String()})
		}
	}
	return d
}

// Installed reports whether the catalog has the tables as they are defined now.
func Installed(ctx context.Context, q metastore.Querier, tables []Table) (bool, error) {
	system, err := catalog.Child(ctx, q, catalog.Root(), acl.Catalog, catalog.SystemCatalog)
	if system == nil {
		return false, err
	}
	all, err := catalog.Descendants(ctx, q, system)
	stored := map[string]catalog.Details{}
	for _, o := range all {
		stored[o.Parent.Name+"."+o.Name] = o.Details
	}
	for _, t := range tables {
		if !reflect.DeepEqual(stored[t.Schema+"."+t.Name], t.details()) {
			return false, err
		}
	}
	return true, err
}

// Install adds or updates the tables in the catalog. Their grants stay.
func Install(ctx context.Context, tx *metastore.Tx, tables []Table, owner scim.Principal) error {
	for _, t := range tables {
		o, kind := catalog.Root(), acl.Table
		if t.View != "" {
			kind = acl.View
		}
		for i, name := range []string{catalog.SystemCatalog, t.Schema, t.Name} {
			kind := []acl.Kind{acl.Catalog, acl.Schema, kind}[i]
			child, err := catalog.Child(ctx, tx, o, kind, name)
			if err == nil && child == nil {
				child = catalog.New(o, kind, name)
				err = securable.Create(ctx, tx, child, owner)
			}
			if err != nil {
				return err
			}
			o = child
		}
		if err := catalog.Modify(ctx, tx, o.ID, func(o *catalog.Object) { o.Details = t.details() }); err != nil {
			return err
		}
	}
	return nil
}
