// Package dynamicviews resolves the names in a query to what the caller may read. A view becomes its query, run with
// its owner's privileges, and a table gets the row filters and column masks that apply to the caller.
//
// This happens while the query is being bound, so no plan of an unprotected table ever exists.
//
// Programs use the package through SQL. One view shows each caller what they may see:
//
//	CREATE VIEW contacts AS SELECT if(is_member('support'), email, 'hidden') AS email FROM customers
package dynamicviews

import (
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/policy"
)

// maxNesting bounds views, functions and filters inside one another.
const maxNesting = 32

// Via lists the views and functions that lead from a statement to a name, outermost first. The name is authorized
// with the privileges of the last one's owner or, if the list is empty, of the caller. The metastore in a Via stands
// for the operator's policy.
type Via []*catalog.Object

// Host is what a Resolver needs of the gate, for one request.
type Host interface {
	// Authorize finds an object and checks the privilege: the caller's or, behind a view or function, its owner's.
	Authorize(ctx context.Context, via Via, p acl.Privilege, kind acl.Kind, name syntax.Name) (*catalog.Object, error)
	// ScanNewColumns returns once the columns that another engine has added to the rows have their tags.
	ScanNewColumns(ctx context.Context, table *catalog.Object, rows *Table) error
	// Restrictions asks the policy what applies when the caller reads a table. It returns the ids of the tag policies
	// that apply, and the restrictions from the operator's Rego.
	Restrictions(ctx context.Context, via Via, table *catalog.Object, columns []policy.Column,
		policies []policy.TagPolicy) ([]string, policy.Restrictions, error)
	// Restricted gives the filter that hides people whose processing is restricted, or nil.
	Restricted(ctx context.Context, table *catalog.Object, rows *Table) (*bind.Rule, error)
	// Virtual resolves a name that is in no catalog, or returns nil.
	Virtual(ctx context.Context, name syntax.Name) (*bind.Relation, error)
	// Open gives a table's raw rows.
	Open(ctx context.Context, table *catalog.Object, asOf *bind.AsOf) (*Table, error)
	// TableFunction resolves one of govd's table functions, or returns nil.
	TableFunction(ctx context.Context, r *Resolver, name string, args bind.Arguments) (*bind.Relation, error)
	// Keyed gives a keyed function over a secret or a vault.
	Keyed(ctx context.Context, o *catalog.Object, call bind.KeyedCall) (*bind.Keyed, error)
	// Protected is told of each table that the statement reads.
	Protected(table *catalog.Object, version int64, p Protection)
}

// Resolver implements bind.Resolver for one piece of SQL in a request: the statement itself, or the definition of a
// view or function.
type Resolver struct {
	host Host
	db   metastore.Querier
	via  Via
}

// New returns the resolver for a statement's own text.
func New(host Host, db metastore.Querier) *Resolver { return &Resolver{host: host, db: db} }

// Via says through which views and functions the resolver was reached.
func (r *Resolver) Via() Via { return r.via }

// Inside returns the resolver for the definition of a view or a function.
func (r *Resolver) Inside(o *catalog.Object) (*Resolver, error) {
	if o.Parent != nil && slices.ContainsFunc(r.via, func(outer *catalog.Object) bool { return outer.ID == o.ID }) {
		return nil, fault.New(fault.Invalid, "%v depends on itself", r.via[0])
	}
	if len(r.via) >= maxNesting {
		return nil, fault.New(fault.LimitExceeded, "views, functions and filters nest more than %d deep", maxNesting)
	}
	return &Resolver{host: r.host, db: r.db, via: append(slices.Clip(r.via), o)}, nil
}

// Authorize finds an object and checks the privilege: the caller's or, inside a view or function, its owner's.
func (r *Resolver) Authorize(ctx context.Context, p acl.Privilege, kind acl.Kind, name syntax.Name) (*catalog.Object, error) {
	return r.host.Authorize(ctx, r.via, p, kind, name)
}

// Relation implements bind.Resolver.
func (r *Resolver) Relation(ctx context.Context, name syntax.Name, asOf *bind.AsOf) (*bind.Relation, error) {
	if virtual, err := r.host.Virtual(ctx, name); virtual != nil || err != nil {
		return virtual, err
	}
	o, err := r.Authorize(ctx, acl.Select, acl.Table, name)
	if err != nil {
		return nil, err
	}
	if o.Kind == acl.View {
		if asOf != nil {
			return nil, fault.New(fault.Unsupported, "%v has no versions; only tables do", o)
		}
		return r.view(ctx, o)
	}
	table, err := r.host.Open(ctx, o, asOf)
	if err != nil {
		return nil, err
	}
	relation, _, err := r.Protect(ctx, o, table)
	return relation, err
}

// TableFunction implements bind.Resolver.
func (r *Resolver) TableFunction(ctx context.Context, name syntax.Name, args bind.Arguments) (*bind.Relation, error) {
	if len(name) != 1 {
		return nil, nil
	}
	return r.host.TableFunction(ctx, r, strings.ToLower(name[0]), args)
}

// Function implements bind.Resolver.
func (r *Resolver) Function(ctx context.Context, name syntax.Name) (*bind.Function, error) {
	o, err := r.Authorize(ctx, acl.Execute, acl.Function, name)
	if err != nil {
		return nil, err
	}
	return r.Define(o)
}

// Keyed implements bind.Resolver. Inside a view or function, detokenize needs the reader's privilege as well as the
// owner's.
func (r *Resolver) Keyed(ctx context.Context, call bind.KeyedCall) (*bind.Keyed, error) {
	privilege, kind := acl.Execute, acl.Secret
	switch call.Function {
	case "tokenize":
		privilege, kind = acl.Tokenize, acl.Vault
	case "detokenize":
		privilege, kind = acl.Detokenize, acl.Vault
	}
	o, err := r.Authorize(ctx, privilege, kind, call.Object)
	if err == nil && privilege == acl.Detokenize && len(r.via) > 0 {
		_, err = r.host.Authorize(ctx, nil, privilege, kind, o.Path())
	}
	if err != nil {
		return nil, err
	}
	return r.host.Keyed(ctx, o, call)
}
