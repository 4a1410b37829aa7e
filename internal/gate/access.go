package gate

import (
	"cmp"
	"context"
	"slices"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/engine"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/policy"
)

// The types in this file have no exported field, so only the gate can make one that works. The zero value of each is
// refused.

// ErrNoPermit is a bug in govd, not a mistake of the caller's: some code went for a table without asking the gate.
var ErrNoPermit = fault.New(fault.Internal, "internal error: the gate has not permitted this use of a table")

// Access is the proof that one table may be opened. Package tables opens nothing without it.
type Access struct{ table *catalog.Object }

// Table returns the table that may be opened, or ErrNoPermit.
func (a Access) Table() (*catalog.Object, error) {
	if a.table == nil {
		return nil, ErrNoPermit
	}
	return a.table, nil
}

// authorization is what a request has been allowed to do with one object.
type authorization struct {
	object *catalog.Object
	writes bool
}

// authorize notes an action that the policy has allowed, for Access and Permit.Write.
func (r *Request) authorize(action acl.Privilege, o *catalog.Object) {
	switch {
	case action == acl.Erase || action == acl.ManagePrivacy:
		r.privacy = true
	case action != policy.See:
		writes := slices.Contains([]acl.Privilege{acl.Modify, acl.Manage, acl.CreateTable}, action)
		r.authorized[o.ID] = authorization{o, writes || r.authorized[o.ID].writes}
	}
}

// Access gives access to a table that this request has authorized, with Use, Require or Place, for more than seeing
// its name. For any other table the result opens nothing.
func (r *Request) Access(table *catalog.Object) Access { return Access{r.authorized[table.ID].object} }

// Plan is a query that the gate has bound for one request. Only that request's Permit runs it.
type Plan struct {
	query   *plan.Query
	request *Request
}

// Plan is BindWith for a query whose rows the step will read.
func (r *Request) Plan(ctx context.Context, resolver bind.Resolver, q *syntax.Query) (Plan, error) {
	bound, err := r.BindWith(ctx, resolver, q)
	if err != nil {
		return Plan{}, err
	}
	return Plan{bound, r}, nil
}

// PlanSQL is Plan for SQL that govd has composed from quoted names and numbers.
func (r *Request) PlanSQL(ctx context.Context, resolver bind.Resolver, sql string) (Plan, error) {
	q, err := syntax.ParseQuery(sql)
	if err != nil {
		return Plan{}, err
	}
	return r.Plan(ctx, resolver, q)
}

// Fields are the columns of the query's result.
func (q Plan) Fields() []types.Field { return q.query.Fields() }

// Query runs a plan of this permit's request.
func (p *Permit) Query(ctx context.Context, q Plan) (engine.Rows, error) {
	if p == nil || q.request == nil || q.request != p.request {
		return nil, ErrNoPermit
	}
	return p.request.gate.engine.Query(ctx, q.query)
}

// Export runs a plan of this permit's request into Parquet files in a local folder.
func (p *Permit) Export(ctx context.Context, q Plan, out engine.Output) ([]engine.Written, error) {
	if p == nil || q.request == nil || q.request != p.request {
		return nil, ErrNoPermit
	}
	return p.request.gate.engine.Write(ctx, q.query, out)
}

// EachRow runs a plan, and calls visit for each row until it fails. visit must not keep the slice.
func (p *Permit) EachRow(ctx context.Context, q Plan, visit func([]any) error) error {
	rows, err := p.Query(ctx, q)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := cmp.Or(ctx.Err(), visit(rows.Row())); err != nil {
			return err
		}
	}
	return rows.Err()
}

// RawPermit lets govd itself read any table as it is stored, past filters and masks, as a search for a person must.
type RawPermit struct{ gate *Gate }

// Raw gives a RawPermit to Unattended work, and to a request that has required ERASE or MANAGE PRIVACY. For any
// other request the result reads nothing.
func (p *Permit) Raw() RawPermit {
	if p == nil || p.request == nil || !p.request.unattended && !p.request.privacy {
		return RawPermit{}
	}
	return RawPermit{p.request.gate}
}

// Access gives access to any table.
func (p RawPermit) Access(table *catalog.Object) Access {
	if p.gate == nil {
		return Access{}
	}
	return Access{table}
}

// Query runs a plan that govd has bound itself.
func (p RawPermit) Query(ctx context.Context, q *plan.Query) (engine.Rows, error) {
	if p.gate == nil {
		return nil, ErrNoPermit
	}
	return p.gate.engine.Query(ctx, q)
}
