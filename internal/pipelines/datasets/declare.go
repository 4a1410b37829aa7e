package datasets

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/statements/tableddl"
	"github.com/govd/govd/internal/statements/tablewrite"
	"github.com/govd/govd/internal/tables"
)

// placeholder is the one column of a table whose columns are not known yet.
const placeholder = "_no_rows_yet"

type storeFunc = func(context.Context, *gate.Permit) error

// Register adds the handlers of the statements that declare a dataset outside a pipeline.
func (s *Service) Register(r *statements.Runner) {
	statements.Handle(r, "createDataset", s.create)
	statements.Handle(r, "createFlow", s.createFlow)
	statements.Handle(r, "dropFlow", s.dropFlow)
}

func (s *Service) create(ctx context.Context, r *statements.Request, c *syntax.CreateDataset) (gate.Step, error) {
	o, exists, err := r.AuthorizeCreate(ctx, acl.Table, c.Table, gate.WhenTaken(c.OrReplace, c.IfNotExists))
	if err != nil || exists && c.IfNotExists {
		return gate.Nothing(), err
	}
	texts := []string{c.Text}
	if o.Dataset != nil {
		texts = append(texts, o.Dataset.Statements[1:]...)
	}
	return s.declareAndRefresh(ctx, r, o, exists, texts)
}

// Find authorizes managing a dataset.
func Find(ctx context.Context, r *statements.Request, name syntax.Name) (*catalog.Object, error) {
	o, err := r.UseTable(ctx, acl.Manage, name)
	if err == nil && o.Dataset == nil {
		err = fault.New(fault.Invalid, "%v is neither a streaming table nor a materialized view", o)
	}
	return o, err
}

func (s *Service) createFlow(ctx context.Context, r *statements.Request, f *syntax.CreateFlow) (gate.Step, error) {
	o, err := Find(ctx, r, f.Table)
	if err != nil {
		return gate.Step{}, err
	}
	texts := o.Dataset.Statements
	if !slices.Contains(texts, f.Text) {
		texts = append(slices.Clip(texts), f.Text)
	}
	return s.declareAndRefresh(ctx, r, o, true, texts)
}

func (s *Service) dropFlow(ctx context.Context, r *statements.Request, drop *syntax.DropFlow) (gate.Step, error) {
	o, err := Find(ctx, r, drop.Table)
	if err != nil {
		return gate.Step{}, err
	}
	texts := slices.DeleteFunc(slices.Clone(o.Dataset.Statements), func(text string) bool {
		parsed, _ := syntax.Parse(text)
		f, ok := parsed.(*syntax.CreateFlow)
		return ok && strings.EqualFold(f.Name, drop.Name)
	})
	if len(texts) == len(o.Dataset.Statements) {
		return gate.Step{}, fault.New(fault.NotFound, "%v has no flow named %s", o, personal.Of(drop.Name))
	}
	store, err := s.declare(ctx, r, o, true, catalog.Dataset{Statements: texts})
	return gate.Run(store), err
}

func (s *Service) declareAndRefresh(ctx context.Context, r *statements.Request,
	o *catalog.Object, exists bool, texts []string) (gate.Step, error) {
	store, err := s.declare(ctx, r, o, exists, catalog.Dataset{Statements: texts})
	return gate.Run(func(ctx context.Context, p *gate.Permit) error {
		if err := store(ctx, p); err != nil {
			return err
		}
		return s.Reply(ctx, r, o, Options{})
	}), err
}

// Declare creates or redeclares a pipeline's dataset from the statements for the table and its flows. It runs as
// whoever declared the pipeline.
func (s *Service) Declare(ctx context.Context, pipeline *catalog.Object, name syntax.Name, texts []string) (o *catalog.Object, err error) {
	wanted := catalog.Dataset{Statements: texts, Pipeline: pipeline.ID}
	if o, err = catalog.Child(ctx, s.Gate.DB, pipeline.Parent, acl.Table, name.Last()); err != nil ||
		len(name) == 1 && o != nil && o.Dataset != nil && o.RunAs == pipeline.RunAs &&
			o.Dataset.Pipeline == pipeline.ID && slices.Equal(o.Dataset.Statements, texts) {
		return o, err
	}
	err = s.asOwner(ctx, pipeline, "createDataset", func(ctx context.Context, r *statements.Request) (_ gate.Step, err error) {
		var exists bool
		if o, exists, err = r.AuthorizeCreate(ctx, acl.Table, name, gate.Replace); err != nil {
			return gate.Step{}, err
		}
		store, err := s.declare(ctx, r, o, exists, wanted)
		return gate.Run(store), err
	})
	return o, err
}

// declare checks a definition by binding it, and returns a function that stores it. A new table starts empty, so that
// it can be tagged before any row arrives.
func (s *Service) declare(ctx context.Context, r *statements.Request, o *catalog.Object, exists bool, wanted catalog.Dataset) (storeFunc, error) {
	d, err := parseDefinition(wanted.Statements)
	if err != nil {
		return nil, err
	}
	wanted.Materialized = d.Materialized
	trial := &refresh{Service: s, definition: d, request: r, table: &tablewrite.Table{Object: o}, trial: true, declaring: true}
	if exists {
		if err := mayRedeclare(ctx, r, o, d, wanted); err != nil {
			return nil, err
		}
		if trial.table, err = s.Store.Open(ctx, r, o); err != nil {
			return nil, err
		}
	}
	if !exists || !reflect.DeepEqual(o.Dataset, &wanted) {
		if err := trial.bindFlows(ctx); err != nil {
			return nil, err
		}
	}
	// Binding may have stopped early, as when a path holds no file yet, so the SQL's text is searched for sources
	// too.
	nameable, err := catalog.AllNameable(ctx, r.DB())
	if err != nil {
		return nil, err
	}
	o.Trusts = slices.Concat(r.Trusts(), nameable.CreatorsIn(strings.Join(wanted.Statements, "\n"), r.Scope(), r.Who().ID))
	o.RunAs, o.Scope, o.Dataset, o.Comment = r.Who().ID, r.Scope(), &wanted, d.Comment
	if exists {
		return func(ctx context.Context, p *gate.Permit) error {
			return p.Conclude(ctx, func(ctx context.Context, tx *metastore.Tx) error {
				return catalog.Modify(ctx, tx, o.ID, func(stored *catalog.Object) {
					stored.RunAs, stored.Scope, stored.Dataset, stored.Comment = o.RunAs, o.Scope, o.Dataset, o.Comment
					stored.Trusts = o.Trusts
				})
			})
		}, nil
	}
	table := d.CreateTable
	table.Query, table.Columns = nil, trial.firstColumns()
	draft, err := tableddl.NewDraft(ctx, s.Store, r, &table, o, nil)
	if err != nil {
		return nil, err
	}
	draft.Write.Done = nil
	return draft.Commit, nil
}

func mayRedeclare(ctx context.Context, r *statements.Request, o *catalog.Object, d *definition, wanted catalog.Dataset) error {
	if o.Dataset == nil || o.Dataset.Materialized != d.Materialized {
		return fault.New(fault.AlreadyExists, "%s is another kind of table; drop it first", o.FullName())
	}
	if err := RequireOwner(ctx, r.Request, o); err != nil {
		return err
	}
	if o.Dataset.Pipeline != "" && o.Dataset.Pipeline != wanted.Pipeline {
		if other, err := catalog.ByID(ctx, r.DB(), o.Dataset.Pipeline); err != nil {
			return err
		} else if other.State == catalog.Live {
			return fault.New(fault.Invalid, "%s belongs to a pipeline; change it there", o.FullName())
		}
	}
	old, err := parseDefinition(o.Dataset.Statements)
	switch {
	case err != nil:
		return err
	case old.Layout != d.Layout:
		return fault.New(fault.Unsupported, "the declared columns, keys, "+
			"partitions and properties of %s cannot be declared anew; use ALTER TABLE, or drop it first", o.FullName())
	case old.changes != nil && d.changes != nil && !reflect.DeepEqual(old.changes, d.changes):
		return fault.New(fault.Unsupported, "the KEYS and SCD TYPE of %s cannot change; drop it first", o.FullName())
	case o.Scope != r.Scope() && len(wanted.Statements)+len(o.Dataset.Statements) > 2:
		return fault.New(fault.Invalid, "the flows of %s name tables from the schema %s; USE that first",
			o.FullName(), syntax.Name(o.Scope[:]))
	}
	return nil
}

// firstColumns returns a new table's columns: those that the flows produce, using the declared definition where there
// is one, and then the other declared columns.
func (r *refresh) firstColumns() []syntax.ColumnDefinition {
	produced, columns := r.produced(), slices.Clone(r.Columns)
	if slices.ContainsFunc(produced, func(f types.Field) bool { return !r.declares(f.Name) }) {
		columns = nil
		for _, f := range produced {
			column := syntax.ColumnDefinition{Field: tables.Loosened(f)}
			if i := slices.IndexFunc(r.Columns, func(c syntax.ColumnDefinition) bool { return strings.EqualFold(c.Name, f.Name) }); i >= 0 {
				column = r.Columns[i]
			}
			if !isState(f.Name) {
				columns = append(columns, column)
			}
		}
		for _, c := range r.Columns {
			if types.StructOf(produced...).FieldIndex(c.Name) < 0 {
				columns = append(columns, c)
			}
		}
	}
	if len(columns) == 0 {
		return []syntax.ColumnDefinition{{Field: types.Field{Name: placeholder, Type: types.Boolean}}}
	}
	return columns
}
