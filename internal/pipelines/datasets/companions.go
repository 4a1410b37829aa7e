package datasets

import (
	"context"
	"slices"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/dynamicviews"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/catalog/securable"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/statements/tableddl"
	"github.com/govd/govd/internal/statements/tablewrite"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
	"github.com/govd/govd/scim"
)

// A companion is an auxiliary table of a dataset, for quarantined rows or for deletes. Its name is the dataset's name
// and its role, as in orders_quarantine.
const (
	quarantineRole = "quarantine"
	deletesRole    = "deletes"
)

// CompanionNames are those that a dataset's companions may have.
func CompanionNames(dataset string) []string {
	return []string{dataset + "_" + quarantineRole, dataset + "_" + deletesRole}
}

func findCompanion(ctx context.Context, q metastore.Querier, o *catalog.Object, role string) (*catalog.Object, error) {
	all, err := catalog.Companions(ctx, q, o)
	if i := slices.IndexFunc(all, func(c *catalog.Object) bool { return c.Serves == o.ID+"/"+role }); i >= 0 {
		return all[i], err
	}
	return nil, err
}

func (s *Service) ensureCompanions(ctx context.Context, o *catalog.Object, d *definition) error {
	for role, needed := range map[string]bool{quarantineRole: d.quarantines(), deletesRole: d.changes != nil} {
		if !needed {
			continue
		}
		found, err := findCompanion(ctx, s.Gate.DB, o, role)
		if found == nil && err == nil {
			err = s.asOwner(ctx, o, "createTable", func(ctx context.Context, r *statements.Request) (gate.Step, error) {
				return s.createCompanion(ctx, r, o, role)
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// createCompanion creates a companion table. It denies SELECT to all but the owner, since the dataset's own filters
// and masks do not apply to the companion.
func (s *Service) createCompanion(ctx context.Context, r *statements.Request, dataset *catalog.Object, role string) (gate.Step, error) {
	name := dataset.Path()
	name[len(name)-1] += "_" + role
	o, _, err := r.AuthorizeCreate(ctx, acl.Table, name, gate.Fail)
	if err != nil {
		return gate.Step{}, err
	}
	o.Serves = dataset.ID + "/" + role
	draft, err := tableddl.NewDraft(ctx, s.Store, r,
		&syntax.CreateTable{Columns: []syntax.ColumnDefinition{{Field: types.Field{Name: placeholder, Type: types.Boolean}}}}, o, nil)
	if err != nil {
		return gate.Step{}, err
	}
	everyone, err := r.Directory().ByID(ctx, r.DB(), scim.EveryoneID)
	return gate.Run(func(ctx context.Context, p *gate.Permit) error {
		err := p.Update(ctx, func(ctx context.Context, tx *metastore.Tx) error {
			return securable.Grant(ctx, tx, o, everyone,
				acl.Grant{Securable: o.ID, Principal: everyone.ID, Privilege: acl.Select, Deny: true})
		})
		if err != nil {
			return err
		}
		return draft.Commit(ctx, p)
	}), err
}

func (b *batch) companion(ctx context.Context, role string) (*tablewrite.Table, error) {
	o, err := findCompanion(ctx, b.request.DB(), b.table.Object, role)
	if err == nil && o == nil {
		err = fault.New(fault.Conflict, "the %s table of %v was dropped meanwhile; refresh it again", role, b.table.Object)
	}
	if err == nil {
		err = b.request.Require(ctx, acl.Modify, o)
	}
	if err != nil {
		return nil, err
	}
	return b.Store.Open(ctx, b.request, o)
}

// interruptedFullRefresh returns a reason if a full refresh replaced a companion's rows but never committed the
// dataset's. Continuing from the old offsets would lose those rows.
func (r *refresh) interruptedFullRefresh(ctx context.Context) (why string, err error) {
	if r.Full || !r.quarantines() && r.changes == nil {
		return "", nil
	}
	all, err := catalog.Companions(ctx, r.request.DB(), r.table.Object)
	for _, o := range all {
		if err := r.request.Require(ctx, acl.Modify, o); err != nil {
			return "", err
		}
		s, err := r.Store.Open(ctx, r.request, o)
		if err != nil {
			return "", err
		}
		if n, _ := s.Txn(r.application(generation)); n > r.mark(generation) {
			return "a full refresh was cut short", nil
		}
	}
	return "", err
}

// commitCompanion commits rows to a companion, with the dataset's columns at the indexes in copied and the extra
// columns in more. Lineage records the former as copies of the dataset's, so that its tags and keys lead erasure to
// the companion.
func (b *batch) commitCompanion(ctx context.Context, t *tablewrite.Table, copied []int,
	more []types.Field, number int64, do func(w *tables.Writer, places []int) error) error {
	var fields []types.Field
	for _, place := range copied {
		fields = append(fields, tables.SQLFields(b.schema)[place])
	}
	fields = append(fields, more...)
	schema, redefined, err := reshaped(t, fields, func(lakehouse.Field) bool { return b.outcome.Mode != Full }, false)
	if err != nil {
		return err
	}
	places, w := placesOf(schema, fields), &tablewrite.Write{Table: t,
		Operation: tables.Operation{Name: operation, Parameters: b.write.Operation.Parameters}}
	if number > 0 {
		w.Operation.Txns = []lakehouse.Txn{{AppID: b.application(batchNumber), Version: number}}
	}
	if b.outcome.Mode == Full && !b.Materialized {
		w.Operation.Txns = append(w.Operation.Txns, lakehouse.Txn{AppID: b.application(generation), Version: b.mark(generation) + 1})
	}
	for i, place := range copied {
		from := dynamicviews.Origin{Place: catalog.Place{Object: b.table.Object.ID, Column: tables.Key(b.schema[place])}}
		w.Lineage = append(w.Lineage, gate.Written{Key: tables.Key(schema[places[i]]), Origins: []plan.Origin{{ID: from}}})
	}
	w.Do = func(ctx context.Context, _ *gate.Permit, writer *tables.Writer) error {
		if b.outcome.Mode == Full {
			writer.Clear()
		}
		if redefined != nil {
			if err := writer.Define(ctx, redefined.Definition()); err != nil {
				return err
			}
		}
		return do(writer, places)
	}
	err = b.permit.Update(ctx, func(ctx context.Context, tx *metastore.Tx) error {
		return catalog.RecordLineage(ctx, tx, b.writer.Lineage())
	})
	if err == nil {
		_, err = b.Store.Commit(ctx, b.request, b.permit, w)
	}
	return err
}
