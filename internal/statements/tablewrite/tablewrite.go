// Package tablewrite holds what the statements on a Delta table share: opening the table as the caller may use it,
// and committing to it through the gate.
package tablewrite

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/dynamicviews"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/privacy/holds"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// Store opens and writes Delta tables for statements.
type Store struct {
	Tables *tables.Tables
	guards Guards
}

// Guards are the checks on every write. All are required.
type Guards struct {
	// Suppression gives the filter for rows on their way into a table, or nil if it needs none. See
	// tables.Options.Suppress.
	Suppression Suppression
	// Reloading is Suppression for rows from a source that an erasure may not have reached.
	Reloading Suppression
	// Holds keeps held and restricted rows from being destroyed.
	Holds *holds.Store
	// Created is told which columns a table starts with.
	Created func(ctx context.Context, tx *metastore.Tx, table *catalog.Object, schema []lakehouse.Field) error
	// Configured is called after the commit for each property in a Write's Own.
	Configured func(ctx context.Context, tx *metastore.Tx, table *catalog.Object, property, value string, version int64) error
}

// NewStore returns a store, or an error if a guard is missing.
func NewStore(ts *tables.Tables, guards Guards) (*Store, error) {
	if err := fault.RequireAll(guards); err != nil {
		return nil, err
	}
	return &Store{ts, guards}, nil
}

// Holds knows which rows must not be destroyed.
func (s *Store) Holds() *holds.Store { return s.guards.Holds }

// Created must be called in the transaction that gives a new table its name.
func (s *Store) Created(ctx context.Context, tx *metastore.Tx, table *catalog.Object, schema []lakehouse.Field) error {
	return s.guards.Created(ctx, tx, table, schema)
}

// Suppression gives the filter that keeps erased people out of a table.
type Suppression = func(ctx context.Context, table *catalog.Object) (Filter, error)

// Filter drops rows that may not be written.
type Filter = func(ctx context.Context, rows *plan.Query, schema []lakehouse.Field) (*plan.Query, error)

// Table is the latest version of a table for which the caller has been authorized.
type Table struct {
	Object *catalog.Object
	*tables.Snapshot
	request *statements.Request
	store   *Store
}

// Find authorizes an action on a named table and opens it.
func (s *Store) Find(ctx context.Context, r *statements.Request, action acl.Privilege, name syntax.Name) (*Table, error) {
	o, err := r.UseTable(ctx, action, name)
	if err != nil {
		return nil, err
	}
	return s.Open(ctx, r, o)
}

// FindWritable is Find for a statement that changes rows.
func (s *Store) FindWritable(ctx context.Context, r *statements.Request, name syntax.Name) (*Table, error) {
	t, err := s.Find(ctx, r, acl.Modify, name)
	if err != nil {
		return nil, err
	}
	return t, t.RequireWritable()
}

// Open opens a table that has been authorized.
func (s *Store) Open(ctx context.Context, r *statements.Request, o *catalog.Object) (*Table, error) {
	snapshot, err := s.Tables.Snapshot(ctx, r.Access(o), nil)
	return &Table{o, snapshot, r, s}, err
}

// Keyed pairs a relation with its columns' catalog keys, for Resolver.Protect. The relation must start with the
// snapshot's columns.
func Keyed(s *tables.Snapshot, relation *bind.Relation) *dynamicviews.Table {
	keys := make([]string, len(relation.Columns))
	for i, f := range s.Schema() {
		if !tables.IsState(f) {
			keys[i] = tables.Key(f)
		}
	}
	return &dynamicviews.Table{Relation: relation, Keys: keys, Version: s.Version(), ID: s.Metadata().ID}
}

// Visible is the table's rows behind the filters and masks that bind the caller.
func (t *Table) Visible(ctx context.Context) (*bind.Relation, dynamicviews.Protection, error) {
	return t.request.Resolver().Protect(ctx, t.Object, Keyed(t.Snapshot, t.Relation()))
}

// SeesEverything reports whether the caller may read everything that the table holds or has held. Only then may they see
// the details in its log: counts, sizes, paths, and the predicates that other engines record.
func (t *Table) SeesEverything(ctx context.Context) (bool, error) {
	if ok, err := t.request.May(ctx, acl.Select, t.Object); !ok {
		return false, err
	}
	_, protection, err := t.Visible(ctx)
	if fault.Is(err, fault.PermissionDenied) {
		return false, nil
	} else if err != nil || protection.Any() {
		return false, err
	}
	// A mask on a dropped column no longer applies, but the log may still quote that column's values.
	rules, err := catalog.Rules(ctx, t.request.DB(), t.Object.ID)
	return err == nil && !slices.ContainsFunc(rules, func(r catalog.Rule) bool { return r.Name == "" }), err
}

// RequireReplaceAll authorizes replacing all of a table's rows, as TRUNCATE does. A caller to whom a filter or mask
// applies needs MANAGE. Held and restricted rows must not be destroyed either.
func (t *Table) RequireReplaceAll(ctx context.Context) error {
	may, err := t.request.May(ctx, acl.Manage, t.Object)
	var protection dynamicviews.Protection
	if err == nil && !may {
		_, protection, err = t.Visible(ctx)
	}
	if err == nil && protection.Any() {
		err = t.request.Require(ctx, acl.Manage, t.Object)
	}
	if err != nil {
		return err
	}
	return t.store.Holds().BeforeReplacing(ctx, t.Object)
}

// RequireWritable refuses to change the rows of a materialized view.
func (t *Table) RequireWritable() error {
	if d := t.Object.Dataset; d != nil && d.Materialized {
		return fault.New(fault.Invalid, "%s is a materialized view; change what it reads, and refresh it", t.Object.FullName())
	}
	return nil
}

// RequireUnfiltered authorizes work whose outcome reveals something about the stored values of some columns, such as
// testing a constraint. No filter, and no mask on those columns, may apply to the caller, unless the caller could
// remove it.
func (t *Table) RequireUnfiltered(ctx context.Context, uses func(column string) bool) error {
	if err := t.request.Require(ctx, acl.Select, t.Object); err != nil {
		return err
	}
	_, protection, err := t.Visible(ctx)
	for _, column := range slices.Sorted(maps.Keys(protection.SetOn)) {
		if err == nil && (column == "" || uses(column)) {
			err = t.request.Require(ctx, acl.Manage, protection.SetOn[column])
		}
	}
	for column := range protection.InheritedFrom {
		// An inherited filter whose columns the table lacks hides none of its rows.
		if err != nil || column == "" && len(protection.Filters) == 0 || column != "" && !uses(column) {
			continue
		}
		var may bool
		if may, err = t.MayLift(ctx, protection, column); !may && err == nil {
			err = fault.New(fault.PermissionDenied, "this would tell of what %v hides by a rule that it inherits as a copy; "+
				"it takes someone who manages that rule", t.Object)
		}
	}
	return err
}

// MayLift reports whether the caller could remove all masks on a column or, if column is "", all filters.
func (t *Table) MayLift(ctx context.Context, protection dynamicviews.Protection, column string) (bool, error) {
	holders := slices.Clone(protection.InheritedFrom[column])
	if holder := protection.SetOn[column]; holder != nil {
		holders = append(holders, holder)
	}
	managed, err := t.request.Visible(ctx, acl.Manage, holders)
	return len(managed) == len(holders), err
}

// RequireNames refuses new columns that a query has named after values.
func (t *Table) RequireNames(columns ...types.Field) error { return t.request.RequireNames(columns...) }

// Exists reports whether the table has a version. It has none while it is being created.
func (t *Table) Exists() bool { return t.Snapshot != nil && t.Snapshot.Snapshot != nil }

// Column finds a field by name.
func Column(fields []lakehouse.Field, name string) (int, error) {
	i := slices.IndexFunc(fields, func(f lakehouse.Field) bool { return strings.EqualFold(f.Name, name) })
	if i < 0 {
		return i, fault.New(fault.NotFound, "the table has no column or field %s", personal.Of(name))
	}
	return i, nil
}

// ExtraRelations is a resolver that also resolves relations added by Add, under names that no SQL text can contain.
type ExtraRelations struct {
	bind.Resolver
	relations []*bind.Relation
}

// Add registers a relation, and returns the node that refers to it in a FROM clause.
func (g *ExtraRelations) Add(at syntax.Pos, r *bind.Relation) syntax.Relation {
	g.relations = append(g.relations, r)
	return &syntax.Table{Pos: at, Name: make(syntax.Name, 3+len(g.relations))}
}

// Relation implements bind.Resolver.
func (g *ExtraRelations) Relation(ctx context.Context, name syntax.Name, asOf *bind.AsOf) (*bind.Relation, error) {
	if len(name) > 3 && name[0] == "" {
		return g.relations[len(name)-4], nil
	}
	return g.Resolver.Relation(ctx, name, asOf)
}
