package gate

import (
	"context"
	"slices"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/dynamicviews"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/policy"
	"github.com/govd/govd/scim"
)

// This file is for requests that ask about many objects or many principals. Each still gets its own verdict, with
// the operator's rules asked every time. What is shared is the reading of facts, and the built-in rules' answers to
// questions that are the same.

// factsBatch is how many objects' facts one query reads.
const factsBatch = 500

// Visible keeps the objects on which the caller may take an action.
func (r *Request) Visible(ctx context.Context, action acl.Privilege, objects []*catalog.Object) ([]*catalog.Object, error) {
	r.shareDecisions()
	var kept []*catalog.Object
	for batch := range slices.Chunk(objects, factsBatch) {
		if err := r.readFacts(ctx, batch...); err != nil {
			return nil, err
		}
		if err := r.readGrants(ctx, &r.who, batch...); err != nil {
			return nil, err
		}
		for _, o := range batch {
			if ok, err := r.May(ctx, action, o); err != nil {
				return nil, err
			} else if ok {
				kept = append(kept, o)
			}
		}
	}
	return kept, nil
}

func (r *Request) shareDecisions() {
	if r.decided == nil {
		r.decided = &policy.Memo{}
	}
}

// decide applies the built-in rules.
func (r *Request) decide(ctx context.Context, in policy.Input) (policy.Decision, error) {
	if r.decided == nil {
		return r.rules.Decide(ctx, in)
	}
	return r.decided.Decide(ctx, r.rules, in)
}

// Previews previews the reads of many principals. They share one reading of the metastore and of each table.
type Previews struct {
	request *Request
	db      *metastore.Memo
	// grants has all the grants on an object, by its id and then by their principal's.
	grants map[string]map[string][]acl.Grant
	// tables has the latest version of each table that was opened, by id.
	tables map[string]outcome[*dynamicviews.Table]
	// restricted has the filters of restrictions of processing, which bind every reader alike.
	restricted map[*dynamicviews.Table]outcome[*bind.Rule]
}

// Previews begins a series of previews, which does not see changes that are made meanwhile.
func (r *Request) Previews() *Previews {
	r.shareDecisions()
	tables := r.opened
	if tables == nil {
		tables = map[string]outcome[*dynamicviews.Table]{}
	}
	return &Previews{request: r, db: metastore.NewMemo(r.source()), grants: map[string]map[string][]acl.Grant{},
		tables: tables, restricted: map[*dynamicviews.Table]outcome[*bind.Rule]{}}
}

// PreviewAs gives what Request.PreviewAs would.
func (s *Previews) PreviewAs(ctx context.Context, who *scim.Identity, o *catalog.Object) (Preview, error) {
	return s.PreviewShared(ctx, who, nil, o)
}

// PreviewShared gives what a recipient would get by reading a table or view of a share, in all its partitions.
func (s *Previews) PreviewShared(ctx context.Context, who *scim.Identity, share, o *catalog.Object) (Preview, error) {
	r := s.request
	other := r.as(who)
	other.series, other.now, other.decided, other.owners = s, r.now, r.decided, r.owners
	other.opened = s.tables
	return other.preview(ctx, share, o)
}

// grantsTo returns the grants on an object to some principals.
func (s *Previews) grantsTo(ctx context.Context, principals []string, o *catalog.Object) (grants []acl.Grant, err error) {
	byPrincipal := s.grants[o.ID]
	if byPrincipal == nil {
		all, err := acl.Grants(ctx, s.db.Querier, []string{o.ID}, nil)
		if err != nil {
			return nil, err
		}
		byPrincipal = map[string][]acl.Grant{}
		for _, g := range all {
			byPrincipal[g.Principal] = append(byPrincipal[g.Principal], g)
		}
		s.grants[o.ID] = byPrincipal
	}
	for _, principal := range principals {
		grants = append(grants, byPrincipal[principal]...)
	}
	return grants, nil
}

// outcome is what a call returned.
type outcome[T any] struct {
	value T
	err   error
}

// once calls get, unless known has its outcome under key.
func once[K comparable, T any](known map[K]outcome[T], key K, get func() (T, error)) (T, error) {
	o, ok := known[key]
	if !ok {
		o.value, o.err = get()
		known[key] = o
	}
	return o.value, o.err
}

// openTable opens a Delta table.
func (r *Request) openTable(ctx context.Context, access Access, asOf *bind.AsOf) (*dynamicviews.Table, error) {
	open := func() (*dynamicviews.Table, error) { return r.gate.config.Table(ctx, access, asOf) }
	if r.opened == nil || asOf != nil || access.table == nil {
		return open()
	}
	return once(r.opened, access.table.ID, open)
}

// HasOperatorRules reports whether the operator has Rego of their own, which may tell any two callers apart.
func (r *Request) HasOperatorRules() bool { return r.rules.Restricts() }

// MayHaveRules reports whether a filter or mask, of any origin, could apply to some reader of a table.
func (r *Request) MayHaveRules(ctx context.Context, table *catalog.Object) (bool, error) {
	rules, err := catalog.Rules(ctx, r.DB(), table.ChainIDs()...)
	if err != nil || len(rules) > 0 || r.rules.FiltersOrMasks() {
		return true, err
	}
	sources, err := catalog.UpstreamOf(ctx, r.DB(), table.ID)
	return len(sources) > 0, err
}
