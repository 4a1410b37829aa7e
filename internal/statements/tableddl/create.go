// Package tableddl handles the statements that create a table or change its
// columns, constraints and properties.
package tableddl

import (
	"context"
	"errors"
	"fmt"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/audit"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/catalog/location"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/statements/tablewrite"
	"github.com/govd/govd/internal/statements/tags"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// Register adds the package's handlers.
func Register(r *statements.Runner, store *tablewrite.Store) {
	statements.Handle(r, "createTable", func(ctx context.Context, r *statements.Request, s *syntax.CreateTable) (gate.Step, error) {
		return create(ctx, &creation{CreateTable: s, store: store, request: r})
	})
	tablewrite.Handle(r, store, "addColumns", addColumns)
	tablewrite.Handle(r, store, "dropColumns", dropColumns)
	tablewrite.Handle(r, store, "alterColumn", alterColumn)
	tablewrite.Handle(r, store, "addConstraint", addCheck)
	tablewrite.Handle(r, store, "setTableProperties", setProperties)
	statements.Handle(r, "dropConstraint", func(ctx context.Context, r *statements.Request, s *syntax.DropConstraint) (gate.Step, error) {
		if step, handled, err := tags.DropKey(ctx, r, s.Table, s.Name); handled {
			return step, err
		}
		return store.Step(ctx, r, func(ctx context.Context) (*tablewrite.Write, error) { return dropCheck(ctx, store, r, s) })
	})
}

// creation is a CREATE TABLE while it is prepared.
type creation struct {
	*syntax.CreateTable
	store   *tablewrite.Store
	request *statements.Request
	object  *catalog.Object

	// rows, if set, take the place of the statement's query.
	rows *plan.Query

	schema []lakehouse.Field
	keys   []catalog.Key
	rules  []catalog.Rule
}

func create(ctx context.Context, c *creation) (_ gate.Step, err error) {
	r := c.request
	var exists bool
	switch c.object, exists, err = r.AuthorizeCreate(ctx, acl.Table, c.Table, gate.WhenTaken(c.OrReplace, c.IfNotExists)); {
	case err != nil:
		return gate.Step{}, err
	case exists && c.IfNotExists:
		return gate.Nothing(), nil
	case exists && c.object.Dataset != nil:
		return gate.Step{}, fault.New(fault.Invalid, "%s is a streaming table or a materialized view; drop it first", c.object.FullName())
	case exists:
		r.SetAction("replaceTable")
		return c.store.Step(ctx, r, c.replace)
	case c.MustExist:
		return gate.Step{}, fault.New(fault.NotFound, "there is no %v to replace; use CREATE OR REPLACE", c.object)
	}
	c.object.Comment = c.Comment
	if c.Location == "" {
		location.Manage(c.object)
	} else if err := r.TableFolder(ctx, c.object, c.Location); err != nil {
		return gate.Step{}, err
	} else if c.Query == nil && c.From == nil {
		if t, err := c.store.Open(ctx, r, c.object); err == nil {
			return c.register(ctx, t)
		} else if !errors.Is(err, lakehouse.ErrNoTable) || c.Columns == nil {
			return gate.Step{}, err
		}
	}
	d, err := c.draft(ctx)
	return gate.Run(d.Commit), err
}

// Draft is a new table, ready to be stored.
type Draft struct {
	Write    *tablewrite.Write
	creation *creation
}

// NewDraft prepares a managed table for an object from Place. Its columns are
// those of rows, or if that is nil, of the statement.
func NewDraft(ctx context.Context, store *tablewrite.Store, r *statements.Request,
	s *syntax.CreateTable, o *catalog.Object, rows *plan.Query) (*Draft, error) {
	location.Manage(o)
	return (&creation{CreateTable: s, store: store, request: r, object: o, rows: rows}).draft(ctx)
}

func (c *creation) draft(ctx context.Context) (*Draft, error) {
	absent, err := c.store.Tables.Open(c.request.Access(c.object))
	if err != nil {
		return nil, err
	}
	w, err := c.write(ctx, &tablewrite.Table{Object: c.object, Snapshot: absent})
	return &Draft{w, c}, err
}

// Commit writes and stores the table, and marks the request's audit event as successful.
func (d *Draft) Commit(ctx context.Context, p *gate.Permit) error {
	var writer *tables.Writer
	err := p.CreateTable(ctx, d.creation.object, func() (err error) {
		writer, err = d.creation.store.Commit(ctx, d.creation.request, p, d.Write)
		return err
	}, d.creation.storeLabels)
	if err != nil || d.Write.Done == nil {
		return err
	}
	return d.Write.Done(ctx, p, writer)
}

// register gives a name to a table that is already in its folder.
func (c *creation) register(ctx context.Context, t *tablewrite.Table) (gate.Step, error) {
	c.request.SetAction("registerTable")
	c.request.Note(audit.Registered, fmt.Sprintf("%s@%d", c.object.ID, t.Version()))
	if err := c.agreesWith(t.Snapshot.Snapshot); err != nil {
		return gate.Step{}, err
	}
	if c.Comment == "" {
		c.object.Comment = t.Metadata().Description
	}
	return gate.Run(func(ctx context.Context, p *gate.Permit) error {
		return p.CreateTable(ctx, c.object, func() error { return p.RecordExistingFiles(ctx, c.object.ID, t.Table) }, c.storeLabels)
	}), c.resolveLabels(ctx, t.Schema())
}

func (c *creation) replace(ctx context.Context) (*tablewrite.Write, error) {
	if c.Location != "" {
		moved := *c.object
		if err := c.request.TableFolder(ctx, &moved, c.Location); err != nil {
			return nil, err
		} else if moved.Location != c.object.Location {
			return nil, fault.New(fault.Invalid, "%v cannot be replaced by a table in another folder; drop it first", c.object)
		}
	}
	t, err := c.store.Open(ctx, c.request, c.object)
	if err == nil {
		err = c.store.Holds().BeforeReplacing(ctx, c.object)
	}
	if err != nil {
		return nil, err
	}
	w, err := c.write(t.Pin(ctx), t)
	if err != nil {
		return nil, err
	}
	do, done := w.Do, w.Done
	// Filters and masks are stored before the commit, so that the new rows are never readable without them.
	w.Do = func(ctx context.Context, p *gate.Permit, writer *tables.Writer) error {
		if err := do(ctx, p, writer); err != nil {
			return err
		}
		return p.Update(ctx, c.storeRules)
	}
	w.Done = func(ctx context.Context, p *gate.Permit, writer *tables.Writer) error {
		err := p.Update(ctx, func(ctx context.Context, tx *metastore.Tx) error {
			if err := c.storeKeys(ctx, tx); err != nil {
				return err
			}
			return catalog.Modify(ctx, tx, c.object.ID, func(o *catalog.Object) { o.Comment = c.Comment })
		})
		if err != nil || done == nil {
			return err
		}
		return done(ctx, p, writer)
	}
	return w, nil
}

// write prepares the commit that defines the table and fills it.
func (c *creation) write(ctx context.Context, t *tablewrite.Table) (*tablewrite.Write, error) {
	d, rows, err := c.definition(ctx)
	if err != nil {
		return nil, err
	}
	old := t.Snapshot.Snapshot
	if old != nil {
		if err := carryOver(ctx, c.request, t, &d); err != nil {
			return nil, err
		}
	}
	// The table is defined here already to get the columns' physical names, which lineage and rules need.
	defined, err := lakehouse.Define(old, d)
	if err != nil {
		return nil, err
	}
	d.Schema = defined.Schema()
	w := &tablewrite.Write{Table: t, Operation: tables.Operation{Name: c.operation(old != nil)}, Own: ownProperties(c.Properties)}
	w.Do = func(ctx context.Context, _ *gate.Permit, writer *tables.Writer) error {
		writer.Clear()
		if err := writer.Define(ctx, d); err != nil || rows == nil {
			return err
		}
		return writer.Copy(ctx, rows)
	}
	if rows != nil {
		places := make([]int, len(d.Schema))
		for i := range places {
			places[i] = i
		}
		w.Lineage, w.Done = t.Lineage(rows.Columns, d.Schema, places), tablewrite.Reply(c.request, "affected", "inserted")
	}
	return w, c.resolveLabels(ctx, d.Schema)
}

func (c *creation) operation(replaces bool) string {
	name := "CREATE TABLE"
	if replaces {
		name = "CREATE OR REPLACE TABLE"
	}
	switch {
	case c.Clone:
		return "CLONE"
	case c.Query != nil:
		return name + " AS SELECT"
	}
	return name
}
